//! A run as the page holds it: each operator once, and for each firing the inputs that it moved.
//!
//! A whole plan for each firing would repeat every operator above the change. The page builds the
//! plans of the step that it shows instead.

use serde::Serialize;

use super::texts::{NUMBER_BYTES, Texts};
use crate::diagnose::Step;
use crate::hep::{Attempt, AttemptResult, Firing, Observer};
use crate::plan::{Graph, Op, Rel};
use crate::util::{HashMap, IndexSet};
use crate::{Error, Result};

/// A page is ended with the firing that takes it past about so many bytes.
const MAX_BYTES: usize = 64 << 20;
/// About how long a step is on the page.
const STEP_BYTES: usize = 150;

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct History {
    #[serde(flatten)]
    pub texts: Texts,
    pub operators: Vec<Operator>,
    /// The top of the plan that the run began with.
    pub input: u32,
    pub steps: Vec<Change>,
}

/// The number of its text, and those of the inputs that it had when it was first met.
pub(super) type Operator = (u32, Box<[u32]>);

/// An operator, the position of one of its inputs, and that input before and after.
pub(super) type Move = [u32; 4];

/// One firing.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Change {
    rule: String,
    instruction: Option<String>,
    at: At,
    /// The top of the whole plan before, and after.
    before: u32,
    pub after: u32,
    pub moves: Vec<Move>,
}

/// The topmost operator that a firing matched.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum At {
    Operator(u32),
    Path(Vec<usize>),
}

/// All that the text of an operator depends on: itself, its class, its extras, its input's row.
type Spelling = (Op, String, Vec<(String, String)>, Option<u32>);

/// Writes a [`History`] of the plans of one graph.
#[derive(Default)]
pub(super) struct Historian {
    pub history: History,
    /// The handle of each operator.
    pub handles: IndexSet<Rel>,
    /// For each operator, those that it is now an input of, with the position.
    uses: Vec<Vec<[u32; 2]>>,
    spellings: HashMap<Spelling, u32>,
    /// About how much of the page the operators and the steps take.
    bytes: usize,
    /// The firing that is under way.
    begun: Option<Change>,
}

impl Historian {
    /// Begins with the plan under `input`, and adds to `texts`.
    pub fn new(graph: &Graph, input: Rel, texts: Texts) -> Self {
        let mut this = Self { history: History { texts, ..History::default() }, ..Self::default() };
        this.history.input = this.number(graph, input);
        this
    }

    /// Adds a step of a trace, whose plans never change.
    pub fn add(&mut self, graph: &Graph, step: &Step) -> Result<()> {
        let change = Change {
            rule: step.rule.spec().name().into(),
            instruction: step.instruction.as_ref().map(ToString::to_string),
            at: At::Path(step.path.positions().into()),
            before: self.number(graph, step.before),
            after: self.number(graph, step.after),
            moves: Vec::new(),
        };
        self.bytes += step.path.positions().len() * NUMBER_BYTES;
        self.finish(change)
    }

    fn finish(&mut self, change: Change) -> Result<()> {
        self.bytes += STEP_BYTES + change.moves.as_flattened().len() * NUMBER_BYTES;
        self.history.steps.push(change);
        if self.bytes + self.history.texts.bytes <= MAX_BYTES {
            return Ok(());
        }
        let (most, firings) = (MAX_BYTES >> 20, self.history.steps.len());
        let message =
            format!("the page has reached its limit of {most} MiB after {firings} firings");
        Err(Error::input(message).with_help("leave out a rule, or take a smaller plan"))
    }

    /// The number of the operator at `rel`. If it is new, it is added with all that is new beneath.
    fn number(&mut self, graph: &Graph, rel: Rel) -> u32 {
        let number = self.handles.insert_full(rel.stripped()).0 as u32;
        while let Some(&rel) = self.handles.get_index(self.history.operators.len()) {
            let inputs = graph.inputs(rel).iter();
            let inputs: Box<[u32]> =
                inputs.map(|input| self.handles.insert_full(input.stripped()).0 as u32).collect();
            self.uses.resize_with(self.handles.len(), Vec::new);
            for (position, &input) in (0..).zip(&inputs) {
                self.uses[input as usize].push([self.history.operators.len() as u32, position]);
            }
            self.bytes += (2 + inputs.len()) * NUMBER_BYTES;
            let text = self.text(graph, rel);
            self.history.operators.push((text, inputs));
        }
        number
    }

    fn text(&mut self, graph: &Graph, rel: Rel) -> u32 {
        let row = graph.inputs(rel).first().map(|&input| graph.row_index(input));
        let spelling = (graph.op(rel), graph.class_name(rel).into(), graph.extras(rel).into(), row);
        let print = || self.history.texts.number(&graph.operator_text(rel));
        *self.spellings.entry(spelling).or_insert_with(print)
    }

    /// The inputs that were `matched` and are no longer. A parent that has thereby become the twin
    /// of another may have been replaced in turn.
    fn moves_from(&mut self, graph: &Graph, matched: u32) -> Vec<Move> {
        let (mut moves, mut pending) = (Vec::new(), vec![matched]);
        while let Some(old) = pending.pop() {
            for [parent, position] in std::mem::take(&mut self.uses[old as usize]) {
                let now = graph.inputs(self.handles[parent as usize]).get(position as usize);
                let new = now.map_or(old, |&input| self.number(graph, input));
                self.uses[new as usize].push([parent, position]);
                if new != old {
                    moves.push([parent, position, old, new]);
                    pending.push(parent);
                }
            }
        }
        moves
    }
}

impl Observer for Historian {
    fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
        if let AttemptResult::Replaced(_) = attempt.result {
            let before = self.number(graph, attempt.root);
            self.begun = Some(Change {
                rule: attempt.rule.spec().name().into(),
                instruction: attempt.instruction.map(ToString::to_string),
                at: At::Operator(self.number(graph, attempt.operators[0])),
                before,
                after: before,
                moves: Vec::new(),
            });
        }
        Ok(())
    }

    fn fired(&mut self, graph: &mut Graph, _: &Firing, root: Rel) -> Result<()> {
        let Some(change @ Change { at: At::Operator(matched), .. }) = self.begun.take() else {
            return Ok(());
        };
        let (moves, after) = (self.moves_from(graph, matched), self.number(graph, root));
        self.finish(Change { moves, after, ..change })
    }
}

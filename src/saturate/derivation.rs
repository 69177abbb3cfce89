//! The plans that the steps of a search pass through.

use egg::Id;

use super::extract::with_plans;
use super::log::Term;
use super::members::{M, Member};
use super::names;
use super::space::Space;
use super::step::{Edit, Step};
use crate::hep::{Attempt, AttemptResult, Firing, HepPlanner, Observer};
use crate::plan::{Graph, Path, Rel, Snapshots};
use crate::util::{HashMap, IndexSet, deep};
use crate::{Plan, Result};

/// How a plan is reached: perhaps by all of Hep's firings, and then by `edits` of the term `start`.
#[derive(Default)]
pub(super) struct Way {
    pub is_through_hep: bool,
    pub start: Id,
    pub edits: Vec<Edit>,
}

/// The way from the input of a search to its plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Derivation {
    /// The input. Its graph also holds the plan after each step.
    pub input: Plan,
    /// The steps, in order.
    pub steps: Vec<Derived>,
}

/// A [`Step`] with its place and its outcome.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Derived {
    /// The rule.
    pub step: Step,
    /// Where it applies, in the plan before it. A part that occurs twice may change in both places.
    pub path: Path,
    /// The whole plan after it, in the graph of [`Derivation::input`].
    pub root: Rel,
}

impl Derivation {
    /// The plan after one of its steps.
    pub fn plan_after(&self, step: &Derived) -> Plan {
        Plan { root: step.root, ..self.input.clone() }
    }

    pub(super) fn along(
        found: Plan,
        space: &Space,
        hep: &HepPlanner<'_>,
        way: &Way,
        terms: IndexSet<Term>,
    ) -> Result<Self> {
        let (mut input, mut replay) = (Plan { root: space.input, ..found }, Replay::default());
        if way.is_through_hep {
            let hep = hep.stop_after(space.hep_rules.len());
            hep.run_in(&mut input.graph, input.root, &mut replay)?;
        }
        let members = (0..space.members.len() as u32).rev().map(|it| &space.members[M(it)]);
        let operators = members.map(|member| (member.operator, member)).collect();
        let mut plans =
            Plans { graph: &mut input.graph, terms, operators, done: HashMap::default() };
        let (mut steps, mut whole) = (replay.steps, way.start);
        for Edit { step, path, after } in &way.edits {
            whole = plans.replaced(whole, path, *after);
            let root = plans.plan(whole);
            match (step.clone(), steps.last_mut()) {
                (Some(step), _) => steps.push(Derived { step, path: path[..].into(), root }),
                (None, last) => last.into_iter().for_each(|last| last.root = root),
            }
        }
        Ok(Self { input, steps })
    }
}

/// Notes the place and the outcome of each of Hep's firings.
#[derive(Default)]
struct Replay {
    steps: Vec<Derived>,
    path: Path,
    snapshots: Snapshots,
}

impl Observer for Replay {
    fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
        if let AttemptResult::Replaced(_) = attempt.result {
            self.path = Path::find(graph, attempt.root, attempt.operators[0]).0.unwrap_or_default();
        }
        Ok(())
    }

    fn fired(&mut self, graph: &mut Graph, firing: &Firing, root: Rel) -> Result<()> {
        let (step, path) = (Step::of_hep(&firing.rule), std::mem::take(&mut self.path));
        self.steps.push(Derived {
            step,
            path,
            root: graph.snapshot_again(root, &mut self.snapshots),
        });
        Ok(())
    }
}

/// Makes plans of the log's terms.
struct Plans<'a> {
    graph: &'a mut Graph,
    terms: IndexSet<Term>,
    /// The oldest member with each operator.
    operators: HashMap<u32, &'a Member>,
    done: HashMap<Id, Rel>,
}

impl Plans<'_> {
    fn replaced(&mut self, term: Id, path: &[usize], part: Id) -> Id {
        let Some((&position, rest)) = path.split_first() else { return part };
        let mut new = self.terms[usize::from(term)].clone();
        new.children[position] = deep(|| self.replaced(new.children[position], rest, part));
        self.terms.insert_full(new).0.into()
    }

    fn plan(&mut self, term: Id) -> Rel {
        if let Some(&done) = self.done.get(&term) {
            return done;
        }
        let Term { operator, children } = self.terms[usize::from(term)].clone();
        let mut inputs: Vec<_> = children.into_iter().map(|it| deep(|| self.plan(it))).collect();
        let (member, graph) = (self.operators[&operator], &mut *self.graph);
        let sub_queries = member.sub_queries.iter().map(|&(expr, _)| expr);
        let plans = sub_queries.zip(inputs.drain(member.inputs.len()..)).collect();
        let op = graph.op(member.rel).map_scalars(|scalar| with_plans(graph, scalar, &plans));
        *self.done.entry(term).or_insert(names::copy(graph, member.rel, op, inputs))
    }
}

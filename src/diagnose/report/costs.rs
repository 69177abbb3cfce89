//! The cost of the plan after each firing.
//!
//! A change can alter the estimates of every operator above it, so costing every step takes the
//! firings times the depth of the plan. Past an allowance, only evenly spread steps are costed.

use super::history::{Historian, History};
use crate::plan::{Footprint, Graph, Rel};
use crate::saturate::{CostModel, Costs};
use crate::util::{IndexSet, deep};

/// The operators that may be costed for all steps together: so many, and so many for each step.
const ALLOWANCE: (usize, usize) = (80_000, 2);
/// Costed operators stay in the graph, so further steps add nothing to the allowance.
const MOST_STEPS: usize = 40_000;
/// So many inputs or columns count as one more operator.
const ITEMS_IN_AN_OPERATOR: usize = 64;
/// So do so many bytes of the conditions that estimates add to the graph.
const BYTES_IN_AN_OPERATOR: usize = 200;

/// The cost of the input and then of the plan after each step. The first and the last are known.
pub(super) fn by_step(
    model: &dyn CostModel,
    graph: &mut Graph,
    Historian { history, handles, .. }: &Historian,
) -> Vec<Option<f64>> {
    let (mut replay, mut known) = (Replay::new(history, handles), Costs::default());
    let input = replay.plan(graph, history.input);
    let mut costs = vec![Some(known.of(model, graph, input))];
    let steps = history.steps.len();
    let allowance = ALLOWANCE.0 + ALLOWANCE.1 * steps.min(MOST_STEPS);
    replay.work = 0;
    for (done, step) in (1..).zip(&history.steps) {
        step.moves.iter().for_each(|&[parent, at, _, new]| replay.set_input(parent, at, new));
        // A quarter may be spent at once, so that a short run has every cost however it begins.
        let is_due = done == steps || replay.work <= allowance / 4 + allowance * done / steps;
        let plan = is_due.then(|| replay.plan(graph, step.after));
        let mut footprint = Footprint::since(graph);
        costs.push(plan.map(|plan| known.of(model, graph, plan)));
        footprint.catch_up(graph);
        replay.work += footprint.bytes / BYTES_IN_AN_OPERATOR;
    }
    costs
}

/// The operators of a history as they are after some of its steps.
struct Replay<'a> {
    handles: &'a IndexSet<Rel>,
    inputs: Vec<Box<[u32]>>,
    /// For each operator, the plan under it, unless that has changed since it was last asked for.
    plans: Vec<Option<Rel>>,
    /// For each operator, those whose plans were made from its own.
    dependents: Vec<Vec<u32>>,
    work: usize,
}

impl<'a> Replay<'a> {
    fn new(history: &History, handles: &'a IndexSet<Rel>) -> Self {
        let inputs = history.operators.iter().map(|(_, inputs)| inputs.clone()).collect();
        let (plans, dependents) = (vec![None; handles.len()], vec![Vec::new(); handles.len()]);
        Self { handles, inputs, plans, dependents, work: 0 }
    }

    fn set_input(&mut self, operator: u32, position: u32, input: u32) {
        self.inputs[operator as usize][position as usize] = input;
        let mut changed = vec![operator];
        while let Some(operator) = changed.pop() {
            self.plans[operator as usize] = None;
            changed.append(&mut self.dependents[operator as usize]);
        }
    }

    fn plan(&mut self, graph: &mut Graph, operator: u32) -> Rel {
        let index = operator as usize;
        if let Some(plan) = self.plans[index] {
            return plan;
        }
        let mut inputs = Vec::with_capacity(self.inputs[index].len());
        for input in self.inputs[index].clone() {
            inputs.push(deep(|| self.plan(graph, input)));
            self.dependents[input as usize].push(operator);
        }
        let own = self.handles[index];
        self.work += 1 + (inputs.len() + graph.peek_types(own).len()) / ITEMS_IN_AN_OPERATOR;
        let plan = if graph.inputs(own) == inputs { own } else { graph.with_inputs(own, &inputs) };
        *self.plans[index].insert(plan)
    }
}

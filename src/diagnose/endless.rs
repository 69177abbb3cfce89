//! Showing a loop on the smallest plan that has it.

use super::shrink::shrink;
use super::trace::Trace;
use crate::hep::{Firing, HepPlanner, Loop, Observer, Outcome};
use crate::plan::{Graph, Rel};
use crate::{Error, Plan, Result};

/// How many firings, and operators of plans tried, may be spent on shrinking. A firing counts once
/// more for every so many parts of its result.
const PARTS_PER_EFFORT: usize = 32;
const SHRINKING_EFFORT: usize = 12_000;
/// How many firings of the loop are traced, to find its period.
const TRACED_FIRINGS: usize = 200;

/// How a [`run`] ended.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for a whole run")]
pub enum Ending {
    /// With a plan.
    Done(Outcome),
    /// With a loop. The trace is of the same program on the plan shrunk as far as it would go, and
    /// has its [`turn`](Trace::turn).
    Endless(Error, Trace),
}

/// As [`HepPlanner::run`], but a loop comes with a small plan that shows it.
pub fn run(planner: &HepPlanner<'_>, mut plan: Plan) -> Result<Ending> {
    let (mut sighting, next_variable) = (Sighting::default(), plan.graph.next_variable());
    match (planner.run_in(&mut plan.graph, plan.root, &mut sighting), sighting.found) {
        (Ok(log), _) => Ok(Ending::Done(log.into_outcome(plan))),
        (Err(error), None) => Err(error),
        (Err(error), Some(found)) => {
            plan.graph.number_variables_from(next_variable);
            Ok(Ending::Endless(error, small_example(planner, plan, found)))
        }
    }
}

/// What a run showed of a loop.
#[derive(Default)]
pub(super) struct Sighting {
    pub found: Option<Loop>,
    effort: usize,
}

impl Sighting {
    /// Runs `planner`, and leaves the graph's variables as they were.
    pub fn of(planner: &HepPlanner<'_>, graph: &mut Graph, root: Rel) -> Self {
        let (mut sighting, next_variable) = (Self::default(), graph.next_variable());
        _ = planner.run_in(graph, root, &mut sighting);
        graph.number_variables_from(next_variable);
        sighting
    }
}

impl Observer for Sighting {
    fn fired(&mut self, graph: &mut Graph, firing: &Firing, _: Rel) -> Result<()> {
        self.effort += 1 + graph.size(firing.new).min(1 << 16) / PARTS_PER_EFFORT;
        Ok(())
    }

    fn looped(&mut self, found: &Loop) {
        self.found = Some(found.clone());
    }
}

/// The trace of one turn of the loop that was `found` on `plan`, once that is shrunk.
pub(super) fn small_example(planner: &HepPlanner<'_>, mut plan: Plan, mut found: Loop) -> Trace {
    let mut effort = SHRINKING_EFFORT;
    plan.root = shrink(&mut plan.graph, plan.root, |graph, root| {
        effort = effort.checked_sub(graph.operators([root]).len())?;
        let sighting = Sighting::of(planner, graph, root);
        effort = effort.saturating_sub(sighting.effort);
        let names = |found: &Loop| found.rules.iter().map(|r| r.spec().name().to_owned()).collect();
        let (known, same): (Vec<String>, _) = (names(&found), sighting.found);
        let same = same.filter(|same| names(same).iter().all(|name| known.contains(name)));
        Some(same.map(|same| found = same).is_some())
    });
    let mut trace = Trace::record(&planner.stop_after(found.firings_before + TRACED_FIRINGS), plan);
    if trace.turn.is_none() {
        trace.end_with_turn_of(found);
    }
    trace
}

//! Recording a run with the whole plan at each firing.

use std::ops::Range;

use itertools::Itertools;

use super::outline::{Path, differing_parts};
use super::totals::{Counted, Total, count};
use crate::hep::{Attempt, AttemptResult, Departure, Firing, HepPlanner, Loop, Observer, Pass};
use crate::plan::{Graph, Rel, Snapshots};
use crate::rule::SharedRule;
use crate::{Error, Place, Plan, Result};

/// Each step keeps a whole plan, so a trace is refused once it has passed so many operators.
const MAX_WORK: usize = 20_000_000;
const MAX_NEW_PLANS: usize = 2_000_000;
/// How many steps stand for a turn of a loop in which no period shows.
const STEPS_WITHOUT_PERIOD: usize = 8;

/// A run, firing by firing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trace {
    /// The store of all its plans.
    pub graph: Graph,
    /// The plan that it began with.
    pub input: Rel,
    /// The firings that counted. If the run loops, they go as far as the end of the first turn.
    pub steps: Vec<Step>,
    /// What each rule that was tried did up to the last step, in the order of the program.
    pub totals: Vec<Total>,
    /// What the readers said of the plan and its schema, and whether the run is inexact.
    pub warnings: Vec<String>,
    /// What cut the run short, if anything did.
    pub error: Option<Error>,
    /// If it loops: why that is thought so, and the steps that make up one turn.
    pub turn: Option<(Loop, Range<usize>)>,
}

/// One firing. Its plans are in [`Trace::graph`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The rule.
    pub rule: SharedRule,
    /// Where its instruction is written, if that was read from text.
    pub instruction: Option<Place>,
    /// The way to the topmost operator matched: the shortest, if that is shared.
    pub path: Path,
    /// The whole plan before.
    pub before: Rel,
    /// The whole plan after.
    pub after: Rel,
    /// The part that was replaced.
    pub matched: Rel,
    /// The part that took its place.
    pub result: Rel,
}

impl Trace {
    /// Runs `planner` on `plan`. A run that fails is traced as far as it went.
    pub fn record(planner: &HepPlanner<'_>, plan: Plan) -> Self {
        Self::record_with(planner, plan, &mut ())
    }

    /// As [`record`](Self::record), passing attempts and instructions on to `listener`.
    pub(super) fn record_with(
        planner: &HepPlanner<'_>,
        plan: Plan,
        listener: &mut dyn Observer,
    ) -> Self {
        let (warnings, Plan { mut graph, root, .. }) = (warnings(planner, &plan), plan);
        let (next_variable, mut snapshots) = (graph.next_variable(), Snapshots::default());
        let input = graph.snapshot_again(root, &mut snapshots);
        let first_plans = snapshots.len();
        let mut recorder =
            Recorder { listener, snapshots, steps: Vec::new(), work: 0, first_plans };
        let Counted { totals, error, found } = count(planner, &mut graph, root, &mut recorder);
        let mut steps = recorder.steps;
        steps.truncate(totals.iter().map(|total| total.firings).sum());
        let mut trace = Self { graph, input, steps, totals, warnings, error, turn: None };
        if let Some(found) = found {
            trace.end_with_turn_of(found);
            // The run went on past that turn, so it is counted anew.
            trace.graph.number_variables_from(next_variable);
            let planner = planner.stop_after(trace.steps.len());
            trace.totals = count(&planner, &mut trace.graph, root, &mut ()).totals;
        }
        trace
    }

    /// The plan after so many steps.
    pub fn plan_after(&self, steps: usize) -> Rel {
        self.steps[..steps.min(self.steps.len())].last().map_or(self.input, |step| step.after)
    }

    /// Where the run departed from Calcite on purpose, in order.
    pub fn departures(&self) -> impl Iterator<Item = &Departure> {
        let all = self.totals.iter().flat_map(|total| &total.departures);
        all.sorted_by_key(|departure| departure.firings_before)
    }

    /// The match and the result of a step as plan text. An input that both hold ends in `…`.
    pub fn change(&self, step: &Step) -> [String; 2] {
        differing_parts(&self.graph, step.matched, step.result)
    }

    /// Finds the shortest period with which the steps end, and drops what follows its first turn.
    pub(super) fn end_with_turn_of(&mut self, found: Loop) {
        let (first, end) = (found.firings_before.min(self.steps.len()), self.steps.len());
        let key = |step: &Step| {
            (step.rule.spec().name().to_owned(), found.is_certain().then_some(step.before))
        };
        let keys = self.steps.iter().map(key).collect_vec();
        let turn_with = |period: usize| {
            let repeats = |&index: &usize| keys[index] == keys[index + period];
            let start = (first..end - period).rev().take_while(repeats).last()?;
            let turn = start..start + period;
            let fires = |rule: &SharedRule| {
                keys[turn.clone()].iter().any(|key| key.0 == rule.spec().name())
            };
            (end - start >= 3 * period && found.rules.iter().all(fires)).then_some(turn)
        };
        let last_steps = end.saturating_sub(STEPS_WITHOUT_PERIOD).max(first)..end;
        let turn = (1..=(end - first) / 3).find_map(turn_with).unwrap_or(last_steps);
        self.steps.truncate(turn.end);
        self.turn = Some((found, turn));
    }
}

/// What the readers said of a plan and its schema, and whether a run on it is inexact.
pub(super) fn warnings(planner: &HepPlanner<'_>, plan: &Plan) -> Vec<String> {
    let externs = planner.program().externs();
    let inexact = (!externs.is_empty()).then(|| {
        format!("the result is inexact: these exist only in Java: {}", externs.join(", "))
    });
    let read = plan.warnings.iter().chain(&plan.graph.catalog().warnings);
    inexact.into_iter().chain(read.cloned()).collect()
}

struct Recorder<'a> {
    listener: &'a mut dyn Observer,
    snapshots: Snapshots,
    steps: Vec<Step>,
    work: usize,
    first_plans: usize,
}

impl Recorder<'_> {
    fn begin_step(&mut self, graph: &mut Graph, attempt: &Attempt<'_>, offered: Rel) -> Result<()> {
        let (path, passed) = Path::find(graph, attempt.root, attempt.operators[0]);
        self.work += passed;
        if self.work > MAX_WORK || self.snapshots.len() > self.first_plans + MAX_NEW_PLANS {
            let message = format!("the trace is too large after {} firings", self.steps.len());
            return Err(Error::input(message).with_help("stop earlier, or trace a smaller plan"));
        }
        let [before, matched, result] = [attempt.root, attempt.operators[0], offered]
            .map(|rel| graph.snapshot_again(rel, &mut self.snapshots));
        let (rule, instruction) = (attempt.rule.clone(), attempt.instruction.cloned());
        let path = path.unwrap_or_default();
        self.steps.push(Step { rule, instruction, path, before, after: before, matched, result });
        Ok(())
    }
}

impl Observer for Recorder<'_> {
    fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
        if let AttemptResult::Replaced(offered) = attempt.result {
            self.begin_step(graph, attempt, offered)?;
        }
        self.listener.attempted(graph, attempt)
    }

    fn fired(&mut self, graph: &mut Graph, firing: &Firing, root: Rel) -> Result<()> {
        if let Some(step) = self.steps.last_mut() {
            step.after = graph.snapshot_again(root, &mut self.snapshots);
            // The planner may have shared an operator that has other names than the one offered.
            let placed = step.path.follow(graph, step.after).filter(|&rel| rel != step.matched);
            step.result = placed.unwrap_or(step.result);
        }
        self.listener.fired(graph, firing, root)
    }

    fn ended(&mut self, pass: &Pass<'_>) {
        self.listener.ended(pass);
    }
}

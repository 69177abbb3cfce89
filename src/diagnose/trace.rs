//! Recording a run: the plan at each firing, and what each rule did.

use std::ops::Range;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::outline::{Path, differing_parts};
use crate::hep::{Attempt, AttemptResult, Departure, Firing, HepPlanner, Loop, Observer, Pass};
use crate::plan::{Graph, Rel, Snapshots};
use crate::rule::SharedRule;
use crate::util::IndexMap;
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

/// What one rule did over a whole run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Total {
    /// The rule.
    pub rule: SharedRule,
    /// How often its operands matched. An attempt that is known to fail again is not repeated.
    pub attempts: usize,
    /// How many of those replaced their match.
    pub firings: usize,
    /// How many gave the match itself.
    pub no_ops: usize,
    /// The time to find its matches, run it and apply its results.
    pub time: Duration,
    /// Where it departed from Calcite on purpose.
    pub departures: Vec<Departure>,
}

impl Trace {
    /// Runs `planner` on `plan`. A run that fails is traced as far as it went.
    pub fn record(planner: &HepPlanner<'_>, plan: Plan) -> Self {
        Self::record_with(planner, plan, &mut ())
    }

    /// As [`record`](Self::record), passing attempts and instructions on to `listener`.
    pub(super) fn record_with(
        planner: &HepPlanner<'_>,
        Plan { mut graph, root, mut warnings, .. }: Plan,
        listener: &mut dyn Observer,
    ) -> Self {
        if let externs @ [_, ..] = &planner.program().externs()[..] {
            let names = externs.join(", ");
            warnings.insert(0, format!("the result is inexact: these exist only in Java: {names}"));
        }
        warnings.extend(graph.catalog().warnings.iter().cloned());
        let next_variable = graph.next_variable();
        let mut recorder = Recorder::new(planner, listener);
        let input = graph.snapshot_again(root, &mut recorder.snapshots);
        (recorder.first_plans, recorder.resumed) = (recorder.snapshots.len(), Instant::now());
        let error = planner.run_in(&mut graph, root, &mut recorder).err();
        let Recorder { mut steps, totals, found, .. } = recorder;
        steps.truncate(totals.values().map(|total| total.firings).sum());
        let totals = tried(totals);
        let mut trace = Self { graph, input, steps, totals, warnings, error, turn: None };
        if let Some(found) = found {
            trace.end_with_turn_of(found);
            // The run went on past that turn, so it is counted anew.
            let mut unheard = ();
            let mut recorder = Recorder::new(planner, &mut unheard);
            trace.graph.number_variables_from(next_variable);
            _ = planner.stop_after(trace.steps.len()).run_in(&mut trace.graph, root, &mut recorder);
            trace.totals = tried(recorder.totals);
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

impl Total {
    fn new(rule: SharedRule) -> Self {
        Self {
            rule,
            attempts: 0,
            firings: 0,
            no_ops: 0,
            time: Duration::ZERO,
            departures: Vec::new(),
        }
    }
}

struct Recorder<'a> {
    listener: &'a mut dyn Observer,
    snapshots: Snapshots,
    steps: Vec<Step>,
    totals: IndexMap<String, Total>,
    found: Option<Loop>,
    work: usize,
    first_plans: usize,
    /// When the planner last went on. The time spent in recording is no rule's.
    resumed: Instant,
}

fn tried(totals: IndexMap<String, Total>) -> Vec<Total> {
    totals.into_values().filter(|total| total.attempts > 0).collect()
}

impl<'a> Recorder<'a> {
    fn new(planner: &HepPlanner<'_>, listener: &'a mut dyn Observer) -> Self {
        let total = |rule: SharedRule| (rule.spec().name().to_owned(), Total::new(rule));
        Self {
            listener,
            snapshots: Snapshots::default(),
            steps: Vec::new(),
            totals: planner.program().rules().into_iter().map(total).collect(),
            found: None,
            work: 0,
            first_plans: 0,
            resumed: Instant::now(),
        }
    }

    fn charge(&mut self, rule: &SharedRule) -> &mut Total {
        let time = self.resumed.elapsed();
        let total = self.totals.entry(rule.spec().name().to_owned());
        let total = total.or_insert_with(|| Total::new(rule.clone()));
        total.time += time;
        total
    }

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
        let total = self.charge(attempt.rule);
        total.attempts += 1;
        total.no_ops += usize::from(attempt.result == AttemptResult::NoOp);
        if let AttemptResult::Replaced(offered) = attempt.result {
            self.begin_step(graph, attempt, offered)?;
        }
        self.listener.attempted(graph, attempt)?;
        self.resumed = Instant::now();
        Ok(())
    }

    fn fired(&mut self, graph: &mut Graph, firing: &Firing, root: Rel) -> Result<()> {
        self.charge(&firing.rule).firings += 1;
        if let Some(step) = self.steps.last_mut() {
            step.after = graph.snapshot_again(root, &mut self.snapshots);
            // The planner may have shared an operator that has other names than the one offered.
            let placed = step.path.follow(graph, step.after).filter(|&rel| rel != step.matched);
            step.result = placed.unwrap_or(step.result);
        }
        self.listener.fired(graph, firing, root)?;
        self.resumed = Instant::now();
        Ok(())
    }

    fn departed(&mut self, departure: &Departure) {
        let total = self.totals.entry(departure.rule.spec().name().to_owned());
        total
            .or_insert_with(|| Total::new(departure.rule.clone()))
            .departures
            .push(departure.clone());
    }

    fn ended(&mut self, pass: &Pass<'_>) {
        self.listener.ended(pass);
    }

    fn looped(&mut self, found: &Loop) {
        self.found = Some(found.clone());
    }
}

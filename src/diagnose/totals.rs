//! Counting what each rule does in a run.

use std::time::{Duration, Instant};

use crate::Result;
use crate::hep::{Attempt, AttemptResult, Departure, Firing, HepPlanner, Loop, Observer, Pass};
use crate::plan::{Graph, Rel};
use crate::rule::SharedRule;
use crate::util::IndexMap;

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

/// What is known of a run besides its plans.
pub(super) struct Counted {
    /// For each rule that was tried, in the order of the program.
    pub totals: Vec<Total>,
    pub error: Option<crate::Error>,
    pub found: Option<Loop>,
}

/// Runs `planner` on the plan under `root`, and passes all that happens on to `listener`.
pub(super) fn count(
    planner: &HepPlanner<'_>,
    graph: &mut Graph,
    root: Rel,
    listener: &mut dyn Observer,
) -> Counted {
    let total = |rule: SharedRule| (rule.spec().name().to_owned(), Total::new(rule));
    let totals = planner.program().rules().into_iter().map(total).collect();
    let mut counter = Counter { listener, totals, found: None, resumed: Instant::now() };
    let error = planner.run_in(graph, root, &mut counter).err();
    let totals = counter.totals.into_values().filter(|total| total.attempts > 0).collect();
    Counted { totals, error, found: counter.found }
}

struct Counter<'a> {
    listener: &'a mut dyn Observer,
    totals: IndexMap<String, Total>,
    found: Option<Loop>,
    /// When the planner last went on. The time that the listener takes is no rule's.
    resumed: Instant,
}

impl Counter<'_> {
    fn total(&mut self, rule: &SharedRule) -> &mut Total {
        let total = self.totals.entry(rule.spec().name().to_owned());
        total.or_insert_with(|| Total::new(rule.clone()))
    }

    fn charge(&mut self, rule: &SharedRule) -> &mut Total {
        let time = self.resumed.elapsed();
        let total = self.total(rule);
        total.time += time;
        total
    }
}

impl Observer for Counter<'_> {
    fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
        let total = self.charge(attempt.rule);
        total.attempts += 1;
        total.no_ops += usize::from(attempt.result == AttemptResult::NoOp);
        self.listener.attempted(graph, attempt)?;
        self.resumed = Instant::now();
        Ok(())
    }

    fn fired(&mut self, graph: &mut Graph, firing: &Firing, root: Rel) -> Result<()> {
        self.charge(&firing.rule).firings += 1;
        self.listener.fired(graph, firing, root)?;
        self.resumed = Instant::now();
        Ok(())
    }

    fn departed(&mut self, departure: &Departure) {
        self.total(&departure.rule).departures.push(departure.clone());
    }

    fn ended(&mut self, pass: &Pass<'_>) {
        self.listener.ended(pass);
    }

    fn looped(&mut self, found: &Loop) {
        self.found = Some(found.clone());
    }
}

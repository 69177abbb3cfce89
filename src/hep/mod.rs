//! Calcite's HepPlanner, as a cursor over the e-graph.
//!
//! The planner keeps thin vertices that say which e-nodes make up the current plan. A firing adds
//! its result and logs the step, but merges nothing, so that an id stays exactly one term.
//! [`Outcome::close`] then applies the log.
//!
//! | file | job |
//! |---|---|
//! | `vertex`, `dag`, `retire` | vertices and their ordered links; shrinking those of deleted ones |
//! | `sharing` | the table by which equal operators become one vertex |
//! | `edit` | interning, replacing and deleting vertices |
//! | `quiet` | remembering where no rule can fire |
//! | `walk`; `agenda`, `spot` | the visits of ARBITRARY and DEPTH_FIRST; of TOP_DOWN and BOTTOM_UP |
//! | `attempt` | one rule on one vertex |
//! | `schedule` | instructions, limits and rounds |
//! | `plan_pass` | decorrelation and trimming, as firings |
//! | `growth`, `watch` | measuring what firings add; recognising a loop |
//! | `observer`, `outcome` | watching a run; its final plan and log, and closing the e-graph |

mod agenda;
mod attempt;
mod dag;
mod edit;
mod growth;
mod observer;
mod outcome;
mod plan_pass;
mod quiet;
mod retire;
mod schedule;
mod sharing;
mod spot;
mod vertex;
mod walk;
mod watch;

pub(crate) use attempt::{check_signature, require_input_widths};
pub use observer::{Attempt, AttemptResult, Observer, Pass};
pub(crate) use outcome::Log;
pub use outcome::{Closed, Departure, Firing, OneWay, Outcome};
pub use watch::{Loop, Symptom};

use crate::plan::tracking::{Reader, read_as};
use crate::plan::{Graph, Rel};
use crate::program::Program;
use crate::{Plan, Result};
use attempt::Run;
use observer::Onlooker;

/// Runs a [`Program`] on plans, giving what Calcite's HepPlanner would, firing for firing.
///
/// Where Calcite would never end, a run ends with [`ErrorKind::Endless`](crate::ErrorKind::Endless).
/// An instruction with a match limit is never taken for a [`Loop`].
#[derive(Clone, Copy, Debug)]
pub struct HepPlanner<'p> {
    program: &'p Program,
    budget: Option<usize>,
    stop_after: usize,
}

impl<'p> HepPlanner<'p> {
    /// A planner for `program`, which watches for loops.
    pub fn new(program: &'p Program) -> Self {
        Self { program, budget: None, stop_after: usize::MAX }
    }

    /// Takes a run to be endless when it has made more than so many firings, and not before.
    #[must_use]
    pub fn with_budget(self, firings: usize) -> Self {
        Self { budget: Some(firings), ..self }
    }

    /// Ends a run after so many firings, with the plan as it then is.
    #[must_use]
    pub fn stop_after(self, firings: usize) -> Self {
        Self { stop_after: firings, ..self }
    }

    /// The program that it runs.
    pub fn program(&self) -> &'p Program {
        self.program
    }

    /// Optimizes `plan`, as Calcite's `setRoot` and `findBestExp`.
    pub fn run(&self, plan: Plan) -> Result<Outcome> {
        self.run_observed(plan, &mut ())
    }

    /// As [`run`](Self::run), telling `observer` of each attempt and firing.
    pub fn run_observed(&self, mut plan: Plan, observer: &mut dyn Observer) -> Result<Outcome> {
        Ok(self.run_in(&mut plan.graph, plan.root, observer)?.into_outcome(plan))
    }

    /// Runs in a graph that the caller keeps. The plan under `input_root` stays as it is.
    pub(crate) fn run_in(
        &self,
        graph: &mut Graph,
        input_root: Rel,
        observer: &mut dyn Observer,
    ) -> Result<Log> {
        read_as(graph, Reader::Planner, |graph| self.plan(graph, input_root, Onlooker(observer)))
    }

    fn plan<'a>(
        &self,
        graph: &'a mut Graph,
        input_root: Rel,
        observer: Onlooker<'a>,
    ) -> Result<Log> {
        let (Self { program, budget, stop_after }, input) = (*self, graph.id(input_root));
        let (firings, departures, ages, respellings, any_one_way) = Default::default();
        graph.take_corrections();
        let (room, change) = (growth::Room::new(graph), Default::default());
        let mut run = Run {
            graph,
            observer,
            room,
            change,
            firings,
            departures,
            ages,
            respellings,
            budget,
            stop_after,
            any_one_way,
        };
        let root = schedule::run(&mut run, program, input_root)?;
        let (Run { firings, departures, respellings, .. }, exact) =
            (run, program.externs().is_empty());
        Ok(Log { root, firings, departures, exact, input, respellings })
    }
}

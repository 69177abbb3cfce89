//! Calcite's HepPlanner, as a cursor over the e-graph.
//!
//! The planner keeps thin vertices that say which e-nodes make up the current plan. A firing adds
//! its result and logs the step, but merges nothing, so that an id stays exactly one term.
//! [`Outcome::close`] then applies the log.
//!
//! | file | job |
//! |---|---|
//! | `dag` | vertices and their ordered links; replacing one by another |
//! | `sharing` | the table by which equal operators become one vertex |
//! | `walk` | the orders of visits, skipping what cannot fire |
//! | `attempt` | one rule on one vertex |
//! | `schedule` | instructions, limits and rounds |
//! | `outcome` | the final plan and the log; closing the e-graph |

mod attempt;
mod dag;
mod observer;
mod outcome;
mod schedule;
mod sharing;
mod walk;

pub(crate) use attempt::{check_signature, require_input_widths};
pub use observer::{Attempt, AttemptResult, Observer};
pub use outcome::{Closed, Firing, OneWay, Outcome};

use crate::program::Program;
use crate::{Plan, Result};

/// Runs a [`Program`] on plans, giving what Calcite's HepPlanner would, firing for firing.
#[derive(Clone, Copy, Debug)]
pub struct HepPlanner<'p> {
    program: &'p Program,
    budget: Option<usize>,
}

impl<'p> HepPlanner<'p> {
    /// A planner for `program`, with the default firing budget.
    pub fn new(program: &'p Program) -> Self {
        Self { program, budget: None }
    }

    /// Sets how many firings a run may make before it ends with
    /// [`ErrorKind::Endless`](crate::ErrorKind::Endless).
    ///
    /// The default is 10,000, and 100 more for each distinct operator of the plan. The program's
    /// match limits are added, up to a million.
    #[must_use]
    pub fn with_budget(self, firings: usize) -> Self {
        Self { budget: Some(firings), ..self }
    }

    /// Optimizes `plan`, as Calcite's `setRoot` and `findBestExp`.
    pub fn run(&self, plan: Plan) -> Result<Outcome> {
        self.run_observed(plan, &mut ())
    }

    /// As [`run`](Self::run), telling `observer` of each attempt and firing.
    pub fn run_observed(&self, plan: Plan, observer: &mut dyn Observer) -> Result<Outcome> {
        schedule::run(self.program, self.budget, plan, observer)
    }
}

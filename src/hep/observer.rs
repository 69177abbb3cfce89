//! Watching a run.

use super::{Departure, Firing, Loop};
use crate::plan::tracking::{Reader, read_as};
use crate::plan::{Graph, Rel};
use crate::rule::SharedRule;
use crate::{Place, Result};

/// Is told what a planner does. Every method does nothing by default.
pub trait Observer {
    /// Whether to repeat attempts that are known to fail, as Calcite does. Otherwise a vertex is
    /// skipped until something that its rules looked at changes.
    fn wants_every_attempt(&self) -> bool {
        false
    }

    /// A rule's operands matched. The plan has not changed yet. An error ends the run.
    fn attempted(&mut self, _graph: &mut Graph, _attempt: &Attempt<'_>) -> Result<()> {
        Ok(())
    }

    /// A firing counted, and the whole plan is now the one under `root`. An error ends the run.
    fn fired(&mut self, _graph: &mut Graph, _firing: &Firing, _root: Rel) -> Result<()> {
        Ok(())
    }

    /// The run has departed from Calcite on purpose, in a way that it had not before.
    fn departed(&mut self, _departure: &Departure) {}

    /// An instruction that runs rules has ended.
    fn ended(&mut self, _pass: &Pass<'_>) {}

    /// The run is about to end with the error for `found`.
    fn looped(&mut self, _found: &Loop) {}
}

impl Observer for () {}

/// Keeps what an observer reads from counting as read by a rule.
pub(super) struct Onlooker<'a>(pub &'a mut dyn Observer);

impl Onlooker<'_> {
    pub fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
        read_as(graph, Reader::Observer, |graph| self.0.attempted(graph, attempt))
    }

    pub fn fired(&mut self, graph: &mut Graph, firing: &Firing, root: Rel) -> Result<()> {
        read_as(graph, Reader::Observer, |graph| self.0.fired(graph, firing, root))
    }
}

/// One match of a rule's operands.
#[derive(Debug)]
#[non_exhaustive]
pub struct Attempt<'a> {
    /// The rule.
    pub rule: &'a SharedRule,
    /// The matched operators, the topmost first.
    pub operators: &'a [Rel],
    /// The top of the whole plan.
    pub root: Rel,
    /// Where the running instruction is written, if it was read from text.
    pub instruction: Option<&'a Place>,
    /// What came of it.
    pub result: AttemptResult,
    /// If the rule declined, the requirement or guard that did not hold, where it names one.
    pub unmet: Option<&'a str>,
}

/// What came of an [`Attempt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttemptResult {
    /// The fired-rules cache has seen these operators.
    Cached,
    /// The rule offered nothing.
    Declined,
    /// The result was the match itself, which does not count.
    NoOp,
    /// This plan replaces the match.
    Replaced(Rel),
}

/// One execution of an instruction that runs rules.
#[derive(Debug)]
#[non_exhaustive]
pub struct Pass<'a> {
    /// Its rules, in the order tried.
    pub rules: &'a [SharedRule],
    /// Where it is written, if it was read from text.
    pub instruction: Option<&'a Place>,
    /// How many firings it made.
    pub firings: usize,
    /// Whether its match limit ended it.
    pub reached_limit: bool,
}

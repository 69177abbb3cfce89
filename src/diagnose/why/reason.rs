//! The reasons that a rule can have for not firing.

use std::fmt;

use crate::diagnose::Path;

/// Why a rule did not fire at one place, or at all.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reason {
    /// The kind of reason.
    pub cause: Cause,
    /// The reason in full.
    pub message: String,
    /// How many firings the run had made.
    pub after: usize,
    /// The place in the plan of that time, unless it is in a sub-query or there is none.
    pub path: Option<Path>,
    /// The operators there, as plan text in which `…` stands for inputs.
    pub operators: String,
}

/// The kinds of [`Reason`], the nearest miss first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// No instruction runs the rule.
    NotRun,
    /// The rule gave a result, which was the same as the match.
    SameResult,
    /// It would have fired, but the match limit was reached.
    Limit,
    /// It would have fired, but the shape arose only after its instruction.
    TooLate,
    /// It would have fired, but another firing changed the shape first, or the run was stopped.
    Preempted,
    /// It would have fired, but the shape is inside a sub-query.
    InSubQuery,
    /// The fired-rules cache had seen the operators.
    Cached,
    /// The operands matched, and the rule declined.
    Guard,
    /// An operand did not match.
    Operand,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotRun => "not run",
            Self::SameResult => "same result",
            Self::Limit => "limit",
            Self::TooLate => "too late",
            Self::Preempted => "pre-empted",
            Self::InSubQuery => "in a sub-query",
            Self::Cached => "cached",
            Self::Guard => "guard",
            Self::Operand => "operand",
        })
    }
}

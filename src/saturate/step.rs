//! One step of the way to a plan, and how much it counts against a chain.

use std::fmt;

use egg::{Id, Symbol};

use crate::rule::SharedRule;

pub(super) const SAME_JOINS: &str = "(same joins)";

/// One use of a rule on the way to a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The rule's name. It is `(same joins)` where two trees of inner joins are equal because they
    /// have the same inputs and conditions.
    pub rule: String,
    /// Whether the way leads from the rule's result to its match.
    pub reversed: bool,
}

impl Step {
    pub(super) fn new(rule: Option<Symbol>, reversed: bool) -> Self {
        let name = rule.map_or(SAME_JOINS, |rule| rule.as_str());
        Self { rule: name.into(), reversed: reversed && rule.is_some() }
    }

    pub(super) fn of_hep(rule: &SharedRule) -> Self {
        Self { rule: rule.spec().name().into(), reversed: false }
    }

    /// What a step adds to a chain's length. A rule that Hep could fire explains the most.
    pub(super) fn weight_of(rule: Option<Symbol>, reversed: bool) -> usize {
        match (rule, reversed) {
            (Some(_), false) => 1,
            (Some(_), true) => 4,
            (None, _) => 30,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.rule, if self.reversed { " reversed" } else { "" })
    }
}

/// A change to one part of a term.
#[derive(Clone)]
pub(super) struct Edit {
    /// `None` where earlier steps are repeated on a second use of a part.
    pub step: Option<Step>,
    pub path: Vec<usize>,
    /// The part afterwards.
    pub after: Id,
}

pub(super) fn length<'a>(chain: impl IntoIterator<Item = &'a Step>) -> usize {
    chain.into_iter().map(|step| Step::weight_of(rule_named(&step.rule), step.reversed)).sum()
}

pub(super) fn steps_of(edits: &[Edit]) -> impl Iterator<Item = &Step> {
    edits.iter().flat_map(|edit| &edit.step)
}

pub(super) fn rule_named(name: &str) -> Option<Symbol> {
    (name != SAME_JOINS).then(|| name.into())
}

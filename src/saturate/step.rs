//! One step of the way to a plan, and how much it counts against a chain.

use std::fmt;

use egg::Symbol;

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

pub(super) fn length(chain: &[Step]) -> usize {
    chain.iter().map(|step| Step::weight_of(rule_named(&step.rule), step.reversed)).sum()
}

pub(super) fn rule_named(name: &str) -> Option<Symbol> {
    (name != SAME_JOINS).then(|| name.into())
}

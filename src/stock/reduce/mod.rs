//! Rules that rework expressions: folding constants, and deriving or spelling out conditions.

mod decimals;
mod derive;
mod disjunction;
mod expressions;
mod folding;
mod lineage;
mod not_distinct;
mod values;

use crate::rule::SharedRule;

pub(super) fn rules() -> Vec<SharedRule> {
    [
        decimals::rules(),
        derive::rules(),
        disjunction::rules(),
        expressions::rules(),
        not_distinct::rules(),
        values::rules(),
    ]
    .concat()
}

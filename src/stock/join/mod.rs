//! Rules on joins and correlates.

mod expand;
mod filter;
mod form;
mod inputs;
mod order;
mod remove;
mod semi;
mod single_row;

pub(super) use inputs::{Lifted, lift_projects};
pub(super) use order::swap_condition;

use crate::plan::{Graph, Join, JoinType, Rel};
use crate::rule::SharedRule;

pub(super) fn rules() -> Vec<SharedRule> {
    [
        expand::rules(),
        filter::rules(),
        form::rules(),
        inputs::rules(),
        order::rules(),
        remove::rules(),
        semi::rules(),
        single_row::rules(),
    ]
    .concat()
}

/// An operand's predicate that asks for one of these join types.
fn of_type(types: &'static [JoinType]) -> impl Fn(&Graph, Rel) -> bool {
    |graph, rel| graph.get::<Join>(rel).is_some_and(|join| types.contains(&join.join_type))
}

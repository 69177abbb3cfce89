//! Rules on joins and correlates.

mod filter;
mod order;

use crate::rule::SharedRule;

pub(super) fn rules() -> Vec<SharedRule> {
    [filter::rules(), order::rules()].concat()
}

//! Rules on sub-queries and correlation.

mod correlation;
mod joiner;
mod logic;
mod membership;
mod remove;

use crate::rule::SharedRule;

pub(super) fn rules() -> Vec<SharedRule> {
    [correlation::rules(), remove::rules()].concat()
}

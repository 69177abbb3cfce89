//! Rules that merge and move projections.

mod merge;
mod needs;
mod push;

use crate::rule::SharedRule;

pub(super) fn rules() -> Vec<SharedRule> {
    [merge::rules(), push::rules()].concat()
}

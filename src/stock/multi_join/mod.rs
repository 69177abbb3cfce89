//! Rules that gather joins into a MultiJoin, and those that choose an order for one.

mod bushy;
mod factors;
mod gather;
mod heuristic;

use crate::rule::SharedRule;

pub(super) fn rules() -> Vec<SharedRule> {
    [gather::rules(), vec![bushy::rule(), heuristic::rule()]].concat()
}

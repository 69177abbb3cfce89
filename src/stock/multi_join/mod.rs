//! Rules that gather joins into a MultiJoin, and those that choose an order for one.

pub mod bushy;
pub mod factors;
pub mod gather;
pub mod heuristic;

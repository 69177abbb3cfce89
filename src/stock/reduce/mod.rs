//! Rules that rework expressions: folding constants, and deriving or spelling out conditions.

pub mod decimals;
pub mod derive;
pub mod disjunction;
pub mod expressions;
pub mod folding;
pub mod lineage;
pub mod not_distinct;
pub mod values;

//! The rules on joins that are algorithms.

pub mod expand;
pub mod filter;
pub mod form;

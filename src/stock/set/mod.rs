//! The rules on set operations that are algorithms.

pub mod filters;
pub mod inputs;

//! Rules on sub-queries and correlation.

pub mod correlation;
pub mod joiner;
pub mod logic;
pub mod membership;
pub mod remove;

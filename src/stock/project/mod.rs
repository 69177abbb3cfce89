//! Pushing projections down.

pub mod needs;
pub mod push;

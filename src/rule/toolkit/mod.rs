//! What rules have in common, whether they are written as text or in Rust.

pub mod constant;
pub mod functions;
pub mod origin;
pub mod scope;
pub mod steps;
pub mod variation;

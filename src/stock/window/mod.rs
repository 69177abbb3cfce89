//! Rules for window functions and the Window operator.

pub mod extract;
pub mod group;
pub mod sum;
pub mod transpose;

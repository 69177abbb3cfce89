//! Rules for window functions and the Window operator.

mod extract;
mod group;
mod sum;
mod transpose;

use crate::plan::{Contents, Kind};
use crate::rule::{Operand, SharedRule};

pub(super) fn rules() -> Vec<SharedRule> {
    [extract::rules(), sum::rules(), transpose::rules()].concat()
}

/// An operator of this kind that computes a window function.
fn with_over(kind: Kind) -> Operand {
    Operand::kind(kind).when(|graph, rel| graph.own_contents(rel).contains(Contents::OVER))
}

//! Carrying the terms of a condition to another operator.

use itertools::Itertools;

use crate::plan::{Expr, Graph, Variable};
use crate::simplify::conjunctions;

/// In how many ways one predicate is restated on equal columns.
const MAX_RESTATEMENTS: usize = 1000;

/// The terms of a condition that still hold above the operator, which binds `variables`.
pub(super) fn lasting_terms(graph: &Graph, condition: Expr, variables: &[Variable]) -> Vec<Expr> {
    let mut terms = conjunctions(graph, condition);
    terms.retain(|&term| {
        let mut free = graph.free_fields(term).iter();
        graph.is_deterministic(term) && !free.any(|(variable, _)| variables.contains(variable))
    });
    terms
}

/// `expr` with each column replaced, in every way, by one of its `choices`.
pub(super) fn restatements(
    graph: &mut Graph,
    expr: Expr,
    choices: impl Fn(usize) -> Vec<usize>,
) -> Vec<Expr> {
    let columns = graph.columns_used(&[expr]);
    let ways = columns.iter().map(choices).multi_cartesian_product().take(MAX_RESTATEMENTS);
    ways.map(|way| graph.map_columns(expr, |old| columns.position(old).map_or(old, |at| way[at])))
        .collect()
}

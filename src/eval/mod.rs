//! Evaluating scalars and plans.

use crate::plan::{Expr, Graph};

/// The literal that Calcite's executor makes of a constant expression, or `None` if it cannot or
/// would throw.
pub fn constant(graph: &mut Graph, expr: Expr) -> Option<Expr> {
    graph.as_literal(expr).is_some().then_some(expr)
}

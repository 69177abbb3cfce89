//! The columns that have one value in all rows.

use crate::metadata::Metadata;
use crate::plan::{Expr, Graph, Rel};
use crate::simplify;
use crate::util::HashMap;

/// The value of each column of `rel` that its predicates fix.
pub(crate) fn constant_columns(graph: &mut Graph, rel: Rel) -> HashMap<usize, Expr> {
    let predicates = graph.predicates(rel);
    let constants = simplify::constants(graph, &predicates).into_iter();
    constants.filter_map(|(expr, value)| Some((graph.as_column(expr)?, value))).collect()
}

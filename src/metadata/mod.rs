//! What is known or estimated about a plan, as Calcite's default metadata providers answer.

use crate::plan::{Collation, Columns, Expr, Exprs, Graph, List, Rel};

/// Questions about the plan under an operator, as Calcite's `RelMetadataQuery`.
///
/// Answers are computed on demand, see through opaque inputs, and are kept until something under
/// the operator changes. Where an answer is a `bool`, false means "not known to be so".
pub trait Metadata {
    /// An estimate of its rows, at least 1.
    fn row_count(&mut self, rel: Rel) -> f64;

    /// A number of rows that it always reaches.
    fn min_row_count(&mut self, rel: Rel) -> Option<f64>;

    /// A number of rows that it never exceeds, which may be infinite.
    fn max_row_count(&mut self, rel: Rel) -> Option<f64>;

    /// Whether it never has a row.
    fn is_empty(&mut self, rel: Rel) -> bool;

    /// Whether it always has a row.
    fn is_non_empty(&mut self, rel: Rel) -> bool;

    /// An estimate of the share of its rows that satisfy `predicate`.
    fn selectivity(&mut self, rel: Rel, predicate: Option<Expr>) -> f64;

    /// An estimate of the distinct values of `columns` among the rows that satisfy `predicate`.
    fn distinct_row_count(
        &mut self,
        rel: Rel,
        columns: &Columns,
        predicate: Option<Expr>,
    ) -> Option<f64>;

    /// The row component of its cost, without that of its inputs.
    fn own_cost(&mut self, rel: Rel) -> f64;

    /// Its own cost plus that of everything under it. A shared input counts once for each use.
    fn cumulative_cost(&mut self, rel: Rel) -> f64;

    /// Sets of columns on which no two rows agree, ascending.
    fn unique_keys(&mut self, rel: Rel) -> List<Columns>;

    /// Whether no two rows agree on `columns`.
    fn columns_unique(&mut self, rel: Rel, columns: &Columns) -> bool;

    /// Whether no two rows agree on `columns`, of the rows in which none of them is NULL.
    fn columns_unique_ignoring_nulls(&mut self, rel: Rel, columns: &Columns) -> bool;

    /// Whether no two rows are equal.
    fn rows_unique(&mut self, rel: Rel) -> bool;

    /// The orders that its rows are in.
    fn collations(&mut self, rel: Rel) -> List<Collation>;

    /// Conditions that are TRUE for each of its rows: the pulled-up predicates.
    fn predicates(&mut self, rel: Rel) -> Exprs;

    /// Conditions that a join's equalities carry over to its left and to its right input.
    fn inferred_predicates(&mut self, join: Rel) -> [Exprs; 2];
}

impl Metadata for Graph {
    fn row_count(&mut self, _: Rel) -> f64 {
        1.0
    }
    fn min_row_count(&mut self, _: Rel) -> Option<f64> {
        None
    }
    fn max_row_count(&mut self, _: Rel) -> Option<f64> {
        None
    }
    fn is_empty(&mut self, _: Rel) -> bool {
        false
    }
    fn is_non_empty(&mut self, _: Rel) -> bool {
        false
    }
    fn selectivity(&mut self, _: Rel, _: Option<Expr>) -> f64 {
        1.0
    }
    fn distinct_row_count(&mut self, _: Rel, _: &Columns, _: Option<Expr>) -> Option<f64> {
        None
    }
    fn own_cost(&mut self, _: Rel) -> f64 {
        1.0
    }
    fn cumulative_cost(&mut self, _: Rel) -> f64 {
        1.0
    }
    fn unique_keys(&mut self, _: Rel) -> List<Columns> {
        List::default()
    }
    fn columns_unique(&mut self, _: Rel, _: &Columns) -> bool {
        false
    }
    fn columns_unique_ignoring_nulls(&mut self, _: Rel, _: &Columns) -> bool {
        false
    }
    fn rows_unique(&mut self, _: Rel) -> bool {
        false
    }
    fn collations(&mut self, _: Rel) -> List<Collation> {
        List::default()
    }
    fn predicates(&mut self, _: Rel) -> Exprs {
        Exprs::default()
    }
    fn inferred_predicates(&mut self, _: Rel) -> [Exprs; 2] {
        Default::default()
    }
}

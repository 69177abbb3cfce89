//! What is known or estimated about a plan, as Calcite's default metadata providers answer.
//!
//! Estimates are Calcite's, odd or not. Facts are Calcite's too, except those that a
//! counterexample refutes; `notes/differences.md` lists them.
//!
//! | file | job |
//! |---|---|
//! | `memo` | keeping answers, and standing a user's operator's expansion in for it |
//! | `rows`, `selectivity`, `distinct`, `cost` | estimates |
//! | `bounds`, `predicates`, `inference`, `terms` | bounds on rows, and conditions that hold |
//! | `uniqueness`, `keys`, `dependencies`, `collations` | keys and orders |
//! | `join_keys` | the equalities of a join condition |

mod bounds;
mod collations;
mod cost;
mod dependencies;
mod distinct;
mod inference;
mod join_keys;
mod keys;
mod memo;
mod predicates;
mod rows;
mod selectivity;
mod terms;
mod uniqueness;

pub(crate) use collations::cast_keeps_order;

pub(crate) use join_keys::JoinKeys;
pub(crate) use selectivity::guess_selectivity;
use selectivity::{Condition, Probe};

use crate::plan::{Collation, Columns, Expr, Exprs, Graph, List, Op, Rel};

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

    /// Whether any two rows that agree on `columns` also agree on `dependent`.
    fn determines(&mut self, rel: Rel, columns: &Columns, dependent: usize) -> bool;

    /// The orders that its rows are in.
    fn collations(&mut self, rel: Rel) -> List<Collation>;

    /// Conditions that are TRUE for each of its rows: the pulled-up predicates.
    fn predicates(&mut self, rel: Rel) -> Exprs;

    /// Conditions that a join's equalities carry over to its left and to its right input.
    fn inferred_predicates(&mut self, join: Rel) -> [Exprs; 2];
}

impl Metadata for Graph {
    fn row_count(&mut self, rel: Rel) -> f64 {
        rows::count(self, rel)
    }

    fn min_row_count(&mut self, rel: Rel) -> Option<f64> {
        bounds::least(self, rel)
    }

    fn max_row_count(&mut self, rel: Rel) -> Option<f64> {
        bounds::most(self, rel)
    }

    fn is_empty(&mut self, rel: Rel) -> bool {
        bounds::most(self, rel) == Some(0.0)
    }

    fn is_non_empty(&mut self, rel: Rel) -> bool {
        bounds::least(self, rel).is_some_and(|rows| rows > 0.0)
    }

    fn selectivity(&mut self, rel: Rel, predicate: Option<Expr>) -> f64 {
        let condition = Condition::of(self, predicate);
        Probe::new(self).selectivity(rel, condition)
    }

    fn distinct_row_count(
        &mut self,
        rel: Rel,
        columns: &Columns,
        predicate: Option<Expr>,
    ) -> Option<f64> {
        let condition = Condition::of(self, predicate);
        Probe::new(self).distinct(rel, columns, condition)
    }

    fn own_cost(&mut self, rel: Rel) -> f64 {
        cost::own(self, rel)
    }

    fn cumulative_cost(&mut self, rel: Rel) -> f64 {
        cost::cumulative(self, rel)
    }

    fn unique_keys(&mut self, rel: Rel) -> List<Columns> {
        keys::of(self, rel)
    }

    fn columns_unique(&mut self, rel: Rel, columns: &Columns) -> bool {
        uniqueness::is_unique(self, rel, columns, false)
    }

    fn columns_unique_ignoring_nulls(&mut self, rel: Rel, columns: &Columns) -> bool {
        uniqueness::is_unique(self, rel, columns, true)
    }

    fn rows_unique(&mut self, rel: Rel) -> bool {
        bounds::at_most_one(self, rel)
            || self.columns_unique(rel, &Columns::range(0..self.peek_types(rel).len()))
    }

    fn determines(&mut self, rel: Rel, columns: &Columns, dependent: usize) -> bool {
        dependencies::closure(&dependencies::of(self, rel), columns).contains(dependent)
    }

    fn collations(&mut self, rel: Rel) -> List<Collation> {
        collations::of(self, rel)
    }

    fn predicates(&mut self, rel: Rel) -> Exprs {
        predicates::of(self, rel)
    }

    fn inferred_predicates(&mut self, join: Rel) -> [Exprs; 2] {
        match self.op(join) {
            Op::Join(op) => predicates::joined(self, join, &op).for_inputs,
            _ => Default::default(),
        }
    }
}

/// The members of `columns` in a join's left input, and those in its right one, counted from 0.
fn split(columns: &Columns, left_width: usize) -> [Columns; 2] {
    let left = columns.iter().take_while(|&column| column < left_width).collect();
    [left, columns.shift(-(left_width as isize))]
}

/// The inputs of a join or a correlate, and the width of the left one.
fn sides(graph: &Graph, rel: Rel) -> (Rel, Rel, usize) {
    let inputs = graph.inputs(rel);
    (inputs[0], inputs[1], graph.peek_types(inputs[0]).len())
}

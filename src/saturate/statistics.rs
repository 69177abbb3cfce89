//! A cost model for tables with statistics.

use super::{CostModel, estimate};
use crate::plan::{Expr, Func, Graph, Kind, Op, Rel};

/// Putting a row into a hash table costs this many times as much as looking one up.
const BUILD: f64 = 2.0;

/// The rows that a plan handles, as estimated from row counts, distinct counts and keys.
///
/// An operator costs the rows that it gives. A Project that only selects or reorders columns is
/// free. A join also reads its inputs: by hashing the right one if it has an equality, and else
/// pair by pair. A correlated input or sub-query runs once for each outer row.
#[derive(Clone, Copy, Debug, Default)]
pub struct StatisticsCost;

impl StatisticsCost {
    /// The estimate of the rows of the plan under `rel`, at least 1. For inner joins and filters
    /// it does not depend on their order, nor on equalities that follow from others.
    pub fn row_count(self, graph: &mut Graph, rel: Rel) -> f64 {
        estimate::rows(graph, rel).max(1.0)
    }

    fn input_rows(self, graph: &mut Graph, rel: Rel) -> Vec<f64> {
        (0..graph.inputs(rel).len()).map(|i| self.row_count(graph, graph.inputs(rel)[i])).collect()
    }
}

impl CostModel for StatisticsCost {
    fn own_cost(&self, graph: &mut Graph, rel: Rel) -> f64 {
        let op = graph.op(rel);
        if matches!(&op, Op::Project(op) if op.exprs.iter().all(|&e| graph.as_column(e).is_some()))
        {
            return 0.0;
        }
        let (rows, inputs) = (self.row_count(graph, rel), self.input_rows(graph, rel));
        let read: f64 = inputs.iter().sum();
        match (op, &inputs[..]) {
            (Op::Join(join), &[left, right]) if has_equality(graph, rel, join.condition) => {
                rows + left + BUILD * right
            }
            (Op::Join(_), &[left, right]) => rows + (left * right).max(left + BUILD * right),
            (Op::Aggregate(op), _) => rows + read * op.grouping_sets().len() as f64,
            (Op::SetOp(op), _) if !op.all => rows + read,
            (Op::Sort(op), _) if !op.collation.is_empty() => read * rows.log2().max(1.0),
            (Op::Window(op), _) => op.groups.len() as f64 * rows * rows.log2().max(1.0),
            (Op::Custom(op), _) => op.definition.cost(graph, rel).unwrap_or(rows),
            _ => rows,
        }
    }

    fn input_runs(&self, graph: &mut Graph, rel: Rel, position: usize) -> f64 {
        match (graph.kind(rel), position) {
            (Kind::Correlate, 1) => self.row_count(graph, graph.input(rel)),
            _ => 1.0,
        }
    }

    fn sub_query_runs(&self, graph: &mut Graph, rel: Rel, plan: Rel) -> f64 {
        let (op, plan) = (graph.op(rel), graph.id(plan));
        let reads_row = graph.free_fields(plan).iter().any(|(v, _)| op.variables().contains(v));
        if reads_row { self.input_rows(graph, rel).iter().product() } else { 1.0 }
    }
}

/// Whether a term of `condition` equates something of a join's left input with something of its right.
fn has_equality(graph: &Graph, join: Rel, condition: Expr) -> bool {
    let boundary = graph.peek_types(graph.input(join)).len();
    let is_left = |expr| (1..=boundary).contains(&graph.columns_end(expr));
    let is_right = |expr| graph.columns_used(&[expr]).iter().next().is_some_and(|c| c >= boundary);
    graph.conjuncts(condition).into_iter().any(|term| match (graph.func(term), graph.args(term)) {
        (Some(Func::Eq | Func::IsNotDistinctFrom), &[a, b]) => {
            is_left(a) && is_right(b) || is_left(b) && is_right(a)
        }
        _ => false,
    })
}

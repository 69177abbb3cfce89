//! A cost model for tables with statistics.
//!
//! The unit is the work of reading one number. The weights are rounded from DuckDB's times for
//! single operators on a synthetic table, by `benches/search/operators.py`, and from no workload.

use std::fmt;
use std::sync::Arc;

use super::CostModel;
use super::estimate::{Cardinality, Estimator, comparison, is_pattern};
use crate::plan::{Expr, Func, Graph, Kind, Op, Rel, Scalar, Type, TypeKind, Value};
use crate::util::HashSet;

/// Text, or any other value of no fixed size, counts as a number and one more for so many bytes.
const BYTES_FOR_A_NUMBER: f64 = 3.0;
/// The bytes of such a value, where no statistics give them.
const USUAL_BYTES: f64 = 9.0;
/// Matching a pattern counts as so many calls on text.
const PATTERN: f64 = 4.0;
/// Looking a row up in a hash table.
const PROBE: f64 = 3.0;
/// Putting a row into a hash table, apart from its values.
const INSERT: f64 = 25.0;
/// Copying a number into a hash table or a sort.
const STORE: f64 = 3.0;
/// Putting a pair of rows together.
const PAIR: f64 = 8.0;
/// Adding a value to an aggregate.
const ACCUMULATE: f64 = 2.5;
/// Each of the log n comparisons that a row takes part in when it is sorted.
const COMPARE: f64 = 3.0;
/// A window takes as long as so many sorts.
const WINDOW: f64 = 2.5;

/// The work that a plan does, as estimated from statistics and keys.
///
/// An operator pays for each value that it reads, and for what it does with each row. A Project
/// that only selects or reorders columns is free, and saves the operator above from reading the
/// rest. A join hashes its right input if it has an equality, and else tries every pair. A
/// correlated input or sub-query runs once for each outer row.
#[derive(Clone, Copy, Debug, Default)]
pub struct StatisticsCost;

impl StatisticsCost {
    /// The estimate of the rows of the plan under `rel`, at least 1. For inner joins and filters
    /// it does not depend on their order, nor on equalities that follow from others.
    pub fn row_count(self, graph: &mut Graph, rel: Rel) -> f64 {
        self.rows(graph, rel)
    }

    /// The same costs, on the row counts of `cardinality` wherever it gives one.
    pub fn with_cardinality(self, cardinality: impl Cardinality + 'static) -> CardinalityCost {
        CardinalityCost(Estimator::with(Arc::new(cardinality)))
    }
}

impl CostModel for StatisticsCost {
    fn own_cost(&self, graph: &mut Graph, rel: Rel) -> f64 {
        CardinalityCost(Estimator::default()).own_cost(graph, rel)
    }

    fn rows(&self, graph: &mut Graph, rel: Rel) -> f64 {
        CardinalityCost(Estimator::default()).rows(graph, rel)
    }

    fn input_runs(&self, graph: &mut Graph, rel: Rel, position: usize) -> f64 {
        CardinalityCost(Estimator::default()).input_runs(graph, rel, position)
    }

    fn sub_query_runs(&self, graph: &mut Graph, rel: Rel, plan: Rel) -> f64 {
        CardinalityCost(Estimator::default()).sub_query_runs(graph, rel, plan)
    }
}

/// What [`StatisticsCost::with_cardinality`] gives.
#[derive(Clone)]
pub struct CardinalityCost(Estimator);

impl fmt::Debug for CardinalityCost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CardinalityCost").finish_non_exhaustive()
    }
}

impl CardinalityCost {
    /// The size of each column of the plan under `rel`.
    fn sizes(&self, graph: &mut Graph, rel: Rel) -> Vec<f64> {
        let widths = self.0.widths(graph, rel);
        graph.peek_types(rel).iter().zip(widths).map(|(&ty, bytes)| size(ty, bytes)).collect()
    }

    fn input_rows(&self, graph: &mut Graph, rel: Rel) -> Vec<f64> {
        (0..graph.inputs(rel).len()).map(|i| self.rows(graph, graph.inputs(rel)[i])).collect()
    }
}

impl CostModel for CardinalityCost {
    fn own_cost(&self, graph: &mut Graph, rel: Rel) -> f64 {
        let op = graph.op(rel);
        if matches!(&op, Op::Project(op) if op.exprs.iter().all(|&e| graph.as_column(e).is_some()))
        {
            return 0.0;
        }
        let (rows, inputs) = (self.rows(graph, rel), self.input_rows(graph, rel));
        let taken: f64 = inputs.iter().sum();
        let sizes: Vec<Vec<f64>> =
            (0..inputs.len()).map(|i| self.sizes(graph, graph.inputs(rel)[i])).collect();
        let own_sizes = self.sizes(graph, rel);
        let values = |input: usize| inputs[input] * sizes[input].iter().sum::<f64>();
        let read: f64 = (0..inputs.len()).map(values).sum();
        let stored = STORE * own_sizes.iter().sum::<f64>();
        let sorting = |kept: f64| taken * (COMPARE * kept.log2().max(1.0) + stored);
        let computing = |exprs: &[Expr]| {
            let (calls, windows) = work(graph, exprs, &sizes);
            taken * calls + windows * WINDOW * sorting(taken)
        };
        match (op, &inputs[..]) {
            (Op::Filter(op), _) => read + computing(&[op.condition]),
            (Op::Project(op), _) => computing(&op.exprs),
            (Op::Calc(op), _) => {
                read + computing(op.condition.as_slice()) + computing(&op.exprs) * rows / taken
            }
            (Op::Join(join), &[left, right]) => {
                let mut others = graph.conjuncts(join.condition);
                let keys: Vec<_> =
                    others.extract_if(.., |&mut it| is_key(graph, rel, it)).collect();
                let (test, _) = work(graph, &others, &sizes);
                let hashing = left * PROBE + right * INSERT;
                let finding = match (keys.is_empty(), others.is_empty()) {
                    (true, _) => left * right * test.max(1.0),
                    (_, true) => hashing,
                    // The other terms are tested on every pair that the keys find.
                    _ => hashing + self.0.pairs(graph, rel, keys).max(rows) * test.max(1.0),
                };
                read + STORE * values(1) + finding + rows * PAIR
            }
            (Op::Aggregate(op), _) => {
                let calls = op.calls.iter().map(|it| if it.distinct { INSERT } else { ACCUMULATE });
                let keys = own_sizes.iter().take(op.group.len());
                let hashing = if op.group.is_empty() { 0.0 } else { PROBE + keys.sum::<f64>() };
                let each = op.grouping_sets().len() as f64 * (hashing + calls.sum::<f64>());
                read + taken * each + rows * (INSERT + stored)
            }
            (Op::SetOp(op), _) if !op.all => read + taken * (INSERT + stored),
            (Op::Sort(op), _) if !op.collation.is_empty() => read + sorting(rows),
            (Op::Window(op), _) => read + op.groups.len() as f64 * WINDOW * sorting(rows),
            (Op::Custom(op), _) => op.definition.cost(graph, rel).unwrap_or(rows),
            (Op::Correlate(_), _) => read + rows * PAIR,
            // Joins that have no order yet cost what the worst order may.
            (op @ (Op::MultiJoin(_) | Op::HyperGraph(_)), _) => {
                let each = PAIR + INSERT + stored + work(graph, &op.scalars(), &sizes).0;
                read + (taken + inputs.iter().product::<f64>() * inputs.len() as f64) * each
            }
            _ => rows,
        }
    }

    fn rows(&self, graph: &mut Graph, rel: Rel) -> f64 {
        self.0.rows(graph, rel).max(1.0)
    }

    fn input_runs(&self, graph: &mut Graph, rel: Rel, position: usize) -> f64 {
        match (graph.kind(rel), position) {
            (Kind::Correlate, 1) => self.rows(graph, graph.input(rel)),
            _ => 1.0,
        }
    }

    fn sub_query_runs(&self, graph: &mut Graph, rel: Rel, plan: Rel) -> f64 {
        let (op, plan) = (graph.op(rel), graph.id(plan));
        let reads_row = graph.free_fields(plan).iter().any(|(v, _)| op.variables().contains(v));
        if reads_row { self.input_rows(graph, rel).iter().product() } else { 1.0 }
    }
}

/// How many numbers a value counts as, given its average bytes if they are known.
fn size(ty: Type, bytes: Option<f64>) -> f64 {
    use TypeKind::{Array, Binary, Char, Map, Multiset, Row, Varbinary, Varchar};
    let varies =
        matches!(ty.kind, Char | Varchar | Binary | Varbinary | Array | Multiset | Map | Row);
    if varies { 1.0 + bytes.unwrap_or(USUAL_BYTES) / BYTES_FOR_A_NUMBER } else { 1.0 }
}

/// What `exprs` take for each row, which is the size of each call's first argument, and the number
/// of windows in them.
fn work(graph: &Graph, exprs: &[Expr], sizes: &[Vec<f64>]) -> (f64, f64) {
    let (mut calls, mut windows) = (0.0, HashSet::default());
    for &expr in exprs {
        graph.visit(expr, |part| {
            if graph.has_over(part)
                && let Scalar::Over(over) = graph.scalar(part)
            {
                windows.insert((over.partition, over.order));
            }
            let args = graph.args(part);
            let times = match (graph.func(part), args.last().and_then(|&it| graph.as_literal(it))) {
                _ if graph.columns_end(part) == 0 => return false,
                (None | Some(Func::And | Func::Or), _) => 0.0,
                _ if is_pattern(graph, part) => PATTERN,
                (_, Some(Value::Sarg(sarg))) if sarg.points().is_some() => sarg.ranges.len() as f64,
                (_, Some(Value::Sarg(sarg))) => 2.0 * sarg.ranges.len() as f64,
                _ => 1.0,
            };
            calls += times
                * args.first().map_or(1.0, |&arg| {
                    let of_column =
                        graph.as_column(arg).and_then(|it| sizes.iter().flatten().nth(it));
                    of_column.copied().unwrap_or_else(|| size(graph.ty(arg), None))
                });
            true
        });
    }
    (calls, windows.len() as f64)
}

/// Whether `term` equates something of a join's left input with something of its right.
fn is_key(graph: &Graph, join: Rel, term: Expr) -> bool {
    let boundary = graph.peek_types(graph.input(join)).len();
    let is_left = |expr| (1..=boundary).contains(&graph.columns_end(expr));
    let is_right = |expr| graph.columns_used(&[expr]).iter().next().is_some_and(|c| c >= boundary);
    matches!(comparison(graph, term), Some((Func::Eq | Func::IsNotDistinctFrom, [a, b]))
        if is_left(a) && is_right(b) || is_left(b) && is_right(a))
}

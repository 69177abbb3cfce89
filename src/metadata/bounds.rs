//! The fewest and the most rows that a plan can have.

use bigdecimal::ToPrimitive;

use super::memo::derive;
use super::{predicates, sides};
use crate::plan::{Expr, Graph, JoinType, Op, Rel, SetKind, Sort, Value};
use crate::simplify::is_always_false;

pub(super) fn at_most_one(graph: &mut Graph, rel: Rel) -> bool {
    most(graph, rel).is_some_and(|rows| rows <= 1.0)
}

pub(super) fn most(graph: &mut Graph, rel: Rel) -> Option<f64> {
    derive(graph, rel, |answers| &mut answers.most, derive_most)
}

fn derive_most(graph: &mut Graph, rel: Rel) -> Option<f64> {
    let first = |graph: &mut Graph| most(graph, graph.input(rel));
    match graph.op(rel) {
        Op::Scan(scan) => Some(scan.table.max_row_count.unwrap_or(f64::INFINITY)),
        Op::Values(values) => Some(values.count as f64),
        Op::Filter(filter) if is_always_false(graph, filter.condition) => Some(0.0),
        Op::Filter(_) | Op::Project(_) | Op::Calc(_) | Op::Exchange(_) | Op::Sample(_) => {
            first(graph)
        }
        Op::Sort(sort) => {
            let rows = first(graph).unwrap_or(f64::INFINITY);
            Some(limited(graph, &sort, rows))
        }
        Op::SetOp(set) => {
            let inputs = graph.inputs(rel).to_vec();
            let mut bounds = inputs.into_iter().map(|input| most(graph, input));
            match set.kind {
                SetKind::Union => bounds.sum(),
                SetKind::Intersect => bounds.flatten().reduce(f64::min),
                SetKind::Minus => bounds.next().flatten(),
            }
        }
        Op::Aggregate(op) if op.group.is_empty() => Some(op.grouping_sets().len() as f64),
        Op::Aggregate(op) if predicates::has_one_group(graph, rel, &op) => Some(1.0),
        Op::Aggregate(op) => {
            let rows = first(graph)?;
            let sets = op.grouping_sets().iter();
            Some(sets.map(|set| if set.is_empty() { rows.max(1.0) } else { rows }).sum())
        }
        Op::Join(join) => {
            let (left, right, _) = sides(graph, rel);
            Some(most_joined(join.join_type, most(graph, left)?, most(graph, right)?))
        }
        _ => None,
    }
}

fn most_joined(join_type: JoinType, left: f64, right: f64) -> f64 {
    let pairs = match join_type {
        JoinType::Full => (left * right).max(left + right),
        JoinType::Right => left.max(1.0) * right,
        JoinType::Inner | JoinType::Semi | JoinType::Asof => left * right,
        _ => left * right.max(1.0),
    };
    // Calcite does not see that an empty input empties a join with an unbounded one.
    if pairs.is_nan() { f64::INFINITY } else { pairs }
}

pub(super) fn least(graph: &mut Graph, rel: Rel) -> Option<f64> {
    derive(graph, rel, |answers| &mut answers.least, derive_least)
}

fn derive_least(graph: &mut Graph, rel: Rel) -> Option<f64> {
    let first = |graph: &mut Graph| least(graph, graph.input(rel));
    match graph.op(rel) {
        Op::Values(values) => Some(values.count as f64),
        Op::Project(_) | Op::Exchange(_) => first(graph),
        Op::Calc(calc) if calc.condition.is_none() => first(graph),
        Op::Sort(sort) => {
            let known = sort.offset.iter().chain(&sort.fetch).all(|&n| number(graph, n).is_some());
            let rows = first(graph).filter(|_| known).unwrap_or(0.0);
            Some(limited(graph, &sort, rows))
        }
        Op::SetOp(set) if set.kind == SetKind::Union => {
            let inputs = graph.inputs(rel).to_vec();
            let rows: f64 = inputs.into_iter().filter_map(|input| least(graph, input)).sum();
            Some(if set.all { rows } else { rows.min(1.0) })
        }
        Op::Aggregate(op) if op.group.is_empty() => Some(1.0),
        Op::Aggregate(op) if first(graph) >= Some(1.0) => Some(op.grouping_sets().len() as f64),
        Op::Scan(_)
        | Op::Filter(_)
        | Op::Calc(_)
        | Op::Join(_)
        | Op::SetOp(_)
        | Op::Sample(_)
        | Op::Aggregate(_) => Some(0.0),
        _ => None,
    }
}

/// What a literal OFFSET and FETCH leave of `rows`.
pub(super) fn limited(graph: &Graph, sort: &Sort, rows: f64) -> f64 {
    let [offset, fetch] = [sort.offset, sort.fetch].map(|bound| number(graph, bound?));
    (rows - offset.unwrap_or(0.0)).min(fetch.unwrap_or(rows)).max(0.0)
}

/// The value of a numeric literal.
pub(super) fn number(graph: &Graph, expr: Expr) -> Option<f64> {
    match graph.as_literal(expr)? {
        Value::Exact(number) => number.to_f64(),
        Value::Double(number) => Some(*number),
        _ => None,
    }
}

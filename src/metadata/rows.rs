//! Estimates of row counts.

use super::memo::{derive, expanded, remember};
use super::selectivity::{Condition, Probe, partner_share};
use super::{Metadata, bounds, predicates, sides};
use crate::plan::{Expr, Graph, Join, JoinType, Op, Rel, SetKind};

/// What Calcite assumes of a table without statistics.
const TABLE_ROWS: f64 = 100.0;

pub(super) fn count(graph: &mut Graph, rel: Rel) -> f64 {
    remember(graph, rel, |answers| &mut answers.rows, |graph| plausible(estimate(graph, rel)))
}

/// Calcite keeps every count finite and at least 1.
pub(super) fn plausible(rows: f64) -> f64 {
    if rows.is_nan() { f64::MAX } else { rows.clamp(1.0, f64::MAX) }
}

fn estimate(graph: &mut Graph, rel: Rel) -> f64 {
    let first = |graph: &mut Graph| count(graph, graph.input(rel));
    let filtered = |graph: &mut Graph, condition: Option<Expr>| {
        first(graph) * graph.selectivity(graph.input(rel), condition)
    };
    match graph.op(rel) {
        Op::Scan(scan) => scan.table.row_count.unwrap_or(TABLE_ROWS),
        Op::Values(values) => values.count as f64,
        Op::Filter(filter) => filtered(graph, Some(filter.condition)),
        Op::Calc(calc) => filtered(graph, calc.condition),
        Op::Project(_) | Op::Window(_) | Op::Exchange(_) | Op::Uncollect(_) => first(graph),
        Op::Sample(op) => first(graph) * bigdecimal::ToPrimitive::to_f64(&op.rate).unwrap_or(1.0),
        Op::Sort(sort) => {
            let rows = first(graph);
            bounds::limited(graph, &sort, rows)
        }
        Op::Join(join) => joined(graph, rel, &join),
        Op::Correlate(op) if op.join_type.projects_right() => of_inputs(graph, rel).product(),
        Op::Correlate(_) => first(graph),
        Op::Aggregate(op) if op.group.is_empty() => 1.0,
        Op::Aggregate(op) if predicates::has_one_group(graph, rel, &op) => 1.0,
        Op::Aggregate(op) => {
            let groups = graph.distinct_row_count(graph.input(rel), &op.group, None);
            groups.unwrap_or_else(|| first(graph) / 10.0) * op.grouping_sets().len() as f64
        }
        Op::SetOp(set) => {
            let rows = of_inputs(graph, rel);
            match (set.kind, set.all) {
                (SetKind::Union, true) => rows.sum(),
                (SetKind::Union, false) => rows.sum::<f64>() * 0.5,
                (SetKind::Intersect, true) => rows.fold(f64::MAX, f64::min) * 2.0,
                _ => rows.fold(f64::MAX, f64::min),
            }
        }
        Op::TableFunction(_) => of_inputs(graph, rel).sum(),
        Op::Custom(custom) => custom.definition.row_count(graph, rel).unwrap_or_else(|| {
            let expansion = expanded(graph, rel);
            if expansion == rel { 1.0 } else { count(graph, expansion) }
        }),
        _ => 1.0,
    }
}

fn of_inputs(graph: &mut Graph, rel: Rel) -> impl Iterator<Item = f64> {
    (0..graph.inputs(rel).len()).map(move |index| count(graph, graph.inputs(rel)[index]))
}

fn joined(graph: &mut Graph, rel: Rel, join: &Join) -> f64 {
    let (left_input, right_input, _) = sides(graph, rel);
    let left = count(graph, left_input);
    if join.join_type == JoinType::LeftMark {
        return left;
    }
    if !join.join_type.projects_right() {
        let condition = Condition::default().scaled(partner_share(graph, rel, join));
        let share = Probe::new(graph).selectivity(left_input, condition);
        return left * if join.join_type == JoinType::Semi { share } else { 1.0 - share };
    }
    let right = count(graph, right_input);
    if left.min(right) <= 1.0 && bounds::at_most_one(graph, rel) {
        return 1.0;
    }
    let share = graph.selectivity(rel, Some(join.condition));
    let padded = match join.join_type {
        JoinType::Asof => return left * share,
        JoinType::LeftAsof => return left,
        JoinType::Left => left,
        JoinType::Right => right,
        JoinType::Full => left + right,
        _ => 0.0,
    };
    padded * (1.0 - share) + left * right * share
}

/// The share of the rows that the plan would have without its filters.
pub(super) fn original_share(graph: &mut Graph, rel: Rel) -> Option<f64> {
    derive(graph, rel, |answers| &mut answers.original_share, derive_original_share)
}

fn derive_original_share(graph: &mut Graph, rel: Rel) -> Option<f64> {
    let inputs = graph.inputs(rel).to_vec();
    match (graph.op(rel), &inputs[..]) {
        (_, []) => Some(1.0),
        (Op::Aggregate(_), &[input]) => original_share(graph, input),
        (Op::Join(_), &[left, right]) => {
            Some(original_share(graph, left)? * original_share(graph, right)?)
        }
        (Op::SetOp(set), _) if set.kind == SetKind::Union => {
            let (mut kept, mut original) = (0.0, 0.0);
            for &input in &inputs {
                if let Some(share) = original_share(graph, input).filter(|&share| share != 0.0) {
                    kept += count(graph, input);
                    original += count(graph, input) / share;
                }
            }
            Some(if original == 0.0 { 1.0 } else { kept / original })
        }
        (_, &[input]) => {
            let share = count(graph, rel) / count(graph, input) * original_share(graph, input)?;
            (share <= 1.0).then_some(share)
        }
        _ => None,
    }
}

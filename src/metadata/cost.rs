//! The row component of Calcite's default costs, which is all that its planners compare.

use super::memo::remember;
use super::{bounds, rows, sides};
use crate::plan::{AggFunc, Graph, JoinType, Op, Rel};

pub(super) fn cumulative(graph: &mut Graph, rel: Rel) -> f64 {
    let sum = |graph: &mut Graph| {
        let own = own(graph, rel);
        (0..graph.inputs(rel).len())
            .fold(own, |sum, index| sum + cumulative(graph, graph.inputs(rel)[index]))
    };
    remember(graph, rel, |answers| &mut answers.cost, sum)
}

pub(super) fn own(graph: &mut Graph, rel: Rel) -> f64 {
    let rows = rows::count(graph, rel);
    match graph.op(rel) {
        Op::Join(join) if join.join_type == JoinType::Semi => 1.0,
        Op::Correlate(_) => {
            let (left, right, _) = sides(graph, rel);
            let runs = rows::count(graph, left);
            rows + runs + cumulative(graph, right) * (runs - 1.0).max(1.0)
        }
        Op::Aggregate(op) => {
            // Single precision, as in Calcite. SUM costs a little more than $SUM0.
            let sums = op.calls.iter().filter(|call| call.func == AggFunc::Sum);
            let factor = sums.fold(1.0 + op.calls.len() as f32 * 0.125, |sum, _| sum + 0.0125);
            rows * f64::from(factor)
        }
        Op::Sort(sort) => {
            let read = rows::count(graph, graph.input(rel));
            let [offset, fetch] = [sort.offset, sort.fetch].map(|n| bounds::number(graph, n?));
            let needed = fetch.filter(|&fetch| fetch > 0.0).map(|n| n + offset.unwrap_or(0.0));
            needed.map_or(read, |needed| needed.min(read))
        }
        Op::Exchange(_) => rows * rows.ln().max(1.0) * (4 * graph.peek_types(rel).len()) as f64,
        Op::TableFunction(_) => f64::MAX,
        Op::Custom(custom) => custom.definition.cost(graph, rel).unwrap_or(rows),
        _ => rows,
    }
}

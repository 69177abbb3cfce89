//! Computing an aggregate of constant rows.

use itertools::Itertools;

use crate::builder::Builder;
use crate::plan::{AggCall, AggFunc, Aggregate, Graph, Rel, Value, Values};
use crate::rule::Call;
use crate::simplify;

pub fn aggregate_values(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (aggregate, values): (Aggregate, Values) = (graph.get(call[0])?, graph.get(call[1])?);
    call.require(aggregate.is_simple(), "there are no grouping sets")?;
    let row = graph.row(call[0]);
    if aggregate.group.is_empty() && values.count == 0 {
        let of_no_rows = |call: &AggCall| match call.func.kind() {
            AggFunc::Count | AggFunc::RegrCount | AggFunc::Sum0 => {
                Some(simplify::literal(graph, Value::from(0), call.ty, false))
            }
            AggFunc::Min | AggFunc::Max | AggFunc::Sum => Some(graph.null(call.ty)),
            _ => None,
        };
        let cells: Option<Vec<_>> = aggregate.calls.iter().map(of_no_rows).collect();
        call.require(cells.is_some(), "each call is known for no rows")?;
        return Some(Builder::values(graph, row, &[cells?]).build());
    }
    call.require(aggregate.calls.is_empty() && row == values.row, "it is a plain DISTINCT")?;
    Some(Builder::values(graph, row, &values.rows().unique().collect_vec()).build())
}

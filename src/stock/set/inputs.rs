//! Reordering and folding the inputs of a set operation.

use itertools::Itertools;

use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{Expr, Graph, Rel, SetOp, Value, Values};
use crate::rule::Call;

pub fn smallest_first(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (set, inputs): (SetOp, _) = (graph.get(call[0])?, graph.inputs(call[0]).to_vec());
    let sized = inputs.iter().map(|&input| (graph.row_count(input), input));
    let sorted = sized.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, input)| input).collect_vec();
    call.require(sorted != inputs, "an input has fewer rows than one before it")?;
    Some(Builder::set_op(graph, set.kind, set.all, &sorted).build())
}

pub fn union_to_values(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (set, row): (SetOp, _) = (graph.get(call[0])?, graph.row(call[0]));
    let fits = |values: &Values| {
        values.row.types.iter().zip(&row.types).all(|(own, &ty)| own.equals_sans_nullability(ty))
    };
    let inputs = graph.inputs(call[0]).iter().map(|input| graph.get(input.stripped()).filter(fits));
    let inputs: Option<Vec<Values>> = inputs.collect();
    call.require(inputs.is_some(), "every input is a Values with the union's types")?;
    let mut rows = inputs.iter().flatten().flat_map(Values::rows).collect_vec();
    if !set.all {
        let value = |&cell: &Expr| match graph.as_literal(cell) {
            Some(Value::Exact(number)) => Some(Value::Exact(number.normalized())),
            other => other.cloned(),
        };
        rows = rows.into_iter().unique_by(|row| row.iter().map(value).collect_vec()).collect();
    }
    Some(Builder::values(graph, row, &rows).build())
}

//! Set operations.

use itertools::Itertools;

use super::Builder;
use crate::plan::{Exprs, Func, Graph, Rel, SetKind, SetOp, Values};
use crate::simplify::Simplifier;

impl<'g> Builder<'g> {
    /// Starts from a set operation. A union of Values is one Values.
    ///
    /// A single input is taken as it is, with its duplicates even if `all` is false.
    pub fn set_op(graph: &'g mut Graph, kind: SetKind, all: bool, inputs: &[Rel]) -> Self {
        inputs.iter().for_each(|&input| graph.read_row_type(input));
        let rel = match *inputs {
            [only] => only,
            _ => graph.add(SetOp::new(kind, all), inputs),
        };
        let folds = kind == SetKind::Union && inputs.len() > 1;
        let values = (folds && graph.settings().builder.simplify_values)
            .then(|| united_values(graph, rel, all))
            .flatten();
        let rel = values.map_or(rel, |values| graph.add(values, &[]));
        Self::on(graph, rel)
    }
}

/// The rows of `union`, if its inputs are all Values whose literals can take its types.
fn united_values(graph: &mut Graph, union: Rel, all: bool) -> Option<Values> {
    let inputs = graph.inputs(union).iter().map(|&input| graph.get::<Values>(input));
    let inputs: Vec<_> = inputs.collect::<Option<_>>()?;
    let row = graph.row(union);
    let mut rows = Vec::new();
    for cells in inputs.iter().flat_map(Values::rows) {
        let converted = cells.iter().zip(&row.types).map(|(&cell, &ty)| {
            let cast = graph.typed_call(Func::Cast, ty, [cell]);
            let cell = Simplifier::new().simplify(graph, cast);
            graph.as_literal(cell).map(|_| cell)
        });
        rows.push(converted.collect::<Option<Exprs>>()?);
    }
    if !all {
        rows = rows.into_iter().unique().collect();
    }
    Some(Values::new(row, rows.len(), rows.iter().flatten().copied().collect::<Exprs>()))
}

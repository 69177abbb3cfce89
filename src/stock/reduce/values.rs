//! Rules that evaluate a Filter or a Project on the rows of a Values.

use super::folding::{Reducer, is_null_literal};
use crate::plan::{Expr, Filter, Func, Graph, Project, Rel, Values};
use crate::rule::Call;

pub fn merge_into_values(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (&source, above) = call.operators().split_last()?;
    let values: Values = graph.get(source)?;
    let project = graph.get::<Project>(call[0]);
    let condition = above.last().and_then(|&rel| graph.get::<Filter>(rel)).map(|it| it.condition);
    let projected = project.as_ref().map_or(&[][..], |project| &project.exprs);

    let mut results = Vec::new();
    for row in values.rows() {
        results.extend(condition.map(|condition| graph.substitute(condition, row)));
        for &expr in projected {
            let value = graph.substitute(expr, row);
            let typed_null = graph.is_null(value).then(|| graph.ty(expr));
            results.push(typed_null.map_or(value, |ty| graph.typed_call(Func::Cast, ty, [value])));
        }
    }
    Reducer::new(&[]).reduce(graph, &mut results);

    let (mut count, mut cells) = (0usize, Vec::new());
    let mut results = results.into_iter();
    for row in values.rows() {
        let passes = match condition.and_then(|_| results.next()) {
            Some(verdict) => {
                as_cell(graph, call, verdict).map(|it| graph.as_bool(it))? == Some(true)
            }
            None => true,
        };
        for result in results.by_ref().take(projected.len()).filter(|_| passes) {
            cells.push(as_cell(graph, call, result)?);
        }
        cells.extend_from_slice(if passes && project.is_none() { row } else { &[] });
        count += usize::from(passes);
    }
    if project.is_none() && count == values.count {
        return Some(source);
    }
    let row = graph.row(if project.is_some() { call[0] } else { source });
    Some(graph.add(Values::new(row, count, cells), &[]))
}

fn as_cell(graph: &mut Graph, call: &mut Call, result: Expr) -> Option<Expr> {
    if is_null_literal(graph, result) {
        return Some(graph.null(graph.ty(result)));
    }
    call.require(graph.as_literal(result).is_some(), "every result folds to a literal")?;
    Some(result)
}

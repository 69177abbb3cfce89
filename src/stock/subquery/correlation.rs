//! Rules that prepare a correlated plan for decorrelation, or remove a simple Correlate.

use crate::builder::Builder;
use crate::plan::{
    Correlate, Expr, Exprs, Filter, Func, Graph, JoinType, Project, Rel, Scalar, Uncollect, Values,
    Variable,
};
use crate::rule::Call;
use crate::rule::toolkit::scope::{is_correlated, live_variables, reads_any};
use crate::util::deep;

pub fn flatten_condition(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let filter: Filter = graph.get(call[0])?;
    let input = graph.input(call[0]);
    let (width, variables) = (graph.width(input), live_variables(graph, call[0]));
    let mut computed = Vec::new();
    let condition =
        graph.rewrite(filter.condition, |graph, part| match (graph.func(part), graph.args(part)) {
            (Some(Func::And | Func::Or), _) => None,
            (Some(func), &[a, b]) if func.reversed().is_some() => {
                let is_movable = |own, other| {
                    matches!(graph.scalar(own), Scalar::Call(..) | Scalar::SubQuery(_))
                        && !is_correlated(graph, own)
                        && is_correlated(graph, other)
                };
                let (mut args, movable) = ([a, b], [is_movable(a, b), is_movable(b, a)]);
                if let Some(side) = movable.iter().position(|&movable| movable) {
                    computed.push(args[side]);
                    args[side] = graph.column(width + computed.len() - 1, graph.ty(args[side]));
                }
                Some(graph.with_args(part, args))
            }
            _ => Some(part),
        });
    call.require(!computed.is_empty(), "a call is compared with something correlated")?;
    let mut builder = Builder::on(graph, input);
    builder.project_plus(computed).filter_binding(&variables, [condition]);
    Some(builder.select(0..width).build())
}

pub fn decorrelate_unnest(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let &[top, correlate, left, ref middle @ .., uncollect, source, values] = call.operators()
    else {
        return None;
    };
    let middle = middle.first().and_then(|&rel| graph.get::<Project>(rel));
    let (outer, correlate) = (graph.get::<Project>(top)?, graph.get::<Correlate>(correlate)?);
    let width = graph.width(left);
    call.insist(
        correlate.join_type == JoinType::Inner,
        "the Correlate is inner",
        "drops the padded row that an empty collection gives",
    )?;
    call.require(graph.get::<Values>(values)?.count == 1, "each collection is unnested once")?;
    let reads_left = graph.columns_used(&outer.exprs).iter().any(|column| column < width)
        || !live_variables(graph, top).is_empty()
        || middle.as_ref().is_some_and(|project| !project.variables.is_empty())
        || (middle.iter().flat_map(|project| &project.exprs))
            .any(|&expr| reads_any(graph, expr, &[correlate.variable]) || graph.has_over(expr));
    call.require(!reads_left, "nothing else depends on the left row")?;
    let collection = match *graph.get::<Project>(source)?.exprs {
        [field] => in_terms_of(graph, field, correlate.variable, left),
        _ => None,
    };
    call.require(collection.is_some(), "one field of the left row is unnested")?;

    let collections = Builder::on(graph, left).project([collection?], &[]).build();
    let elements = graph.add(graph.get::<Uncollect>(uncollect)?, &[collections]);
    let shifted = |&expr: &Expr| graph.shift_columns(expr, 0, -(width as isize));
    let exprs: Exprs = outer.exprs.iter().map(shifted).collect();
    let mut builder = Builder::on(graph, elements);
    if let Some(project) = middle {
        builder.project(project.exprs, &[]);
    }
    Some(builder.project(exprs, &[]).build())
}

/// A field of `variable`, or a field of that and so on, as an expression over `input`.
fn in_terms_of(graph: &mut Graph, field: Expr, variable: Variable, input: Rel) -> Option<Expr> {
    let Scalar::Field(of, index) = graph.scalar(field) else { return None };
    if graph.scalar(of) == Scalar::Variable(variable) {
        return Some(graph.column_of(input, index));
    }
    let row = deep(|| in_terms_of(graph, of, variable, input))?;
    Some(graph.field(row, index))
}

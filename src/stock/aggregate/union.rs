//! Restating grouping sets as a union.

use itertools::Itertools;

use super::distinct_sets::grouping_value;
use crate::builder::{Builder, Projection};
use crate::plan::{AggFunc, Aggregate, Columns, Graph, Rel, SetKind, Value};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::variation::may_vary;
use crate::simplify;

pub fn sets_to_union(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate: Aggregate = graph.get(call[0])?;
    let input = graph.input(call[0]);
    call.require(!aggregate.is_simple(), "there are grouping sets")?;
    let (groupings, calls): (Vec<_>, Vec<_>) =
        aggregate.calls.iter().cloned().partition(|agg| agg.func.is_grouping());
    call.require(
        groupings.iter().all(|agg| agg.func != AggFunc::GroupId && agg.args.len() < 64),
        "each GROUPING has a value for each set",
    )?;
    call.insist(
        !may_vary(graph, input),
        "each branch would see the same rows",
        fault::READS_TWICE,
    )?;
    let names = graph.names(call[0]).clone();
    let branch = |set: &Columns| {
        let grouped = Builder::on(graph, input).aggregate_calls(set.clone(), &calls).build();
        let mut exprs = Vec::with_capacity(names.len());
        for key in aggregate.group.iter() {
            exprs.push(match set.position(key) {
                Some(position) => graph.column_of(grouped, position),
                None => graph.null(graph.types(input)[key]),
            });
        }
        let mut results = graph.columns_of(grouped).into_iter().skip(set.len());
        for agg in aggregate.calls.iter() {
            exprs.extend(if agg.func.is_grouping() {
                let value = Value::from(grouping_value(agg.args.iter().copied(), set));
                Some(simplify::literal(graph, value, agg.ty, true))
            } else {
                results.next()
            });
        }
        // Calcite refers to the results by their old types, and sees no identity if those differ.
        let types = graph.types(grouped).iter().skip(set.len());
        let retyped = types.zip(&calls).any(|(&ty, agg)| ty != agg.ty);
        let projection = Projection::new(exprs).names(names.iter().copied()).force(retyped);
        Builder::on(graph, grouped).project_with(projection).build()
    };
    let branches = aggregate.grouping_sets().iter().map(branch).collect_vec();
    Some(Builder::set_op(graph, SetKind::Union, true, &branches).build())
}

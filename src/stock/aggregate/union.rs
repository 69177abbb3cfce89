//! Aggregates and unions.

use itertools::Itertools;

use super::distinct_sets::grouping_value;
use super::functions::rolled_up;
use super::{keeping_types, logical_aggregate, position_in, regrouped, rule};
use crate::builder::{Builder, GroupKey, Projection};
use crate::metadata::Metadata;
use crate::plan::{AggCall, AggFunc, Aggregate, Columns, Graph, Kind, Rel, SetKind, SetOp, Value};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::stock::fault;
use crate::stock::variation::may_vary;

pub(super) fn rules() -> Vec<SharedRule> {
    let aggregate = || Operand::logical(Kind::Aggregate);
    let over_union = |inputs: [Operand; 2]| {
        logical_aggregate(Aggregate::is_simple).over([Operand::logical(Kind::Union).over(inputs)])
    };
    vec![
        rule(
            "AGGREGATE_UNION_TRANSPOSE",
            "AggregateUnionTransposeRule",
            aggregate().over([Operand::logical(Kind::Union)]),
            "Aggregates each input of a UNION ALL, and combines the results above, where each \
             call can be rolled up. It stops when every input is unique on the keys.",
            push_into_union,
        ),
        rule(
            "AGGREGATE_UNION_AGGREGATE",
            "AggregateUnionAggregateRule",
            over_union([Operand::any(), Operand::any()]),
            "Drops a DISTINCT from one of the first two inputs of a UNION ALL, where an Aggregate \
             without calls drops the duplicates above. Each firing removes an Aggregate.",
            drop_inner_distinct,
        ),
        rule(
            "AGGREGATE_UNION_AGGREGATE_FIRST",
            "AggregateUnionAggregateRule:first-input-agg",
            over_union([aggregate(), Operand::any()]),
            "As AGGREGATE_UNION_AGGREGATE, where the first input is an Aggregate.",
            drop_inner_distinct,
        ),
        rule(
            "AGGREGATE_UNION_AGGREGATE_SECOND",
            "AggregateUnionAggregateRule:second-input-agg",
            over_union([Operand::any(), aggregate()]),
            "As AGGREGATE_UNION_AGGREGATE, where the second input is an Aggregate.",
            drop_inner_distinct,
        ),
        keeping_types(
            RuleSpec::new("AGGREGATE_GROUPING_SETS_TO_UNION", Operand::kind(Kind::Aggregate))
                .described("AggregateGroupingSetsToUnionRule")
                .substituting()
                .documented(
                    "Replaces an Aggregate with grouping sets by a UNION ALL of one plain \
                     Aggregate for each set, padded with NULL. GROUPING becomes a literal. No \
                     grouping sets are left.",
                ),
            sets_to_union,
        ),
    ]
}

fn push_into_union(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (aggregate, union): (Aggregate, SetOp) = (graph.get(call[0])?, graph.get(call[1])?);
    call.require(union.all, "it is UNION ALL")?;
    let rolls_up = |(agg, column): (&AggCall, usize)| {
        rolled_up(agg, column)
            .filter(|_| !matches!(agg.func, AggFunc::SingleValue | AggFunc::RegrCount))
    };
    let group = &aggregate.group;
    let calls: Option<Vec<_>> = aggregate.calls.iter().zip(group.len()..).map(rolls_up).collect();
    call.require(calls.is_some(), "each call can be rolled up")?;
    let mut inputs = graph.inputs(call[1]).to_vec();
    call.require(
        !inputs.iter().all(|&input| graph.columns_unique(input, group)),
        "some input is not yet unique on the keys",
    )?;
    let is_retyped = |agg: &AggCall| {
        inputs.iter().any(|&input| {
            agg.args.iter().any(|&arg| graph.types(input)[arg] != graph.types(call[1])[arg])
        })
    };
    let loses_filter = aggregate.calls.iter().any(|agg| agg.filter.is_some() && is_retyped(agg));
    graph.corrects_if(loses_filter, fault::DROPS_FILTER);
    for input in &mut inputs {
        *input =
            Builder::on(graph, *input).aggregate_calls(group.clone(), &aggregate.calls).build();
    }
    let upper = regrouped(&aggregate, position_in(group), calls?);
    let mut builder = Builder::set_op(graph, SetKind::Union, true, &inputs);
    Some(builder.aggregate_calls(GroupKey::of(&upper), &upper.calls).build())
}

fn drop_inner_distinct(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (upper, union): (Aggregate, SetOp) = (graph.get(call[0])?, graph.get(call[1])?);
    call.require(union.all && upper.calls.is_empty(), "it is a DISTINCT over UNION ALL")?;
    let mut inputs = graph.inputs(call[1]).to_vec();
    inputs[..2].copy_from_slice(&call.operators()[2..4]);
    let side = usize::from(graph.kind(inputs[1]) == Kind::Aggregate);
    let is_distinct =
        |op: &Aggregate| op.calls.is_empty() && op.is_simple() && !op.group.is_empty();
    let lower = graph.get(inputs[side]).filter(is_distinct);
    graph.corrects_if(
        graph.get(inputs[side]).is_some_and(|op: Aggregate| op.calls.is_empty() && !op.is_simple()),
        "takes grouping sets for a DISTINCT",
    );
    call.require(lower.is_some(), "the input is a DISTINCT")?;
    inputs[side] =
        Builder::on(graph, graph.input(inputs[side])).select(lower?.group.iter()).build();
    graph.corrects_if(inputs.len() > 2, "drops a union's inputs after the second");
    let names = graph.names(call[1]).clone();
    let mut builder = Builder::set_op(graph, SetKind::Union, true, &inputs);
    Some(builder.rename(names.iter().copied()).aggregate_calls(upper.group, &[]).build())
}

fn sets_to_union(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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

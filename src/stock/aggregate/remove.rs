//! Dropping an aggregate, and merging two.

use itertools::Itertools;

use super::functions::{Split, of_one_row};
use super::{aggregate_over, has_empty_set, keeping_types, logical_aggregate, regrouped, rule};
use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{
    AggCall, AggFunc, Aggregate, Direction, Expr, Func, Graph, Kind, Rel, Row, SortKey,
    SubQueryKind, Type, Value, Values,
};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify;
use crate::stock::fault;
use crate::stock::variation::may_vary;

pub(super) fn rules() -> Vec<SharedRule> {
    vec![
        keeping_types(
            RuleSpec::new(
                "AGGREGATE_REMOVE",
                logical_aggregate(|op| op.is_simple() && !op.group.is_empty()),
            )
            .described("AggregateRemoveRule")
            .substituting()
            .pruning()
            .documented(
                "Replaces an Aggregate by a Project where its input is unique on the keys, so \
                 that each group is one row, and each call is known for one row. Each firing \
                 removes an Aggregate.",
            ),
            remove,
        ),
        rule(
            "AGGREGATE_MERGE",
            "AggregateMergeRule",
            aggregate_over(Kind::Aggregate),
            "Merges two Aggregates where the upper one groups by keys of the lower one, and each \
             of its calls only combines a lower call's results, as SUM of COUNT does. Each firing \
             removes an Aggregate.",
            merge,
        ),
        keeping_types(
            RuleSpec::new("AGGREGATE_VALUES", aggregate_over(Kind::Values))
                .described("AggregateValuesRule")
                .substituting()
                .pruning()
                .documented(
                    "Computes an Aggregate without keys over empty Values, and DISTINCT over any \
                     Values. Each firing removes an Aggregate.",
                ),
            evaluate,
        ),
        rule(
            "AGGREGATE_MIN_MAX_TO_LIMIT",
            "AggregateMinMaxToLimitRule",
            Operand::kind(Kind::Aggregate),
            "Replaces an Aggregate that has no keys, and only MIN and MAX, by sub-queries that \
             each sort the values that are not NULL and take the first. Each firing removes an \
             Aggregate.",
            min_max_to_limit,
        ),
    ]
}

fn remove(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate: Aggregate = graph.get(call[0])?;
    let input = graph.input(call[0]);
    call.require(graph.columns_unique(input, &aggregate.group), "the input is unique on the keys")?;
    let mut exprs = aggregate.group.iter().map(|key| graph.column_of(input, key)).collect_vec();
    for agg in aggregate.calls.iter() {
        let value = match agg.func.kind() {
            _ if agg.filter.is_some() => None,
            AggFunc::Sum0 => None,
            AggFunc::Grouping => Some(graph.integer(0)),
            AggFunc::LiteralAgg => agg.constants.first().copied(),
            _ => of_one_row(graph, agg, input),
        };
        call.require(value.is_some(), "each call is known for one row")?;
        exprs.push(simplify::ensure_type(graph, value?, agg.ty, false));
    }
    Some(Builder::on(graph, input).project(exprs, &[]).build())
}

fn merge(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (upper, lower): (Aggregate, Aggregate) = (graph.get(call[0])?, graph.get(call[1])?);
    let keys = lower.group.iter().collect_vec();
    call.require(lower.is_simple(), "the lower aggregate has no grouping sets")?;
    call.require(upper.group.end() <= keys.len(), "the upper keys are among the lower ones")?;
    let split = |call: &AggCall| {
        let plain = call.filter.is_none() && !call.approximate && call.args.len() <= 1;
        Split::of_call(call).filter(|_| plain)
    };
    let merged = |top: &AggCall| {
        split(top)?;
        let bottom = lower.calls.get(top.args.first()?.checked_sub(keys.len())?)?;
        let combines = match split(bottom)? {
            // SUM of no counts is NULL.
            Split::Count if top.func == AggFunc::Sum => !has_empty_set(&upper),
            Split::Count => top.func == AggFunc::Sum0,
            Split::Sum | Split::Same => top.func.kind() == bottom.func.kind(),
        };
        combines.then(|| AggCall {
            ty: top.ty,
            name: top.name,
            ignore_nulls: false,
            ..bottom.clone()
        })
    };
    let calls: Option<Vec<_>> = upper.calls.iter().map(merged).collect();
    call.require(calls.is_some(), "each upper call combines a lower one")?;
    Some(graph.copy(call[0], regrouped(&upper, |key| keys[key], calls?), &[graph.input(call[1])]))
}

fn evaluate(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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

fn min_max_to_limit(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate: Aggregate = graph.get(call[0])?;
    let input = graph.input(call[0]).stripped();
    call.require(aggregate.group.is_empty() && aggregate.is_simple(), "there are no keys")?;
    let key = |call: &AggCall| match (call.func.kind(), &*call.args, call.filter) {
        (AggFunc::Min, &[arg], None) => Some(SortKey::new(arg, Direction::Ascending)),
        (AggFunc::Max, &[arg], None) => Some(SortKey::new(arg, Direction::Descending)),
        _ => None,
    };
    let keys: Option<Vec<_>> = aggregate.calls.iter().map(key).collect();
    graph.corrects_if(
        aggregate.calls.iter().all(|it| matches!(it.func.kind(), AggFunc::Min | AggFunc::Max))
            && keys.is_none(),
        fault::DROPS_FILTER,
    );
    call.require(keys.is_some(), "each call is MIN or MAX, without FILTER")?;
    call.insist(
        aggregate.calls.len() <= 1 || !may_vary(graph, input),
        "each sub-query would see the same rows",
        fault::READS_TWICE,
    )?;
    graph.corrects_if(
        aggregate.calls.iter().any(|it| *it.args != [0]),
        "throws unless the argument of MIN or MAX is the first column",
    );
    let one = graph.integer(1);
    let first = |key: SortKey| -> Expr {
        let mut builder = Builder::on(graph, input);
        let value = builder.select([key.key]).column(0);
        let present = builder.graph().call(Func::IsNotNull, [value]);
        let plan = builder.filter([present]).sort_limit([key.with_key(value)], None, Some(one));
        let plan = plan.build();
        graph.sub_query(SubQueryKind::Scalar, &[], plan)
    };
    let exprs = keys?.into_iter().map(first).collect_vec();
    let row = Row { types: [Type::INTEGER].into(), names: [graph.name("i")].into() };
    Some(Builder::values(graph, row, &[[one]]).project(exprs, &[]).build())
}

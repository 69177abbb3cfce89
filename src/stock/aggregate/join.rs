//! Aggregating the inputs of a join.

use itertools::Itertools;

use super::{Extended, every_call};
use crate::builder::Builder;
use crate::metadata::{JoinKeys, Metadata};
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Expr, Func, Graph, Join, JoinType, Rel, Type,
};
use crate::rule::Call;
use crate::rule::toolkit::functions::{CallList, Split, of_one_row};

pub fn can_cross_join(graph: &Graph, rel: Rel) -> bool {
    every_call(graph, rel, |call| Split::of_call(call).is_some() && call.filter.is_none())
}

/// One input of the join, with one row for each value of its keys, which are its first columns.
struct Side {
    rel: Rel,
    keys: Columns,
    /// For each call, the column that holds this side's part of it.
    parts: Vec<Option<usize>>,
}

impl Side {
    /// `calls` are on the columns of `input`, or `None` where they read the other side.
    fn projected(graph: &mut Graph, input: Rel, keys: Columns, calls: &[Option<AggCall>]) -> Self {
        let mut exprs = keys.iter().map(|key| graph.column_of(input, key)).collect_vec();
        let part = |call: &Option<AggCall>| {
            let value = of_one_row(graph, call.as_ref().filter(|it| !it.args.is_empty())?, input)?;
            let is_moved = graph
                .as_column(value)
                .is_some_and(|at| keys.position(at).is_some_and(|new| new != at));
            graph.corrects_if(is_moved, "refers to a key by its position before the projection");
            graph.as_column(value).and_then(|column| keys.position(column)).or_else(|| {
                exprs.push(value);
                Some(exprs.len() - 1)
            })
        };
        let parts = calls.iter().map(part).collect();
        Self { rel: Builder::on(graph, input).project(exprs, &[]).build(), keys, parts }
    }

    fn aggregated(
        graph: &mut Graph,
        input: Rel,
        keys: Columns,
        calls: &[Option<AggCall>],
        originals: &[AggCall],
    ) -> Self {
        let mut partial = CallList::default();
        let part = |(own, original): (&Option<AggCall>, &AggCall)| {
            let scales = Split::of(original.func) != Some(Split::Same);
            let count = || scales.then(|| AggCall::new(AggFunc::Count, [], Type::BIGINT));
            Some(keys.len() + partial.register(own.clone().or_else(count)?).0)
        };
        let parts = calls.iter().zip(originals).map(part).collect();
        let rel =
            Builder::on(graph, input).aggregate_calls(keys.clone(), &partial.into_vec()).build();
        Self { rel, keys, parts }
    }
}

pub fn push_into_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    use JoinType::{Anti, Full, Inner, Left, Right, Semi};
    let (aggregate, join): (Aggregate, Join) = (graph.get(call[0])?, graph.get(call[1])?);
    let calls = &aggregate.calls;
    call.require(
        join.join_type == Inner
            || calls.is_empty() && matches!(join.join_type, Left | Right | Full | Semi | Anti),
        "the join is inner, or there are no calls",
    )?;
    let inputs = [0, 1].map(|side| graph.inputs(call[1])[side]);
    let left_width = graph.width(inputs[0]);
    call.require(
        join.variables.is_empty()
            && JoinKeys::of(graph, join.condition, left_width).rest.is_empty(),
        "it is an equi-join",
    )?;
    let scales = calls.iter().all(|agg| agg.func != AggFunc::BitXor);
    call.insist(
        scales,
        "no call is BIT_XOR",
        "ignores how often a join repeats a row for BIT_XOR",
    )?;
    let reads_one_side = |agg: &AggCall| agg.columns().map(|it| it < left_width).all_equal();
    call.insist(
        calls.iter().all(reads_one_side),
        "no call reads both sides",
        "counts all rows for a call that reads both inputs",
    )?;

    let join_columns = graph.columns_used(&[join.condition]);
    let all_keys = aggregate.group.union(&join_columns);
    let ranges = [0..left_width, left_width..left_width + graph.width(inputs[1])];
    let keys = ranges.each_ref().map(|range| -> Columns {
        all_keys.iter().filter(|key| range.contains(key)).map(|key| key - range.start).collect()
    });
    let unique = [0, 1].map(|side| graph.columns_unique(inputs[side], &keys[side]));
    call.require(unique.contains(&false), "an input is not yet unique on its keys")?;
    // Without keys an empty input gives a row, which only a count of zero makes harmless.
    let only_counts = aggregate.group.is_empty()
        && calls.iter().all(|agg| Split::of(agg.func) == Some(Split::Count));
    let invents_row = |side: usize| {
        keys[side].is_empty() && !unique[side] && !only_counts && !graph.is_non_empty(inputs[side])
    };
    call.insist(
        ![0, 1].map(invents_row).contains(&true),
        "each input has a key",
        "aggregates an input by no keys, which gives a row when it has none",
    )?;

    let [left, right] = [0, 1].map(|side| {
        let range = &ranges[side];
        let own = |agg: &AggCall| {
            (agg.columns().all(|it| range.contains(&it)))
                .then(|| agg.map_columns(|it| it - range.start))
        };
        let (own, keys) = (calls.iter().map(own).collect_vec(), keys[side].clone());
        match unique[side] {
            true => Side::projected(graph, inputs[side], keys, &own),
            false => Side::aggregated(graph, inputs[side], keys, &own, calls),
        }
    });
    let offset = graph.width(left.rel);
    let moved = |column: usize| match column.checked_sub(left_width) {
        None => left.keys.position(column).unwrap_or(column),
        Some(column) => offset + right.keys.position(column).unwrap_or(column),
    };
    let condition = graph.map_columns(join.condition, moved);
    let group: Columns = aggregate.group.iter().map(moved).collect();
    let one_row_per_group = join.join_type != Full
        && (!group.is_empty() || !unique.contains(&true))
        && join_columns.is_subset(&with_equals(graph, call[1], &aggregate.group));

    let mut builder = Builder::on(graph, left.rel);
    let paired = builder.join(right.rel, join.join_type, condition).build();
    let mut exprs = Extended::of(builder.graph(), paired);
    let mut upper_calls = Vec::new();
    for (index, agg) in calls.iter().enumerate() {
        let parts = left.parts[index].into_iter().chain(right.parts[index].map(|it| offset + it));
        let parts = parts.map(|column| exprs[column]).collect_vec();
        let (func, value) = combined(builder.graph(), agg, &parts)?;
        let args = [exprs.register(builder.graph(), value)];
        upper_calls.push(AggCall { name: agg.name, ..AggCall::new(func, args, agg.ty) });
    }
    let joined = builder.project(exprs.exprs, &[]).build();
    if !one_row_per_group {
        return Some(builder.aggregate_calls(group, &upper_calls).build());
    }
    let mut exprs = group.iter().map(|key| builder.column(key)).collect_vec();
    for agg in &upper_calls {
        exprs.push(of_one_row(builder.graph(), agg, joined)?);
    }
    Some(builder.project(exprs, &[]).build())
}

/// The function and its argument that give `call` from the `parts` of it in a joined row.
fn combined(graph: &mut Graph, call: &AggCall, parts: &[Expr]) -> Option<(AggFunc, Expr)> {
    Some(match (Split::of(call.func)?, parts) {
        (Split::Count, &[only]) => (AggFunc::Sum0, only),
        (Split::Count, &[a, b]) => (AggFunc::Sum0, graph.call(Func::Multiply, [a, b])),
        (Split::Sum, &[a, b]) => {
            let product = graph.call(Func::Multiply, [a, b]);
            (call.func, graph.typed_call(Func::Cast, call.ty, [product]))
        }
        _ => (call.func, *parts.first()?),
    })
}

/// `columns`, and those that a predicate of `rel` says are equal to one of them.
fn with_equals(graph: &mut Graph, rel: Rel, columns: &Columns) -> Columns {
    let mut all = columns.clone();
    for &predicate in &graph.predicates(rel) {
        if let (Some(Func::Eq), &[a, b]) = (graph.func(predicate), graph.args(predicate))
            && let Some((a, b)) = graph.as_column(a).zip(graph.as_column(b))
            && (columns.contains(a) || columns.contains(b))
        {
            all.extend([a, b]);
        }
    }
    all
}

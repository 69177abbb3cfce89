//! Restating DISTINCT calls by aggregates beneath, and by joins.

use itertools::Itertools;

use super::{distinct_sets, position_in, regrouped};
use crate::builder::{Builder, GroupKey, call_type};
use crate::plan::{AggCall, AggFunc, Aggregate, Columns, Func, Graph, JoinType, List, Rel};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::functions::{Split, rolled_up, skips_nulls};
use crate::rule::toolkit::variation::may_vary;
use crate::util::{HashMap, IndexMap};

pub fn expand_distinct_by_sets(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate = graph.get(call[0])?;
    on_same_values(graph, call[0], &aggregate)
        .or_else(|| distinct_sets::expand(graph, call, &aggregate))
}

pub fn expand_distinct_by_joins(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate: Aggregate = graph.get(call[0])?;
    call.require(aggregate.is_simple(), "there are no grouping sets")?;
    on_same_values(graph, call[0], &aggregate)
        .or_else(|| in_two_levels(graph, call[0], &aggregate))
        .or_else(|| by_joins(graph, call, &aggregate))
}

/// What decides the values that a call reads.
fn values_read(call: &AggCall) -> (List<usize>, Option<usize>) {
    (call.args.clone(), call.filter)
}

/// The expansion where all the calls can do with the same distinct values.
fn on_same_values(graph: &mut Graph, rel: Rel, aggregate: &Aggregate) -> Option<Rel> {
    let calls = &aggregate.calls;
    let applies = aggregate.is_simple()
        && calls.iter().all(|call| call.distinct || call.func.ignores_duplicates())
        && calls.iter().map(values_read).all_equal();
    applies.then(|| over_distinct(graph, rel, &aggregate.group, calls))?
}

/// `calls`, which read the same values, over a DISTINCT of those and of the keys.
fn over_distinct(graph: &mut Graph, rel: Rel, group: &Columns, calls: &[AggCall]) -> Option<Rel> {
    let (input, (args, filter)) = (graph.input(rel), values_read(calls.first()?));
    let mut exprs = group.iter().map(|key| graph.column_of(input, key)).collect_vec();
    let mut names = group.iter().map(|key| graph.names(input)[key]).collect_vec();
    let mut positions: HashMap<usize, usize> = group.iter().zip(0..).collect();
    for &arg in &args {
        let (mut value, mut name) = (graph.column_of(input, arg), graph.names(input)[arg]);
        if let Some(filter) = filter {
            let case = [graph.column_of(input, filter), value, graph.null(graph.ty(value))];
            value = graph.call(Func::Case, case);
            name = graph.name(&format!("i${}", graph.text(name)));
        } else if positions.contains_key(&arg) {
            continue;
        }
        positions.insert(arg, exprs.len());
        exprs.push(value);
        names.push(name);
    }
    let moved = |call: &AggCall| {
        let plain = AggCall { distinct: false, filter: None, ..call.clone() };
        let sound = plain.columns().all(|column| positions.contains_key(&column))
            && (filter.is_none() || skips_nulls(call));
        sound.then(|| plain.map_columns(|column| positions[&column]))
    };
    let calls: Vec<_> = calls.iter().map(moved).collect::<Option<_>>()?;
    let projected = Builder::on(graph, input).project(exprs, &names).build();
    let distinct =
        graph.copy(rel, Aggregate::new(Columns::range(0..names.len()), []), &[projected]);
    Some(graph.copy(rel, Aggregate::new(Columns::range(0..group.len()), calls), &[distinct]))
}

/// The expansion where one call is DISTINCT, and the others can be rolled up: its arguments are
/// further keys of an aggregate beneath.
fn in_two_levels(graph: &mut Graph, rel: Rel, aggregate: &Aggregate) -> Option<Rel> {
    let distinct = aggregate.calls.iter().filter(|call| call.distinct).exactly_one().ok()?;
    let group = aggregate.group.union(&distinct.args.iter().copied().collect());
    let (mut lower_calls, mut upper_calls) = (Vec::new(), Vec::new());
    let input = graph.input(rel);
    for call in aggregate.calls.iter() {
        let is_plain = Split::of(call.func) != Some(Split::Same)
            || matches!(call.func.kind(), AggFunc::Min | AggFunc::Max);
        if call.filter.is_some() {
            return None;
        } else if call.distinct {
            let moved = call.columns().all(|column| group.contains(column));
            let moved = moved.then(|| call.map_columns(position_in(&group)))?;
            upper_calls.push(AggCall { distinct: false, ..moved });
        } else {
            upper_calls
                .push(rolled_up(call, group.len() + lower_calls.len()).filter(|_| is_plain)?);
            lower_calls.push(AggCall { ty: call_type(graph, call, input, false), ..call.clone() });
        }
    }
    let lower = graph.copy(rel, Aggregate::new(group.clone(), lower_calls), &[input]);
    for call in &mut upper_calls {
        call.ty = call_type(graph, call, lower, aggregate.group.is_empty());
    }
    let upper = graph.copy(rel, regrouped(aggregate, position_in(&group), upper_calls), &[lower]);
    let row = graph.row(rel);
    Some(Builder::on(graph, upper).convert(&row.types, Some(&row.names)).build())
}

/// One aggregate for the plain calls and one for each set of distinct values, joined on the keys.
fn by_joins(graph: &mut Graph, call: &mut Call, aggregate: &Aggregate) -> Option<Rel> {
    let (input, keys) = (graph.input(call[0]), aggregate.group.len());
    call.insist(
        !may_vary(graph, input),
        "each branch would see the same rows",
        fault::READS_TWICE,
    )?;
    // The positions of the calls of each branch. The plain ones come first.
    let mut branches = IndexMap::<_, Vec<usize>>::default();
    for (index, agg) in aggregate.calls.iter().enumerate().sorted_by_key(|(_, agg)| agg.distinct) {
        branches.entry(agg.distinct.then(|| values_read(agg))).or_default().push(index);
    }
    let mut order = (0..keys + aggregate.calls.len()).collect_vec();
    let mut joined = None;
    for (values, members) in branches {
        let calls = members.iter().map(|&index| aggregate.calls[index].clone()).collect_vec();
        let branch = match values {
            Some(_) => over_distinct(graph, call[0], &aggregate.group, &calls),
            None => Some(
                Builder::on(graph, input).aggregate_calls(GroupKey::of(aggregate), &calls).build(),
            ),
        };
        call.require(branch.is_some(), "each DISTINCT call needs only its arguments")?;
        let offset = joined.map_or(0, |left| graph.width(left));
        members.iter().zip(offset + keys..).for_each(|(&index, at)| order[keys + index] = at);
        joined = Some(match joined {
            Some(left) => join_on_keys(graph, left, branch?, keys),
            None => branch?,
        });
    }
    let names = graph.names(call[0]).clone();
    let mut builder = Builder::on(graph, joined?);
    let exprs = order.into_iter().map(|column| builder.column(column)).collect_vec();
    Some(builder.project(exprs, &names).build())
}

fn join_on_keys(graph: &mut Graph, left: Rel, right: Rel, keys: usize) -> Rel {
    let equal = |key| {
        let on_right = graph.column(graph.width(left) + key, graph.types(right)[key]);
        let pair = [graph.column_of(left, key), on_right];
        graph.call(Func::IsNotDistinctFrom, pair)
    };
    let terms = (0..keys).map(equal).collect_vec();
    let condition = graph.and(terms);
    Builder::on(graph, left).join(right, JoinType::Inner, condition).build()
}

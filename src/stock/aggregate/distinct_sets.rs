//! Restating DISTINCT calls by grouping sets.
//!
//! A lower aggregate has a grouping set for each original set, in which it computes the plain
//! calls, and one for each original set with the arguments of each DISTINCT call. A flag column
//! marks the rows of each, and the calls of the upper aggregate filter by those.

use itertools::Itertools;

use super::{position_in, regrouped};
use crate::builder::{Builder, GroupKey, Projection, compare_sets};
use crate::plan::{AggCall, AggFunc, Aggregate, Columns, Expr, Func, Graph, Rel, Type};
use crate::rule::Call;
use crate::util::{IndexSet, java_bucket};

/// Marks the rows of one grouping set that pass a FILTER clause.
type Flag = (Columns, Option<usize>);

/// What `GROUPING(columns)` is for the rows of `set`.
pub(super) fn grouping_value(columns: impl IntoIterator<Item = usize>, set: &Columns) -> i64 {
    columns.into_iter().fold(0, |bits, column| bits << 1 | i64::from(!set.contains(column)))
}

/// `grouping = GROUPING(columns)` as it is for the rows of `set`.
pub(super) fn is_in_set(
    graph: &mut Graph,
    grouping: Expr,
    columns: impl IntoIterator<Item = usize>,
    set: &Columns,
) -> Expr {
    let value = graph.integer(grouping_value(columns, set));
    graph.call(Func::Eq, [grouping, value])
}

/// The rows that `call` reads for the groups of `set`.
fn flag_of(call: &AggCall, set: &Columns) -> Flag {
    match call.distinct {
        true => {
            (set.iter().chain(call.args.iter().copied()).chain(call.filter).collect(), call.filter)
        }
        false => (set.clone(), None),
    }
}

fn flags_of(aggregate: &Aggregate) -> IndexSet<Flag> {
    let sets = aggregate.grouping_sets();
    let plain = [&aggregate.group].into_iter().chain(sets).map(|set| (set.clone(), None));
    let distinct = aggregate.calls.iter().cartesian_product(sets).map(|(it, set)| flag_of(it, set));
    let mut flags: IndexSet<_> = plain.chain(distinct).collect();
    // Calcite keeps the filters of a set in a hash table of 16 buckets.
    let bucket = |filter: &Option<usize>| filter.map_or(0, |column| java_bucket(column as u32, 16));
    flags.sort_by(|a, b| compare_sets(&a.0, &b.0).then(bucket(&a.1).cmp(&bucket(&b.1))));
    flags
}

fn named(graph: &Graph, name: &str, func: AggFunc, args: impl Iterator<Item = usize>) -> AggCall {
    AggCall { name: Some(graph.name(name)), ..AggCall::new(func, args.collect_vec(), Type::BIGINT) }
}

pub(super) fn expand(graph: &mut Graph, call: &mut Call, aggregate: &Aggregate) -> Option<Rel> {
    let flags = flags_of(aggregate);
    let all_keys: Columns = flags.iter().flat_map(|(set, _)| set.iter()).collect();
    call.require(all_keys.len() < 64, "GROUPING has a bit for each column")?;
    let needs_only_keys =
        |agg: &AggCall| agg.columns().all(|it| flag_of(agg, &Columns::new()).0.contains(it));
    call.require(
        aggregate.calls.iter().filter(|agg| agg.distinct).all(needs_only_keys),
        "each DISTINCT call needs only its arguments",
    )?;
    call.require(
        aggregate.grouping_sets().iter().all_unique()
            && aggregate.calls.iter().all(|agg| agg.func != AggFunc::GroupId),
        "no grouping set is repeated",
    )?;
    let row = graph.row(call[0]);
    let lower = flagged(graph, call[0], aggregate, &all_keys, &flags);
    let first_flag = graph.width(lower) - flags.len();
    let flag = |flag: Flag| Some(first_flag + flags.get_index_of(&flag)?);

    // One upper call for each original call and grouping set.
    let (sets, key_count) = (aggregate.grouping_sets(), aggregate.group.len());
    let mut calls = Vec::new();
    let mut plain_results = all_keys.len()..;
    for agg in aggregate.calls.iter() {
        let upper = match agg.distinct {
            true => AggCall { distinct: false, ..agg.map_columns(position_in(&all_keys)) },
            false => only_value(agg, plain_results.next()?, first_flag + flags.len()),
        };
        let base = match (agg.name, agg.func) {
            (Some(name), _) | (None, AggFunc::Named(name)) => graph.text(name),
            (None, func) => func.stock_name()?,
        };
        for (index, set) in sets.iter().enumerate() {
            let name = Some(graph.name(&format!("{base}_g{index}")));
            calls.push(AggCall { name, filter: flag(flag_of(agg, set)), ..upper.clone() });
        }
    }
    let first_presence = key_count + calls.len();
    for (index, set) in sets.iter().enumerate().filter(|_| !aggregate.is_simple()) {
        let count = named(graph, &format!("$g_present_{index}"), AggFunc::Count, 0..0);
        calls.push(AggCall { filter: flag((set.clone(), None)), ..count });
    }
    if sets.len() > 1 {
        let keys = aggregate.group.iter().map(position_in(&all_keys));
        calls.push(named(graph, "$g_final", AggFunc::Grouping, keys));
    }
    let upper = regrouped(aggregate, position_in(&all_keys), calls);
    let mut builder = Builder::on(graph, lower);
    let columns = builder.aggregate_calls(GroupKey::of(&upper), &upper.calls).columns();

    let graph = builder.graph();
    let in_set = |set| match sets.len() {
        1 => graph.boolean(true),
        _ => is_in_set(graph, columns[columns.len() - 1], aggregate.group.iter(), set),
    };
    let in_sets = sets.iter().map(in_set).collect_vec();
    let mut exprs = columns[..key_count].to_vec();
    for (agg, results) in aggregate.calls.iter().zip(columns[key_count..].chunks(sets.len())) {
        exprs.push(if let [only] = *results {
            only
        } else {
            let branches = in_sets.iter().interleave(results).copied();
            let args = branches.chain([graph.null(agg.ty)]).collect_vec();
            graph.call(Func::Case, args)
        });
    }
    if !aggregate.is_simple() {
        let real = real_groups(graph, sets, &in_sets, &columns[first_presence..]);
        builder.filter([real]);
    }
    Some(builder.project(exprs, &row.names).convert(&row.types, Some(&row.names)).build())
}

/// Picks the one result of `plain` from `column`. As in Calcite it keeps the clauses of `plain`,
/// which mean nothing for one value, unless they name a column past the input's `width`.
fn only_value(plain: &AggCall, column: usize, width: usize) -> AggCall {
    let min = AggCall { func: AggFunc::Min, args: [column].into(), filter: None, ..plain.clone() };
    let is_whole = min.columns().all(|it| it < width);
    if is_whole && min.constants.is_empty() {
        min
    } else {
        AggCall::new(AggFunc::Min, [column], plain.ty)
    }
}

/// The lower aggregate's keys and plain calls, followed by the flags.
fn flagged(
    graph: &mut Graph,
    rel: Rel,
    aggregate: &Aggregate,
    all_keys: &Columns,
    flags: &IndexSet<Flag>,
) -> Rel {
    let names = graph.names(rel).iter().skip(aggregate.group.len());
    let plain = aggregate.calls.iter().zip(names).filter(|(call, _)| !call.distinct);
    let mut calls =
        plain.map(|(call, &name)| AggCall { name: Some(name), ..call.clone() }).collect_vec();
    calls.push(named(graph, "$g", AggFunc::Grouping, all_keys.iter()));
    let sets = flags.iter().map(|(set, _)| set.clone()).dedup().collect();
    let mut builder = Builder::on(graph, graph.input(rel));
    builder.aggregate_calls(GroupKey::from(all_keys.clone()).with_sets(sets), &calls);

    let mut exprs = builder.columns();
    let grouping = exprs.remove(exprs.len() - 1);
    let mut names = vec![None; exprs.len()];
    let graph = builder.graph();
    for (set, filter) in flags {
        let mut flag = is_in_set(graph, grouping, all_keys.iter(), set);
        let mut name = format!("$g_{}", grouping_value(all_keys.iter(), set));
        if let Some(filter) = filter.map(position_in(all_keys)) {
            let passes = graph.call(Func::IsTrue, [exprs[filter]]);
            flag = graph.and([flag, passes]);
            name += &format!("_f_{filter}");
        }
        exprs.push(flag);
        names.push(Some(graph.name(&name)));
    }
    builder.project_with(Projection::new(exprs).names(names)).build()
}

/// Whether a row of the upper aggregate is a group of the original one, and not only of the
/// padding in the lower one's other sets.
fn real_groups(graph: &mut Graph, sets: &[Columns], in_sets: &[Expr], counts: &[Expr]) -> Expr {
    let zero = graph.integer(0);
    let real = |((set, &in_set), &count): ((&Columns, &Expr), &Expr)| {
        let present = (!set.is_empty()).then(|| graph.call(Func::Gt, [count, zero]));
        graph.and([in_set].into_iter().chain(present))
    };
    let alternatives = sets.iter().zip(in_sets).zip(counts).map(real).collect_vec();
    graph.or(alternatives)
}

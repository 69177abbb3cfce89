//! Restating WITHIN DISTINCT by an aggregate beneath.

use itertools::Itertools;

use super::distinct_sets::is_in_set;
use super::{every_call, position_in};
use crate::builder::{Aggregation, Builder, GroupKey, compare_sets};
use crate::plan::{AggCall, AggFunc, Aggregate, Columns, Expr, Func, Graph, Rel, Value};
use crate::rule::Call;
use crate::simplify;
use crate::util::HashMap;

pub fn has_within_distinct(graph: &Graph, rel: Rel) -> bool {
    !every_call(graph, rel, |call| call.within_distinct.is_none())
}

/// `f(DISTINCT x)` is `f(x) WITHIN DISTINCT (x)`.
fn without_distinct(graph: &Graph, call: &AggCall, input: Rel) -> AggCall {
    if !call.distinct {
        return call.clone();
    }
    let counts_rows = call.func == AggFunc::Count && call.filter.is_none();
    let args =
        call.args.iter().copied().filter(|&arg| !counts_rows || graph.types(input)[arg].nullable);
    let keys = call.args.iter().copied().collect();
    AggCall { distinct: false, args: args.collect(), within_distinct: Some(keys), ..call.clone() }
}

/// The calls of the lower aggregate, by their output columns.
#[derive(Default)]
struct Lower {
    calls: Vec<Aggregation>,
    /// Where MIN of a column under a filter is. MAX comes next, if values are checked.
    values: HashMap<(usize, Option<usize>), usize>,
    /// Where the count of the rows that pass a filter is.
    counts: HashMap<usize, usize>,
    /// Where each plain call is, by its position among the original ones.
    plain: HashMap<usize, usize>,
}

impl Lower {
    /// `checks` says whether it is checked that the keys determine each value.
    fn of(
        graph: &mut Graph,
        input: Rel,
        calls: &[AggCall],
        key_count: usize,
        checks: bool,
    ) -> Self {
        let mut lower = Self::default();
        for (index, call) in calls.iter().enumerate() {
            if call.within_distinct.is_none() {
                lower.plain.insert(index, key_count + lower.calls.len());
                lower.calls.push(Aggregation::of(graph, call, input).named(None));
                continue;
            }
            let filter = call.filter.map(|filter| graph.column_of(input, filter));
            for &arg in &call.args {
                lower.values.entry((arg, call.filter)).or_insert_with(|| {
                    let bound =
                        |func| Aggregation::new(func, [graph.column_of(input, arg)]).filter(filter);
                    let place = key_count + lower.calls.len();
                    lower.calls.extend(
                        [AggFunc::Min].into_iter().chain(checks.then_some(AggFunc::Max)).map(bound),
                    );
                    place
                });
            }
            if let Some(column) = call.filter {
                lower.counts.entry(column).or_insert_with(|| {
                    lower.calls.push(Aggregation::new(AggFunc::Count, []).filter(filter));
                    key_count + lower.calls.len() - 1
                });
            }
        }
        lower
    }
}

pub fn expand_within_distinct(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate: Aggregate = graph.get(call[0])?;
    let (input, group) = (graph.input(call[0]), &aggregate.group);
    let calls = aggregate.calls.iter().map(|agg| without_distinct(graph, agg, input)).collect_vec();
    call.require(
        calls.iter().all(|agg| agg.within_distinct.is_none() || agg.within_group.is_empty()),
        "no call on distinct values has an order",
    )?;
    let set_of =
        |agg: &AggCall| agg.within_distinct.as_ref().map_or(group.clone(), |it| it.union(group));
    let sets = calls.iter().map(set_of).sorted_by(compare_sets).dedup().collect_vec();
    let all_keys: Columns = sets.iter().flat_map(Columns::iter).collect();
    call.require(all_keys.len() < 64, "GROUPING has a bit for each column")?;
    let grouped = group.iter().chain(all_keys.difference(group).iter()).collect_vec();

    let throws = call.setting("throw_if_not_unique", true);
    let mut lower = Lower::of(graph, input, &calls, all_keys.len(), throws);
    let has_sets = sets.len() > 1;
    if has_sets {
        let args = grouped.iter().map(|&key| graph.column_of(input, key));
        lower.calls.push(Aggregation::new(AggFunc::Grouping, args));
    }
    let mut builder = Builder::on(graph, input);
    let key = GroupKey::from(all_keys.clone()).with_sets(sets);
    let columns = builder.aggregate(key, std::mem::take(&mut lower.calls)).columns();

    let graph = builder.graph();
    let mut upper = Vec::new();
    for (index, agg) in calls.iter().enumerate() {
        let grouping = columns.last().copied().filter(|_| has_sets);
        let in_set = grouping.map(|it| is_in_set(graph, it, grouped.iter().copied(), &set_of(agg)));
        let mut conditions = Vec::from_iter(in_set);
        let restated = if let Some(&column) = lower.plain.get(&index) {
            Aggregation::new(AggFunc::Min, [columns[column]])
        } else {
            if let Some(filter) = agg.filter {
                let operands = [columns[lower.counts[&filter]], graph.integer(0)];
                conditions.push(graph.call(Func::Gt, operands));
            }
            let values = agg.args.iter().map(|&arg| lower.values[&(arg, agg.filter)]);
            let checks = values
                .clone()
                .filter(|_| throws)
                .map(|at| one_value(graph, columns[at], columns[at + 1], in_set));
            conditions.extend(checks);
            Aggregation::new(agg.func, values.map(|at| columns[at]))
        };
        upper.push(restated.filter((!conditions.is_empty()).then(|| graph.and(conditions))));
    }
    let keys: Columns = group.iter().map(position_in(&all_keys)).collect();
    Some(builder.aggregate(keys, upper).build())
}

/// A condition that throws unless `least` and `most` are the same in the rows that are `in_set`.
fn one_value(graph: &mut Graph, least: Expr, most: Expr, in_set: Option<Expr>) -> Expr {
    let nulls = [least, most].map(|bound| graph.call(Func::IsNull, [bound]));
    let equal = graph.call(Func::Eq, [least, most]);
    let same = [graph.call(Func::And, nulls), graph.call(Func::IsTrue, [equal])];
    let elsewhere = in_set.map(|in_set| graph.call(Func::Not, [in_set]));
    let holds = graph.or(elsewhere.into_iter().chain(same));
    let message = Value::String("more than one distinct value in agg UNIQUE_VALUE".into());
    let message = simplify::natural_literal(graph, message);
    graph.call(Func::ThrowUnless, [holds, message])
}

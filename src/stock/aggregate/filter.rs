//! Moving conditions past an aggregate, and between its calls and its input.

use itertools::Itertools;

use super::functions::{allows_filter, rolled_up, skips_nulls};
use super::{Extended, aggregate_over, keeping_types, position_in, regrouped, rule};
use crate::builder::{Builder, GroupKey, Projection, call_type};
use crate::metadata::Metadata;
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Expr, Filter, Func, Graph, Kind, Project, Rel, Type,
    Value, Variable,
};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify::{Simplifier, conjunctions, judges_equals_alike};
use crate::stock::fault;
use crate::stock::scope::reads_any;

pub(super) fn rules() -> Vec<SharedRule> {
    vec![
        rule(
            "FILTER_AGGREGATE_TRANSPOSE",
            "FilterAggregateTransposeRule",
            Operand::kind(Kind::Filter).over([Operand::kind(Kind::Aggregate)]),
            "Moves beneath an Aggregate the deterministic terms of a Filter that read only keys \
             of every grouping set, and so keep or drop whole groups. Terms only move down.",
            push_filter,
        ),
        rule(
            "AGGREGATE_FILTER_TRANSPOSE",
            "AggregateFilterTransposeRule",
            aggregate_over(Kind::Filter),
            "Aggregates before filtering, with the Filter's columns as further keys, and rolls \
             the groups up again above if that added any. It stops when the Filter's input is \
             unique on those keys.",
            pull_filter,
        ),
        rule(
            "AGGREGATE_FILTER_TO_FILTERED_AGGREGATE",
            "AggregateFilterToFilteredAggregateRule",
            aggregate_over(Kind::Filter),
            "Turns the Filter beneath an Aggregate into a FILTER clause on each call. There may \
             be no keys, or groups would appear that the Filter had emptied. Each firing removes \
             a Filter.",
            filter_to_clauses,
        ),
        keeping_types(
            RuleSpec::new("AGGREGATE_CASE_TO_FILTER", aggregate_over(Kind::Project))
                .described("AggregateCaseToFilterRule")
                .pruning()
                .documented(
                    "Turns f(CASE WHEN c THEN x END) into f(x) FILTER (WHERE c), where f skips \
                     NULL, and likewise $SUM0 with ELSE 0. Each firing takes a CASE off an \
                     argument.",
                ),
            |graph, call| {
                restate_calls(graph, call, case_to_clause, "some argument is such a CASE")
            },
        ),
        rule(
            "AGGREGATE_FILTER_TO_CASE",
            "AggregateFilterToCaseRule",
            aggregate_over(Kind::Project),
            "Turns f(x) FILTER (WHERE c) into f(CASE WHEN c THEN x END), where f skips NULL. Each \
             firing removes a FILTER clause.",
            |graph, call| restate_calls(graph, call, clause_to_case, "some call has such a FILTER"),
        ),
    ]
}

fn push_filter(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (filter, aggregate): (Filter, Aggregate) = (graph.get(call[0])?, graph.get(call[1])?);
    let keys = aggregate.group.iter().collect_vec();
    let mut faults = Vec::new();
    let can_push = |&term: &Expr| {
        let used = graph.columns_used(&[term]);
        // With grouping sets Calcite tests output positions, and so also holds back sound terms.
        let covers = |set: &Columns| {
            !set.is_empty()
                && used.iter().all(|output| keys.get(output).is_some_and(|&key| set.contains(key)))
                && (aggregate.is_simple() || used.is_subset(set))
        };
        let is_on_keys = aggregate.grouping_sets().iter().all(covers);
        let is_so_by_position = !aggregate.is_simple()
            && aggregate.grouping_sets().iter().all(|set| !set.is_empty() && used.is_subset(set));
        let fault = match () {
            () if !is_on_keys => (is_so_by_position && used.end() <= keys.len())
                .then_some("looks a key up in the grouping sets by its output position"),
            () if !graph.is_deterministic(term) => Some(fault::MOVES_DRAW),
            () => reads_any(graph, term, &filter.variables).then_some(fault::UNBINDS),
        };
        faults.extend(fault);
        is_on_keys && fault.is_none() && judges_equals_alike(graph, term)
    };
    let (mut pushed, kept): (Vec<_>, Vec<_>) =
        conjunctions(graph, filter.condition).into_iter().partition(can_push);
    faults.into_iter().for_each(|fault| graph.corrects(fault));
    let input = graph.input(call[1]);
    for term in &mut pushed {
        *term =
            graph.replace_columns(*term, |graph, output, _| graph.column_of(input, keys[output]));
    }
    let filtered = Builder::on(graph, input).filter(pushed).build();
    call.require(filtered != input, "some term reads only keys")?;
    let rel = graph.with_inputs(call[1], &[filtered]);
    let variables = graph.variables_read(&kept, &filter.variables);
    Some(Builder::on(graph, rel).filter_binding(&variables, kept).build())
}

fn pull_filter(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (aggregate, filter): (Aggregate, Filter) = (graph.get(call[0])?, graph.get(call[1])?);
    let input = graph.input(call[1]);
    let group = aggregate.group.union(&graph.columns_used(&[filter.condition]));
    call.insist(
        !group.is_empty()
            && graph.is_deterministic(filter.condition)
            && judges_equals_alike(graph, filter.condition)
            && !reads_any(graph, filter.condition, &filter.variables),
        "the condition keeps or drops whole groups",
        "lifts a condition above an aggregate where it does not keep or drop whole groups",
    )?;
    call.require(!graph.columns_unique(input, &group), "the input is not yet unique on the keys")?;
    let retyped =
        |agg: &AggCall| AggCall { ty: call_type(graph, agg, input, false), ..agg.clone() };
    let calls = aggregate.calls.iter().map(retyped).collect_vec();
    let lower = graph.copy(call[0], Aggregate::new(group.clone(), calls), &[input]);
    let condition = graph.map_columns(filter.condition, position_in(&group));
    let filtered = graph.copy(call[1], Filter { condition, ..filter }, &[lower]);
    if aggregate.is_simple() && group == aggregate.group {
        return Some(filtered);
    }
    let rolls_up = |(agg, column): (&AggCall, usize)| {
        let bitwise = matches!(agg.func, AggFunc::BitAnd | AggFunc::BitOr | AggFunc::BitXor);
        rolled_up(agg, column).filter(|_| !bitwise)
    };
    let calls: Option<Vec<_>> = aggregate.calls.iter().zip(group.len()..).map(rolls_up).collect();
    call.require(calls.is_some(), "each call can be rolled up")?;
    Some(graph.copy(call[0], regrouped(&aggregate, position_in(&group), calls?), &[filtered]))
}

fn filter_to_clauses(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (aggregate, filter): (Aggregate, Filter) = (graph.get(call[0])?, graph.get(call[1])?);
    call.require(aggregate.group.is_empty(), "there are no keys")?;
    call.require(
        aggregate.calls.iter().all(|it| allows_filter(it.func)),
        "each call allows FILTER",
    )?;
    call.require(
        graph.is_deterministic(filter.condition)
            || aggregate.calls.iter().map(|it| it.filter).all_equal(),
        "the calls would see the same rows",
    )?;
    let input = graph.input(call[1]);
    let mut condition = filter.condition;
    if graph.ty(condition).nullable {
        condition = graph.call(Func::IsTrue, [condition]);
    }
    let mut exprs = Extended::of(graph, input);
    let mut calls = aggregate.calls.to_vec();
    for agg in &mut calls {
        let clause = agg.filter.map_or(condition, |own| graph.and([condition, exprs[own]]));
        agg.filter = Some(exprs.register(graph, clause));
    }
    Some(over_project(graph, input, exprs.exprs, &filter.variables, &aggregate, &calls))
}

/// `calls` by the keys of `aggregate`, over `exprs`, whose sub-queries may read `variables`.
fn over_project(
    graph: &mut Graph,
    input: Rel,
    exprs: Vec<Expr>,
    variables: &[Variable],
    aggregate: &Aggregate,
    calls: &[AggCall],
) -> Rel {
    let used = calls.iter().flat_map(AggCall::columns).chain(aggregate.group.iter());
    let mut used = used.map(|column| exprs[column]).collect_vec();
    // The builder will simplify them, which may leave no sub-query.
    if !variables.is_empty() && graph.settings().builder.simplify {
        used.iter_mut().for_each(|it| *it = Simplifier::new().simplify_preserving_type(graph, *it));
    }
    let variables = graph.variables_read(&used, variables);
    let mut builder = Builder::on(graph, input);
    builder.project_with(Projection::new(exprs).variables(variables));
    builder.aggregate_calls(GroupKey::of(aggregate), calls).build()
}

/// Makes another call of one, on the projected expressions and any that it appends.
type Restate = fn(&mut Graph, &AggCall, &mut Vec<Expr>) -> Option<AggCall>;

fn restate_calls(
    graph: &mut Graph,
    call: &mut Call,
    restate: Restate,
    requirement: &'static str,
) -> Option<Rel> {
    let (aggregate, project): (Aggregate, Project) = (graph.get(call[0])?, graph.get(call[1])?);
    let mut exprs = project.exprs.to_vec();
    let restated = |agg: &AggCall| {
        // The new expressions are copies, which must agree with those that they copy.
        let can_copy = agg.columns().all(|column| graph.is_deterministic(exprs[column]));
        graph.corrects_if(!can_copy, fault::DRAWS_AGAIN);
        can_copy.then(|| restate(graph, agg, &mut exprs)).flatten().unwrap_or_else(|| agg.clone())
    };
    let calls = aggregate.calls.iter().map(restated).collect_vec();
    call.require(exprs.len() > project.exprs.len(), requirement)?;
    Some(over_project(graph, graph.input(call[1]), exprs, &project.variables, &aggregate, &calls))
}

fn append(exprs: &mut Vec<Expr>, expr: Expr) -> usize {
    exprs.push(expr);
    exprs.len() - 1
}

fn case_to_clause(graph: &mut Graph, call: &AggCall, exprs: &mut Vec<Expr>) -> Option<AggCall> {
    let (&[arg], None) = (&*call.args, &call.within_distinct) else { return None };
    let (Func::Case, &[test, then, other]) = (graph.func(exprs[arg])?, graph.args(exprs[arg]))
    else {
        return None;
    };
    let (holds, value, fallback) = match graph.is_null(then) && !graph.is_null(other) {
        true => (Func::IsNotTrue, other, then),
        false => (Func::IsTrue, then, other),
    };
    let is = |expr, number: i64| {
        graph.ty(expr).kind.is_integer() && graph.as_literal(expr) == Some(&Value::from(number))
    };
    let (is_count, or_null) = (call.func == AggFunc::Count, graph.is_null(fallback));
    let adds_zero = call.func == AggFunc::Sum0 && is(fallback, 0);
    let counts_rows = if call.distinct {
        (is_count && or_null).then_some(false)?
    } else if is_count && or_null && graph.as_literal(value).is_some() && !graph.is_null(value) {
        true
    } else if adds_zero {
        is(value, 1)
    } else {
        graph.corrects_if(
            or_null && allows_filter(call.func) && !skips_nulls(call),
            fault::KEEPS_NO_NULLS,
        );
        (or_null && allows_filter(call.func) && skips_nulls(call)).then_some(false)?
    };
    let mut restated = match counts_rows {
        true => AggCall { name: call.name, ..AggCall::new(AggFunc::Count, [], Type::BIGINT) },
        false => {
            AggCall { args: [append(exprs, value)].into(), approximate: false, ..call.clone() }
        }
    };
    let clause = graph.call(holds, [test]);
    let clause = call.filter.map_or(clause, |own| graph.call(Func::And, [exprs[own], clause]));
    restated.filter = Some(append(exprs, clause));
    Some(restated)
}

fn clause_to_case(graph: &mut Graph, call: &AggCall, exprs: &mut Vec<Expr>) -> Option<AggCall> {
    let condition = exprs[call.filter?];
    let is_count = call.func.kind() == AggFunc::Count;
    graph.corrects_if(
        !is_count && !call.distinct && call.args.len() == 1 && !skips_nulls(call),
        fault::KEEPS_NO_NULLS,
    );
    if !is_count && (call.distinct || call.args.len() != 1 || !skips_nulls(call))
        || call.within_distinct.is_some()
        || call.columns().any(|column| !graph.is_deterministic(exprs[column]))
    {
        return None;
    }
    let value = call.args.first().map_or_else(|| graph.integer(0), |&arg| exprs[arg]);
    let null = graph.null(graph.ty(value));
    let case = append(exprs, graph.call(Func::Case, [condition, value, null]));
    graph.corrects_if(call.args.len() > 1, "drops the arguments of COUNT after the first");
    let args = [case].into_iter().chain(call.args.iter().skip(1).copied()).collect();
    Some(AggCall { args, filter: None, ..call.clone() })
}

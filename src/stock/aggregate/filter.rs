//! Moving conditions between an aggregate's calls and its input.

use itertools::Itertools;

use super::Extended;
use crate::builder::{Builder, GroupKey, Projection};
use crate::plan::{
    AggCall, AggFunc, Aggregate, Expr, Filter, Func, Graph, Project, Rel, Type, Value, Variable,
};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::functions::{allows_filter, skips_nulls};
use crate::simplify::Simplifier;

pub fn cases_to_clauses(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    restate_calls(graph, call, case_to_clause, "some argument is such a CASE")
}

pub fn clauses_to_cases(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    restate_calls(graph, call, clause_to_case, "some call has such a FILTER")
}

pub fn filter_to_clauses(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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

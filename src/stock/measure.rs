//! Evaluating measures: columns that hold an aggregate expression, not yet a value.
//!
//! `V2M(e)` makes a measure of `e`, in which aggregate functions occur as scalar calls. `M2V`,
//! `M2X` and the aggregate `AGG_M2V` evaluate one for a row, for a condition and for a group.

use crate::builder::{Aggregation, Builder, GroupKey, Projection};
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Expr, Exprs, Func, Graph, Op, Project, Rel, Sort,
    SubQueryKind,
};
use crate::rule::Call;
use crate::rule::toolkit::scope::live_variables;
use crate::util::IndexSet;

fn evaluates_measure(call: &AggCall) -> bool {
    call.func == AggFunc::MeasureToValue && call.args.len() == 1
}

/// The matched Aggregate. Declines unless it evaluates a measure.
fn measuring(graph: &Graph, call: &mut Call) -> Option<Aggregate> {
    let aggregate: Aggregate = graph.get(call[0])?;
    call.require(aggregate.calls.iter().any(evaluates_measure), "a measure is aggregated")?;
    Some(aggregate)
}

fn first_argument(graph: &Graph, func: Func, expr: Expr) -> Option<Expr> {
    graph.args(expr).first().copied().filter(|_| graph.func(expr) == Some(func))
}

pub fn evaluate_by_partition(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (aggregate, input) = (measuring(graph, call)?, graph.input(call[0]));
    let mut exprs = graph.columns_of(input);
    let keys: Exprs = aggregate.group.iter().map(|key| exprs[key]).collect();
    let same_group = graph.call(Func::SamePartition, keys);
    let replace = |old: &AggCall| {
        if !evaluates_measure(old) {
            return Aggregation::of(graph, old, input);
        }
        let value = graph.call(Func::MeasureAt, [exprs[old.args[0]], same_group]);
        exprs.push(value);
        Aggregation::new(AggFunc::SingleValue, [graph.column(exprs.len() - 1, graph.ty(value))])
    };
    let calls: Vec<_> = aggregate.calls.iter().map(replace).collect();
    Some(
        Builder::on(graph, input)
            .project(exprs, &[])
            .aggregate(GroupKey::of(&aggregate), calls)
            .build(),
    )
}

pub fn inline_measures(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (aggregate, project): (Aggregate, Project) = (graph.get(call[0])?, graph.get(call[1])?);
    let definition = |call: &AggCall| {
        let column = call.args.first().filter(|_| call.func == AggFunc::SingleValue)?;
        let measure = first_argument(graph, Func::MeasureAt, project.exprs[*column])?;
        first_argument(graph, Func::ValueToMeasure, measure)
    };
    let formulas: Option<Vec<_>> = aggregate.calls.iter().map(definition).collect();
    let formulas = formulas.filter(|formulas| !formulas.is_empty());
    call.require(formulas.is_some(), "each call takes the value of a measure defined beneath")?;

    // The formulas read the Project's input. Calcite reads its output instead, which is right only
    // where it passes those columns on in place. Elsewhere they join the Project's columns.
    let (formulas, mut exprs) = (formulas?, project.exprs.to_vec());
    let keys: Vec<_> = aggregate.group.iter().map(|key| exprs[key]).collect();
    let mut calls: Vec<_> = formulas.iter().flat_map(|&it| aggregate_calls(graph, it)).collect();
    let is_in_place = |at| exprs.get(at).and_then(|&it| graph.as_column(it)) == Some(at);
    let mut rel = call[1];
    if !calls.iter().all(|(_, args)| graph.columns_used(args).iter().all(is_in_place)) {
        for arg in calls.iter_mut().flat_map(|(_, args)| args.make_mut()) {
            exprs.push(*arg);
            *arg = graph.column(exprs.len() - 1, graph.ty(*arg));
        }
        let variables = live_variables(graph, rel);
        let projection = Projection::new(exprs).names(project.names.iter().copied());
        rel = Builder::on(graph, graph.input(rel))
            .project_with(projection.variables(variables))
            .build();
    }
    let calls = calls.iter().map(|(func, args)| Aggregation::new(*func, args.iter().copied()));
    let grouped = Builder::on(graph, rel).aggregate(GroupKey::of(&aggregate), calls).build();
    let (types, values) =
        (graph.types(call[0]).clone(), finish_formulas(graph, grouped, &keys, &formulas)?);
    Some(Builder::on(graph, values).convert(&types, None).build())
}

/// The aggregate function that a scalar call inside a measure stands for.
fn as_aggregate(graph: &Graph, expr: Expr) -> Option<AggFunc> {
    let Func::Named(name) = graph.func(expr)? else { return None };
    AggFunc::from_name(graph.text(name))
}

/// The aggregate functions in `formula` with their arguments, in the order written.
fn aggregate_calls(graph: &Graph, formula: Expr) -> Vec<(AggFunc, Exprs)> {
    let mut calls = Vec::new();
    graph.visit(formula, |part| {
        let func = as_aggregate(graph, part);
        calls.extend(func.map(|func| (func, graph.args(part).into())));
        func.is_none()
    });
    calls
}

/// The keys and the formulas, over `grouped`, which has the keys and then the formulas' aggregate
/// calls. `None` if a formula reads a column that is no key.
fn finish_formulas(
    graph: &mut Graph,
    grouped: Rel,
    keys: &[Expr],
    formulas: &[Expr],
) -> Option<Rel> {
    let columns = graph.columns_of(grouped);
    let (mut exprs, mut results) = (columns[..keys.len()].to_vec(), columns[keys.len()..].iter());
    let mut is_grouped = true;
    for &formula in formulas {
        exprs.push(graph.rewrite(formula, |graph, part| {
            let found = match (as_aggregate(graph, part), graph.as_column(part)) {
                (Some(_), _) => results.next(),
                (_, Some(_)) => keys.iter().position(|&key| key == part).map(|key| &columns[key]),
                _ => return None,
            };
            is_grouped &= found.is_some();
            found.copied()
        }));
    }
    is_grouped.then(|| Builder::on(graph, grouped).project(exprs, &[]).build())
}

pub fn evaluate_by_sub_query(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (aggregate, input) = (measuring(graph, call)?, graph.input(call[0]));
    let carry = |old: &AggCall| match evaluates_measure(old) {
        true => {
            let carried = AggCall { func: AggFunc::MeasureToMeasure, name: None, ..old.clone() };
            Aggregation::of(graph, &carried, input)
        }
        false => Aggregation::of(graph, old, input),
    };
    let calls: Vec<_> = aggregate.calls.iter().map(carry).collect();
    let grouped = Builder::on(graph, input).aggregate(GroupKey::of(&aggregate), calls).build();
    let (variable, row) = (graph.fresh_variable(), graph.row_as_type(grouped));
    let group = graph.variable(variable, row);
    let same_key = |(position, key)| {
        let sides = [graph.column_of(input, key), graph.field(group, position)];
        graph.call(Func::Eq, sides)
    };
    let same_keys: Vec<_> = aggregate.group.iter().enumerate().map(same_key).collect();
    let mut exprs = graph.columns_of(grouped);
    for (expr, old) in exprs[same_keys.len()..].iter_mut().zip(aggregate.calls.iter()) {
        if evaluates_measure(old) {
            let mut conditions = same_keys.clone();
            conditions.extend(old.filter.map(|column| graph.column_of(input, column)));
            let value = expand(graph, input, old.args[0], conditions);
            call.require(value.is_some(), "a Project beneath defines the measure")?;
            *expr = value?;
        }
    }
    let names = graph.names(call[0]).to_vec();
    let projection = Projection::new(exprs).names(names).variables([variable]);
    Some(Builder::on(graph, grouped).project_with(projection).build())
}

/// The value of the measure in a column of `rel`, over the defining rows that meet `conditions`.
fn expand(
    graph: &mut Graph,
    mut rel: Rel,
    mut column: usize,
    mut conditions: Vec<Expr>,
) -> Option<Expr> {
    let measure = loop {
        let op = graph.op(rel);
        rel = graph.inputs(rel).first()?.stripped();
        match op {
            // A measure ranges over all the rows that define it, whatever is filtered later.
            Op::Filter(_) => {}
            Op::Project(Project { exprs, .. }) => {
                conditions.iter_mut().for_each(|it| *it = graph.substitute(*it, &exprs));
                match graph.as_column(exprs[column]) {
                    Some(below) => column = below,
                    None => break exprs[column],
                }
            }
            _ => return None,
        }
    };
    let formula = first_argument(graph, Func::ValueToMeasure, measure)?;
    let calls = aggregate_calls(graph, formula);
    let calls = calls.iter().map(|(func, args)| Aggregation::new(*func, args.iter().copied()));
    let total = Builder::on(graph, rel).filter(conditions).aggregate(Columns::new(), calls).build();
    let plan = finish_formulas(graph, total, &[], &[formula])?;
    let value = graph.sub_query(SubQueryKind::Scalar, &[], plan);
    Some(match graph.ty(formula).nullable {
        true => value,
        false => graph.typed_call(Func::Cast, graph.ty(value).with_nullable(false), [value]),
    })
}

pub fn evaluate_before_sorting(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, sort): (Project, Sort) = (graph.get(call[0])?, graph.get(call[1])?);
    let input = graph.input(call[1]);
    let (width, mut values) = (graph.width(input), IndexSet::default());
    let lower = |&expr: &Expr| {
        graph.rewrite(expr, |graph, part| {
            (graph.func(part) == Some(Func::MeasureToValue))
                .then(|| graph.column(width + values.insert_full(part).0, graph.ty(part)))
        })
    };
    let exprs: Exprs = project.exprs.iter().map(lower).collect();
    call.require(!values.is_empty(), "a measure is evaluated")?;
    let keys: Vec<_> =
        sort.collation.iter().map(|key| key.with_key(graph.column_of(input, key.key))).collect();
    let mut builder = Builder::on(graph, input);
    builder.project_plus(values).sort_limit(keys, sort.offset, sort.fetch);
    Some(builder.project(exprs, &project.names).build())
}

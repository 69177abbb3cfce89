//! Merging an aggregate with a projection, and putting one beneath it.

use itertools::Itertools;

use super::{aggregate_over, columns_read, position_in, remapped, rule};
use crate::builder::{Aggregation, Builder, GroupKey, Projection};
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Expr, Exprs, Func, Graph, JoinType, Kind, Project, Rel,
    Row, Value,
};
use crate::rule::{Call, Operand, SharedRule};
use crate::simplify;
use crate::stock::fault;
use crate::util::HashMap;

pub(super) fn rules() -> Vec<SharedRule> {
    vec![
        rule(
            "AGGREGATE_PROJECT_MERGE",
            "AggregateProjectMergeRule",
            aggregate_over(Kind::Project),
            "Has an Aggregate read the input of the Project beneath, if all that it reads are \
             plain columns. A Project above restores the order of the keys. Each firing removes \
             a Project from under an Aggregate.",
            absorb_project,
        ),
        rule(
            "PROJECT_AGGREGATE_MERGE",
            "ProjectAggregateMergeRule",
            Operand::kind(Kind::Project).over([Operand::kind(Kind::Aggregate)]),
            "Drops the calls that the Project above does not use, and computes \
             COALESCE(SUM(x), 0) as $SUM0(x). It changes nothing once neither is left.",
            trim_calls,
        ),
        rule(
            "AggregateExtractProjectRule.SCAN",
            "AggregateExtractProjectRule",
            Operand::kind(Kind::Aggregate).over([Operand::logical(Kind::Scan)]),
            "Projects the columns that an Aggregate reads of a table, so that another rule can \
             push them into the scan. It undoes AGGREGATE_PROJECT_MERGE.",
            extract_project,
        ),
        rule(
            "AggregateProjectConstantToDummyJoinRule.DEFAULT",
            "AggregateProjectConstantToDummyJoinRule",
            aggregate_over(Kind::Project),
            "Where a group key is a literal, takes the Project's literals from a join with one \
             row of Values, for databases that cannot group by a constant. None is left after it.",
            join_constants,
        ),
    ]
}

fn absorb_project(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (aggregate, project): (Aggregate, Project) = (graph.get(call[0])?, graph.get(call[1])?);
    let source = |column: usize| graph.as_column(*project.exprs.get(column)?);
    call.require(
        columns_read(&aggregate).iter().all(|column| source(column).is_some()),
        "the aggregate reads only plain columns",
    )?;
    let merged = remapped(&aggregate, |column| source(column).unwrap_or(column));
    let keys = aggregate.group.iter().filter_map(source).collect_vec();
    if !aggregate.is_simple() {
        let keeps_apart = |set: &Columns| {
            let sources: Columns = set.iter().filter_map(source).collect();
            keys.iter().filter(|&&key| sources.contains(key)).count() == set.len()
        };
        call.insist(
            aggregate.grouping_sets().iter().all(keeps_apart),
            "no grouping set tells two copies of a column apart",
            "makes one key of two copies of a column that grouping sets tell apart",
        )?;
    }
    let (group, width) = (merged.group.clone(), merged.group.len() + merged.calls.len());
    let rel = graph.copy(call[0], merged, &[graph.input(call[1])]);
    let mut builder = Builder::on(graph, rel);
    if !keys.iter().copied().eq(group.iter()) {
        builder.select(keys.into_iter().map(position_in(&group)).chain(group.len()..width));
    }
    Some(builder.build())
}

fn trim_calls(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (project, aggregate): (Project, Aggregate) = (graph.get(call[0])?, graph.get(call[1])?);
    call.insist(
        project.variables.is_empty(),
        "no sub-query reads the aggregate's row",
        fault::UNBINDS,
    )?;
    let keys = aggregate.group.len();
    let mut calls = aggregate.calls.to_vec();
    let unnamed = calls.iter().map(|agg| AggCall { name: None, ..agg.clone() });
    let sums = unnamed.enumerate().filter(|(_, agg)| agg.func == AggFunc::Sum0);
    let mut sums: HashMap<_, _> = sums.rev().map(|(index, agg)| (agg, index)).collect();
    let mut has_case = false;
    let mut to_sum0 = |graph: &mut Graph, expr: Expr| {
        has_case |= graph.func(expr) == Some(Func::Case);
        let (column, cast) = zero_if_null(graph, expr)?;
        let sum =
            aggregate.calls.get(column.checked_sub(keys)?).filter(|it| it.func == AggFunc::Sum)?;
        let ty = sum.ty.with_nullable(false);
        let sum0 = AggCall { func: AggFunc::Sum0, ty, name: None, ..sum.clone() };
        let index = *sums.entry(sum0).or_insert_with_key(|sum0| {
            calls.push(sum0.clone());
            calls.len() - 1
        });
        graph.corrects_if(
            keys > 0 && index >= aggregate.calls.len(),
            "refers to a new $SUM0 without counting the keys",
        );
        let column = graph.column(keys + index, ty);
        let exact = graph.ty(cast) == ty || simplify::is_lossless_cast(graph, cast);
        Some(if exact { column } else { graph.with_args(cast, [column]) })
    };
    let exprs: Exprs = project.exprs.iter().map(|&it| graph.rewrite(it, &mut to_sum0)).collect();
    let mut used = graph.columns_used(&exprs);
    used.extend(0..keys);
    call.require(has_case || used.len() < keys + calls.len(), "some call is unused")?;

    let calls = used.iter().skip(keys).map(|column| calls[column - keys].clone()).collect_vec();
    let exprs: Exprs = exprs.iter().map(|&it| graph.map_columns(it, position_in(&used))).collect();
    let row = graph.row(call[0]);
    let mut builder = Builder::on(graph, graph.input(call[1]));
    builder.aggregate_calls(GroupKey::of(&aggregate), &calls).project(exprs, &row.names);
    Some(builder.convert(&row.types, Some(&row.names)).build())
}

/// The column and its cast, if `expr` is how Calcite spells `COALESCE($i, 0)`.
fn zero_if_null(graph: &Graph, expr: Expr) -> Option<(usize, Expr)> {
    let (Func::Case, &[test, cast, zero]) = (graph.func(expr)?, graph.args(expr)) else {
        return None;
    };
    let column_in = |expr, func| match graph.args(expr) {
        &[arg] if graph.func(expr) == Some(func) => graph.as_column(arg),
        _ => None,
    };
    let column = column_in(test, Func::IsNotNull)?;
    let is_zero = [Value::from(0), Value::Double(0.0)].contains(graph.as_literal(zero)?);
    (column_in(cast, Func::Cast)? == column && is_zero).then_some((column, cast))
}

fn extract_project(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate: Aggregate = graph.get(call[0])?;
    let read = columns_read(&aggregate);
    let narrow = remapped(&aggregate, position_in(&read));
    let input = Builder::on(graph, call[1]).select(read.iter()).build();
    let calls = narrow.calls.iter().map(|it| Aggregation::of(graph, it, input)).collect_vec();
    Some(Builder::on(graph, input).aggregate(GroupKey::of(&narrow), calls).build())
}

fn join_constants(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (aggregate, project): (Aggregate, Project) = (graph.get(call[0])?, graph.get(call[1])?);
    let is_literal = |&column: &usize| graph.as_literal(project.exprs[column]).is_some();
    // Calcite overlooks the keys whose position is past the aggregate's own width.
    let mut keys = aggregate.group.iter().filter(|&key| key < graph.width(call[0]));
    call.require(keys.any(|key| is_literal(&key)), "some group key is a literal")?;
    call.insist(project.variables.is_empty(), "no sub-query reads the input row", fault::UNBINDS)?;

    let literals = (0..project.exprs.len()).filter(is_literal).collect_vec();
    let cells = literals.iter().map(|&column| project.exprs[column]).collect_vec();
    let types = cells.iter().map(|&cell| graph.ty(cell)).collect();
    let names = literals.iter().map(|&column| project.names[column]).collect();
    let values = Builder::values(graph, Row { types, names }, &[cells]).build();
    let (input, always) = (graph.input(call[1]), graph.boolean(true));
    let moved: HashMap<usize, usize> = literals.into_iter().zip(graph.width(input)..).collect();
    let mut builder = Builder::on(graph, input);
    builder.join(values, JoinType::Inner, always);
    let exprs = project.exprs.iter().enumerate();
    let exprs = exprs.map(|(at, &expr)| moved.get(&at).map_or(expr, |&to| builder.column(to)));
    let projection = Projection::new(exprs.collect_vec());
    builder.project_with(projection).aggregate_calls(GroupKey::of(&aggregate), &aggregate.calls);
    Some(builder.build())
}

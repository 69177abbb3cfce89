//! Reworking an aggregate together with the projection above or beneath it.

use itertools::Itertools;

use super::position_in;
use crate::builder::{Builder, GroupKey, Projection};
use crate::plan::{
    AggCall, AggFunc, Aggregate, Expr, Exprs, Func, Graph, JoinType, Project, Rel, Row, Value,
};
use crate::rule::Call;
use crate::rule::fault;
use crate::simplify;
use crate::util::HashMap;

pub fn trim_calls(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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

pub fn join_constants(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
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

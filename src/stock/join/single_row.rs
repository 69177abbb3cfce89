//! Rules that turn a join with one constant row into a projection.

use itertools::Itertools;

use crate::builder::Builder;
use crate::plan::{Expr, Func, Graph, Join, JoinType, Kind, Project, Rel, Values};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::stock::fault;
use crate::stock::scope::lends_row;

pub(super) fn rules() -> Vec<SharedRule> {
    let has_one_row = |graph: &Graph, rel| graph.get::<Values>(rel).is_some_and(|op| op.count == 1);
    let values = || Operand::kind(Kind::Values).when(has_one_row);
    let projected = || Operand::kind(Kind::Project).over([values()]);
    let rule = |(name, description, side, constant): (&str, &'static str, usize, Operand)| {
        let mut inputs = [Operand::any(), Operand::any()];
        inputs[side] = constant;
        let name = format!("SingleValuesOptimizationRules.JOIN_{name}_INSTANCE");
        RuleSpec::new(name, Operand::kind(Kind::Join).over(inputs))
            .described(description)
            .in_class("PruneSingleValueRule").substituting().pruning()
            .documented(
                "Replaces a join with one constant row by a Filter and a Project on the other input. \
                 Where the row may be padded with NULL, a CASE on the condition picks it. The row \
                 itself must not be kept without a partner, nor be all that the join gives. Each \
                 firing removes a Join.",
            )
            .with(move |graph, call| inline_row(graph, call, side))
    };
    let variants = [
        ("LEFT", "PruneJoinSingleValueRule(left)", 0, values()),
        ("RIGHT", "PruneJoinSingleValue(right)", 1, values()),
        ("LEFT_PROJECT", "PruneJoinSingleValueRuleWithExpr(left)", 0, projected()),
        ("RIGHT_PROJECT", "PruneJoinSingleValueRuleWithExpr(right)", 1, projected()),
    ];
    variants.map(rule).into()
}

/// `side` is the input that has the one row.
fn inline_row(graph: &mut Graph, call: &mut Call, side: usize) -> Option<Rel> {
    use JoinType::{Inner, Left, LeftMark, Right, Semi};
    let join: Join = graph.get(call[0])?;
    let (other, constant) = match (side, call.operators()) {
        (0, [_, constant @ .., other]) | (_, [_, other, constant @ ..]) => {
            (*other, constant.to_vec())
        }
        _ => return None,
    };
    let types: &[JoinType] =
        if side == 0 { &[Inner, Right] } else { &[Inner, Left, Semi, LeftMark] };
    graph.corrects_if(
        side == 0 && join.join_type == Semi,
        "repeats the one left row of a semi-join for each partner",
    );
    call.require(
        types.contains(&join.join_type),
        "each result comes from a row of the other input",
    )?;
    let lends = lends_row(graph, call[0]) || lends_row(graph, constant[0]);
    call.insist(!lends, "no sub-query reads a row by position", fault::UNBINDS)?;
    let mut row = graph.get::<Values>(*constant.last()?)?.cells.to_vec();
    if let Some(project) = graph.get::<Project>(constant[0]) {
        row = project.exprs.iter().map(|&expr| graph.substitute(expr, &row)).collect();
    }
    let is_plain = |&expr: &Expr| graph.is_deterministic(expr) && !graph.has_over(expr);
    call.insist(
        row.iter().all(is_plain),
        "the row is deterministic and has no window function",
        fault::DRAWS_AGAIN,
    )?;
    let repeats = join.join_type.is_outer() && row.len() > 1;
    call.require(
        !repeats || graph.is_deterministic(join.condition),
        "the condition is deterministic",
    )?;

    let columns = graph.columns_of(other);
    let pair = |row: Vec<Expr>| match side {
        0 => [row, columns.clone()].concat(),
        _ => [columns.clone(), row].concat(),
    };
    let condition = graph.substitute(join.condition, &pair(row.clone()));
    let or_null = |&cell: &Expr| {
        let null = graph.null(graph.ty(cell));
        graph.call(Func::Case, [condition, cell, null])
    };
    let (row, filters) = match join.join_type {
        Inner => (row, vec![condition]),
        Semi => (Vec::new(), vec![condition]),
        LeftMark => (vec![condition], Vec::new()),
        _ => (row.iter().map(or_null).collect_vec(), Vec::new()),
    };
    let types = graph.peek_types(call[0]).clone();
    Some(
        Builder::on(graph, other)
            .filter(filters)
            .project(pair(row), &[])
            .convert(&types, None)
            .build(),
    )
}

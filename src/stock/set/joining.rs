//! INTERSECT and EXCEPT as joins or sub-queries on the first input.

use super::distinct_inputs;
use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{Expr, Func, Graph, JoinType, Kind, Rel, Row, SubQueryKind, Type};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify::{self, strong};

pub(super) fn rules() -> Vec<SharedRule> {
    vec![
        RuleSpec::new("INTERSECT_TO_SEMI_JOIN", Operand::logical(Kind::Intersect))
            .described("IntersectToSemiJoinRule")
            .documented(
                "Semi-joins the first input of an INTERSECT with each other one, taking NULL to \
                 equal NULL, and removes duplicates. It does not suit INTERSECT ALL. Each firing \
                 removes an intersection.",
            )
            .with(to_semi_joins),
        RuleSpec::new("INTERSECT_TO_EXISTS", Operand::logical(Kind::Intersect))
            .described("IntersectToExistsRule")
            .documented(
                "Keeps the distinct rows of an INTERSECT's first input for which an equal row \
                 EXISTS in each other one, taking NULL to equal NULL. It does not suit INTERSECT \
                 ALL. Each firing removes an intersection.",
            )
            .with(to_exists),
        RuleSpec::new("MINUS_TO_ANTI_JOIN", Operand::logical(Kind::Minus))
            .described("MinusToAntiJoinRule")
            .documented(
                "Anti-joins the first input of an EXCEPT with each other one, taking NULL to \
                 equal NULL, and removes duplicates. It does not suit EXCEPT ALL. Each firing \
                 removes an EXCEPT.",
            )
            .with(to_anti_joins),
    ]
}

/// Whether two rows are the same to a set operation, in the long form of IS NOT DISTINCT FROM.
fn same_row(graph: &mut Graph, left: &[Expr], right: &[Expr]) -> Expr {
    let same = |(&a, &b)| {
        let nulls = [a, b].map(|side| graph.call(Func::IsNull, [side]));
        let equal = graph.call(Func::Eq, [a, b]);
        let ways = [graph.call(Func::And, nulls), graph.call(Func::IsTrue, [equal])];
        graph.call(Func::Or, ways)
    };
    let terms: Vec<_> = left.iter().zip(right).map(same).collect();
    simplify::and(graph, terms)
}

/// The columns of `input`, as those from `start` on.
fn columns_from(graph: &mut Graph, input: Rel, start: usize) -> Vec<Expr> {
    let types = graph.types(input).clone();
    types.iter().zip(start..).map(|(&ty, index)| graph.column(index, ty)).collect()
}

fn cast_all(graph: &mut Graph, exprs: &[Expr], types: &[Type]) -> Vec<Expr> {
    exprs.iter().zip(types).map(|(&expr, &ty)| simplify::cast(graph, expr, ty)).collect()
}

/// Joins the first input with each other one by `join`, and keeps the distinct rows.
fn chain_joins(
    graph: &mut Graph,
    call: &mut Call,
    join: impl Fn(&mut Graph, &Row, [Rel; 2]) -> Rel,
) -> Option<Rel> {
    let (inputs, row) = (distinct_inputs(graph, call)?, graph.row(call[0]));
    call.require(inputs.len() > 1, "there are several inputs")?;
    let joined = inputs.into_iter().reduce(|left, right| join(graph, &row, [left, right]))?;
    Some(Builder::on(graph, joined).distinct().convert(&row.types, Some(&row.names)).build())
}

fn to_semi_joins(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    chain_joins(graph, call, |graph, row, inputs| {
        let [left, right] = inputs.map(|input| {
            let columns = graph.columns_of(input);
            let casts = cast_all(graph, &columns, &row.types);
            Builder::on(graph, input).project(casts, &row.names).build()
        });
        let own = graph.columns_of(left);
        let other = columns_from(graph, right, own.len());
        let condition = same_row(graph, &own, &other);
        Builder::on(graph, left).join(right, JoinType::Semi, condition).build()
    })
}

fn to_anti_joins(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    chain_joins(graph, call, |graph, row, [left, right]| {
        let [own, other] = [(left, 0), (right, row.types.len())].map(|(input, start)| {
            let columns = columns_from(graph, input, start);
            cast_all(graph, &columns, &row.types)
        });
        let condition = same_row(graph, &own, &other);
        Builder::on(graph, left).join(right, JoinType::Anti, condition).build()
    })
}

fn to_exists(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (inputs, types) = (distinct_inputs(graph, call)?, graph.types(call[0]).clone());
    let row_type = graph.row_as_type(call[0]);
    // Calcite always compares by `=`, which loses a NULL that every input has.
    let mut shares_null = vec![true; types.len()];
    for &input in &inputs {
        let known = graph.predicates(input);
        for (shared, column) in shares_null.iter_mut().zip(graph.columns_of(input)) {
            *shared &= strong::may_be_null(graph, column, &known);
        }
    }
    graph.corrects_if(
        shares_null.contains(&true),
        "compares by `=`, which loses a NULL that every input has",
    );
    let kept = inputs.into_iter().reduce(|kept, other| {
        let variable = graph.fresh_variable();
        let outer_row = graph.variable(variable, row_type);
        let columns = graph.columns_of(other);
        let same = |(index, &inner): (usize, &Expr)| {
            let outer = graph.field(outer_row, index);
            match shares_null[index] {
                true => same_row(graph, &[outer], &[inner]),
                false => graph.call(Func::Eq, [outer, inner]),
            }
        };
        let terms: Vec<_> = columns.iter().enumerate().map(same).collect();
        let condition = simplify::and(graph, terms);
        let equal_rows = Builder::on(graph, other.stripped()).filter([condition]).build();
        let exists = graph.sub_query(SubQueryKind::Exists, &[], equal_rows);
        Builder::on(graph, kept).filter_binding(&[variable], [exists]).build()
    })?;
    let mut exprs = graph.columns_of(kept);
    for (expr, &ty) in exprs.iter_mut().zip(&types) {
        if graph.ty(*expr) != ty {
            *expr = simplify::cast_exactly(graph, *expr, ty);
        }
    }
    Some(Builder::on(graph, kept).project(exprs, &[]).distinct().build())
}

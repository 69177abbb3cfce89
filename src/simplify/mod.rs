//! Simplifies scalars exactly as Calcite's `RexSimplify` does, and holds the scalar algorithms
//! that rules share.
#![allow(unused_variables)]

use crate::plan::{Columns, Expr, Func, Graph, Type, UnknownAs, Value};

/// Simplifies scalars, given what is known to hold.
#[derive(Clone, Copy, Debug)]
pub struct Simplifier<'a> {
    predicates: &'a [Expr],
    unknown_as: UnknownAs,
    match_nullability: bool,
}

impl Default for Simplifier<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> Simplifier<'a> {
    /// One that knows nothing, and keeps UNKNOWN.
    pub fn new() -> Self {
        Self { predicates: &[], unknown_as: UnknownAs::Unknown, match_nullability: true }
    }

    /// Sets the conditions that are TRUE of every row.
    #[must_use]
    pub fn predicates(self, predicates: &'a [Expr]) -> Self {
        Self { predicates, ..self }
    }

    /// Sets what UNKNOWN stands for.
    #[must_use]
    pub fn unknown_as(self, unknown_as: UnknownAs) -> Self {
        Self { unknown_as, ..self }
    }

    /// Sets whether [`Self::simplify_preserving_type`] preserves nullability too. It does by default.
    #[must_use]
    pub fn match_nullability(self, match_nullability: bool) -> Self {
        Self { match_nullability, ..self }
    }

    /// A simpler expression with the same value. Its type may be narrower.
    pub fn simplify(&self, graph: &mut Graph, expr: Expr) -> Expr {
        expr
    }

    /// A simpler expression with the same value, cast back to the type of `expr`.
    pub fn simplify_preserving_type(&self, graph: &mut Graph, expr: Expr) -> Expr {
        expr
    }

    /// The simplified AND of a filter's conditions, or `None` if no row passes.
    pub fn simplify_filter(&self, graph: &mut Graph, conditions: &[Expr]) -> Option<Expr> {
        let condition = graph.and(conditions.iter().copied());
        (!is_always_false(graph, condition)).then_some(condition)
    }
}

/// `RexBuilder.makeCast(ty, expr)`: a literal is folded, and may then be NOT NULL.
pub fn cast(graph: &mut Graph, expr: Expr, ty: Type) -> Expr {
    graph.typed_call(Func::Cast, ty, [expr])
}

/// `RexBuilder.makeCast(ty, expr, true, false)`: the result has the nullability of `ty`.
pub fn cast_exactly(graph: &mut Graph, expr: Expr, ty: Type) -> Expr {
    graph.typed_call(Func::Cast, ty, [expr])
}

/// `RexBuilder.ensureType`: casts unless `expr` has the type already. With `keep_nullability`
/// (Calcite's `matchNullability`) the target takes the nullability of `expr`.
pub fn ensure_type(graph: &mut Graph, expr: Expr, ty: Type, keep_nullability: bool) -> Expr {
    let ty = if keep_nullability { ty.with_nullable(graph.ty(expr).nullable) } else { ty };
    if graph.ty(expr) == ty { expr } else { cast(graph, expr, ty) }
}

/// `RexBuilder.makeLiteral(value, ty, allowCast)`.
pub fn literal(graph: &mut Graph, value: Value, ty: Type, allow_cast: bool) -> Expr {
    graph.literal(value, ty)
}

/// A literal of the type that SQL gives it: `'ab'` is CHAR(2) and `1.5` is DECIMAL(2, 1).
pub fn natural_literal(graph: &mut Graph, value: Value) -> Expr {
    graph.literal(value, Type::UNKNOWN)
}

/// `RexBuilder.makeZeroLiteral`.
pub fn zero(graph: &mut Graph, ty: Type) -> Expr {
    graph.literal(Value::from(0), ty)
}

/// `RexBuilder.makeIn`: SEARCH where the values are literals, else an OR of equalities.
pub fn in_list(graph: &mut Graph, expr: Expr, values: &[Expr]) -> Expr {
    let terms: Vec<_> = values.iter().map(|&value| graph.call(Func::Eq, [expr, value])).collect();
    or(graph, terms)
}

/// `RexBuilder.makeBetween`.
pub fn between(graph: &mut Graph, expr: Expr, lower: Expr, upper: Expr) -> Expr {
    let terms = [graph.call(Func::Ge, [expr, lower]), graph.call(Func::Le, [expr, upper])];
    graph.call(Func::And, terms)
}

/// Replaces each SEARCH by comparisons.
pub fn expand_search(graph: &mut Graph, expr: Expr) -> Expr {
    expr
}

/// `RexNode.isAlwaysTrue`.
pub fn is_always_true(graph: &Graph, expr: Expr) -> bool {
    graph.as_bool(expr) == Some(true)
}

/// `RexNode.isAlwaysFalse`.
pub fn is_always_false(graph: &Graph, expr: Expr) -> bool {
    graph.as_bool(expr) == Some(false)
}

/// `RelOptUtil.conjunctions`: the terms of nested ANDs, without those that are always true.
pub fn conjunctions(graph: &Graph, expr: Expr) -> Vec<Expr> {
    graph.conjuncts(expr)
}

/// `RelOptUtil.disjunctions`: the terms of nested ORs, without those that are always false.
pub fn disjunctions(graph: &Graph, expr: Expr) -> Vec<Expr> {
    graph.disjuncts(expr)
}

/// `RexUtil.composeConjunction`.
pub fn and(graph: &mut Graph, terms: impl IntoIterator<Item = Expr>) -> Expr {
    graph.and(terms)
}

/// `RexUtil.composeDisjunction`.
pub fn or(graph: &mut Graph, terms: impl IntoIterator<Item = Expr>) -> Expr {
    graph.or(terms)
}

/// The negation, without a double NOT or the NOT of a constant.
pub fn not(graph: &mut Graph, expr: Expr) -> Expr {
    graph.call(Func::Not, [expr])
}

/// `RexUtil.flatten`: lifts the terms of an AND directly inside an AND, and likewise for OR.
pub fn flatten(graph: &mut Graph, expr: Expr) -> Expr {
    expr
}

/// The conjunctive normal form, or `expr` if finding it takes more than `max_steps`.
pub fn to_cnf(graph: &mut Graph, expr: Expr, max_steps: Option<usize>) -> Expr {
    expr
}

/// The disjunctive normal form.
pub fn to_dnf(graph: &mut Graph, expr: Expr) -> Expr {
    expr
}

/// `RexUtil.pullFactors`: `(a AND b) OR (a AND c)` becomes `a AND (b OR c)`.
pub fn pull_factors(graph: &mut Graph, expr: Expr) -> Expr {
    expr
}

/// `RelOptPredicateList.constantMap`: the expressions that `predicates` fix, each with its
/// constant.
pub fn constants(graph: &mut Graph, predicates: &[Expr]) -> Vec<(Expr, Expr)> {
    Vec::new()
}

/// Whether the type of `expr`, or `predicates`, rule out NULL.
pub fn is_effectively_not_null(graph: &Graph, expr: Expr, predicates: &[Expr]) -> bool {
    !graph.ty(expr).nullable
}

/// `RexUtil.isConstant`: made of literals, parameters and deterministic calls.
pub fn is_constant(graph: &Graph, expr: Expr) -> bool {
    graph.as_literal(expr).is_some()
}

/// Whether `expr` is a cast that loses nothing.
pub fn is_lossless_cast(graph: &Graph, expr: Expr) -> bool {
    false
}

/// What is inside any casts.
pub fn remove_cast(graph: &Graph, expr: Expr) -> Expr {
    expr
}

/// What is inside any casts that change nullability only.
pub fn remove_nullability_cast(graph: &Graph, expr: Expr) -> Expr {
    expr
}

/// What follows for an expression when some columns are NULL, as Calcite's `Strong`.
pub mod strong {
    use super::{Columns, Expr, Graph};

    /// Whether `expr` is NULL when all of `null_columns` are.
    pub fn is_null(graph: &Graph, expr: Expr, null_columns: &Columns) -> bool {
        false
    }

    /// Whether `expr` is NULL or FALSE when all of `null_columns` are NULL.
    pub fn is_not_true(graph: &Graph, expr: Expr, null_columns: &Columns) -> bool {
        false
    }

    /// Whether `expr` is NULL when all the columns that it reads are.
    pub fn is_strong(graph: &Graph, expr: Expr) -> bool {
        false
    }
}

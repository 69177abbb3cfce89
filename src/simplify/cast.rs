//! Making casts, and seeing through them.

use super::literal::{cast_literal, literal, precision, zero};
use super::logic::operand_of;
use crate::eval;
use crate::plan::{Expr, Func, Graph, Type, TypeKind, Value};

/// A cast as Calcite's `makeCast` builds it. A literal that fits is given the type instead, and
/// stays NOT NULL.
pub fn cast(graph: &mut Graph, expr: Expr, ty: Type) -> Expr {
    let from = graph.ty(expr).kind;
    if from == TypeKind::Boolean && ty.kind.is_exact() {
        boolean_as_number(graph, expr, ty)
    } else if graph.as_literal(expr).is_some() {
        cast_literal(graph, expr, ty)
    } else if from.is_interval() && ty.kind.is_exact() {
        interval_as_number(graph, expr, ty)
    } else if from.is_exact() && ty.kind == TypeKind::Boolean {
        let zero = zero(graph, graph.ty(expr));
        graph.typed_call(Func::Ne, ty, [expr, zero])
    } else {
        graph.typed_call(Func::Cast, ty, [expr])
    }
}

/// As [`cast`], but a literal too becomes nullable if `ty` is.
pub fn cast_exactly(graph: &mut Graph, expr: Expr, ty: Type) -> Expr {
    let result = cast(graph, expr, ty);
    let falls_short = ty.nullable && !graph.ty(result).nullable;
    if falls_short { graph.typed_call(Func::Cast, ty, [result]) } else { result }
}

/// Casts unless `expr` has the type already. With `keep_nullability` (Calcite's
/// `matchNullability`) the target takes the nullability of `expr`.
pub fn ensure_type(graph: &mut Graph, expr: Expr, ty: Type, keep_nullability: bool) -> Expr {
    let own = graph.ty(expr);
    let ty = if keep_nullability { ty.with_nullable(own.nullable) } else { ty };
    let takes_anything = ty.kind == TypeKind::Any || ty.is_undeclared();
    if own == ty || takes_anything { expr } else { cast(graph, expr, ty) }
}

fn boolean_as_number(graph: &mut Graph, expr: Expr, ty: Type) -> Expr {
    let args = [expr, literal(graph, Value::from(1), ty, false), zero(graph, ty)];
    let number = graph.call(Func::Case, args);
    if !graph.ty(expr).nullable {
        return number;
    }
    let args = [graph.call(Func::IsNotNull, [expr]), number, graph.null(ty)];
    graph.typed_call(Func::Case, ty, args)
}

/// The number of the interval's smallest units.
fn interval_as_number(graph: &mut Graph, expr: Expr, ty: Type) -> Expr {
    let from = graph.ty(expr);
    let mut number =
        graph.typed_call(Func::Reinterpret, Type::BIGINT.with_nullable(from.nullable), [expr]);
    if let unit @ 2.. = eval::last_unit(from.kind) {
        let unit = graph.integer(unit);
        number = graph.call(Func::IntegerDivide, [number, unit]);
    }
    ensure_type(graph, number, ty, false)
}

/// Whether `expr` is a cast that Calcite takes to lose nothing. It cannot fail, and keeps NULL
/// apart from values.
pub fn is_lossless_cast(graph: &Graph, expr: Expr) -> bool {
    operand_of(graph, Func::Cast, expr).is_some_and(|arg| widens(graph.ty(arg), graph.ty(expr)))
}

pub(super) fn widens(from: Type, to: Type) -> bool {
    let (from_digits, to_digits) = (precision(from), precision(to));
    let [from_scale, to_scale] = [from, to].map(|ty| ty.scale().unwrap_or(0));
    match (from.kind, to.kind) {
        (a, b) if a.is_integer() && b.is_integer() => a <= b,
        (a, b) if a.is_character() && b.is_character() => a <= b && from_digits <= to_digits,
        (a, b) if a.is_approximate() && b.is_character() => true,
        (a, b) if a.is_exact() && b.is_character() => {
            let fraction = if from_scale == 0 { 0 } else { from_scale + 1 };
            to_digits < 0 || to_digits - fraction > from_digits
        }
        (a, TypeKind::Decimal) if a.is_exact() => {
            let (from_scale, to_scale) = (from_scale.max(0), to_scale.max(0));
            to_scale >= from_scale && to_digits - to_scale >= from_digits - from_scale
        }
        (TypeKind::Decimal, b) if b.is_integer() => from_scale == 0 && from_digits < to_digits,
        (a, b) if a.is_numeric() && b.is_approximate() => {
            from_scale == 0 && from_digits <= to_digits
        }
        _ => false,
    }
}

/// What is inside any casts.
pub fn remove_cast(graph: &Graph, mut expr: Expr) -> Expr {
    while let Some(arg) = operand_of(graph, Func::Cast, expr) {
        expr = arg;
    }
    expr
}

/// What is inside any casts that change nullability only.
pub(crate) fn remove_nullability_cast(graph: &Graph, mut expr: Expr) -> Expr {
    while let Some(arg) = operand_of(graph, Func::Cast, expr)
        && graph.ty(arg).equals_sans_nullability(graph.ty(expr))
    {
        expr = arg;
    }
    expr
}

/// Whether a value of type `actual` may stand where one of `wanted` did.
pub(super) fn serves_as(actual: Type, wanted: Type) -> bool {
    actual.equals_sans_nullability(wanted) && (wanted.nullable || !actual.nullable)
}

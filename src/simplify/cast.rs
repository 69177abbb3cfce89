//! Making casts, and simplifying them.

use bigdecimal::ToPrimitive;

use super::literal::{length, literal, typed_literal, zero};
use super::logic::operand_of;
use super::session::Session;
use crate::eval;
use crate::plan::{BigDecimal, Expr, Func, Graph, Scalar, Type, TypeKind, Value};

/// A cast as Calcite's `makeCast` builds it. A literal that fits is given the type instead, and
/// stays NOT NULL.
pub fn cast(graph: &mut Graph, expr: Expr, ty: Type) -> Expr {
    let from = graph.ty(expr).kind;
    if from == TypeKind::Boolean && ty.kind.is_exact() {
        boolean_as_number(graph, expr, ty)
    } else if graph.as_literal(expr).is_some() {
        retyped(graph, expr, ty).unwrap_or_else(|| graph.typed_call(Func::Cast, ty, [expr]))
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
    let takes_anything = ty.kind == TypeKind::Any || ty.equals_sans_nullability(Type::UNKNOWN);
    if own == ty || takes_anything { expr } else { cast(graph, expr, ty) }
}

/// The literal with type `ty`, if that needs no conversion.
fn retyped(graph: &mut Graph, literal: Expr, ty: Type) -> Option<Expr> {
    let value = graph.as_literal(literal)?;
    let holds = |size: usize, is_fixed: bool| match usize::try_from(precision(ty)) {
        Ok(limit) => size == limit || (size < limit && !is_fixed),
        Err(_) => !is_fixed,
    };
    let fits = match value {
        Value::Null => true,
        Value::Exact(number) if ty.kind.is_interval() => {
            let scaled = Value::Interval(number * BigDecimal::from(eval::first_unit(ty.kind)));
            return Some(typed_literal(graph, scaled, ty));
        }
        Value::Exact(number) => represents(ty, number),
        Value::Double(_) => ty.kind.is_approximate(),
        Value::String(text) => {
            ty.kind.is_character() && holds(length(text), ty.kind == TypeKind::Char)
        }
        Value::Binary(bytes) => {
            ty.kind.is_binary() && holds(bytes.len(), ty.kind == TypeKind::Binary)
        }
        _ => ty.kind == graph.ty(literal).kind,
    };
    let value = fits.then(|| value.clone())?;
    Some(typed_literal(graph, value, ty))
}

fn represents(ty: Type, number: &BigDecimal) -> bool {
    match ty.kind {
        TypeKind::Decimal => {
            let (number, scale) = (number.normalized(), i64::from(ty.scale().unwrap_or(0)));
            let own_scale = number.fractional_digit_count();
            own_scale.max(0) <= scale
                && number.digits() as i64 - own_scale <= i64::from(precision(ty)) - scale
        }
        _ if !number.is_integer() => false,
        TypeKind::TinyInt => number.to_i8().is_some(),
        TypeKind::SmallInt => number.to_i16().is_some(),
        TypeKind::Integer => number.to_i32().is_some(),
        TypeKind::BigInt => number.to_i64().is_some(),
        _ => false,
    }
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

/// The precision of `ty`, or -1 for a string of no stated length.
pub(super) fn precision(ty: Type) -> i32 {
    let is_unbounded = matches!(ty.kind, TypeKind::Varchar | TypeKind::Varbinary);
    if is_unbounded && ty.precision().is_none() { -1 } else { ty.digits().0 }
}

/// Whether `expr` is a cast that Calcite takes to lose nothing. It cannot fail, and keeps NULL
/// apart from values.
pub fn is_lossless_cast(graph: &Graph, expr: Expr) -> bool {
    operand_of(graph, Func::Cast, expr).is_some_and(|arg| widens(graph.ty(arg), graph.ty(expr)))
}

fn widens(from: Type, to: Type) -> bool {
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

/// Whether a cast from `from` to `to` gives the same with and without the lossless step `via`.
fn can_skip(from: Type, via: Type, to: Type) -> bool {
    // Calcite counts these as lossless, though they cut text short.
    let has_no_length = precision(from) < 0 || from.kind.is_approximate();
    let truncates = via.kind.is_character() && precision(via) >= 0 && has_no_length;
    // 1, 1.00 and 1E0 are one number, but three strings.
    let notation =
        |ty: Type| (ty.kind.is_approximate().then_some(ty.kind), ty.scale().unwrap_or(0));
    let respells =
        to.kind.is_character() && via.kind.is_numeric() && notation(from) != notation(via);
    !truncates && !respells
}

/// Whether SQL has a cast from a number or a string of kind `from` to `to`.
fn is_castable(from: TypeKind, to: TypeKind) -> bool {
    use TypeKind::*;
    to.is_numeric()
        || to.is_character()
        || matches!(to, Boolean | Timestamp | TimestampLocalZone | TimestampZone | Any)
        || (to.is_interval() && !from.is_approximate())
        || (to.is_binary() && (from.is_character() || from.is_integer()))
        || (to.is_datetime() && from.is_character())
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

impl Session<'_> {
    pub(super) fn cast(&mut self, call: Expr, original: Expr) -> Expr {
        let arg = self.simplify_value(original);
        let graph = &mut *self.graph;
        let (via, ty) = (graph.ty(arg), graph.ty(call));
        // The cast of a parameter is what gives it its type, and one to DECIMAL rounds.
        if serves_as(via, ty)
            && ty.kind != TypeKind::Decimal
            && !matches!(graph.scalar(arg), Scalar::Parameter(_))
        {
            return arg;
        }
        if graph.func(call) == Some(Func::SafeCast) {
            let call = graph.with_args(call, [arg]);
            let is_literal = graph.as_literal(arg).is_some();
            let folded = retyped(graph, arg, ty).or_else(|| is_literal.then(|| fold(graph, call)));
            return folded.unwrap_or(call);
        }
        if let Some(inner) = operand_of(graph, Func::Cast, arg)
            && let from = graph.ty(inner)
            && widens(from, via)
            && can_skip(from, via, ty)
        {
            let pads = via.kind == TypeKind::Char;
            if serves_as(from, ty) && (!pads || from.kind == TypeKind::Char) {
                return inner;
            }
            if (!pads || ty.kind == TypeKind::Char) && is_castable(from.kind, ty.kind) {
                return cast(graph, inner, ty);
            }
        }
        if graph.as_literal(arg).is_none() {
            return if arg == original { call } else { cast(graph, arg, ty) };
        }
        if (via.kind, ty.kind) == (TypeKind::Time, TypeKind::Timestamp) && !graph.is_null(arg) {
            // The date would be that of the day on which the query runs.
            return call;
        }
        let constant = cast(graph, arg, ty);
        if graph.as_literal(constant).is_some() { constant } else { fold(graph, constant) }
    }
}

/// What the executor makes of `constant`, without a cast that only makes it nullable.
fn fold(graph: &mut Graph, constant: Expr) -> Expr {
    let folded = eval::constant(graph, constant).unwrap_or(constant);
    let bare = operand_of(graph, Func::Cast, folded);
    bare.filter(|&bare| serves_as(graph.ty(bare), graph.ty(folded))).unwrap_or(folded)
}

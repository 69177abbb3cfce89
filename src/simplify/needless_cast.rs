//! Simplifying casts: dropping those that change nothing, and folding those of literals.

use super::cast::{cast, serves_as, widens};
use super::literal::{precision, retyped};
use super::logic::operand_of;
use super::session::Session;
use crate::eval;
use crate::plan::{Expr, Func, Graph, Scalar, Type, TypeKind};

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

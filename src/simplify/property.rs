//! Properties of an expression that follow from those of its parts.

use bigdecimal::Zero;

use super::cast::is_lossless_cast;
use super::logic::operand_of;
use crate::plan::{Expr, Func, Graph, Scalar, Value};
use crate::util::{HashMap, deep};

/// Tells whether a part has the property in question.
pub(super) type OfPart<'a> = &'a mut dyn FnMut(Expr) -> bool;

/// Up to this many nodes, deciding again is cheaper than remembering.
const SMALL: usize = 32;

/// Decides a property that `definition` states in terms of an expression's parts.
pub(super) fn decide(
    graph: &Graph,
    expr: Expr,
    decided: &mut HashMap<Expr, bool>,
    definition: &impl Fn(&Graph, Expr, OfPart) -> bool,
) -> bool {
    let large = graph.size(expr) > SMALL;
    if large && let Some(&answer) = decided.get(&expr) {
        return answer;
    }
    let mut apply =
        || definition(graph, expr, &mut |part| decide(graph, part, decided, definition));
    if !large {
        return apply();
    }
    let answer = deep(apply);
    decided.insert(expr, answer);
    answer
}

/// Whether `expr` is made of literals, dynamic parameters and deterministic calls.
pub fn is_constant(graph: &Graph, expr: Expr) -> bool {
    let mut constant = graph.columns_end(expr) == 0 && graph.is_deterministic(expr);
    graph.visit(expr, |part| {
        use Scalar::{Call, Field, Literal, Parameter};
        constant = constant
            && matches!(graph.scalar(part), Literal(_) | Parameter(_) | Call(..) | Field(..));
        constant
    });
    constant
}

/// Whether Calcite takes it that `expr` cannot fail, so that it may be evaluated more or less often.
pub fn is_safe(graph: &Graph, expr: Expr) -> bool {
    decide(graph, expr, &mut HashMap::default(), &safety)
}

pub(super) fn safety(graph: &Graph, expr: Expr, is_safe: OfPart) -> bool {
    use Func::*;
    let Some(func) = graph.func(expr) else {
        return match graph.scalar(expr) {
            Scalar::Lambda(_, body) => is_safe(body),
            Scalar::Parameter(_) | Scalar::Variable(_) | Scalar::Over(_) | Scalar::SubQuery(_) => {
                false
            }
            _ => true,
        };
    };
    let args = graph.args(expr);
    let cannot_fail = match (func, args) {
        (Divide | IntegerDivide | Mod, &[dividend, divisor]) => {
            let is_null = |arg| graph.is_null(operand_of(graph, Cast, arg).unwrap_or(arg));
            is_null(dividend)
                || is_null(divisor)
                || graph.as_literal(divisor).is_some_and(|divisor| !is_zero(divisor))
        }
        (Cast, _) => is_lossless_cast(graph, expr),
        (And | Or | Not | Eq | Ne | Lt | Le | Gt | Ge | IsDistinctFrom | IsNotDistinctFrom, _) => {
            true
        }
        (IsNull | IsNotNull | IsTrue | IsNotTrue | IsFalse | IsNotFalse, _) => true,
        (Add | Subtract | Multiply | Negate | UnaryPlus | DatetimeAdd | DatetimeSubtract, _) => {
            true
        }
        (Search | Like | ILike | Case | Coalesce | Array | Ceil | Floor, _) => true,
        (Trim | Ltrim | Rtrim | Reverse | TimestampAdd | TimestampDiff, _) => true,
        _ => false,
    };
    cannot_fail && args.iter().all(|&arg| is_safe(arg))
}

fn is_zero(value: &Value) -> bool {
    matches!(value, Value::Exact(number) | Value::Interval(number) if number.is_zero())
}

/// Whether `expr` is a column or a field, perhaps under one cast.
pub(super) fn is_reference(graph: &Graph, expr: Expr) -> bool {
    let inner = operand_of(graph, Func::Cast, expr).unwrap_or(expr);
    graph.as_column(inner).is_some() || is_field(graph, inner)
}

pub(super) fn is_field(graph: &Graph, expr: Expr) -> bool {
    graph.func(expr).is_none()
        && graph.args(expr).len() == 1
        && matches!(graph.scalar(expr), Scalar::Field(..))
}

/// Whether the two are equal. Columns count by position, since a predicate that was pulled up
/// may give one another nullability.
pub(super) fn is_same_subject(graph: &Graph, a: Expr, b: Expr) -> bool {
    graph.same(a, b) || graph.as_column(a).is_some_and(|column| graph.as_column(b) == Some(column))
}

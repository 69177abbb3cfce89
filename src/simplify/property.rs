//! Properties of an expression that follow from those of its parts.

use bigdecimal::Zero;

use super::cast::is_lossless_cast;
use super::logic::operand_of;
use crate::plan::{Expr, Func, Graph, Is, Label, Scalar, Value, native};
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
        use Label::{Call, Field, Literal, Parameter};
        constant =
            constant && matches!(graph.label(part), Literal(_) | Parameter(_) | Call(_) | Field(_));
        constant
    });
    constant
}

/// Whether `condition` says the same of all rows that are equal, and so of a whole group. An engine
/// groups values that a function can tell apart, such as `'a'` and `'A'`, or `1.0` and `1.00`.
pub(crate) fn judges_equals_alike(graph: &Graph, condition: Expr) -> bool {
    let (dialect, mut is_alike) = (graph.dialect(), true);
    let is_loose =
        |&arg: &Expr| graph.as_column(arg).is_some() && !dialect.equal_is_same(graph.ty(arg));
    graph.visit(condition, |part| {
        let args = graph.args(part);
        let only_compares = match graph.func(part) {
            Some(Func::Native(native)) => {
                let operator = native::infix(graph, native).and_then(Func::from_name);
                let is_list = native::text(graph, native).starts_with("\0 IN (");
                (is_list || operator.is_some_and(Func::is_comparison))
                    && args.iter().filter(|&&arg| graph.columns_end(arg) > 0).count() == 1
            }
            Some(Func::IsNull | Func::IsNotNull | Func::Search) => true,
            func => func.is_some_and(|func| func.reversed().is_some()),
        };
        is_alike &= only_compares || !args.iter().any(is_loose);
        is_alike && dialect.is_engine()
    });
    is_alike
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
        _ => func.is(Is::SAFE),
    };
    cannot_fail && args.iter().all(|&arg| is_safe(arg))
}

fn is_zero(value: &Value) -> bool {
    matches!(value, Value::Exact(number) | Value::Interval(number) if number.is_zero())
}

/// Whether `expr` is a column or a field, perhaps under one cast.
#[inline]
pub(super) fn is_reference(graph: &Graph, expr: Expr) -> bool {
    let inner = operand_of(graph, Func::Cast, expr).unwrap_or(expr);
    matches!(graph.label(inner), Label::Column(_) | Label::Field(_))
}

pub(super) fn is_field(graph: &Graph, expr: Expr) -> bool {
    matches!(graph.label(expr), Label::Field(_))
}

/// Whether the two are equal. Columns count by position, since a predicate that was pulled up
/// may give one another nullability.
#[inline]
pub(super) fn is_same_subject(graph: &Graph, a: Expr, b: Expr) -> bool {
    graph.same(a, b) || graph.as_column(a).is_some_and(|column| graph.as_column(b) == Some(column))
}

//! The functions whose arguments are all evaluated first.

use super::call::{Call, Strict};
use super::cast::{Arithmetic, cast};
use super::compare::compare;
use super::{Datum, Failure, Outcome, collection, datetime, number, text};
use crate::plan::{Expr, Func, Graph};

/// The result, or `None` if the function is not evaluated here.
pub(super) fn evaluate(call: &Call<'_>, args: &[Datum]) -> Outcome<Option<Datum>> {
    if let Some(value) = accepting_null(call, args)? {
        return Ok(Some(value));
    }
    let null = args.iter().any(Datum::is_null);
    strict(call)
        .map(|function| if null { Ok(Datum::Null) } else { function(call, args) })
        .transpose()
}

fn strict(call: &Call<'_>) -> Option<Strict> {
    let families = [number::function, datetime::function, text::function, collection::function];
    families.into_iter().find_map(|family| family(call))
}

/// The result of the call `expr` on these arguments, or `None` if its function is not evaluated so.
pub(crate) fn apply(graph: &Graph, expr: Expr, args: &[Datum]) -> Outcome<Option<Datum>> {
    Call::new(graph, expr, Arithmetic::Sql).map_or(Ok(None), |call| evaluate(&call, args))
}

/// Whether the call `expr` is known to be NULL just where one of its arguments is.
pub(crate) fn is_strict(graph: &Graph, expr: Expr) -> bool {
    let call = Call::new(graph, expr, Arithmetic::Sql);
    call.is_some_and(|call| {
        strict(&call).is_some() && !matches!(call.func, Func::Item | Func::Element)
    })
}

fn accepting_null(call: &Call<'_>, args: &[Datum]) -> Outcome<Option<Datum>> {
    let value = match (call.func, args) {
        (Func::Cast, [value]) => cast(call.graph, value, call.arg_type(0), call.ty)?,
        (Func::Not, [value]) => value.truth()?.map(|truth| !truth).into(),
        (Func::IsNull, [value]) => Datum::Bool(value.is_null()),
        (Func::IsNotNull, [value]) => Datum::Bool(!value.is_null()),
        (Func::IsTrue, [value]) => Datum::Bool(value.truth()? == Some(true)),
        (Func::IsNotTrue, [value]) => Datum::Bool(value.truth()? != Some(true)),
        (Func::IsFalse, [value]) => Datum::Bool(value.truth()? == Some(false)),
        (Func::IsNotFalse, [value]) => Datum::Bool(value.truth()? != Some(false)),
        (Func::IsDistinctFrom | Func::IsNotDistinctFrom, [a, b]) => {
            let same = compare(Func::Eq, a, b, false)?.unwrap_or(a.is_null() && b.is_null());
            Datum::Bool(same == (call.func == Func::IsNotDistinctFrom))
        }
        (Func::NullIf, [a, b]) => match compare(Func::Eq, a, b, true)? {
            Some(true) => Datum::Null,
            _ => a.clone(),
        },
        (Func::Row | Func::Array, _) => call.typed(args.iter().cloned().collect())?,
        (func, [value, items]) if let Some((comparison, all)) = func.quantifier() => {
            collection::quantified(comparison, all, value, items)?
        }
        (Func::Map, _) => call.typed(collection::map(args)?)?,
        (Func::SafeCast, [value]) => match cast(call.graph, value, call.arg_type(0), call.ty) {
            Err(Failure::Error(_)) => Datum::Null,
            outcome => outcome?,
        },
        (Func::CastNotNull, [value]) if !value.is_null() => value.clone(),
        (Func::Nvl2, [test, a, b]) => call.typed(if test.is_null() { b } else { a }.clone())?,
        (Func::ThrowUnless, [condition, _]) => match condition.truth()? {
            Some(true) => Datum::Bool(true),
            _ => return Err(Failure::Error("the condition of $THROW_UNLESS does not hold")),
        },
        (Func::ArrayRepeat, [value, count]) => collection::repeat(value, count)?,
        _ => return Ok(None),
    };
    Ok(Some(value))
}

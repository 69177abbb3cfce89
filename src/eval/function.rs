//! The functions whose arguments are all evaluated first.

use super::cast::{cast, conform};
use super::scalar::{Arithmetic, compare};
use super::{Datum, Failure, Outcome, collection, datetime, number, text};
use crate::plan::{Expr, Func, Graph, Type};

/// A call, apart from the values of its arguments.
pub(super) struct Call<'a> {
    pub graph: &'a Graph,
    pub func: Func,
    pub exprs: &'a [Expr],
    pub ty: Type,
    pub arithmetic: Arithmetic,
}

impl Call<'_> {
    pub fn arg_type(&self, index: usize) -> Type {
        self.graph.ty(self.exprs[index])
    }

    /// `value` as one of the call's type.
    pub fn typed(&self, value: Datum) -> Outcome {
        conform(self.graph, value, self.ty, self.arithmetic)
    }
}

/// The result of a call, or `None` if its function is not evaluated here.
pub(super) fn apply(call: &Call<'_>, args: &[Datum]) -> Outcome<Option<Datum>> {
    if let Some(value) = accepting_null(call, args)? {
        return Ok(Some(value));
    }
    let families = [number::function, datetime::function, text::function, collection::function];
    for family in families {
        if let Some(function) = family(call) {
            let null = args.iter().any(Datum::is_null);
            return if null { Ok(Some(Datum::Null)) } else { function(call, args).map(Some) };
        }
    }
    Ok(None)
}

/// A function that gives NULL if any argument is NULL, and so is never given one.
pub(super) type Strict = fn(&Call<'_>, &[Datum]) -> Outcome;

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

/// The arguments, if there are exactly `N`.
pub(super) fn exactly<const N: usize>(args: &[Datum]) -> Outcome<&[Datum; N]> {
    args.try_into().map_err(|_| Failure::ill_typed())
}

/// The longest string or list that a function builds from a number.
pub(super) fn bounded_length(length: i64) -> Outcome<usize> {
    match length {
        ..=1_000_000 => Ok(length.max(0) as usize),
        _ => Err(Failure::unsupported("a value of over a million characters or elements")),
    }
}

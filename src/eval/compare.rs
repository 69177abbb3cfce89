//! Comparing values, in three-valued logic.

use std::cmp::Ordering;
use std::ops::Bound;

use super::{Datum, Failure, Outcome};
use crate::plan::{Func, Sarg, UnknownAs, Value};

/// A comparison in three-valued logic. `rows` says that lists are ROW values, whose fields may
/// leave it unknown.
pub(super) fn compare(func: Func, a: &Datum, b: &Datum, rows: bool) -> Outcome<Option<bool>> {
    match (a, b) {
        (Datum::Null, _) | (_, Datum::Null) => Ok(None),
        (Datum::List(a), Datum::List(b)) if rows => compare_rows(func, a, b),
        _ => Ok(Some(func.accepts(order(a, b)?))),
    }
}

pub(super) fn compare_rows(func: Func, a: &[Datum], b: &[Datum]) -> Outcome<Option<bool>> {
    let mut unknown = false;
    for (a, b) in a.iter().zip(b) {
        match compare(Func::Eq, a, b, true)? {
            Some(true) => {}
            Some(false) => return compare(func, a, b, true),
            None if matches!(func, Func::Eq | Func::Ne) => unknown = true,
            None => return Ok(None),
        }
    }
    Ok((!unknown).then(|| func.accepts(Ordering::Equal)))
}

fn order(a: &Datum, b: &Datum) -> Outcome<Ordering> {
    if a.family() == b.family() {
        Ok(a.cmp(b))
    } else {
        Err(Failure::unsupported("a comparison between values of unlike types"))
    }
}

pub(super) fn search(value: &Datum, sarg: &Sarg) -> Outcome {
    if value.is_null() {
        return Ok(match sarg.null_as {
            UnknownAs::Unknown => Datum::Null,
            truth => Datum::Bool(truth == UnknownAs::True),
        });
    }
    let within = |bound: &Bound<Value>, side: Ordering| -> Outcome<bool> {
        Ok(match bound {
            Bound::Unbounded => true,
            Bound::Included(end) => order(value, &Datum::of_literal(end)?)? != side.reverse(),
            Bound::Excluded(end) => order(value, &Datum::of_literal(end)?)? == side,
        })
    };
    for (lower, upper) in &sarg.ranges {
        if within(upper, Ordering::Less)? {
            return within(lower, Ordering::Greater).map(Datum::Bool);
        }
    }
    Ok(Datum::Bool(false))
}

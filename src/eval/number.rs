//! Arithmetic and the mathematical functions.

use std::num::NonZeroU64;

use bigdecimal::{RoundingMode, Signed, Zero};

use super::call::{Call, Strict, exactly};
use super::cast::{Arithmetic, integer_range};
use super::{Datum, Failure, Outcome, datetime};
use crate::plan::{BigDecimal, Func};

pub(super) const DIVISION_BY_ZERO: Failure = Failure::Error("division by zero");
/// The digits of a quotient in Calcite's generated code.
const JAVA_DIGITS: NonZeroU64 = NonZeroU64::new(16).unwrap();

pub(super) fn function(call: &Call<'_>) -> Option<Strict> {
    use Func::*;
    let of_dates = || call.exprs.iter().any(|&arg| call.graph.ty(arg).kind.is_datetime());
    Some(match call.func {
        Add | Subtract | DatetimeAdd | DatetimeSubtract if of_dates() => datetime::arithmetic,
        Floor | Ceil if of_dates() => return None,
        Add | Subtract | Multiply | Divide | IntegerDivide | Mod => arithmetic,
        Negate => |call, args| negate(call, &exactly::<1>(args)?[0]),
        UnaryPlus => |_, args| Ok(exactly::<1>(args)?[0].clone()),
        Reinterpret => reinterpret,
        Abs => |call, args| match exactly(args)? {
            [value] if sign(value)? < 0 => negate(call, value),
            [value] => Ok(value.clone()),
        },
        Floor => |call, args| round(call, exactly::<1>(args)?, RoundingMode::Floor),
        Ceil => |call, args| round(call, exactly::<1>(args)?, RoundingMode::Ceiling),
        Round => |call, args| round(call, args, RoundingMode::HalfUp),
        Power | Pow => |call, args| binary(call, args, f64::powf),
        Sqrt => |call, args| unary(call, args, f64::sqrt),
        Exp => |call, args| unary(call, args, f64::exp),
        Ln => |call, args| logarithm(call, args, std::f64::consts::E),
        Truncate => |call, args| round(call, args, RoundingMode::Down),
        Sign => |call, args| call.typed(Datum::Int(sign(&exactly::<1>(args)?[0])?)),
        Log10 => |call, args| logarithm(call, args, 10.0),
        Pi => |_, _| Ok(Datum::Double(std::f64::consts::PI)),
        Sin => |call, args| unary(call, args, f64::sin),
        Cos => |call, args| unary(call, args, f64::cos),
        Tan => |call, args| unary(call, args, f64::tan),
        Cot => |call, args| unary(call, args, |x| 1.0 / x.tan()),
        Asin => |call, args| unary(call, args, f64::asin),
        Acos => |call, args| unary(call, args, f64::acos),
        Atan => |call, args| unary(call, args, f64::atan),
        Atan2 => |call, args| binary(call, args, f64::atan2),
        Sinh => |call, args| unary(call, args, f64::sinh),
        Cosh => |call, args| unary(call, args, f64::cosh),
        Tanh => |call, args| unary(call, args, f64::tanh),
        BitNot => |_, args| Ok(Datum::Int(!exactly::<1>(args)?[0].integer()?)),
        Cbrt => |call, args| unary(call, args, f64::cbrt),
        Degrees => |call, args| unary(call, args, f64::to_degrees),
        Radians => |call, args| unary(call, args, f64::to_radians),
        Greatest => |call, args| call.typed(args.iter().max().cloned().unwrap_or(Datum::Null)),
        Least => |call, args| call.typed(args.iter().min().cloned().unwrap_or(Datum::Null)),
        BitAnd => |_, args| bitwise(args, |a, b| a & b),
        BitOr => |_, args| bitwise(args, |a, b| a | b),
        BitXor => |_, args| bitwise(args, |a, b| a ^ b),
        _ => return None,
    })
}

fn arithmetic(call: &Call<'_>, args: &[Datum]) -> Outcome {
    use Datum::{Double, Int, Interval};
    let func = call.func;
    match exactly(args)? {
        [Int(a), Int(b)] if call.ty.kind.is_integer() => integer(call, whole(func, *a, *b)?),
        [Interval(a), Interval(b) | Int(b)] | [Int(a), Interval(b)] => {
            let length = i64::try_from(whole(func, *a, *b)?).map_err(|_| Failure::Overflow)?;
            if call.ty.kind.is_numeric() { call.typed(Int(length)) } else { Ok(Interval(length)) }
        }
        [Interval(length), factor] | [factor, Interval(length)] => {
            let length = exact(func, &(*length).into(), &*factor.exact()?)?;
            Ok(Interval(Datum::from(length).integer()?))
        }
        [a, b] if matches!((a, b), (Double(_), _) | (_, Double(_))) => {
            let (a, b) = (a.double()?, b.double()?);
            let result = match func {
                Func::Add => a + b,
                Func::Subtract => a - b,
                Func::Multiply => a * b,
                _ if b == 0.0 && call.arithmetic == Arithmetic::Sql => {
                    return Err(DIVISION_BY_ZERO);
                }
                Func::Divide | Func::IntegerDivide => a / b,
                _ => a % b,
            };
            approximate(call, result)
        }
        [a, b] => {
            let result = exact(func, &*a.exact()?, &*b.exact()?)?;
            let quotient = matches!(func, Func::Divide | Func::IntegerDivide);
            let rounds = quotient && call.arithmetic == Arithmetic::Java;
            call.typed(Datum::from(if rounds && result.digits() > JAVA_DIGITS.get() {
                result.with_precision_round(JAVA_DIGITS, RoundingMode::HalfEven)
            } else {
                result
            }))
        }
    }
}

pub(super) fn whole(func: Func, a: i64, b: i64) -> Outcome<i128> {
    let (a, b) = (i128::from(a), i128::from(b));
    match func {
        Func::Add => Ok(a + b),
        Func::Subtract => Ok(a - b),
        Func::Multiply => Ok(a * b),
        Func::Divide | Func::IntegerDivide => a.checked_div(b).ok_or(DIVISION_BY_ZERO),
        _ => a.checked_rem(b).ok_or(DIVISION_BY_ZERO),
    }
}

pub(super) fn exact(func: Func, a: &BigDecimal, b: &BigDecimal) -> Outcome<BigDecimal> {
    // The library drops the scale where an operand is 0 or 1.
    let scales = (a.fractional_digit_count(), b.fractional_digit_count());
    Ok(match func {
        Func::Add => (a + b).with_scale(scales.0.max(scales.1)),
        Func::Subtract => (a - b).with_scale(scales.0.max(scales.1)),
        Func::Multiply => (a * b).with_scale(scales.0 + scales.1),
        _ if b.is_zero() => return Err(DIVISION_BY_ZERO),
        Func::Divide | Func::IntegerDivide => a / b,
        _ => a % b,
    })
}

/// A whole number as a result of the call's type.
fn integer(call: &Call<'_>, number: i128) -> Outcome {
    let number = i64::try_from(number).map_err(|_| Failure::Overflow)?;
    let fits = integer_range(call.ty.kind).contains(&number);
    if fits { Ok(Datum::Int(number)) } else { Err(Failure::Overflow) }
}

fn approximate(call: &Call<'_>, number: f64) -> Outcome {
    if number.is_infinite() && call.arithmetic == Arithmetic::Sql {
        return Err(Failure::Overflow);
    }
    call.typed(Datum::Double(number))
}

fn sign(value: &Datum) -> Outcome<i64> {
    Ok(match value {
        Datum::Int(number) | Datum::Interval(number) => number.signum(),
        _ => value.exact().map(|n| i64::from(n.is_positive()) - i64::from(n.is_negative()))?,
    })
}

fn negate(call: &Call<'_>, value: &Datum) -> Outcome {
    match value {
        Datum::Int(number) => integer(call, -i128::from(*number)),
        Datum::Interval(length) => {
            length.checked_neg().map(Datum::Interval).ok_or(Failure::Overflow)
        }
        Datum::Double(number) => Ok(Datum::Double(-number)),
        _ => Ok((-value.exact()?.into_owned()).into()),
    }
}

fn round(call: &Call<'_>, args: &[Datum], mode: RoundingMode) -> Outcome {
    let (value, places) = match args {
        [value] => (value, 0),
        [value, places] => (value, places.integer()?.clamp(-2000, 2000)),
        _ => return Err(Failure::ill_typed()),
    };
    call.typed(value.exact()?.with_scale_round(places, mode).into())
}

/// The same digits under another type.
fn reinterpret(call: &Call<'_>, args: &[Datum]) -> Outcome {
    let digits = match args.first().ok_or_else(Failure::ill_typed)? {
        Datum::Interval(length) => Datum::Int(*length),
        value if call.arithmetic == Arithmetic::Java => return call.typed(value.clone()),
        value => {
            let scale = call.arg_type(0).scale().unwrap_or(0);
            BigDecimal::from(value.exact()?.with_scale(scale.into()).into_bigint_and_scale().0)
                .into()
        }
    };
    if call.ty.kind.is_interval() {
        return Ok(Datum::Interval(digits.integer()?));
    }
    let scale = call.ty.scale().unwrap_or(0);
    call.typed(BigDecimal::new(digits.integer()?.into(), scale.into()).into())
}

fn unary(call: &Call<'_>, args: &[Datum], function: fn(f64) -> f64) -> Outcome {
    let [x] = exactly(args)?;
    approximate(call, function(x.double()?))
}

fn binary(call: &Call<'_>, args: &[Datum], function: fn(f64, f64) -> f64) -> Outcome {
    let [x, y] = exactly(args)?;
    approximate(call, function(x.double()?, y.double()?))
}

fn logarithm(call: &Call<'_>, args: &[Datum], base: f64) -> Outcome {
    match exactly::<1>(args)?[0].double()? {
        ..=0.0 => Err(Failure::Error("the logarithm of a number that is not positive")),
        number => approximate(call, number.ln() / base.ln()),
    }
}

fn bitwise(args: &[Datum], function: fn(i64, i64) -> i64) -> Outcome {
    let [a, b] = exactly(args)?;
    Ok(Datum::Int(function(a.integer()?, b.integer()?)))
}

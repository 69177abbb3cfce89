//! An engine's operators on numbers.

use bigdecimal::{RoundingMode, Zero};

use super::super::number::{DIVISION_BY_ZERO, exact};
use super::super::{Datum, Failure, Outcome};
use super::cast::numeric_prefix;
use super::{Engine, Operand, unknown};
use crate::plan::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{BigDecimal, Func, TypeKind};

impl Engine<'_> {
    /// The operand as a number.
    pub(super) fn number(&self, operand: &Operand) -> Outcome {
        match (&operand.value, self.dialect) {
            (Datum::Int(_) | Datum::Decimal(_) | Datum::Double(_), _) => Ok(operand.value.clone()),
            (Datum::Text(text), Sqlite) => Ok(numeric_prefix(text)),
            (Datum::Text(text), MySql) if !operand.ty.has_detail() => {
                numeric_prefix(text).double().map(Datum::Double)
            }
            _ => unknown(),
        }
    }

    pub(super) fn negated(&self, operand: &Operand) -> Outcome {
        match self.number(operand)? {
            Datum::Int(whole) => whole.checked_neg().map(Datum::Int).ok_or(Failure::Overflow),
            Datum::Double(real) => Ok(Datum::Double(-real)),
            number => Ok((-number.exact()?.into_owned()).into()),
        }
    }

    pub(super) fn arithmetic(&self, operator: &str, a: &Operand, b: &Operand) -> Outcome {
        let (x, y) = (self.number(a)?, self.number(b)?);
        let func = match (operator, self.dialect) {
            ("+", _) => Func::Add,
            ("-", _) => Func::Subtract,
            ("*", _) => Func::Multiply,
            ("/", _) => Func::Divide,
            ("%", _) => Func::Mod,
            ("//", DuckDb) | ("DIV", MySql) => Func::IntegerDivide,
            ("&" | "|" | "<<" | ">>", Postgres | DuckDb | Sqlite) => {
                return bitwise(operator, &x, &y);
            }
            _ => return unknown(),
        };
        let divides = matches!(func, Func::Divide | Func::Mod | Func::IntegerDivide);
        let is_real = |number: &Datum| matches!(number, Datum::Double(_));
        let is_approximate = is_real(&x) || is_real(&y) || self.ty.kind.is_approximate();
        if self.dialect == Sqlite && func == Func::Mod {
            let [x, y] = [x.integer()?, y.integer()?];
            let rest = x.checked_rem(y).map(|rest| {
                if is_approximate { Datum::Double(rest as f64) } else { Datum::Int(rest) }
            });
            return Ok(rest.unwrap_or(Datum::Null));
        } else if divides && y == Datum::Int(0) {
            return match self.dialect {
                Postgres => Err(DIVISION_BY_ZERO),
                MySql | Sqlite => Ok(Datum::Null),
                // It depends on the version, and on a setting.
                _ => unknown(),
            };
        }
        match (&x, &y) {
            _ if is_approximate => self.approximate(func, x.double()?, y.double()?),
            (Datum::Int(x), Datum::Int(y)) if func != Func::Divide || self.dialect != MySql => {
                let whole = super::super::number::whole(func, *x, *y)?;
                whole.try_into().map(Datum::Int).map_err(|_| Failure::Overflow)
            }
            _ if func == Func::Divide => self.quotient(&x, &y),
            _ if func == Func::IntegerDivide => {
                Datum::from(&*x.exact()? / &*y.exact()?).integer().map(Datum::Int)
            }
            _ => exact(func, &*x.exact()?, &*y.exact()?).map(Datum::from),
        }
    }

    fn approximate(&self, func: Func, x: f64, y: f64) -> Outcome {
        let narrowed =
            |it: f64| if self.ty.kind == TypeKind::Real { f64::from(it as f32) } else { it };
        let (x, y) = (narrowed(x), narrowed(y));
        let result = narrowed(match func {
            Func::Add => x + y,
            Func::Subtract => x - y,
            Func::Multiply => x * y,
            Func::IntegerDivide if self.dialect == MySql => {
                // It divides decimals, which no double quite is.
                let quotient = &*Datum::Double(x).exact()? / &*Datum::Double(y).exact()?;
                return Datum::from(quotient).integer().map(Datum::Int);
            }
            Func::Divide | Func::IntegerDivide => x / y,
            _ => x % y,
        });
        let overflows = !result.is_finite() && x.is_finite() && y.is_finite();
        if overflows { Err(Failure::Overflow) } else { Ok(Datum::Double(result)) }
    }

    /// `x / y` of exact numbers, of which the second is not zero.
    pub(super) fn quotient(&self, x: &Datum, y: &Datum) -> Outcome {
        let (x, y) = (x.exact()?, y.exact()?);
        let quotient = &*x / &*y;
        let scale = match (self.dialect, self.ty.scale()) {
            (Postgres, _) => postgres_quotient_scale(&x, &y),
            (MySql, Some(scale)) => scale.into(),
            _ => return unknown(),
        };
        let rounded = quotient.with_scale_round(scale, RoundingMode::HalfUp);
        // MySQL shows these digits, but goes on with more.
        self.guess_if(self.dialect == MySql && rounded != quotient);
        Ok(rounded.into())
    }
}

/// At least 16 significant digits, as estimated from the operands' first digits in base 10,000.
fn postgres_quotient_scale(x: &BigDecimal, y: &BigDecimal) -> i64 {
    let leading = |number: &BigDecimal| {
        if number.is_zero() {
            return (0, BigDecimal::zero());
        }
        let weight = (number.digits() as i64 - number.fractional_digit_count() - 1).div_euclid(4);
        let shifted = number.abs() * BigDecimal::new(1.into(), 4 * weight);
        (weight, shifted.with_scale_round(0, RoundingMode::Down))
    };
    let ((x_weight, x_digit), (y_weight, y_digit)) = (leading(x), leading(y));
    let weight = x_weight - y_weight - i64::from(x_digit <= y_digit);
    (16 - 4 * weight).max(x.fractional_digit_count()).max(y.fractional_digit_count()).clamp(0, 1000)
}

fn bitwise(operator: &str, x: &Datum, y: &Datum) -> Outcome {
    match (operator, x, y) {
        ("&", Datum::Int(x), Datum::Int(y)) => Ok(Datum::Int(x & y)),
        ("|", Datum::Int(x), Datum::Int(y)) => Ok(Datum::Int(x | y)),
        // Engines differ in shifts that reach the sign of a narrow type.
        ("<<", Datum::Int(x @ 0..16), Datum::Int(y @ 0..4)) => Ok(Datum::Int(x << y)),
        (">>", Datum::Int(x), Datum::Int(y @ 0..8)) => Ok(Datum::Int(x >> y)),
        _ => unknown(),
    }
}

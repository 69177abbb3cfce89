//! Literals, as an engine types them.

use bigdecimal::ToPrimitive;
use jiff::civil::{Date, DateTime};
use sqlparser::ast;

use super::super::{At, Resolver};
use crate::Result;
use crate::eval::integer_range;
use crate::format::spelling::exact_number;
use crate::format::sql::tree::{Form, Term};
use crate::plan::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{BigDecimal, HUGE_INTEGER, NUMBER, Traits, Type, TypeKind, Value};

/// A number of up to this many digits is one DOUBLE to every engine.
const SURE_DIGITS: u64 = 15;

impl Resolver<'_> {
    pub(super) fn engine_value(&mut self, value: &ast::ValueWithSpan) -> Result<Term> {
        use ast::Value::*;
        match &value.value {
            Number(digits, _) => self.engine_number(digits, value),
            Null
            | Boolean(_)
            | Placeholder(_)
            | SingleQuotedString(_)
            | DoubleQuotedString(_)
            | DollarQuotedString(_)
            | EscapedStringLiteral(_)
            | UnicodeStringLiteral(_) => self.value(value),
            HexStringLiteral(digits) | SingleQuotedByteStringLiteral(digits)
                if digits.chars().all(|digit| digit.is_ascii_hexdigit()) =>
            {
                Ok(self.native(&value.to_string(), Traits::empty(), Type::UNKNOWN, &[]))
            }
            _ => Err(self.unsupported(value, "this kind of literal")),
        }
    }

    fn engine_number(&mut self, written: &str, at: At) -> Result<Term> {
        let text = written.replace('_', "");
        if text.starts_with('0') && text[1..].starts_with(['x', 'X', 'o', 'O', 'b', 'B']) {
            return match self.dialect {
                DuckDb => Err(self.unsupported(at, "a number that is not decimal")),
                Sqlite => Ok(self.native(written, Traits::empty(), Type::BIGINT, &[])),
                _ => Ok(self.native(written, Traits::empty(), Type::UNKNOWN, &[])),
            };
        }
        let is_whole = text.bytes().all(|byte| byte.is_ascii_digit());
        if is_whole && let Ok(integer) = text.parse() {
            return Ok(self.integer(integer));
        }
        let digits = text.bytes().filter(u8::is_ascii_digit).count() as i32;
        let is_real = match self.dialect {
            Postgres => false,
            Sqlite => !is_whole,
            _ => text.contains(['e', 'E']),
        };
        let fits = |number: &BigDecimal| {
            let (most, most_scale) = self.facts().decimal_digits;
            digits <= most && number.fractional_digit_count() <= most_scale.into()
        };
        let literal = match exact_number(&text).filter(fits) {
            _ if is_real => (text.parse().ok().filter(|number: &f64| number.is_finite()))
                .map(|number| (Value::Double(number), Type::DOUBLE)),
            Some(number) if is_whole && self.dialect == DuckDb => {
                Some((Value::Exact(number), HUGE_INTEGER))
            }
            Some(number) if !is_whole || self.dialect == Postgres => {
                let number = number.with_scale(number.fractional_digit_count().max(0));
                let scale = number.fractional_digit_count() as i32;
                let precision = digits.max(number.digits() as i32).max(scale);
                Some((Value::Exact(number), Type::decimal(precision, scale)))
            }
            _ => None,
        };
        Ok(match literal {
            // With a zero before its point, it would have another type, and another text.
            Some((_, ty)) if self.dialect == DuckDb && text.starts_with('.') => {
                self.native(written, Traits::empty(), ty, &[])
            }
            Some((value, ty)) => self.literal(value, ty),
            None => self.native(written, Traits::empty(), Type::UNKNOWN, &[]),
        })
    }

    /// `-term`, if `term` is a number.
    pub(super) fn negated_number(&mut self, term: Term) -> Option<Term> {
        let ty = self.ty(term);
        match &self.tree[term].form {
            Form::Literal(Value::Exact(number)) if ty.kind.is_integer() => {
                let negated = Value::Exact(-number);
                let fits = |n: i64| ty.precision().is_some() || integer_range(ty.kind).contains(&n);
                negated.as_i64().is_some_and(fits).then(|| self.literal(negated, ty))
            }
            Form::Literal(Value::Exact(number)) => Some(self.literal(Value::Exact(-number), ty)),
            Form::Literal(Value::Double(number)) => Some(self.literal(Value::Double(-number), ty)),
            _ => None,
        }
    }

    /// The literal that the engine makes of `term` beside a value of type `ty`, if `term` is a
    /// literal that it converts and the result is beyond doubt.
    pub(super) fn adapted(&mut self, term: Term, ty: Type) -> Option<Term> {
        let ty = ty.with_nullable(false);
        if !ty.is_modelled() {
            return None;
        }
        let value = match (&self.tree[term].form, self.written_string(term)) {
            (_, Some(text)) => match self.dialect {
                Postgres | DuckDb => parse(text, ty)?,
                MySql if ty.kind.is_datetime() => parse(text, ty)?,
                _ => return None,
            },
            (Form::Literal(Value::Exact(number)), _) if ty.kind == TypeKind::Double => {
                Value::Double(sure_double(number)?)
            }
            (Form::Literal(Value::Date(day)), _)
                if ty.kind == TypeKind::Timestamp && self.dialect != Sqlite =>
            {
                Value::Timestamp((*day).into())
            }
            _ => return None,
        };
        Some(self.literal(value, ty))
    }

    /// A real of SQLite's as an exact number that compares with all others as the real does.
    pub(super) fn real_as_exact(&mut self, term: Term) -> Option<Term> {
        let Form::Literal(Value::Double(real)) = self.tree[term].form else { return None };
        let text = format!("{real:?}");
        let number = exact_number(&text).filter(|number| number.digits() <= SURE_DIGITS)?;
        (!text.contains('e')).then(|| self.literal(Value::Exact(number), NUMBER))
    }
}

fn sure_double(number: &BigDecimal) -> Option<f64> {
    let is_sure = number.digits() <= SURE_DIGITS && number.fractional_digit_count().abs() <= 22;
    is_sure.then(|| number.to_plain_string().parse().ok())?
}

/// The value of type `ty` that `text` spells in the plainest way, if it has one with no rounding.
fn parse(text: &str, ty: Type) -> Option<Value> {
    let is_number = text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
    let number = || exact_number(text).filter(|_| is_number);
    Some(match ty.kind {
        TypeKind::Boolean => Value::Bool(text.parse().ok()?),
        TypeKind::Double => Value::Double(sure_double(&number()?).filter(|&n| n != 0.0)?),
        TypeKind::Decimal if ty.has_free_scale() => Value::Exact(number()?),
        TypeKind::Decimal => {
            let ((precision, scale), number) = (ty.digits(), number()?);
            let own = number.fractional_digit_count();
            let fits = number.digits() as i64 - own <= i64::from(precision - scale);
            (fits && own == i64::from(scale)).then_some(Value::Exact(number))?
        }
        TypeKind::Date => Value::Date(date(text)?),
        TypeKind::Timestamp => {
            let (day, clock) = text.split_once(' ').unwrap_or((text, "00:00:00"));
            let digits = clock.len().saturating_sub("00:00:00.".len()) as i32;
            let is_plain = clock.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte))
                && clock.get(5..6) == Some(":")
                && clock.get(6..8) < Some("60");
            let time = clock.parse().ok().filter(|_| is_plain && digits <= ty.digits().0)?;
            Value::Timestamp(DateTime::from_parts(date(day)?, time))
        }
        kind if kind.is_integer() && !text.contains('.') => {
            number()?.to_i64().filter(|whole| integer_range(kind).contains(whole))?.into()
        }
        _ => return None,
    })
}

fn date(text: &str) -> Option<Date> {
    let day: Date = text.parse().ok()?;
    (day.year() >= 1000 && day.to_string() == text).then_some(day)
}

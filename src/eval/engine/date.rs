//! An engine's functions and operators of dates and times.

use super::super::calendar::{DAY, HOUR, MINUTE, millis, parse, shift, timestamp};
use super::super::datetime::field;
use super::super::{Datum, Outcome};
use super::{Engine, Operand, unknown};
use crate::plan::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{BigDecimal, TypeKind};

impl Engine<'_> {
    pub(super) fn date_function(&self, name: &str, args: &[Operand]) -> Outcome {
        if let (Sqlite, "date" | "datetime", [only]) = (self.dialect, name, args) {
            return sqlite_moment(&only.value, if name == "date" { "%F" } else { "%F %T" });
        } else if !args.first().is_some_and(|first| first.ty.kind.is_datetime()) {
            return unknown();
        }
        match (name, args) {
            (
                "year" | "quarter" | "month" | "day" | "hour" | "minute" | "date" | "last_day"
                | "datediff" | "date_add" | "date_sub",
                _,
            ) if args.iter().any(|arg| arg.value.is_null()) => Ok(Datum::Null),
            ("year" | "quarter" | "month" | "day" | "hour" | "minute", [of]) => {
                self.extract(&name.to_uppercase(), of)
            }
            ("date", [of]) => Ok(Datum::Date(timestamp(&of.value)?.date())),
            ("last_day", [of]) => Ok(Datum::Date(timestamp(&of.value)?.date().last_of_month())),
            ("datediff", [end, start]) => days_between(&start.value, &end.value),
            ("date_add", [moment, span]) => self.date_arithmetic("+", moment, span),
            ("date_sub", [moment, span]) => self.date_arithmetic("-", moment, span),
            _ => unknown(),
        }
    }

    pub(super) fn extract(&self, unit: &str, of: &Operand) -> Outcome {
        let moment = timestamp(&of.value)?;
        match (unit, self.dialect) {
            ("SECOND", Postgres) => {
                let micros = i64::from(moment.second()) * 1_000_000
                    + i64::from(moment.subsec_nanosecond() / 1000);
                Ok(BigDecimal::new(micros.into(), 6).into())
            }
            ("YEAR" | "QUARTER" | "MONTH" | "DAY" | "HOUR" | "MINUTE" | "SECOND", _)
            | ("DOY" | "ISODOW" | "ISOYEAR" | "WEEK", Postgres | DuckDb) => field(unit, &of.value),
            ("DOW", Postgres | DuckDb) => {
                Ok(Datum::Int(moment.weekday().to_sunday_zero_offset().into()))
            }
            _ => unknown(),
        }
    }

    pub(super) fn date_arithmetic(&self, operator: &str, a: &Operand, b: &Operand) -> Outcome {
        let sign = sign(operator)?;
        match (&a.value, &b.value, self.ty.kind) {
            (Datum::Date(_), Datum::Date(_), _) if sign < 0 && self.dialect != MySql => {
                days_between(&b.value, &a.value)
            }
            (day @ Datum::Date(_), &Datum::Int(days), TypeKind::Date)
            | (&Datum::Int(days), day @ Datum::Date(_), TypeKind::Date) => {
                shift(day, days.saturating_mul(sign * DAY), TypeKind::IntervalDay, TypeKind::Date)
            }
            (moment, &Datum::Interval(length), kind) if kind.is_datetime() => {
                shift(moment, length.saturating_mul(sign), b.ty.kind, kind)
            }
            _ => unknown(),
        }
    }

    /// MySQL's `moment + INTERVAL count unit`.
    pub(super) fn add_units(
        &self,
        operator: &str,
        moment: &Operand,
        count: &Operand,
        unit: &str,
    ) -> Outcome {
        let (length, span) = match unit {
            "YEAR" => (12, TypeKind::IntervalMonth),
            "MONTH" => (1, TypeKind::IntervalMonth),
            "DAY" => (DAY, TypeKind::IntervalDay),
            "HOUR" => (HOUR, TypeKind::IntervalHour),
            "MINUTE" => (MINUTE, TypeKind::IntervalMinute),
            _ => return unknown(),
        };
        match count.value {
            Datum::Int(count) if self.ty.kind.is_datetime() => shift(
                &moment.value,
                count.saturating_mul(sign(operator)? * length),
                span,
                self.ty.kind,
            ),
            _ => unknown(),
        }
    }
}

fn sqlite_moment(value: &Datum, format: &str) -> Outcome {
    if value.is_null() {
        return Ok(Datum::Null);
    }
    let is_padded = |text: &&str| text.get(7..8) == Some("-") && matches!(text.len(), 10 | 19);
    let moment =
        Some(value.text()?).filter(is_padded).and_then(|text| parse(text, TypeKind::Timestamp));
    moment.map_or_else(unknown, |moment| Ok(moment.strftime(format).to_string().into()))
}

fn sign(operator: &str) -> Outcome<i64> {
    match operator {
        "+" => Ok(1),
        "-" => Ok(-1),
        _ => unknown(),
    }
}

fn days_between(start: &Datum, end: &Datum) -> Outcome {
    Ok(Datum::Int(millis(end)?.div_euclid(DAY) - millis(start)?.div_euclid(DAY)))
}

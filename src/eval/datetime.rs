//! The functions of dates, times and intervals.

use jiff::civil::DateTime;

use super::calendar::{
    DAY, HOUR, MINUTE, SECOND, add_months, from_millis, millis, of_kind, shift, timestamp,
};
use super::call::{Call, Strict, exactly};
use super::{Datum, Failure, Outcome};
use crate::plan::Func;

pub(super) fn function(call: &Call<'_>) -> Option<Strict> {
    Some(match call.func {
        Func::Extract => extract,
        Func::Floor | Func::Ceil => round,
        Func::LastDay => {
            |_, args| Ok(Datum::Date(timestamp(&exactly::<1>(args)?[0])?.date().last_of_month()))
        }
        _ => return None,
    })
}

pub(super) fn arithmetic(call: &Call<'_>, args: &[Datum]) -> Outcome {
    let sign = if matches!(call.func, Func::Add | Func::DatetimeAdd) { 1 } else { -1 };
    match args {
        [point, Datum::Interval(length)] => {
            shift(point, length.saturating_mul(sign), call.arg_type(1).kind, call.ty.kind)
        }
        [Datum::Interval(length), point] => {
            shift(point, *length, call.arg_type(0).kind, call.ty.kind)
        }
        [end, start, ..] if sign < 0 && call.ty.kind.is_month_interval() => {
            Ok(Datum::Interval(months_between(timestamp(start)?, timestamp(end)?)))
        }
        [end, start, ..] if sign < 0 && call.ty.kind.is_interval() => {
            Ok(Datum::Interval(millis(end)? - millis(start)?))
        }
        _ => Err(Failure::ill_typed()),
    }
}

/// The whole months from `start` to `end`.
fn months_between(start: DateTime, end: DateTime) -> i64 {
    if end < start {
        return -months_between(end, start);
    }
    let month = |point: DateTime| i64::from(point.year()) * 12 + i64::from(point.month());
    let months = month(end) - month(start);
    months - i64::from(add_months(start, months).is_none_or(|reached| reached > end))
}

fn unknown_unit(unit: &str) -> Failure {
    Failure::unsupported(format!("the time unit {unit} here"))
}

fn extract(call: &Call<'_>, args: &[Datum]) -> Outcome {
    let [unit, value] = exactly(args)?;
    let unit = unit.text()?;
    if let Datum::Interval(length) = value {
        return Ok(Datum::Int(match (unit, call.arg_type(1).kind.is_month_interval()) {
            ("YEAR", true) => length / 12,
            ("MONTH", true) => length % 12,
            ("DAY", false) => length / DAY,
            ("HOUR", false) => length % DAY / HOUR,
            ("MINUTE", false) => length % HOUR / MINUTE,
            ("SECOND", false) => length % MINUTE / SECOND,
            _ => return Err(unknown_unit(unit)),
        }));
    }
    field(unit, value)
}

pub(super) fn field(unit: &str, value: &Datum) -> Outcome {
    let point = timestamp(value)?;
    let year = i64::from(point.year());
    let of_minute = millis(value)?.rem_euclid(MINUTE);
    Ok(Datum::Int(match unit {
        "MILLENNIUM" => (year + 999) / 1000,
        "CENTURY" => (year + 99) / 100,
        "DECADE" => year / 10,
        "YEAR" => year,
        "ISOYEAR" => point.date().iso_week_date().year().into(),
        "QUARTER" => ((point.month() + 2) / 3).into(),
        "MONTH" => point.month().into(),
        "WEEK" => point.date().iso_week_date().week().into(),
        "DAY" => point.day().into(),
        "DOY" => point.day_of_year().into(),
        "DOW" => point.weekday().to_sunday_one_offset().into(),
        "ISODOW" => point.weekday().to_monday_one_offset().into(),
        "HOUR" => point.hour().into(),
        "MINUTE" => point.minute().into(),
        "SECOND" => point.second().into(),
        "MILLISECOND" => of_minute,
        "MICROSECOND" => of_minute * 1000,
        "NANOSECOND" => of_minute * 1_000_000,
        "EPOCH" => millis(value)? / SECOND,
        _ => return Err(unknown_unit(unit)),
    }))
}

/// FLOOR or CEIL to a unit.
fn round(call: &Call<'_>, args: &[Datum]) -> Outcome {
    let [value, unit] = exactly(args)?;
    let (point, now, up) = (timestamp(value)?, millis(value)?, call.func == Func::Ceil);
    let to_months = |months: i8| {
        let floor = DateTime::constant(
            point.year(),
            (point.month() - 1) / months * months + 1,
            1,
            0,
            0,
            0,
            0,
        );
        of_kind(
            add_months(floor, if up && floor < point { months.into() } else { 0 }),
            call.ty.kind,
        )
    };
    let to_length = |length: i64, origin: i64| {
        let floor = now - (now - origin).rem_euclid(length);
        from_millis(if up && floor < now { floor + length } else { floor }, call.ty.kind)
    };
    match unit.text()? {
        "YEAR" => to_months(12),
        "QUARTER" => to_months(3),
        "MONTH" => to_months(1),
        // Weeks start on Sunday, as 4 January 1970 was.
        "WEEK" => to_length(7 * DAY, 3 * DAY),
        "DAY" => to_length(DAY, 0),
        "HOUR" => to_length(HOUR, 0),
        "MINUTE" => to_length(MINUTE, 0),
        "SECOND" => to_length(SECOND, 0),
        "MILLISECOND" => to_length(1, 0),
        unit => Err(unknown_unit(unit)),
    }
}

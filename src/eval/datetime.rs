//! Dates, times and intervals.

use itertools::Itertools;
use jiff::civil::{Date, DateTime, Time};
use jiff::{SignedDuration, Span};

use super::function::{Call, Strict, exactly};
use super::{Datum, Failure, Outcome};
use crate::plan::{Func, Type, TypeKind};

pub(super) const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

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

/// The length of each field of an interval type, largest first.
fn units(kind: TypeKind) -> &'static [i64] {
    use TypeKind::*;
    match kind {
        IntervalYear => &[12],
        IntervalYearMonth => &[12, 1],
        IntervalDay => &[DAY],
        IntervalDayHour => &[DAY, HOUR],
        IntervalDayMinute => &[DAY, HOUR, MINUTE],
        IntervalDaySecond => &[DAY, HOUR, MINUTE, SECOND],
        IntervalHour => &[HOUR],
        IntervalHourMinute => &[HOUR, MINUTE],
        IntervalHourSecond => &[HOUR, MINUTE, SECOND],
        IntervalMinute => &[MINUTE],
        IntervalMinuteSecond => &[MINUTE, SECOND],
        IntervalSecond => &[SECOND],
        _ => &[1],
    }
}

/// The months or milliseconds in the largest unit of an interval.
pub(crate) fn first_unit(kind: TypeKind) -> i64 {
    units(kind).first().copied().unwrap_or(1)
}

/// The months or milliseconds in the smallest field of an interval type.
pub(crate) fn last_unit(kind: TypeKind) -> i64 {
    units(kind).last().copied().unwrap_or(1)
}

pub(super) fn interval_text(length: i64, ty: Type) -> String {
    let (last, mut text) = (last_unit(ty.kind), String::from(if length < 0 { "-" } else { "+" }));
    let mut rest = length.saturating_abs();
    if last > SECOND {
        rest = rest.saturating_add(last / 2);
    }
    for (position, &unit) in units(ty.kind).iter().enumerate() {
        text += &match (position, unit) {
            (0, _) => format!("{}", rest / unit),
            (_, 1) => format!("-{rest:02}"),
            (_, HOUR) => format!(" {:02}", rest / unit),
            _ => format!(":{:02}", rest / unit),
        };
        rest %= unit;
    }
    let places = ty.scale().unwrap_or(6).clamp(0, 9) as usize;
    if last == SECOND && places > 0 {
        text += &format!(".{:09}", rest * 1_000_000)[..=places];
    }
    text
}

/// Reads `2020-01-31`, `12:00:00.5` or both, as `kind` asks.
pub(super) fn parse(text: &str, kind: TypeKind) -> Option<DateTime> {
    let text = text.trim();
    let (date, time) = match kind {
        TypeKind::Date => (text, "0:0:0"),
        TypeKind::Time => ("1970-1-1", text),
        _ => text.split_once(' ').unwrap_or((text, "0:0:0")),
    };
    let (time, fraction) = time.trim().split_once('.').unwrap_or((time.trim(), "0"));
    let (year, month, day) = date.split('-').collect_tuple()?;
    let (hour, minute, second) = time.split(':').collect_tuple()?;
    if ![year, month, day, hour, minute, second, fraction]
        .concat()
        .bytes()
        .all(|b| b.is_ascii_digit())
    {
        return None;
    }
    let small = |digits: &str| digits.parse::<i8>().ok();
    let date = Date::new(year.parse().ok().filter(|&year| year > 0)?, small(month)?, small(day)?);
    let nanos = format!("{fraction:0<9.9}").parse().ok()?;
    let time = Time::new(small(hour)?, small(minute)?, small(second)?, nanos);
    Some(DateTime::from_parts(date.ok()?, time.ok()?))
}

fn timestamp(value: &Datum) -> Outcome<DateTime> {
    match value {
        Datum::Date(date) => Ok((*date).into()),
        Datum::Time(time) => Ok(DateTime::from_parts(EPOCH.date(), *time)),
        Datum::Timestamp(timestamp) => Ok(*timestamp),
        _ => Err(Failure::ill_typed()),
    }
}

/// The milliseconds from the start of 1970, or from midnight.
pub(crate) fn millis(value: &Datum) -> Outcome<i64> {
    Ok(timestamp(value)?.duration_since(EPOCH).as_millis() as i64)
}

/// The inverse of [`millis`].
pub(crate) fn from_millis(millis: i64, kind: TypeKind) -> Outcome {
    of_kind(EPOCH.checked_add(SignedDuration::from_millis(millis)).ok(), kind)
}

fn of_kind(timestamp: Option<DateTime>, kind: TypeKind) -> Outcome {
    let timestamp = timestamp.filter(|timestamp| timestamp.year() > 0).ok_or(Failure::Overflow)?;
    Ok(match kind {
        TypeKind::Date => Datum::Date(timestamp.date()),
        TypeKind::Time | TypeKind::TimeLocalZone | TypeKind::TimeZone => {
            Datum::Time(timestamp.time())
        }
        _ => Datum::Timestamp(timestamp),
    })
}

fn add_months(timestamp: DateTime, months: i64) -> Option<DateTime> {
    timestamp.checked_add(Span::new().try_months(months).ok()?).ok()
}

/// A point in time, moved by an interval of the given kind.
pub(super) fn shift(point: &Datum, length: i64, interval: TypeKind, to: TypeKind) -> Outcome {
    if interval.is_month_interval() {
        return of_kind(add_months(timestamp(point)?, length), to);
    }
    let length = if to == TypeKind::Date { length / DAY * DAY } else { length };
    from_millis(millis(point)?.saturating_add(length), to)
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

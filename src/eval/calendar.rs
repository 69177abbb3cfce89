//! Dates, times and intervals as values: their units, their text, and moving along them.

use itertools::Itertools;
use jiff::civil::{Date, DateTime, Time};
use jiff::{SignedDuration, Span};

use super::{Datum, Failure, Outcome};
use crate::plan::{Type, TypeKind};

pub(super) const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
pub(super) const SECOND: i64 = 1000;
pub(super) const MINUTE: i64 = 60 * SECOND;
pub(super) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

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

pub(super) fn timestamp(value: &Datum) -> Outcome<DateTime> {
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

/// As [`millis`], with every digit.
pub(crate) fn nanos(value: &Datum) -> Outcome<i128> {
    Ok(timestamp(value)?.duration_since(EPOCH).as_nanos())
}

pub(crate) fn from_nanos(nanos: i128, kind: TypeKind) -> Outcome {
    let span = SignedDuration::try_from_nanos_i128(nanos);
    of_kind(span.and_then(|span| EPOCH.checked_add(span).ok()), kind)
}

pub(super) fn of_kind(timestamp: Option<DateTime>, kind: TypeKind) -> Outcome {
    let timestamp = timestamp.filter(|timestamp| timestamp.year() > 0).ok_or(Failure::Overflow)?;
    Ok(match kind {
        TypeKind::Date => Datum::Date(timestamp.date()),
        TypeKind::Time | TypeKind::TimeLocalZone | TypeKind::TimeZone => {
            Datum::Time(timestamp.time())
        }
        _ => Datum::Timestamp(timestamp),
    })
}

pub(super) fn add_months(timestamp: DateTime, months: i64) -> Option<DateTime> {
    timestamp.checked_add(Span::new().try_months(months).ok()?).ok()
}

/// A point in time, moved by an interval of the given kind.
pub(super) fn shift(point: &Datum, length: i64, interval: TypeKind, to: TypeKind) -> Outcome {
    if interval.is_month_interval() {
        return of_kind(add_months(timestamp(point)?, length), to);
    }
    let length = if to == TypeKind::Date { length / DAY * DAY } else { length };
    of_kind(timestamp(point)?.checked_add(SignedDuration::from_millis(length)).ok(), to)
}

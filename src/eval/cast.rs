//! Conversions between types.

use std::ops::RangeInclusive;

use bigdecimal::{RoundingMode, ToPrimitive, Zero};
use jiff::civil::{DateTime, Time};

use super::datum::bounded_length;
use super::{Datum, Failure, Outcome, calendar};
use crate::plan::{BigDecimal, Graph, Type, TypeDetail, TypeKind};
use crate::util::deep;

const OUT_OF_RANGE: Failure = Failure::Error("a cast of a value that is out of range");
pub(super) const INVALID_TEXT: Failure = Failure::Error("a cast of a string that is not valid");

/// Whose arithmetic to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    /// Every result has its declared type, or is an overflow.
    Sql,
    /// As Calcite's generated code: only casts rescale decimals.
    Java,
}

pub(crate) fn integer_range(kind: TypeKind) -> RangeInclusive<i64> {
    let shift = match kind {
        TypeKind::TinyInt => 56,
        TypeKind::SmallInt => 48,
        TypeKind::Integer => 32,
        _ => 0,
    };
    i64::MIN >> shift..=i64::MAX >> shift
}

/// `value` in the form of a type of its own family, as a CASE or a UNION needs it.
pub(super) fn conform(graph: &Graph, value: Datum, to: Type, arithmetic: Arithmetic) -> Outcome {
    let converted = match (&value, to.kind) {
        (Datum::Int(_) | Datum::Decimal(_), TypeKind::Decimal)
            if arithmetic == Arithmetic::Java =>
        {
            return Ok(value);
        }
        (Datum::Int(_) | Datum::Decimal(_) | Datum::Double(_), kind) if kind.is_numeric() => {
            to_number(&value, to)
        }
        (Datum::Text(text), TypeKind::Char) if arithmetic == Arithmetic::Sql => {
            let length = text.chars().count() as i32;
            fit_text(text, to.with_precision(to.precision().unwrap_or(0).max(length)))
        }
        (Datum::Date(_), TypeKind::Timestamp) => to_datetime(&value, to),
        (Datum::List(items), _) => {
            let types = part_types(graph, to, items.len());
            let part = |(item, ty): (&Datum, _)| conform(graph, item.clone(), ty, arithmetic);
            match graph.type_table().detail(to) {
                None | Some(TypeDetail::Entry(..)) => return Ok(value),
                _ => deep(|| items.iter().zip(types).map(part).collect()),
            }
        }
        _ => return Ok(value),
    };
    converted.map_err(|failure| if failure == OUT_OF_RANGE { Failure::Overflow } else { failure })
}

/// The type of each item of a ROW, ARRAY or MULTISET that has `count`.
pub(super) fn part_types(graph: &Graph, ty: Type, count: usize) -> Vec<Type> {
    let mut types = match graph.type_table().detail(ty) {
        Some(TypeDetail::Fields(fields)) => fields.iter().map(|field| field.ty).collect(),
        Some(&TypeDetail::Element(element)) => vec![element; count],
        _ => Vec::new(),
    };
    types.resize(count, Type::UNKNOWN);
    types
}

pub(crate) fn cast(graph: &Graph, value: &Datum, from: Type, to: Type) -> Outcome {
    use TypeKind::*;
    match (value, to.kind) {
        (Datum::Null, _) | (_, Any) => Ok(value.clone()),
        (_, kind) if from.equals_sans_nullability(to) && kind != Decimal => Ok(value.clone()),
        (Datum::Bool(_), Boolean) => Ok(value.clone()),
        (Datum::Text(text), Boolean) => {
            match text.trim_matches(' ').to_ascii_uppercase().as_str() {
                "TRUE" => Ok(Datum::Bool(true)),
                "FALSE" => Ok(Datum::Bool(false)),
                _ => Err(INVALID_TEXT),
            }
        }
        (_, Boolean) => Ok(Datum::Bool(!value.exact()?.is_zero())),
        (_, Char | Varchar) => fit_text(&to_text(value, from)?, to),
        (Datum::Bytes(bytes), Binary | Varbinary) => fit_bytes(bytes.to_vec(), to),
        (Datum::Text(text), Binary | Varbinary) if text.is_ascii() => {
            fit_bytes(text.as_bytes().to_vec(), to)
        }
        (Datum::Text(text), kind) if kind.is_numeric() => to_number(&parse_number(text, kind)?, to),
        (Datum::Interval(length), kind) if kind.is_numeric() => {
            let units = BigDecimal::from(*length) / calendar::last_unit(from.kind);
            to_number(&units.into(), to)
        }
        (_, kind) if kind.is_numeric() => to_number(value, to),
        (Datum::Interval(_), kind) if kind.is_interval() => Ok(value.clone()),
        (Datum::Int(count), kind) if kind.is_interval() => {
            count.checked_mul(calendar::last_unit(kind)).map(Datum::Interval).ok_or(OUT_OF_RANGE)
        }
        (_, Date | Time | Timestamp) if !has_zone(from.kind) => to_datetime(value, to),
        (Datum::List(items), Row | Array | Multiset) => {
            let [from, to] = [from, to].map(|ty| part_types(graph, ty, items.len()));
            let parts = itertools::izip!(items.iter(), from, to);
            deep(|| parts.map(|(item, from, to)| cast(graph, item, from, to)).collect())
        }
        _ => Err(unknown_cast(from, to)),
    }
}

fn has_zone(kind: TypeKind) -> bool {
    kind.is_datetime() && !matches!(kind, TypeKind::Date | TypeKind::Time | TypeKind::Timestamp)
}

fn unknown_cast(from: Type, to: Type) -> Failure {
    Failure::unsupported(format!("a cast from {} to {}", from.kind.name(), to.kind.name()))
}

fn to_number(value: &Datum, to: Type) -> Outcome {
    match (value, to.kind) {
        (_, TypeKind::Real) => Ok(Datum::Double(f64::from(value.double()? as f32))),
        (_, TypeKind::Float | TypeKind::Double) => Ok(Datum::Double(value.double()?)),
        _ if to.has_free_scale() => Ok(value.clone()),
        (_, TypeKind::Decimal) => {
            let (number, scale) = (value.exact()?, i64::from(to.scale().unwrap_or(0)));
            let whole_digits = number.digits() as i64 - number.fractional_digit_count();
            let room = to.precision().map_or(i64::MAX, |precision| i64::from(precision) - scale);
            if whole_digits > room && !number.is_zero() {
                return Err(OUT_OF_RANGE);
            }
            Ok(number.with_scale_round(scale, RoundingMode::Down).into())
        }
        (Datum::Int(number), kind) if integer_range(kind).contains(number) => Ok(value.clone()),
        (_, kind) => {
            let number = value.exact()?.with_scale_round(0, RoundingMode::Down).to_i64();
            number.filter(|n| integer_range(kind).contains(n)).map(Datum::Int).ok_or(OUT_OF_RANGE)
        }
    }
}

fn parse_number(text: &str, kind: TypeKind) -> Outcome {
    let text = text.trim_matches(|c| c <= ' ');
    if kind.is_integer() {
        return text.parse().map(Datum::Int).map_err(|_| INVALID_TEXT);
    }
    // Unlike the decimal parser, this one refuses digit separators.
    let approximate = text.parse::<f64>().ok().filter(|n| n.is_finite()).ok_or(INVALID_TEXT)?;
    if kind.is_approximate() || approximate == 0.0 {
        return Ok(Datum::Double(approximate));
    }
    text.parse::<BigDecimal>().map(Datum::from).map_err(|_| INVALID_TEXT)
}

fn to_datetime(value: &Datum, to: Type) -> Outcome {
    let timestamp = match (value, to.kind) {
        (Datum::Text(text), kind) => calendar::parse(text, kind).ok_or(INVALID_TEXT)?,
        (Datum::Timestamp(timestamp), _) => *timestamp,
        (Datum::Date(date), TypeKind::Date | TypeKind::Timestamp) => DateTime::from(*date),
        (Datum::Time(time), TypeKind::Time) => DateTime::from_parts(calendar::EPOCH.date(), *time),
        _ => return Err(Failure::unsupported(format!("this cast to {}", to.kind.name()))),
    };
    let time = timestamp.time();
    let unit = 10_i32.pow(9 - to.precision().unwrap_or(0).min(9) as u32);
    let fraction = time.subsec_nanosecond() / unit * unit;
    let time = Time::constant(time.hour(), time.minute(), time.second(), fraction);
    Ok(match to.kind {
        TypeKind::Date => Datum::Date(timestamp.date()),
        TypeKind::Time => Datum::Time(time),
        _ => Datum::Timestamp(DateTime::from_parts(timestamp.date(), time)),
    })
}

/// A value as a cast to VARCHAR writes it.
fn to_text(value: &Datum, from: Type) -> Outcome<String> {
    Ok(match value {
        _ if has_zone(from.kind) => return Err(unknown_cast(from, Type::new(TypeKind::Varchar))),
        Datum::Text(text) => text.to_string(),
        Datum::Bool(value) => if *value { "TRUE" } else { "FALSE" }.into(),
        Datum::Int(number) => number.to_string(),
        Datum::Decimal(number) => {
            let text = number.to_plain_string();
            match text.split_once("0.") {
                Some((sign @ ("" | "-"), fraction)) => format!("{sign}.{fraction}"),
                _ => text,
            }
        }
        Datum::Double(number) if from.kind == TypeKind::Real => java_text(*number as f32),
        Datum::Double(number) => java_text(*number),
        Datum::Date(date) => date.to_string(),
        Datum::Time(time) => time.strftime("%H:%M:%S").to_string(),
        Datum::Timestamp(timestamp) => timestamp.strftime("%Y-%m-%d %H:%M:%S").to_string(),
        Datum::Interval(length) => calendar::interval_text(*length, from),
        _ => return Err(unknown_cast(from, Type::new(TypeKind::Varchar))),
    })
}

/// As Java's `Double.toString`, but for Calcite's spelling of zero.
fn java_text(number: impl Into<f64> + Copy + std::fmt::Debug + std::fmt::UpperExp) -> String {
    match number.into().abs() {
        0.0 => "0E0".into(),
        1e-3..1e7 => format!("{number:?}"),
        _ => match format!("{number:E}") {
            text if text.contains('.') => text,
            text => text.replace('E', ".0E").replace("inf", "Infinity"),
        },
    }
}

/// Cuts a string to its type's length, and pads it if that is fixed.
pub(super) fn fit_text(text: &str, to: Type) -> Outcome {
    let Some(length) = to.precision() else { return Ok(text.into()) };
    let padding = if to.kind == TypeKind::Char { bounded_length(length.into())? } else { 0 };
    let chars = text.chars().chain(std::iter::repeat_n(' ', padding));
    Ok(chars.take(length as usize).collect::<String>().into())
}

fn fit_bytes(mut bytes: Vec<u8>, to: Type) -> Outcome {
    match to.precision() {
        Some(length) if to.kind == TypeKind::Binary => {
            bytes.resize(bounded_length(length.into())?, 0)
        }
        Some(length) => bytes.truncate(length as usize),
        None => {}
    }
    Ok(Datum::Bytes(bytes.into()))
}

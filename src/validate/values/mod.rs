//! Single values: plain ones, odd ones, and those near another.

mod opaque;

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;

pub(super) use self::opaque::{is_opaque, opaque_value};
use crate::eval::{DAY, Datum, cast, from_millis, integer_range, last_unit, millis};
use crate::plan::{BigDecimal, Dialect, Graph, Type, TypeDetail, TypeKind};

/// The most constants that are combined in pairs.
const MAX_COMBINED: usize = 5;
/// The start of 2020.
const START: i64 = 18_262 * DAY;

/// `value` as one of type `ty`, if it can be cast to that.
pub(super) fn as_type(graph: &Graph, value: &Datum, ty: Type) -> Option<Datum> {
    let is_sqlite = graph.dialect() == Dialect::Sqlite;
    match ty.kind {
        _ if value.is_null() => Some(Datum::Null),
        // Such a column of SQLite keeps any text that does not look like a number.
        _ if is_opaque(graph, ty) => match value {
            Datum::Int(_) if is_sqlite => Some(value.clone()),
            Datum::Text(text) if is_sqlite && text.trim().parse::<f64>().is_err() => {
                Some(value.clone())
            }
            _ => None,
        },
        _ if let Some(labels) = labels(graph, ty) => value
            .text()
            .is_ok_and(|text| labels.iter().any(|it| **it == *text))
            .then(|| value.clone()),
        // SQLite stores a whole number as an integer, and any other as a real.
        _ if ty.has_free_scale() && is_sqlite => {
            let whole = value.integer().ok().map(Datum::Int).filter(|whole| whole == value);
            whole.or_else(|| value.double().ok().filter(|it| it.is_finite()).map(Datum::Double))
        }
        _ if ty.has_free_scale() => value.exact().ok().map(|number| number.into_owned().into()),
        TypeKind::TimestampLocalZone | TypeKind::TimestampZone => {
            as_type(graph, value, Type::new(TypeKind::Timestamp))
        }
        _ => cast(graph, value, Type::UNKNOWN, ty).ok(),
    }
}

fn labels(graph: &Graph, ty: Type) -> Option<&[Arc<str>]> {
    match graph.type_table().detail(ty)? {
        TypeDetail::Enumeration(_, labels) => Some(labels),
        _ => None,
    }
}

/// The values of a type in an order that starts with the plainest.
pub(super) fn nth_value(graph: &Graph, ty: Type, number: i64) -> Datum {
    let value = match ty.kind {
        TypeKind::Null => Datum::Null,
        _ if is_opaque(graph, ty) => {
            let unknown = if ty.nullable { Datum::Null } else { Datum::Int(number) };
            return opaque_value(graph, ty, number).unwrap_or(unknown);
        }
        _ if let Some(labels) = labels(graph, ty) => {
            let position = number.rem_euclid(labels.len().max(1) as i64) as usize;
            return labels.get(position).cloned().map_or(Datum::Null, Datum::Text);
        }
        TypeKind::Boolean => Datum::Bool(number % 2 != 0),
        TypeKind::Char | TypeKind::Varchar | TypeKind::Binary | TypeKind::Varbinary => match number
        {
            -2 => "".into(),
            -1 => "A".into(),
            3 => "ab".into(),
            5 => "a ".into(),
            0..26 => char::from(b'a' + number as u8).to_string().into(),
            _ => number.to_string().into(),
        },
        // Later values also differ in month, year and time of day.
        kind if kind.is_datetime() => {
            let step = if number.abs() > 2 { 130 * DAY + 3_723_000 } else { DAY + 1000 };
            return from_millis(START + number * step, kind).unwrap_or(Datum::Null);
        }
        kind if kind.is_interval() => Datum::Interval(number * last_unit(kind)),
        kind if kind.is_numeric() && !kind.is_integer() && number.abs() > 1 => {
            BigDecimal::new((number * 75).into(), 2).into()
        }
        kind if kind.is_numeric() => Datum::Int(number),
        _ => return Datum::Int(number),
    };
    as_type(graph, &value, ty).or_else(|| as_type(graph, &Datum::Int(0), ty)).unwrap_or(value)
}

/// The values of type `ty` on either side of a constant, and those that a function may turn into it.
pub(super) fn neighbours(value: &Datum, ty: Type) -> Vec<Datum> {
    if let Datum::Text(text) = value
        && ty.kind.is_character()
    {
        let matching = ["", "x"].map(|filler| text.replace('%', filler).replace('_', "y"));
        let shorter = text.chars().dropping_back(1).collect();
        let others = [
            shorter,
            format!("{text}a"),
            format!("a{text}"),
            text.to_lowercase(),
            text.to_uppercase(),
        ];
        return matching.into_iter().chain(others).map(Datum::from).collect();
    }
    if ty.kind.is_datetime() {
        let of_year = |year: i64| {
            let year =
                jiff::civil::Date::new(year.try_into().ok().filter(|&year| year > 1000)?, 1, 1);
            millis(&Datum::Date(year.ok()?)).ok()
        };
        let Some(point) = millis(value).ok().or_else(|| of_year(value.integer().ok()?)) else {
            return Vec::new();
        };
        let steps = [-DAY, -1000, 0, 1000, DAY / 2, DAY, 31 * DAY, 366 * DAY];
        return steps.into_iter().flat_map(|step| from_millis(point + step, ty.kind)).collect();
    }
    let parsed = value.text().ok().and_then(|text| text.trim().parse::<i64>().ok()).map(Datum::Int);
    let Ok(number) = parsed.as_ref().unwrap_or(value).exact() else { return Vec::new() };
    let scale = match ty.has_free_scale() {
        true => number.fractional_digit_count().max(0) + 1,
        false => ty.scale().unwrap_or(ty.kind.is_approximate().into()).into(),
    };
    let least = BigDecimal::new(1.into(), scale);
    let steps = [least.clone(), -least, 1.into(), (-1).into()];
    let mut values = steps.into_iter().map(|step| Datum::from(&*number + step)).collect_vec();
    // The number may be a length, as in SUBSTR.
    if let (true, Ok(length @ 1..=300)) = (ty.kind.is_character(), value.integer()) {
        values.push(('a'..='z').cycle().take(length as usize + 1).collect::<String>().into());
    }
    values.push(if ty.kind.is_character() {
        format!("0{number}").into()
    } else {
        (-&*number).into()
    });
    values
}

/// The values that arithmetic on one constant turns into another: `x + 5 = 47` wants 42.
pub(super) fn combinations(constants: &[&Datum]) -> Vec<Datum> {
    let numbers =
        constants.iter().rev().flat_map(|value| value.exact()).take(MAX_COMBINED).collect_vec();
    let pairs = numbers.iter().cartesian_product(&numbers).filter(|(a, b)| a != b);
    let results = pairs.flat_map(|(a, b)| {
        let quotient = (!bigdecimal::Zero::is_zero(&**b)).then(|| (&**a / &**b).with_scale(3));
        [&**a + &**b, &**a - &**b, &**a * &**b].into_iter().chain(quotient)
    });
    results.map(Datum::from).collect()
}

/// The distance between successive values of a type, in milliseconds if they are times.
pub(super) fn tick(ty: Type) -> f64 {
    match ty.kind {
        TypeKind::Date => DAY as f64,
        kind if kind.is_datetime() => 1000.0,
        // Sums of quarters are exact, so the order in which they are added does not show.
        kind if kind.is_approximate() || ty.has_free_scale() => 0.25,
        _ => 0.1_f64.powi(ty.scale().unwrap_or(0)),
    }
}

/// The value so many [ticks](tick) after `value`, if its type has one.
pub(super) fn moved(graph: &Graph, value: &Datum, ty: Type, ticks: i64) -> Option<Datum> {
    let moved = match value {
        Datum::Text(text) => format!("{text}{ticks}").into(),
        Datum::Double(number) => Datum::Double(number + ticks as f64 * tick(ty)),
        _ if ty.kind.is_datetime() => {
            let length = ticks.checked_mul(tick(ty) as i64)?;
            let point = from_millis(millis(value).ok()?.checked_add(length)?, ty.kind).ok();
            return point.filter(|point| millis(point).is_ok_and(|at| at.abs() < 300_000 * DAY));
        }
        _ if ty.has_free_scale() => {
            (&*value.exact().ok()? + BigDecimal::new(ticks.checked_mul(25)?.into(), 2)).into()
        }
        _ => {
            let length = BigDecimal::new(ticks.into(), ty.scale().unwrap_or(0).into());
            (&*value.exact().ok()? + length).into()
        }
    };
    as_type(graph, &moved, ty)
}

/// A value of the sort that plain ones leave out: of more digits, longer, or at a month's end.
/// Strings are made of pieces of `constants`.
pub(super) fn odd(graph: &Graph, ty: Type, constants: &[Datum], rng: &mut Rng) -> Option<Datum> {
    if labels(graph, ty).is_some() || is_opaque(graph, ty) {
        return Some(nth_value(graph, ty, rng.i64(0..60))).filter(|value| !value.is_null());
    }
    let has_nan = matches!(graph.dialect(), Dialect::Postgres | Dialect::DuckDb);
    if ty.kind.is_approximate() && has_nan && rng.u8(..4) == 0 {
        return rng
            .choice([f64::NAN, f64::NAN, f64::INFINITY, f64::NEG_INFINITY])
            .map(Datum::Double);
    }
    if ty.kind == TypeKind::BigInt && graph.dialect().is_engine() && rng.u8(..8) == 0 {
        return Some(Datum::Int(rng.choice([1, -1])? * (rng.i64(0..3) + (1 << 32))));
    }
    if ty.kind.is_character() {
        let text = match rng.u8(..6) {
            0 => ('a'..='z')
                .cycle()
                .take(rng.usize(..=ty.precision().unwrap_or(12).min(40) as usize))
                .collect(),
            1 => rng.choice(["0", "00", "1", "01", "10", "9", "-1"])?.into(),
            _ => (0..rng.u8(1..=4)).fold(String::new(), |text, _| edited(&text, constants, rng)),
        };
        return as_type(graph, &text.into(), ty);
    }
    if ty.kind.is_datetime() {
        let month = jiff::civil::date(rng.i16(2019..=2021), rng.i8(1..=12), 1);
        let day = rng.choice([month, month.last_of_month()])?;
        let point = millis(&Datum::Date(day)).ok()? - rng.choice([0, 0, 1, 2, 14])? * DAY;
        let second = rng.i64(0..DAY / 1000);
        let has_fraction = ty.precision().is_some_and(|digits| digits > 0) && rng.u8(..3) == 0;
        let time =
            1000 * rng.choice([0, second, second, DAY / 1000 - 1])? + 700 * i64::from(has_fraction);
        return from_millis(point + time, ty.kind).ok();
    }
    let size = rng.choice([12, 12, 120, 1200]).filter(|_| ty.kind.is_numeric())?;
    moved(graph, &nth_value(graph, ty, 0), ty, rng.i64(-size / 2..=size))
}

/// `text` with a character fewer, in another case, or with a piece added.
pub(super) fn edited(text: &str, constants: &[Datum], rng: &mut Rng) -> String {
    let constant = rng.choice(constants).and_then(|constant| constant.text().ok()).unwrap_or("");
    let piece: String = match rng.u8(..4) {
        0 | 1 if !constant.is_empty() => {
            rng.choice(constant.split(['%', '_']).collect_vec()).into_iter().collect()
        }
        2 if !constant.is_empty() => {
            rng.choice(constant.chars().collect_vec()).into_iter().collect()
        }
        _ => rng.choice(['a', 'b', 'B', 'z', '0', ' ', '%', '~']).into_iter().collect(),
    };
    let mut chars = text.chars().collect_vec();
    match (rng.u8(..8), rng.choice(0..chars.len())) {
        (0 | 1, Some(at)) => _ = chars.remove(at),
        (2, Some(at)) => chars[at] = chars[at].to_ascii_uppercase(),
        (3, _) => return piece + text,
        _ => chars.extend(piece.chars()),
    }
    chars.into_iter().collect()
}

/// Text that a collation may take for `value`: in another case, or with a space at its end.
pub(super) fn twin(value: &Datum, rng: &mut Rng) -> Datum {
    match value {
        Datum::Text(text) if rng.u8(..4) == 0 => format!("{text} ").into(),
        Datum::Text(text) if text.contains(char::is_lowercase) => text.to_uppercase().into(),
        Datum::Text(text) => text.to_lowercase().into(),
        _ => value.clone(),
    }
}

/// One of the two values at the ends of an exact type.
pub(super) fn extreme(ty: Type, is_least: bool) -> Option<Datum> {
    let most = match ty.kind {
        kind if kind.is_integer() => *integer_range(kind).end(),
        TypeKind::Decimal => 10_i64.pow(ty.precision()?.clamp(1, 18) as u32) - 1,
        _ => return None,
    };
    let digits = if is_least { -most } else { most };
    let decimal = || BigDecimal::new(digits.into(), ty.scale().unwrap_or(0).into()).into();
    Some(if ty.kind.is_integer() { Datum::Int(digits) } else { decimal() })
}

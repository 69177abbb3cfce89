//! How the values of one column are spread.

use std::sync::Arc;

use bigdecimal::ToPrimitive;
use jiff::civil::{Date, DateTime};

use crate::plan::{Graph, Table, Value};

/// Where nothing is known, Calcite's guesses.
pub(super) const TABLE_ROWS: f64 = 100.0;
pub(super) const EQUAL_SHARE: f64 = 0.15;

/// What is known of a column where it is made. Values that are not common are taken to be equally
/// frequent, and evenly spaced over the range.
#[derive(Clone, Default)]
pub(super) struct Spread {
    pub distinct: Option<f64>,
    pub null_share: Option<f64>,
    /// The average bytes of a value.
    pub width: Option<f64>,
    /// The positions of the least and the greatest value.
    pub range: Option<[f64; 2]>,
    /// Each with its share of the rows that are not NULL.
    pub common: Option<Arc<[(Value, f64)]>>,
}

/// Where a value lies on a line. Dates and timestamps are in days, and text goes by its first bytes.
fn position(value: &Value) -> Option<f64> {
    let days = |time: DateTime| time.duration_since(DateTime::ZERO).as_secs_f64() / 86_400.0;
    let position = match value {
        Value::Bool(value) => f64::from(*value),
        Value::Exact(number) => number.to_f64()?,
        Value::Double(number) => *number,
        Value::Date(date) => days((*date).into()),
        Value::Time(time) => days(Date::ZERO.to_datetime(*time)),
        Value::Timestamp(time) => days(*time),
        Value::String(text) => {
            let first = text.trim_end().bytes().take(6);
            first.rev().fold(0.0, |rest, byte| (f64::from(byte) + rest) / 256.0)
        }
        _ => return None,
    };
    position.is_finite().then_some(position)
}

fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a.trim_end() == b.trim_end(),
        _ => position(a).is_some_and(|a| Some(a) == position(b)),
    }
}

impl Spread {
    /// The distinct count is the stated one, or else follows from a key or a foreign key.
    pub fn of_table(graph: &Graph, table: &Table, column: usize) -> Self {
        let rows = table.row_count.unwrap_or(TABLE_ROWS);
        let stated = table.column_statistics.get(column).cloned().unwrap_or_default();
        let is_key = table.keys.iter().any(|key| key.len() == 1 && key.contains(column));
        let referenced = || {
            let key = table.foreign_keys.iter().find(|key| key.columns == [column])?;
            Some(graph.catalog().table(&key.table)?.row_count.unwrap_or(TABLE_ROWS).min(rows))
        };
        let is_required = table.columns.get(column).is_some_and(|column| !column.ty.nullable);
        let null_share = stated.nulls.map(|nulls| (nulls / rows.max(1.0)).min(1.0));
        let counted: f64 = stated.common.iter().map(|(_, count)| count).sum();
        let values = (rows - stated.nulls.unwrap_or(0.0)).max(counted).max(1.0);
        let common = stated.common.iter().map(|(value, count)| (value.clone(), count / values));
        let [least, most] = [&stated.min, &stated.max].map(|end| position(end.as_ref()?));
        Self {
            distinct: stated.distinct.or(is_key.then_some(rows)).or_else(referenced),
            null_share: null_share.or(is_required.then_some(0.0)),
            width: stated.width,
            range: least.zip(most).filter(|(least, most)| least <= most).map(Into::into),
            common: (!stated.common.is_empty()).then(|| common.collect()),
        }
    }

    pub fn of_constant(value: &Value) -> Self {
        Self {
            distinct: Some(1.0),
            null_share: Some(f64::from(*value == Value::Null)),
            width: None,
            range: position(value).map(|at| [at; 2]),
            common: (*value != Value::Null).then(|| [(value.clone(), 1.0)].into()),
        }
    }

    /// The column of a union, given that of each input and the input's share of the rows.
    pub fn of_union(parts: &[(Self, f64)]) -> Self {
        const MOST_COMMON: usize = 100;
        let mut common: Vec<(Value, f64)> = Vec::new();
        for (part, weight) in parts {
            for (value, share) in part.common() {
                match common.iter().position(|(known, _)| is_same(known, value)) {
                    Some(index) => common[index].1 += share * weight,
                    None if common.len() < MOST_COMMON => {
                        common.push((value.clone(), share * weight))
                    }
                    None => {}
                }
            }
        }
        let each = || parts.iter().map(|(part, _)| part);
        let hull = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        Self {
            distinct: each().try_fold(common.len() as f64, |most, it| Some(it.distinct?.max(most))),
            null_share: parts.iter().map(|(part, weight)| Some(part.null_share? * weight)).sum(),
            width: each().filter_map(|part| part.width).reduce(f64::max),
            range: each().map(|part| part.range).reduce(|a, b| Some(hull(a?, b?))).flatten(),
            common: (!common.is_empty()).then(|| common.into()),
        }
    }

    fn common(&self) -> &[(Value, f64)] {
        self.common.as_deref().unwrap_or_default()
    }

    /// The share of the rows that are not NULL and have no common value.
    fn rest(&self) -> f64 {
        (1.0 - self.common().iter().map(|(_, share)| share).sum::<f64>()).max(0.0)
    }

    pub fn span(&self) -> Option<f64> {
        self.range.map(|[least, most]| most - least)
    }

    /// The share of the rows that are not NULL that have `value`, if anything is known of it.
    pub fn share_of(&self, value: &Value) -> Option<f64> {
        if let Some((_, share)) = self.common().iter().find(|(known, _)| is_same(known, value)) {
            return Some(*share);
        }
        let is_outside = |(at, [least, most]): (f64, [f64; 2])| at < least || at > most;
        if position(value).zip(self.range).is_some_and(is_outside) {
            return Some(0.0);
        }
        Some(self.rest() / (self.distinct? - self.common().len() as f64).max(1.0))
    }

    /// The share of the rows that are not NULL that lie below `value`, or at it if `inclusive`.
    pub fn share_below(&self, value: &Value, inclusive: bool) -> Option<f64> {
        let (at, [least, most]) = (position(value)?, self.range?);
        let is_below = |other: f64| other < at || inclusive && other == at;
        let common = self.common().iter().filter(|it| position(&it.0).is_some_and(is_below));
        let step = self.distinct.map_or(0.0, |distinct| (most - least) / (distinct - 1.0).max(1.0));
        let even = match (is_below(least), is_below(most)) {
            (false, _) => 0.0,
            (_, true) => 1.0,
            _ => (at - least + if inclusive { step } else { 0.0 }) / (most - least + step),
        };
        Some((common.map(|(_, share)| share).sum::<f64>() + self.rest() * even).min(1.0))
    }
}

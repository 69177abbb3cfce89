//! Run-time values, and the ways in which evaluation fails.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use bigdecimal::ToPrimitive;
use jiff::civil::{Date, DateTime, Time};

use crate::plan::{BigDecimal, Value};

/// Why there is no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    /// SQL says that this is an error.
    #[error("{0}")]
    Error(&'static str),
    /// The result of arithmetic does not fit its type. Some engines fail, some widen, some wrap.
    #[error("a number overflows")]
    Overflow,
    /// The run took more steps than it is allowed.
    #[error("there is too much to evaluate")]
    TooLong,
    /// The evaluator does not know what this means.
    #[error("{0} cannot be evaluated")]
    Unsupported(String),
}

pub(crate) type Outcome<T = Datum> = Result<T, Failure>;

impl Failure {
    pub fn unsupported(what: impl Into<String>) -> Self {
        Self::Unsupported(what.into())
    }

    /// A call whose arguments are not what its function takes.
    pub fn ill_typed() -> Self {
        Self::unsupported("a call with arguments of unexpected number or type")
    }
}

/// The longest string or list that a function builds from a number.
pub(super) fn bounded_length(length: i64) -> Outcome<usize> {
    match length {
        ..=1_000_000 => Ok(length.max(0) as usize),
        _ => Err(Failure::unsupported("a value of over a million characters or elements")),
    }
}

/// A value in a row. Values are ordered and equal as for GROUP BY: `1 = 1.0`, and NULL is the
/// largest value.
#[derive(Clone, Debug)]
pub(crate) enum Datum {
    Bool(bool),
    Int(i64),
    Decimal(Arc<BigDecimal>),
    Double(f64),
    Text(Arc<str>),
    Bytes(Arc<[u8]>),
    Date(Date),
    Time(Time),
    Timestamp(DateTime),
    /// Months or milliseconds, as the type says.
    Interval(i64),
    /// A ROW, an ARRAY, a sorted MULTISET, or a MAP as a list of pairs.
    List(Arc<[Datum]>),
    Null,
}

impl Datum {
    pub fn of_literal(value: &Value) -> Outcome {
        Ok(match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Exact(number) => match number.as_bigint_and_scale() {
                (digits, 0) => digits.to_i64().map_or_else(|| number.clone().into(), Self::Int),
                _ => number.clone().into(),
            },
            Value::Double(number) => Self::Double(*number),
            Value::String(text) | Value::Symbol(text) => Self::Text(text.clone()),
            Value::Binary(bytes) => Self::Bytes(bytes.clone()),
            Value::Date(date) => Self::Date(*date),
            Value::Time(time) => Self::Time(*time),
            Value::Timestamp(timestamp) => Self::Timestamp(*timestamp),
            Value::Interval(length) => Self::Interval(length.to_i64().ok_or(Failure::Overflow)?),
            _ => return Err(Failure::ill_typed()),
        })
    }

    /// The value of a literal. A list has none.
    pub fn to_literal(&self) -> Option<Value> {
        Some(match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Int(number) => Value::from(*number),
            Self::Decimal(number) => Value::Exact(BigDecimal::clone(number)),
            Self::Double(number) => Value::Double(*number),
            Self::Text(text) => Value::String(text.clone()),
            Self::Bytes(bytes) => Value::Binary(bytes.clone()),
            Self::Date(date) => Value::Date(*date),
            Self::Time(time) => Value::Time(*time),
            Self::Timestamp(timestamp) => Value::Timestamp(*timestamp),
            Self::Interval(length) => Value::Interval((*length).into()),
            Self::List(_) => return None,
        })
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// TRUE, FALSE, or `None` for UNKNOWN.
    pub fn truth(&self) -> Outcome<Option<bool>> {
        match self {
            Self::Bool(value) => Ok(Some(*value)),
            Self::Null => Ok(None),
            _ => Err(Failure::ill_typed()),
        }
    }

    pub fn exact(&self) -> Outcome<Cow<'_, BigDecimal>> {
        match self {
            Self::Int(number) => Ok(Cow::Owned((*number).into())),
            Self::Decimal(number) => Ok(Cow::Borrowed(number)),
            // As Java's `BigDecimal.valueOf`: the shortest digits that identify the number.
            Self::Double(number) => {
                format!("{number:e}").parse().map(Cow::Owned).map_err(|_| Failure::Overflow)
            }
            _ => Err(Failure::ill_typed()),
        }
    }

    pub fn double(&self) -> Outcome<f64> {
        match self {
            Self::Int(number) => Ok(*number as f64),
            Self::Decimal(number) if let Some(double) = short_decimal(number) => Ok(double),
            // Parsing rounds correctly, which `to_f64` does not promise.
            Self::Decimal(number) => number.to_string().parse().map_err(|_| Failure::Overflow),
            Self::Double(number) => Ok(*number),
            _ => Err(Failure::ill_typed()),
        }
    }

    pub fn integer(&self) -> Outcome<i64> {
        match self {
            Self::Int(number) => Ok(*number),
            _ => self.exact()?.to_i64().ok_or(Failure::Overflow),
        }
    }

    pub fn text(&self) -> Outcome<&str> {
        if let Self::Text(text) = self { Ok(text) } else { Err(Failure::ill_typed()) }
    }

    pub fn list(&self) -> Outcome<&[Datum]> {
        if let Self::List(items) = self { Ok(items) } else { Err(Failure::ill_typed()) }
    }

    /// Values of one family can be compared.
    pub fn family(&self) -> u8 {
        match self {
            Self::Bool(_) => 0,
            Self::Int(_) | Self::Decimal(_) | Self::Double(_) => 1,
            Self::Text(_) => 2,
            Self::Bytes(_) => 3,
            Self::Date(_) | Self::Timestamp(_) => 4,
            Self::Time(_) => 5,
            Self::Interval(_) => 6,
            Self::List(_) => 7,
            Self::Null => 8,
        }
    }
}

impl Ord for Datum {
    fn cmp(&self, other: &Self) -> Ordering {
        use Datum::*;
        match (self, other) {
            (Int(a), Int(b)) | (Interval(a), Interval(b)) => a.cmp(b),
            (Bool(a), Bool(b)) => a.cmp(b),
            (Text(a), Text(b)) => a.cmp(b),
            (Bytes(a), Bytes(b)) => a.cmp(b),
            (Date(a), Date(b)) => a.cmp(b),
            (Time(a), Time(b)) => a.cmp(b),
            (Timestamp(a), Timestamp(b)) => a.cmp(b),
            (Date(a), Timestamp(b)) => DateTime::from(*a).cmp(b),
            (Timestamp(a), Date(b)) => a.cmp(&DateTime::from(*b)),
            (List(a), List(b)) => a.cmp(b),
            (Int(_) | Decimal(_), Int(_) | Decimal(_)) => {
                self.exact().ok().cmp(&other.exact().ok())
            }
            _ => match (self.family(), other.family()) {
                (1, 1) => {
                    let [a, b] = [self, other].map(|number| number.double().unwrap_or(f64::NAN));
                    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
                }
                (a, b) => a.cmp(&b),
            },
        }
    }
}

impl PartialOrd for Datum {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Datum {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Datum {}

impl From<Option<bool>> for Datum {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Self::Null, Self::Bool)
    }
}

impl From<BigDecimal> for Datum {
    fn from(number: BigDecimal) -> Self {
        Self::Decimal(number.into())
    }
}

impl From<String> for Datum {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl FromIterator<Datum> for Datum {
    fn from_iter<I: IntoIterator<Item = Datum>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

/// The nearest double, if the digits and the power of ten are exact doubles, so that one division
/// rounds correctly.
fn short_decimal(number: &BigDecimal) -> Option<f64> {
    let (digits, scale) = number.as_bigint_and_scale();
    let power = 10_u32.checked_pow(scale.try_into().ok()?)?;
    Some(f64::from(digits.to_i32()?) / f64::from(power))
}

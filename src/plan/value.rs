//! The values of literals.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use bigdecimal::BigDecimal;
use bigdecimal::ToPrimitive;

use super::Sarg;

/// A literal's value. Its type is on the node.
///
/// `==` compares spellings, so `1.0` is not `1.00`; [`Value::compare`] compares as SQL does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// NULL.
    Null,
    /// TRUE or FALSE.
    Bool(bool),
    /// An integer or a decimal, with its scale.
    Exact(BigDecimal),
    /// A floating-point number.
    Double(f64),
    /// A character string.
    String(Arc<str>),
    /// A binary string.
    Binary(Arc<[u8]>),
    /// A date.
    Date(jiff::civil::Date),
    /// A time of day.
    Time(jiff::civil::Time),
    /// A date and a time of day.
    Timestamp(jiff::civil::DateTime),
    /// A number of months or of milliseconds, as the type says.
    Interval(BigDecimal),
    /// A keyword argument, printed as `FLAG(YEAR)`.
    Symbol(Arc<str>),
    /// The second argument of SEARCH.
    Sarg(Arc<Sarg>),
}

/// A value taken apart into things that compare and hash by spelling.
#[derive(PartialEq, Hash)]
enum Spelling<'a> {
    Null,
    Bool(bool),
    Number((std::borrow::Cow<'a, bigdecimal::num_bigint::BigInt>, i64)),
    Bits(u64),
    Bytes(&'a [u8]),
    Date(jiff::civil::Date),
    Time(jiff::civil::Time),
    Timestamp(jiff::civil::DateTime),
    Sarg(&'a Sarg),
}

impl Value {
    /// Orders two values as SQL does. NULL, and values of unlike types, have no order.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        use Value::*;
        match (self, other) {
            (Bool(a), Bool(b)) => Some(a.cmp(b)),
            (Exact(a), Exact(b)) | (Interval(a), Interval(b)) => Some(a.cmp(b)),
            (Double(a), Double(b)) => a.partial_cmp(b),
            (Exact(a), Double(b)) => a.to_f64()?.partial_cmp(b),
            (Double(a), Exact(b)) => a.partial_cmp(&b.to_f64()?),
            (String(a), String(b)) | (Symbol(a), Symbol(b)) => Some(a.cmp(b)),
            (Binary(a), Binary(b)) => Some(a.cmp(b)),
            (Date(a), Date(b)) => Some(a.cmp(b)),
            (Time(a), Time(b)) => Some(a.cmp(b)),
            (Timestamp(a), Timestamp(b)) => Some(a.cmp(b)),
            _ => None,
        }
    }

    /// Whether it [compares](Self::compare) with itself, as NULL and NaN do not.
    #[inline]
    pub(crate) fn is_ordered(&self) -> bool {
        match self {
            Self::Null | Self::Sarg(_) => false,
            Self::Double(number) => !number.is_nan(),
            _ => true,
        }
    }

    /// The value, if it is a whole number that fits.
    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Self::Exact(number) if number.is_integer() => number.to_i64(),
            _ => None,
        }
    }

    fn spelling(&self) -> (std::mem::Discriminant<Self>, Spelling<'_>) {
        let spelling = match self {
            Self::Null => Spelling::Null,
            Self::Bool(value) => Spelling::Bool(*value),
            Self::Exact(n) | Self::Interval(n) => Spelling::Number(n.as_bigint_and_scale()),
            Self::Double(number) => Spelling::Bits(number.to_bits()),
            Self::String(text) | Self::Symbol(text) => Spelling::Bytes(text.as_bytes()),
            Self::Binary(bytes) => Spelling::Bytes(bytes),
            Self::Date(date) => Spelling::Date(*date),
            Self::Time(time) => Spelling::Time(*time),
            Self::Timestamp(timestamp) => Spelling::Timestamp(*timestamp),
            Self::Sarg(sarg) => Spelling::Sarg(sarg),
        };
        (std::mem::discriminant(self), spelling)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.spelling() == other.spelling()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.spelling().hash(state);
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Exact(number.into())
    }
}

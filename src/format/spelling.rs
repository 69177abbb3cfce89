//! Values that plan text and plan JSON spell alike.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use super::limits::MAX_SCALE;
use crate::plan::{BigDecimal, Sarg, UnknownAs, Value, ValueRange};

/// A decimal number that is short enough to compute with.
pub(super) fn exact_number(spelling: &str) -> Option<BigDecimal> {
    let number: BigDecimal =
        Some(spelling).filter(|s| s.len() <= MAX_SCALE as usize)?.parse().ok()?;
    (number.fractional_digit_count().unsigned_abs() <= MAX_SCALE as u64).then_some(number)
}

pub(super) fn sample_rate(spelling: &str) -> Option<BigDecimal> {
    exact_number(spelling).filter(|rate| (BigDecimal::from(0)..=BigDecimal::from(1)).contains(rate))
}

pub(super) fn bytes_from_hex(digits: &str) -> Option<Arc<[u8]>> {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect()
}

impl Sarg {
    /// The values in `ranges`, which must hold a value each and lie wholly one before the next.
    pub(super) fn checked(
        ranges: Vec<ValueRange>,
        null_as: UnknownAs,
    ) -> Result<Self, &'static str> {
        let less = |a: &Value, b, or_equal| {
            a.compare(b).is_some_and(|o| o.is_lt() || or_equal && o.is_eq())
        };
        let holds_a_value = ranges.iter().all(|(lower, upper)| match (lower, upper) {
            (Included(a), Included(b)) => a == b || less(a, b, true),
            (Included(a) | Excluded(a), Included(b) | Excluded(b)) => less(a, b, false),
            _ => true,
        });
        let ascends = ranges.windows(2).all(|pair| match (&pair[0].1, &pair[1].0) {
            (Unbounded, _) | (_, Unbounded) => false,
            (Included(a), Included(b)) => less(a, b, false),
            (Included(a) | Excluded(a), Included(b) | Excluded(b)) => less(a, b, true),
        });
        if holds_a_value && ascends {
            Ok(Self::new(ranges, null_as))
        } else {
            Err("these ranges do not ascend, or overlap")
        }
    }
}

/// The first words of statements that set a session up or end its transaction.
pub(super) const SESSION_WORDS: [&str; 10] =
    ["USE", "SET", "RESET", "PRAGMA", "BEGIN", "START", "COMMIT", "ROLLBACK", "END", "GO"];

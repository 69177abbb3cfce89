//! Search arguments: the sets of values that SEARCH tests against.

use std::ops::Bound;

use super::Value;

/// What the third truth value stands for where an expression is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnknownAs {
    /// It is as good as FALSE, as in WHERE.
    False,
    /// It is as good as TRUE.
    True,
    /// It must be kept.
    Unknown,
}

/// The values between two bounds.
pub type ValueRange = (Bound<Value>, Bound<Value>);

/// A set of ranges, and the answer for NULL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Sarg {
    /// Ascending and disjoint.
    pub ranges: Vec<ValueRange>,
    /// What SEARCH gives for NULL.
    pub null_as: UnknownAs,
}

impl Sarg {
    /// The values in `ranges`.
    pub fn new(ranges: Vec<ValueRange>, null_as: UnknownAs) -> Self {
        Self { ranges, null_as }
    }
}

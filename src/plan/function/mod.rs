//! Scalar and aggregate functions.

mod row;
mod table;

pub(crate) use row::{Is, Parameters, Syntax};
pub(super) use row::{Null, Returns};
pub use table::{AggFunc, Func};

use super::Traits;

impl Func {
    /// `=`, `<>`, `<`, `<=`, `>` or `>=`.
    #[inline]
    pub fn is_comparison(self) -> bool {
        self.is(Is::COMPARISON)
    }

    /// `<`, `<=`, `>` or `>=`.
    pub(crate) fn compares_order(self) -> bool {
        self.is_comparison() && self.reversed() != Some(self)
    }

    /// For `< SOME` and its kin over a collection: the comparison, and whether it is for ALL.
    pub(crate) fn quantifier(self) -> Option<(Self, bool)> {
        if !self.is(Is::QUANTIFIED) {
            return None;
        }
        let (comparison, quantifier) = self.stock_name()?.split_once(' ')?;
        Some((Self::from_name(comparison)?, quantifier == "ALL"))
    }

    /// Whether this comparison holds of two values that are in `order`.
    pub(crate) fn accepts(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Lt => order.is_lt(),
            Self::Le => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::Ge => order.is_ge(),
            _ => order.is_ne(),
        }
    }

    /// The comparison that says the same with its arguments swapped.
    #[inline]
    pub fn reversed(self) -> Option<Self> {
        match self {
            Self::Lt => Some(Self::Gt),
            Self::Le => Some(Self::Ge),
            Self::Gt => Some(Self::Lt),
            Self::Ge => Some(Self::Le),
            Self::Eq | Self::Ne | Self::IsDistinctFrom | Self::IsNotDistinctFrom => Some(self),
            _ => None,
        }
    }

    /// Whether two calls of this built-in function with equal arguments may differ.
    pub(crate) fn is_volatile(self) -> bool {
        match self {
            Self::Native(native) => native.has(Traits::VOLATILE),
            _ => self.is(Is::VOLATILE),
        }
    }

    /// Whether its value is only known when the query runs, so that it is never folded.
    pub(crate) fn is_dynamic(self) -> bool {
        self.is(Is::DYNAMIC)
    }

    /// Whether a call without arguments is written without parentheses, as `CURRENT_DATE` is.
    pub(crate) fn is_bare(self) -> bool {
        matches!(self.identity(), Some((Syntax::Bare | Syntax::Constant, _)))
    }
}

impl AggFunc {
    /// Whether DISTINCT makes no difference to it.
    pub(crate) fn ignores_duplicates(self) -> bool {
        self.is(Is::IGNORES_DUPLICATES)
    }

    /// Whether a row in which its argument is NULL might as well be absent.
    pub(crate) fn skips_null(self) -> bool {
        self.is(Is::SKIPS_NULL)
    }

    /// Whether it is a variance or a standard deviation.
    pub(crate) fn is_variance(self) -> bool {
        self.is(Is::VARIANCE)
    }

    /// Whether it is only a window function.
    pub(crate) fn requires_over(self) -> bool {
        self.is(Is::OVER_ONLY)
    }

    /// Whether its window may have a frame.
    pub(crate) fn allows_frame(self) -> bool {
        !self.is(Is::FRAMELESS)
    }

    /// Whether it tells grouping sets apart instead of reading rows.
    pub(crate) fn is_grouping(self) -> bool {
        self.is(Is::GROUPING)
    }
}

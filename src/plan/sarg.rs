//! Search arguments: the sets of values that SEARCH tests against.

use std::cmp::Ordering;
use std::ops::Bound;

use smallvec::{SmallVec, smallvec};

use super::{Func, Value};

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

impl UnknownAs {
    /// What it stands for beneath a NOT.
    #[must_use]
    pub fn negated(self) -> Self {
        match self {
            Self::False => Self::True,
            Self::True => Self::False,
            Self::Unknown => Self::Unknown,
        }
    }

    pub(crate) fn as_bool(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self == Self::True)
    }

    /// SQL's OR.
    pub(crate) fn or(self, other: Self) -> Self {
        if self == Self::False || other == Self::True { other } else { self }
    }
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

    /// Whether it holds every value, NULL aside.
    pub fn is_all(&self) -> bool {
        matches!(*self.ranges, [(Bound::Unbounded, Bound::Unbounded)])
    }

    /// Whether it holds no value, NULL aside.
    pub fn is_none(&self) -> bool {
        self.ranges.is_empty()
    }

    /// Its values, if it is a list as IN makes.
    pub fn points(&self) -> Option<Vec<&Value>> {
        self.spans().points()
    }

    /// The values that it lacks, if it is a list as NOT IN makes.
    pub fn excluded_points(&self) -> Option<Vec<&Value>> {
        self.spans().excluded_points()
    }

    /// The search argument that gives the opposite answer.
    #[must_use]
    pub fn negated(&self) -> Self {
        self.spans().complement().to_sarg(self.null_as.negated())
    }

    pub(crate) fn spans(&self) -> Spans<'_> {
        let span = |range| {
            let (lower, upper): &ValueRange = range;
            Span {
                lower: match lower {
                    Bound::Unbounded => Cut::Bottom,
                    Bound::Included(value) => Cut::Below(value),
                    Bound::Excluded(value) => Cut::Above(value),
                },
                upper: match upper {
                    Bound::Unbounded => Cut::Top,
                    Bound::Included(value) => Cut::Above(value),
                    Bound::Excluded(value) => Cut::Below(value),
                },
            }
        };
        Spans(self.ranges.iter().map(span).collect())
    }
}

/// A place between values. It turns open and closed bounds into one order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cut<'a> {
    Bottom,
    Below(&'a Value),
    Above(&'a Value),
    Top,
}

impl<'a> Cut<'a> {
    pub fn value(self) -> Option<&'a Value> {
        match self {
            Self::Below(value) | Self::Above(value) => Some(value),
            Self::Bottom | Self::Top => None,
        }
    }

    fn rank(self) -> u8 {
        match self {
            Self::Bottom => 0,
            Self::Below(_) => 1,
            Self::Above(_) => 2,
            Self::Top => 3,
        }
    }
}

/// Callers only bring together values that [`Value::compare`] orders.
impl Ord for Cut<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_value = self.value().zip(other.value()).and_then(|(a, b)| a.compare(b));
        by_value.unwrap_or(Ordering::Equal).then(self.rank().cmp(&other.rank()))
    }
}

impl PartialOrd for Cut<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cut<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cut<'_> {}

/// A range over borrowed values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span<'a> {
    pub lower: Cut<'a>,
    pub upper: Cut<'a>,
}

impl<'a> Span<'a> {
    pub const ALL: Self = Self { lower: Cut::Bottom, upper: Cut::Top };

    pub fn point(value: &'a Value) -> Self {
        Self { lower: Cut::Below(value), upper: Cut::Above(value) }
    }

    /// The values that stand in `comparison` to `value`, if they are one range.
    pub fn of(comparison: Func, value: &'a Value) -> Option<Self> {
        match comparison {
            Func::Eq | Func::IsNotDistinctFrom => Some(Self::point(value)),
            Func::Lt => Some(Self { upper: Cut::Below(value), ..Self::ALL }),
            Func::Le => Some(Self { upper: Cut::Above(value), ..Self::ALL }),
            Func::Gt => Some(Self { lower: Cut::Above(value), ..Self::ALL }),
            Func::Ge => Some(Self { lower: Cut::Below(value), ..Self::ALL }),
            _ => None,
        }
    }

    pub fn is_empty(self) -> bool {
        self.lower >= self.upper
    }

    pub fn as_point(self) -> Option<&'a Value> {
        let (lower, upper) = self.lower.value().zip(self.upper.value())?;
        (lower.compare(upper)?.is_eq() && !self.is_empty()).then_some(lower)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self { lower: other.lower.max(self.lower), upper: self.upper.min(other.upper) }
    }

    fn to_range(self) -> ValueRange {
        let bound = |cut: Cut, inside: bool| match cut.value().cloned() {
            Some(value) if inside => Bound::Included(value),
            Some(value) => Bound::Excluded(value),
            None => Bound::Unbounded,
        };
        (
            bound(self.lower, matches!(self.lower, Cut::Below(_))),
            bound(self.upper, matches!(self.upper, Cut::Above(_))),
        )
    }
}

/// Ascending ranges that are not empty and do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Spans<'a>(SmallVec<[Span<'a>; 2]>);

impl<'a> std::ops::Deref for Spans<'a> {
    type Target = [Span<'a>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// The union.
impl<'a> FromIterator<Span<'a>> for Spans<'a> {
    fn from_iter<I: IntoIterator<Item = Span<'a>>>(spans: I) -> Self {
        let mut spans: SmallVec<[Span; 2]> = spans.into_iter().filter(|s| !s.is_empty()).collect();
        spans.sort_by_key(|span| span.lower);
        spans.dedup_by(|next, kept| {
            let touches = next.lower <= kept.upper;
            if touches {
                kept.upper = next.upper.max(kept.upper);
            }
            touches
        });
        Self(spans)
    }
}

impl<'a> Spans<'a> {
    pub fn all() -> Self {
        Self(smallvec![Span::ALL])
    }

    /// The values that stand in `comparison` to `value`.
    pub fn of(comparison: Func, value: &'a Value) -> Self {
        match Span::of(comparison, value) {
            Some(span) => Self(smallvec![span]),
            None => Self(smallvec![Span::point(value)]).complement(),
        }
    }

    pub fn is_all(&self) -> bool {
        **self == [Span::ALL]
    }

    pub fn complement(&self) -> Self {
        let lowers = [Cut::Bottom].into_iter().chain(self.iter().map(|span| span.upper));
        let uppers = self.iter().map(|span| span.lower).chain([Cut::Top]);
        let gaps = lowers.zip(uppers).map(|(lower, upper)| Span { lower, upper });
        Self(gaps.filter(|gap| !gap.is_empty()).collect())
    }

    pub fn encloses(&self, span: Span) -> bool {
        let index = self.partition_point(|own| own.upper < span.upper);
        self.get(index).is_some_and(|own| own.lower <= span.lower)
    }

    pub fn restrict_to(&mut self, span: Span<'a>) {
        self.0.retain(|own| {
            *own = own.intersection(span);
            !own.is_empty()
        });
    }

    pub fn remove_point(&mut self, value: &'a Value) {
        let point = Span::point(value);
        let index = self.partition_point(|own| own.upper < point.upper);
        if self.get(index).is_some_and(|own| own.lower <= point.lower) {
            let own = self.0.remove(index);
            let sides = [Span { upper: point.lower, ..own }, Span { lower: point.upper, ..own }];
            self.0.insert_many(index, sides.into_iter().filter(|side| !side.is_empty()));
        }
    }

    pub fn points(&self) -> Option<Vec<&'a Value>> {
        self.iter().map(|span| span.as_point()).collect()
    }

    pub fn excluded_points(&self) -> Option<Vec<&'a Value>> {
        self.complement().points().filter(|points| !points.is_empty())
    }

    pub fn to_sarg(&self, null_as: UnknownAs) -> Sarg {
        Sarg::new(self.iter().map(|span| span.to_range()).collect(), null_as)
    }
}

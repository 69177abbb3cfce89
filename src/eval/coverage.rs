//! What a run reached, for a search to steer by.

use bigdecimal::ToPrimitive;
use itertools::Itertools;

use super::{Datum, millis};
use crate::plan::{Expr, Rel};

/// Features are numbers below this. In a large graph some are shared, which only blunts a search.
const FEATURES: usize = 1 << 17;
const MAX_GAPS: usize = 32;
/// Each node has this many classes. Those of operators start at that of an empty result.
const CLASSES: usize = 64;
const EMPTY: usize = 48;

#[derive(Debug, Default)]
pub(crate) struct Coverage {
    /// A number for each operator with each class of its results, and likewise for comparisons.
    pub features: Vec<usize>,
    /// By how much some compared values differed, in milliseconds if they are times.
    pub gaps: Vec<f64>,
}

impl Coverage {
    pub(super) fn result(&mut self, rel: Rel, rows: usize, any_null: bool) {
        self.reach(rel.index(), EMPTY + 2 * magnitude(rows as f64).min(7) + usize::from(any_null));
    }

    pub(super) fn comparison(&mut self, expr: Expr, a: &Datum, b: &Datum) {
        let gap = position(a).zip(position(b)).map(|(a, b)| (a - b).abs());
        let class = match gap {
            _ if a.is_null() || b.is_null() => EMPTY - 1,
            _ if a == b => EMPTY - 2,
            gap => 2 * gap.map_or(0, magnitude).min(22) + usize::from(a < b),
        };
        self.reach(expr.into(), class);
        self.gaps.extend(gap.filter(|&gap| gap > 0.0 && self.gaps.len() < MAX_GAPS));
    }

    /// Adds the coverage of a run of the first or the second of two plans.
    pub fn absorb(&mut self, other: Self, side: usize) {
        self.features.extend(other.features.into_iter().map(|feature| feature + side * FEATURES));
        self.gaps.extend(other.gaps.into_iter().take(2 * MAX_GAPS - self.gaps.len()));
    }

    /// How many operators gave rows, and how many comparisons were made on them.
    pub fn depth(&self) -> usize {
        let busy = self.features.iter().filter(|&feature| feature % CLASSES != EMPTY);
        busy.map(|feature| (feature / CLASSES, feature % CLASSES < EMPTY)).unique().count()
    }

    fn reach(&mut self, node: usize, class: usize) {
        self.features.push((node * CLASSES + class) % FEATURES);
    }
}

/// A size itself up to 3, and then one more for each doubling.
fn magnitude(size: f64) -> usize {
    if size <= 3.0 { size.ceil() as usize } else { 2 + size.log2().ceil().min(64.0) as usize }
}

fn position(value: &Datum) -> Option<f64> {
    match value {
        Datum::Int(number) | Datum::Interval(number) => Some(*number as f64),
        Datum::Decimal(number) => number.to_f64(),
        Datum::Double(number) => Some(*number),
        Datum::Date(_) | Datum::Time(_) | Datum::Timestamp(_) => Some(millis(value).ok()? as f64),
        _ => None,
    }
}

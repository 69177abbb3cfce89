//! The databases that are worth varying.
//!
//! One is kept if it makes an operator give a new number of rows, or brings the sides of a
//! comparison nearer. That takes a search through one filter or join after another.

use std::cmp::Reverse;

use fastrand::Rng;

use crate::eval::{Coverage, Database};
use crate::plan::Columns;

pub(super) struct Lead {
    pub database: Database,
    /// By how much comparisons missed on it.
    pub gaps: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Leads {
    all: Vec<Lead>,
    reached: Columns,
    /// The depth, the size and the position of the smallest of those that get furthest.
    deepest: (usize, Reverse<usize>, usize),
}

impl Leads {
    pub fn offer(&mut self, database: Database, coverage: Coverage) {
        if coverage.features.iter().all(|&feature| self.reached.contains(feature)) {
            return;
        }
        coverage.features.iter().for_each(|&feature| self.reached.insert(feature));
        let rank = (coverage.depth(), Reverse(database.row_count()), self.all.len());
        self.deepest = self.deepest.max(rank);
        self.all.push(Lead { database, gaps: coverage.gaps });
    }

    /// A recent lead or, late in a search, any. Large ones are slow, and are passed over more often.
    pub fn pick(&self, rng: &mut Rng, is_late: bool) -> Option<&Lead> {
        let lead = match rng.u8(..3) {
            0 if is_late => self.all.get(self.deepest.2),
            1 if is_late => rng.choice(&self.all),
            _ => rng.choice(&self.all[self.all.len().saturating_sub(8)..]),
        };
        lead.filter(|lead| rng.usize(..=lead.database.row_count()) < 24)
    }
}

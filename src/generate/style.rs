//! How often each feature occurs in one plan.
//!
//! Most features are off or rampant in any one plan. A rule that wants all its aggregates DISTINCT,
//! or all its projections bare, then fires far more often than under fixed odds.

use fastrand::Rng;

use super::hazard::CASTS;
use crate::plan::Type;

/// Each field but the depths is a percentage.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Style {
    /// The depth of the plans that stand for inputs.
    pub input_depth: usize,
    pub scalar_depth: usize,
    /// Projections that are not bare columns.
    pub computed: u8,
    pub constants: u8,
    pub cases: u8,
    /// Conditions that are IS NULL or IS NOT NULL, beyond the usual share.
    pub null_tests: u8,
    pub sub_queries: u8,
    pub windows: u8,
    pub volatile: u8,
    /// Joins on equal columns alone.
    pub equi_joins: u8,
    /// A preference for the first column, which is often a key.
    pub first_columns: u8,
    pub empty_values: u8,
    pub shared: u8,
    pub distinct: u8,
    pub filtered_calls: u8,
    pub grouping_sets: u8,
    /// Inputs of a set operation whose types are not those of the first.
    pub mixed_types: u8,
    pub measures: u8,
    pub divisions: u8,
    pub reordering_casts: u8,
    /// What the casts that a pattern spells out are from and to, unless they are between numbers.
    pub cast: Option<(Type, Type)>,
    /// Whether the numbers that a pattern spells out are approximate.
    pub has_doubles: bool,
}

impl Style {
    pub fn draw(rng: &mut Rng, exotic: bool, rare: bool) -> Self {
        let mut one_of = |odds: &[u8]| odds[rng.usize(..odds.len())];
        Self {
            input_depth: one_of(&[0, 0, 1, 1, 2]).into(),
            scalar_depth: one_of(&[0, 1, 1, 2]).into(),
            computed: one_of(&[0, 30, 30, 70]),
            constants: one_of(&[0, 5, 15, 50]),
            cases: one_of(&[0, 0, 10, 70]),
            null_tests: one_of(&[0, 0, 0, 50]),
            sub_queries: one_of(&[0, 0, 0, 15, 50]),
            windows: one_of(&[0, 0, 0, 15, 50]),
            volatile: one_of(&[0, 0, 0, 0, 0, 0, 0, 25]) * u8::from(exotic),
            equi_joins: one_of(&[0, 50, 100]),
            first_columns: one_of(&[0, 0, 30, 80]),
            empty_values: one_of(&[0, 10, 60]),
            shared: one_of(&[0, 15, 80]),
            distinct: one_of(&[0, 0, 40, 100]),
            filtered_calls: one_of(&[0, 0, 40]),
            grouping_sets: one_of(&[0, 0, 15, 60]),
            mixed_types: one_of(&[0, 0, 0, 0, 50]),
            measures: one_of(&[0, 70]) * u8::from(rare),
            ..Self::default()
        }
    }

    pub fn draw_hazards(&mut self, rng: &mut Rng) {
        self.divisions = if rng.u8(..5) == 0 { 60 } else { 0 };
        self.reordering_casts = if rng.u8(..5) == 0 { 60 } else { 0 };
        self.cast = rng.choice(CASTS).filter(|_| rng.bool());
        self.has_doubles = rng.u8(..3) == 0;
    }
}

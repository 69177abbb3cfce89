//! The widths that the firings of a log give away. Any one rule may be wrong, so it takes two.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

use crate::util::HashMap;

const MAX_TABLES: usize = 10_000;

/// For each width that a table was told to have, the rules whose firings told it.
type Votes = BTreeMap<usize, BTreeSet<String>>;

#[derive(Debug, Default)]
pub(in crate::audit) struct Learnt(HashMap<Vec<Arc<str>>, Votes>);

impl Learnt {
    /// Says whether that changes what is known.
    pub fn add(&mut self, table: Vec<Arc<str>>, width: usize, rule: &str) -> bool {
        let known = self.width(&table);
        if self.0.len() < MAX_TABLES {
            self.0.entry(table.clone()).or_default().entry(width).or_default().insert(rule.into());
        }
        self.width(&table) != known
    }

    pub(super) fn width(&self, table: &[Arc<str>]) -> Option<usize> {
        let agreed = self.0.get(table)?.iter().filter(|(_, rules)| rules.len() > 1);
        agreed.map(|(&width, _)| width).exactly_one().ok()
    }
}

//! A plan under construction, and the names that its columns go by.

use crate::plan::{Graph, Name, Names, Rel};

/// A plan with the names that a later projection would give its columns.
///
/// These differ from the operator's own after a renaming that needed no projection, and after a
/// join, whose own names are made distinct. Any [`Rel`] converts into one.
#[derive(Clone, Debug)]
pub struct Draft {
    pub(super) rel: Rel,
    first: Run,
    others: Vec<Run>,
}

/// The names of consecutive columns. Most are never asked for, so they are derived late.
#[derive(Clone, Debug)]
enum Run {
    Of(Rel),
    Given(Names),
}

impl From<Rel> for Draft {
    #[inline]
    fn from(rel: Rel) -> Self {
        Self { rel, first: Run::Of(rel), others: Vec::new() }
    }
}

impl Draft {
    pub(super) fn named(rel: Rel, names: Names) -> Self {
        Self { rel, first: Run::Given(names), others: Vec::new() }
    }

    /// Becomes `join`, which has the columns of `right` after this plan's.
    pub(super) fn append(&mut self, join: Rel, right: Self) {
        self.rel = join;
        self.others.push(right.first);
        self.others.extend(right.others);
    }

    /// The name that a column goes by.
    pub(super) fn alias(&self, graph: &Graph, column: usize) -> Option<Name> {
        let mut index = column;
        for run in [&self.first].into_iter().chain(&self.others) {
            let names = match run {
                Run::Of(rel) => graph.names(*rel),
                Run::Given(names) => names,
            };
            match names.get(index) {
                Some(&name) => return Some(name),
                None => index -= names.len(),
            }
        }
        graph.names(self.rel).get(column).copied()
    }
}

//! Keeping the names of a row distinct.

use std::num::NonZeroU32;

use super::{Graph, Name, Names};
use crate::util::{HashMap, HashSet};

/// A set of names. They are numbered densely in each of two shards, so the first are just bits.
#[derive(Default)]
pub(crate) struct NameSet {
    bits: [u64; 32],
    others: Option<HashSet<Name>>,
}

impl NameSet {
    /// Adds `name`, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, name: Name) -> bool {
        let index = NonZeroU32::from(name).get().rotate_left(1) as usize;
        let Some(word) = self.bits.get_mut(index / 64) else { return self.insert_other(name) };
        let bit = 1 << (index % 64);
        std::mem::replace(word, *word | bit) & bit == 0
    }

    #[inline(never)]
    fn insert_other(&mut self, name: Name) -> bool {
        self.others.get_or_insert_default().insert(name)
    }

    /// Whether no name occurs twice.
    pub fn are_distinct(names: &[Name]) -> bool {
        let mut seen = Self::default();
        names.len() < 2 || names.iter().all(|&name| seen.insert(name))
    }
}

/// The names made so far of each name and 0, 1 and so on. Each join of a chain asks for the same few.
#[derive(Clone, Default)]
pub(super) struct NumberedNames {
    by_base: HashMap<Name, Numbered>,
    /// How many rows have been made distinct.
    rows: usize,
}

#[derive(Clone, Default)]
struct Numbered {
    names: Vec<Name>,
    /// A row, and how many it has tried, so that many equal names do not take quadratic time.
    tried: (usize, usize),
}

/// Makes names distinct as Calcite does: a second `x` becomes `x0`, a third `x1`.
pub(crate) fn uniquify(graph: &Graph, names: impl IntoIterator<Item = Name>) -> Names {
    make_distinct(graph, names.into_iter().collect())
}

pub(super) fn make_distinct(graph: &Graph, mut names: Vec<Name>) -> Names {
    let (mut taken, mut known) = (NameSet::default(), graph.store().numbered_names.borrow_mut());
    known.rows += 1;
    let row = known.rows;
    for name in &mut names {
        if taken.insert(*name) {
            continue;
        }
        let (base, numbered) = (*name, known.by_base.entry(*name).or_default());
        let mut number = if numbered.tried.0 == row { numbered.tried.1 } else { 0 };
        loop {
            if number == numbered.names.len() {
                numbered.names.push(graph.name(&[graph.text(base), &number.to_string()].concat()));
            }
            (*name, number) = (numbered.names[number], number + 1);
            if taken.insert(*name) {
                break;
            }
        }
        numbered.tried = (row, number);
    }
    names.into()
}

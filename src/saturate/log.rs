//! The terms that a search has met, and the steps between them.

use egg::{Id, Language, Symbol};
use smallvec::SmallVec;

use crate::util::IndexSet;

/// An operator over its inputs and sub-queries. Scalars play no part, as no rule equates them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term {
    pub operator: u32,
    pub children: SmallVec<[Id; 2]>,
}

impl Language for Term {
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, other: &Self) -> bool {
        (self.operator, self.children.len()) == (other.operator, other.children.len())
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

/// A step from one term to another.
#[derive(Clone)]
pub(super) struct Entry {
    pub old: Id,
    pub new: Id,
    /// `None` for two trees of joins that were merged for having the same inputs and conditions.
    pub rule: Option<Symbol>,
    /// The parts of `old` that the rule's operands were bound to, if that is known.
    pub bound: Option<SmallVec<[Id; 4]>>,
}

#[derive(Default)]
pub(super) struct Log {
    pub terms: IndexSet<Term>,
    pub equalities: Vec<Entry>,
}

impl Log {
    pub fn term(&mut self, operator: u32, children: impl IntoIterator<Item = Id>) -> Id {
        self.terms.insert_full(Term { operator, children: children.into_iter().collect() }).0.into()
    }

    pub fn same_joins(&mut self, old: Id, new: Id) {
        self.equalities.push(Entry { old, new, rule: None, bound: Some(SmallVec::new()) });
    }
}

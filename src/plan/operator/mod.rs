//! Relational operators as values: everything about one but its inputs.

mod derived;
mod slots;
mod table;

pub use derived::*;
pub(crate) use slots::Slot;
pub(super) use slots::{Slots, Stored};
pub(crate) use table::with_operators;

use super::{Collation, Columns, Expr, Exprs, HyperEdge, Variable};

bitflags::bitflags! {
    /// What holds for every operator of a kind.
    #[derive(Clone, Copy)]
    pub(crate) struct Behaviour: u8 {
        /// It has the columns of its one input, and each row that it gives is one of that input's.
        const SAME_COLUMNS = 1;
        /// It names its columns itself, and sharing ignores those names.
        const OWN_NAMES = 1 << 1;
        /// Its rows are in the order that its input promises.
        const KEEPS_ORDER = 1 << 2;
        /// Two runs need not give the same rows.
        const CHOOSES_ROWS = 1 << 3;
    }
}

/// Which set operation a [`SetOp`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SetKind {
    /// UNION.
    #[default]
    Union,
    /// INTERSECT.
    Intersect,
    /// EXCEPT.
    Minus,
}

impl Aggregate {
    /// The grouping sets, of which there is at least one.
    pub fn grouping_sets(&self) -> &[Columns] {
        self.sets.as_deref().unwrap_or(std::slice::from_ref(&self.group))
    }

    /// Whether `group` is the only grouping set.
    pub fn is_simple(&self) -> bool {
        self.sets.is_none()
    }

    /// The same aggregate over the given grouping sets.
    #[must_use]
    pub fn with_sets(self, sets: Vec<Columns>) -> Self {
        let simple = sets.is_empty() || sets == std::slice::from_ref(&self.group);
        Self { sets: (!simple).then(|| sets.into()), ..self }
    }
}

impl HyperGraph {
    /// For each edge, all the inputs to the left and to the right of the join that it came from.
    /// `None` unless the edges are those of a tree of joins over `inputs` inputs, in pre-order.
    pub(crate) fn sides(edges: &[HyperEdge], inputs: usize) -> Option<Vec<[Columns; 2]>> {
        let mut trees: Vec<_> = (0..inputs).map(|input| Columns::from([input])).collect();
        let mut sides: Vec<[Columns; 2]> = Vec::new();
        for edge in edges.iter().rev() {
            let tree = |end: &Columns| trees.iter().position(|tree| end.is_subset(tree));
            let (left, right) = (tree(&edge.left)?, tree(&edge.right)?);
            if left == right {
                // Another term of the last join's condition.
                let same_join =
                    |[a, b]: &&[_; 2]| edge.left.is_subset(a) && edge.right.is_subset(b);
                sides.push(sides.last().filter(same_join)?.clone());
            } else {
                sides.push([trees[left].clone(), trees[right].clone()]);
                trees[left] = trees[left].union(&trees[right]);
                trees.swap_remove(right);
            }
        }
        sides.reverse();
        (trees.len() == 1).then_some(sides)
    }
}

impl Values {
    /// The rows.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Expr]> {
        let width = self.row.types.len();
        (0..self.count).map(move |index| &self.cells[index * width..][..width])
    }
}

impl Kind {
    /// Its bit in a set of kinds.
    #[inline]
    pub(crate) fn bit(self) -> u64 {
        1 << self as u32
    }

    /// The kind that programs call `word`, in any letter case.
    pub fn from_word(word: &str) -> Option<Self> {
        Self::STOCK.iter().copied().find(|kind| kind.word().eq_ignore_ascii_case(word))
    }
}

impl Op {
    /// An operator of this kind, whose [attributes](Self::attributes) a reader is to fill in.
    pub(crate) fn blank(kind: Kind) -> Self {
        let mut op = Self::blank_struct(kind);
        match (&mut op, kind) {
            (Self::SetOp(op), Kind::Intersect) => op.kind = SetKind::Intersect,
            (Self::SetOp(op), Kind::Minus) => op.kind = SetKind::Minus,
            (Self::Exchange(op), Kind::SortExchange) => op.collation = Some(Collation::default()),
            _ => {}
        }
        op
    }

    /// The name of the logical class that Calcite uses for it.
    pub fn logical_class(&self) -> &'static str {
        match self {
            Self::Join(Join { match_condition: Some(_), .. }) => "LogicalAsofJoin",
            Self::Correlate(Correlate { condition: Some(_), .. }) => "LogicalConditionalCorrelate",
            _ => self.kind().logical_class(),
        }
    }

    /// The correlation variables that it binds.
    pub fn variables(&self) -> &[Variable] {
        match self {
            Self::Filter(Filter { variables, .. })
            | Self::Project(Project { variables, .. })
            | Self::Join(Join { variables, .. }) => variables,
            Self::Correlate(correlate) => std::slice::from_ref(&correlate.variable),
            _ => &[],
        }
    }

    /// Those of its variables that plan text and plan JSON give as `variablesSet`.
    pub(crate) fn stated_variables(&self) -> &[Variable] {
        match self {
            Self::Filter(Filter { are_variables_implied: false, .. })
            | Self::Project(Project { are_variables_implied: false, .. })
            | Self::Join(Join { are_variables_implied: false, .. }) => self.variables(),
            _ => &[],
        }
    }

    /// Its scalar expressions.
    pub fn scalars(&self) -> Vec<Expr> {
        let (mut op, mut scalars) = (self.clone(), Vec::new());
        let Slots { list, .. } = op.slots(|scalar| scalars.push(*scalar));
        scalars.extend(list.iter().flat_map(|list| list.iter()));
        scalars
    }

    /// The same operator with each scalar expression replaced.
    #[must_use]
    pub fn map_scalars(mut self, mut replace: impl FnMut(Expr) -> Expr) -> Self {
        let mut update = |scalar: &mut Expr| *scalar = replace(*scalar);
        let Slots { list, .. } = self.slots(&mut update);
        list.into_iter().flat_map(Exprs::make_mut).for_each(update);
        self
    }
}

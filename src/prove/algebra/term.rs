//! Terms, each stored once.

use std::collections::BTreeMap;
use std::rc::Rc;

use smallvec::SmallVec;

use super::schema::{Schema, TableId};
use super::symbol::{Symbol, SymbolId};
use crate::eval::Datum;
use crate::plan::BigDecimal;
use crate::util::{HashMap, IndexMap, IndexSet, hash_of};

/// The most terms that one attempt at a proof builds or visits.
const MAX_STEPS: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub(in crate::prove) u32);

impl Term {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);
    pub const NULL: Self = Self(2);
    pub const ZERO: Self = Self(3);
    pub const ONE: Self = Self(4);

    pub fn truth(holds: bool) -> Self {
        if holds { Self::TRUE } else { Self::FALSE }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sort {
    Formula,
    Row(TableId),
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Least,
    Greatest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binder {
    Exists,
    /// Of the values that are not NULL.
    Sum,
    /// Of the values that are not NULL, and NULL if there are none.
    Extreme(Extreme),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    True,
    False,
    /// Of an atom only.
    Not,
    And,
    Or,
    /// Identity, so NULL is the same as NULL.
    Same,
    /// False if either is NULL.
    Less,
    IsNull,
    /// Whether the first is a whole number from 0 up to, but not including, the second.
    Counts,
    /// Whether a row is in its table.
    Present,

    Null,
    Number(u32),
    /// Any other constant.
    Constant(u32),
    If,
    Add,
    Multiply,
    Quotient,
    /// Cut towards zero at so many decimal places.
    Truncate(i32),
    /// Of those that are not NULL.
    Extreme(Extreme),
    Call(SymbolId),
    Column(usize),

    /// The row whose key, by its position, has these values. Without one, it is not present.
    Lookup(TableId, usize),
    /// A variable of an open binder. A row variable ranges over the rows that are present.
    Free(u32, Sort),
    /// A variable of a closed binder: the binder's height, and its position there.
    Bound(u32, u32, Sort),
    /// Something that a lemma says exists. A row need not be present.
    Witness(u32, Sort),
    /// Its arguments are a condition, a value, and its variables.
    Binder(Binder),
}

impl Head {
    pub fn is_commutative(self) -> bool {
        matches!(
            self,
            Self::And | Self::Or | Self::Same | Self::Add | Self::Multiply | Self::Extreme(_)
        )
    }
}

pub(super) struct Facts {
    /// The free variables, ascending.
    pub free: SmallVec<[Term; 4]>,
    /// One bit for the height of each binder whose variables occur outside it.
    pub loose: u64,
    /// How deeply binders nest in it.
    pub height: u32,
    pub size: u32,
    /// A hash that ignores which variable is which.
    pub shape: u64,
    /// A filter: a term's bits include those of all its parts.
    pub bits: u64,
}

pub struct Terms<'g> {
    nodes: IndexSet<(Head, Rc<[Term]>)>,
    facts: Vec<Facts>,
    pub(super) numbers: IndexSet<BigDecimal>,
    pub(super) constants: Vec<Datum>,
    pub(super) constant_ids: BTreeMap<(String, Datum), u32>,
    pub(super) symbols: IndexMap<String, Symbol<'g>>,
    /// The results of `not` and `is_null`.
    pub(super) derived: HashMap<Term, Term>,
    pub schema: Schema,
    /// Whether strings are ordered as their code points are.
    pub orders_text: bool,
    variables: u32,
    pub(super) steps: usize,
}

impl Terms<'_> {
    pub fn new(schema: Schema, orders_text: bool) -> Self {
        let mut terms = Self {
            nodes: IndexSet::default(),
            facts: Vec::new(),
            numbers: IndexSet::default(),
            constants: Vec::new(),
            constant_ids: BTreeMap::new(),
            symbols: IndexMap::default(),
            derived: HashMap::default(),
            schema,
            orders_text,
            variables: 0,
            steps: 0,
        };
        for head in [Head::True, Head::False, Head::Null] {
            terms.node(head, &[]);
        }
        for number in [0, 1] {
            terms.number(number);
        }
        terms
    }

    /// Once this holds, binders are no longer normalized, and the attempt should end.
    pub fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS
    }

    /// Exactly this term, but for the order of commutative arguments.
    pub(super) fn node(&mut self, head: Head, args: &[Term]) -> Term {
        self.steps += 1 + args.len() / 4;
        let mut sorted = SmallVec::<[Term; 8]>::from_slice(args);
        if head.is_commutative() {
            sorted.sort();
        }
        let (index, is_new) = self.nodes.insert_full((head, sorted[..].into()));
        let term = Term(index as u32);
        if is_new {
            self.facts.push(self.gather(term, head, &sorted));
        }
        term
    }

    fn gather(&self, term: Term, head: Head, args: &[Term]) -> Facts {
        let shape = shape_of(head, args.iter().map(|&arg| self.shape(arg)));
        let mut own = Facts { free: SmallVec::new(), loose: 0, height: 0, size: 1, shape, bits: 0 };
        for &arg in args {
            let part = self.facts(arg);
            own.free.extend_from_slice(&part.free);
            own.loose |= part.loose;
            own.height = own.height.max(part.height);
            own.size = own.size.saturating_add(part.size);
            own.bits |= part.bits;
        }
        own.bits |= Self::own_bit(term);
        own.free.sort();
        own.free.dedup();
        match head {
            Head::Free(..) => own.free.push(term),
            Head::Bound(height, ..) => own.loose = 1 << height.min(63),
            Head::Binder(_) => {
                own.height += 1;
                // The last bit stands for all greater heights, so it stays.
                own.loose &= !(self.facts(args[2]).loose & (u64::MAX >> 1));
            }
            _ => {}
        }
        own
    }

    pub(super) fn own_bit(term: Term) -> u64 {
        1 << (term.0 % 64)
    }

    pub(super) fn facts(&self, term: Term) -> &Facts {
        &self.facts[term.0 as usize]
    }

    pub fn head(&self, term: Term) -> Head {
        self.nodes[term.0 as usize].0
    }

    pub fn args(&self, term: Term) -> Rc<[Term]> {
        self.nodes[term.0 as usize].1.clone()
    }

    pub fn arg(&self, term: Term, index: usize) -> Term {
        self.nodes[term.0 as usize].1[index]
    }

    pub fn shape(&self, term: Term) -> u64 {
        self.facts(term).shape
    }

    pub fn has_binder(&self, term: Term) -> bool {
        self.facts(term).height > 0
    }

    /// Whether it mentions a variable of a closed binder around it.
    pub fn is_loose(&self, term: Term) -> bool {
        self.facts(term).loose != 0
    }

    /// Whether any of the free `variables` occurs in it.
    pub fn mentions(&self, term: Term, variables: &[Term]) -> bool {
        self.facts(term).free.iter().any(|own| variables.contains(own))
    }

    pub fn sort(&self, term: Term) -> Sort {
        use Head::*;
        match self.head(term) {
            True | False | Not | And | Or | Same | Less | IsNull | Counts | Present => {
                Sort::Formula
            }
            Binder(self::Binder::Exists) => Sort::Formula,
            Free(_, sort) | Bound(_, _, sort) | Witness(_, sort) => sort,
            Lookup(table, _) => Sort::Row(table),
            _ => Sort::Value,
        }
    }

    pub fn variable(&mut self, sort: Sort) -> Term {
        self.variables += 1;
        self.node(Head::Free(self.variables, sort), &[])
    }

    pub fn witness(&mut self, sort: Sort) -> Term {
        self.variables += 1;
        self.node(Head::Witness(self.variables, sort), &[])
    }

    /// The arguments of `term` if it has this head, and else the term alone.
    pub fn operands(&self, head: Head, term: Term) -> Rc<[Term]> {
        if self.head(term) == head { self.args(term) } else { [term].into() }
    }
}

pub(super) fn shape_of(head: Head, args: impl Iterator<Item = u64>) -> u64 {
    let mix = |hash: u64| (hash ^ hash >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
    let own = match head {
        Head::Free(_, sort) | Head::Bound(_, _, sort) | Head::Witness(_, sort) => hash_of(sort),
        _ => hash_of((1, head)),
    };
    mix(args.fold(mix(own.wrapping_add(1)), |hash, arg| match head.is_commutative() {
        true => hash.wrapping_add(mix(arg)),
        false => mix(hash ^ arg),
    }))
}

//! What a tree of inner joins and filters computes, whatever its shape.
//!
//! Such a tree gives the rows of the product of its leaves that pass all its terms. Two trees with
//! the same leaves and terms therefore differ only in the order of their columns.

use std::hash::Hash;
use std::sync::Arc;

use smallvec::SmallVec;

use super::members::M;
use super::order::{Order, is_plain};
use crate::plan::{Expr, Func, Graph, JoinType, Kind, Op, Rel};
use crate::saturate::memo::memo;
use crate::util::{HashMap, hash_of};

// Each operator's description repeats those beneath it, so a long chain must be cut somewhere.
pub(super) const MAX_LEAVES: usize = 64;
const MAX_TERMS: usize = 256;
const MAX_WIDTH: usize = 4096;

/// The condition of a Filter or inner Join that can be part of a block.
pub(super) fn condition(graph: &Graph, rel: Rel) -> Option<Expr> {
    let fits = matches!(graph.kind(rel), Kind::Filter | Kind::Join)
        && is_plain(graph, rel)
        && graph.peek_types(rel).len() <= MAX_WIDTH
        && !graph.has_unknown_width(rel);
    let condition = match fits.then(|| graph.op(rel))? {
        op if !op.variables().is_empty() => return None,
        Op::Filter(filter) => filter.condition,
        Op::Join(op) if op.join_type == JoinType::Inner && !op.semi_join_done => op.condition,
        _ => return None,
    };
    (!graph.is_volatile(condition) && !graph.has_sub_query(condition)).then_some(condition)
}

/// A conjunct, apart from the positions of the columns that it reads.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    /// The conjunct with its columns numbered as they occur, or `None` if it equates two.
    form: Option<Expr>,
    columns: SmallVec<[u32; 2]>,
}

#[derive(Default)]
pub(in crate::saturate) struct Terms(HashMap<Expr, Term>);

impl Term {
    fn of(graph: &mut Graph, conjunct: Expr) -> Self {
        if let Some(term) = memo(graph).terms.0.get(&conjunct) {
            return term.clone();
        }
        let mut columns = crate::util::IndexSet::default();
        let form = graph.replace_columns(conjunct, |graph, index, column| {
            graph.column(columns.insert_full(index as u32).0, graph.ty(column))
        });
        // Equality is only sure to be transitive within one type.
        let equates = matches!(*graph.args(conjunct), [a, b]
            if graph.func(conjunct) == Some(Func::Eq)
                && graph.as_column(a).zip(graph.as_column(b)).is_some_and(|(a, b)| a != b)
                && graph.ty(a).equals_sans_nullability(graph.ty(b))
                && !graph.ty(a).kind.is_unknown());
        let form = (!equates).then(|| graph.normal(form));
        let term = Self { form, columns: columns.into_iter().collect() };
        memo(graph).terms.0.insert(conjunct, term.clone());
        term
    }

    fn moved(&self, to: impl Fn(u32) -> u32) -> Self {
        Self { form: self.form, columns: self.columns.iter().map(|&column| to(column)).collect() }
    }
}

/// Leaves side by side, and what holds of their columns.
#[derive(Default)]
pub(super) struct Block {
    /// Each leaf's class and width.
    leaves: Vec<(M, u32)>,
    /// For each column, the first that it equals.
    equal: Vec<u32>,
    terms: Vec<Term>,
}

/// A block with its leaves in a standard order.
pub(super) struct Standard {
    pub key: Box<[u32]>,
    /// The block's leaves, by their place in it, in the standard order.
    pub leaves: SmallVec<[u8; 16]>,
    /// The standard position of each of the block's columns.
    pub order: Order,
}

impl Block {
    pub fn leaf(class: M, width: usize) -> Self {
        let width = width as u32;
        Self { leaves: vec![(class, width)], equal: (0..width).collect(), terms: Vec::new() }
    }

    /// The block of `condition` over `inputs`, and its conjuncts that say something new.
    pub fn new(
        graph: &mut Graph,
        inputs: &[Arc<Self>],
        condition: Expr,
    ) -> Option<(Self, Vec<Expr>)> {
        let mut block = Self::default();
        for input in inputs {
            let offset = block.equal.len() as u32;
            block.leaves.extend(&input.leaves);
            block.equal.extend(input.equal.iter().map(|first| first + offset));
            block.terms.extend(input.terms.iter().map(|term| term.moved(|c| c + offset)));
        }
        let mut conjuncts = graph.conjuncts(condition);
        if block.leaves.len() > MAX_LEAVES || block.terms.len() + conjuncts.len() > MAX_TERMS {
            return None;
        }
        conjuncts.retain(|&conjunct| block.learn(Term::of(graph, conjunct)));
        Some((block, conjuncts))
    }

    fn learn(&mut self, term: Term) -> bool {
        if term.form.is_some() {
            let is_new = !self.terms.contains(&term);
            self.terms.extend(is_new.then_some(term));
            return is_new;
        }
        let [a, b] = [0, 1].map(|side| self.equal[term.columns[side] as usize]);
        for first in self.equal.iter_mut().filter(|first| **first == a.max(b)) {
            *first = a.min(b);
        }
        a != b
    }

    /// The pairs of equal columns of which only the first is before `boundary`.
    pub fn equalities_across(&self, boundary: usize) -> impl Iterator<Item = [usize; 2]> + '_ {
        let rights = (boundary..self.equal.len()).filter(move |&c| self.equal[c] < boundary as u32);
        let pairs = rights.flat_map(move |right| (0..boundary).map(move |left| [left, right]));
        pairs.filter(|&[left, right]| self.equal[left] == self.equal[right]).take(MAX_TERMS / 4)
    }

    pub fn standard(&self) -> Standard {
        let leaf = |place: u8| self.leaves[usize::from(place)];
        let mut leaves: SmallVec<[u8; 16]> = (0..self.leaves.len() as u8).collect();
        leaves.sort_by_key(|&place| leaf(place).0);
        if leaves.windows(2).any(|pair| leaf(pair[0]).0 == leaf(pair[1]).0) {
            let roles = self.roles();
            leaves.sort_by_key(|&place| (leaf(place).0, roles[usize::from(place)]));
        }
        let (mut starts, mut end) = ([0; MAX_LEAVES], 0);
        for &place in &leaves {
            starts[usize::from(place)] = end;
            end += leaf(place).1;
        }
        let ranges = self.leaves.iter().zip(starts).map(|(leaf, start)| start..start + leaf.1);
        let position: Vec<u32> = ranges.flatten().collect();

        let mut least = position.clone();
        for (&first, &position) in self.equal.iter().zip(&position) {
            least[first as usize] = least[first as usize].min(position);
        }
        let equalities = (self.equal.iter().zip(&position))
            .map(|(&first, &position)| [least[first as usize], position])
            .filter(|[least, position]| least != position)
            .map(|pair| Term { form: None, columns: pair.into() });
        let others = self.terms.iter().map(|term| term.moved(|column| position[column as usize]));
        let mut terms: Vec<Term> = equalities.chain(others).collect();
        terms.sort_unstable();

        let mut key = vec![leaves.len() as u32];
        key.extend(leaves.iter().map(|&place| leaf(place).0.0));
        for Term { form, columns } in terms {
            key.push(form.map_or(u32::MAX, |form| usize::from(form) as u32));
            key.extend(columns);
        }
        let order = position.iter().map(|&position| position as usize).collect();
        Standard { key: key.into(), leaves, order }
    }

    /// For each leaf, a hash of how it is filtered and joined, to tell two uses of a class apart.
    /// A tie only costs a second class for the same block.
    fn roles(&self) -> Vec<u64> {
        fn add(sum: &mut u64, part: impl Hash) {
            *sum = sum.wrapping_add(hash_of(part));
        }
        let leaves = self.leaves.iter().enumerate();
        let homes: Vec<(usize, u32)> =
            leaves.flat_map(|(place, leaf)| (0..leaf.1).map(move |c| (place, c))).collect();
        let mut roles: Vec<u64> = self.leaves.iter().map(|leaf| hash_of(leaf.0)).collect();
        for term in &self.terms {
            for (index, &column) in term.columns.iter().enumerate() {
                let (place, column) = homes[column as usize];
                add(&mut roles[place], (term.form, index, column));
            }
        }
        let links = || (0..).zip(&self.equal).filter(|(column, first)| column != *first);
        let mut joined: Vec<u32> = links().flat_map(|(column, &first)| [first, column]).collect();
        joined.sort_unstable();
        joined.dedup();
        let joined =
            || joined.iter().map(|&c| (homes[c as usize], self.equal[c as usize] as usize));
        for _ in 0..3 {
            let mut sets = vec![0; self.equal.len()];
            joined().for_each(|((place, c), set)| add(&mut sets[set], (roles[place], c)));
            joined().for_each(|((place, c), set)| add(&mut roles[place], (sets[set], c)));
        }
        roles
    }
}

//! Looking for a shorter chain of steps than egg's.
//!
//! A step is logged over the oldest members of the inputs that its rule did not look at. egg's
//! explanation therefore rewrites each input to that member before the step, and back afterwards,
//! which for a few joins takes hundreds of steps. Here a logged step applies over any such inputs,
//! and a term is rewritten from the top down, each part only as far as the next step needs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use egg::Id;
use smallvec::SmallVec;

use super::log::{Entry, Log, Term};
use super::step::{Edit, Step};
use crate::util::{HashMap, HashSet, IndexSet, deep};

/// The terms and moves that may be looked at for one chain.
const EFFORT: usize = 2_000_000;
/// How many steps a chain is expected to take for each that it is known to need. A high guess
/// finds some chain soon, and a low one a short chain if the effort lasts.
const GUESSES: [usize; 4] = [16, 4, 2, 1];

/// An operator over classes: a member.
type Shape = u32;

/// A logged step, in one direction.
struct Move<'a> {
    entry: &'a Entry,
    from: Id,
    to: Id,
    reversed: bool,
    weight: usize,
}

/// The parts of a move's terms that may be anything, with what stands there.
type Holes = SmallVec<[(Id, Option<Id>); 4]>;

/// A move that is made: where, innermost position first, and the term that it leaves there.
type Made = (usize, SmallVec<[u32; 4]>, Id);

#[derive(Clone, Default)]
struct Chain {
    moves: Vec<Made>,
    weight: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Heading {
    From,
    To,
}

pub(super) struct Shortener<'a> {
    /// The log's terms and then new ones, each with its shape in place of its operator.
    terms: IndexSet<Term>,
    /// The operator of each shape.
    operators: Vec<u32>,
    moves: Vec<Move<'a>>,
    moves_at: HashMap<(Heading, Shape), Rc<[usize]>>,
    holes: HashMap<usize, Holes>,
    distances: HashMap<(Heading, Shape), Rc<HashMap<Shape, usize>>>,
    reshaped: HashMap<(Id, Shape), Option<(Id, Chain)>>,
    guess: usize,
    effort: usize,
}

impl<'a> Shortener<'a> {
    /// `class` must put the two sides of each of `leaps` together. Those go forwards only.
    pub fn new(log: &'a Log, leaps: &[&'a Entry], class: impl Fn(Id) -> Id) -> Self {
        let mut shapes = IndexSet::default();
        let mut shaped = |Term { operator, children }: &Term| {
            let classes: SmallVec<[Id; 2]> = children.iter().map(|&child| class(child)).collect();
            let shape = shapes.insert_full((*operator, classes)).0 as Shape;
            Term { operator: shape, children: children.clone() }
        };
        let terms: IndexSet<Term> = log.terms.iter().map(&mut shaped).collect();
        let operators = shapes.iter().map(|shape| shape.0).collect();
        let both_ways = log.equalities.iter().flat_map(|entry| [(entry, false), (entry, true)]);
        let as_move = |(entry, reversed): (&'a Entry, bool)| {
            let (from, to) = if reversed { (entry.new, entry.old) } else { (entry.old, entry.new) };
            Move { entry, from, to, reversed, weight: Step::weight_of(entry.rule, reversed) }
        };
        let moves: Vec<_> =
            both_ways.chain(leaps.iter().map(|&leap| (leap, false))).map(as_move).collect();
        let mut moves_at = HashMap::<_, Vec<usize>>::default();
        for (index, step) in moves.iter().enumerate() {
            for (heading, term) in [(Heading::From, step.from), (Heading::To, step.to)] {
                moves_at
                    .entry((heading, terms[usize::from(term)].operator))
                    .or_default()
                    .push(index);
            }
        }
        let moves_at = moves_at.into_iter().map(|(at, moves)| (at, moves.into())).collect();
        let (holes, distances, reshaped) = Default::default();
        Self { terms, operators, moves, moves_at, holes, distances, reshaped, guess: 0, effort: 0 }
    }

    /// The shortest chain from one term to another that the effort allows, if it allows any.
    /// `terms` starts with the log's, and gains those that the chain passes.
    pub fn chain(&mut self, from: Id, to: Id, terms: &mut IndexSet<Term>) -> Option<Vec<Edit>> {
        self.effort = EFFORT;
        let attempt = |guess| {
            (self.guess, self.reshaped) = (guess, HashMap::default());
            let mut chain = Chain::default();
            self.fit(from, to, &mut Holes::new(), &mut chain).map(|()| chain)
        };
        let best = GUESSES.into_iter().filter_map(attempt).min_by_key(|chain| chain.weight)?;
        let mut done = HashMap::default();
        let edit = |(index, path, after): Made| Edit {
            step: Some(Step::new(self.moves[index].entry.rule, self.moves[index].reversed)),
            path: path.iter().rev().map(|&position| position as usize).collect(),
            after: self.with_operators(after, terms, &mut done),
        };
        Some(best.moves.into_iter().map(edit).collect())
    }

    fn with_operators(
        &self,
        term: Id,
        terms: &mut IndexSet<Term>,
        done: &mut HashMap<Id, Id>,
    ) -> Id {
        if let Some(&known) = done.get(&term) {
            return known;
        }
        let children = self.children(term).into_iter();
        let children = children.map(|it| deep(|| self.with_operators(it, terms, done))).collect();
        let new = Term { operator: self.operators[self.shape(term) as usize], children };
        *done.entry(term).or_insert(terms.insert_full(new).0.into())
    }

    fn spend(&mut self, effort: usize) -> Option<()> {
        self.effort = self.effort.saturating_sub(effort);
        (self.effort > 0).then_some(())
    }

    fn shape(&self, term: Id) -> Shape {
        self.terms[usize::from(term)].operator
    }

    fn children(&self, term: Id) -> SmallVec<[Id; 2]> {
        self.terms[usize::from(term)].children.clone()
    }

    /// Adds to `chain` the moves that make `term` like `pattern`, and fills that one's holes.
    fn fit(&mut self, term: Id, pattern: Id, holes: &mut Holes, chain: &mut Chain) -> Option<()> {
        self.spend(1)?;
        if let Some((_, filling)) = holes.iter_mut().find(|(hole, _)| *hole == pattern) {
            return self.fit(term, *filling.get_or_insert(term), &mut Holes::new(), chain);
        }
        if term == pattern && holes.is_empty() {
            return Some(());
        }
        let (term, moves) = self.reshape(term, self.shape(pattern))?;
        self.spend(moves.moves.len())?;
        chain.moves.extend(moves.moves);
        chain.weight += moves.weight;
        let mut parts = self.children(term).into_iter().zip(self.children(pattern)).zip(0..);
        parts.try_for_each(|((term, pattern), position)| {
            let first = chain.moves.len();
            deep(|| self.fit(term, pattern, holes, chain))?;
            chain.moves[first..].iter_mut().for_each(|(_, path, _)| path.push(position));
            Some(())
        })
    }

    /// `pattern` with its holes filled.
    fn fill(&mut self, pattern: Id, holes: &Holes) -> Option<Id> {
        self.spend(1)?;
        if let Some(&(_, filling)) = holes.iter().find(|(hole, _)| *hole == pattern) {
            return filling;
        }
        let parts = self.children(pattern).into_iter().map(|part| deep(|| self.fill(part, holes)));
        let term = Term { children: parts.collect::<Option<_>>()?, operator: self.shape(pattern) };
        Some(self.terms.insert_full(term).0.into())
    }

    /// Moves that bring `goal` to the top of `term`, and the term that they give.
    fn reshape(&mut self, term: Id, goal: Shape) -> Option<(Id, Chain)> {
        if self.shape(term) == goal {
            return Some((term, Chain::default()));
        }
        if let Some(known) = self.reshaped.get(&(term, goal)) {
            return known.clone();
        }
        // A class can hold itself, and then a move may need the very thing that it is to give.
        self.reshaped.insert((term, goal), None);
        let found = deep(|| self.search(term, goal));
        self.reshaped.insert((term, goal), found.clone());
        found
    }

    /// A* over the shapes of one class. A move waits under an estimate, since making the inputs
    /// ready for it is a search of its own.
    fn search(&mut self, start: Id, goal: Shape) -> Option<(Id, Chain)> {
        let to_goal = self.distances(Heading::To, goal)?;
        let mut states = vec![(start, Chain::default())];
        let mut waiting = BinaryHeap::from([Reverse((0, None, 0))]);
        let mut left = HashSet::default();
        while let Some(Reverse((_, next, state))) = waiting.pop() {
            let (term, weight) = (states[state].0, states[state].1.weight);
            if let Some(index) = next {
                if !self.leads_back(index, &left)
                    && let Some(after) = self.take(index, states[state].clone())
                    && let Some(rest) = to_goal.get(&self.shape(after.0))
                {
                    let estimate = after.1.weight + self.guess * rest;
                    waiting.push(Reverse((estimate, None, states.len())));
                    states.push(after);
                }
                self.spend(1)?;
            } else if self.shape(term) == goal {
                return Some(states.swap_remove(state));
            } else if left.insert(self.shape(term)) {
                for &index in &*self.moves_at(Heading::From, self.shape(term)) {
                    let Move { from, to, weight: own, .. } = self.moves[index];
                    let Some(rest) = to_goal.get(&self.shape(to)) else { continue };
                    let holes = self.holes(index)?;
                    if self.leads_back(index, &left) {
                        continue;
                    }
                    let Some(before) = self.least_weight(term, from, &holes) else { continue };
                    let estimate = weight + self.guess * (before + own + rest);
                    waiting.push(Reverse((estimate, Some(index), state)));
                }
            }
        }
        None
    }

    /// Whether a move is sure to give one of `shapes`. One whose result is a hole may give any.
    fn leads_back(&self, index: usize, shapes: &HashSet<Shape>) -> bool {
        let to = self.moves[index].to;
        shapes.contains(&self.shape(to)) && self.holes[&index].iter().all(|(hole, _)| *hole != to)
    }

    fn take(&mut self, index: usize, (term, mut chain): (Id, Chain)) -> Option<(Id, Chain)> {
        let Move { from, to, weight, .. } = self.moves[index];
        let mut holes = self.holes(index)?;
        self.fit(term, from, &mut holes, &mut chain)?;
        let after = self.fill(to, &holes)?;
        chain.moves.push((index, SmallVec::new(), after));
        chain.weight += weight;
        Some((after, chain))
    }

    /// A lower bound for the chain that makes `term` like `pattern`.
    fn least_weight(&mut self, term: Id, pattern: Id, holes: &Holes) -> Option<usize> {
        self.spend(1)?;
        if term == pattern || holes.iter().any(|(hole, _)| *hole == pattern) {
            return Some(0);
        }
        let (from, to) = (self.shape(term), self.shape(pattern));
        if from != to {
            return self.distances(Heading::From, from)?.get(&to).copied();
        }
        let parts = self.children(term).into_iter().zip(self.children(pattern));
        parts.map(|(term, pattern)| deep(|| self.least_weight(term, pattern, holes))).sum()
    }

    fn moves_at(&self, heading: Heading, shape: Shape) -> Rc<[usize]> {
        self.moves_at.get(&(heading, shape)).cloned().unwrap_or_default()
    }

    /// The weight of the moves from or to a shape, if their inputs were always ready.
    fn distances(&mut self, heading: Heading, end: Shape) -> Option<Rc<HashMap<Shape, usize>>> {
        if let Some(known) = self.distances.get(&(heading, end)) {
            return Some(known.clone());
        }
        let mut distances = HashMap::from_iter([(end, 0)]);
        let mut waiting = BinaryHeap::from([Reverse((0, end))]);
        while let Some(Reverse((distance, shape))) = waiting.pop() {
            if distance > distances[&shape] {
                continue;
            }
            let moves = self.moves_at(heading, shape);
            self.spend(1 + moves.len() / 4)?;
            for step in moves.iter().map(|&index| &self.moves[index]) {
                let other = self.shape(if heading == Heading::From { step.to } else { step.from });
                let known = distances.entry(other).or_insert(usize::MAX);
                if distance + step.weight < *known {
                    *known = distance + step.weight;
                    waiting.push(Reverse((*known, other)));
                }
            }
        }
        Some(self.distances.entry((heading, end)).or_insert(Rc::new(distances)).clone())
    }

    /// The largest parts of its match that a move hands on without looking at them.
    fn holes(&mut self, index: usize) -> Option<Holes> {
        if let Some(known) = self.holes.get(&index) {
            return Some(known.clone());
        }
        let (Entry { old, new, bound, .. }, mut holes) = (self.moves[index].entry, Holes::new());
        if let Some(bound) = bound {
            let kept = self.parts(*new, |_| true)?;
            let is_hole = |part: Id| kept.contains(&part) && !bound.contains(&part) && part != *old;
            let parts = self.parts(*old, |part| !is_hole(part))?;
            holes.extend(parts.into_iter().filter(|&part| is_hole(part)).map(|part| (part, None)));
        }
        self.holes.insert(index, holes.clone());
        Some(holes)
    }

    /// `term`, and the children of each of its parts that `enters` lets through.
    fn parts(&mut self, term: Id, enters: impl Fn(Id) -> bool) -> Option<IndexSet<Id>> {
        let (mut parts, mut next) = (IndexSet::from_iter([term]), 0);
        while let Some(&part) = parts.get_index(next) {
            if enters(part) {
                parts.extend(self.children(part));
            }
            next += 1;
        }
        self.spend(parts.len()).map(|()| parts)
    }
}

//! The visits of TOP_DOWN and BOTTOM_UP.
//!
//! Calcite sorts the whole plan again after each firing, and tries it from the start. Its order is
//! that of a queue, which a vertex joins when the last of its predecessors is taken. An agenda holds
//! the [`Spot`]s of just the vertices that are still to be tried, and mends them around each change.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::{SmallVec, smallvec};
use typed_arena::Arena;

use super::dag::{Dag, Journal};
use super::spot::Spot;
use super::vertex::{Link, NEVER, V};
use crate::util::deep;

pub(super) trait Agenda {
    /// The first vertex in the order that is not known to be quiet. It must be tried before the
    /// next is asked for.
    fn next(&mut self, dag: &Dag) -> Option<V>;

    /// Takes in the changes since the last call, which end with a firing on the last vertex given.
    fn catch_up(&mut self, dag: &Dag, journal: &Journal);
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    /// Parents before inputs, starting from the root.
    Down,
    /// Inputs before parents, starting from the leaves in order of creation.
    Up,
}

impl Direction {
    /// The earlier and the later of a link's vertices.
    fn ends(self, link: &Link) -> (V, V) {
        if self == Self::Down { (link.parent, link.child) } else { (link.child, link.parent) }
    }

    /// The links to `v`, each with the vertex that it comes from.
    fn before(self, dag: &Dag, v: V) -> impl Iterator<Item = (u32, V)> {
        let links = if self == Self::Down { &dag[v].up } else { &dag[v].down };
        dag.uncut(links).map(move |(index, link)| (index, self.ends(link).0))
    }

    /// The links from `v`, each with the vertex that it leads to.
    fn after(self, dag: &Dag, v: V) -> impl Iterator<Item = (u32, V)> {
        (if self == Self::Down { Self::Up } else { Self::Down }).before(dag, v)
    }
}

/// The current spot of each vertex that has one.
struct Spots<'a> {
    arena: &'a Arena<Spot<'a>>,
    direction: Direction,
    of: Vec<Option<&'a Spot<'a>>>,
    /// How many links the dag had at the last catching up.
    known_links: usize,
}

impl<'a> Spots<'a> {
    fn new(arena: &'a Arena<Spot<'a>>, direction: Direction, dag: &Dag) -> Self {
        Self { arena, direction, of: vec![None; dag.len()], known_links: dag.link_count() }
    }

    fn get(&self, v: V) -> Option<&'a Spot<'a>> {
        self.of[v.0 as usize]
    }

    fn take(&mut self, v: V) -> Option<&'a Spot<'a>> {
        self.of[v.0 as usize].take()
    }

    fn is_current(&self, dag: &Dag, spot: &Spot<'a>) -> bool {
        dag[spot.vertex].alive && self.get(spot.vertex) == Some(spot)
    }

    /// Gives `v` its spot, once all its predecessors have theirs.
    fn place(&mut self, dag: &Dag, v: V) -> &'a Spot<'a> {
        let predecessors = self.direction.before(dag, v);
        let last = predecessors.map(|(link, predecessor)| (self.get(predecessor), link)).max();
        let (from, rank) = last.unwrap_or((None, v.0));
        self.of[v.0 as usize].insert(self.arena.alloc(Spot::new(v, rank, from)))
    }

    /// Makes room for the vertices that are new since the last call, and gives them and the new links.
    fn news(&mut self, dag: &Dag) -> (impl Iterator<Item = V> + use<>, SmallVec<[u32; 8]>) {
        let vertices = dag.since(self.of.len());
        self.of.resize(dag.len(), None);
        let first = std::mem::replace(&mut self.known_links, dag.link_count());
        let links = first as u32..dag.link_count() as u32;
        (vertices, links.filter(|&link| dag.link(link).cut == NEVER).collect())
    }

    /// Whether the vertex after `link` owes its spot to it.
    fn hangs_on(&self, dag: &Dag, link: u32) -> bool {
        let (_, later) = self.direction.ends(dag.link(link));
        self.get(later).is_some_and(|spot| spot.from.is_some() && spot.rank == link)
    }
}

/// The queue's own order. A vertex has a spot once all its predecessors have been passed.
pub(super) struct Forward<'a> {
    spots: Spots<'a>,
    queue: BinaryHeap<Reverse<&'a Spot<'a>>>,
    /// The vertex that is being tried.
    current: Option<V>,
    /// For each link, whether it is uncut and comes from a vertex that has been passed.
    open: Vec<bool>,
    /// For each vertex, whether it has been passed, and how many open links lead to it.
    progress: Vec<(bool, u32)>,
}

impl<'a> Forward<'a> {
    pub fn new(arena: &'a Arena<Spot<'a>>, direction: Direction, dag: &Dag) -> Self {
        let mut agenda = Self {
            spots: Spots::new(arena, direction, dag),
            queue: BinaryHeap::new(),
            current: None,
            open: vec![false; dag.link_count()],
            progress: vec![(false, 0); dag.len()],
        };
        dag.since(0).for_each(|v| agenda.place_if_due(dag, v));
        agenda
    }

    fn place_if_due(&mut self, dag: &Dag, v: V) {
        let predecessors = match self.spots.direction {
            Direction::Down => dag[v].parent_count,
            Direction::Up => dag[v].child_count,
        };
        let is_due = dag[v].alive && self.progress[v.0 as usize].1 == predecessors;
        if is_due && self.spots.get(v).is_none() {
            self.queue.push(Reverse(self.spots.place(dag, v)));
        }
    }

    fn set_open(&mut self, link: u32, later: V, open: bool) {
        let was_open = std::mem::replace(&mut self.open[link as usize], open);
        let count = &mut self.progress[later.0 as usize].1;
        *count = *count + u32::from(open) - u32::from(was_open);
    }

    fn pass(&mut self, dag: &Dag, v: V) {
        if !std::mem::replace(&mut self.progress[v.0 as usize].0, true) {
            for (link, later) in self.spots.direction.after(dag, v) {
                self.set_open(link, later, true);
                self.place_if_due(dag, later);
            }
        }
    }

    /// Takes away the spot of `v`, and those that depend on it.
    fn unplace(&mut self, dag: &Dag, v: V) {
        let mut pending: SmallVec<[V; 8]> = smallvec![v];
        while let Some(v) = pending.pop() {
            self.spots.take(v);
            if std::mem::take(&mut self.progress[v.0 as usize].0) {
                for (link, later) in self.spots.direction.after(dag, v) {
                    self.set_open(link, later, false);
                    pending.push(later);
                }
            }
        }
    }
}

impl Agenda for Forward<'_> {
    fn next(&mut self, dag: &Dag) -> Option<V> {
        if let Some(tried) = self.current.take() {
            self.pass(dag, tried);
        }
        while let Some(Reverse(spot)) = self.queue.pop() {
            if self.spots.is_current(dag, spot) {
                self.current = Some(spot.vertex);
                break;
            }
        }
        self.current
    }

    fn catch_up(&mut self, dag: &Dag, journal: &Journal) {
        let (new_vertices, new_links) = self.spots.news(dag);
        self.open.resize(dag.link_count(), false);
        self.progress.resize(dag.len(), (false, 0));
        let direction = self.spots.direction;
        let later = |&link: &u32| direction.ends(dag.link(link)).1;
        for link in &journal.cut {
            self.set_open(*link, later(link), false);
            if self.spots.hangs_on(dag, *link) {
                self.unplace(dag, later(link));
            }
        }
        new_links.iter().for_each(|link| self.unplace(dag, later(link)));
        for link in &new_links {
            let (earlier, later) = direction.ends(dag.link(*link));
            self.set_open(*link, later, self.progress[earlier.0 as usize].0);
        }
        let again = journal.woken.iter().copied().chain(self.current.take());
        self.queue.extend(again.filter_map(|v| self.spots.get(v)).map(Reverse));
        let affected = journal.cut.iter().chain(&new_links).map(later).chain(new_vertices);
        affected.for_each(|v| self.place_if_due(dag, v));
    }
}

/// TOP_DOWN from its end, which is Calcite 1.35's BOTTOM_UP. The vertices with spots are those still
/// to be tried and their ancestors.
pub(super) struct Backward<'a> {
    spots: Spots<'a>,
    queue: BinaryHeap<&'a Spot<'a>>,
    current: Option<V>,
}

impl<'a> Backward<'a> {
    pub fn new(arena: &'a Arena<Spot<'a>>, dag: &Dag) -> Self {
        let spots = Spots::new(arena, Direction::Down, dag);
        let mut agenda = Self { spots, queue: BinaryHeap::new(), current: None };
        dag.since(0).rev().for_each(|v| agenda.place(dag, v));
        agenda
    }

    fn place(&mut self, dag: &Dag, v: V) {
        if dag[v].alive && self.spots.get(v).is_none() {
            deep(|| dag.parents(v).for_each(|parent| self.place(dag, parent)));
            self.queue.push(self.spots.place(dag, v));
        }
    }
}

impl Agenda for Backward<'_> {
    fn next(&mut self, dag: &Dag) -> Option<V> {
        let spot =
            std::iter::from_fn(|| self.queue.pop().map(|s| (s, self.spots.is_current(dag, s))))
                .find_map(|(spot, is_current)| is_current.then_some(spot))?;
        self.spots.take(spot.vertex);
        Some(*self.current.insert(spot.vertex))
    }

    fn catch_up(&mut self, dag: &Dag, journal: &Journal) {
        let (new_vertices, new_links) = self.spots.news(dag);
        let lost = journal.cut.iter().filter(|&&link| self.spots.hangs_on(dag, link));
        let mut moved: SmallVec<[V; 8]> =
            lost.chain(&new_links).map(|&link| dag.link(link).child).collect();
        let mut unplaced: SmallVec<[V; 8]> = new_vertices.collect();
        while let Some(v) = moved.pop() {
            if self.spots.take(v).is_some() {
                unplaced.push(v);
                moved.extend(dag.children(v));
            }
        }
        let again = journal.woken.iter().copied().chain(self.current.take());
        again.chain(unplaced).for_each(|v| self.place(dag, v));
    }
}

//! A vertex, its links, and what is remembered of failed attempts on it.

use smallvec::SmallVec;

use crate::plan::{Kind, Rel};

/// A vertex's number. They are numbered in order of creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct V(pub u32);

/// The dag's clock, which ticks at each firing.
pub(super) type Time = u32;
pub(super) const NEVER: Time = Time::MAX;

/// A parent's use of a child, however many of its inputs that child is.
/// Cut links are kept, so that a walk can go on through the plan as it was when the walk began.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub parent: V,
    pub child: V,
    pub made: Time,
    pub cut: Time,
    /// Its index in the parent's `down`.
    pub rank: u32,
    /// The first input of the parent that is the child, and how many are.
    pub position: u32,
    pub uses: u32,
}

/// The numbers of links, which are given in order of creation.
pub(super) type Links = SmallVec<[u32; 4]>;

pub(super) struct Vertex {
    pub rel: Rel,
    pub kind: Kind,
    pub alive: bool,
    /// When it was made and deleted.
    pub life: Period,
    /// Links to children, oldest first. Those of a deleted vertex may be [retired](super::retire).
    pub down: Links,
    /// Links from parents, oldest first.
    pub up: Links,
    pub parent_count: u32,
    pub child_count: u32,
    /// The hash of its operator and its current inputs.
    pub hash: u64,
    /// The first vertex that held this very operator; copying a matched operator keeps it.
    pub origin: V,
    /// How many vertices of this origin were deleted. The fired-rules cache forgets on each.
    pub deletions: u32,
    /// Whether other vertices have this one as their origin.
    pub copied: bool,
    /// When it was made, or last took part in a firing.
    pub touched: Time,
    pub memo: Memo,
}

/// What is known about where the running instruction's rules cannot fire.
#[derive(Clone, Copy, Default)]
pub(super) struct Memo {
    /// It holds only while this is the dag's generation.
    pub generation: u32,
    /// If every rule has failed on the vertex itself, how far they looked.
    pub quiet: Option<Sight>,
    /// Nothing fires on it or beneath it, as a walk from within the period sees it. That holds
    /// until the clock ticks or, if the period has no end, until the vertex's version changes.
    pub settled: Period,
    pub settled_clock: Time,
    pub settled_version: u32,
    /// So many of its first links are cut or lead to settled children, as of `prefix_from` on.
    pub prefix: u32,
    pub prefix_from: Time,
}

/// How much of the plan beneath a vertex a failed attempt depends on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sight {
    /// The operators that operands can match, and their inputs.
    Near,
    /// All of it.
    Far,
}

/// The times at which a walk would have seen the same links beneath a vertex.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Period {
    pub from: Time,
    pub until: Time,
}

impl Period {
    pub const ALWAYS: Self = Self { from: 0, until: NEVER };

    #[inline]
    pub fn narrow(&mut self, from: Time, until: Time) {
        (self.from, self.until) = (self.from.max(from), self.until.min(until));
    }
}

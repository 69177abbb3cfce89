//! What each firing adds to the plan: how far it is derived, how fast its operators swell, and
//! whether the run still fits in memory.

use egg::Id;
use smallvec::SmallVec;

use super::dag::Dag;
use super::vertex::{Time, V};
use crate::plan::size;
use crate::plan::{Footprint, Graph, Rel};
use crate::rule::SharedRule;
use crate::{Error, Result};

/// The further bytes that a run may add to its graph for each node that was there.
const ROOM_FOR_A_NODE: usize = 8 << 10;
/// The most parts of an operator that a rule has made larger. It is the limit of a query, too.
const MOST_PARTS: usize = 5_000_000;
/// The graph is measured after firings whose largest operators have so many parts together.
const COUNTED_EVERY: usize = 512;
/// An operator is suspect once it has so many parts, and has doubled so often.
const SWOLLEN: (usize, usize) = (1_024, 4);

/// The last firing.
#[derive(Default)]
pub(super) struct Change {
    pub matched: SmallVec<[V; 4]>,
    /// The bulk of the largest matched operator.
    pub bulk_before: usize,
    /// The bulk and the node of the largest new one.
    pub largest: (usize, Id),
}

/// The bulk and the node of the largest of `operators`.
pub(super) fn largest(graph: &Graph, operators: impl Iterator<Item = Rel>) -> (usize, Id) {
    operators
        .map(|rel| (size::bulk(graph, rel), size::own_node(graph, rel)))
        .max()
        .unwrap_or_default()
}

/// Refuses a run before it takes too much memory, whatever its limits and its budget.
pub(super) struct Room {
    footprint: Footprint,
    bytes: usize,
    /// The work since the footprint was last brought up to date.
    uncounted: usize,
}

impl Room {
    pub fn new(graph: &Graph) -> Self {
        let bytes = Footprint::ROOM + ROOM_FOR_A_NODE * graph.egraph().nodes().len();
        Self { footprint: Footprint::since(graph), bytes, uncounted: 0 }
    }

    #[inline]
    pub fn check(&mut self, graph: &Graph, change: &Change, rule: &SharedRule) -> Result<()> {
        self.uncounted += 1 + change.largest.0;
        if self.uncounted < COUNTED_EVERY {
            Ok(())
        } else if change.largest.0 > MOST_PARTS.max(change.bulk_before) {
            Err(too_large(rule, &format!("an operator of over {MOST_PARTS} parts")))
        } else {
            self.check_bytes(graph, rule)
        }
    }

    pub fn check_bytes(&mut self, graph: &Graph, rule: &SharedRule) -> Result<()> {
        self.uncounted = 0;
        self.footprint.catch_up(graph);
        match self.footprint.bytes > self.bytes {
            true => Err(too_large(rule, &format!("over {} MiB of plans", self.bytes >> 20))),
            false => Ok(()),
        }
    }
}

#[cold]
fn too_large(rule: &SharedRule, excess: &str) -> Error {
    let rule = rule.spec().name();
    Error::input(format!("the run is too large: with {rule} it has made {excess}"))
        .with_help("put a `limit` before the instruction, or leave out a rule that copies")
}

/// For each vertex that an instruction has made, the longest chain of firings that led to it.
///
/// A run that never ends has ever longer chains. One that is only large, because it rewrites a
/// shared part once for each use, has many short ones.
#[derive(Default)]
pub(super) struct Derivations {
    first_vertex: usize,
    lengths: Vec<u32>,
    pub longest: usize,
    /// How many firings there were when one last matched an operator that was there at the start.
    pub last_original: usize,
}

impl Derivations {
    pub fn new(dag: Option<&Dag>) -> Self {
        Self { first_vertex: dag.map_or(0, Dag::len), ..Self::default() }
    }

    pub fn note(&mut self, dag: &Dag, change: &Change, firings: usize) {
        let length = |v: &V| {
            (v.0 as usize).checked_sub(self.first_vertex).map_or(0, |index| self.lengths[index])
        };
        let own = 1 + change.matched.iter().map(length).max().unwrap_or(0);
        if change.matched.iter().any(|v| length(v) == 0) {
            self.last_original = firings;
        }
        self.lengths.resize(dag.len() - self.first_vertex, own);
        self.longest = self.longest.max(own as usize);
    }
}

/// The firings at which the largest operator so far doubled.
#[derive(Default)]
pub(super) struct Swelling {
    record: usize,
    doublings: Vec<(usize, Id)>,
}

impl Swelling {
    /// If the operator keeps doubling though no firing comes to anything that lay untouched, the
    /// firing from which the loop shows. `ages` has one item for each firing.
    pub fn note(&mut self, graph: &Graph, change: &Change, ages: &[Time]) -> Option<usize> {
        let (bulk, node) = change.largest;
        if change.bulk_before >= 2 * self.record {
            *self = Self { record: change.bulk_before.max(1), doublings: Vec::new() };
        }
        if bulk < 2 * self.record {
            return None;
        }
        self.record = bulk;
        self.doublings.push((ages.len(), node));
        let recent = self.doublings.last_chunk::<{ SWOLLEN.1 }>().filter(|_| bulk >= SWOLLEN.0)?;
        let [(start, first), (since, _), ..] = *recent;
        let is_fresh = |index: usize| (ages[index] as usize) <= index + 1 - start;
        // A rule that takes sub-queries out one by one leaves a longer expression for each.
        let is_used_up =
            size::own_weight(graph, node).sub_queries < size::own_weight(graph, first).sub_queries;
        (!is_used_up && (since..ages.len()).all(is_fresh)).then_some(since)
    }
}

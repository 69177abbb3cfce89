//! The table by which equal operators become one vertex.
//!
//! Calcite's is a hash map whose keys are operators that change while they are in it. An entry
//! stays filed under the shape that its *witness* had, and answers only while the witness has that
//! shape. So twins are not merged, and a lookup can miss a vertex or find an older form's
//! successor. All of that shows in final plans, so it is modelled.

use smallvec::SmallVec;

use super::vertex::{V, Vertex};
use crate::plan::{Graph, Rel};
use crate::util::HashMap;

#[derive(Clone, Copy)]
struct Entry {
    witness: V,
    answer: V,
}

type Entries = SmallVec<[Entry; 2]>;

/// The entries filed under each shape's hash, oldest first.
pub(super) struct SharingTable(HashMap<u64, Entries>);

impl SharingTable {
    pub fn with_capacity(shapes: usize) -> Self {
        Self(HashMap::with_capacity_and_hasher(shapes, Default::default()))
    }

    /// The vertex that answers for the operator at `rel` over `inputs`.
    pub fn look_up(
        &mut self,
        vertices: &[Vertex],
        graph: &Graph,
        hash: u64,
        rel: Rel,
        inputs: &[Rel],
    ) -> Option<V> {
        let entries = self.0.get_mut(&hash)?;
        answering(entries, vertices, graph, rel, inputs).map(|index| entries[index].answer)
    }

    /// Makes `v` the answer for its shape, and returns the vertex that was, if another was.
    pub fn register(&mut self, vertices: &[Vertex], graph: &Graph, v: V) -> Option<V> {
        let Vertex { rel, hash, .. } = vertices[v.0 as usize];
        let entries = self.0.entry(hash).or_default();
        match answering(entries, vertices, graph, rel, graph.inputs(rel)) {
            Some(index) if entries[index].answer != v => {
                return Some(std::mem::replace(&mut entries[index].answer, v));
            }
            Some(index) => _ = entries.remove(index),
            None => {}
        }
        entries.push(Entry { witness: v, answer: v });
        None
    }

    /// Removes the entry that answers for the shape of `v`, and returns its answer.
    pub fn remove(&mut self, vertices: &[Vertex], graph: &Graph, v: V) -> Option<V> {
        let Vertex { rel, hash, .. } = vertices[v.0 as usize];
        let entries = self.0.get_mut(&hash)?;
        let index = answering(entries, vertices, graph, rel, graph.inputs(rel))?;
        Some(entries.remove(index).answer)
    }
}

/// The oldest entry whose witness is now the operator at `rel` over `inputs`.
fn answering(
    entries: &mut Entries,
    vertices: &[Vertex],
    graph: &Graph,
    rel: Rel,
    inputs: &[Rel],
) -> Option<usize> {
    entries.retain(|entry| vertices[entry.answer.0 as usize].alive);
    entries.iter().position(|entry| {
        let witness = vertices[entry.witness.0 as usize].rel;
        if witness == rel.stripped() && std::ptr::eq(graph.inputs(witness), inputs) {
            return true;
        }
        let equal = graph.digest(witness).eq(graph.digest(rel)) && graph.inputs(witness) == inputs;
        if equal {
            // Calcite compares row types here, which fixes the witness's field names.
            graph.read_row_type(witness);
        }
        equal
    })
}

/// The hash of the operator at `rel` over `inputs`. Each input adds its own term, so that
/// replacing one of a wide operator's does not read the others.
pub(super) fn hash(graph: &Graph, rel: Rel, inputs: &[Rel]) -> u64 {
    let own = graph.digest(rel).fold(0, |hash, part| mix(hash ^ u64::from(part)));
    (inputs.iter().enumerate())
        .fold(own, |hash, (position, &input)| hash.wrapping_add(input_term(position, input)))
}

/// What `hash` becomes when the input at `position` changes.
pub(super) fn rehash(hash: u64, position: usize, old: Rel, new: Rel) -> u64 {
    hash.wrapping_sub(input_term(position, old)).wrapping_add(input_term(position, new))
}

fn input_term(position: usize, input: Rel) -> u64 {
    mix(!((position as u64) << 32 | input.index() as u64))
}

/// SplitMix64's step. Sums of `fxhash` values would collide, as that hash is nearly linear.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let value = (value ^ value >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ value >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ value >> 31
}

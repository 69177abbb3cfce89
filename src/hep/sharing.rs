//! The table by which equal operators become one vertex.
//!
//! Calcite's is a hash map whose keys are operators that change while they are in it. An entry
//! stays filed under the shape that its *witness* had, and answers only while the witness has that
//! shape. So twins are not merged, and a lookup can miss a vertex or find an older form's
//! successor. All of that shows in final plans, so it is modelled.

use super::vertex::{V, Vertex};
use crate::plan::{Graph, Rel};

const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    hash: u64,
    witness: V,
    /// `None` once the entry is removed.
    answer: Option<V>,
    /// The next older entry in its bucket.
    next: u32,
}

/// The entries, oldest first. Several may have one shape, so they are chained from their buckets.
pub(super) struct SharingTable {
    entries: Vec<Entry>,
    buckets: Vec<u32>,
}

impl SharingTable {
    pub fn with_capacity(shapes: usize) -> Self {
        let buckets = (2 * shapes).next_power_of_two();
        Self { entries: Vec::with_capacity(shapes), buckets: vec![END; buckets] }
    }

    /// The vertex that answers for the operator at `rel` over `inputs`.
    #[inline]
    pub fn look_up(
        &mut self,
        vertices: &[Vertex],
        graph: &Graph,
        hash: u64,
        rel: Rel,
        inputs: &[Rel],
    ) -> Option<V> {
        self.answering(vertices, graph, hash, rel, inputs)?.answer
    }

    /// Makes `v` the answer for its shape, and returns the vertex that was, if another was.
    pub fn register(&mut self, vertices: &[Vertex], graph: &Graph, v: V) -> Option<V> {
        let Vertex { rel, hash, .. } = vertices[v.0 as usize];
        match self.answering(vertices, graph, hash, rel, graph.peek_inputs(rel)) {
            Some(entry) if entry.answer != Some(v) => return entry.answer.replace(v),
            Some(entry) => entry.answer = None,
            None => {}
        }
        self.insert(vertices, v);
        None
    }

    /// Makes `v` the answer for a shape that has none.
    #[inline]
    pub fn insert(&mut self, vertices: &[Vertex], v: V) {
        if self.entries.len() >= self.buckets.len() {
            self.make_room(vertices);
        }
        let (hash, index) = (vertices[v.0 as usize].hash, self.entries.len() as u32);
        let next = std::mem::replace(self.bucket(hash), index);
        self.entries.push(Entry { hash, witness: v, answer: Some(v), next });
    }

    /// Removes the entry that answers for the shape of `v`, and returns its answer.
    pub fn remove(&mut self, vertices: &[Vertex], graph: &Graph, v: V) -> Option<V> {
        let Vertex { rel, hash, .. } = vertices[v.0 as usize];
        self.answering(vertices, graph, hash, rel, graph.peek_inputs(rel))?.answer.take()
    }

    #[inline]
    fn bucket(&mut self, hash: u64) -> &mut u32 {
        let mask = self.buckets.len() - 1;
        &mut self.buckets[hash as usize & mask]
    }

    #[cold]
    fn make_room(&mut self, vertices: &[Vertex]) {
        self.entries.retain(|entry| entry.is_in_force(vertices));
        self.buckets =
            vec![END; (2 * self.entries.len()).next_power_of_two().max(self.buckets.len())];
        for index in 0..self.entries.len() {
            let bucket = self.bucket(self.entries[index].hash);
            self.entries[index].next = std::mem::replace(bucket, index as u32);
        }
    }

    /// The oldest entry whose witness is now the operator at `rel` over `inputs`.
    #[inline]
    fn answering(
        &mut self,
        vertices: &[Vertex],
        graph: &Graph,
        hash: u64,
        rel: Rel,
        inputs: &[Rel],
    ) -> Option<&mut Entry> {
        let (mut index, mut newer, mut oldest) = (*self.bucket(hash), END, None);
        while let Some(&entry) = self.entries.get(index as usize) {
            if entry.hash != hash {
                newer = index;
            } else if entry.is_in_force(vertices) {
                let witness = vertices[entry.witness.0 as usize].rel;
                oldest = likeness(graph, witness, rel, inputs).map(|it| (index, it)).or(oldest);
                newer = index;
            } else if let Some(newer) = self.entries.get_mut(newer as usize) {
                newer.next = entry.next;
            } else {
                *self.bucket(hash) = entry.next;
            }
            index = entry.next;
        }
        let (index, likeness) = oldest?;
        let entry = &mut self.entries[index as usize];
        if likeness == Likeness::Equal {
            // Calcite compares row types here, which fixes the witness's field names.
            graph.read_row_type(vertices[entry.witness.0 as usize].rel);
        }
        Some(entry)
    }
}

impl Entry {
    fn is_in_force(&self, vertices: &[Vertex]) -> bool {
        self.answer.is_some_and(|answer| vertices[answer.0 as usize].alive)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Identical,
    Equal,
}

/// How `witness` is the operator at `rel` over `inputs`, if it is.
fn likeness(graph: &Graph, witness: Rel, rel: Rel, inputs: &[Rel]) -> Option<Likeness> {
    let own_inputs = &**graph.peek_inputs(witness);
    if witness == rel.stripped() && std::ptr::eq(own_inputs, inputs) {
        return Some(Likeness::Identical);
    }
    (graph.digest(witness).eq(graph.digest(rel)) && own_inputs == inputs).then_some(Likeness::Equal)
}

/// The hash of the operator at `rel` over `inputs`. Each input adds its own term, so that
/// replacing one of a wide operator's does not read the others.
#[inline]
pub(super) fn hash(graph: &Graph, rel: Rel, inputs: &[Rel]) -> u64 {
    let own = graph.digest(rel).fold(0_u64, |hash, part| mix(hash.wrapping_add(part.into())));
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

/// Sums of `fxhash` values would collide, as that hash is nearly linear.
#[inline]
fn mix(value: u64) -> u64 {
    let product =
        u128::from(value ^ 0x9E37_79B9_7F4A_7C15) * u128::from(value ^ 0xBF58_476D_1CE4_E5B9);
    product as u64 ^ (product >> 64) as u64
}

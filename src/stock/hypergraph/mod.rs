//! Join ordering over hypergraphs, after Moerkotte and Neumann's DPhyp.
//!
//! Sets of inputs are the bits of a `u64`, which bounds a HyperGraph at 64 inputs, as in Calcite.

pub mod conflicts;
pub mod gather;
pub mod search;

use crate::plan::{Columns, Graph, HyperGraph, Rel};

type Nodes = u64;

const MAX_INPUTS: usize = Nodes::BITS as usize;

fn nodes(inputs: &Columns) -> Nodes {
    inputs.iter().fold(0, |nodes, input| nodes | 1 << input)
}

fn members(nodes: Nodes) -> impl DoubleEndedIterator<Item = usize> {
    (0..MAX_INPUTS).filter(move |input| nodes >> input & 1 == 1)
}

fn is_within(part: Nodes, whole: Nodes) -> bool {
    part & !whole == 0
}

/// Each column of the inputs `shown`, side by side, as its input and its field.
fn fields(graph: &Graph, inputs: &[Rel], shown: &[usize]) -> Vec<(usize, usize)> {
    let of = |&input: &usize| (0..graph.width(inputs[input])).map(move |field| (input, field));
    shown.iter().flat_map(of).collect()
}

/// The inputs whose columns are in the result, ascending.
fn shown_inputs(op: &HyperGraph, count: usize) -> Vec<usize> {
    let sides = HyperGraph::sides(&op.edges, count).unwrap_or_default();
    let hiding = op.edges.iter().zip(&sides).filter(|(edge, _)| !edge.join_type.projects_right());
    let hidden = hiding.fold(0, |hidden, (_, [_, right])| hidden | nodes(right));
    members(!hidden).take_while(|&input| input < count).collect()
}

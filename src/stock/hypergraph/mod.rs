//! Join ordering over hypergraphs, after Moerkotte and Neumann's DPhyp.
//!
//! Sets of inputs are the bits of a `u64`, which bounds a HyperGraph at 64 inputs, as in Calcite.

mod conflicts;
mod gather;
mod search;

use crate::plan::{Columns, Graph, HyperGraph, Kind, Rel};
use crate::rule::{Operand, RuleSpec, SharedRule};

type Nodes = u64;

const MAX_INPUTS: usize = Nodes::BITS as usize;

pub(super) fn rules() -> Vec<SharedRule> {
    let join = Operand::kind(Kind::Join).over([Operand::any(), Operand::any()]);
    vec![
        RuleSpec::new("JOIN_TO_HYPER_GRAPH", join)
            .described("JoinToHyperGraphRule")
            .documented(
                "Merges an inner, left, full, semi or anti join, and the HyperGraphs among its \
                 inputs, into one HyperGraph of at most 64 inputs. Each condition becomes an edge \
                 between the inputs that must be joined before it. Each firing removes a Join.",
            )
            .with(gather::gather),
        RuleSpec::new("HYPER_GRAPH_OPTIMIZE", Operand::kind(Kind::HyperGraph))
            .described("DphypJoinReorderRule")
            .documented(
                "Turns a HyperGraph into its cheapest tree of joins, by dynamic programming over \
                 connected sets of inputs. It keeps to the orders that outer, semi and anti joins \
                 allow, and gives up past 127 sets. Each firing removes a HyperGraph.",
            )
            .with(search::optimize),
    ]
}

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

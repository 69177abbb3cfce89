//! Merging a join and the HyperGraphs beneath it.

use super::conflicts::Written;
use super::{MAX_INPUTS, fields, members, nodes, shown_inputs};
use crate::plan::{Columns, Graph, HyperEdge, HyperGraph, Join, JoinType, Rel, Scalar};
use crate::rule::Call;
use crate::rule::fault;
use crate::rule::toolkit::scope::lends_row;
use crate::simplify;

/// The inputs and edges gathered so far.
#[derive(Default)]
struct Gathered {
    inputs: Vec<Rel>,
    shown: Vec<usize>,
    edges: Vec<HyperEdge>,
    written: Vec<Written>,
}

impl Gathered {
    /// Takes in one input of the join, and gives the inputs that stand for it.
    fn add(&mut self, graph: &mut Graph, rel: Rel) -> Columns {
        let start = self.inputs.len();
        let count = graph.inputs(rel).len();
        let is_tree = |op: &HyperGraph| HyperGraph::sides(&op.edges, count).is_some();
        let Some(op) = graph.get(rel).filter(|op| count <= MAX_INPUTS && is_tree(op)) else {
            self.shown.push(start);
            self.inputs.push(rel);
            return [start].into();
        };
        self.inputs.extend(graph.inputs(rel));
        if self.inputs.len() <= MAX_INPUTS {
            self.shown.extend(shown_inputs(&op, count).iter().map(|input| start + input));
            let sides = HyperGraph::sides(&op.edges, count).unwrap_or_default();
            for (edge, sides) in op.edges.iter().zip(sides) {
                let edge = shifted(graph, edge, start);
                let sides = sides.map(|side| nodes(&side) << start);
                self.written.push(Written::new(graph, edge.join_type, edge.condition, sides));
                self.edges.push(edge);
            }
        }
        Columns::range(start..self.inputs.len())
    }
}

fn shifted(graph: &mut Graph, edge: &HyperEdge, by: usize) -> HyperEdge {
    let condition = graph.rewrite(edge.condition, |graph, part| match graph.scalar(part) {
        Scalar::InputField(input, field) => {
            Some(graph.input_field(input + by, field, graph.ty(part)))
        }
        _ => None,
    });
    let (left, right) = (edge.left.shift(by as isize), edge.right.shift(by as isize));
    HyperEdge { left, right, condition, ..*edge }
}

pub fn gather_hyper_graph(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    use JoinType::{Anti, Full, Inner, Left, Semi};
    let Join { join_type, condition, .. } = graph.get(call[0])?;
    let supported = matches!(join_type, Inner | Left | Full | Semi | Anti);
    call.require(supported, "the join is inner, left, full, semi or anti")?;
    call.insist(
        !lends_row(graph, call[0]),
        "nothing reads the joined row by a variable",
        fault::UNBINDS,
    )?;
    let mut all = Gathered::default();
    let sides = [call[1], call[2]].map(|input| all.add(graph, input));
    call.require(all.inputs.len() <= MAX_INPUTS, "there are at most 64 inputs")?;

    let (sides, fields) = (sides.each_ref().map(nodes), fields(graph, &all.inputs, &all.shown));
    let terms = match join_type == Inner && !simplify::is_always_true(graph, condition) {
        true => graph.conjuncts(condition),
        false => vec![condition],
    };
    let edge = |&term| {
        let condition = graph.replace_columns(term, |graph, index, column| {
            graph.input_field(fields[index].0, fields[index].1, graph.ty(column))
        });
        let (ends, _) = Written::new(graph, join_type, condition, sides).constraints(&all.written);
        let [left, right] = ends.map(|end| members(end).collect());
        HyperEdge { left, right, join_type, condition }
    };
    let edges: Vec<_> = terms.iter().map(edge).chain(all.edges).collect();
    Some(graph.add(HyperGraph::new(edges, graph.row(call[0])), &all.inputs))
}

//! How large an operator is, and about how much memory a graph has come to take.

use egg::Id;

use super::{Attribute, Graph, Kind, Label, Op, Rel, Value};
use crate::util::HashSet;

/// Up to this many nodes as a tree, a Calc's sharing is not worth a walk.
const SMALL_CALC: usize = 256;

/// What an operator holds, with a part that occurs twice counted once.
#[derive(Clone, Copy, Default)]
pub(crate) struct Weight {
    /// Its inputs and attributes, and the arguments in its scalars and in their sub-queries.
    pub parts: usize,
    pub sub_queries: usize,
}

/// The lengths of a graph's tables when they were last read, and the bytes added since the start.
#[derive(Default)]
pub(crate) struct Footprint {
    lengths: [usize; 5],
    pub bytes: usize,
}

impl Footprint {
    /// The bytes that a run may add to a small graph.
    pub const ROOM: usize = 700 << 20;

    /// Counts from now on.
    pub fn since(graph: &Graph) -> Self {
        let store = graph.store();
        let lengths = [
            graph.egraph.nodes().len(),
            store.handles.all.len(),
            store.heads.len(),
            store.values.len(),
            store.rows.len(),
        ];
        Self { lengths, bytes: 0 }
    }

    /// Adds what is new. A handle's share includes a vertex and metadata, which most come to have.
    pub fn catch_up(&mut self, graph: &Graph) {
        let (store, [nodes, handles, heads, values, rows]) = (graph.store(), self.lengths);
        let nodes = graph.egraph.nodes()[nodes..].iter().map(|it| 700 + 16 * it.children.len());
        let handles = (store.handles.all[handles..].iter())
            .map(|it| 400 + 8 * it.inputs.len() + 4 * it.names.get().map_or(0, |it| it.len()));
        let heads = store.heads[heads..].keys().map(|it| 300 + 32 * listed(graph, &it.op));
        let values = store.values[values..].iter().map(|it| 100 + value_bytes(it));
        let rows = store.rows[rows..].iter().map(|it| 100 + 12 * it.len());
        let added: usize = nodes.chain(handles).chain(heads).chain(values).chain(rows).sum();
        *self = Self { bytes: self.bytes + added, ..Self::since(graph) };
    }
}

fn value_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Binary(bytes) => bytes.len(),
        Value::Exact(number) => number.as_bigint_and_scale().0.bits() as usize / 8,
        Value::Sarg(sarg) => 100 * sarg.ranges.len(),
        _ => 0,
    }
}

/// The size of what an operator keeps outside its node's children.
fn listed(graph: &Graph, op: &Op) -> usize {
    let attribute = |attribute: &Attribute| match attribute {
        Attribute::Scalars(scalars) => scalars.iter().map(|&it| graph.size(it)).sum(),
        Attribute::Columns(columns) => columns.len(),
        Attribute::Names(names) => names.len(),
        Attribute::Text(text) => text.len() / 8,
        _ => 1,
    };
    match op {
        Op::Custom(op) => op.attributes.iter().map(|(_, value)| attribute(value)).sum(),
        Op::Aggregate(op) => 4 * op.calls.len() + op.sets.as_ref().map_or(0, |sets| sets.len()),
        Op::Sort(op) => op.collation.len(),
        Op::Window(op) => op.groups.iter().map(|group| 1 + 4 * group.calls.len()).sum(),
        Op::MultiJoin(op) => op.factors.len(),
        Op::HyperGraph(op) => op.edges.len(),
        _ => 0,
    }
}

/// About how many parts the operator has as printed, without its sub-queries' plans.
/// This is quick enough to ask at each firing.
#[inline]
pub(crate) fn bulk(graph: &Graph, rel: Rel) -> usize {
    let node = graph.handle(rel).node;
    let tree = graph.size(node);
    if tree > SMALL_CALC && graph.kind(rel) == Kind::Calc {
        return own_weight(graph, node).parts;
    }
    let has_lists = !matches!(graph.kind(rel), Kind::Filter | Kind::Project | Kind::Join);
    let listed = if has_lists { listed(graph, &graph.head(rel).op) } else { 0 };
    tree + listed + graph.peek_inputs(rel).len()
}

/// The node of the operator itself, whatever has happened to its inputs.
pub(crate) fn own_node(graph: &Graph, rel: Rel) -> Id {
    graph.handle(rel).node
}

/// The weight of the operator with this node.
pub(crate) fn own_weight(graph: &Graph, id: Id) -> Weight {
    let Label::Operator { head, .. } = graph.node(id).label else { return Weight::default() };
    let (head, facts) = graph.store().head(head);
    let mut pending = graph.node(id).children[..facts.scalar_count].to_vec();
    let mut seen = HashSet::default();
    let parts = listed(graph, &head.op) + graph.input_ids(id).len();
    let mut weight = Weight { parts, sub_queries: 0 };
    while let Some(part) = pending.pop() {
        let node = graph.node(part);
        let literal = graph.as_literal(part).map_or(0, |value| value_bytes(value) / 100);
        weight.parts += node.children.len() + literal;
        weight.sub_queries += usize::from(matches!(node.label, Label::SubQuery(..)));
        pending.extend(node.children.iter().filter(|&&child| seen.insert(child)));
    }
    weight
}

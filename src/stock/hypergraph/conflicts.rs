//! Which reorderings of joins would change the result: Moerkotte, Fender and Eich's CD-C.

use super::{Nodes, is_within, nodes};
use crate::plan::{Expr, Graph, HyperEdge, HyperGraph, JoinType, Scalar};

/// A join that takes in any of `with` must take in all of `needs`.
#[derive(Clone, Copy)]
pub(super) struct Conflict {
    with: Nodes,
    needs: Nodes,
}

impl Conflict {
    pub fn allows(self, joined: Nodes) -> bool {
        joined & self.with == 0 || is_within(self.needs, joined)
    }
}

/// A condition, where it stood in the tree of joins as written.
#[derive(Clone, Copy)]
pub(super) struct Written {
    join_type: JoinType,
    /// All the inputs under its join, left and right.
    sides: [Nodes; 2],
    /// Those of them that it reads.
    reads: [Nodes; 2],
}

impl Written {
    pub fn new(graph: &Graph, join_type: JoinType, condition: Expr, sides: [Nodes; 2]) -> Self {
        let mut read = 0;
        graph.visit(condition, |part| {
            if let Scalar::InputField(input, _) = graph.scalar(part) {
                read |= Nodes::checked_shl(1, input as u32).unwrap_or(0);
            }
            true
        });
        Self { join_type, sides, reads: sides.map(|side| side & read) }
    }

    /// All the edges of a HyperGraph, if they come from a tree of joins.
    pub fn all(graph: &Graph, edges: &[HyperEdge], inputs: usize) -> Option<Vec<Self>> {
        let written = |(edge, sides): (&HyperEdge, [_; 2])| {
            Self::new(graph, edge.join_type, edge.condition, sides.each_ref().map(nodes))
        };
        Some(edges.iter().zip(HyperGraph::sides(edges, inputs)?).map(written).collect())
    }

    /// The inputs that must be on each side of its join, and the conflicts that those do not
    /// settle. Of `others`, only the conditions beneath it count.
    pub fn constraints(&self, others: &[Self]) -> ([Nodes; 2], Vec<Conflict>) {
        if self.reads.contains(&0) {
            return (self.sides, Vec::new());
        }
        let (mut needed, mut open) = (self.reads[0] | self.reads[1], Vec::new());
        for conflict in self.conflicts(others) {
            match needed & conflict.with {
                0 => open.push(conflict),
                _ => needed |= conflict.needs,
            }
        }
        (self.sides.map(|side| side & needed), open)
    }

    fn conflicts(&self, others: &[Self]) -> Vec<Conflict> {
        let mut conflicts = Vec::new();
        for side in [0, 1] {
            let beneath = |it: &&Self| is_within(it.sides[0] | it.sides[1], self.sides[side]);
            for lower in others.iter().filter(beneath) {
                let [a, b] = [lower.join_type, self.join_type];
                // Whether this join may go on the lower one's inner input, and on its outer one.
                let (associates, exchanges) = match side {
                    0 => (associate(a, b), a != JoinType::Full && b != JoinType::Full),
                    _ => (associate(b, a), a == JoinType::Inner && b == JoinType::Inner),
                };
                conflicts.extend((!associates).then(|| lower.kept_whole(1 - side)));
                conflicts.extend((!exchanges).then(|| lower.kept_whole(side)));
            }
        }
        conflicts
    }

    /// Forbids joining with one of its sides before it has been joined with the other.
    fn kept_whole(&self, side: usize) -> Conflict {
        let needs = Some(self.reads[1 - side]).filter(|&read| read != 0);
        Conflict { with: self.sides[side], needs: needs.unwrap_or(self.sides[1 - side]) }
    }
}

/// Whether `(x first y) second z` is `x first (y second z)`.
fn associate(first: JoinType, second: JoinType) -> bool {
    first == JoinType::Inner && second != JoinType::Full
}

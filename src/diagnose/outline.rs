//! Printing just a part of a plan.

pub use crate::plan::Path;
use crate::plan::{Graph, Rel};
use crate::util::HashSet;

/// An outline has at most so many lines.
const MAX_LINES: usize = 400;

/// Plan text that shows the inputs of an operator only if it `is_open`. `…` stands for the rest.
pub(super) fn outline(graph: &Graph, root: Rel, is_open: impl Fn(Rel) -> bool) -> String {
    let (mut lines, mut pending) = (Vec::new(), vec![(root.stripped(), 0)]);
    while let Some((rel, depth)) = pending.pop() {
        let (indent, inputs) = ("  ".repeat(depth), graph.inputs(rel));
        if lines.len() == MAX_LINES {
            lines.push(format!("{indent}…\n"));
            break;
        }
        let is_closed = !inputs.is_empty() && !is_open(rel);
        let more = if is_closed { " …" } else { "" };
        lines.push(format!("{indent}{}{more}\n", graph.operator_text(rel)));
        let shown = inputs.iter().rev().filter(|_| !is_closed);
        pending.extend(shown.map(|input| (input.stripped(), depth + 1)));
    }
    lines.concat()
}

/// The outlines of two snapshots, without the insides of the plans that both hold.
pub(super) fn differing_parts(graph: &Graph, old: Rel, new: Rel) -> [String; 2] {
    let [olds, news] = [old, new].map(|root| graph.operators([root]));
    let common: HashSet<Rel> = olds.intersection(&news).copied().collect();
    [old, new].map(|root| outline(graph, root, |rel| !common.contains(&rel)))
}

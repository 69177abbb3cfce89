//! Pointing into a plan, and printing just a part of one.

use std::fmt;

use itertools::Itertools;

use crate::plan::{Graph, Rel};
use crate::util::{HashSet, IndexMap};

/// An outline has at most so many lines.
const MAX_LINES: usize = 400;

/// The way from the root to an operator: the position of each input taken, from 0.
/// It displays as `root`, `root.0`, `root.0.1` and so on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(Vec<usize>);

impl Path {
    /// The position of each input taken.
    pub fn positions(&self) -> &[usize] {
        &self.0
    }

    /// The operator that it leads to from `root`, if the plan has one there.
    pub fn follow(&self, graph: &Graph, root: Rel) -> Option<Rel> {
        self.0.iter().try_fold(root, |rel, &position| graph.inputs(rel).get(position).copied())
    }

    /// The shortest path from `root` to `target`, and how many operators were passed in finding it.
    pub(super) fn find(graph: &Graph, root: Rel, target: Rel) -> (Option<Self>, usize) {
        // For each operator, the index of its first parent and its position there.
        let mut reached = IndexMap::from_iter([(root.stripped(), (0, 0))]);
        let mut done = 0;
        while !reached.contains_key(&target.stripped())
            && let Some((&rel, _)) = reached.get_index(done)
        {
            for (position, input) in graph.inputs(rel).iter().enumerate() {
                reached.entry(input.stripped()).or_insert((done, position));
            }
            done += 1;
        }
        let path = reached.get_index_of(&target.stripped()).map(|found| {
            let upward = std::iter::successors(Some(found), |&index| Some(reached[index].0));
            let positions = upward.take_while(|&index| index > 0).map(|index| reached[index].1);
            Self(positions.collect_vec().into_iter().rev().collect())
        });
        (path, reached.len())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("root")?;
        self.0.iter().try_for_each(|position| write!(f, ".{position}"))
    }
}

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

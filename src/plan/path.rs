//! Pointing into a plan.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use smallvec::SmallVec;

use super::{Graph, Rel};
use crate::util::IndexMap;
use crate::{Error, Result};

/// The way from the root to an operator: the position of each input taken, from 0. The plans of
/// an operator's sub-queries are numbered after its inputs.
/// It displays and parses as `root`, `root.0`, `root.0.1` and so on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(SmallVec<[usize; 8]>);

/// An operator's inputs, and then the plans of its sub-queries.
pub(crate) fn children(graph: &Graph, rel: Rel) -> SmallVec<[Rel; 2]> {
    graph.inputs(rel).iter().copied().chain(graph.sub_queries(rel).into_values()).collect()
}

impl Path {
    /// The position of each input taken.
    pub fn positions(&self) -> &[usize] {
        &self.0
    }

    /// The operator that it leads to from `root`, if the plan has one there.
    pub fn follow(&self, graph: &Graph, root: Rel) -> Option<Rel> {
        self.0.iter().try_fold(root, |rel, &position| children(graph, rel).get(position).copied())
    }

    /// The shortest path from `root` to `target`, and how many operators were passed in finding it.
    pub(crate) fn find(graph: &Graph, root: Rel, target: Rel) -> (Option<Self>, usize) {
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

impl From<&[usize]> for Path {
    fn from(positions: &[usize]) -> Self {
        Self(SmallVec::from_slice(positions))
    }
}

impl FromStr for Path {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parts = text.trim().split('.');
        let positions = parts.next().filter(|first| first.eq_ignore_ascii_case("root"));
        let positions = positions.and_then(|_| parts.map(|part| part.parse().ok()).collect());
        positions.map(Self).ok_or_else(|| {
            Error::input(format!("`{text}` is not a place in a plan"))
                .with_help("write `root`, `root.0`, `root.0.1` and so on")
        })
    }
}

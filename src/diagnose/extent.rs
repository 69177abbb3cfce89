//! How large a plan is when it is written out.

use crate::Plan;
use crate::plan::{Graph, Rel};
use crate::util::{HashMap, deep};

/// What plan text would list, found without writing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extent {
    /// Its operators, with those of sub-queries. A shared one counts once for each use.
    pub operators: usize,
    /// Whether some expression holds a plan.
    pub has_sub_queries: bool,
}

impl Extent {
    /// The extent of `plan`.
    pub fn of(plan: &Plan) -> Self {
        Self::under(&plan.graph, plan.root.stripped(), &mut HashMap::default())
    }

    fn under(graph: &Graph, rel: Rel, known: &mut HashMap<Rel, Self>) -> Self {
        if let Some(&extent) = known.get(&rel) {
            return extent;
        }
        let plans = graph.sub_queries(rel);
        let mut whole = Self { operators: 1, has_sub_queries: !plans.is_empty() };
        for child in graph.inputs(rel).iter().chain(plans.values()) {
            let part = deep(|| Self::under(graph, child.stripped(), known));
            whole.operators = whole.operators.saturating_add(part.operators);
            whole.has_sub_queries |= part.has_sub_queries;
        }
        *known.entry(rel).or_insert(whole)
    }
}

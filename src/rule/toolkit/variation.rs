//! Whether two evaluations of a plan may give different rows.

use crate::metadata::Metadata;
use crate::plan::{Columns, Graph, Op, Rel, Sort};
use crate::util::HashSet;

pub(crate) fn may_vary(graph: &mut Graph, root: Rel) -> bool {
    let (mut pending, mut seen) = (vec![root], HashSet::default());
    while let Some(rel) = pending.pop() {
        if !graph.signature(rel).is_volatile() || !seen.insert(rel) || graph.is_empty(rel) {
            continue;
        }
        let op = graph.op(rel);
        let chooses = match &op {
            Op::Sort(sort) => has_choice(graph, sort, graph.input(rel)),
            Op::Sample(_) => true,
            _ => false,
        };
        if chooses || op.scalars().iter().any(|&scalar| graph.is_volatile(scalar)) {
            return true;
        }
        pending.extend(graph.inputs(rel));
    }
    false
}

/// Whether OFFSET or FETCH can fall between two different rows that the order does not tell apart.
fn has_choice(graph: &mut Graph, sort: &Sort, input: Rel) -> bool {
    let count = |bound| graph.as_literal(bound)?.as_i64();
    let (offset, fetch) = (sort.offset.map_or(Some(0), count), sort.fetch.map(count));
    let most = graph.max_row_count(input).unwrap_or(f64::INFINITY);
    let keeps_all =
        offset == Some(0) && fetch.is_none_or(|fetch| fetch.is_some_and(|it| it as f64 >= most));
    let keys: Columns = sort.collation.iter().map(|key| key.key).collect();
    !(keeps_all || keys.len() == graph.width(input) || graph.columns_unique(input, &keys))
}

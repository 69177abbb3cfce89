//! The sets of columns on which no two rows agree.

use itertools::Itertools;

use super::bounds::at_most_one;
use super::memo::derive;
use super::predicates::constant_columns;
use super::uniqueness::{distinct_rows, picked_column};
use super::{JoinKeys, Metadata, sides};
use crate::plan::{Aggregate, Columns, Expr, Graph, Join, JoinType, List, Op, Rel, SetKind};
use crate::util::HashMap;

/// Copied columns and joins multiply keys. Calcite stops at this many too.
const MAX_KEYS: usize = 1000;

pub(super) fn of(graph: &mut Graph, rel: Rel) -> List<Columns> {
    derive(graph, rel, |answers| &mut answers.keys, |graph, rel| minimal(find(graph, rel)))
}

fn minimal(mut keys: Vec<Columns>) -> List<Columns> {
    keys.truncate(MAX_KEYS);
    keys.sort();
    keys.dedup();
    let is_minimal = |key: &&Columns| !keys.iter().any(|it| it != *key && it.is_subset(key));
    keys.iter().filter(is_minimal).cloned().collect()
}

fn find(graph: &mut Graph, rel: Rel) -> Vec<Columns> {
    let first = |graph: &mut Graph| of(graph, graph.input(rel)).to_vec();
    let width = graph.peek_types(rel).len();
    match graph.op(rel) {
        Op::Scan(scan) => scan.table.keys.clone(),
        Op::Values(_) | Op::Sort(_) if at_most_one(graph, rel) => vec![Columns::new()],
        Op::Values(values) => (0..width)
            .map(|column| Columns::from([column]))
            .filter(|column| distinct_rows(graph, &values, column) == values.count)
            .collect(),
        Op::Sort(_) => first(graph),
        Op::Correlate(op) if !op.join_type.projects_right() => first(graph),
        Op::Filter(_) => {
            let keys = first(graph);
            less_constants(graph, rel, keys)
        }
        Op::Project(project) => projected(graph, rel, &project.exprs),
        Op::Calc(calc) => projected(graph, rel, &calc.exprs),
        Op::Aggregate(op) if op.is_simple() => {
            let keys = aggregated(&first(graph), &op);
            less_constants(graph, rel, keys)
        }
        Op::Join(join) if !join.join_type.projects_right() => first(graph),
        Op::Join(join) => joined(graph, rel, &join),
        Op::SetOp(set) => {
            let inputs = graph.inputs(rel).to_vec();
            let supersets = match set.kind {
                SetKind::Union => &[],
                SetKind::Minus => &inputs[..1],
                SetKind::Intersect => &inputs[..],
            };
            let inherited = supersets.iter().flat_map(|&input| of(graph, input).to_vec());
            inherited.chain((!set.all).then(|| Columns::range(0..width))).collect()
        }
        _ => Vec::new(),
    }
}

fn less_constants(graph: &mut Graph, rel: Rel, keys: Vec<Columns>) -> Vec<Columns> {
    let constants = constant_columns(graph, rel);
    keys.iter().map(|key| key.difference(&constants)).collect()
}

/// `keys` on an output whose columns are copies of the given input columns, where they are any.
fn carried(keys: &[Columns], sources: impl Iterator<Item = Option<usize>>) -> Vec<Columns> {
    let mut copies = HashMap::<usize, Vec<usize>>::default();
    for (index, source) in sources.enumerate() {
        source.into_iter().for_each(|source| copies.entry(source).or_default().push(index));
    }
    let choices = |column| copies.get(&column).into_iter().flatten().copied();
    let ways = keys.iter().flat_map(|key| key.iter().map(choices).multi_cartesian_product());
    ways.take(MAX_KEYS).map(Columns::from_iter).collect()
}

fn projected(graph: &mut Graph, rel: Rel, exprs: &[Expr]) -> Vec<Columns> {
    carried(&of(graph, graph.input(rel)), exprs.iter().map(|&expr| graph.as_column(expr)))
}

fn aggregated(input_keys: &[Columns], op: &Aggregate) -> Vec<Columns> {
    let sources = op.group.iter().map(Some).chain(op.calls.iter().map(picked_column));
    let mut keys = carried(input_keys, sources);
    // Two calls may pick from different rows.
    keys.retain(|key| key.iter().filter(|&column| column >= op.group.len()).count() <= 1);
    keys.insert(0, Columns::range(0..op.group.len()));
    keys
}

fn joined(graph: &mut Graph, rel: Rel, join: &Join) -> Vec<Columns> {
    let (left, right, left_width) = sides(graph, rel);
    let [left_join_keys, right_join_keys] = JoinKeys::of(graph, join.condition, left_width).sets();
    let of_left = of(graph, left);
    let of_right = of(graph, right).iter().map(|key| key.shift(left_width as isize)).collect_vec();
    let mut keys = Vec::new();
    if !join.join_type.pads_left() && graph.columns_unique(right, &right_join_keys) {
        keys.extend_from_slice(&of_left);
    }
    if !join.join_type.pads_right() && graph.columns_unique(left, &left_join_keys) {
        keys.extend_from_slice(&of_right);
    }
    // A padded left row and a padded right row can agree if both keys are NULL.
    if join.join_type != JoinType::Full {
        keys.extend(
            of_left.iter().cartesian_product(&of_right).take(MAX_KEYS).map(|(a, b)| a.union(b)),
        );
    }
    less_constants(graph, rel, keys)
}

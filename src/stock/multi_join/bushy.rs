//! A greedy order for inner joins that may give a tree of any shape.

use itertools::Itertools;

use super::gather::has_only_inner_joins;
use crate::builder::Builder;
use crate::metadata::{Metadata, guess_selectivity};
use crate::plan::{Expr, Graph, JoinType, MultiJoin, Rel};
use crate::rule::Call;
use crate::simplify;
use crate::util::IndexSet;

/// Some of the inputs, joined.
struct Tree {
    rel: Rel,
    rows: f64,
    /// The MultiJoin's columns that it has, in its own order.
    columns: IndexSet<usize>,
}

impl Tree {
    fn position(&self, column: usize) -> usize {
        self.columns.get_index_of(&column).unwrap_or(column)
    }
}

/// A condition between two trees, which are numbered in the order made.
struct Edge {
    condition: Expr,
    ends: [usize; 2],
}

pub fn optimize_bushy(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let join: MultiJoin = graph.get(call[0])?;
    graph.corrects_if(join.full_outer, "makes a full join an inner one");
    call.require(has_only_inner_joins(&join), "all its joins are inner joins")?;
    call.require(graph.is_deterministic(join.join_filter), "its condition is deterministic")?;
    let (mut trees, mut owners) = (Vec::new(), Vec::new());
    for rel in graph.inputs(call[0]).to_vec() {
        let columns = owners.len()..owners.len() + graph.width(rel);
        owners.resize(columns.end, trees.len());
        trees.push(Tree { rel, rows: graph.row_count(rel), columns: columns.collect() });
    }
    let (mut edges, mut last_tests) = (Vec::new(), Vec::new());
    for condition in simplify::conjunctions(graph, join.join_filter) {
        let columns = graph.columns_used(&[condition]);
        match columns.iter().map(|column| owners[column]).dedup().collect_array() {
            Some(ends) => edges.push(Edge { condition, ends }),
            None => last_tests.push(condition),
        }
    }

    let mut unjoined = (0..trees.len()).collect_vec();
    while let [.., second_last, last] = unjoined[..] {
        let gap = |edge: &&Edge| (trees[edge.ends[0]].rows - trees[edge.ends[1]].rows).abs();
        let closest = edges.iter().min_by(|a, b| gap(a).total_cmp(&gap(b)));
        let ends = closest.map_or([second_last, last], |edge| edge.ends);
        let terms =
            edges.extract_if(.., |edge| edge.ends == ends).map(|e| e.condition).collect_vec();
        let joined = join_trees(graph, ends.map(|end| &trees[end]), terms);
        for edge in &mut edges {
            if let Ok(&other) = edge.ends.iter().filter(|end| !ends.contains(end)).exactly_one() {
                edge.ends = [other, trees.len()];
            }
        }
        unjoined.retain(|tree| !ends.contains(tree));
        unjoined.push(trees.len());
        trees.push(joined);
    }

    graph.corrects_if(join.post_filter.is_some(), "drops the last filter of a MultiJoin");
    let tree = trees.pop()?;
    let tests = last_tests.into_iter().chain(join.post_filter);
    let tests = tests.map(|test| graph.map_columns(test, |i| tree.position(i))).collect_vec();
    let order = (0..owners.len()).map(|column| tree.position(column));
    Some(Builder::on(graph, tree.rel).filter(tests).select(order).build())
}

fn join_trees(graph: &mut Graph, [a, b]: [&Tree; 2], terms: Vec<Expr>) -> Tree {
    let (left, right) = if a.rows <= b.rows { (a, b) } else { (b, a) };
    let condition = simplify::and(graph, terms);
    let mut tree = Tree {
        rel: left.rel,
        rows: left.rows * right.rows * guess_selectivity(graph, condition),
        columns: left.columns.iter().chain(&right.columns).copied().collect(),
    };
    let condition = graph.map_columns(condition, |column| tree.position(column));
    tree.rel = Builder::on(graph, left.rel).join(right.rel, JoinType::Inner, condition).build();
    tree
}

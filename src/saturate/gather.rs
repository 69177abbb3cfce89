//! Bringing together joins that projections keep apart.
//!
//! A rule over two joins matches nothing in a plan that drops columns between them, as Hep's often
//! does. So each such tree of joins is also added without those projections. Its leaves stay narrow.

use super::block;
use super::order::is_plain;
use super::space::Space;
use crate::plan::{Exprs, Graph, Kind, Project, Rel};
use crate::util::{HashMap, HashSet, deep};

/// A tree of inner joins and filters without the projections in it.
#[derive(Clone)]
struct Gathered {
    rel: Rel,
    /// Where the columns of the original are.
    columns: Vec<usize>,
    leaves: usize,
    /// Whether a projection beneath a join is gone.
    is_new: bool,
}

impl Space {
    pub fn gather_joins(&mut self, graph: &mut Graph, plans: &[Rel]) {
        let (mut trees, mut inner) = (HashMap::default(), HashSet::default());
        let operators = graph.all_operators(plans);
        for &rel in &operators {
            if gathered(graph, rel, &mut trees).is_some() {
                inner.extend(graph.inputs(rel).iter().map(|input| input.stripped()));
            }
        }
        for rel in operators.into_iter().filter(|rel| !inner.contains(rel)) {
            let Some(tree) = trees[&rel].as_ref().filter(|tree| tree.is_new) else { continue };
            let exprs: Exprs = tree.columns.iter().map(|&c| graph.column_of(tree.rel, c)).collect();
            let whole = graph.add(Project::new(exprs, graph.names(rel).clone()), &[tree.rel]);
            let (old, new) = (self.seed(graph, rel), self.seed(graph, whole));
            if self.members.merge(graph, old.class, new.class) {
                self.log.same_joins(old.term, new.term);
                let tree = self.seed(graph, tree.rel).class;
                self.gathered.push(tree);
            }
        }
        self.members.drop_twins(graph);
    }
}

/// There is none unless the plan is a join, or filters and selects the columns of one.
fn gathered(
    graph: &mut Graph,
    rel: Rel,
    trees: &mut HashMap<Rel, Option<Gathered>>,
) -> Option<Gathered> {
    let rel = rel.stripped();
    if let Some(known) = trees.get(&rel) {
        return known.clone();
    }
    let tree = deep(|| gather(graph, rel, trees));
    trees.insert(rel, tree.clone());
    tree
}

fn gather(
    graph: &mut Graph,
    rel: Rel,
    trees: &mut HashMap<Rel, Option<Gathered>>,
) -> Option<Gathered> {
    if let Some(project) = graph.get::<Project>(rel).filter(|_| is_plain(graph, rel)) {
        let input = gathered(graph, graph.input(rel), trees)?;
        let types = graph.peek_types(graph.input(rel));
        let source = |&expr| {
            let column = graph.as_column(expr).filter(|&c| types.get(c) == Some(&graph.ty(expr)));
            input.columns.get(column?).copied()
        };
        let columns = project.exprs.iter().map(source).collect::<Option<_>>()?;
        return Some(Gathered { columns, ..input });
    }
    let condition = block::condition(graph, rel)?;
    let (mut inputs, mut columns, mut leaves, mut is_new) = (Vec::new(), Vec::new(), 0, false);
    let mut offset = 0;
    for input in graph.inputs(rel).to_vec() {
        let tree = match gathered(graph, input, trees) {
            Some(tree) => tree,
            None if graph.kind(rel) == Kind::Filter => return None,
            None => {
                let columns = (0..graph.peek_types(input).len()).collect();
                Gathered { rel: input, columns, leaves: 1, is_new: false }
            }
        };
        columns.extend(tree.columns.iter().map(|column| column + offset));
        offset += graph.peek_types(tree.rel).len();
        leaves += tree.leaves;
        is_new |= tree.rel != input;
        inputs.push(tree.rel);
    }
    if leaves > block::MAX_LEAVES {
        return None;
    } else if !is_new {
        return Some(Gathered { rel, columns, leaves, is_new });
    }
    let condition = graph.map_columns(condition, |column| columns[column]);
    let rel = graph.copy(rel, graph.op(rel).map_scalars(|_| condition), &inputs);
    Some(Gathered { rel, columns, leaves, is_new })
}

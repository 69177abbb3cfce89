//! The columns of tables that a plan's result may depend on.

use std::sync::Arc;

use itertools::Itertools;

use crate::plan::{Graph, Op, Rel, SetKind};
use crate::util::{HashMap, HashSet, deep};

/// A table's name, and the position of one of its columns.
pub(super) type Origin = (Vec<Arc<str>>, usize);

pub(super) fn columns_read(graph: &Graph, root: Rel) -> HashSet<Origin> {
    let mut walk = Walk { graph, read: HashSet::default(), done: HashMap::default() };
    walk.read_all(root);
    walk.read
}

struct Walk<'a> {
    graph: &'a Graph,
    read: HashSet<Origin>,
    done: HashMap<Rel, Vec<Vec<Origin>>>,
}

impl Walk<'_> {
    fn read_all(&mut self, rel: Rel) {
        let origins = self.passed_on(rel);
        self.read.extend(origins.into_iter().flatten());
    }

    /// For each column of `rel`, the columns of tables that it hands on without looking at them.
    fn passed_on(&mut self, rel: Rel) -> Vec<Vec<Origin>> {
        if !self.done.contains_key(&rel) {
            let mut origins = deep(|| self.operator(rel));
            origins.resize(self.graph.peek_types(rel).len(), Vec::new());
            self.done.insert(rel, origins);
        }
        self.done[&rel].clone()
    }

    fn operator(&mut self, rel: Rel) -> Vec<Vec<Origin>> {
        let (graph, op) = (self.graph, self.graph.op(rel));
        let inputs = graph.inputs(rel).iter().map(|&input| self.passed_on(input)).collect_vec();
        graph.sub_queries(rel).into_values().for_each(|plan| self.read_all(plan));
        let row = inputs.concat();
        let is_handed_on =
            |&expr: &_| matches!(op, Op::Project(_)) && graph.as_column(expr).is_some();
        let computed = op.scalars().into_iter().filter(|expr| !is_handed_on(expr)).collect_vec();
        let mut read = graph.columns_used(&computed).iter().collect_vec();
        if !op.variables().is_empty() {
            read.extend(0..row.len());
        }
        let origins = match &op {
            Op::Scan(scan) => {
                let columns = 0..scan.table.columns.len();
                columns.map(|column| vec![(scan.table.name.clone(), column)]).collect()
            }
            Op::Project(project) => {
                let origin = |&expr| graph.as_column(expr).map_or(Vec::new(), |at| row[at].clone());
                project.exprs.iter().map(origin).collect()
            }
            Op::Filter(_) => row.clone(),
            Op::Join(join) if join.join_type.projects_right() => row.clone(),
            Op::Join(_) => inputs[0].clone(),
            Op::Sort(sort) => {
                read.extend(sort.collation.iter().map(|key| key.key));
                row.clone()
            }
            Op::SetOp(set) if set.kind == SetKind::Union && set.all => {
                let column =
                    |at: usize| inputs.iter().flat_map(|it| it[at].clone()).unique().collect();
                (0..inputs[0].len()).map(column).collect()
            }
            Op::Aggregate(aggregate) => {
                read.extend(aggregate.group.iter());
                for call in aggregate.calls.iter() {
                    read.extend(call.args.iter().copied().chain(call.filter));
                    read.extend(call.within_group.iter().map(|key| key.key));
                    read.extend(call.within_distinct.iter().flat_map(|columns| columns.iter()));
                }
                Vec::new()
            }
            _ => {
                read.extend(0..row.len());
                Vec::new()
            }
        };
        self.read.extend(read.into_iter().filter_map(|at| row.get(at)).flatten().cloned());
        origins
    }
}

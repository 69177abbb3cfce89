//! Which table column a column comes from, and so which foreign keys hold of a plan.

use itertools::Itertools;

use crate::plan::{Calc, Graph, JoinType, Kind, Op, Project, Rel, Scan};
use crate::util::hash_of;

/// The table column that a column comes from.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub scan: Rel,
    pub column: usize,
    /// Whether it has that column's values as they are.
    pub is_copy: bool,
    /// Whether each row on the way comes from one row of that scan, and from no other input.
    pub is_only_source: bool,
    /// Whether every row of that scan is on the way.
    is_whole: bool,
    /// The same for two columns of one plan only if they come from one use of the table.
    route: u64,
}

pub(crate) fn origin(graph: &Graph, mut rel: Rel, mut column: usize) -> Option<Origin> {
    let (mut is_copy, mut is_only_source, mut is_whole, mut route) = (true, true, true, 0);
    while column < graph.peek_types(rel).len() {
        let mut input = 0;
        match graph.op(rel) {
            Op::Scan(_) => {
                let scan = rel.stripped();
                return Some(Origin { scan, column, is_copy, is_only_source, is_whole, route });
            }
            Op::Filter(_) | Op::Sort(_) | Op::Exchange(_) => {}
            Op::Project(Project { exprs, .. }) | Op::Calc(Calc { exprs, .. }) => {
                is_copy &= graph.as_column(exprs[column]).is_some();
                column = graph.columns_used(&[exprs[column]]).iter().next()?;
            }
            Op::Aggregate(aggregate) => {
                let keys = aggregate.group.len();
                (is_copy, is_only_source) = (is_copy && column < keys, false);
                let argument = || aggregate.calls[column - keys].args.first().copied();
                column = aggregate.group.iter().nth(column).or_else(argument)?;
            }
            Op::Join(join) if join.join_type != JoinType::LeftMark => {
                let left = graph.peek_types(graph.input(rel)).len();
                input = usize::from(column >= left);
                is_copy &= ![join.join_type.pads_left(), join.join_type.pads_right()][input];
                is_only_source &= !join.join_type.projects_right();
                column -= input * left;
            }
            _ => return None,
        }
        is_whole &= graph.kind(rel) == Kind::Project;
        (rel, route) = (graph.inputs(rel)[input], hash_of((route, input)));
    }
    None
}

/// Whether a foreign key says that the columns `own` of each row of `plan`, unless one is NULL,
/// equal the columns `theirs` of some row of `other`.
pub(crate) fn references(
    graph: &Graph,
    (plan, own): (Rel, &[usize]),
    (other, theirs): (Rel, &[usize]),
) -> bool {
    let copied = |rel, columns: &[usize]| {
        let origins = columns.iter().map(|&it| origin(graph, rel, it).filter(|it| it.is_copy));
        let origins: Vec<_> = origins.collect::<Option<_>>()?;
        let first = *origins.first().filter(|_| origins.iter().map(|it| it.route).all_equal())?;
        let Scan { table } = graph.get(first.scan)?;
        Some((table, origins.iter().map(|it| it.column).collect_vec(), first.is_whole))
    };
    let (Some((child, own, _)), Some((parent, theirs, true))) =
        (copied(plan, own), copied(other, theirs))
    else {
        return false;
    };
    let pairs = |a: &[usize], b: &[usize]| {
        a.iter().copied().zip(b.iter().copied()).sorted().dedup().collect_vec()
    };
    own.len() == theirs.len()
        && child.foreign_keys.iter().any(|key| {
            key.table == parent.name && pairs(&key.columns, &key.referenced) == pairs(&own, &theirs)
        })
}

//! What is known of a plan's rows: keys, foreign keys, bounds, orders and predicates.

use std::sync::Arc;

use itertools::izip;

use super::{G, Vocabulary};
use crate::metadata::{JoinKeys, Metadata};
use crate::plan::{Collation, Columns, Exprs, Func, Graph, Op, Rel};
use crate::rule::toolkit::constant::constant_columns;
use crate::rule::toolkit::origin::references;

pub(super) fn add_to(vocabulary: &mut Vocabulary) {
    let within = |g: &Graph, plan, columns: &Columns| columns.end() <= g.peek_types(plan).len();
    vocabulary
        .add("has-no-rows", |g: G, plan: Rel| g.is_empty(plan))
        .add("has-at-most", |g: G, plan: Rel, rows: i128| {
            g.max_row_count(plan).is_some_and(|most| most <= rows as f64)
        })
        .add("has-at-least", |g: G, plan: Rel, rows: i128| {
            g.min_row_count(plan).unwrap_or(0.0).ceil() >= rows as f64
        })
        .add("is-unique", move |g: G, plan: Rel, columns: Columns| {
            within(g, plan, &columns).then(|| g.columns_unique(plan, &columns))
        })
        .add("unique-keys", |g: G, plan: Rel| Arc::<[Columns]>::from(&*g.unique_keys(plan)))
        .add("determines", |g: G, plan: Rel, columns: Columns, dependent: usize| {
            g.determines(plan, &columns, dependent)
        })
        .add("references", |g: G, plan: Rel, own: Vec<usize>, other: Rel, theirs: Vec<usize>| {
            references(g, (plan, &own), (other, &theirs))
        })
        .add("is-ordered", |g: G, plan: Rel, keys: Collation| {
            keys.is_empty() || g.collations(plan).iter().any(|order| order.starts_with(&keys))
        })
        .add("predicates", |g: G, plan: Rel| g.predicates(plan))
        .add("constant-columns", |g: G, plan: Rel| -> Columns {
            constant_columns(g, plan).into_keys().collect()
        })
        .add("constants-or-columns", |g: G, plan: Rel| -> Exprs {
            let (constants, columns) = (constant_columns(g, plan), g.columns_of(plan).into_iter());
            columns.enumerate().map(|(at, it)| constants.get(&at).copied().unwrap_or(it)).collect()
        })
        .add("left-keys", |g: G, join: Rel| join_keys(g, join).map(|keys| keys.left))
        .add("right-keys", |g: G, join: Rel| join_keys(g, join).map(|keys| keys.right))
        .add("is-equi-join", |g: G, join: Rel| join_keys(g, join).map(|keys| keys.rest.is_empty()))
        .add("key-equalities", key_equalities);
}

fn join_keys(graph: &Graph, join: Rel) -> Option<JoinKeys> {
    let Op::Join(op) = graph.op(join) else { return None };
    Some(JoinKeys::of(graph, op.condition, graph.width(graph.input(join))))
}

/// Each pair of keys as `left = right`, or as IS NOT DISTINCT FROM where NULL matches NULL.
fn key_equalities(graph: G, join: Rel) -> Option<Exprs> {
    let (keys, &[left, right]) = (join_keys(graph, join)?, graph.inputs(join)) else { return None };
    let equality = |(own, other, null_safe)| {
        let (own, other) = (graph.column_of(left, own), graph.column_of(right, other));
        let other = graph.shift_columns(other, 0, graph.width(left) as isize);
        graph.call(if null_safe { Func::IsNotDistinctFrom } else { Func::Eq }, [own, other])
    };
    Some(izip!(keys.left, keys.right, keys.null_safe).map(equality).collect())
}

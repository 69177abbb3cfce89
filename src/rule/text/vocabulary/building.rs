//! The builder's steps. Each has no answer if it refers to a column that its input lacks.

use std::sync::Arc;

use itertools::Itertools;

use super::{G, Vocabulary};
use crate::builder::{Aggregation, Builder, GroupKey, Projection};
use crate::plan::{
    AggCall, Collation, Columns, Expr, Exprs, Graph, JoinType, Names, Rel, Row, SetKind, Variables,
};
use crate::rule::text::datum::Built;

type Calls = Arc<[AggCall]>;

pub(super) fn add_to(vocabulary: &mut Vocabulary) {
    let set_op = |kind| {
        move |g: G, all: bool, inputs: Vec<Rel>| {
            let same_width = inputs.iter().map(|&input| g.width(input)).all_equal_value().is_ok();
            same_width.then(|| Builder::set_op(g, kind, all, &inputs).build())
        }
    };
    vocabulary
        .add("b.empty", |g: G, like: Rel| Builder::on(g, like).empty().build())
        .add("b.values", |g: G, names: Names, cells: Exprs| {
            let is_row =
                names.len() == cells.len() && cells.iter().all(|&it| g.as_literal(it).is_some());
            let row = Row { types: cells.iter().map(|&cell| g.ty(cell)).collect(), names };
            is_row.then(|| Builder::values(g, row, &[&*cells]).build())
        })
        .add("b.filter", |g: G, terms: Exprs, x: Built| filter(g, Variables::default(), terms, x))
        .add("b.filter-with", filter)
        .add("b.filter-binding", |g: G, variables: Variables, terms: Exprs, x: Built| {
            filter(g, g.variables_read(&terms, &variables), terms, x)
        })
        .add("b.filter-assuming", |g: G, known: Exprs, terms: Exprs, x: Built| {
            fit(g, &terms, &[x.rel]).then(|| x.then(g, |it| it.assuming(known).filter(&*terms)))
        })
        .add("b.project", |g: G, exprs: Exprs, x: Built| project(g, [].into(), exprs, [].into(), x))
        .add("b.project", |g: G, exprs: Exprs, names: Names, x: Built| {
            project(g, [].into(), exprs, names, x)
        })
        .add("b.project-with", project)
        .add("b.select", |g: G, columns: Vec<usize>, x: Built| {
            let fits = columns.iter().all(|&column| column < g.peek_types(x.rel).len());
            fits.then(|| x.then(g, |it| it.select(columns)))
        })
        .add("b.rename", |g: G, names: Names, x: Built| {
            x.then(g, |it| it.rename(names.iter().copied()))
        })
        .add("b.convert", |g: G, like: Rel, x: Built| {
            let row = g.row(like);
            (row.types.len() == g.width(x.rel))
                .then(|| x.then(g, |it| it.convert(&row.types, Some(&row.names))))
        })
        .add("b.cast", |g: G, like: Rel, x: Built| {
            let types = g.peek_types(like).clone();
            (types.len() == g.width(x.rel)).then(|| x.then(g, |it| it.convert(&types, None)))
        })
        .add("b.join", |g: G, join_type: JoinType, on: Expr, left: Built, right: Built| {
            fit(g, &[on], &[left.rel, right.rel])
                .then(|| left.then(g, |it| it.join(right, join_type, on)))
        })
        .add("b.distinct", |g: G, x: Built| x.then(g, |it| it.distinct()))
        .add("b.aggregate", |g: G, group: Columns, calls: Calls, x: Built| {
            aggregate(g, group.clone(), [group].into(), calls, x)
        })
        .add("b.aggregate", aggregate)
        .add("b.aggregate-calls", |g: G, group: Columns, calls: Calls, x: Built| {
            aggregate_calls(g, group.clone(), [group].into(), calls, x)
        })
        .add("b.aggregate-calls", aggregate_calls)
        .add("b.sort", sort)
        .add("b.union", set_op(SetKind::Union))
        .add("b.intersect", set_op(SetKind::Intersect))
        .add("b.minus", set_op(SetKind::Minus));
}

/// Whether `exprs` refer only to columns that `inputs` have.
fn fit(graph: &Graph, exprs: &[Expr], inputs: &[Rel]) -> bool {
    let width: usize = inputs.iter().map(|&input| graph.peek_types(input).len()).sum();
    exprs.iter().all(|&expr| graph.columns_end(expr) <= width)
}

fn filter(graph: G, variables: Variables, terms: Exprs, x: Built) -> Option<Built> {
    fit(graph, &terms, &[x.rel]).then(|| x.then(graph, |it| it.filter_binding(&variables, &*terms)))
}

fn project(graph: G, variables: Variables, exprs: Exprs, names: Names, x: Built) -> Option<Built> {
    fit(graph, &exprs, &[x.rel]).then_some(())?;
    let projection = Projection::new(exprs).names(names.iter().copied()).variables(variables);
    Some(x.then(graph, |it| it.project_with(projection)))
}

fn group_key(
    graph: &Graph,
    group: Columns,
    sets: &[Columns],
    calls: &[AggCall],
    x: Rel,
) -> Option<GroupKey> {
    let (width, mut read) = (graph.peek_types(x).len(), calls.iter().flat_map(AggCall::columns));
    let fits = group.end() <= width && read.all(|column| column < width);
    let has_sets = !sets.is_empty() && sets.iter().all(|set| set.is_subset(&group));
    (fits && has_sets).then(|| GroupKey::from(group).with_sets(sets.to_vec()))
}

fn aggregate(
    graph: G,
    group: Columns,
    sets: Arc<[Columns]>,
    calls: Calls,
    x: Built,
) -> Option<Built> {
    let key = group_key(graph, group, &sets, &calls, x.rel)?;
    let calls = calls.iter().map(|call| Aggregation::of(graph, call, x.rel)).collect_vec();
    Some(x.then(graph, |it| it.aggregate(key, calls)))
}

fn aggregate_calls(
    graph: G,
    group: Columns,
    sets: Arc<[Columns]>,
    calls: Calls,
    x: Built,
) -> Option<Built> {
    let key = group_key(graph, group, &sets, &calls, x.rel)?;
    Some(x.then(graph, |it| it.aggregate_calls(key, &calls)))
}

fn sort(graph: G, keys: Collation, offset: Exprs, fetch: Exprs, x: Built) -> Option<Built> {
    let [offset, fetch] = [offset, fetch].map(|it| it.iter().copied().at_most_one().ok());
    let (offset, fetch, columns) = (offset?, fetch?, graph.columns_of(x.rel));
    let keys: Vec<_> =
        keys.iter().map(|it| Some(it.with_key(*columns.get(it.key)?))).collect::<Option<_>>()?;
    Some(x.then(graph, |it| it.sort_limit(keys, offset, fetch)))
}

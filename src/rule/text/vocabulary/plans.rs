//! What an operator is, and which correlation variables it has.

use itertools::Itertools;

use super::{G, Vocabulary};
use crate::plan::{
    Aggregate, Columns, Contents, Exprs, Graph, JoinType, Kind, MultiJoin, Names, Op, Project, Rel,
    SetKind, SetOp, Variables,
};
use crate::rule::text::OperatorTest;
use crate::rule::toolkit::scope::{
    evaluates_measure, is_correlated, lends_row, live_variables, reads_any, with_projected,
};
use crate::rule::toolkit::variation::may_vary;
use crate::simplify;

/// What a pattern can ask after `:if` and `:unless`. Each looks at the operator alone.
pub(in crate::rule::text) const OPERATOR_TESTS: &[OperatorTest] = &[
    ("has-over", |g, rel| g.own_contents(rel).contains(Contents::OVER)),
    ("has-sub-query", |g, rel| g.own_contents(rel).contains(Contents::SUB_QUERY)),
    ("is-correlated", |g, rel| g.op(rel).scalars().iter().any(|&it| is_correlated(g, it))),
    ("binds-variables", |g, rel| !g.variables(rel).is_empty()),
    ("evaluates-measure", |g, rel| evaluates_measure(g, &g.op(rel).scalars())),
    ("is-always-true", |g, rel| match g.op(rel) {
        Op::Filter(op) => simplify::is_always_true(g, op.condition),
        Op::Join(op) => simplify::is_always_true(g, op.condition),
        _ => false,
    }),
    ("is-aggregate", |g, rel| g.kind(rel) == Kind::Aggregate),
    ("is-simple", |g, rel| matches!(g.op(rel), Op::Aggregate(op) if op.is_simple())),
    ("has-calls", |g, rel| matches!(g.op(rel), Op::Aggregate(op) if !op.calls.is_empty())),
    (
        "has-distinct-call",
        |g, rel| matches!(g.op(rel), Op::Aggregate(op) if op.calls.iter().any(|call| call.distinct)),
    ),
    ("has-keys", |g, rel| match g.op(rel) {
        Op::Aggregate(op) => !op.group.is_empty(),
        Op::Sort(op) => !op.collation.is_empty(),
        _ => false,
    }),
    ("has-offset", |g, rel| matches!(g.op(rel), Op::Sort(op) if op.offset.is_some())),
    ("has-rows", |g, rel| matches!(g.op(rel), Op::Values(op) if op.count > 0)),
    ("has-one-row", |g, rel| matches!(g.op(rel), Op::Values(op) if op.count == 1)),
];

pub(super) fn add_to(vocabulary: &mut Vocabulary) {
    for &(name, test) in OPERATOR_TESTS {
        vocabulary.add(name, move |g: G, plan: Rel| test(g, plan));
    }
    vocabulary
        .add("inputs", |g: G, plan: Rel| g.inputs(plan).to_vec())
        .add("flatten-first", |g: G, plan: Rel| flatten(g, plan, 0))
        .add("flatten-second", |g: G, plan: Rel| flatten(g, plan, 1))
        .add("opaque", |_: G, plan: Rel| plan.opaque())
        .add("is-opaque", |_: G, plan: Rel| plan.is_opaque())
        .add("visible", |_: G, plan: Rel| plan.stripped())
        .add("names", |g: G, plan: Rel| g.names(plan).clone())
        .add("same-class", |g: G, a: Rel, b: Rel| g.class_name(a) == g.class_name(b))
        .add("same-convention", |g: G, a: Rel, b: Rel| g.convention(a) == g.convention(b))
        .add("has-unknown-width", |g: G, plan: Rel| g.has_unknown_width(plan))
        .add("has-unknown-type", |g: G, plan: Rel| {
            g.types(plan).iter().any(|it| it.kind.is_unknown())
        })
        .add("is-minus", |g: G, plan: Rel| g.kind(plan) == Kind::Minus)
        .add("is-all", |g: G, plan: Rel| matches!(g.op(plan), Op::SetOp(SetOp { all: true, .. })))
        .add("keeps-all-rows", |g: G, plan: Rel| {
            matches!(g.op(plan), Op::SetOp(SetOp { kind: SetKind::Union, all: true, .. }))
        })
        .add("is-empty-values", |g: G, plan: Rel| is_empty_values(g, plan))
        .add("without-empty-values", |g: G, mut plans: Vec<Rel>| {
            plans.retain(|&plan| !is_empty_values(g, plan));
            plans
        })
        .add("has-grand-total", |g: G, plan: Rel| {
            let aggregate: Aggregate = g.op(plan).try_into().ok()?;
            Some(aggregate.grouping_sets().iter().any(Columns::is_empty))
        })
        .add("may-vary", |g: G, plan: Rel| may_vary(g, plan))
        .add("pads-left", |_: G, join_type: JoinType| join_type.pads_left())
        .add("pads-right", |_: G, join_type: JoinType| join_type.pads_right())
        .add("mirrored", |_: G, join_type: JoinType| join_type.swapped())
        .add("rename-project", |g: G, plan: Rel, names: Names| {
            let project = g.get(plan).filter(|it: &Project| it.exprs.len() == names.len())?;
            Some(g.copy(plan, Project { names, ..project }, &[g.input(plan)]))
        })
        .add("noting-projected", |g: G, plan: Rel, exprs: Exprs| {
            g.get::<MultiJoin>(plan).map(|join| with_projected(g, plan, join, &exprs))
        });
    add_variables(vocabulary);
}

fn add_variables(vocabulary: &mut Vocabulary) {
    vocabulary
        .add("variables", |g: G, plans: Vec<Rel>| -> Variables {
            let binds = plans.iter().any(|&plan| !g.variables(plan).is_empty());
            g.corrects_if(binds, "drops the variables that an operator binds");
            plans.iter().flat_map(|&plan| g.variables(plan)).copied().sorted().dedup().collect()
        })
        .add("live-variables", |g: G, plan: Rel| live_variables(g, plan))
        .add("merged-variables", |_: G, all: Variables| -> Variables {
            all.iter().copied().sorted().dedup().collect()
        })
        .add("variables-read", |g: G, exprs: Exprs, among: Variables| {
            g.variables_read(&exprs, &among)
        })
        .add("reads-variables", |g: G, exprs: Exprs, variables: Variables| {
            exprs.iter().any(|&expr| reads_any(g, expr, &variables))
        })
        .add("reads-variables", |g: G, plan: Rel, variables: Variables| {
            let id = g.id(plan);
            reads_any(g, id, &variables)
        })
        .add("lends-row", |g: G, plan: Rel| lends_row(g, plan))
        .add("lends-row", |g: G, plans: crate::plan::List<Rel>| {
            plans.iter().any(|&it| lends_row(g, it))
        })
        .add("fresh-variable", |g: G| g.fresh_variable());
}

/// The inputs of `plan`, with the one at `position` replaced by its own.
fn flatten(graph: &Graph, plan: Rel, position: usize) -> Option<Vec<Rel>> {
    let (before, rest) = graph.inputs(plan).split_at_checked(position)?;
    let (&nested, after) = rest.split_first()?;
    Some([before, graph.inputs(nested), after].concat())
}

fn is_empty_values(graph: &Graph, plan: Rel) -> bool {
    graph.kind(plan) == Kind::Values && matches!(graph.op(plan), Op::Values(v) if v.count == 0)
}

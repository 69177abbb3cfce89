//! The built-in helpers. `notes/rules.md` lists them.

use std::sync::Arc;

use itertools::Itertools;

use super::Helpers;
use crate::builder::Builder;
use crate::metadata::{Metadata, cast_keeps_order};
use crate::plan::{
    AggCall, Aggregate, Collation, Columns, Expr, Exprs, Func, Graph, JoinType, Kind, Names, Op,
    Project, Rel, Scalar, SetKind, SetOp, Type, TypeKind, Variables,
};
use crate::simplify::{self, Simplifier};
use crate::util::{HashMap, deep};

type G<'a> = &'a mut Graph;

pub(super) fn add_to(helpers: &mut Helpers) {
    add_plan_helpers(helpers);
    add_scalar_helpers(helpers);
    add_builder_helpers(helpers);
}

fn add_plan_helpers(helpers: &mut Helpers) {
    helpers
        .add("inputs", |g: G, plan: Rel| g.inputs(plan).to_vec())
        .add("flatten-first", |g: G, plan: Rel| flatten(g, plan, 0))
        .add("flatten-second", |g: G, plan: Rel| flatten(g, plan, 1))
        .add("opaque", |_: G, plan: Rel| plan.opaque())
        .add("first", |_: G, plans: Vec<Rel>| plans.first().copied())
        .add("only", |_: G, plans: Vec<Rel>| plans.into_iter().exactly_one().ok())
        .add("is-none", |_: G, plans: Vec<Rel>| plans.is_empty())
        .add("names", |g: G, plan: Rel| g.names(plan).clone())
        .add("variables", |g: G, plans: Vec<Rel>| -> Variables {
            let binds = plans.iter().any(|&plan| !g.variables(plan).is_empty());
            g.corrects_if(binds, "drops the variables that an operator binds");
            plans
                .iter()
                .flat_map(|&plan| g.op(plan).variables().to_vec())
                .sorted()
                .dedup()
                .collect()
        })
        .add("same-class", |g: G, a: Rel, b: Rel| g.class_name(a) == g.class_name(b))
        .add("same-convention", |g: G, a: Rel, b: Rel| g.convention(a) == g.convention(b))
        .add("is-minus", |g: G, plan: Rel| g.kind(plan) == Kind::Minus)
        .add("is-all", |g: G, plan: Rel| matches!(g.op(plan), Op::SetOp(SetOp { all: true, .. })))
        .add("keeps-all-rows", |g: G, plan: Rel| {
            matches!(g.op(plan), Op::SetOp(SetOp { kind: SetKind::Union, all: true, .. }))
        })
        .add("judges-equals-alike", |g: G, condition: Expr| {
            simplify::judges_equals_alike(g, condition)
        })
        .add("is-empty-values", |g: G, plan: Rel| is_empty_values(g, plan))
        .add("without-empty-values", |g: G, mut plans: Vec<Rel>| {
            plans.retain(|&plan| !is_empty_values(g, plan));
            plans
        })
        .add("has-no-rows", |g: G, plan: Rel| g.is_empty(plan))
        .add("is-unique", |g: G, plan: Rel, columns: Columns| g.columns_unique(plan, &columns))
        .add("has-grand-total", |g: G, plan: Rel| {
            let aggregate: Aggregate = g.op(plan).try_into().ok()?;
            Some(aggregate.grouping_sets().iter().any(Columns::is_empty))
        })
        .add("has-calls", |_: G, calls: Arc<[AggCall]>| !calls.is_empty())
        .add("has-keys", |_: G, keys: Collation| !keys.is_empty())
        .add("pads-left", |_: G, join_type: JoinType| join_type.pads_left())
        .add("pads-right", |_: G, join_type: JoinType| join_type.pads_right())
        .add("map-keys", map_keys)
        .add("rename-project", |g: G, plan: Rel, names: Names| {
            let project: Project =
                g.get(plan).filter(|p: &Project| p.exprs.len() == names.len())?;
            Some(g.copy(plan, Project { names, ..project }, &[g.input(plan)]))
        });
}

fn add_scalar_helpers(helpers: &mut Helpers) {
    helpers
        .add("columns", |g: G, plan: Rel| Exprs::from(g.columns_of(plan)))
        .add("nulls", |g: G, plan: Rel| -> Exprs {
            std::iter::repeat_n(g.null(Type::new(TypeKind::Null)), g.width(plan)).collect()
        })
        .add("null-like", |g: G, expr: Expr| g.null(g.ty(expr)))
        .add("cast-like", |g: G, expr: Expr, like: Expr| {
            simplify::cast_exactly(g, expr, g.ty(like))
        })
        .add("conjuncts", |g: G, expr: Expr| Exprs::from(g.conjuncts(expr)))
        .add("simplify", |g: G, expr: Expr| Simplifier::new().simplify_preserving_type(g, expr))
        .add("substitute", |g: G, expr: Expr, exprs: Exprs| over_columns(g, expr, &exprs))
        .add("retype", |g: G, expr: Expr, input: Rel| {
            let columns = g.columns_of(input);
            over_columns(g, expr, &columns)
        })
        .add("shift-past", |g: G, expr: Expr, left: Rel| {
            g.shift_columns(expr, 0, g.width(left) as isize)
        })
        .add("shift-back", |g: G, expr: Expr, left: Rel| {
            let width = g.width(left);
            let only_right = g.columns_used(&[expr]).iter().all(|column| column >= width);
            only_right.then(|| g.shift_columns(expr, 0, -(width as isize)))
        })
        .add("columns-used", |g: G, exprs: Exprs| g.columns_used(&exprs))
        .add("reads-only", |g: G, expr: Expr, left: Rel| g.columns_end(expr) <= g.width(left))
        .add("is-identity", is_identity)
        .add("is-absent", |_: G, exprs: Exprs| exprs.is_empty())
        .add("is-nullable", |g: G, expr: Expr| g.ty(expr).nullable)
        .add("has-over", |g: G, exprs: Exprs| exprs.iter().any(|&expr| g.has_over(expr)))
        .add("has-sub-query", |g: G, exprs: Exprs| exprs.iter().any(|&expr| g.has_sub_query(expr)))
        .add("is-correlated", |g: G, exprs: Exprs| {
            exprs.iter().any(|&e| !g.free_fields(e).is_empty())
        })
        .add("is-deterministic", |g: G, exprs: Exprs| exprs.iter().all(|&e| g.is_deterministic(e)))
        .add("share-random-call", share_random_call);
}

fn add_builder_helpers(helpers: &mut Helpers) {
    let set_op = |kind| {
        move |g: G, all: bool, inputs: Vec<Rel>| {
            let same_width = inputs.iter().map(|&input| g.width(input)).all_equal_value().is_ok();
            same_width.then(|| Builder::set_op(g, kind, all, &inputs).build())
        }
    };
    helpers
        .add("b.empty", |g: G, like: Rel| Builder::on(g, like).empty().build())
        .add("b.distinct", |g: G, input: Rel| Builder::on(g, input).distinct().build())
        .add("b.filter", |g: G, conditions: Exprs, input: Rel| {
            fit(g, &conditions, &[input])
                .then(|| Builder::on(g, input).filter(&*conditions).build())
        })
        .add("b.filter-binding", |g: G, variables: Variables, conditions: Exprs, input: Rel| {
            let variables = g.variables_read(&conditions, &variables);
            fit(g, &conditions, &[input])
                .then(|| Builder::on(g, input).filter_binding(&variables, &*conditions).build())
        })
        .add("b.project", |g: G, exprs: Exprs, input: Rel| {
            fit(g, &exprs, &[input]).then(|| Builder::on(g, input).project(exprs, &[]).build())
        })
        .add("b.join", |g: G, join_type: JoinType, condition: Expr, left: Rel, right: Rel| {
            fit(g, &[condition], &[left, right])
                .then(|| Builder::on(g, left).join(right, join_type, condition).build())
        })
        .add("b.convert", |g: G, like: Rel, input: Rel| {
            let row = g.row(like);
            (row.types.len() == g.width(input))
                .then(|| Builder::on(g, input).convert(&row.types, Some(&row.names)).build())
        })
        .add("b.union", set_op(SetKind::Union))
        .add("b.intersect", set_op(SetKind::Intersect))
        .add("b.minus", set_op(SetKind::Minus));
}

/// `expr` with each `$i` replaced by `columns[i]`. Where that brings NULL in, the calls above it
/// become nullable too; otherwise they keep their types, as in Calcite.
fn over_columns(graph: G, expr: Expr, columns: &[Expr]) -> Expr {
    fn replace(graph: G, expr: Expr, columns: &[Expr], done: &mut HashMap<Expr, Expr>) -> Expr {
        if graph.columns_end(expr) == 0 || graph.as_column(expr).is_some() {
            return graph.substitute(expr, columns);
        } else if let Some(&known) = done.get(&expr) {
            return known;
        }
        let old = graph.args(expr).to_vec();
        let new: Vec<_> =
            old.iter().map(|&it| deep(|| replace(graph, it, columns, done))).collect();
        let gains_null = |(&a, &b)| !graph.ty(a).nullable && graph.ty(b).nullable;
        let may_change = old.iter().zip(&new).any(gains_null);
        let mut result = graph.with_args(expr, new.clone());
        if may_change && passes_null_on(graph, result, &new) {
            result = graph.with_type(result, graph.ty(result).with_nullable(true));
        }
        done.insert(expr, result);
        result
    }
    let widens = |part: Expr, column: &Expr| !graph.ty(part).nullable && graph.ty(*column).nullable;
    let mut brings_null = false;
    graph.visit(expr, |part| {
        let replacement = graph.as_column(part).and_then(|index| columns.get(index));
        brings_null |= replacement.is_some_and(|column| widens(part, column));
        !brings_null
    });
    match brings_null {
        true => replace(graph, expr, columns, &mut HashMap::default()),
        false => graph.substitute(expr, columns),
    }
}

fn passes_null_on(graph: G, expr: Expr, args: &[Expr]) -> bool {
    match graph.scalar(expr) {
        Scalar::Call(Func::Named(_), _) => true,
        Scalar::Call(func, _) => graph.return_type(func, args).nullable,
        Scalar::Over(over) => {
            let types: Vec<_> = over.call.args.iter().map(|&arg| graph.ty(arg)).collect();
            graph.aggregate_type(over.call.func, &types, false).nullable
        }
        _ => true,
    }
}

/// Whether `exprs` refer only to columns that `inputs` have.
fn fit(graph: &Graph, exprs: &[Expr], inputs: &[Rel]) -> bool {
    let width: usize = inputs.iter().map(|&input| graph.peek_types(input).len()).sum();
    exprs.iter().all(|&expr| graph.columns_end(expr) <= width)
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

fn is_identity(graph: G, exprs: Exprs, input: Rel) -> bool {
    let types = graph.types(input);
    let is_column =
        |(index, (&expr, &ty))| graph.as_column(expr) == Some(index) && graph.ty(expr) == ty;
    exprs.len() == types.len() && exprs.iter().zip(types).enumerate().all(is_column)
}

/// Whether one non-deterministic call occurs in both, so that merging them could make it one draw.
fn share_random_call(graph: G, a: Expr, b: Expr) -> bool {
    let random_calls = |expr| {
        let mut calls = Vec::new();
        graph.visit(expr, |part| {
            let random = !graph.is_deterministic(part);
            if random && graph.args(part).iter().all(|&arg| graph.is_deterministic(arg)) {
                calls.push(graph.normal(part));
            }
            random
        });
        calls
    };
    let in_b = random_calls(b);
    random_calls(a).iter().any(|call| in_b.contains(call))
}

/// The keys that order a projection's input as `keys` order its output.
fn map_keys(graph: G, keys: Collation, exprs: Exprs) -> Option<Collation> {
    let below = keys.iter().enumerate().map(|(position, key)| {
        let expr = *exprs.get(key.key)?;
        let column = match (graph.func(expr), graph.args(expr)) {
            // A cast that makes distinct values equal leaves their order to the later keys.
            (Some(Func::Cast), &[inner]) => {
                let is_last = position + 1 == keys.len();
                let keeps_order = cast_keeps_order(graph.ty(inner), graph.ty(expr));
                let merges = keeps_order && !is_last && may_merge_values(graph, inner, expr);
                graph.corrects_if(merges, "sorts by a column instead of its rounding cast");
                (keeps_order && !merges).then_some(inner)?
            }
            _ => expr,
        };
        Some(key.with_key(graph.as_column(column)?))
    });
    Some(below.collect::<Option<Vec<_>>>()?.into_iter().unique_by(|key| key.key).collect())
}

fn may_merge_values(graph: &Graph, inner: Expr, cast: Expr) -> bool {
    let (from, to) = (graph.ty(inner), graph.ty(cast));
    // A whole number that does not fit an exact type is an error, never another number.
    let stays_exact = from.kind.is_integer() && to.kind.is_exact();
    // A DOUBLE tells apart any two numbers of 15 digits.
    let stays_apart = from.kind.is_exact() && to.kind == TypeKind::Double && from.digits().0 <= 15;
    !stays_exact
        && !stays_apart
        && !from.equals_sans_nullability(to)
        && !simplify::is_lossless_cast(graph, cast)
}

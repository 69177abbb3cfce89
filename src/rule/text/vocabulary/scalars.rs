//! Making scalars, and asking what is in them.

use std::sync::Arc;

use super::{G, Vocabulary};
use crate::builder::{compares_with_null, is_identity, merge_projections};
use crate::plan::{
    Columns, Expr, Exprs, Func, Graph, List, Rel, Scalar, Type, TypeKind, Value, Variable,
    Variables, typing,
};
use crate::rule::toolkit::scope::{evaluates_measure, is_correlated, rebase};
use crate::rule::toolkit::steps::{keep_spellings, simplify_steps};
use crate::simplify::{self, Simplifier, strong};
use crate::util::{HashMap, deep};

/// Adds a helper that changes one scalar, and the same for each of a list.
macro_rules! add_for_each {
    ($vocabulary:ident, $name:literal, |$g:ident $(, $other:ident: $ty:ty)*| $prepare:expr) => {
        $vocabulary
            .add($name, |$g: G, expr: Expr $(, $other: $ty)*| ($prepare)($g, expr))
            .add($name, |$g: G, exprs: Exprs $(, $other: $ty)*| -> Exprs {
                let change = $prepare;
                exprs.iter().map(|&expr| change($g, expr)).collect()
            })
    };
}

pub(super) fn add_to(vocabulary: &mut Vocabulary) {
    add_makers(vocabulary);
    add_changes(vocabulary);
    add_tests(vocabulary);
}

fn add_makers(vocabulary: &mut Vocabulary) {
    let column = |g: G, plan: Rel, at: usize| (at < g.width(plan)).then(|| g.column_of(plan, at));
    let integer = |g: &Graph, expr: Expr| match g.as_literal(expr)? {
        Value::Exact(number) if number.is_integer() => bigdecimal::ToPrimitive::to_i128(number),
        _ => None,
    };
    vocabulary
        .add("column", column)
        .add("columns", |g: G, plan: Rel| Exprs::from(g.columns_of(plan)))
        .add("columns", move |g: G, plan: Rel, all: Vec<usize>| -> Option<Exprs> {
            all.into_iter().map(|at| column(g, plan, at)).collect()
        })
        .add("fields", |g: G, variable: Variable, plan: Rel| -> Exprs {
            let ty = g.row_as_type(plan);
            let row = g.variable(variable, ty);
            (0..g.width(plan)).map(|at| g.field(row, at)).collect()
        })
        .add("nulls", |g: G, plan: Rel| -> Exprs {
            std::iter::repeat_n(g.null(Type::new(TypeKind::Null)), g.width(plan)).collect()
        })
        .add("null-like", |g: G, expr: Expr| g.null(g.ty(expr)))
        .add("literal-like", |g: G, number: i128, like: Expr| {
            let ty = g.ty(like).with_nullable(false);
            ty.kind.is_integer().then(|| g.literal(Value::Exact(number.into()), ty))
        })
        .add("integer-of", move |g: G, expr: Expr| integer(g, expr))
        .add("integer-of", move |g: G, exprs: Exprs| -> Option<Arc<[i128]>> {
            exprs.iter().map(|&expr| integer(g, expr)).collect()
        })
        .add("conjuncts", |g: G, exprs: Exprs| -> Exprs {
            exprs.iter().flat_map(|&expr| simplify::conjunctions(g, expr)).collect()
        })
        .add("disjuncts", |g: G, expr: Expr| Exprs::from(simplify::disjunctions(g, expr)))
        .add("conjunction", |g: G, terms: Exprs| simplify::and(g, terms.iter().copied()))
        .add("disjunction", |g: G, terms: Exprs| simplify::or(g, terms.iter().copied()))
        .add("negation", |g: G, condition: Expr, known: Exprs| strong::fails(g, condition, &known))
        .add("exprs-read", |g: G, readers: Exprs, exprs: Exprs| -> Exprs {
            g.columns_used(&readers).iter().filter_map(|at| exprs.get(at).copied()).collect()
        });
}

fn add_changes(vocabulary: &mut Vocabulary) {
    add_for_each!(vocabulary, "simplify", |g| {
        |g: G, expr| Simplifier::new().simplify_preserving_type(g, expr)
    });
    add_for_each!(vocabulary, "simplify-steps", |g| simplify_steps);
    add_for_each!(vocabulary, "substitute", |g, exprs_beneath: Exprs| {
        |g: G, expr| over_columns(g, expr, &exprs_beneath)
    });
    add_for_each!(vocabulary, "retype", |g, input: Rel| {
        |g: G, expr| {
            let columns = g.columns_of(input);
            over_columns(g, expr, &columns)
        }
    });
    add_for_each!(vocabulary, "fields-as-columns", |g, variables: Variables| {
        |g: G, expr| fields_as_columns(g, expr, &variables)
    });
    vocabulary
        .add("with-types-of", |g: G, expr: Expr, inputs: List<Rel>| {
            with_types_of(g, &[expr], &inputs)[0]
        })
        .add("with-types-of", |g: G, exprs: Exprs, inputs: List<Rel>| {
            with_types_of(g, &exprs, &inputs)
        })
        .add("spelt-as", |g: G, mut expr: Expr, models: Exprs| {
            keep_spellings(g, &models, [&mut expr]);
            expr
        })
        .add("spelt-as", |g: G, mut exprs: Exprs, models: Exprs| {
            keep_spellings(g, &models, exprs.make_mut());
            exprs
        })
        .add("merge-exprs", |g: G, upper: Exprs, lower: Exprs| {
            let fits = upper.iter().all(|&expr| g.columns_end(expr) <= lower.len());
            fits.then(|| merge_projections(g, &upper, &lower, g.settings().builder.bloat))?
        })
        .add("cast-like", |g: G, expr: Expr, like: Expr| {
            simplify::cast_exactly(g, expr, g.ty(like))
        })
        .add("cast-loosely", |g: G, expr: Expr, like: Expr| simplify::cast(g, expr, g.ty(like)))
        .add("ensure-type", |g: G, expr: Expr, like: Expr| {
            simplify::ensure_type(g, expr, g.ty(like), false)
        })
        .add("without-nullability-cast", |g: G, expr: Expr| {
            simplify::remove_nullability_cast(g, expr)
        })
        .add("shift-past", |g: G, expr: Expr, left: Rel| {
            g.shift_columns(expr, 0, g.width(left) as isize)
        })
        .add("shift-back", |g: G, expr: Expr, left: Rel| {
            let width = g.width(left);
            let only_right = g.columns_used(&[expr]).iter().all(|column| column >= width);
            only_right.then(|| g.shift_columns(expr, 0, -(width as isize)))
        });
}

fn add_tests(vocabulary: &mut Vocabulary) {
    vocabulary
        .add("is-absent", |_: G, exprs: Exprs| exprs.is_empty())
        .add("is-column", |g: G, expr: Expr| g.as_column(expr).is_some())
        .add("is-identity", |g: G, exprs: Exprs, input: Rel| is_identity(g, &exprs, input))
        .add("is-permutation", |g: G, exprs: Exprs, input: Rel| {
            let columns =
                || exprs.iter().map(|&expr| g.as_column(expr)).collect::<Option<Columns>>();
            exprs.len() == g.width(input) && columns().is_some_and(|it| it.len() == exprs.len())
        })
        .add("is-nullable", |g: G, expr: Expr| g.ty(expr).nullable)
        .add("same-type", |g: G, a: Expr, b: Expr| g.ty(a) == g.ty(b))
        .add("may-be-null", |g: G, expr: Expr, known: Exprs| strong::may_be_null(g, expr, &known))
        .add("is-strict", |g: G, exprs: Exprs| exprs.iter().all(|&it| strong::is_strong(g, it)))
        .add("rejects-nulls", |g: G, condition: Expr, columns: Columns| {
            strong::is_not_true(g, condition, &columns)
        })
        .add("compares-with-null", |g: G, expr: Expr| compares_with_null(g, expr))
        .add("is-always-true", |g: G, expr: Expr| simplify::is_always_true(g, expr))
        .add("judges-equals-alike", |g: G, expr: Expr| simplify::judges_equals_alike(g, expr))
        .add("has-over", |g: G, exprs: Exprs| exprs.iter().any(|&it| g.has_over(it)))
        .add("has-sub-query", |g: G, exprs: Exprs| exprs.iter().any(|&it| g.has_sub_query(it)))
        .add("evaluates-measure", |g: G, exprs: Exprs| evaluates_measure(g, &exprs))
        .add("is-correlated", |g: G, exprs: Exprs| exprs.iter().any(|&it| is_correlated(g, it)))
        .add("is-deterministic", |g: G, exprs: Exprs| {
            exprs.iter().all(|&it| g.is_deterministic(it))
        })
        .add("is-volatile", |g: G, exprs: Exprs| exprs.iter().any(|&it| g.is_volatile(it)))
        .add("share-random-call", share_random_call);
}

/// `exprs` with the column types that `inputs` have side by side. Calls keep their types.
fn with_types_of(graph: G, exprs: &[Expr], inputs: &[Rel]) -> Exprs {
    let types: Vec<_> = inputs.iter().flat_map(|&input| graph.types(input)).copied().collect();
    exprs.iter().map(|&expr| rebase(graph, expr, &types, |column| column)).collect()
}

/// `expr` with field `i` of each of `variables` as column `i`, outside the plans of sub-queries.
fn fields_as_columns(graph: G, expr: Expr, variables: &[Variable]) -> Expr {
    graph.rewrite(expr, |graph, part| {
        let Scalar::Field(row, at) = graph.scalar(part) else { return None };
        matches!(graph.scalar(row), Scalar::Variable(it) if variables.contains(&it))
            .then(|| graph.column(at, graph.ty(part)))
    })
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
        Scalar::Call(func, _) => typing::return_type(graph, func, args).nullable,
        Scalar::Over(over) => {
            let types: Vec<_> = over.call.args.iter().map(|&arg| graph.ty(arg)).collect();
            typing::aggregate_type(graph, over.call.func, &types, false).nullable
        }
        _ => true,
    }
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

//! Aggregate calls and sort keys.

use std::sync::Arc;

use itertools::Itertools;

use super::{G, Vocabulary};
use crate::builder::call_type;
use crate::metadata::cast_keeps_order;
use crate::plan::{
    AggCall, Collation, Direction, Expr, Exprs, Func, Graph, Rel, SortKey, TypeKind,
};
use crate::rule::toolkit::functions::{Split, of_one_row, rolled_up};
use crate::simplify;

type Call = Arc<AggCall>;

pub(super) fn add_to(vocabulary: &mut Vocabulary) {
    vocabulary
        .add("has-calls", |_: G, calls: Arc<[AggCall]>| !calls.is_empty())
        .add("function-of", |_: G, call: Call| call.func)
        .add("kind-of", |_: G, call: Call| call.func.kind())
        .add("can-roll-up", |_: G, call: Call| Split::of_call(&call).is_some())
        .add("rolled-up", |_: G, call: Call, column: usize| rolled_up(&call, column).map(Arc::new))
        .add("of-one-row", |g: G, call: Call, input: Rel| of_one_row(g, &call, input))
        .add("in-place-of", |_: G, call: Call, other: Call| {
            Arc::new(AggCall { ty: other.ty, name: other.name, ..Arc::unwrap_or_clone(call) })
        })
        .add("retype", |g: G, calls: Arc<[AggCall]>, input: Rel| -> Arc<[AggCall]> {
            let retyped =
                |it: &AggCall| AggCall { ty: call_type(g, it, input, false), ..it.clone() };
            calls.iter().map(retyped).collect()
        })
        .add("has-keys", |_: G, keys: Collation| !keys.is_empty())
        .add("ascending", |_: G, column: usize| SortKey::new(column, Direction::Ascending))
        .add("descending", |_: G, column: usize| SortKey::new(column, Direction::Descending))
        .add("key-column", |_: G, key: SortKey| key.key)
        .add("map-keys", map_keys);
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

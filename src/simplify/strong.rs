//! What follows for an expression when some of its inputs are NULL, as Calcite's `Strong`.

use super::logic::{as_sarg, operand_of};
use super::property::{OfPart, decide, is_same_subject};
use crate::plan::{Columns, Expr, Func, Graph, Is, Traits, UnknownAs};
use crate::util::HashMap;

/// Whether `expr` is NULL when all of `null_columns` are.
pub fn is_null(graph: &Graph, expr: Expr, null_columns: &Columns) -> bool {
    is_null_when(graph, expr, &among(graph, null_columns))
}

/// Whether `expr` is NULL or FALSE when all of `null_columns` are NULL.
pub fn is_not_true(graph: &Graph, expr: Expr, null_columns: &Columns) -> bool {
    is_not_true_when(graph, expr, &among(graph, null_columns))
}

/// Whether `expr` is NULL when all the columns that it reads are.
pub fn is_strong(graph: &Graph, expr: Expr) -> bool {
    is_null_when(graph, expr, &|part| graph.as_column(part).is_some())
}

/// Whether `expr` can be NULL in a row for which all of `known` are TRUE.
pub(crate) fn may_be_null(graph: &Graph, expr: Expr, known: &[Expr]) -> bool {
    decide(graph, expr, &mut HashMap::default(), &|graph, part, may_be_null| {
        let is_part = |other| is_same_subject(graph, other, part);
        let rules_out = |&term: &Expr| is_not_true_when(graph, term, &is_part);
        if !graph.ty(part).nullable || graph.is_deterministic(part) && known.iter().any(rules_out) {
            return false;
        }
        match graph.func(part) {
            Some(func) if func.is(Is::ADDS_NO_NULL) => {
                graph.args(part).iter().copied().any(may_be_null)
            }
            _ => true,
        }
    })
}

/// The test that `condition` is not TRUE, given `known`. Calcite's rules always write NOT, which
/// loses the rows for which it is UNKNOWN.
pub(crate) fn fails(graph: &mut Graph, condition: Expr, known: &[Expr]) -> Expr {
    let negation = if may_be_null(graph, condition, known) { Func::IsNotTrue } else { Func::Not };
    graph.corrects_if(
        negation == Func::IsNotTrue,
        "negates a condition by NOT, which loses the rows for which it is UNKNOWN",
    );
    graph.call(negation, [condition])
}

/// Whether a call of `func` is NULL when any of its arguments is.
pub(crate) fn propagates_null(func: Func) -> bool {
    func.is(Is::STRICT) || matches!(func, Func::Native(native) if native.has(Traits::STRICT))
}

fn among(graph: &Graph, columns: &Columns) -> impl Fn(Expr) -> bool {
    |part| graph.as_column(part).is_some_and(|column| columns.contains(column))
}

fn is_null_when(graph: &Graph, expr: Expr, is_given: &impl Fn(Expr) -> bool) -> bool {
    decide(graph, expr, &mut HashMap::default(), &|graph, part, is_null| {
        is_given(part) || nullness(graph, part, is_null)
    })
}

/// Whether `expr` is NULL or FALSE when the parts that `is_given` picks are NULL.
pub(super) fn is_not_true_when(
    graph: &Graph,
    expr: Expr,
    is_given: &impl Fn(Expr) -> bool,
) -> bool {
    decide(graph, expr, &mut HashMap::default(), &|graph, part, is_not_true| {
        let mut args = graph.args(part).iter().copied();
        match graph.func(part) {
            Some(Func::And) => args.any(is_not_true),
            Some(Func::Or) => args.all(is_not_true),
            _ => {
                let tested = operand_of(graph, Func::IsNotNull, part).unwrap_or(part);
                is_null_when(graph, tested, is_given)
            }
        }
    })
}

/// Whether `expr` is NULL, given which of its parts are.
pub(super) fn nullness(graph: &Graph, expr: Expr, is_null: OfPart) -> bool {
    let Some(func) = graph.func(expr) else { return graph.is_null(expr) };
    let args = graph.args(expr);
    match (func, args) {
        (Func::And | Func::Or | Func::Coalesce, [_, ..]) => args.iter().copied().all(is_null),
        (Func::NullIf, &[first, ..]) => is_null(first),
        (Func::Case, [_, ..]) => args.chunks(2).all(|branch| is_null(branch[branch.len() - 1])),
        (Func::Search, &[arg, sarg]) => {
            as_sarg(graph, sarg).is_some_and(|sarg| sarg.null_as == UnknownAs::Unknown)
                && is_null(arg)
        }
        _ => propagates_null(func) && args.iter().copied().any(is_null),
    }
}

//! What follows from conditions that are known to be TRUE.

use super::cast::{cast, is_lossless_cast};
use super::literal::{precision, retyped};
use super::logic::operand_of;
use super::property::{is_constant, is_same_subject};
use crate::plan::{Expr, Func, Graph, Type, TypeKind};
use crate::util::{HashSet, IndexMap, deep};

/// Whether the type of `expr`, or `predicates`, rule out NULL.
pub(crate) fn is_effectively_not_null(graph: &Graph, expr: Expr, predicates: &[Expr]) -> bool {
    if !graph.ty(expr).nullable {
        return true;
    }
    let args_are_not_null = || {
        let is_not_null = |&arg| deep(|| is_effectively_not_null(graph, arg, predicates));
        graph.args(expr).iter().all(is_not_null)
    };
    let mut tested =
        predicates.iter().filter_map(|&known| operand_of(graph, Func::IsNotNull, known)).peekable();
    // Calcite looks through a cast only if it knows of some value that is not NULL.
    let sees_through = graph.func(expr).is_some_and(Func::is_comparison)
        || (tested.peek().is_some() && is_lossless_cast(graph, expr));
    tested.any(|subject| is_same_subject(graph, subject, expr))
        || (sees_through && args_are_not_null())
}

/// The expressions that `predicates` fix, each with its constant, as Calcite's `constantMap`.
///
/// Like Calcite's, it leaves out whatever another kind of predicate also mentions.
pub(crate) fn constants(graph: &mut Graph, predicates: &[Expr]) -> Vec<(Expr, Expr)> {
    let mut found = Constants::default();
    for &predicate in predicates {
        let (left, right) = match (graph.func(predicate), graph.args(predicate)) {
            (Some(Func::Eq | Func::IsNotDistinctFrom), &[left, right]) => (left, right),
            (Some(Func::IsNull), &[arg]) if graph.ty(arg).nullable => {
                (arg, graph.null(graph.ty(arg)))
            }
            (Some(Func::IsNull), _) => continue,
            _ => {
                for_each_atom(graph, predicate, |atom| _ = found.excluded.insert(atom));
                continue;
            }
        };
        found.equate(graph, left, right);
        found.equate(graph, right, left);
    }
    let is_clear = |&(subject, _): &(Expr, Expr)| {
        let mut clear = true;
        for_each_atom(graph, subject, |atom| clear &= !found.excluded.contains(&atom));
        clear
    };
    found.fixed.values().copied().filter(is_clear).collect()
}

/// What an expression is looked up by: a column's position, or else its normal form.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Column(usize),
    Other(Expr),
}

impl Subject {
    fn of(graph: &Graph, expr: Expr) -> Self {
        graph.as_column(expr).map_or_else(|| Self::Other(graph.normal(expr)), Self::Column)
    }
}

/// Visits what calls are applied to, literals aside.
fn for_each_atom(graph: &Graph, expr: Expr, mut each: impl FnMut(Subject)) {
    use crate::plan::Label::{Call, Literal, Over, SubQuery};
    graph.visit(expr, |part| match graph.label(part) {
        Call(_) | Over(_) | SubQuery(..) => true,
        Literal(_) => false,
        _ => {
            each(Subject::of(graph, part));
            false
        }
    });
}

#[derive(Default)]
struct Constants {
    fixed: IndexMap<Subject, (Expr, Expr)>,
    excluded: HashSet<Subject>,
}

impl Constants {
    fn equate(&mut self, graph: &mut Graph, expr: Expr, constant: Expr) {
        let subject = Subject::of(graph, expr);
        if !is_constant(graph, constant) || self.excluded.contains(&subject) {
            return;
        }
        let Some(constant) = stand_in(graph, expr, constant) else { return };
        match self.fixed.get(&subject) {
            None => {
                let (expr, constant) =
                    beneath_cast(graph, expr, constant).unwrap_or((expr, constant));
                self.fixed.insert(Subject::of(graph, expr), (expr, constant));
            }
            Some(&(_, earlier)) => {
                let values = graph.as_literal(earlier).zip(graph.as_literal(constant));
                if values.is_some_and(|(a, b)| a != b) {
                    self.fixed.shift_remove(&subject);
                    self.excluded.insert(subject);
                }
            }
        }
    }
}

/// What may stand for `expr` where it equals `constant`. With an engine's meaning that must be
/// the very same value, of the same type.
fn stand_in(graph: &mut Graph, expr: Expr, constant: Expr) -> Option<Expr> {
    let (dialect, ty) = (graph.dialect(), graph.ty(expr));
    if !dialect.is_engine() {
        return Some(constant);
    } else if graph.is_null(constant) {
        return ty.is_modelled().then(|| graph.null(ty));
    }
    let is_sure = dialect.equal_is_same(ty) && graph.is_deterministic(expr);
    is_sure.then(|| retyped(graph, constant, ty))?
}

/// From `CAST(x AS wider) = constant`, the literal that `x` itself equals.
fn beneath_cast(graph: &mut Graph, expr: Expr, constant: Expr) -> Option<(Expr, Expr)> {
    let inner = operand_of(graph, Func::Cast, expr)?;
    let is_sure = graph.dialect().equal_is_same(graph.ty(inner));
    if !is_sure || !is_as_wide(graph.ty(expr), graph.ty(inner)) {
        return None;
    }
    let narrowed = cast(graph, constant, graph.ty(inner));
    graph.as_literal(narrowed).is_some().then_some((inner, narrowed))
}

fn is_as_wide(wide: Type, narrow: Type) -> bool {
    let (a, b) = (wide.kind, narrow.kind);
    let by_precision = precision(wide) >= precision(narrow);
    if a.is_exact() && b.is_exact() {
        // Calcite gives an integer no scale at all, which is less than a DECIMAL's zero.
        let scale = |ty: Type| (ty.kind == TypeKind::Decimal).then(|| ty.scale().unwrap_or(0));
        return by_precision && scale(wide) >= scale(narrow);
    }
    if (a.is_character() && b.is_character()) || (a.is_binary() && b.is_binary()) {
        // A string of no stated length may be longer than any.
        return by_precision && (precision(narrow) >= 0 || precision(wide) < 0);
    }
    by_precision && (a == b || (a.is_approximate() && b.is_approximate())) && !a.is_unknown()
}

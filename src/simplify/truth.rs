//! NOT, and the tests IS [NOT] NULL, TRUE and FALSE.

use super::cast::{is_lossless_cast, remove_cast};
use super::logic::{self, as_sarg, evident_truth, operand_of, opposite};
use super::property::is_same_subject;
use super::session::Session;
use super::strong::propagates_null;
use crate::plan::{Expr, Exprs, Func, UnknownAs, Value};
use crate::util::deep;

/// The test that says of `x` what `test` says of `NOT x`.
fn beneath_not(test: Func) -> Func {
    match test {
        Func::IsTrue => Func::IsFalse,
        Func::IsFalse => Func::IsTrue,
        Func::IsNotTrue => Func::IsNotFalse,
        Func::IsNotFalse => Func::IsNotTrue,
        _ => test,
    }
}

/// Whether a test of a truth value passes TRUE, rather than FALSE.
fn passes_true(test: Func) -> bool {
    matches!(test, Func::IsTrue | Func::IsNotFalse)
}

/// What a test of a truth value makes of UNKNOWN.
fn unknown_under(test: Func) -> UnknownAs {
    if matches!(test, Func::IsTrue | Func::IsFalse) { UnknownAs::False } else { UnknownAs::True }
}

impl Session<'_> {
    pub(super) fn not(&mut self, call: Expr, arg: Expr, unknown_as: UnknownAs) -> Expr {
        let Some((func, parts)) = self.graph.as_call(arg) else {
            return self.graph.as_bool(arg).map_or(call, |value| self.graph.boolean(!value));
        };
        match (func, &*parts) {
            (Func::Not, &[inner]) => self.simplify(inner, unknown_as),
            (Func::Search, &[subject, literal])
                if let Some(sarg) = as_sarg(self.graph, literal) =>
            {
                let negated = Value::Sarg(sarg.negated().into());
                let literal = self.graph.literal(negated, self.graph.ty(literal));
                let search = self.graph.with_args(arg, [subject, literal]);
                self.search(search, subject, literal, unknown_as)
            }
            (Func::And | Func::Or, _) => {
                let terms: Exprs =
                    parts.iter().map(|&term| self.simplify_negation(term, unknown_as)).collect();
                let dual = if func == Func::And { Func::Or } else { Func::And };
                self.simplify_call(dual, terms, unknown_as)
            }
            (Func::Case, _) => {
                let mut parts = parts.to_vec();
                for value in parts.chunks_mut(2).filter_map(<[_]>::last_mut) {
                    *value = logic::not(self.graph, *value);
                }
                self.simplify_call(Func::Case, parts, unknown_as)
            }
            _ if let Some(opposite) = opposite(func) => {
                self.simplify_call(opposite, parts, unknown_as)
            }
            _ => match self.simplify(arg, unknown_as.negated()) {
                simple if simple == arg => call,
                simple => logic::not(self.graph, simple),
            },
        }
    }

    pub(super) fn simplify_negation(&mut self, expr: Expr, unknown_as: UnknownAs) -> Expr {
        let negation = logic::not(self.graph, expr);
        self.simplify(negation, unknown_as)
    }

    /// Builds `expr IS [NOT] TRUE` or `expr IS [NOT] FALSE`, or something evidently the same.
    pub(super) fn truth_test(&mut self, mut test: Func, mut expr: Expr) -> Expr {
        if let Some(truth) = evident_truth(self.graph, expr) {
            return self.graph.boolean(truth == passes_true(test));
        }
        while let Some(inner) = operand_of(self.graph, Func::Not, expr) {
            (test, expr) = (beneath_not(test), inner);
        }
        match self.is_never_null(expr) {
            true if passes_true(test) => expr,
            true => logic::not(self.graph, expr),
            false => self.graph.call(test, [expr]),
        }
    }

    /// Something simpler than `test` of `arg`, if there is anything.
    pub(super) fn is(&mut self, test: Func, arg: Expr, unknown_as: UnknownAs) -> Option<Expr> {
        if let Func::IsNull | Func::IsNotNull = test {
            let graph = &*self.graph;
            let mut tested =
                self.known().iter().filter_map(|&known| operand_of(graph, test, known));
            if graph.is_deterministic(arg) && tested.any(|one| is_same_subject(graph, one, arg)) {
                return Some(self.graph.boolean(true));
            }
            if let Some(simple) = self.null_test(test, arg) {
                return Some(simple);
            }
        } else if unknown_as == unknown_under(test) || self.is_never_null(arg) {
            let same = if passes_true(test) { arg } else { logic::not(self.graph, arg) };
            return Some(self.simplify(same, unknown_as));
        } else if passes_true(test) {
            let simple = self.simplify(arg, unknown_under(test));
            return (simple != arg || self.is_negated_like(arg))
                .then(|| self.truth_test(test, simple));
        }
        if let Some(inner) = operand_of(self.graph, Func::Not, arg) {
            return Some(self.simplify_call(beneath_not(test), [inner], UnknownAs::Unknown));
        }
        let simple = self.simplify_value(arg);
        (simple != arg).then(|| self.graph.call(test, [simple]))
    }

    /// Calcite rebuilds every LIKE with a literal pattern, and then takes it to have changed.
    fn is_negated_like(&self, expr: Expr) -> bool {
        let graph = &*self.graph;
        operand_of(graph, Func::Not, expr).is_some_and(|like| {
            let pattern = graph.args(like).get(1).and_then(|&pattern| graph.as_literal(pattern));
            matches!(graph.func(like), Some(Func::Like | Func::ILike)) && pattern.is_some()
        })
    }

    /// IS NULL or IS NOT NULL, decided or pushed into the arguments of `arg`.
    fn null_test(&mut self, test: Func, arg: Expr) -> Option<Expr> {
        let wants_null = test == Func::IsNull;
        let mut arg = self.simplify_value(arg);
        let is_safe = self.is_safe(arg);
        if is_safe && !self.graph.ty(arg).nullable {
            return Some(self.graph.boolean(!wants_null));
        }
        let without_cast = is_lossless_cast(self.graph, arg).then(|| {
            arg = remove_cast(self.graph, arg);
            self.graph.call(test, [arg])
        });
        let graph = &*self.graph;
        if graph.is_null(if wants_null { remove_cast(graph, arg) } else { arg }) {
            return Some(self.graph.boolean(wants_null));
        }
        if !wants_null && self.known().iter().any(|&known| is_same_subject(graph, known, arg)) {
            return Some(self.graph.boolean(true));
        }
        // A cast or an element can be NULL although no argument is.
        let is_transparent =
            |func| propagates_null(func) && !matches!(func, Func::Cast | Func::Item);
        if !is_safe || !graph.func(arg).is_some_and(is_transparent) {
            return without_cast;
        }
        let mut terms = graph.args(arg).to_vec();
        for term in &mut terms {
            let simple = deep(|| self.null_test(test, *term));
            *term = simple.unwrap_or_else(|| self.graph.call(test, [*term]));
        }
        Some(logic::compose(self.graph, if wants_null { Func::Or } else { Func::And }, terms))
    }
}

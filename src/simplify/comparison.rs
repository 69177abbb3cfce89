//! The six comparisons.

use std::cmp::Ordering;

use super::literal::typed_literal;
use super::property::is_same_subject;
use super::session::Session;
use crate::plan::{Expr, Func, Graph, Span, Spans, TypeKind, UnknownAs, Value, typing};

/// A comparison with a literal, turned so that the literal is on the right.
#[derive(Clone, Copy)]
pub(super) struct Comparison {
    pub subject: Expr,
    pub func: Func,
    pub literal: Expr,
}

impl Comparison {
    /// `expr`, if it compares something deterministic with a literal.
    #[inline]
    pub fn of(graph: &Graph, expr: Expr) -> Option<Self> {
        let func = graph.func(expr).filter(|func| func.is_comparison())?;
        let &[left, right] = graph.args(expr) else { return None };
        Self::between(graph, func, [left, right]).filter(|it| graph.is_deterministic(it.subject))
    }

    #[inline]
    pub fn between(graph: &Graph, func: Func, [left, right]: [Expr; 2]) -> Option<Self> {
        if graph.as_literal(right).is_some() {
            return Some(Self { subject: left, func, literal: right });
        }
        graph.as_literal(left)?;
        Some(Self { subject: right, func: func.reversed()?, literal: left })
    }

    #[inline]
    pub fn value(self, graph: &Graph) -> &Value {
        graph.as_literal(self.literal).expect("it was made from a literal")
    }
}

/// Whether the two can be ends of one range. NULL and NaN cannot.
pub(super) fn are_comparable(a: &Value, b: &Value) -> bool {
    std::mem::discriminant(a) == std::mem::discriminant(b) && a.is_ordered() && b.is_ordered()
}

impl Session<'_> {
    pub(super) fn comparison(
        &mut self,
        call: Expr,
        func: Func,
        original: [Expr; 2],
        unknown_as: UnknownAs,
    ) -> Expr {
        let args @ [left, right] = original.map(|arg| self.simplify_value(arg));
        let ty = self.graph.ty(call);
        // A NULL in one of its fields makes a row's equality with itself unknown.
        let has_null_inside = typing::has_nullable_field(self.graph, self.graph.ty(left));
        if self.graph.same(left, right) && self.graph.is_deterministic(left) && !has_null_inside {
            let (connective, test) = match func.accepts(Ordering::Equal) {
                true => (Func::Or, Func::IsNotNull),
                false => (Func::And, Func::IsNull),
            };
            let terms = [self.graph.null(ty), self.graph.call(test, [left])];
            return self.simplify_call(connective, terms, unknown_as);
        }
        if self.graph.ty(left).kind == TypeKind::Boolean
            && let Some(comparison) = Comparison::between(self.graph, func, args)
            && let Some(simple) = self.comparison_with_truth(comparison, unknown_as)
        {
            return simple;
        }
        let graph = &mut *self.graph;
        let values = (graph.as_literal(left).zip(graph.as_literal(right)))
            .filter(|_| graph.ty(left).equals_sans_nullability(graph.ty(right)));
        if let Some(order) = values.and_then(|(a, b)| a.compare(b)) {
            return graph.boolean(func.accepts(order));
        }
        let has_null = |args: [Expr; 2]| args.iter().any(|&arg| graph.is_null(arg));
        if (values.is_some() && has_null(args))
            || (has_null(original) && graph.is_deterministic(call))
        {
            return if unknown_as == UnknownAs::False {
                graph.boolean(false)
            } else {
                graph.null(ty)
            };
        }
        let call = if self.has_args(call, &args) { call } else { self.graph.call(func, args) };
        self.narrow_by_predicates(call)
    }

    /// A comparison with TRUE or FALSE is its other side, the negation of that, or a constant.
    fn comparison_with_truth(&mut self, it: Comparison, unknown_as: UnknownAs) -> Option<Expr> {
        let literal = self.graph.as_bool(it.literal)?;
        match [false, true].map(|subject| it.func.accepts(subject.cmp(&literal))) {
            [false, true] => Some(it.subject),
            [true, false] => Some(self.simplify_negation(it.subject, unknown_as)),
            [always, _] => {
                (!self.graph.ty(it.subject).nullable).then(|| self.graph.boolean(always))
            }
        }
    }

    /// Decides a comparison with a literal, or makes it an equality, where the predicates allow.
    #[inline]
    pub(super) fn narrow_by_predicates(&mut self, call: Expr) -> Expr {
        if self.known().is_empty() { call } else { self.narrow(call) }
    }

    fn narrow(&mut self, call: Expr) -> Expr {
        let graph = &*self.graph;
        let Some(comparison) = Comparison::of(graph, call) else { return call };
        let value = comparison.value(graph);
        let accepted = Spans::of(comparison.func, value);
        let mut left_over = accepted.clone();
        let relevant = self.known().iter().filter_map(|&known| Comparison::of(graph, known));
        for known in relevant.filter(|it| is_same_subject(graph, it.subject, comparison.subject)) {
            let bound = known.value(graph);
            if !are_comparable(value, bound) {
                continue;
            }
            if Spans::of(known.func, bound).iter().all(|&span| left_over.encloses(span)) {
                left_over = Spans::all();
            } else if let Some(span) = Span::of(known.func, bound) {
                left_over.restrict_to(span);
            } else {
                left_over.remove_point(bound);
            }
        }
        if left_over == accepted {
            return call;
        }
        let (is_empty, is_all) = (left_over.is_empty(), left_over.is_all());
        let point = if let [only] = *left_over { only.as_point().cloned() } else { None };
        drop((accepted, left_over));
        if is_empty {
            return self.graph.boolean(false);
        }
        if is_all {
            return self.simplify_call(Func::IsNotNull, [comparison.subject], UnknownAs::Unknown);
        }
        let Some(point) = point else { return call };
        let literal = typed_literal(self.graph, point.clone(), self.graph.ty(comparison.literal));
        match self.graph.as_literal(literal).and_then(|typed| typed.compare(&point)) {
            Some(Ordering::Equal) => self.graph.call(Func::Eq, [comparison.subject, literal]),
            _ => call,
        }
    }
}

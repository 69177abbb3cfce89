//! AND and OR.

use std::cell::LazyCell;

use super::cast::is_lossless_cast;
use super::comparison::Comparison;
use super::logic::{self, SignedTerms, disjunctions, is_always_false, operand_of};
use super::search::gather_ranges;
use super::session::{MAX_RELATED_TERMS, Session};
use crate::plan::{Expr, Func, Graph, UnknownAs};
use crate::util::{HashMap, HashSet};

/// Whether `term` is IS NULL or IS NOT NULL of something deterministic.
fn is_null_test(graph: &Graph, term: Expr) -> bool {
    matches!(graph.func(term), Some(Func::IsNull | Func::IsNotNull)) && graph.is_deterministic(term)
}

impl Session<'_> {
    pub(super) fn and(&mut self, mut terms: Vec<Expr>, unknown_as: UnknownAs) -> Expr {
        if unknown_as == UnknownAs::False && self.can_relate(&terms) {
            self.scoped(|session| session.relate_conjuncts(&mut terms));
        } else {
            terms.iter_mut().for_each(|term| *term = self.simplify(*term, unknown_as));
        }
        gather_ranges(self.graph, Func::And, &mut terms, unknown_as);
        let terms = SignedTerms::of(self.graph, &terms);
        match unknown_as {
            _ if terms.plain.iter().any(|&term| is_always_false(self.graph, term)) => {
                self.graph.boolean(false)
            }
            UnknownAs::False => self.filter(terms),
            _ => self.three_valued_and(terms),
        }
    }

    fn can_relate(&self, terms: &[Expr]) -> bool {
        self.relates_terms && terms.len() + self.known().len() <= MAX_RELATED_TERMS
    }

    /// Simplifies each simple test given those before it, then the other terms given them all.
    fn relate_conjuncts(&mut self, terms: &mut [Expr]) {
        let is_simple = |graph: &Graph, term| {
            Comparison::of(graph, term).is_some() || is_null_test(graph, term)
        };
        for term in terms.iter_mut() {
            if is_simple(self.graph, *term) {
                *term = self.simplify(*term, UnknownAs::False);
                self.assume(*term);
            }
        }
        for term in terms {
            if !is_simple(self.graph, *term) {
                *term = self.simplify(*term, UnknownAs::False);
            }
        }
    }

    fn three_valued_and(&mut self, mut terms: SignedTerms) -> Expr {
        let graph = &mut *self.graph;
        let contradicted = terms.contradicted(graph);
        if contradicted.iter().any(|&term| !graph.ty(term).nullable) {
            return graph.boolean(false);
        }
        // `x AND NOT x` is `NULL AND x IS NULL`.
        if let Some(&first) = contradicted.first() {
            let gone: HashSet<_> = contradicted.iter().map(|&term| graph.normal(term)).collect();
            terms.plain.retain(|&term| !gone.contains(&graph.normal(term)));
            terms.negated.retain(|&term| !gone.contains(&graph.normal(term)));
            terms.plain.push(graph.null(graph.ty(first)));
            for term in contradicted {
                terms.plain.push(self.simple_null_test(Func::IsNull, term));
            }
        }
        for term in terms.negated {
            terms.plain.push(self.simplify_negation(term, UnknownAs::Unknown));
        }
        logic::and(self.graph, terms.plain)
    }

    fn simple_null_test(&mut self, test: Func, arg: Expr) -> Expr {
        self.is(test, arg, UnknownAs::Unknown).unwrap_or_else(|| self.graph.call(test, [arg]))
    }

    pub(super) fn or(&mut self, call: Expr, unknown_as: UnknownAs) -> Expr {
        let mut terms = disjunctions(self.graph, call);
        if self.can_relate(&terms) {
            terms.sort_by_key(|&term| self.graph.func(term) != Some(Func::IsNull));
            self.scoped(|session| session.relate_disjuncts(&mut terms, unknown_as));
        } else {
            terms.iter_mut().for_each(|term| *term = self.simplify(*term, unknown_as));
        }
        gather_ranges(self.graph, Func::Or, &mut terms, unknown_as);
        self.merge_inequalities(&mut terms, unknown_as);
        self.merge_complements(&mut terms);
        if let Some(value) = unknown_as.as_bool() {
            for term in &mut terms {
                if self.graph.is_null(*term) {
                    *term = self.graph.boolean(value);
                }
            }
        }
        logic::or(self.graph, terms)
    }

    /// Simplifies each two-valued test given that those before it fail, then the other terms given
    /// that they all do.
    fn relate_disjuncts(&mut self, terms: &mut [Expr], unknown_as: UnknownAs) {
        let mut others = Vec::new();
        for term in terms {
            if self.is_two_valued_test(*term) {
                *term = self.simplify(*term, unknown_as);
                let failure = self.truth_test(Func::IsNotTrue, *term);
                let failure = self.simplify_value(failure);
                self.assume(failure);
            } else {
                others.push(term);
            }
        }
        for term in others {
            *term = self.simplify(*term, unknown_as);
        }
    }

    fn is_two_valued_test(&self, term: Expr) -> bool {
        let graph = &*self.graph;
        let Some(Comparison { subject, .. }) = Comparison::of(graph, term) else {
            return is_null_test(graph, term);
        };
        (graph.func(subject) != Some(Func::Cast) || is_lossless_cast(graph, subject))
            && self.is_never_null(subject)
    }

    /// `x <> 1 OR x <> 2` is TRUE unless `x` is NULL.
    fn merge_inequalities(&mut self, terms: &mut [Expr], unknown_as: UnknownAs) {
        // Where each subject is first compared, and with what, until it has been merged.
        let mut first = HashMap::default();
        for index in 0..terms.len() {
            let graph = &*self.graph;
            let inequality = Comparison::of(graph, terms[index]).filter(|it| it.func == Func::Ne);
            let Some(inequality) = inequality else { continue };
            let entry = first.entry(graph.normal(inequality.subject));
            let unmerged = entry.or_insert(Some((index, inequality)));
            if let Some((position, earlier)) = *unmerged {
                match earlier.value(graph).compare(inequality.value(graph)) {
                    Some(order) if order.is_ne() => {
                        let merged = logic::true_unless_null(self.graph, inequality.subject);
                        terms[position] = self.simplify(merged, unknown_as);
                        *unmerged = None;
                    }
                    Some(_) if position != index => {}
                    _ => continue,
                }
            }
            terms[index] = self.graph.boolean(false);
        }
    }

    /// `x OR x IS NOT TRUE` is TRUE, and so is `x OR NOT x` unless `x` is NULL.
    fn merge_complements(&mut self, terms: &mut [Expr]) {
        let graph = &*self.graph;
        let positions = LazyCell::new(|| -> HashMap<_, _> {
            terms.iter().enumerate().rev().map(|(at, &term)| (graph.normal(term), at)).collect()
        });
        let pair = |(index, &term): (usize, &Expr)| {
            let inner =
                operand_of(graph, Func::Not, term).or(operand_of(graph, Func::IsNotTrue, term))?;
            Some((*positions.get(&graph.normal(inner))?, index, inner))
        };
        let pairs: Vec<_> = terms.iter().enumerate().filter_map(pair).collect();
        for (plain, negated, inner) in pairs {
            if !self.graph.same(terms[plain], inner) || !self.is_safe(inner) {
                continue;
            }
            let ty = self.graph.ty(terms[negated]);
            if ty.nullable {
                terms[plain] = self.simple_null_test(Func::IsNotNull, inner);
                terms[negated] = self.graph.null(ty);
            } else {
                terms[negated] = self.graph.boolean(true);
            }
        }
    }
}

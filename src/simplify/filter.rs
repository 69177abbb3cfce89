//! AND where UNKNOWN is as good as FALSE, so that every term must be TRUE.

use smallvec::{SmallVec, smallvec};

use super::comparison::{Comparison, are_comparable};
use super::logic::{self, SignedTerms, is_always_true, operand_of, opposite};
use super::property::{is_constant, is_field, is_reference, is_same_subject};
use super::session::{MAX_RELATED_TERMS, Session};
use super::strong::is_not_true_when;
use crate::plan::{Expr, Func, Graph, Span, UnknownAs};

/// No row can pass.
struct Contradiction;

impl Session<'_> {
    pub(super) fn filter(&mut self, terms: SignedTerms) -> Expr {
        if terms.plain.iter().any(|&term| self.graph.is_null(term)) {
            return self.graph.boolean(false);
        }
        if let ([only], []) = (&*terms.plain, &*terms.negated) {
            return self.simplify(*only, UnknownAs::False);
        }
        match self.prune(terms) {
            Ok(terms) => logic::and(self.graph, terms),
            Err(Contradiction) => self.graph.boolean(false),
        }
    }

    /// Replaces by TRUE the terms that others imply. Negations, then IS NOT NULL, go last.
    fn prune(&mut self, mut terms: SignedTerms) -> Result<Vec<Expr>, Contradiction> {
        let mut facts = Facts::default();
        if terms.plain.len() + self.known().len() <= MAX_RELATED_TERMS {
            for index in 0..self.known().len() {
                let known = self.known()[index];
                if let Some(comparison) = Comparison::of(self.graph, known) {
                    facts.bound(self.graph, &mut terms.plain, known, comparison)?;
                }
            }
            for index in 0..terms.plain.len() {
                if self.graph.is_deterministic(terms.plain[index]) {
                    self.note_term(&mut facts, &mut terms.plain, index)?;
                }
            }
        }
        let graph = &mut *self.graph;
        facts.drop_implied_equalities(graph, &mut terms.plain)?;
        if !terms.contradicted(graph).is_empty() || facts.has_opposite(graph, &terms.plain) {
            return Err(Contradiction);
        }
        let SignedTerms { plain: mut terms, negated } = terms;
        terms.extend(negated.into_iter().map(|term| logic::not(graph, term)));
        if facts.null.iter().any(|&subject| rejects_null(graph, &terms, subject)) {
            return Err(Contradiction);
        }
        facts.not_null.retain(|&subject| !rejects_null(graph, &terms, subject));
        terms.extend(facts.not_null.iter().map(|&subject| graph.call(Func::IsNotNull, [subject])));
        Ok(terms)
    }

    fn note_term(
        &mut self,
        facts: &mut Facts,
        terms: &mut [Expr],
        index: usize,
    ) -> Result<(), Contradiction> {
        let graph = &mut *self.graph;
        while let (Some(Func::Eq), &[left, right]) =
            (graph.func(terms[index]), graph.args(terms[index]))
        {
            terms[index] = match [is_always_true(graph, left), is_always_true(graph, right)] {
                [true, _] => right,
                [_, true] => left,
                _ => break,
            };
        }
        let term = terms[index];
        match (graph.func(term), graph.args(term)) {
            (Some(Func::IsNull), &[subject]) => facts.null.push(subject),
            (Some(Func::IsNotNull), &[subject]) => {
                facts.not_null.push(subject);
                terms[index] = graph.boolean(true);
            }
            (Some(func), &[left, right]) if func.is_comparison() => {
                let comparison = Comparison::of(graph, term);
                if comparison.is_some_and(|it| graph.is_null(it.literal)) {
                    return Err(Contradiction);
                }
                if func == Func::Eq {
                    facts.equate(graph, term, left, right)?;
                }
                facts.comparisons.push(([graph.normal(left), graph.normal(right)], func));
                terms[index] = self.narrow_by_predicates(term);
                if let Some(comparison) = comparison {
                    facts.bound(self.graph, terms, terms[index], comparison)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// Whether some term cannot be TRUE if `subject`, a column or a field, is NULL.
fn rejects_null(graph: &Graph, terms: &[Expr], subject: Expr) -> bool {
    let is_subject = |part| is_same_subject(graph, part, subject);
    let mentions_subject = |term| {
        let mut found = false;
        graph.visit(term, |part| {
            found |= is_subject(part);
            !found
        });
        found
    };
    (graph.as_column(subject).is_some() || is_field(graph, subject))
        && terms.iter().any(|&term| {
            graph.is_deterministic(term)
                && is_not_true_when(graph, term, &is_subject)
                && mentions_subject(term)
        })
}

/// What the terms read so far say. There are few, so lists serve as maps.
#[derive(Default)]
struct Facts {
    ranges: SmallVec<[Range; 8]>,
    /// The normal forms of references, with the constant that each was last equated with.
    constants: SmallVec<[(Expr, Expr); 8]>,
    /// Terms that equate two references, with those.
    equalities: SmallVec<[(Expr, [Expr; 2]); 32]>,
    /// With the normal forms of their sides.
    comparisons: SmallVec<[([Expr; 2], Func); 32]>,
    null: Vec<Expr>,
    not_null: Vec<Expr>,
}

/// The tightest bounds on one subject, and the terms that may yet turn out to be redundant.
struct Range {
    lower: Comparison,
    upper: Comparison,
    terms: SmallVec<[Expr; 4]>,
}

impl Facts {
    /// Narrows the range of a subject by `term`, which says `new`.
    fn bound(
        &mut self,
        graph: &mut Graph,
        terms: &mut [Expr],
        term: Expr,
        new: Comparison,
    ) -> Result<(), Contradiction> {
        let span_of = |it: Comparison| Span::of(it.func, it.value(graph));
        let Some(span) = span_of(new) else { return Ok(()) };
        let about_subject = |range: &&mut Range| {
            is_same_subject(graph, range.lower.subject, new.subject)
                && are_comparable(range.lower.value(graph), new.value(graph))
        };
        let Some(range) = self.ranges.iter_mut().find(about_subject) else {
            self.ranges.push(Range { lower: new, upper: new, terms: smallvec![term] });
            return Ok(());
        };
        let [lower, upper] = [range.lower, range.upper].map(|it| span_of(it).unwrap_or(Span::ALL));
        let old = Span { lower: lower.lower, upper: upper.upper };
        if old.intersection(span).is_empty() {
            return Err(Contradiction);
        }
        // Of two equal bounds the later is kept if they are strict, and else the earlier.
        let is_tighter = match new.func {
            Func::Lt => span.upper <= old.upper,
            Func::Le => span.upper < old.upper,
            Func::Gt => span.lower >= old.lower,
            Func::Ge => span.lower > old.lower,
            _ => true,
        };
        if !is_tighter {
            drop_last(graph, terms, term);
            return Ok(());
        }
        let side = bounded_side(new.func);
        range.terms.retain(|&mut earlier| {
            let is_on_side =
                |it: Comparison| is_reference(graph, it.subject) && bounded_side(it.func) == side;
            let redundant =
                side.is_none() || Comparison::of(graph, earlier).is_some_and(is_on_side);
            if redundant {
                drop_last(graph, terms, earlier);
            }
            !redundant
        });
        range.terms.push(term);
        if side != Some(Side::Upper) {
            range.lower = new;
        }
        if side != Some(Side::Lower) {
            range.upper = new;
        }
        Ok(())
    }

    #[inline]
    fn equate(
        &mut self,
        graph: &Graph,
        term: Expr,
        left: Expr,
        right: Expr,
    ) -> Result<(), Contradiction> {
        let is_value = |expr| {
            graph.as_literal(expr).is_some()
                || (graph.func(expr) == Some(Func::Array) && is_constant(graph, expr))
        };
        let (reference, constant) = match [is_reference(graph, left), is_reference(graph, right)] {
            [true, true] => {
                self.equalities.push((term, [left, right]));
                return Ok(());
            }
            [true, _] if is_value(right) => (left, right),
            [_, true] if is_value(left) => (right, left),
            _ => return Ok(()),
        };
        let earlier = self.constant_of(graph, reference);
        self.constants.push((graph.normal(reference), constant));
        earlier.map_or(Ok(()), |earlier| agree(graph, earlier, constant).map(drop))
    }

    fn constant_of(&self, graph: &Graph, reference: Expr) -> Option<Expr> {
        let last = self.constants.iter().rfind(|it| it.0 == graph.normal(reference));
        last.map(|&(_, constant)| constant)
    }

    /// `x = y` adds nothing to `x = 1 AND y = 1`.
    fn drop_implied_equalities(
        &self,
        graph: &mut Graph,
        terms: &mut [Expr],
    ) -> Result<(), Contradiction> {
        for &(equality, [left, right]) in &self.equalities {
            if let Some(a) = self.constant_of(graph, left)
                && let Some(b) = self.constant_of(graph, right)
                && agree(graph, a, b)?
                && let Some(term) = terms.iter_mut().find(|term| graph.same(**term, equality))
            {
                *term = graph.boolean(true);
            }
        }
        Ok(())
    }

    /// Whether some term is the opposite of a comparison.
    fn has_opposite(&self, graph: &Graph, terms: &[Expr]) -> bool {
        let is_equality = |&term: &Expr| graph.func(term) == Some(Func::Eq);
        // Most are equalities, which only an inequality denies.
        let has_inequality = self.comparisons.iter().any(|&(_, func)| func == Func::Ne);
        terms.iter().filter(|term| has_inequality || !is_equality(term)).any(|&term| {
            let (Some(own), &[a, b]) = (graph.func(term), graph.args(term)) else { return false };
            let Some((denied, mirrored)) = opposite(own).and_then(|it| Some((it, it.reversed()?)))
            else {
                return false;
            };
            let (a, b) = (graph.normal(a), graph.normal(b));
            self.comparisons.iter().any(|&it| it == ([a, b], denied) || it == ([b, a], mirrored))
        })
    }
}

/// Whether two constants that must be equal are known to be so.
fn agree(graph: &Graph, a: Expr, b: Expr) -> Result<bool, Contradiction> {
    let values = graph.as_literal(a).zip(graph.as_literal(b));
    if graph.same(a, b) || values.and_then(|(a, b)| a.compare(b)).is_some_and(|it| it.is_eq()) {
        return Ok(true);
    }
    let is_spelt_out = |expr| graph.args(expr).iter().all(|&arg| is_literal(graph, arg));
    let must_differ = graph.ty(a) == graph.ty(b) && is_spelt_out(a) && is_spelt_out(b);
    if must_differ { Err(Contradiction) } else { Ok(false) }
}

fn is_literal(graph: &Graph, expr: Expr) -> bool {
    graph.as_literal(operand_of(graph, Func::Cast, expr).unwrap_or(expr)).is_some()
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Lower,
    Upper,
}

fn bounded_side(comparison: Func) -> Option<Side> {
    match comparison {
        Func::Gt | Func::Ge => Some(Side::Lower),
        Func::Lt | Func::Le => Some(Side::Upper),
        _ => None,
    }
}

fn drop_last(graph: &mut Graph, terms: &mut [Expr], redundant: Expr) {
    if let Some(term) = terms.iter_mut().rfind(|term| graph.same(**term, redundant)) {
        *term = graph.boolean(true);
    }
}

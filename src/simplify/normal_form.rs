//! Conjunctive and disjunctive normal forms, and common factors.

use super::logic::{and, compose, conjunctions, distinct_terms, operand_of, or, terms_of};
use crate::plan::{Expr, Func, Graph};
use crate::util::{HashSet, deep};

/// The conjunctive normal form, or `expr` if finding it takes more than `max_steps`.
pub fn to_cnf(graph: &mut Graph, expr: Expr, max_steps: Option<usize>) -> Expr {
    let steps_left = max_steps.unwrap_or(usize::MAX);
    NormalForm { graph, outer: Func::And, steps_left }.of(expr).unwrap_or(expr)
}

/// The disjunctive normal form. It can be exponentially larger than `expr`.
pub fn to_dnf(graph: &mut Graph, expr: Expr) -> Expr {
    NormalForm { graph, outer: Func::Or, steps_left: usize::MAX }.of(expr).unwrap_or(expr)
}

fn dual(connective: Func) -> Func {
    if connective == Func::And { Func::Or } else { Func::And }
}

struct NormalForm<'g> {
    graph: &'g mut Graph,
    outer: Func,
    steps_left: usize,
}

impl NormalForm<'_> {
    fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        Some(())
    }

    fn of(&mut self, expr: Expr) -> Option<Expr> {
        if let Some(pushed) = self.push_not(expr) {
            return deep(|| self.of(pushed));
        }
        self.step()?;
        let Some(connective @ (Func::And | Func::Or)) = self.graph.func(expr) else {
            return Some(expr);
        };
        let terms = distinct_terms(self.graph, connective, &[expr]);
        let mut clauses = Vec::new();
        if connective == self.outer {
            for term in terms {
                clauses.push(deep(|| self.of(term))?);
                self.step()?;
            }
        } else {
            let Some((&head, tail)) = terms.split_first() else {
                return Some(compose(self.graph, connective, []));
            };
            let tail = compose(self.graph, connective, tail.iter().copied());
            let (head, tail) = deep(|| self.of(head).zip(self.of(tail)))?;
            let tails = terms_of(self.graph, self.outer, tail);
            for head in terms_of(self.graph, self.outer, head) {
                clauses.extend(tails.iter().map(|&t| compose(self.graph, connective, [head, t])));
            }
        }
        Some(compose(self.graph, self.outer, clauses))
    }

    /// One step of De Morgan's laws.
    fn push_not(&mut self, expr: Expr) -> Option<Expr> {
        let inner = operand_of(self.graph, Func::Not, expr)?;
        let Some(connective @ (Func::And | Func::Or)) = self.graph.func(inner) else {
            return operand_of(self.graph, Func::Not, inner);
        };
        let mut terms = distinct_terms(self.graph, connective, &[inner]);
        terms.iter_mut().for_each(|term| *term = self.graph.call(Func::Not, [*term]));
        Some(compose(self.graph, dual(connective), terms))
    }
}

/// Turns `(a AND b) OR (a AND c)` into `a AND (b OR c)`, at the top and among the terms of an AND.
pub fn pull_factors(graph: &mut Graph, expr: Expr) -> Expr {
    match graph.func(expr) {
        Some(Func::And) => {
            let mut terms = distinct_terms(graph, Func::And, &[expr]);
            terms.iter_mut().for_each(|term| *term = pull_factors(graph, *term));
            and(graph, terms)
        }
        Some(Func::Or) => factor_alternatives(graph, expr),
        _ => expr,
    }
}

fn factor_alternatives(graph: &mut Graph, expr: Expr) -> Expr {
    let alternatives = distinct_terms(graph, Func::Or, &[expr]);
    let normals = |graph: &Graph, terms: &[Expr]| -> HashSet<_> {
        terms.iter().map(|&term| graph.normal(term)).collect()
    };
    let mut products: Vec<_> = alternatives.iter().map(|&one| conjunctions(graph, one)).collect();
    let mut factors = products.first().cloned().unwrap_or_default();
    for product in &products {
        let terms = normals(graph, product);
        factors.retain(|&factor| terms.contains(&graph.normal(factor)));
    }
    if factors.is_empty() {
        return or(graph, alternatives);
    }
    let common = normals(graph, &factors);
    for product in &mut products {
        product.retain(|&term| !common.contains(&graph.normal(term)));
    }
    let rests: Vec<_> = products.into_iter().map(|rest| and(graph, rest)).collect();
    factors.push(or(graph, rests));
    and(graph, factors)
}

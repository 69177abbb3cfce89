//! Building Boolean expressions, and taking them apart.

use crate::plan::{Expr, Func, Graph, Label, Sarg, Type, TypeKind, UnknownAs, Value};
use crate::util::{HashSet, SmallMap};

/// Whether `expr` is TRUE at a glance, as Calcite's `isAlwaysTrue`.
#[inline]
pub fn is_always_true(graph: &Graph, expr: Expr) -> bool {
    evident_truth(graph, expr) == Some(true)
}

/// Whether `expr` is FALSE at a glance, as Calcite's `isAlwaysFalse`.
#[inline]
pub fn is_always_false(graph: &Graph, expr: Expr) -> bool {
    evident_truth(graph, expr) == Some(false)
}

#[inline]
pub(super) fn evident_truth(graph: &Graph, expr: Expr) -> Option<bool> {
    // Most terms are equalities of columns, and are asked about many times.
    match graph.label(expr) {
        Label::Call(Func::Eq | Func::Like) | Label::Column(_) => None,
        _ => truth_within(graph, expr),
    }
}

#[inline(never)]
fn truth_within(graph: &Graph, mut expr: Expr) -> Option<bool> {
    let mut negated = false;
    let truth = loop {
        let Some(func) = graph.func(expr) else { break graph.as_bool(expr)? };
        let &arg = graph.args(expr).first()?;
        match func {
            Func::Not | Func::IsFalse | Func::IsNotTrue => negated = !negated,
            Func::IsTrue | Func::IsNotFalse => {}
            Func::Cast if graph.ty(expr).kind == TypeKind::Boolean => {}
            Func::IsNull | Func::IsNotNull if !graph.ty(arg).nullable => {
                break func == Func::IsNotNull;
            }
            Func::Search => {
                let sarg = as_sarg(graph, *graph.args(expr).get(1)?)?;
                let answer = (sarg.is_all() || sarg.is_none()).then(|| sarg.is_all())?;
                let null_agrees = sarg.null_as.as_bool() == Some(answer);
                break (null_agrees || !graph.ty(arg).nullable).then_some(answer)?;
            }
            _ => return None,
        }
        expr = arg;
    };
    Some(truth != negated)
}

pub(super) fn as_sarg(graph: &Graph, expr: Expr) -> Option<&Sarg> {
    if let Value::Sarg(sarg) = graph.as_literal(expr)? { Some(sarg) } else { None }
}

/// The argument, if `expr` is a call of `func` with one.
#[inline]
pub(super) fn operand_of(graph: &Graph, func: Func, expr: Expr) -> Option<Expr> {
    let args = (graph.func(expr) == Some(func)).then(|| graph.args(expr))?;
    if let &[arg] = args { Some(arg) } else { None }
}

/// The test or comparison that gives the opposite answer, and NULL where `func` does.
pub(crate) fn opposite(func: Func) -> Option<Func> {
    use Func::*;
    Some(match func {
        Eq => Ne,
        Ne => Eq,
        Lt => Ge,
        Ge => Lt,
        Gt => Le,
        Le => Gt,
        IsDistinctFrom => IsNotDistinctFrom,
        IsNotDistinctFrom => IsDistinctFrom,
        IsNull => IsNotNull,
        IsNotNull => IsNull,
        IsTrue => IsNotTrue,
        IsNotTrue => IsTrue,
        IsFalse => IsNotFalse,
        IsNotFalse => IsFalse,
        _ => return None,
    })
}

/// The terms of nested ANDs, without those that are always true.
pub fn conjunctions(graph: &Graph, expr: Expr) -> Vec<Expr> {
    terms_of(graph, Func::And, expr)
}

/// The terms of nested ORs, without those that are always false.
pub fn disjunctions(graph: &Graph, expr: Expr) -> Vec<Expr> {
    terms_of(graph, Func::Or, expr)
}

#[inline]
pub(super) fn terms_of(graph: &Graph, connective: Func, expr: Expr) -> Vec<Expr> {
    let mut terms = Vec::with_capacity(graph.args(expr).len());
    for_each_term(graph, connective, expr, |term| terms.push(term));
    terms
}

#[inline(always)]
fn for_each_term(graph: &Graph, connective: Func, expr: Expr, each: impl FnMut(Expr)) {
    let terms = if graph.func(expr) == Some(connective) { graph.args(expr) } else { &[expr] };
    for_each_term_of(graph, connective, terms, each);
}

#[inline(always)]
fn for_each_term_of(graph: &Graph, connective: Func, exprs: &[Expr], mut each: impl FnMut(Expr)) {
    // Nearly all are flat, which needs no walk.
    let is_nested = exprs.iter().any(|&expr| graph.func(expr) == Some(connective));
    let flattened = is_nested.then(|| flatten(graph, connective, exprs));
    for &term in flattened.as_deref().unwrap_or(exprs) {
        if evident_truth(graph, term) != Some(connective == Func::And) {
            each(term);
        }
    }
}

#[inline(never)]
fn flatten(graph: &Graph, connective: Func, exprs: &[Expr]) -> Vec<Expr> {
    let mut terms = Vec::with_capacity(2 * exprs.len());
    for &expr in exprs {
        graph.visit(expr, |part| {
            let is_nested = graph.func(part) == Some(connective);
            terms.extend((!is_nested).then_some(part));
            is_nested
        });
    }
    terms
}

/// The flat AND of the distinct terms, as Calcite's `composeConjunction`. Of none it is TRUE.
pub fn and(graph: &mut Graph, terms: impl IntoIterator<Item = Expr>) -> Expr {
    compose(graph, Func::And, terms)
}

/// The flat OR of the distinct terms, as Calcite's `composeDisjunction`. Of none it is FALSE.
pub fn or(graph: &mut Graph, terms: impl IntoIterator<Item = Expr>) -> Expr {
    compose(graph, Func::Or, terms)
}

pub(super) fn compose(
    graph: &mut Graph,
    connective: Func,
    terms: impl IntoIterator<Item = Expr>,
) -> Expr {
    let terms = distinct_terms(graph, connective, &Vec::from_iter(terms));
    connect(graph, connective, &terms)
}

/// The AND or OR of what [`distinct_terms`] gave.
pub(super) fn connect(graph: &mut Graph, connective: Func, terms: &[Expr]) -> Expr {
    let neutral = connective == Func::And;
    match *terms {
        [] => graph.boolean(neutral),
        [only] => only,
        ref terms if terms.iter().any(|&term| evident_truth(graph, term) == Some(!neutral)) => {
            graph.boolean(!neutral)
        }
        ref terms => graph.call(connective, terms),
    }
}

pub(super) fn distinct_terms(graph: &Graph, connective: Func, exprs: &[Expr]) -> Vec<Expr> {
    let (mut terms, mut seen) = (Vec::with_capacity(exprs.len()), SmallMap::default());
    for_each_term_of(graph, connective, exprs, |term| {
        if seen.insert(graph.normal(term), ()) {
            terms.push(term);
        }
    });
    terms
}

/// The negation, without a double NOT or the NOT of a constant.
pub fn not(graph: &mut Graph, expr: Expr) -> Expr {
    match evident_truth(graph, expr) {
        Some(truth) => graph.boolean(!truth),
        None => operand_of(graph, Func::Not, expr).unwrap_or_else(|| graph.call(Func::Not, [expr])),
    }
}

/// The terms of an AND, with those under a NOT apart.
pub(super) struct SignedTerms {
    pub plain: Vec<Expr>,
    pub negated: Vec<Expr>,
}

impl SignedTerms {
    pub fn of(graph: &Graph, exprs: &[Expr]) -> Self {
        let mut terms = Self { plain: Vec::with_capacity(exprs.len()), negated: Vec::new() };
        for_each_term_of(graph, Func::And, exprs, |term| {
            match operand_of(graph, Func::Not, term) {
                None => terms.plain.push(term),
                Some(inner) => terms.add_negation(graph, inner),
            }
        });
        terms
    }

    fn add_negation(&mut self, graph: &Graph, inner: Expr) {
        if graph.func(inner) != Some(Func::Or) {
            return self.negated.push(inner);
        }
        for alternative in disjunctions(graph, inner) {
            match operand_of(graph, Func::Not, alternative) {
                Some(twice_negated) => self.plain.push(twice_negated),
                None => self.negated.push(alternative),
            }
        }
    }

    /// The negated terms that the plain ones imply.
    pub fn contradicted(&self, graph: &Graph) -> Vec<Expr> {
        if self.negated.is_empty() {
            return Vec::new();
        }
        let plain: HashSet<_> = self.plain.iter().map(|&term| graph.normal(term)).collect();
        let is_implied = |&term: &Expr| {
            graph.is_deterministic(term)
                && conjunctions(graph, term).iter().all(|&part| plain.contains(&graph.normal(part)))
        };
        self.negated.iter().copied().filter(is_implied).collect()
    }
}

/// `expr IS NOT NULL OR NULL`: TRUE for any value, and NULL for NULL.
pub(super) fn true_unless_null(graph: &mut Graph, expr: Expr) -> Expr {
    let terms = [graph.call(Func::IsNotNull, [expr]), graph.null(Type::BOOLEAN)];
    graph.call(Func::Or, terms)
}

/// What a comparison or a test gives for NULL.
pub(super) fn answer_for_null(comparison: Func) -> UnknownAs {
    match comparison {
        Func::IsDistinctFrom | Func::IsNull => UnknownAs::True,
        Func::IsNotDistinctFrom | Func::IsNotNull => UnknownAs::False,
        _ => UnknownAs::Unknown,
    }
}

//! One run of the simplifier: dispatch, what is known to hold, and memoising.

use super::logic::conjunctions;
use super::property::OfPart;
use super::{predicate, property, strong};
use crate::plan::memo::Simplified;
use crate::plan::{Expr, Exprs, Func, Graph, Type, TypeKind, UnknownAs};
use crate::util::{HashMap, deep};

/// Relating every term to every other is quadratic, so it is left out above this many.
pub(super) const MAX_RELATED_TERMS: usize = 500;

/// Room from the start, since growing would rehash several times.
const USUAL_CALLS: usize = 100;

pub(super) struct Session<'g> {
    pub graph: &'g mut Graph,
    /// Whether the terms of AND and OR are simplified in the light of one another.
    pub relates_terms: bool,
    /// A stack of conditions, of which those from `first_known` on are TRUE here.
    predicates: Vec<Expr>,
    first_known: usize,
    known_list: u32,
}

impl<'g> Session<'g> {
    #[inline]
    pub fn new(graph: &'g mut Graph, predicates: &[Expr], relates_terms: bool) -> Self {
        let mut session =
            Self { graph, relates_terms, predicates: vec![], first_known: 0, known_list: 0 };
        predicates.iter().for_each(|&predicate| session.assume(predicate));
        session
    }

    #[inline]
    fn memo(&mut self) -> &mut Simplified {
        &mut self.graph.memos().simplified
    }

    /// Decides a property, and keeps the answers for large parts in the table that `slot` picks.
    #[inline]
    fn decide(
        &mut self,
        expr: Expr,
        slot: fn(&mut Simplified) -> &mut HashMap<Expr, bool>,
        definition: &impl Fn(&Graph, Expr, OfPart) -> bool,
    ) -> bool {
        let mut decided = std::mem::take(slot(self.memo()));
        let answer = property::decide(self.graph, expr, &mut decided, definition);
        *slot(self.memo()) = decided;
        answer
    }

    /// The conditions that are TRUE here.
    #[inline]
    pub fn known(&self) -> &[Expr] {
        &self.predicates[self.first_known..]
    }

    /// Takes `predicate` to be TRUE until the enclosing [scope](Self::scoped) ends.
    pub fn assume(&mut self, predicate: Expr) {
        let (key, lists) = ((self.known_list, predicate), &mut self.memo().lists);
        let fresh = lists.len() as u32 + 1;
        self.known_list = *lists.entry(key).or_insert(fresh);
        self.predicates.push(predicate);
    }

    /// Runs `body`, then forgets what it assumed.
    pub fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (self.predicates.len(), self.first_known, self.known_list);
        let result = body(self);
        self.predicates.truncate(saved.0);
        (self.first_known, self.known_list) = (saved.1, saved.2);
        result
    }

    /// Runs `body` knowing nothing.
    pub fn without_predicates<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|session| {
            (session.first_known, session.known_list) = (session.predicates.len(), 0);
            body(session)
        })
    }

    pub fn is_never_null(&self, expr: Expr) -> bool {
        predicate::is_effectively_not_null(self.graph, expr, self.known())
    }

    pub fn is_safe(&mut self, expr: Expr) -> bool {
        self.decide(expr, |memo| &mut memo.safe, &property::safety)
    }

    /// NULL of type `ty`, or the truth value that is as good.
    pub fn unknown(&mut self, ty: Type, unknown_as: UnknownAs) -> Expr {
        match unknown_as.as_bool() {
            Some(value) if ty.kind == TypeKind::Boolean => self.graph.boolean(value),
            _ => self.graph.null(ty),
        }
    }

    #[inline]
    pub fn simplify(&mut self, expr: Expr, unknown_as: UnknownAs) -> Expr {
        match self.graph.func(expr) {
            Some(func) if func.is_comparison() && compares_two_columns(self.graph, expr) => expr,
            Some(func) => self.remembered(expr, func, unknown_as),
            None if self.graph.is_null(expr) => self.unknown(self.graph.ty(expr), unknown_as),
            None => expr,
        }
    }

    fn remembered(&mut self, call: Expr, func: Func, unknown_as: UnknownAs) -> Expr {
        let key =
            (call, self.known_list << 3 | (unknown_as as u32) << 1 | self.relates_terms as u32);
        if let Some(&result) = self.memo().results.get(&key) {
            return result;
        }
        let result = deep(|| self.dispatch(call, func, unknown_as));
        let results = &mut self.memo().results;
        if results.is_empty() {
            results.reserve(USUAL_CALLS);
        }
        results.insert(key, result);
        result
    }

    /// Builds a call, and simplifies it.
    pub fn simplify_call(
        &mut self,
        func: Func,
        args: impl Into<Exprs>,
        unknown_as: UnknownAs,
    ) -> Expr {
        let call = self.graph.call(func, args);
        self.simplify(call, unknown_as)
    }

    /// Simplifies an expression whose NULL matters.
    pub fn simplify_value(&mut self, expr: Expr) -> Expr {
        self.simplify(expr, UnknownAs::Unknown)
    }

    fn dispatch(&mut self, call: Expr, func: Func, unknown_as: UnknownAs) -> Expr {
        use Func::*;
        if self.decide(call, |memo| &mut memo.null, &strong::nullness) && self.is_safe(call) {
            return self.unknown(self.graph.ty(call), unknown_as);
        }
        let args = Exprs::from(self.graph.args(call));
        match (func, &*args) {
            (And, _) => self.and(conjunctions(self.graph, call), unknown_as),
            (Or, _) => self.or(call, unknown_as),
            (Not, &[arg]) => self.not(call, arg, unknown_as),
            (IsNull | IsNotNull | IsTrue | IsNotTrue | IsFalse | IsNotFalse, &[arg]) => {
                self.is(func, arg, unknown_as).unwrap_or(call)
            }
            (Eq | Ne | Lt | Le | Gt | Ge, &[left, right]) => {
                self.comparison(call, func, [left, right], unknown_as)
            }
            (Search, &[arg, sarg]) => self.search(call, arg, sarg, unknown_as),
            (Case, _) if args.len() % 2 == 1 => self.case(call, &args, unknown_as),
            (Coalesce, _) => self.coalesce(call, &args),
            (Cast | SafeCast, &[arg]) => self.cast(call, arg),
            (Like | ILike, &[arg, pattern, ref escape @ ..]) => {
                self.like(call, arg, pattern, escape, unknown_as)
            }
            (Ceil | Floor, &[arg, unit]) => self.rounding(call, arg, unit),
            (Ceil | Floor, _) => call,
            (Trim, &[side, padding, arg]) => self.trim(call, side, padding, arg),
            (Add | Subtract | Multiply | Divide | IntegerDivide, &[left, right]) => {
                self.arithmetic(call, func, left, right)
            }
            (UnaryPlus, &[arg]) => self.simplify(arg, unknown_as),
            (Negate, &[arg]) => match (self.graph.func(arg), self.graph.args(arg)) {
                (Some(Negate), &[inner]) => self.simplify(inner, unknown_as),
                _ => self.simplify_args(call),
            },
            (MeasureToValue, &[arg]) => self.measure_value(call, arg),
            _ => self.simplify_args(call),
        }
    }

    /// The same call, with the same type, over simplified arguments.
    pub fn simplify_args(&mut self, call: Expr) -> Expr {
        let args = Exprs::from(self.graph.args(call));
        let simple: Exprs = args.iter().map(|&arg| self.simplify_value(arg)).collect();
        if self.has_args(call, &simple) { call } else { self.graph.with_args(call, simple) }
    }

    /// Whether `args` are those of `call`, spelling aside.
    pub fn has_args(&self, call: Expr, args: &[Expr]) -> bool {
        let own = self.graph.args(call);
        own.len() == args.len() && own.iter().zip(args).all(|(&a, &b)| self.graph.same(a, b))
    }
}

/// Such a comparison is as simple as it gets, and most of a join's conditions are these.
#[inline]
fn compares_two_columns(graph: &Graph, comparison: Expr) -> bool {
    let &[left, right] = graph.args(comparison) else { return false };
    graph.as_column(left).zip(graph.as_column(right)).is_some_and(|(left, right)| left != right)
}

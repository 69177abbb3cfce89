//! CASE and COALESCE.

use super::cast::{cast, ensure_type, remove_cast, serves_as};
use super::logic::{self, evident_truth, is_always_false, is_always_true};
use super::session::Session;
use crate::plan::{Expr, Func, Graph, Type, TypeKind, UnknownAs};
use crate::util::HashSet;

/// AND and OR repeat a CASE's conditions, so nested ones would grow exponentially without a bound.
const MAX_REPEATED_NODES: usize = 2_000;

/// `WHEN condition THEN value`. ELSE has the condition TRUE.
#[derive(Clone, Copy)]
struct Branch {
    condition: Expr,
    value: Expr,
}

impl Session<'_> {
    pub(super) fn coalesce(&mut self, call: Expr, args: &[Expr]) -> Expr {
        let (mut kept, mut seen) = (Vec::new(), HashSet::default());
        for &arg in args {
            let arg = self.simplify_value(arg);
            let graph = &*self.graph;
            if !graph.is_null(remove_cast(graph, arg)) && seen.insert(graph.normal(arg)) {
                kept.push(arg);
            }
            if !graph.ty(arg).nullable {
                break;
            }
        }
        let ty = self.graph.ty(call);
        match *kept {
            [] => self.graph.null(ty),
            [only] => ensure_type(self.graph, only, ty, true),
            _ if self.has_args(call, &kept) => call,
            _ => self.graph.with_args(call, kept),
        }
    }

    pub(super) fn case(&mut self, call: Expr, args: &[Expr], unknown_as: UnknownAs) -> Expr {
        let ty = self.graph.ty(call);
        let branches = self.reachable_branches(args, unknown_as);
        if let [Branch { value, .. }] = *branches {
            let fits = serves_as(self.graph.ty(value), ty) || ty == Type::UNKNOWN;
            return if fits { value } else { self.graph.typed_call(Func::Cast, ty, [value]) };
        }
        if ty.kind == TypeKind::Boolean
            && let Some(logic) = self.case_as_logic(&branches, ty)
        {
            if serves_as(self.graph.ty(logic), ty) {
                return self.simplify(logic, unknown_as);
            }
            let simple = self.simplify_value(logic);
            return if self.graph.ty(simple).nullable {
                cast(self.graph, simple, ty)
            } else {
                simple
            };
        }
        let mut args: Vec<_> = branches.iter().flat_map(|it| [it.condition, it.value]).collect();
        args.remove(args.len() - 2);
        if self.has_args(call, &args) { call } else { self.graph.call(Func::Case, args) }
    }

    /// The simplified branches, with neighbours of one value merged. The last is always taken.
    fn reachable_branches(&mut self, args: &[Expr], unknown_as: UnknownAs) -> Vec<Branch> {
        let mut branches = Vec::new();
        // The conditions of the latest branches, which all have one value.
        let mut run: Option<(Vec<Expr>, Expr)> = None;
        for branch in args.chunks(2) {
            let (condition, value) = match *branch {
                [condition, value] => (self.condition(condition), value),
                _ => (self.graph.boolean(true), branch[0]),
            };
            if is_always_false(self.graph, condition) {
                continue;
            }
            let value = self.simplify(value, unknown_as);
            match &mut run {
                Some((conditions, shared))
                    if self.graph.same(*shared, value) && self.is_safe(condition) =>
                {
                    conditions.push(condition);
                    *shared = value;
                }
                _ => {
                    if self.close_run(run.replace((vec![condition], value)), &mut branches) {
                        return branches;
                    }
                }
            }
            if is_always_true(self.graph, condition) {
                break;
            }
        }
        self.close_run(run, &mut branches);
        branches
    }

    /// Adds a run as one branch, and says whether that is always taken.
    fn close_run(&mut self, run: Option<(Vec<Expr>, Expr)>, branches: &mut Vec<Branch>) -> bool {
        let Some((conditions, value)) = run else { return false };
        let condition = match *conditions {
            [only] => only,
            [.., last] if is_always_true(self.graph, last) => self.graph.boolean(true),
            _ => {
                let any = self.graph.call(Func::Or, conditions);
                self.condition(any)
            }
        };
        let truth = evident_truth(self.graph, condition);
        branches.extend((truth != Some(false)).then_some(Branch { condition, value }));
        truth == Some(true)
    }

    fn condition(&mut self, condition: Expr) -> Expr {
        self.without_predicates(|session| session.simplify(condition, UnknownAs::False))
    }

    /// A Boolean CASE as an OR of ANDs, unless that would evaluate something that may fail.
    fn case_as_logic(&mut self, branches: &[Branch], ty: Type) -> Option<Expr> {
        let size: usize = branches.iter().map(|it| self.graph.size(it.condition)).sum();
        let mut guarded = branches.iter().flat_map(|it| [it.condition, it.value]).skip(1);
        if size > MAX_REPEATED_NODES || !guarded.all(|it| self.is_safe(it)) {
            return None;
        }
        // Each branch that can be TRUE tests the first condition again, which must then agree.
        let can_hold =
            branches.iter().filter(|it| evident_truth(self.graph, it.value) != Some(false));
        if can_hold.count() > 1 && !self.graph.is_deterministic(branches[0].condition) {
            return None;
        }
        let all_constant = branches.iter().all(|it| evident_truth(self.graph, it.value).is_some());
        let (mut alternatives, mut passed_over) = (Vec::new(), Vec::new());
        for &Branch { condition, value } in branches {
            let condition = self.truth_test(Func::IsTrue, condition);
            let graph = &mut *self.graph;
            let truth = evident_truth(graph, value);
            let taken = match truth {
                Some(truth) => truth.then_some(condition),
                None if graph.ty(value) == ty => Some(graph.call(Func::And, [condition, value])),
                None => {
                    let value = graph.typed_call(Func::Cast, ty, [value]);
                    Some(graph.call(Func::And, [condition, value]))
                }
            };
            alternatives.extend(taken.map(|taken| and_not(graph, taken, &passed_over)));
            // Among constants, a TRUE branch may overlap with later ones.
            if !(all_constant && truth == Some(true)) {
                passed_over.push(condition);
            }
        }
        Some(logic::or(self.graph, alternatives))
    }
}

/// `term AND NOT others`, without the others that `term` evidently rules out.
fn and_not(graph: &mut Graph, term: Expr, others: &[Expr]) -> Expr {
    let mut terms = vec![term];
    for &other in others {
        if !are_exclusive(graph, term, other) {
            terms.push(logic::not(graph, other));
        }
    }
    logic::and(graph, terms)
}

/// Whether the two are like `x = 1` and `x = 2`.
fn are_exclusive(graph: &Graph, a: Expr, b: Expr) -> bool {
    let parts = |term| match (graph.func(term)?, graph.args(term)) {
        (Func::Eq, &[subject, literal]) => Some((subject, graph.as_literal(literal)?)),
        _ => None,
    };
    parts(a).zip(parts(b)).is_some_and(|((a, first), (b, second))| {
        graph.same(a, b)
            && graph.is_deterministic(a)
            && first.compare(second).is_some_and(|order| order.is_ne())
    })
}

//! Folding the constant parts of expressions, then simplifying them.

use crate::eval;
use crate::plan::{Expr, Exprs, Func, Graph, Scalar, TypeKind, UnknownAs};
use crate::simplify::{self, Simplifier};
use crate::util::{HashMap, IndexSet, deep};

/// How an operator's expressions are reduced.
#[derive(Clone, Copy)]
pub(super) struct Reducer<'a> {
    /// What is TRUE of the operator's input.
    pub predicates: &'a [Expr],
    pub unknown_as: UnknownAs,
    pub match_nullability: bool,
    /// Whether a constant is cast to the type of what it replaces.
    pub casts_constants: bool,
}

impl<'a> Reducer<'a> {
    pub fn new(predicates: &'a [Expr]) -> Self {
        let unknown_as = UnknownAs::Unknown;
        Self { predicates, unknown_as, match_nullability: true, casts_constants: false }
    }

    /// Reduces `exprs` in place, and says whether Calcite takes that for a change.
    pub fn reduce(&self, graph: &mut Graph, exprs: &mut [Expr]) -> bool {
        let original = Exprs::from(&*exprs);
        let mut pushed = PushedIntoCases(std::mem::take(&mut graph.memos().pushed_into_cases));
        exprs.iter_mut().for_each(|expr| *expr = pushed.of(graph, *expr));
        graph.memos().pushed_into_cases = pushed.0;
        let folded = (*exprs != *original) | self.fold(graph, exprs);
        let simplifier = Simplifier::new()
            .predicates(self.predicates)
            .unknown_as(self.unknown_as)
            .match_nullability(self.match_nullability);
        let mut simplified = false;
        for expr in exprs.iter_mut() {
            let simple = simplifier.simplify_preserving_type(graph, *expr);
            if !graph.same(simple, *expr) {
                (*expr, simplified) = (simple, true);
            }
        }
        if folded && simplified {
            return !exprs.iter().zip(&original).all(|(&new, &old)| graph.same(new, old));
        }
        folded || simplified
    }

    fn fold(&self, graph: &mut Graph, exprs: &mut [Expr]) -> bool {
        let fixed = simplify::constants(graph, self.predicates);
        let fixed = Replacements::new(graph, fixed);
        let mut finder =
            Finder { graph, fixed: &fixed, found: IndexSet::default(), seen: HashMap::default() };
        exprs.iter().for_each(|&expr| finder.root(expr));
        let parts = finder.found;
        let closed: Vec<_> = parts.iter().map(|&part| fixed.apply(graph, part, false)).collect();
        // Calcite compiles them all into one program, so one that fails leaves all as they are.
        let is_engine = graph.dialect().is_engine();
        let value = |&it: &Expr| eval::constant(graph, it).or(is_engine.then_some(it));
        let values: Option<Vec<_>> = closed.iter().map(value).collect();
        let pairs: Vec<_> = parts.into_iter().zip(values.unwrap_or(closed)).collect();
        let prints_alike = |&(part, value): &(Expr, Expr)| {
            part == value
                || (graph.func(part) == graph.func(value)
                    && graph.scalar_text(part) == graph.scalar_text(value))
        };
        if pairs.iter().all(prints_alike) {
            return false;
        }
        let values = Replacements::new(graph, pairs);
        exprs.iter_mut().for_each(|expr| *expr = values.apply(graph, *expr, self.casts_constants));
        true
    }
}

/// What stands for certain columns, found by position, and for certain calls.
pub(super) struct Replacements {
    columns: HashMap<usize, Expr>,
    calls: HashMap<Expr, Expr>,
}

impl Replacements {
    pub fn new(graph: &Graph, pairs: Vec<(Expr, Expr)>) -> Self {
        let mut all = Self { columns: HashMap::default(), calls: HashMap::default() };
        for (old, new) in pairs {
            if let Some(column) = graph.as_column(old) {
                all.columns.insert(column, new);
            } else if graph.func(old).is_some() {
                all.calls.insert(graph.normal(old), new);
            }
        }
        all
    }

    pub fn of_column(&self, column: usize) -> Option<Expr> {
        self.columns.get(&column).copied()
    }

    fn apply(&self, graph: &mut Graph, expr: Expr, keeps_types: bool) -> Expr {
        graph.rewrite(expr, |graph, part| {
            let new = match graph.as_column(part) {
                Some(column) => self.of_column(column)?,
                None => *self.calls.get(&graph.normal(part))?,
            };
            match graph.ty(part) {
                ty if !keeps_types || ty == graph.ty(new) => Some(new),
                ty if ty.kind.is_unknown() => Some(part),
                ty => Some(graph.typed_call(Func::Cast, ty, [new])),
            }
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Constancy {
    Literal,
    Foldable,
    Variable,
}

/// Finds the largest parts that can be folded.
struct Finder<'a> {
    graph: &'a Graph,
    fixed: &'a Replacements,
    found: IndexSet<Expr>,
    seen: HashMap<Expr, Constancy>,
}

impl Finder<'_> {
    fn root(&mut self, expr: Expr) {
        if self.constancy(expr) == Constancy::Foldable {
            self.keep(expr);
        }
    }

    fn keep(&mut self, expr: Expr) {
        // The cast of a literal is what folding gives, so there is nothing to gain.
        let graph = self.graph;
        let is_value =
            |&arg: &Expr| graph.as_literal(arg).is_some() || graph.func(arg) == Some(Func::Array);
        if graph.func(expr) != Some(Func::Cast) || !graph.args(expr).first().is_some_and(is_value) {
            self.found.insert(expr);
        }
    }

    fn constancy(&mut self, expr: Expr) -> Constancy {
        let graph = self.graph;
        if graph.as_literal(expr).is_some() {
            return Constancy::Literal;
        }
        if let Some(column) = graph.as_column(expr) {
            return match self.fixed.of_column(column).map(|constant| self.constancy(constant)) {
                None | Some(Constancy::Variable) => Constancy::Variable,
                Some(_) => Constancy::Foldable,
            };
        }
        if let Some(&constancy) = self.seen.get(&expr) {
            return constancy;
        }
        let constancy = deep(|| match graph.scalar(expr) {
            Scalar::Call(func, args) => self.call(
                &args,
                graph.is_deterministic(expr)
                    && !func.is_dynamic()
                    && !matches!(func, Func::Native(_)),
            ),
            Scalar::SubQuery(query) => self.call(&query.args, true),
            Scalar::Over(mut over) => {
                over.frame.offsets_mut().for_each(|offset| self.root(*offset));
                self.call(&over.call.args, false)
            }
            Scalar::Lambda(_, body) => {
                self.constancy(body);
                Constancy::Variable
            }
            _ => Constancy::Variable,
        });
        self.seen.insert(expr, constancy);
        constancy
    }

    fn call(&mut self, args: &[Expr], is_pure: bool) -> Constancy {
        let parts: smallvec::SmallVec<[_; 4]> = args.iter().map(|&a| self.constancy(a)).collect();
        if is_pure && !parts.contains(&Constancy::Variable) {
            return Constancy::Foldable;
        }
        for (&arg, _) in args.iter().zip(parts).filter(|(_, it)| *it == Constancy::Foldable) {
            self.keep(arg);
        }
        Constancy::Variable
    }
}

/// Expressions with each test of a CASE moved into its branches, where it may fold.
struct PushedIntoCases(HashMap<Expr, Expr>);

impl PushedIntoCases {
    fn of(&mut self, graph: &mut Graph, expr: Expr) -> Expr {
        if graph.args(expr).is_empty() {
            return expr;
        }
        if let Some(&pushed) = self.0.get(&expr) {
            return pushed;
        }
        let pushed = deep(|| {
            let args = Exprs::from(graph.args(expr));
            let args: Exprs = args.iter().map(|&arg| self.of(graph, arg)).collect();
            let call = graph.with_args(expr, args);
            push_into_case(graph, call).map_or(call, |case| self.of(graph, case))
        });
        self.0.insert(expr, pushed);
        pushed
    }
}

fn push_into_case(graph: &mut Graph, test: Expr) -> Option<Expr> {
    let (func, mut args) = graph.as_call(test)?;
    let ty = graph.ty(test);
    if ty.kind != TypeKind::Boolean || matches!(func, Func::Case | Func::And | Func::Or) {
        return None;
    }
    let position = args.iter().rposition(|&arg| graph.func(arg) == Some(Func::Case))?;
    if let (Func::Eq, &[left, right]) = (func, &*args) {
        // It may be what a join is on.
        let [left, right] = [left, right].map(|side| graph.columns_used(&[side]));
        if !left.is_empty() && !right.is_empty() && !left.intersects(&right) {
            return None;
        }
    }
    let mut branches = graph.args(args[position]).to_vec();
    for value in branches.chunks_mut(2).filter_map(<[_]>::last_mut) {
        args.make_mut()[position] = *value;
        *value = graph.with_args(test, args.clone());
    }
    Some(graph.typed_call(Func::Case, ty, branches))
}

/// Whether `expr` is NULL, perhaps under one cast.
pub(super) fn is_null_literal(graph: &Graph, expr: Expr) -> bool {
    match (graph.func(expr), graph.args(expr)) {
        (Some(Func::Cast), &[arg]) => graph.is_null(arg),
        _ => graph.is_null(expr),
    }
}

/// Whether a reduced condition holds, if that is plain to see. NULL does not.
pub(super) fn verdict(graph: &Graph, condition: Expr) -> Option<bool> {
    let holds = simplify::is_always_true(graph, condition);
    (holds || graph.as_literal(condition).is_some() || is_null_literal(graph, condition))
        .then_some(holds)
}

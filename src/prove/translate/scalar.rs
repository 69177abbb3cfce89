//! Scalar expressions on one row, in three-valued logic.

use std::ops::Bound;

use itertools::Itertools;

use super::bag::{self, Part};
use super::{Translated, Translator, Typed};
use crate::eval::Datum;
use crate::plan::{
    Expr, Func, Sarg, Scalar, SubQuery, SubQueryKind, Type, TypeKind, UnknownAs, Value,
};
use crate::prove::algebra::{Domain, Nulls, Symbol, Term};
use crate::util::{HashMap, deep};

/// Past so many ranges, a Sarg that only leaves out points is stated by those.
const MANY_RANGES: usize = 16;

/// Where a condition is TRUE, and where it is FALSE.
pub(super) type Truth = [Term; 2];

/// The row on which expressions are evaluated.
pub(super) struct Scope<'r> {
    row: &'r [Term],
    /// The window functions, and what has been translated and is not volatile.
    pub values: HashMap<Expr, Term>,
    truths: HashMap<Expr, Truth>,
}

impl<'r> Scope<'r> {
    pub fn new(row: &'r [Term]) -> Self {
        Self { row, values: HashMap::default(), truths: HashMap::default() }
    }
}

impl Translator<'_, '_> {
    pub(super) fn typed(&mut self, expr: Expr, scope: &mut Scope) -> Translated<Typed> {
        Ok((self.value(expr, scope)?, self.graph.ty(expr)))
    }

    pub(super) fn all_typed(
        &mut self,
        exprs: &[Expr],
        scope: &mut Scope,
    ) -> Translated<Vec<Typed>> {
        exprs.iter().map(|&expr| self.typed(expr, scope)).collect()
    }

    pub(super) fn value(&mut self, expr: Expr, scope: &mut Scope) -> Translated<Term> {
        if let Some(&known) = scope.values.get(&expr) {
            return Ok(known);
        }
        self.within_budget(0)?;
        let chosen = self.choices_made();
        let value = deep(|| match self.condition(expr, scope)? {
            Some(truth) => Ok(self.value_of_truth(truth)),
            None => self.other_value(expr, scope),
        })?;
        // Each occurrence of an open choice is made anew.
        scope.values.extend((chosen == self.choices_made()).then_some((expr, value)));
        Ok(value)
    }

    pub(super) fn truth(&mut self, expr: Expr, scope: &mut Scope) -> Translated<Truth> {
        if let Some(&known) = scope.truths.get(&expr) {
            return Ok(known);
        }
        self.within_budget(0)?;
        let chosen = self.choices_made();
        let truth = match deep(|| self.condition(expr, scope))? {
            Some(truth) => truth,
            None => {
                let value = self.typed(expr, scope)?;
                self.truth_of_value(value)
            }
        };
        scope.truths.extend((chosen == self.choices_made()).then_some((expr, truth)));
        Ok(truth)
    }

    pub(super) fn value_of_truth(&mut self, [holds, fails]: Truth) -> Term {
        if self.terms.not(holds) == fails {
            return self.terms.indicator(holds);
        }
        let otherwise = self.terms.choose(fails, Term::ZERO, Term::NULL);
        self.terms.choose(holds, Term::ONE, otherwise)
    }

    pub(super) fn truth_of_value(&mut self, value: Typed) -> Truth {
        let value = self.convert(value, Type::BOOLEAN, false);
        [Term::ONE, Term::ZERO].map(|truth| self.terms.same(value, truth))
    }

    fn two_valued(&mut self, holds: Term) -> Truth {
        [holds, self.terms.not(holds)]
    }

    fn all_of(&mut self, truths: &[Truth]) -> Truth {
        [
            self.terms.and(truths.iter().map(|it| it[0])),
            self.terms.or(truths.iter().map(|it| it[1])),
        ]
    }

    fn any_of(&mut self, truths: &[Truth]) -> Truth {
        [
            self.terms.or(truths.iter().map(|it| it[0])),
            self.terms.and(truths.iter().map(|it| it[1])),
        ]
    }

    /// The truth of a call that is part of the logic, or `None` for any other expression.
    fn condition(&mut self, expr: Expr, scope: &mut Scope) -> Translated<Option<Truth>> {
        use Func::*;
        let graph = self.graph;
        let Some(func) = graph.func(expr) else {
            let Scalar::SubQuery(query) = graph.scalar(expr) else { return Ok(None) };
            return self.sub_query_truth(&query, scope);
        };
        let args = graph.args(expr);
        let [holds, fails] = match (func, args) {
            (And | Or, _) => {
                let truths: Vec<_> = args.iter().map(|&it| self.truth(it, scope)).try_collect()?;
                if func == And { self.all_of(&truths) } else { self.any_of(&truths) }
            }
            (Not, &[arg]) => self.truth(arg, scope)?,
            (IsTrue | IsNotTrue | IsFalse | IsNotFalse, &[arg]) => {
                let truth = self.truth(arg, scope)?;
                self.two_valued(truth[usize::from(matches!(func, IsFalse | IsNotFalse))])
            }
            (IsNull | IsNotNull, &[arg]) if self.tests_whole_value(graph.ty(arg)) => {
                let value = self.value(arg, scope)?;
                let null = self.terms.is_null(value);
                self.two_valued(null)
            }
            (IsDistinctFrom | IsNotDistinctFrom, &[a, b]) => {
                let (a, b) = (self.typed(a, scope)?, self.typed(b, scope)?);
                let same = self.not_distinct(a, b);
                self.two_valued(same)
            }
            (_, &[a, b]) if func.is_comparison() => {
                let (a, b) = (self.typed(a, scope)?, self.typed(b, scope)?);
                self.compare(func, a, b)
            }
            (Search, &[arg, sarg]) if let Some(Value::Sarg(ranges)) = graph.as_literal(sarg) => {
                let arg = self.typed(arg, scope)?;
                self.search(arg, ranges, graph.ty(sarg))?
            }
            _ => return Ok(None),
        };
        let is_negated = matches!(func, Not | IsNotTrue | IsNotFalse | IsNotNull | IsDistinctFrom);
        Ok(Some(if is_negated { [fails, holds] } else { [holds, fails] }))
    }

    /// In some engines, a ROW IS NULL if all its fields are.
    fn tests_whole_value(&self, ty: Type) -> bool {
        self.meaning.is_calcite() || ty.kind != TypeKind::Row
    }

    fn literal(&mut self, value: &Value) -> Translated<Term> {
        let datum = Datum::of_literal(value).ok();
        datum.and_then(|datum| self.terms.constant(&datum)).ok_or(format!("the literal {value:?}"))
    }

    fn search(&mut self, arg: Typed, sarg: &Sarg, ty: Type) -> Translated<Truth> {
        // The solver cannot match many gaps between points with the `<>` that they came from.
        if sarg.ranges.len() > MANY_RANGES && sarg.excluded_points().is_some() {
            let [inside, outside] = self.search(arg, &sarg.negated(), ty)?;
            return Ok([outside, inside]);
        }
        let mut ranges = Vec::new();
        for range in &sarg.ranges {
            let ends = match range {
                (Bound::Included(a), Bound::Included(b)) if a == b => vec![(Func::Eq, a)],
                (lower, upper) => [(lower, Func::Ge, Func::Gt), (upper, Func::Le, Func::Lt)]
                    .into_iter()
                    .filter_map(|(bound, closed, open)| match bound {
                        Bound::Included(end) => Some((closed, end)),
                        Bound::Excluded(end) => Some((open, end)),
                        Bound::Unbounded => None,
                    })
                    .collect(),
            };
            let mut tests = Vec::new();
            for (func, end) in ends {
                let end = self.literal(end)?;
                tests.push(self.compare(func, arg, (end, ty)));
            }
            ranges.push(self.all_of(&tests));
        }
        let (inside, null) = (self.any_of(&ranges), self.terms.is_null(arg.0));
        let of_null = [UnknownAs::True, UnknownAs::False].map(|it| Term::truth(sarg.null_as == it));
        Ok([0, 1].map(|side| self.terms.either(null, of_null[side], inside[side])))
    }

    fn other_value(&mut self, expr: Expr, scope: &mut Scope) -> Translated<Term> {
        let (graph, ty) = (self.graph, self.graph.ty(expr));
        let unknown = || format!("`{}`", graph.scalar_text(expr));
        match graph.scalar(expr) {
            Scalar::Column(index) => scope.row.get(index).copied().ok_or_else(unknown),
            Scalar::Literal(value) => self.literal(&value),
            Scalar::Parameter(index) => {
                Ok(self.input(&format!("?{index}"), ty.with_nullable(true)))
            }
            Scalar::Call(func, args) => self.call(expr, func, &args, scope),
            Scalar::Field(of, index) if let Scalar::Variable(variable) = graph.scalar(of) => {
                match self.bound.iter().rfind(|(own, _)| *own == variable) {
                    Some((_, row)) => row.get(index).copied().ok_or_else(unknown),
                    None => Ok(self.input(&format!("{variable}.{index}"), ty)),
                }
            }
            Scalar::Field(of, index) => {
                let row = self.typed(of, scope)?;
                let name = self.overload(&format!(".{index}"), &[row.1], ty);
                let symbol = Symbol::new(Nulls::Unknown, Domain::of(ty.kind));
                let (field, whole) =
                    (self.terms.apply(&name, symbol, &[row.0]), self.terms.not_null(row.0));
                Ok(self.terms.choose(whole, field, Term::NULL))
            }
            Scalar::SubQuery(query) if query.kind == SubQueryKind::Scalar => {
                self.only_value(&query)
            }
            Scalar::SubQuery(query) => {
                let rows = self.sliced(query.plan)?;
                let types = graph.peek_types(query.plan);
                let name = self.overload(&format!("{:?}", query.kind), types, ty);
                let rows = self.numbered(&rows, &name);
                Ok(self.opaque_aggregate(&name, &rows, &[], ty))
            }
            _ => Err(unknown()),
        }
    }

    /// A value that is fixed outside the plan.
    fn input(&mut self, name: &str, ty: Type) -> Term {
        let nulls = if ty.nullable { Nulls::Unknown } else { Nulls::Never };
        self.terms.apply(name, Symbol::new(nulls, Domain::of(ty.kind)), &[])
    }

    fn converted(&mut self, expr: Expr, ty: Type, scope: &mut Scope) -> Translated<Term> {
        let value = self.typed(expr, scope)?;
        Ok(self.convert(value, ty, false))
    }

    fn call(
        &mut self,
        expr: Expr,
        func: Func,
        args: &[Expr],
        scope: &mut Scope,
    ) -> Translated<Term> {
        let ty = self.graph.ty(expr);
        let mut cases = Vec::new();
        let otherwise = match (func, args) {
            (Func::Case | Func::If, [branches @ .., otherwise]) if branches.len() % 2 == 0 => {
                for branch in branches.chunks(2) {
                    let [holds, _] = self.truth(branch[0], scope)?;
                    cases.push((holds, self.converted(branch[1], ty, scope)?));
                }
                self.converted(*otherwise, ty, scope)?
            }
            (Func::Coalesce | Func::Nvl, [first @ .., last]) => {
                for &arg in first {
                    let value = self.typed(arg, scope)?;
                    cases.push((self.terms.not_null(value.0), self.convert(value, ty, false)));
                }
                self.converted(*last, ty, scope)?
            }
            (Func::Nvl2, &[test, then, otherwise]) => {
                let test = self.value(test, scope)?;
                cases.push((self.terms.not_null(test), self.converted(then, ty, scope)?));
                self.converted(otherwise, ty, scope)?
            }
            (Func::NullIf, &[a, b]) => {
                let (a, b) = (self.typed(a, scope)?, self.typed(b, scope)?);
                cases.push((self.compare(Func::Eq, a, b)[0], Term::NULL));
                self.convert(a, ty, false)
            }
            _ => {
                let args = self.all_typed(args, scope)?;
                self.function(expr, func, &args)?
            }
        };
        let choose = |rest, (holds, value)| self.terms.choose(holds, value, rest);
        Ok(cases.into_iter().rev().fold(otherwise, choose))
    }

    /// Of several values, which are an error, this gives one.
    fn only_value(&mut self, query: &SubQuery) -> Translated<Term> {
        if self.graph.peek_types(query.plan).len() != 1 {
            return Err("a scalar sub-query of several columns".into());
        }
        let rows = self.sliced(query.plan)?;
        Ok(bag::pick(self.terms, "single", &[], &rows.parts))
    }

    fn sub_query_truth(
        &mut self,
        query: &SubQuery,
        scope: &mut Scope,
    ) -> Translated<Option<Truth>> {
        let types = self.graph.peek_types(query.plan);
        let (func, is_some) = match query.kind {
            SubQueryKind::Exists => {
                let rows = self.unless_empty(query.plan)?;
                let any = bag::any(self.terms, &rows.parts);
                return Ok(Some(self.two_valued(any)));
            }
            SubQueryKind::Unique => {
                let rows = self.sliced(query.plan)?;
                let repeats = self.repeats(&rows.parts, types);
                let unique = self.terms.not(repeats);
                return Ok(Some([unique, repeats]));
            }
            SubQueryKind::In => (Func::Eq, true),
            SubQueryKind::Some(func) => (func, true),
            SubQueryKind::All(func) => (func, false),
            _ => return Ok(None),
        };
        let args = self.all_typed(&query.args, scope)?;
        if args.len() != types.len() || args.len() > 1 && !matches!(func, Func::Eq | Func::Ne) {
            return Err("an ordering comparison of rows".into());
        }
        let (mut deciding, mut open) = (Vec::new(), Vec::new());
        for part in self.sliced(query.plan)?.parts {
            let values = part.row.iter().copied().zip(types.iter().copied());
            let truths =
                args.iter().zip(values).map(|(&a, b)| self.compare(func, a, b)).collect_vec();
            let truth = if func == Func::Ne { self.any_of(&truths) } else { self.all_of(&truths) };
            let undecided = self.terms.not(truth[usize::from(is_some)]);
            deciding.push(part.given(self.terms, truth[usize::from(!is_some)]));
            open.push(part.given(self.terms, undecided));
        }
        let (decided, open) = (bag::any(self.terms, &deciding), bag::any(self.terms, &open));
        let closed = self.terms.not(open);
        Ok(Some(if is_some { [decided, closed] } else { [closed, decided] }))
    }

    /// Whether a row without NULL occurs twice.
    fn repeats(&mut self, parts: &[Part], types: &[Type]) -> Term {
        let parts = self.classes_of(parts, types);
        let whole = bag::matching(self.terms, &parts, |terms, part| terms.none_null(&part.row));
        let row = bag::distinct(self.terms, &whole, types.len());
        let copies =
            bag::matching(self.terms, &whole, |terms, it| terms.all_same(&it.row, &row.row));
        let copies = bag::count(self.terms, &copies);
        let several = self.terms.less(Term::ONE, copies);
        let repeated = row.given(self.terms, several);
        bag::any(self.terms, &[repeated])
    }

    /// The rows, with each value replaced by what stands for all that equal it.
    pub(super) fn classes_of(&mut self, parts: &[Part], types: &[Type]) -> Vec<Part> {
        let classes = |part: &Part| {
            let row = part.row.iter().zip(types).map(|(&value, &ty)| self.class_of((value, ty)));
            Part { row: row.collect(), ..part.clone() }
        };
        parts.iter().map(classes).collect()
    }
}

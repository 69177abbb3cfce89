//! Scalars on one row of a run: columns, correlation, sub-queries and volatile calls.

use itertools::Itertools;

use super::cast::{Arithmetic, cast};
use super::compare::compare_rows;
use super::engine::Use;
use super::run::{Guess, Run};

use super::function::apply;
use super::scalar::Scope;
use super::{DAY, Datum, Failure, Input, Outcome, Tuple, from_millis};
use crate::plan::{Expr, Func, Graph, Is, Scalar, SubQuery, SubQueryKind, Type, TypeKind};
use crate::util::java_hash;

/// The value of each window function on one row, in the order of their ids.
pub(super) type OverValues = [(Expr, Datum)];

/// So many arguments of a large call count as one more step of a run.
const ARGUMENTS_IN_A_STEP: usize = 6;
/// So do so many parts of the small expressions in a list.
const PARTS_IN_A_STEP: usize = 32;

/// Noon on 15 June 2020, the time at which every run takes place.
const NOW: i64 = 18_428 * DAY + DAY / 2;

impl Run<'_> {
    pub(super) fn values(&mut self, exprs: &[Expr], row: &[Datum]) -> Outcome<Tuple> {
        self.values_with(exprs, row, &[])
    }

    pub(super) fn values_with(
        &mut self,
        exprs: &[Expr],
        row: &[Datum],
        overs: &OverValues,
    ) -> Outcome<Tuple> {
        let parts = exprs.iter().map(|&expr| self.graph.size(expr).min(PARTS_IN_A_STEP) - 1);
        self.spend(parts.sum::<usize>() / PARTS_IN_A_STEP)?;
        let mut scope = RowScope { run: self, row, overs };
        exprs.iter().map(|&expr| scope.value(expr)).collect()
    }

    pub(super) fn truth(&mut self, condition: Expr, row: &[Datum]) -> Outcome<Option<bool>> {
        RowScope { run: self, row, overs: &[] }.value(condition)?.truth()
    }

    /// Whether a condition is TRUE. A conjunct that is UNKNOWN hides errors as FALSE does.
    pub(super) fn holds(&mut self, condition: Expr, row: &[Datum]) -> Outcome<bool> {
        match self.truth(condition, row) {
            Err(Failure::Error(error)) => {
                let heard = if self.is_rewritten { usize::MAX } else { 1 };
                let terms = self.graph.conjuncts(condition).into_iter();
                let truths = terms.map(|term| self.truth(term, row));
                let mut others = truths.filter(|truth| *truth != Ok(Some(true))).take(heard);
                let fails = others.any(|truth| truth.is_ok());
                if fails { Ok(false) } else { Err(Failure::Error(error)) }
            }
            truth => Ok(truth? == Some(true)),
        }
    }
}

struct RowScope<'r, 'a> {
    run: &'r mut Run<'a>,
    row: &'r [Datum],
    overs: &'r OverValues,
}

impl<'a> Scope<'a> for RowScope<'_, 'a> {
    const ARITHMETIC: Arithmetic = Arithmetic::Sql;

    fn graph(&self) -> &'a Graph {
        self.run.graph
    }

    fn reference(&mut self, expr: Expr) -> Outcome {
        let database = self.run.database;
        let value = match self.graph().scalar(expr) {
            Scalar::Column(index) => self.row.get(index),
            Scalar::Parameter(index) => database.input(Input::Parameter(index)),
            Scalar::Variable(variable) => {
                let bound = self.run.bound.iter().rfind(|(own, _)| *own == variable);
                bound.map(|(_, row)| row).or_else(|| database.input(Input::Variable(variable)))
            }
            Scalar::Over(_) => {
                let found = self.overs.binary_search_by_key(&expr, |(own, _)| *own);
                found.ok().map(|at| &self.overs[at].1)
            }
            Scalar::SubQuery(query) => return self.sub_query(&query),
            _ => None,
        };
        let unknown = || Failure::unsupported(format!("`{}`", self.run.graph.scalar_text(expr)));
        value.cloned().ok_or_else(unknown)
    }

    fn opaque_call(&mut self, expr: Expr, func: Func, args: &[Datum]) -> Outcome {
        let (graph, ty) = (self.graph(), self.graph().ty(expr));
        let name = graph.func_name(func);
        let database = self.run.database;
        // The database may choose results that matter to the plan, such as 21 for `f(x) > 20`.
        let chosen = |input, number| match database.input(input).filter(|it| !it.is_null()) {
            Some(value) => {
                cast(graph, value, Type::UNKNOWN, ty).or_else(|_| arbitrary(graph, number, ty))
            }
            None => arbitrary(graph, number, ty),
        };
        match (func, args) {
            (Func::Native(native), _)
                if let Some(value) = self.run.native(expr, native, args)? =>
            {
                Ok(value)
            }
            (Func::RandInteger, [.., bound]) if !bound.is_null() => {
                Ok(Datum::Int(if self.run.draw() { bound.integer()?.saturating_sub(1) } else { 0 }))
            }
            (Func::Rand | Func::Random, _) => {
                Ok(Datum::Double(if self.run.draw() { 0.999_999 } else { 0.0 }))
            }
            _ if let Some(position) = volatile_function(graph, func) => {
                let draw = self.run.draw();
                chosen(Input::Draw(position, draw), draw.into())
            }
            _ if func.is_dynamic() && ty.kind.is_datetime() => from_millis(NOW, ty.kind),
            _ => {
                self.run.guessed = Some(Guess::Call(func));
                if ty.nullable && args.iter().any(Datum::is_null) {
                    return Ok(Datum::Null);
                }
                let number = java_hash(&format!("{name}{args:?}")) % 5;
                chosen(Input::Guess(java_hash(name), number), number.into())
            }
        }
    }

    fn large_call(&mut self, expr: Expr, func: Func) -> Outcome {
        self.run.spend(1 + self.graph().args(expr).len() / ARGUMENTS_IN_A_STEP)?;
        self.call(expr, func)
    }

    fn reorders_terms(&self) -> bool {
        self.run.is_rewritten
    }

    fn collate(&mut self, func: Func, exprs: &[Expr], args: &mut [Datum]) {
        if self.graph().dialect().is_engine() && !args.iter().all_equal() {
            let keys = self.run.keys(args, &self.run.types_of(exprs), Use::of(func));
            args.clone_from_slice(&keys);
        }
    }

    fn comparing(&mut self, expr: Expr, a: &Datum, b: &Datum) {
        self.run.coverage.comparison(expr, a, b);
    }
}

/// The position in the catalog of a function that is declared NOT DETERMINISTIC.
fn volatile_function(graph: &Graph, func: Func) -> Option<usize> {
    let Func::Named(name) = func else { return None };
    let mut functions = graph.catalog().functions.iter();
    functions.position(|it| !it.deterministic && it.name.eq_ignore_ascii_case(graph.text(name)))
}

/// The inputs by which a database chooses the results of the call `expr`, if it may.
pub(crate) fn chosen_results(graph: &Graph, expr: Expr) -> Vec<Input> {
    let Some(func) = graph.func(expr).filter(|func| !func.is_dynamic()) else { return Vec::new() };
    if let Some(position) = volatile_function(graph, func) {
        return [false, true].map(|draw| Input::Draw(position, draw)).into();
    }
    let is_guessed = !func.is(Is::PREDICATE | Is::CONDITIONAL)
        && matches!(apply(graph, expr, &vec![Datum::Null; graph.args(expr).len()]), Ok(None));
    let hash = java_hash(graph.func_name(func));
    (0..Input::GUESSES).filter(|_| is_guessed).map(|number| Input::Guess(hash, number)).collect()
}

/// Some value of type `ty`, which depends on `number`.
pub(super) fn arbitrary(graph: &Graph, number: i64, ty: Type) -> Outcome {
    match ty.kind {
        TypeKind::Boolean => Ok(Datum::Bool(number % 2 == 1)),
        kind if kind.is_datetime() => from_millis(NOW + number * DAY, kind),
        kind if kind.is_unknown() => Ok(Datum::Int(number)),
        _ => cast(graph, &Datum::Int(number), Type::BIGINT, ty),
    }
}

impl RowScope<'_, '_> {
    /// Compares the values before IN, SOME or ALL with one row of the sub-query.
    fn compare_with_row(
        &mut self,
        comparison: Func,
        query: &SubQuery,
        values: &[Datum],
        row: &[Datum],
    ) -> Outcome<Option<bool>> {
        let graph = self.graph();
        if !graph.dialect().is_engine() {
            return compare_rows(comparison, values, row);
        }
        let (own, other) = (self.run.types_of(&query.args), graph.peek_types(query.plan));
        let is_plain = |(&a, &b)| graph.dialect().can_compare(comparison, a, b, false);
        let (values, row) = (
            self.run.keys(values, &own, Use::of(comparison)),
            self.run.keys(row, other, Use::of(comparison)),
        );
        let truth = compare_rows(comparison, &values, &row);
        if own.iter().zip(other.iter()).all(is_plain) || truth == Ok(None) {
            return truth;
        }
        self.run.guessed = Some(Guess::Other("IN, SOME or ALL between unlike types"));
        truth.or(Ok(Some(comparison == Func::Ne)))
    }

    fn sub_query(&mut self, query: &SubQuery) -> Outcome {
        let args: Tuple = query.args.iter().map(|&arg| self.value(arg)).try_collect()?;
        let mut runs = self.run.runs(query.plan)?;
        if query.kind == SubQueryKind::Array {
            runs.iter_mut().for_each(|run| self.run.choices.permute(run, Tuple::clone));
        }
        let rows = runs.into_iter().concat();
        let element = |row: &Tuple| {
            if let [only] = &row[..] { only.clone() } else { Datum::List(row[..].into()) }
        };
        // SOME is an OR of comparisons, and ALL is an AND.
        let mut quantified = |comparison, deciding: bool| {
            let truth = |row: &Tuple| self.compare_with_row(comparison, query, &args, row);
            let truths: Vec<_> = rows.iter().map(truth).try_collect()?;
            let decided = truths.contains(&Some(deciding));
            Ok(Datum::from((decided || !truths.contains(&None)).then_some(decided == deciding)))
        };
        match query.kind {
            SubQueryKind::Exists => Ok(Datum::Bool(!rows.is_empty())),
            SubQueryKind::Unique => {
                let whole = rows.iter().filter(|row| !row.iter().any(Datum::is_null));
                Ok(Datum::Bool(whole.sorted().tuple_windows().all(|(a, b)| a != b)))
            }
            SubQueryKind::Scalar if rows.len() > 1 => Err(super::aggregate::SEVERAL_VALUES),
            SubQueryKind::Scalar => Ok(rows.first().map_or(Datum::Null, element)),
            SubQueryKind::In => quantified(Func::Eq, true),
            SubQueryKind::Some(comparison) => quantified(comparison, true),
            SubQueryKind::All(comparison) => quantified(comparison, false),
            SubQueryKind::Array => Ok(rows.iter().map(element).collect()),
            SubQueryKind::Multiset => Ok(rows.iter().map(element).sorted().collect()),
            SubQueryKind::Map => Err(Failure::unsupported("a MAP sub-query")),
        }
    }
}

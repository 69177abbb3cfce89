//! Walking a scalar expression.

use smallvec::SmallVec;

use super::call::Call;
use super::cast::{Arithmetic, conform};
use super::compare::{compare, search};
use super::function::evaluate;
use super::{Datum, Failure, Outcome};
use crate::plan::{Expr, Func, Graph, Scalar, TypeKind, Value};
use crate::util::deep;

/// Where an expression is evaluated.
pub(super) trait Scope<'g> {
    const ARITHMETIC: Arithmetic;

    fn graph(&self) -> &'g Graph;

    /// The value of a column, parameter, variable, window function or sub-query.
    fn reference(&mut self, expr: Expr) -> Outcome;

    /// The result of a function that its arguments do not determine, or that is not known.
    fn opaque_call(&mut self, expr: Expr, func: Func, args: &[Datum]) -> Outcome;

    /// [`Scope::call`] for an expression that sharing may have made exponentially large.
    fn large_call(&mut self, expr: Expr, func: Func) -> Outcome;

    /// Whether a term that decides an AND or an OR hides an error in an earlier one.
    fn reorders_terms(&self) -> bool {
        false
    }

    /// Hears of the arguments of each comparison.
    fn comparing(&mut self, _: Expr, _: &Datum, _: &Datum) {}

    /// Replaces the arguments of a comparison by values that compare as their collation says.
    fn collate(&mut self, _: Func, _: &[Expr], _: &mut [Datum]) {}

    fn value(&mut self, expr: Expr) -> Outcome {
        let graph = self.graph();
        if let Some(value) = graph.as_literal(expr) {
            return Datum::of_literal(value);
        }
        match graph.func(expr) {
            Some(func) if graph.size(expr) > 32 => deep(|| self.large_call(expr, func)),
            Some(func) => self.call(expr, func),
            None if graph.args(expr).is_empty() => self.reference(expr),
            None => match graph.scalar(expr) {
                Scalar::Field(row, index) => match deep(|| self.value(row))? {
                    Datum::Null => Ok(Datum::Null),
                    row => row.list()?.get(index).cloned().ok_or_else(Failure::ill_typed),
                },
                _ => self.reference(expr),
            },
        }
    }

    fn call(&mut self, expr: Expr, func: Func) -> Outcome {
        let graph = self.graph();
        let (exprs, ty) = (graph.args(expr), graph.ty(expr));
        let typed = |value| conform(graph, value, ty, Self::ARITHMETIC);
        match (func, exprs) {
            (Func::And, _) => self.connective(exprs, false),
            (Func::Or, _) => self.connective(exprs, true),
            (Func::Case | Func::If, [branches @ .., otherwise]) if branches.len() % 2 == 0 => {
                for branch in branches.chunks(2) {
                    if self.value(branch[0])?.truth()? == Some(true) {
                        return typed(self.value(branch[1])?);
                    }
                }
                typed(self.value(*otherwise)?)
            }
            (Func::Coalesce | Func::Nvl, _) => {
                for &arg in exprs {
                    let value = self.value(arg)?;
                    if !value.is_null() {
                        return typed(value);
                    }
                }
                Ok(Datum::Null)
            }
            (Func::Search, &[arg, sarg]) => match graph.as_literal(sarg) {
                Some(Value::Sarg(sarg)) => search(&self.value(arg)?, sarg),
                Some(Value::Null) => Ok(Datum::Null),
                _ => Err(Failure::ill_typed()),
            },
            _ => {
                let mut args = SmallVec::<[Datum; 3]>::new();
                for &arg in exprs {
                    args.push(self.value(arg)?);
                }
                if func.reversed().is_some() {
                    self.collate(func, exprs, &mut args);
                }
                if func.is_comparison() && args.len() == 2 {
                    self.comparing(expr, &args[0], &args[1]);
                    let rows = graph.ty(exprs[0]).kind == TypeKind::Row;
                    return Ok(compare(func, &args[0], &args[1], rows)?.into());
                }
                let call = Call { graph, func, exprs, ty, arithmetic: Self::ARITHMETIC };
                match evaluate(&call, &args)? {
                    Some(value) => Ok(value),
                    None => self.opaque_call(expr, func, &args),
                }
            }
        }
    }

    /// AND or OR.
    fn connective(&mut self, terms: &[Expr], deciding: bool) -> Outcome {
        let mut result = Ok(Datum::Bool(!deciding));
        for &term in terms {
            match self.value(term).and_then(|value| value.truth()) {
                Ok(Some(truth)) if truth == deciding => return Ok(Datum::Bool(deciding)),
                Ok(Some(_)) => {}
                Ok(None) => result = result.and(Ok(Datum::Null)),
                Err(Failure::Error(error)) if self.reorders_terms() => {
                    result = Err(Failure::Error(error));
                }
                Err(failure) => return Err(failure),
            }
        }
        result
    }
}

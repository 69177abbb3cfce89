//! Values that are one of several: CASE, COALESCE and NULLIF.

use itertools::Itertools;
use sqlparser::ast::{self, Expr};

use super::super::Resolver;
use crate::Result;
use crate::format::sql::tree::{Form, Has, Term};
use crate::plan::Dialect::{MySql, Sqlite};
use crate::plan::{Func, HOLE, Traits, Type, TypeKind};

impl<'a> Resolver<'a> {
    /// The type of a value that is one of `terms`, and those as values of it, if the engine's
    /// choice of type is sure. Rules drop and reorder such terms, so each must have that type.
    pub(in super::super) fn alike(&mut self, terms: &[Term]) -> Option<(Type, Vec<Term>)> {
        let is_truth =
            |&term: &Term| matches!(self.ty(term).kind, TypeKind::Boolean | TypeKind::Null);
        let terms = match terms.iter().all(is_truth) {
            true => terms.to_vec(),
            false => terms.iter().map(|&term| self.as_number(term)).collect(),
        };
        let is_typed = |term: &&Term| self.ty(**term).kind != TypeKind::Null;
        let (strings, others): (Vec<Term>, Vec<Term>) =
            terms.iter().filter(is_typed).partition(|&&term| self.written_string(term).is_some());
        let mut types = others.iter().map(|&term| self.ty(term));
        let first = types.next().or(strings.first().map(|&text| self.ty(text)))?;
        let ty = types.try_fold(first, |a, b| self.dialect.common_type(a, b))?;
        let ty = if ty.kind == TypeKind::Varchar { ty.with_precision(-1) } else { ty };
        // SQLite's columns have an affinity and a collation, which such a value has not.
        let is_sure = (ty.is_modelled() || self.dialect != Sqlite && ty.has_detail())
            && !terms.iter().any(|&term| self.tree.has(term, Has::COLLATE));
        let convert = |&term: &Term| match self.written_string(term) {
            Some(_) if ty.is_alike(self.ty(term)) => Some(term),
            Some(_) if self.dialect == MySql => None,
            Some(_) => self.adapted(term, ty),
            None => Some(self.widened(term, ty)),
        };
        let terms = is_sure.then(|| terms.iter().map(convert).collect::<Option<_>>())??;
        Some((ty, terms))
    }

    pub(super) fn engine_case(
        &mut self,
        operand: Option<&'a Expr>,
        branches: &'a [ast::CaseWhen],
        otherwise: Option<&'a Expr>,
    ) -> Result<Term> {
        let operand = operand.map(|operand| self.scalar(operand)).transpose()?;
        let (mut tests, mut results) = (Vec::new(), Vec::new());
        for ast::CaseWhen { condition, result } in branches {
            tests.push(self.typed(condition, if operand.is_some() { 'a' } else { 'b' }, "WHEN")?);
            results.push(self.scalar(result)?);
        }
        results.push(if let Some(last) = otherwise { self.scalar(last)? } else { self.null() });
        let Some(operand) = operand else { return Ok(self.choice(&tests, &results)) };
        let equal = tests.iter().map(|&test| self.engine_compare(Func::Eq, operand, test));
        let equal = equal.collect_vec();
        let is_by_value = equal.iter().all(|&test| self.tree[test].form == Form::Call(Func::Eq));
        // MySQL brings all the values to one type.
        if (is_by_value || self.dialect != MySql) && !self.tree.has(operand, Has::VOLATILE) {
            return Ok(self.choice(&equal, &results));
        }
        let ty = self.alike(&results).map_or(Type::UNKNOWN, |(ty, _)| ty);
        Ok(self.native_case(Some(operand), &tests, &results, ty))
    }

    /// The result at the first test that holds, or else the last.
    pub(in super::super) fn choice(&mut self, tests: &[Term], results: &[Term]) -> Term {
        match self.alike(results) {
            Some((ty, results)) => {
                self.tree.add(Form::Call(Func::Case), ty, in_turn(tests, &results))
            }
            None => self.native_case(None, tests, results, Type::UNKNOWN),
        }
    }

    fn native_case(
        &mut self,
        of: Option<Term>,
        tests: &[Term],
        results: &[Term],
        ty: Type,
    ) -> Term {
        let operand = if of.is_some() { format!(" {HOLE}") } else { String::new() };
        let branches = format!(" WHEN {HOLE} THEN {HOLE}").repeat(tests.len());
        let args = of.into_iter().chain(in_turn(tests, results)).collect_vec();
        self.native(&format!("CASE{operand}{branches} ELSE {HOLE} END"), Traits::empty(), ty, &args)
    }

    /// A call of COALESCE, NULLIF, GREATEST or their kin, which is called `name`.
    pub(in super::super) fn one_of(&mut self, name: &str, args: &[Term]) -> Term {
        let alike = self.alike(args);
        match (name, alike) {
            ("coalesce" | "ifnull", Some((ty, args))) => {
                self.tree.add(Form::Call(Func::Coalesce), ty, args)
            }
            ("nullif", _) if let &[a, b] = args => {
                let (x, y) = (self.ty(a), self.ty(b));
                // PostgreSQL gives the first as it was converted for the comparison.
                let keeps_type = x.is_alike(y) && self.is_plain(a) && self.is_plain(b)
                    || x.kind.is_exact() && y.kind.is_integer();
                if keeps_type && self.dialect.compares_by_value(Func::Eq, x, y) {
                    return self.call(Func::NullIf, args);
                }
                let ty = if keeps_type { x } else { Type::UNKNOWN };
                self.native_call(name, Traits::empty(), ty, args)
            }
            (_, alike) => {
                let ty = alike.map_or(Type::UNKNOWN, |(ty, _)| ty);
                self.native_call(name, Traits::empty(), ty, args)
            }
        }
    }
}

fn in_turn(tests: &[Term], results: &[Term]) -> Vec<Term> {
    tests.iter().interleave(results).copied().collect()
}

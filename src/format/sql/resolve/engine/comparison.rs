//! Comparisons, BETWEEN, IN, SOME and ALL, as an engine makes them.

use itertools::Itertools;
use sqlparser::ast::{self, BinaryOperator, Expr};

use super::super::comparison::comparison;
use super::super::{At, Resolver, bare};
use super::holes;
use crate::Result;
use crate::format::sql::respell::SYMMETRIC;
use crate::format::sql::tree::{Form, Has, LONG_LIST, Term};
use crate::plan::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{Func, HOLE, SubQueryKind, TEXT, Traits, Type, TypeDetail, TypeKind, Value};

impl<'a> Resolver<'a> {
    pub(in super::super) fn engine_compare(&mut self, func: Func, a: Term, b: Term) -> Term {
        let (left, right) = (self.row_parts(a), self.row_parts(b));
        let connective = match func {
            Func::Eq | Func::IsNotDistinctFrom => Some(Func::And),
            // In WHERE, MariaDB's stops at the first NULL.
            Func::Ne if self.dialect == MySql => None,
            Func::Ne | Func::IsDistinctFrom => Some(Func::Or),
            _ => None,
        };
        if let Some(connective) = connective.filter(|_| left.len() > 1 && left.len() == right.len())
        {
            let pairs = left.iter().zip(&right).map(|(&a, &b)| self.engine_compare(func, a, b));
            let pairs = pairs.collect_vec();
            return self.call(connective, pairs);
        }
        let sides = self.compared_sides(a, b);
        if self.is_built_in(func, sides) {
            return self.call(func, sides);
        }
        let operator = match (func, self.dialect) {
            (Func::IsNotDistinctFrom | Func::IsDistinctFrom, MySql) => "<=>",
            (Func::IsNotDistinctFrom, Sqlite) => "IS",
            (Func::IsDistinctFrom, Sqlite) => "IS NOT",
            _ => func.stock_name().unwrap_or_default(),
        };
        let [a, b] = if self.dialect == Sqlite { self.pinned(sides) } else { sides };
        let traits = if func.is_comparison() { Traits::STRICT } else { Traits::empty() };
        let holds =
            self.native(&format!("{HOLE} {operator} {HOLE}"), traits, Type::BOOLEAN, &[a, b]);
        self.negated(holds, func == Func::IsDistinctFrom && self.dialect == MySql)
    }

    /// The sides of a comparison, with what the engine is sure to make of a literal among them.
    fn compared_sides(&mut self, a: Term, b: Term) -> [Term; 2] {
        let are_truths = [a, b].iter().all(|&side| self.ty(side).kind == TypeKind::Boolean);
        let [a, b] = if are_truths { [a, b] } else { [a, b].map(|side| self.as_number(side)) };
        let mut beside = |side, other| {
            let ty = self.ty(other);
            let converted = match ty.kind {
                _ if self.is_untyped(side) && ty.is_modelled() => Some(self.cast(side, ty)),
                kind if kind.is_exact() && self.dialect == Sqlite => self.real_as_exact(side),
                _ => self.adapted(side, ty),
            };
            converted.unwrap_or(side)
        };
        [beside(a, b), beside(b, a)]
    }

    fn is_built_in(&self, func: Func, sides: [Term; 2]) -> bool {
        let has_literal =
            sides.iter().any(|&side| matches!(self.tree[side].form, Form::Literal(_)));
        let is_apart =
            |&side: &Term| self.tree.has(side, Has::COLLATE) || self.row_parts(side) != [side];
        !sides.iter().any(is_apart)
            && self.dialect.can_compare(func, self.ty(sides[0]), self.ty(sides[1]), has_literal)
    }

    /// What SQLite converts in a comparison, and by which collation, depends on which sides are
    /// columns. Rules change that, so the sides say outright what they are.
    fn pinned(&mut self, sides: [Term; 2]) -> [Term; 2] {
        let collations = sides.map(|side| match self.graph.type_table().detail(self.ty(side)) {
            Some(TypeDetail::Collation(name)) => Some(name.clone()),
            _ => None,
        });
        let are = |test: fn(TypeKind) -> bool| sides.iter().all(|&side| test(self.ty(side).kind));
        let converts = !are(TypeKind::is_character) && !are(TypeKind::is_numeric);
        let mut pinned =
            if converts { sides.map(|side| self.with_fixed_affinity(side)) } else { sides };
        if let [None, Some(right)] = &collations
            && self.is_plain(sides[0])
            && !self.tree.has(sides[1], Has::COLLATE)
        {
            match self.tree[sides[0]].form {
                Form::Literal(_) => {}
                Form::Column(..) => pinned[0] = self.collated(pinned[0], "BINARY"),
                _ => pinned[0] = self.collated(pinned[0], right),
            }
        }
        pinned
    }

    /// `term`, so that it keeps its affinity if a rule makes it a literal, or its lack of one if a
    /// rule makes it a column.
    fn with_fixed_affinity(&mut self, term: Term) -> Term {
        let (ty, is_stored) = (self.ty(term), self.is_stored_column(term));
        let pattern = match (&self.tree[term].form, ty.kind) {
            (_, TypeKind::BigInt) if is_stored => format!("CAST({HOLE} AS INTEGER)"),
            (_, TypeKind::Varchar) if is_stored && !ty.has_detail() => {
                format!("CAST({HOLE} AS TEXT)")
            }
            (Form::Call(_) | Form::Aggregate(_), kind) if kind != TypeKind::Row => {
                format!("(+{HOLE})")
            }
            _ => return term,
        };
        self.native(&pattern, Traits::STRICT, ty, &[term])
    }

    /// `term COLLATE name`
    pub(super) fn collated(&mut self, term: Term, name: &str) -> Term {
        let ty = match self.ty(term).kind {
            TypeKind::Varchar => {
                self.graph.type_table_mut().with_detail(TEXT, TypeDetail::Collation(name.into()))
            }
            _ => Type::UNKNOWN,
        };
        let traits = Traits::STRICT | Traits::CLINGS | Traits::COLLATES;
        self.native(&format!("{HOLE} COLLATE {name}"), traits, ty, &[term])
    }

    pub(super) fn engine_between(
        &mut self,
        tested: &'a Expr,
        low: &'a Expr,
        high: &'a Expr,
    ) -> Result<Term> {
        let symmetric = self.marked(low, SYMMETRIC).and_then(|args| args.first().copied());
        let (tested, low) = (self.scalar(tested)?, self.scalar(symmetric.unwrap_or(low))?);
        let high = self.scalar(high)?;
        let tests = [(Func::Ge, low), (Func::Le, high)];
        // The others bring all three to one type.
        let is_two_tests = matches!(self.dialect, Postgres | Sqlite)
            || tests.iter().all(|&(func, end)| {
                let sides = self.compared_sides(tested, end);
                self.dialect.compares_by_value(func, self.ty(sides[0]), self.ty(sides[1]))
            });
        if is_two_tests && symmetric.is_none() && !self.tree.has(tested, Has::VOLATILE) {
            let tests = tests.map(|(func, end)| self.engine_compare(func, tested, end));
            return Ok(self.call(Func::And, tests));
        }
        let word = if symmetric.is_some() { " SYMMETRIC" } else { "" };
        let pattern = format!("{HOLE} BETWEEN{word} {HOLE} AND {HOLE}");
        Ok(self.native(&pattern, Traits::empty(), Type::BOOLEAN, &[tested, low, high]))
    }

    pub(super) fn engine_in_list(&mut self, left: &'a Expr, list: &'a [Expr]) -> Result<Term> {
        let tested = self.scalar(left)?;
        let items: Vec<_> = list.iter().map(|item| self.scalar(item)).try_collect()?;
        let pairs = items.iter().map(|&item| self.compared_sides(tested, item)).collect_vec();
        let is_by_value = |&[a, b]: &[Term; 2]| {
            a == pairs[0][0]
                && self.is_built_in(Func::Eq, [a, b])
                && self.dialect.compares_by_value(Func::Eq, self.ty(a), self.ty(b))
                && (items.len() < LONG_LIST
                    || matches!(&self.tree[b].form, Form::Literal(value) if *value != Value::Null))
        };
        if !items.is_empty()
            && !self.tree.has(tested, Has::VOLATILE)
            && pairs.iter().all(is_by_value)
        {
            self.in_count += 1;
            let args = [pairs[0][0]].into_iter().chain(pairs.iter().map(|pair| pair[1])).collect();
            let form = Form::List { kind: SubQueryKind::In, width: 1 };
            return Ok(self.tree.add(form, Type::BOOLEAN.with_nullable(true), args));
        }
        let is_unlike =
            |item| !self.dialect.compares_by_value(Func::Eq, self.ty(tested), self.ty(item));
        let converts = self.dialect == Sqlite && items.iter().copied().any(is_unlike);
        let tested = if converts { self.with_fixed_affinity(tested) } else { tested };
        let (pattern, args) =
            (format!("{HOLE} IN ({})", holes(items.len())), [vec![tested], items]);
        Ok(self.native(&pattern, Traits::empty(), Type::BOOLEAN, &args.concat()))
    }

    pub(super) fn engine_in_query(
        &mut self,
        kind: SubQueryKind,
        left: &'a Expr,
        source: &'a ast::Query,
    ) -> Result<Term> {
        let left = self.scalar(left)?;
        let (mut keys, query) = (self.row_parts(left), self.nested_query(source)?);
        if keys.len() != self.tree[query].columns.len() {
            return Err(self.wrong_width(query, keys.len(), source));
        }
        for (position, key) in keys.iter_mut().enumerate() {
            let column = self.tree[query].columns[position].ty;
            if self.is_untyped(*key) && column.is_modelled() {
                *key = self.cast(*key, column);
            } else if self.written_string(*key).is_some() {
                *key = self.adapted(*key, column).unwrap_or(*key);
            }
        }
        self.in_count += 1;
        Ok(self.tree.add(Form::SubQuery(kind, query), Type::BOOLEAN.with_nullable(true), keys))
    }

    /// `left op ANY (right)` or `left op ALL (right)`
    pub(super) fn engine_quantified(
        &mut self,
        left: &'a Expr,
        op: &BinaryOperator,
        right: &'a Expr,
        is_all: bool,
        at: At,
    ) -> Result<Term> {
        // DuckDB's versions differ in how tightly it binds.
        let is_test = matches!(left, Expr::Between { .. } | Expr::Like { .. } | Expr::ILike { .. })
            || matches!(left, Expr::BinaryOp { op, .. } if comparison(op).is_some());
        match (bare(right), comparison(op)) {
            _ if is_test && self.dialect == DuckDb => {
                Err(self.unsupported(at, "ANY or ALL after a test without brackets"))
            }
            (Expr::Subquery(query), Some(func)) => {
                let kind = if is_all { SubQueryKind::All(func) } else { SubQueryKind::Some(func) };
                self.engine_in_query(kind, left, query)
            }
            (Expr::Subquery(_) | Expr::Tuple(_), _) => {
                Err(self.unsupported(at, &format!("`{op}` with this ANY or ALL")))
            }
            _ => {
                let sides = [self.scalar(left)?, self.scalar(right)?];
                let pattern = format!("{HOLE} {op} {}({HOLE})", if is_all { "ALL" } else { "ANY" });
                Ok(self.native(&pattern, Traits::empty(), Type::BOOLEAN, &sides))
            }
        }
    }
}

//! Comparisons, BETWEEN, IN, SOME and ALL.

use itertools::Itertools;
use sqlparser::ast::{self, BinaryOperator, Expr};

use super::coerce::Family;
use super::{At, Resolver, bare};
use crate::Result;
use crate::format::sql::respell::SYMMETRIC;
use crate::format::sql::tree::{Form, Term};
use crate::plan::{Func, SubQueryKind, Type, Value};

impl<'a> Resolver<'a> {
    pub(super) fn comparison(
        &mut self,
        func: Func,
        left: &'a Expr,
        right: &'a Expr,
        at: At,
    ) -> Result<Term> {
        let (a, b) = (self.scalar(left)?, self.scalar(right)?);
        self.compare(func, a, b, at)
    }

    pub(super) fn compare(&mut self, func: Func, a: Term, b: Term, at: At) -> Result<Term> {
        if self.dialect.is_engine() {
            return Ok(self.engine_compare(func, a, b));
        }
        let (left, right) = (self.row_parts(a), self.row_parts(b));
        if left.len() > 1 && left.len() == right.len() {
            return self.compare_rows(func, &left, &right, at);
        }
        let mut sides = vec![a, b];
        for (own, other) in [(0, 1), (1, 0)] {
            // `flag = 1`
            if matches!(func, Func::Eq | Func::Ne) && self.family(sides[own]) == Family::Boolean {
                match &self.tree[sides[other]].form {
                    Form::Literal(Value::Exact(number)) => sides[other] = self.truth(*number != 0),
                    _ if self.family(sides[other]) == Family::Number => {
                        sides[own] = self.cast(sides[own], self.ty(sides[other]));
                    }
                    _ => {}
                }
            }
        }
        let sides = self.with_comparison_type(sides);
        self.check_comparable(self.ty(sides[0]), self.ty(sides[1]), at)?;
        Ok(self.call(func, sides))
    }

    fn compare_rows(&mut self, func: Func, left: &[Term], right: &[Term], at: At) -> Result<Term> {
        let pairs = left.iter().zip(right).map(|(&a, &b)| self.compare(func, a, b, at));
        let pairs: Vec<_> = pairs.try_collect()?;
        if matches!(func, Func::Eq | Func::IsNotDistinctFrom) {
            return Ok(self.call(Func::And, pairs));
        }
        if func == Func::IsDistinctFrom {
            return Ok(self.call(Func::Or, pairs));
        }
        let rows = [0, 1].map(|side| {
            let parts = pairs.iter().zip([left, right][side]).map(|(&pair, &part)| {
                Some(&self.tree[pair])
                    .filter(|node| node.form == Form::Call(func))
                    .map_or(part, |n| n.args[side])
            });
            self.call(Func::Row, parts.collect_vec())
        });
        Ok(self.call(func, rows))
    }

    /// The values of a row constructor, or else `term` alone.
    pub(super) fn row_parts(&self, term: Term) -> Vec<Term> {
        let node = &self.tree[term];
        if node.form == Form::Call(Func::Row) { node.args.clone() } else { vec![term] }
    }

    pub(super) fn between(
        &mut self,
        tested: &'a Expr,
        low: &'a Expr,
        high: &'a Expr,
        at: At,
    ) -> Result<Term> {
        let symmetric = self.marked(low, SYMMETRIC).and_then(|args| args.first().copied());
        let low = symmetric.unwrap_or(low);
        let mut terms = vec![self.scalar(tested)?, self.scalar(low)?, self.scalar(high)?];
        self.share_type(&mut terms);
        if !terms.iter().map(|&term| self.ty(term).kind).all_equal() {
            terms = self.with_comparison_type(terms);
        }
        self.check_comparable(self.ty(terms[0]), self.ty(terms[1]), at)?;
        self.check_comparable(self.ty(terms[0]), self.ty(terms[2]), at)?;
        let (ty, swapped) = (Type::BOOLEAN.with_nullable(true), vec![terms[0], terms[2], terms[1]]);
        let mut between = self.tree.add(Form::Between, ty, terms);
        if symmetric.is_some() {
            let swapped = self.tree.add(Form::Between, ty, swapped);
            between = self.call(Func::Or, [between, swapped]);
        }
        Ok(between)
    }

    /// `left op SOME (right)` or `left op ALL (right)`
    pub(super) fn quantified(
        &mut self,
        left: &'a Expr,
        op: &BinaryOperator,
        right: &'a Expr,
        whole: &Expr,
    ) -> Result<Term> {
        let func = comparison(op).ok_or_else(|| self.unsupported(whole, &format!("`{op} ANY`")))?;
        let is_all = matches!(whole, Expr::AllOp { .. });
        let kind = if is_all { SubQueryKind::All(func) } else { SubQueryKind::Some(func) };
        match bare(right) {
            Expr::Subquery(query) => self.in_query(kind, left, query, whole),
            Expr::Tuple(list) if !list.is_empty() => self.in_list(kind, left, list, whole),
            _ => {
                let (value, other) = (self.scalar(left)?, self.scalar(right)?);
                let families = [value, other].map(|side| self.family(side) == Family::Collection);
                match families {
                    [false, true] => self.quantified_collection(kind, value, other, whole),
                    _ => self.listed(kind, value, &[(other, right)], whole),
                }
            }
        }
    }

    pub(super) fn in_query(
        &mut self,
        kind: SubQueryKind,
        left: &'a Expr,
        source: &'a ast::Query,
        at: At,
    ) -> Result<Term> {
        let left = self.scalar(left)?;
        let (mut keys, query) = (self.row_parts(left), self.nested_query(source)?);
        if keys.len() != self.tree[query].columns.len() {
            return Err(self.wrong_width(query, keys.len(), source));
        }
        for (position, key) in keys.iter_mut().enumerate() {
            let column = self.tree[query].columns[position].ty;
            let own = if self.is_untyped(*key) { column } else { self.ty(*key) };
            if let Some(common) = self.comparison_type(own, column) {
                *key = self.coerce(*key, common);
                self.coerce_column(query, position, common);
            }
            self.check_comparable(self.ty(*key), self.tree[query].columns[position].ty, at)?;
        }
        self.in_count += 1;
        Ok(self.tree.add(Form::SubQuery(kind, query), Type::BOOLEAN.with_nullable(true), keys))
    }

    pub(super) fn in_list(
        &mut self,
        kind: SubQueryKind,
        left: &'a Expr,
        list: &'a [Expr],
        at: At,
    ) -> Result<Term> {
        let left = self.scalar(left)?;
        let list: Vec<_> =
            list.iter().map(|item| self.scalar(item).map(|value| (value, item))).try_collect()?;
        self.listed(kind, left, &list, at)
    }

    fn listed(
        &mut self,
        kind: SubQueryKind,
        left: Term,
        list: &[(Term, &Expr)],
        at: At,
    ) -> Result<Term> {
        let is_in = matches!(
            kind,
            SubQueryKind::In | SubQueryKind::Some(Func::Eq) | SubQueryKind::All(Func::Ne)
        );
        let mut args = self.row_parts(left);
        let width = args.len();
        for &(value, item) in list {
            let row = self.row_parts(value);
            if row.len() != width {
                return Err(
                    self.error(item, format!("expected {width} values, found {}", row.len()))
                );
            }
            args.extend(row);
        }
        for position in 0..width {
            let mut column = args[position..].iter().copied().step_by(width).collect_vec();
            self.share_type(&mut column);
            let types = self.types(&column[1..]);
            let listed = self.common_type(&types).or_else(|| self.wider_type(&types));
            let common = listed.and_then(|listed| self.comparison_type(self.ty(column[0]), listed));
            // Calcite gives numbers a common type only for IN and NOT IN.
            let are_numbers = column.iter().all(|&value| self.family(value) == Family::Number);
            let common = common.filter(|_| is_in || !are_numbers);
            for (row, mut value) in column.into_iter().enumerate() {
                if let Some(common) = common {
                    value = self.coerce(value, common);
                }
                args[row * width + position] = value;
                let at = row.checked_sub(1).map_or(at, |item| list[item].1);
                self.check_comparable(self.ty(args[position]), self.ty(value), at)?;
            }
        }
        self.in_count += 1;
        Ok(self.tree.add(Form::List { kind, width }, Type::BOOLEAN.with_nullable(true), args))
    }
}

pub(super) fn comparison(op: &BinaryOperator) -> Option<Func> {
    Some(match op {
        BinaryOperator::Eq => Func::Eq,
        BinaryOperator::NotEq => Func::Ne,
        BinaryOperator::Lt => Func::Lt,
        BinaryOperator::LtEq => Func::Le,
        BinaryOperator::Gt => Func::Gt,
        BinaryOperator::GtEq => Func::Ge,
        _ => return None,
    })
}

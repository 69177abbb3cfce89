//! Expressions in general: operators, CASE, casts and sub-queries.

use itertools::Itertools;
use sqlparser::ast::{self, AccessExpr, BinaryOperator, CastKind, Expr, InTarget, UnaryOperator};

use super::coerce::{Family, VARCHAR};
use super::comparison::comparison;
use super::{At, Resolver};
use crate::Result;
use crate::format::limits::check_type;
use crate::format::sql::operators;
use crate::format::sql::tree::{Form, QueryId, Term};
use crate::plan::{Func, SubQueryKind, Type, TypeKind, Value};
use crate::util::deep;

impl<'a> Resolver<'a> {
    pub(super) fn scalar(&mut self, expr: &'a Expr) -> Result<Term> {
        let holds_query = matches!(
            expr,
            Expr::Subquery(_)
                | Expr::Exists { .. }
                | Expr::In { target: InTarget::Subquery(_), .. }
        );
        let key = (self.scope().id, expr);
        if holds_query && let Some(&term) = self.depth.walk(|| self.sub_queries.get(&key)) {
            return Ok(term);
        }
        let read = if self.dialect.is_engine() { Self::engine_scalar } else { Self::read_scalar };
        let term = deep(|| read(self, expr))?;
        check_type(self.graph.type_table(), self.ty(term))
            .map_err(|error| self.error(expr, error.message()))?;
        if holds_query {
            self.depth.walk(|| self.sub_queries.insert(key, term));
        }
        Ok(term)
    }

    fn read_scalar(&mut self, expr: &'a Expr) -> Result<Term> {
        let (term, negated) = match expr {
            Expr::Nested(inner) => return self.scalar(inner),
            Expr::Identifier(name) => return self.reference(&[name]),
            Expr::CompoundIdentifier(name) => return self.reference(&name.iter().collect_vec()),
            Expr::CompoundFieldAccess { root, access_chain } => {
                return self.access(root, access_chain);
            }
            Expr::Value(value) => return self.value(value),
            Expr::TypedString(literal) => return self.typed_string(literal),
            Expr::Interval(interval) => return self.interval(interval, expr),
            Expr::UnaryOp { op, expr: operand } => return self.unary(*op, operand),
            Expr::BinaryOp { left, op, right } => return self.binary(left, op, right, expr),
            Expr::Function(call) => return self.function(call),
            Expr::IsNull(of) | Expr::IsUnknown(of) => return self.test(Func::IsNull, of),
            Expr::IsNotNull(of) | Expr::IsNotUnknown(of) => return self.test(Func::IsNotNull, of),
            Expr::IsTrue(of) => return self.test(Func::IsTrue, of),
            Expr::IsNotTrue(of) => return self.test(Func::IsNotTrue, of),
            Expr::IsFalse(of) => return self.test(Func::IsFalse, of),
            Expr::IsNotFalse(of) => return self.test(Func::IsNotFalse, of),
            Expr::IsDistinctFrom(a, b) => return self.comparison(Func::IsDistinctFrom, a, b, expr),
            Expr::IsNotDistinctFrom(a, b) => {
                return self.comparison(Func::IsNotDistinctFrom, a, b, expr);
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                return self.case_expression(
                    operand.as_deref(),
                    conditions,
                    else_result.as_deref(),
                    expr,
                );
            }
            Expr::Cast { kind, expr: operand, data_type, format: None } => {
                let (term, ty) = (self.scalar(operand)?, self.data_type(data_type, expr)?);
                let cast = self.checked_cast(term, ty, expr)?;
                if matches!(kind, CastKind::Cast | CastKind::DoubleColon) {
                    return Ok(cast);
                }
                let form = Form::TypedCall(Func::SafeCast);
                return Ok(self.tree.add(form, ty.with_nullable(true), vec![term]));
            }
            Expr::Subquery(query) => return self.sub_query(SubQueryKind::Scalar, query),
            Expr::AnyOp { left, compare_op: op, right, .. }
            | Expr::AllOp { left, compare_op: op, right } => {
                return self.quantified(left, op, right, expr);
            }
            Expr::Exists { subquery, negated } => {
                (self.sub_query(SubQueryKind::Exists, subquery)?, negated)
            }
            Expr::In { expr: left, target: InTarget::List(list), negated, .. } => {
                (self.in_list(SubQueryKind::In, left, list, expr)?, negated)
            }
            Expr::In { expr: left, target: InTarget::Subquery(query), negated, .. } => {
                (self.in_query(SubQueryKind::In, left, query, expr)?, negated)
            }
            Expr::Between { expr: tested, negated, low, high } => {
                (self.between(tested, low, high, expr)?, negated)
            }
            Expr::Like { negated, any: false, expr, pattern, escape_char } => {
                (self.matching(Func::Like, expr, pattern, escape_char.as_deref())?, negated)
            }
            Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
                (self.matching(Func::ILike, expr, pattern, escape_char.as_deref())?, negated)
            }
            Expr::SimilarTo { negated, expr, pattern, escape_char } => {
                (self.matching(Func::Similar, expr, pattern, escape_char.as_deref())?, negated)
            }
            Expr::RLike { negated, expr, pattern, .. } => {
                (self.matching(Func::RLike, expr, pattern, None)?, negated)
            }
            _ => return self.special_call(expr),
        };
        Ok(self.negated(term, *negated))
    }

    /// `root.field[index]`
    fn access(&mut self, root: &'a Expr, chain: &'a [AccessExpr]) -> Result<Term> {
        let (mut term, rest) = self.access_root(root, chain)?;
        for step in rest {
            term = match (field_name(step), step) {
                (Some(name), _) => self.field(term, name)?,
                (_, AccessExpr::Subscript(ast::Subscript::Index { index })) => {
                    self.item(term, index)?
                }
                _ => return Err(self.unsupported(step, "a slice or a method call")),
            };
        }
        Ok(term)
    }

    /// What `root` and the names after it mean, and the steps that are left.
    pub(super) fn access_root(
        &mut self,
        root: &'a Expr,
        chain: &'a [AccessExpr],
    ) -> Result<(Term, &'a [AccessExpr])> {
        let Expr::Identifier(first) = root else { return Ok((self.scalar(root)?, chain)) };
        let name = [first].into_iter().chain(chain.iter().map_while(field_name)).collect_vec();
        Ok((self.reference(&name)?, &chain[name.len() - 1..]))
    }

    fn item(&mut self, of: Term, index: &'a Expr) -> Result<Term> {
        let key = self.scalar(index)?;
        let fields = self.graph.type_table().fields(self.ty(of)).unwrap_or_default();
        let position = match (self.family(of), &self.tree[key].form) {
            (Family::Map | Family::Open, _) => return Ok(self.call(Func::Item, [of, key])),
            (Family::Collection, _) => {
                let key = self.argument(key, 'i', index, "an index")?;
                return Ok(self.call(Func::Item, [of, key]));
            }
            (_, Form::Literal(Value::String(name))) => {
                fields.iter().position(|field| field.name.eq_ignore_ascii_case(name))
            }
            (_, Form::Literal(number)) => {
                (0..fields.len()).find(|&at| number.as_i64() == Some(at as i64 + 1))
            }
            _ => None,
        };
        let missing =
            || self.error(index, format!("{} has no such item", self.type_name(self.ty(of))));
        let position = position.ok_or_else(missing)?;
        Ok(self.tree.add(Form::Field(position), fields[position].ty, vec![of]))
    }

    pub(super) fn test(&mut self, func: Func, of: &'a Expr) -> Result<Term> {
        let name = func.stock_name().unwrap_or_default();
        let mut term = self.typed(of, func.parameters().letter(0), name)?;
        if self.is_untyped(term) {
            term = self.coerce(term, VARCHAR.with_precision(1024));
        }
        Ok(self.call(func, [term]))
    }

    fn unary(&mut self, op: UnaryOperator, operand: &'a Expr) -> Result<Term> {
        if op == UnaryOperator::Not {
            return self.test(Func::Not, operand);
        }
        // The databases apply the sign first, and sqlparser last.
        if matches!(operand, Expr::BinaryOp { op: BinaryOperator::BitwiseXor, .. }) {
            return Err(self.error(operand, "a sign before `^` needs parentheses"));
        }
        let mut term = self.scalar(operand)?;
        if !self.ty(term).kind.is_interval() {
            term = self.argument(term, 'n', operand, &format!("`{op}`"))?;
        }
        match op {
            UnaryOperator::Plus => Ok(term),
            UnaryOperator::Minus => {
                Ok(self.negative_literal(term).unwrap_or_else(|| self.call(Func::Negate, [term])))
            }
            UnaryOperator::BitwiseNot => Ok(self.call(Func::BitNot, [term])),
            _ => Err(self.unsupported(operand, &format!("the operator `{op}`"))),
        }
    }

    fn binary(
        &mut self,
        left: &'a Expr,
        op: &BinaryOperator,
        right: &'a Expr,
        at: At,
    ) -> Result<Term> {
        use BinaryOperator as Op;
        let func = match op {
            Op::And => Func::And,
            Op::Or => Func::Or,
            Op::StringConcat => Func::Concat,
            Op::Plus => Func::Add,
            Op::Minus => Func::Subtract,
            Op::Multiply => Func::Multiply,
            Op::Divide => Func::Divide,
            Op::DuckIntegerDivide => Func::IntegerDivide,
            Op::Modulo => Func::Mod,
            Op::BitwiseAnd => Func::BitAnd,
            Op::BitwiseOr => Func::BitOr,
            Op::BitwiseXor => Func::BitXor,
            Op::Spaceship => Func::IsNotDistinctFrom,
            Op::Overlaps => return self.periods("OVERLAPS", left, right, at),
            Op::Custom(name) if operators::PERIODS.contains(&&**name) => {
                return self.periods(name, left, right, at);
            }
            Op::Custom(name) if let Some(func) = operators::function(name) => {
                return self.collection_operator(func, left, right, at);
            }
            Op::PGRegexMatch | Op::PGRegexNotMatch => {
                let matches = self.matching(Func::RLike, left, right, None)?;
                return Ok(self.negated(matches, *op == Op::PGRegexNotMatch));
            }
            _ => comparison(op)
                .ok_or_else(|| self.unsupported(at, &format!("the operator `{op}`")))?,
        };
        if func.reversed().is_some() {
            return self.comparison(func, left, right, at);
        }
        let (a, b) = (self.scalar(left)?, self.scalar(right)?);
        let letter = match func {
            Func::And | Func::Or => 'b',
            Func::Concat if [a, b].iter().all(|&side| self.family(side) == Family::Collection) => {
                'c'
            }
            Func::Concat => 's',
            Func::BitAnd | Func::BitOr | Func::BitXor => 'i',
            _ => return self.arithmetic(func, a, b, at),
        };
        let name = func.stock_name().unwrap_or_default();
        let args = [self.argument(a, letter, left, name)?, self.argument(b, letter, right, name)?];
        Ok(self.call(func, args))
    }

    pub(super) fn arithmetic(&mut self, func: Func, a: Term, b: Term, at: At) -> Result<Term> {
        use Family::{Months, Number, Open, Seconds, Text};
        let is_additive = matches!(func, Func::Add | Func::Subtract);
        if is_additive && let Some(shifted) = self.datetime_arithmetic(func, a, b) {
            return Ok(shifted);
        }
        let mut sides = [a, b];
        self.share_type(&mut sides);
        match sides.map(|side| self.family(side)) {
            [Number | Open, Number | Open] => {}
            [Months, Months] | [Seconds, Seconds] if is_additive => {}
            [Months | Seconds, Number] if matches!(func, Func::Multiply | Func::Divide) => {}
            [Number, Months | Seconds] if func == Func::Multiply => {}
            [Text, Number] | [Number, Text] => {
                let text = usize::from(self.family(b) == Text);
                let ty = self.comparison_type(self.ty(a), self.ty(b)).unwrap_or(Type::DOUBLE);
                sides[text] = self.coerce(sides[text], ty);
            }
            _ => {
                let [a, b] = [a, b].map(|side| self.type_name(self.ty(side)));
                let name = func.stock_name().unwrap_or_default();
                return Err(self.error(at, format!("`{name}` cannot be applied to {a} and {b}")));
            }
        }
        let are_integers = sides.iter().all(|&side| self.ty(side).kind.is_integer());
        Ok(self.call(
            if func == Func::IntegerDivide && are_integers { Func::Divide } else { func },
            sides,
        ))
    }

    fn matching(
        &mut self,
        func: Func,
        text: &'a Expr,
        pattern: &'a Expr,
        escape: Option<&'a Expr>,
    ) -> Result<Term> {
        self.stock_call(func, &[text, pattern].into_iter().chain(escape).collect_vec(), text)
    }

    fn case_expression(
        &mut self,
        operand: Option<&'a Expr>,
        branches: &'a [ast::CaseWhen],
        otherwise: Option<&'a Expr>,
        at: At,
    ) -> Result<Term> {
        let operand = operand.map(|operand| self.scalar(operand)).transpose()?;
        let mut args = Vec::new();
        for ast::CaseWhen { condition, result } in branches {
            let when = self.scalar(condition)?;
            args.push(match operand {
                Some(operand) => self.compare(Func::Eq, operand, when, condition)?,
                None => self.boolean(when, condition, "WHEN")?,
            });
            args.push(self.scalar(result)?);
        }
        args.push(if let Some(otherwise) = otherwise {
            self.scalar(otherwise)?
        } else {
            self.null()
        });
        self.case(args, at)
    }

    /// CASE of conditions and results in turn, and a last result.
    pub(super) fn case(&mut self, mut args: Vec<Term>, at: At) -> Result<Term> {
        let positions = (1..args.len()).step_by(2).chain([args.len() - 1]).collect_vec();
        let mut results = positions.iter().map(|&position| args[position]).collect_vec();
        let ty = self.unify(&mut results, at)?;
        positions.into_iter().zip(results).for_each(|(position, result)| args[position] = result);
        Ok(self.tree.add(Form::Call(Func::Case), ty, args))
    }

    /// The type of a value that is one of `results`, which are cast if they have no common one.
    pub(super) fn unify(&mut self, results: &mut [Term], at: At) -> Result<Type> {
        let typed = results.iter().filter(|&&result| !self.is_untyped(result));
        let types = typed.map(|&result| self.ty(result)).collect_vec();
        let Some(&first) = types.first() else { return Ok(self.ty(results[0])) };
        let common = self.common_type(&types);
        let Some(ty) = common.or_else(|| self.wider_type(&types)) else {
            let odd = types.iter().find(|&&ty| self.common_type(&[first, ty]).is_none());
            let (a, b) = (self.type_name(first), self.type_name(*odd.unwrap_or(&first)));
            return Err(self.error(at, format!("{a} and {b} have no common type")));
        };
        for result in results {
            if common.is_none() || self.is_untyped(*result) {
                *result = self.coerce(*result, ty);
            }
        }
        Ok(ty)
    }

    pub(super) fn sub_query(&mut self, kind: SubQueryKind, source: &'a ast::Query) -> Result<Term> {
        let query = self.nested_query(source)?;
        let columns = self.tree[query].columns.clone();
        let types = self.graph.type_table_mut();
        let element = if let [only] = &*columns { only.ty } else { types.row(columns.clone()) };
        let ty = match (kind, &*columns) {
            (SubQueryKind::Exists | SubQueryKind::Unique, _) => Type::BOOLEAN,
            (SubQueryKind::Array, _) => types.collection(TypeKind::Array, element),
            (SubQueryKind::Multiset, _) => types.collection(TypeKind::Multiset, element),
            (SubQueryKind::Map, [key, value]) => types.map(key.ty, value.ty),
            (SubQueryKind::Scalar, [_]) => element.with_nullable(true),
            _ => {
                return Err(self.wrong_width(
                    query,
                    1 + usize::from(kind == SubQueryKind::Map),
                    source,
                ));
            }
        };
        Ok(self.tree.add(Form::SubQuery(kind, query), ty, Vec::new()))
    }

    /// A query that stands in an expression.
    pub(super) fn nested_query(&mut self, source: &'a ast::Query) -> Result<QueryId> {
        self.sub_query_depth += 1;
        let query = self.query(source);
        self.sub_query_depth -= 1;
        query
    }

    pub(super) fn wrong_width(&self, query: QueryId, wanted: usize, at: At) -> crate::Error {
        let (own, plural) = (self.tree[query].columns.len(), if wanted == 1 { "" } else { "s" });
        self.error(at, format!("this sub-query must have {wanted} column{plural}, and has {own}"))
    }
}

fn field_name(step: &AccessExpr) -> Option<&ast::Ident> {
    match step {
        AccessExpr::Dot(Expr::Identifier(name)) => Some(name),
        _ => None,
    }
}

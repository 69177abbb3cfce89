//! An engine's arithmetic and other operators, and what it takes for a condition.

use sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};

use super::super::comparison::comparison;
use super::super::{At, Resolver};
use crate::Result;
use crate::format::sql::tree::{Form, Has, Term};
use crate::plan::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{Func, HOLE, TEXT, Traits, Type, TypeKind};

/// The operators that give a truth value.
const PREDICATES: [&str; 22] = [
    "LIKE",
    "ILIKE",
    "SIMILAR TO",
    "GLOB",
    "MATCH",
    "REGEXP",
    "XOR",
    "OVERLAPS",
    "~",
    "~*",
    "!~",
    "!~*",
    "~~",
    "~~*",
    "!~~",
    "!~~*",
    "^@",
    "@>",
    "<@",
    "?",
    "?|",
    "?&",
];

/// The operators, apart from those, that are NULL if either side is.
const STRICT: [&str; 13] = ["+", "-", "*", "/", "%", "//", "DIV", "^", "**", "&", "|", "<<", ">>"];

impl<'a> Resolver<'a> {
    pub(super) fn engine_unary(&mut self, op: UnaryOperator, operand: &'a Expr) -> Result<Term> {
        if op == UnaryOperator::Not {
            let condition = self.typed(operand, 'b', "NOT")?;
            return Ok(self.call(Func::Not, [condition]));
        }
        let term = self.scalar(operand)?;
        let term = self.as_number(term);
        let ty = self.ty(term);
        let is_number = ty.kind.is_exact() || ty.kind == TypeKind::Double;
        let ty = match op {
            UnaryOperator::Minus if let Some(negated) = self.negated_number(term) => {
                return Ok(negated);
            }
            UnaryOperator::Minus if is_number => return Ok(self.call(Func::Negate, [term])),
            // SQLite's takes a column's affinity away.
            UnaryOperator::Plus if self.dialect == Sqlite => ty,
            UnaryOperator::Plus if is_number => return Ok(term),
            UnaryOperator::Minus | UnaryOperator::Plus => Type::UNKNOWN,
            UnaryOperator::BitwiseNot if ty.kind.is_integer() && self.dialect != MySql => ty,
            UnaryOperator::BitwiseNot => Type::UNKNOWN,
            _ => return Err(self.unsupported(operand, &format!("the operator `{op}`"))),
        };
        Ok(self.native(&format!("({op}{HOLE})"), Traits::STRICT, ty, &[term]))
    }

    pub(super) fn engine_binary(
        &mut self,
        left: &'a Expr,
        op: &BinaryOperator,
        right: &'a Expr,
        at: At,
    ) -> Result<Term> {
        use BinaryOperator as Op;
        // To SQLite, `a IS NULL + 1` compares `a` with a sum.
        let ends_in_value = matches!(
            left,
            Expr::IsNull(_)
                | Expr::IsNotNull(_)
                | Expr::IsTrue(_)
                | Expr::IsNotTrue(_)
                | Expr::IsFalse(_)
                | Expr::IsNotFalse(_)
        );
        let binds_less = matches!(op, Op::And | Op::Or | Op::Eq | Op::NotEq | Op::Is | Op::IsNot);
        if self.dialect == Sqlite && ends_in_value && !binds_less {
            return Err(self.unsupported(at, "an operator after IS NULL or IS TRUE"));
        }
        // DuckDB's versions differ in which of these binds more tightly.
        if let (DuckDb, Expr::BinaryOp { op: inner, .. }) = (self.dialect, left) {
            let is_bitwise = |op: &Op| ["&", "|", "<<", ">>"].contains(&&*op.to_string());
            if [op, inner].contains(&&Op::StringConcat) && (is_bitwise(op) || is_bitwise(inner)) {
                return Err(self.unsupported(at, "`||` beside a bitwise operator"));
            }
        }
        let compared = match op {
            Op::And | Op::Or => {
                let func = if *op == Op::And { Func::And } else { Func::Or };
                let name = func.stock_name().unwrap_or_default();
                let sides = [self.typed(left, 'b', name)?, self.typed(right, 'b', name)?];
                return Ok(self.call(func, sides));
            }
            Op::Spaceship if self.dialect == MySql => Some(Func::IsNotDistinctFrom),
            Op::Is => Some(Func::IsNotDistinctFrom),
            Op::IsNot => Some(Func::IsDistinctFrom),
            Op::Assignment => return Err(self.unsupported(at, "an assignment")),
            _ => comparison(op),
        };
        if let Some(func) = compared {
            return self.comparison(func, left, right, at);
        }
        let name = match op {
            Op::DuckIntegerDivide if self.dialect == MySql => "DIV".into(),
            _ => op.to_string(),
        };
        let (a, b) = (self.scalar(left)?, self.scalar(right)?);
        Ok(match name.strip_prefix("NOT ") {
            Some(name) => {
                let holds = self.operator(name, a, b);
                self.call(Func::Not, [holds])
            }
            None => self.operator(&name, a, b),
        })
    }

    /// `a name b`
    pub(super) fn operator(&mut self, name: &str, a: Term, b: Term) -> Term {
        let mut sides = [a, b];
        let func = Func::from_name(if name == "%" { "MOD" } else { name });
        if let Some(
            func @ (Func::Add | Func::Subtract | Func::Multiply | Func::Divide | Func::Mod),
        ) = func
        {
            sides = sides.map(|side| self.as_number(side));
            if let Some(built_in) = self.built_in_arithmetic(func, sides) {
                return built_in;
            }
        }
        let ([x, y], are_plain) =
            (sides.map(|s| self.ty(s)), sides.iter().all(|&s| self.is_plain(s)));
        let is_explicit = sides.iter().any(|&side| self.tree.has(side, Has::COLLATE));
        let is_predicate = PREDICATES.contains(&name) && !(name == "~" && x.kind.is_numeric());
        let ty = match name {
            _ if is_predicate && name != "MATCH" => Some(Type::BOOLEAN),
            "->>" | "#>>" if matches!(self.dialect, Postgres | DuckDb) => Some(TEXT),
            // What SQLite's operators give hardly depends on what they are given.
            _ if are_plain || self.dialect == Sqlite && !is_explicit => {
                (self.facts().operator)(name, x, y)
            }
            _ => None,
        };
        // An array or a period may be joined with NULL.
        let is_strict = STRICT.contains(&name)
            || is_predicate && name != "OVERLAPS"
            || name == "||" && are_plain;
        let mut traits = if is_strict { Traits::STRICT } else { Traits::empty() };
        traits.set(Traits::VOLATILE, name.starts_with("OPERATOR"));
        self.native(&format!("{HOLE} {name} {HOLE}"), traits, ty.unwrap_or(Type::UNKNOWN), &sides)
    }

    fn built_in_arithmetic(&mut self, func: Func, [a, b]: [Term; 2]) -> Option<Term> {
        // SQLite has no intervals, so a sum with one means what it does in the standard.
        if self.dialect == Sqlite && matches!(func, Func::Add | Func::Subtract) {
            let is_span = |side| self.ty(side).kind.is_interval();
            if is_span(a) != is_span(b) && (is_span(b) || func == Func::Add) {
                let (moment, span) = if is_span(b) { (a, b) } else { (b, a) };
                let moment = self.as_datetime(moment);
                let shift =
                    if func == Func::Add { Func::DatetimeAdd } else { Func::DatetimeSubtract };
                return Some(self.tree.add(
                    Form::TypedCall(shift),
                    self.ty(moment),
                    vec![moment, span],
                ));
            }
        }
        let beside = |this: &mut Self, side, other| match this.ty(other) {
            ty if ty.kind == TypeKind::Double && this.written_string(side).is_none() => {
                this.adapted(side, ty).unwrap_or(side)
            }
            _ => side,
        };
        let sides = [beside(self, a, b), beside(self, b, a)];
        self.dialect.arithmetic_type(func, self.ty(sides[0]), self.ty(sides[1]))?;
        Some(self.call(func, sides))
    }

    /// `term`, as 1 or 0 if it is a truth value and the engine's are numbers.
    pub(super) fn as_number(&mut self, term: Term) -> Term {
        match self.tree[term].form {
            _ if self.ty(term).kind != TypeKind::Boolean || !self.facts().truth_is_number => term,
            Form::Literal(crate::plan::Value::Bool(truth)) => self.integer(truth.into()),
            _ => self.viewed_as(term, Type::BIGINT),
        }
    }

    /// `term` as a condition, or `None` if the engine would refuse it.
    pub(in super::super) fn engine_condition(&mut self, term: Term) -> Option<Term> {
        let ty = self.ty(term);
        let dialect = self.dialect;
        let pattern = match dialect {
            _ if ty.kind == TypeKind::Boolean => return Some(term),
            _ if ty.kind == TypeKind::Null => return Some(self.cast(term, Type::BOOLEAN)),
            _ if let Some(truth) = self.adapted(term, Type::BOOLEAN) => return Some(truth),
            Postgres if ty.is_modelled() && self.written_string(term).is_none() => return None,
            Postgres if self.written_string(term).is_none() => {
                return Some(self.viewed_as(term, Type::BOOLEAN));
            }
            _ if ty.kind.is_numeric() => {
                let zero = self.integer(0);
                return Some(self.engine_compare(Func::Ne, term, zero));
            }
            Postgres | DuckDb => format!("CAST({HOLE} AS BOOLEAN)"),
            _ => format!("(NOT (NOT {HOLE}))"),
        };
        Some(self.native(&pattern, Traits::STRICT, Type::BOOLEAN, &[term]))
    }
}

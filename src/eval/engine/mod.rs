//! What an engine's own calls give.
//!
//! A result is known, or guessed, or not known at all: the last is [`Failure::Unsupported`] in this
//! module, and the caller then lets an arbitrary function stand in. No difference between two plans
//! counts if a guess took part in it.

mod aggregate;
mod arithmetic;
mod cast;
mod collation;
mod comparison;
mod date;
mod number;
mod text;

use std::cell::Cell;

pub(crate) use self::collation::{Collation, Use};
use super::cast::{Arithmetic, conform};
use super::run::{Guess, Run};
use super::{Datum, Failure, Outcome};
use crate::plan::Dialect::{self, DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{Expr, Func, Graph, HOLE, Native, Traits, Type, TypeKind, native};

/// An argument of a native call.
#[derive(Clone)]
struct Operand {
    value: Datum,
    ty: Type,
    expr: Expr,
    /// Whether it is a string literal, which the engine types by its place.
    is_written: bool,
}

/// One evaluation of a native call.
struct Engine<'a> {
    graph: &'a Graph,
    dialect: Dialect,
    ty: Type,
    is_guess: Cell<bool>,
}

fn unknown<T>() -> Outcome<T> {
    Err(Failure::Unsupported(String::new()))
}

impl Run<'_> {
    /// The result of the call `expr` of `native`, unless nothing is known of it.
    pub(super) fn native(
        &mut self,
        expr: Expr,
        native: Native,
        values: &[Datum],
    ) -> Outcome<Option<Datum>> {
        let graph = self.graph;
        if native.has(Traits::STRICT) && values.iter().any(Datum::is_null) {
            return Ok(Some(Datum::Null));
        } else if native.has(Traits::VOLATILE) {
            let is_random = ["random", "rand"]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(native::text(graph, native)));
            return Ok((is_random && values.is_empty()).then(|| self.random()));
        }
        let engine = Engine::new(graph, graph.ty(expr));
        let result = engine
            .operands(graph.args(expr), values)
            .and_then(|args| engine.call(native, &args))
            .and_then(|value| engine.result(value));
        self.judged(&engine, Guess::Call(Func::Native(native)), result)
    }

    /// Brings a row of a set operation's input to the types that the engine chooses for itself.
    pub(super) fn unite(&mut self, row: &mut [Datum], types: &[Type]) {
        let is_open = |ty: &Type| ty.is_undeclared();
        for (value, _) in row.iter_mut().zip(types).filter(|(_, ty)| is_open(ty)) {
            match (&*value, self.graph.dialect()) {
                (&Datum::Bool(truth), MySql | Sqlite) => *value = Datum::Int(truth.into()),
                (Datum::Null, _) | (Datum::Int(_) | Datum::Double(_), Sqlite) => {}
                _ => self.guessed = Some(Guess::Other("the type of a set operation's column")),
            }
        }
    }

    fn random(&mut self) -> Datum {
        match (self.draw(), self.graph.dialect()) {
            (is_high, Sqlite) => Datum::Int(if is_high { 1 << 61 } else { -1 << 61 }),
            (is_high, _) => Datum::Double(if is_high { 0.999_999 } else { 0.0 }),
        }
    }

    /// Notes a guess. What a guess fails on is not known to fail.
    fn judged(
        &mut self,
        engine: &Engine<'_>,
        guess: Guess,
        result: Outcome,
    ) -> Outcome<Option<Datum>> {
        if engine.is_guess.get() {
            self.guessed = Some(guess);
        }
        match result {
            Err(Failure::Unsupported(_)) => Ok(None),
            Err(Failure::Error(_)) if engine.is_guess.get() => Ok(None),
            result => result.map(Some),
        }
    }
}

impl<'a> Engine<'a> {
    fn new(graph: &'a Graph, ty: Type) -> Self {
        Self { graph, dialect: graph.dialect(), ty, is_guess: Cell::new(false) }
    }

    fn guess_if(&self, is_unsure: bool) {
        self.is_guess.set(self.is_guess.get() || is_unsure);
    }

    fn operands(&self, exprs: &[Expr], values: &[Datum]) -> Outcome<Vec<Operand>> {
        let operand = |(&expr, value): (&Expr, &Datum)| {
            let ty = self.graph.ty(expr);
            let is_written = ty.kind.is_unknown() && self.graph.as_literal(expr).is_some();
            let is_typed = !ty.kind.is_unknown() || is_written || value.is_null();
            // SQLite's values carry their types.
            self.guess_if(!is_typed && self.dialect != Sqlite);
            Ok(Operand { value: self.as_held(value, ty)?, ty, expr, is_written })
        };
        exprs.iter().zip(values).map(operand).collect()
    }

    /// `value` as the engine holds one of type `ty`.
    fn as_held(&self, value: &Datum, ty: Type) -> Outcome {
        match (value, self.dialect) {
            (&Datum::Bool(truth), MySql | Sqlite) => Ok(Datum::Int(truth.into())),
            (Datum::Decimal(_), Sqlite) => Ok(stored_in_sqlite(value)),
            (Datum::Int(_), Postgres | DuckDb | MySql) if ty.has_free_scale() => {
                Ok(value.exact()?.into_owned().into())
            }
            (Datum::Int(_) | Datum::Decimal(_), _) if ty.kind == TypeKind::Decimal => {
                conform(self.graph, value.clone(), ty, Arithmetic::Sql)
            }
            _ => Ok(value.clone()),
        }
    }

    /// `value` as one of the call's type.
    fn result(&self, value: Datum) -> Outcome {
        let kind = self.ty.kind;
        match &value {
            Datum::Null => Ok(value),
            _ if kind.is_unknown() => Ok(value),
            Datum::Bool(_) if kind == TypeKind::Boolean => Ok(value),
            &Datum::Bool(truth) if kind.is_integer() => Ok(Datum::Int(truth.into())),
            Datum::Double(number) if !number.is_finite() && kind.is_approximate() => Ok(value),
            Datum::Int(_) | Datum::Decimal(_) | Datum::Double(_) if kind.is_numeric() => {
                conform(self.graph, value, self.ty, Arithmetic::Sql)
            }
            Datum::Text(_) if kind.is_character() => Ok(value),
            Datum::Date(_) | Datum::Timestamp(_) if kind.is_datetime() => {
                conform(self.graph, value, self.ty, Arithmetic::Sql)
            }
            Datum::Interval(_) if kind.is_interval() => Ok(value),
            _ => unknown(),
        }
    }

    fn call(&self, native: Native, args: &[Operand]) -> Outcome {
        let text = native::text(self.graph, native);
        if !native.has(Traits::SYNTAX) {
            return self.function(text, args);
        }
        let pieces: Vec<_> = text.split(HOLE).map(str::trim).collect();
        match (&pieces[..], args) {
            (["", ""], [only]) => Ok(only.value.clone()),
            (["(+", ")"], [only]) if self.dialect == Sqlite => Ok(only.value.clone()),
            (["(-", ")"], [only]) => self.negated(only),
            (["(~", ")"], [Operand { value: Datum::Int(bits), .. }])
                if self.ty.kind.is_integer() =>
            {
                Ok(Datum::Int(!bits))
            }
            (["(NOT (NOT", "))"], [only]) => Ok(Datum::Bool(self.number(only)?.double()? != 0.0)),
            (["", collate], [only]) if collate.starts_with("COLLATE ") => Ok(only.value.clone()),
            (["CAST(", target], [only]) => self.cast(only, target),
            (["TRY_CAST(", target], [only]) => match self.cast(only, target) {
                Err(Failure::Error(_)) => Ok(Datum::Null),
                result => result,
            },
            ([start, ")"], [only]) if start.starts_with("EXTRACT(") => {
                self.extract(&start["EXTRACT(".len()..].replace(" FROM", ""), only)
            }
            (["POSITION(", "IN", ")"], [sought, text]) => self.position(text, sought),
            (["SUBSTRING(", "FROM", ")"] | ["SUBSTRING(", "FROM", "FOR", ")"], _) => {
                self.text_function("substring", args)
            }
            ([start, "FROM", ")"], [unwanted, text]) if start.starts_with("TRIM(") => {
                self.trim(&start["TRIM(".len()..], text, Some(unwanted))
            }
            (["", "LIKE", "ESCAPE", ""], [text, pattern, escape]) => {
                self.like(text, pattern, Some(escape), false)
            }
            (["", "BETWEEN", "AND", ""], [tested, low, high]) => self.between(tested, low, high),
            (
                ["", "IN (", commas @ .., ")"] | ["", "= ANY(ARRAY[", commas @ .., "])"],
                [tested, items @ ..],
            ) if commas.iter().all(|&piece| piece == ",") => self.is_among(tested, items),
            (["CASE WHEN", rest @ ..], _) if is_plain_case(rest) => self.case(args),
            (["", operator, after], [a, b]) => self.infix(operator, after, a, b),
            _ => unknown(),
        }
    }

    /// `a operator b after`, where `operator` may begin with a COLLATE clause and `after` be one.
    fn infix(&self, operator: &str, after: &str, a: &Operand, b: &Operand) -> Outcome {
        let (operator, named) = match (operator.strip_prefix("COLLATE "), after) {
            (Some(rest), "") => rest
                .split_once(' ')
                .map_or_else(unknown, |(name, operator)| Ok((operator, Some(name))))?,
            (None, _) if after.starts_with("COLLATE ") => (operator, after.get("COLLATE ".len()..)),
            (None, "") => (operator, None),
            // MySQL's interval is a part of the sum.
            (None, unit)
                if operator.ends_with(" INTERVAL (") || operator.ends_with(" INTERVAL") =>
            {
                return self.add_units(&operator[..1], a, b, unit.trim_start_matches([')', ' ']));
            }
            _ => return unknown(),
        };
        match operator {
            _ if let Some(func) = comparison::func(operator) => self.compare(func, a, b, named),
            _ if named.is_some() => unknown(),
            "LIKE" | "ILIKE" => self.like(a, b, None, operator == "ILIKE"),
            "GLOB" => self.glob(a, b),
            "XOR" => Ok(Datum::Bool(
                (self.number(a)? == Datum::Int(0)) != (self.number(b)? == Datum::Int(0)),
            )),
            "||" if self.dialect != MySql => self.concat(&[a.clone(), b.clone()]),
            _ if a.ty.kind.is_datetime() || b.ty.kind.is_datetime() => {
                self.date_arithmetic(operator, a, b)
            }
            _ => self.arithmetic(operator, a, b),
        }
    }

    fn function(&self, name: &str, args: &[Operand]) -> Outcome {
        // A namesake that the user has declared is not the engine's.
        if !self.graph.catalog().overloads(&[name]).is_empty() {
            return unknown();
        }
        let families =
            [Self::choice, Self::number_function, Self::text_function, Self::date_function];
        let mut results = families.into_iter().map(|family| family(self, name, args));
        results.find(|it| !matches!(it, Err(Failure::Unsupported(_)))).unwrap_or_else(unknown)
    }

    /// One of several values as the result. Only SQLite leaves it as it is.
    fn chosen(&self, operand: &Operand) -> Datum {
        self.guess_if(self.dialect != Sqlite && self.ty.kind.is_unknown());
        operand.value.clone()
    }

    fn case(&self, args: &[Operand]) -> Outcome {
        let holds = |test: &Operand| matches!(test.value, Datum::Bool(true) | Datum::Int(1));
        let branch = args.chunks(2).find(|branch| branch.len() == 1 || holds(&branch[0]));
        branch.and_then(<[_]>::last).map_or_else(unknown, |result| Ok(self.chosen(result)))
    }

    fn choice(&self, name: &str, args: &[Operand]) -> Outcome {
        let mut present = args.iter().filter(|arg| !arg.value.is_null());
        match (name, args) {
            ("coalesce" | "ifnull", _) => {
                Ok(present.next().map_or(Datum::Null, |first| self.chosen(first)))
            }
            ("nullif", [a, b]) => {
                let is_equal =
                    self.order_of_arguments(a, b, Use::Equality)?.is_some_and(|it| it.is_eq());
                Ok(if is_equal { Datum::Null } else { self.chosen(a) })
            }
            ("greatest" | "least" | "max" | "min", _) => {
                let is_strict = matches!(self.dialect, MySql | Sqlite);
                let Some(mut best) = present.next() else { return Ok(Datum::Null) };
                if is_strict && args.iter().any(|arg| arg.value.is_null()) {
                    return Ok(Datum::Null);
                }
                for other in present {
                    let Some(order) = self.order_of_arguments(other, best, Use::Order)? else {
                        continue;
                    };
                    // Which of two equal values is taken is not known.
                    self.guess_if(
                        order.is_eq()
                            && format!("{:?}", other.value) != format!("{:?}", best.value),
                    );
                    if order.is_gt() == matches!(name, "greatest" | "max") {
                        best = other;
                    }
                }
                Ok(self.chosen(best))
            }
            _ => unknown(),
        }
    }
}

fn is_plain_case(pieces: &[&str]) -> bool {
    pieces.iter().all(|piece| ["WHEN", "THEN", "ELSE", "END"].contains(piece))
}

/// A number as a column of SQLite with numeric affinity holds it.
pub(super) fn stored_in_sqlite(value: &Datum) -> Datum {
    match (value.integer(), value.double()) {
        (Ok(whole), _) if Datum::Int(whole) == *value => Datum::Int(whole),
        (_, Ok(real)) => Datum::Double(real),
        _ => value.clone(),
    }
}

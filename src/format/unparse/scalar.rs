//! Scalar expressions: references, sub-queries, logic and arithmetic.

use itertools::Itertools;

use super::fragment::{Holds, Level, Sql, sql};
use super::{Dialect, MAX_SCALAR_DEPTH, MAX_SQL, Writer, too_deep, too_large};
use crate::plan::{
    Expr, Func, Is, Names, Scalar, SubQuery, SubQueryKind, Type, TypeKind, Value, Variable,
};
use crate::util::deep;
use crate::{Error, Result};

impl Writer<'_> {
    pub(super) fn scalars(&mut self, exprs: &[Expr], columns: &[Sql]) -> Result<Vec<Sql>> {
        let mut length = 0;
        let mut write = |expr| {
            let written = self.scalar(expr, columns)?;
            length += written.text.len();
            if length > MAX_SQL { Err(too_large()) } else { Ok(written) }
        };
        exprs.iter().map(|&expr| write(expr)).collect()
    }

    /// Values of which any may be the result. Calcite pads such strings to one length.
    pub(super) fn alternatives(&mut self, exprs: &[Expr], columns: &[Sql]) -> Result<Vec<Sql>> {
        if self.graph.dialect().is_engine() {
            return self.engine_alternatives(exprs, columns);
        }
        let mut values = self.scalars(exprs, columns)?;
        for (value, &expr) in values.iter_mut().zip(exprs) {
            let ty = self.graph.ty(expr);
            if ty.kind == TypeKind::Char
                && ty.precision() > Some(1)
                && self.dialect != Dialect::Standard
            {
                *value = value.unpadded();
            }
        }
        Ok(values)
    }

    /// The same for an engine's values, without their casts if the engine will make them again.
    fn engine_alternatives(&mut self, exprs: &[Expr], columns: &[Sql]) -> Result<Vec<Sql>> {
        let (graph, source) = (self.graph, self.graph.dialect());
        let bare = |&expr: &Expr| match (graph.func(expr), graph.args(expr)) {
            (Some(Func::Cast), &[inner]) => inner,
            _ => expr,
        };
        let own_type = |expr| match graph.as_literal(expr) {
            Some(Value::Null) => None,
            Some(Value::Exact(number)) if number.fractional_digit_count() == 0 => {
                Some(if number.digits() < 10 { Type::INTEGER } else { Type::UNKNOWN })
            }
            _ => Some(graph.ty(expr)),
        };
        let common = |a, b| source.common_type(a, b).unwrap_or(Type::UNKNOWN);
        let made = exprs.iter().map(bare).filter_map(own_type).reduce(common);
        let wanted = exprs.iter().map(|&expr| graph.ty(expr)).reduce(common);
        if !made.zip(wanted).is_some_and(|(made, wanted)| made.is_alike(wanted)) {
            return self.scalars(exprs, columns);
        }
        exprs.iter().map(|expr| self.plain_scalar(bare(expr), columns)).collect()
    }

    /// The scalar, in a place where only the value of a literal counts, and not its type.
    pub(super) fn plain_scalar(&mut self, expr: Expr, columns: &[Sql]) -> Result<Sql> {
        match self.graph.as_literal(expr) {
            Some(Value::Null) if self.graph.dialect().is_engine() => Ok(Sql::atom("NULL")),
            Some(value) => self.plain_literal(value, self.graph.ty(expr)),
            None => self.scalar(expr, columns),
        }
    }

    /// The scalar, where `columns` are the values of the input's columns.
    pub(super) fn scalar(&mut self, expr: Expr, columns: &[Sql]) -> Result<Sql> {
        if self.scalar_depth >= MAX_SCALAR_DEPTH {
            return Err(too_deep("expressions", MAX_SCALAR_DEPTH));
        } else if self.graph.size(expr) > MAX_SQL / 8 {
            return Err(too_large());
        }
        self.scalar_depth += 1;
        let written = deep(|| self.write_scalar(expr, columns));
        self.scalar_depth -= 1;
        written
    }

    fn write_scalar(&mut self, expr: Expr, columns: &[Sql]) -> Result<Sql> {
        let graph = self.graph;
        let unsupported = |this: &Self| this.cannot(format_args!("`{}`", graph.scalar_text(expr)));
        match graph.scalar(expr) {
            Scalar::Column(index) => columns.get(index).cloned().ok_or_else(|| unsupported(self)),
            Scalar::Literal(value) => self.literal(&value, graph.ty(expr)),
            Scalar::Parameter(index) => Ok(super::parameter::marked(index)),
            Scalar::Call(func, args) => {
                let written = self.call(func, &args, graph.ty(expr), columns)?;
                Ok(if graph.is_deterministic(expr) {
                    written
                } else {
                    written.with(Holds::VOLATILE)
                })
            }
            Scalar::Field(of, index) => match graph.scalar(of) {
                Scalar::Variable(variable) => self.outer_column(variable, graph.ty(of), index),
                Scalar::Call(Func::Row, fields) if index < fields.len() => {
                    self.scalar(fields[index], columns)
                }
                _ if matches!(self.dialect, Dialect::Sqlite | Dialect::MySql) => {
                    Err(unsupported(self))
                }
                _ => {
                    let fields = graph.type_table().fields(graph.ty(of)).unwrap_or_default();
                    let name =
                        self.identifier(&fields.get(index).ok_or_else(|| unsupported(self))?.name)?;
                    let row = self.scalar(of, columns)?;
                    Ok(sql!(Atom, [row], "({row}).{name}"))
                }
            },
            Scalar::Over(over) => self.over(&over, columns),
            Scalar::SubQuery(query) => self.sub_query(&query, graph.ty(expr), columns),
            Scalar::Variable(variable) => Err(Error::input(format!(
                "the plan does not tell which column of `{variable}` is read"
            ))
            .with_help("supply the query, or the plan as JSON")),
            _ => Err(unsupported(self)),
        }
    }

    fn outer_column(&self, variable: Variable, row: Type, index: usize) -> Result<Sql> {
        let binding =
            self.bindings.iter().rev().find(|binding| binding.variables.contains(&variable));
        let binding =
            binding.ok_or_else(|| Error::input(format!("no operator binds `{variable}`")))?;
        let fields = self.graph.type_table().fields(row).unwrap_or_default();
        let is_right = |names: &&Names| {
            names.len() < binding.columns.len()
                && names
                    .iter()
                    .map(|&name| self.graph.text(name))
                    .eq(fields.iter().map(|field| &*field.name))
        };
        let start = binding
            .right
            .as_ref()
            .filter(is_right)
            .map_or(0, |names| binding.columns.len() - names.len());
        let column = binding.columns.get(start + index).cloned();
        let column =
            column.ok_or_else(|| Error::input(format!("`{variable}` has no field {index}")))?;
        let holds = if column.is_constant() { column.holds } else { Holds::OUTER_COLUMN };
        Ok(Sql { holds, ..column })
    }

    fn sub_query(&mut self, query: &SubQuery, ty: Type, columns: &[Sql]) -> Result<Sql> {
        let args = self.scalars(&query.args, columns)?;
        let mut select = self.relation(query.plan)?;
        if self.dialect == Dialect::MySql && select.is_limited() && !args.is_empty() {
            // It takes no LIMIT directly under IN, SOME or ALL.
            select = self.wrap(select)?;
        }
        let subject = match &*args {
            [only] => only.above(Level::Comparison),
            _ => Sql::call("", &args),
        };
        let is_standard = self.dialect == Dialect::Standard;
        let (level, prefix) = match query.kind {
            SubQueryKind::Exists => return self.exists(select),
            SubQueryKind::Scalar => return self.nested(&select.unordered()),
            SubQueryKind::Some(func) | SubQueryKind::All(func)
                if self.dialect == Dialect::Sqlite =>
            {
                let mut rows = self.wrap(select)?;
                let other = if rows.columns.len() == 1 {
                    rows.columns.remove(0)
                } else {
                    Sql::call("", &rows.columns)
                };
                if subject.holds.intersects(Holds::AGGREGATE | Holds::WINDOW | Holds::VOLATILE) {
                    return Err(self.cannot("SOME or ALL on an aggregate or a random value"));
                }
                let test = subject
                    .binary(Level::Comparison, self.graph.func_name(func), &other)
                    .with(Holds::OUTER_COLUMN);
                return Ok(match query.kind {
                    SubQueryKind::Some(_) => self.any_row(rows, vec![test], !ty.nullable)?,
                    _ => self.any_row(rows, vec![test.not()], !ty.nullable)?.not(),
                });
            }
            SubQueryKind::In | SubQueryKind::Some(_) | SubQueryKind::All(_) => {
                (Level::Comparison, format!("{subject} {} ", query.kind.name()))
            }
            SubQueryKind::Array | SubQueryKind::Multiset
                if matches!(self.dialect, Dialect::DuckDb | Dialect::Postgres)
                    && select.columns.len() == 1 =>
            {
                (Level::Atom, "ARRAY".to_owned())
            }
            kind if is_standard => (Level::Atom, kind.name() + " "),
            kind => return Err(self.cannot(format_args!("this {} sub-query", kind.name()))),
        };
        let nested = self.nested(&if query.kind == SubQueryKind::Array {
            select
        } else {
            select.unordered()
        })?;
        Ok(Sql::new(level, format!("{prefix}{nested}")).holding(&nested).holding(&subject))
    }

    fn call(&mut self, func: Func, exprs: &[Expr], ty: Type, columns: &[Sql]) -> Result<Sql> {
        let graph = self.graph;
        let types = exprs.iter().map(|&expr| graph.ty(expr)).collect_vec();
        let name = graph.func_name(func);
        if !func.takes(exprs.len()) {
            return Err(Error::input(format!("`{name}` cannot take {} arguments", exprs.len())));
        }
        match (func, exprs) {
            (Func::Native(native), _) => return self.native(native, exprs, ty, columns),
            (Func::Search, &[subject, sarg])
                if let Some(Value::Sarg(sarg)) = graph.as_literal(sarg) =>
            {
                let subject = self.scalar(subject, columns)?;
                return self.search(&subject, types[0], sarg, types[1]);
            }
            (Func::Cast, &[value]) if let Some(average) = self.window_average(value, ty) => {
                return self.over(&average, columns);
            }
            (Func::Case, _) => return self.case(exprs, columns),
            // MariaDB misjudges two of them around SOME.
            (Func::Not, &[inner]) if self.is_at_home() && graph.func(inner) == Some(Func::Not) => {
                return self.scalar(graph.args(inner)[0], columns);
            }
            (Func::Coalesce | Func::Nvl, [only]) => return self.scalar(*only, columns),
            (Func::Coalesce | Func::Nvl, _) => {
                return Ok(Sql::call("COALESCE", &self.alternatives(exprs, columns)?));
            }
            _ if exprs
                .iter()
                .any(|&expr| matches!(graph.as_literal(expr), Some(Value::Symbol(_)))) =>
            {
                return self.call_with_keyword(func, exprs, ty, columns);
            }
            _ => {}
        }
        let mut args = self.scalars(exprs, columns)?;
        for (arg, &expr) in args.iter_mut().zip(exprs) {
            match graph.as_literal(expr) {
                Some(value @ Value::Exact(_)) if func.reversed().is_some() => {
                    *arg = self.plain_literal(value, graph.ty(expr))?;
                }
                // Its type decides when the result overflows.
                Some(Value::Exact(number))
                    if matches!(func, Func::Add | Func::Subtract | Func::Multiply) =>
                {
                    *arg = self.typed_number(number, graph.ty(expr))?;
                }
                _ => {}
            }
        }
        Ok(match (func, &*args) {
            (Func::And, _) => Sql::chain(Level::And, "AND", &args),
            (Func::Or, _) => Sql::chain(Level::Or, "OR", &args),
            (Func::Not, [value]) => value.not(),
            (_, [a, b]) if func.reversed().is_some() => {
                // CHAR values are equal if they differ only in padding.
                let is_padded = types.iter().all(|ty| ty.kind == TypeKind::Char);
                let (a, b) =
                    if is_padded { (a.unpadded(), b.unpadded()) } else { (a.clone(), b.clone()) };
                match func {
                    _ if func.is_comparison() => a.binary(Level::Comparison, name, &b),
                    _ => self.distinctness(&a, &b, func == Func::IsDistinctFrom),
                }
            }
            (_, [value]) if func.is(Is::TRUTH_TEST) => value.postfix(name),
            (Func::Cast | Func::CastNotNull, [value]) => self.cast(value.clone(), types[0], ty)?,
            (Func::Reinterpret, [value, ..])
                if types[0].kind.is_interval() && ty.kind.is_integer() =>
            {
                self.interval_amount(value, types[0])?
            }
            (Func::DatetimeAdd | Func::DatetimeSubtract, _) => {
                self.datetime_arithmetic(name, &args, &types, ty)?
            }
            (Func::Add | Func::Subtract, _) => Sql::chain(Level::Sum, name, &args),
            (Func::Multiply, _) => Sql::chain(Level::Product, name, &args),
            (Func::Divide | Func::IntegerDivide, [a, b]) => self.divide(a, b, func, &types, ty)?,
            (Func::Negate, [value]) => sql!(Sign, [value], "-{}", value.at_least(Level::Atom)),
            (Func::UnaryPlus, [value]) => value.clone(),
            _ => self.function(func, exprs, &args, ty)?,
        })
    }

    /// `a IS DISTINCT FROM b`, or its opposite.
    pub(super) fn distinctness(&self, a: &Sql, b: &Sql, is_distinct: bool) -> Sql {
        match (self.dialect, is_distinct) {
            (Dialect::MySql, true) => self.distinctness(a, b, false).not(),
            (Dialect::MySql, false) => a.binary(Level::Comparison, "<=>", b),
            (_, true) => a.binary(Level::Comparison, "IS DISTINCT FROM", b),
            (_, false) => a.binary(Level::Comparison, "IS NOT DISTINCT FROM", b),
        }
    }

    pub(super) fn divide(
        &self,
        a: &Sql,
        b: &Sql,
        func: Func,
        types: &[Type],
        ty: Type,
    ) -> Result<Sql> {
        let is_whole = types.iter().all(|ty| ty.kind.is_integer());
        Ok(match self.dialect {
            _ if func == Func::IntegerDivide && !is_whole => {
                let quotient = self.divide(a, b, Func::Divide, types, Type::DOUBLE)?;
                return self.cast(quotient, Type::DOUBLE, Type::BIGINT);
            }
            Dialect::DuckDb if is_whole => a.binary(Level::Product, "//", b),
            Dialect::MySql if is_whole => a.binary(Level::Product, "DIV", b),
            // SQLite holds a DECIMAL without a fraction as an integer.
            Dialect::Sqlite if !is_whole && !ty.kind.is_interval() => {
                a.cast("REAL").binary(Level::Product, "/", b)
            }
            _ => a.binary(Level::Product, "/", b),
        })
    }

    fn case(&mut self, exprs: &[Expr], columns: &[Sql]) -> Result<Sql> {
        let mut parts = Vec::new();
        let results = exprs.chunks(2).map(|pair| pair[pair.len() - 1]).collect_vec();
        for (pair, result) in exprs.chunks(2).zip(self.alternatives(&results, columns)?) {
            match pair {
                [test, _] => {
                    let test = self.scalar(*test, columns)?;
                    parts.push(sql!(Atom, [test, result], "WHEN {test} THEN {result}"));
                }
                _ if parts.is_empty() => return Ok(result),
                [otherwise] if self.graph.is_null(*otherwise) => {}
                _ => parts.push(sql!(Atom, [result], "ELSE {result}")),
            }
        }
        Ok(parts
            .iter()
            .fold(Sql::atom(format_args!("CASE {} END", parts.iter().format(" "))), Sql::holding))
    }
}

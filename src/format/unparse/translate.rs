//! An engine's own calls in another's SQL, as far as the two can be made to agree.
//!
//! What belongs to the other database stays its own: the collations of its columns, and how many
//! digits it gives a quotient.

use itertools::Itertools;

use super::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use super::Writer;
use super::fragment::{Level, Sql, sql};
use super::native::filled;
use crate::plan::{
    AggFunc, Expr, Func, Graph, HOLE, Native, Traits, Type, TypeDetail, TypeKind, Value, native,
};
use crate::{Error, Result};

/// A call, with its arguments written.
struct Call<'a> {
    exprs: &'a [Expr],
    args: &'a [Sql],
    types: Vec<Type>,
    ty: Type,
}

/// Whether `ty` is DuckDB's timestamp of whole seconds or milliseconds, which is not modelled.
fn is_coarse_timestamp(graph: &Graph, ty: Type) -> bool {
    let Some(TypeDetail::Spelling(name)) = graph.type_table().detail(ty) else { return false };
    let name = name.to_lowercase().replace(' ', "");
    ["timestamp(0)", "timestamp(3)", "timestamp_s", "timestamp_ms"].contains(&&*name)
}

impl Writer<'_> {
    pub(super) fn translated(
        &self,
        native: Native,
        exprs: &[Expr],
        args: &[Sql],
        ty: Type,
    ) -> Result<Sql> {
        let (graph, text) = (self.graph, native::text(self.graph, native));
        // A string that was left for the engine to type is text unless it meets something else.
        let type_of = |&expr: &Expr| match graph.as_literal(expr) {
            Some(Value::String(_)) => crate::plan::TEXT,
            _ if is_coarse_timestamp(graph, graph.ty(expr)) => Type::standard(TypeKind::Timestamp),
            _ => graph.ty(expr),
        };
        let call = Call { exprs, args, types: exprs.iter().map(type_of).collect(), ty };
        let written = match native::infix(graph, native) {
            _ if native.has(Traits::QUERY) => None,
            Some(operator) => self.translated_operator(operator, &call)?,
            None if native.has(Traits::SYNTAX) => self.translated_syntax(text, &call)?,
            None => self.translated_function(text, &call)?,
        };
        written.ok_or_else(|| self.untranslatable(native))
    }

    pub(super) fn untranslatable(&self, native: Native) -> Error {
        let text = native::text(self.graph, native).replace(HOLE, "...");
        let source = self.graph.dialect().title();
        self.cannot(format_args!("`{text:.60}` with the meaning that it has in {source}"))
    }

    fn translated_operator(&self, operator: &str, call: &Call) -> Result<Option<Sql>> {
        let Call { exprs, args, ty, .. } = *call;
        let (&[x, y], [a, b], source) = (&*call.types, args, self.graph.dialect()) else {
            return Ok(None);
        };
        let both = |test: fn(TypeKind) -> bool| test(x.kind) && test(y.kind);
        // These two give NULL where the others fail.
        let divisor = match (source, self.dialect) {
            (MySql | Sqlite, MySql | Sqlite) | (Postgres | DuckDb, _) => b.clone(),
            _ => Sql::call("NULLIF", &[b.clone(), Sql::atom(0)]),
        };
        Ok(Some(match operator {
            "=" | "<>" | "<" | "<=" | ">" | ">=" if self.are_akin(call) => {
                a.binary(Level::Comparison, operator, b)
            }
            "<=>" | "IS" | "IS NOT DISTINCT FROM" if self.are_akin(call) => {
                self.distinctness(a, b, false)
            }
            "IS NOT" | "IS DISTINCT FROM" if self.are_akin(call) => self.distinctness(a, b, true),
            "+" | "-" if both(TypeKind::is_numeric) => a.binary(Level::Sum, operator, b),
            "*" if both(TypeKind::is_numeric) => a.binary(Level::Product, operator, b),
            "+" | "-"
                if x.kind.is_datetime()
                    && self.graph.as_literal(exprs[1]).is_some()
                    && y.kind.is_interval() =>
            {
                // As text, a date is not equal to its midnight.
                let stays =
                    self.dialect == Sqlite && y.kind.is_whole_days() || ty.kind.is_unknown();
                self.datetime_arithmetic(operator, args, &call.types, if stays { x } else { ty })?
            }
            "/" | "//" | "DIV" if both(TypeKind::is_integer) && ty.kind.is_integer() => {
                self.divide(a, &divisor, Func::Divide, &call.types, ty)?
            }
            // Whether SQLite's quotient of such numbers is whole depends on their values.
            "/" if both(TypeKind::is_numeric) && !(source == Sqlite && ty.has_free_scale()) => {
                let dividend = match self.dialect {
                    _ if ty.kind.is_approximate() => self.cast(a.clone(), x, Type::DOUBLE)?,
                    Postgres => a.cast("NUMERIC"),
                    DuckDb | MySql | Sqlite => a.clone(),
                    _ => self.cast(a.clone(), x, Type::DOUBLE)?,
                };
                self.divide(&dividend, &divisor, Func::Divide, &[ty, y], ty)?
            }
            "%" if both(TypeKind::is_integer) => {
                self.function(Func::Mod, exprs, &[a.clone(), divisor], ty)?
            }
            "||" if both(TypeKind::is_character) => self.function(Func::Concat, exprs, args, ty)?,
            "LIKE" | "ILIKE" if both(TypeKind::is_character) => {
                let is_blind = operator == "ILIKE" || source == Sqlite;
                let may_escape = match self.graph.as_literal(exprs[1]) {
                    Some(Value::String(pattern)) => pattern.contains('\\'),
                    _ => true,
                };
                let escapes = may_escape && matches!(source, Postgres | MySql);
                let args =
                    [args, escapes.then(|| self.string("\\")).transpose()?.as_slice()].concat();
                self.like(if is_blind { Func::ILike } else { Func::Like }, exprs, &args)?
            }
            _ => return Ok(None),
        }))
    }

    /// Whether no argument is converted between text and a number.
    fn are_akin(&self, call: &Call) -> bool {
        let has = |test: fn(TypeKind) -> bool| call.types.iter().any(|ty| test(ty.kind));
        !has(TypeKind::is_numeric) || !has(|kind| !kind.is_numeric() && kind != TypeKind::Null)
    }

    fn translated_syntax(&self, pattern: &str, call: &Call) -> Result<Option<Sql>> {
        let Call { exprs, args, ty, .. } = *call;
        let shape = pattern.replace(HOLE, "?");
        let is_portable = shape.starts_with("? IN (?") && !shape[6..].contains('(')
            || matches!(&*shape, "? BETWEEN ? AND ?" | "(-?)" | "(+?)");
        Ok(Some(match (&*shape, args, &*call.types) {
            ("?", [value], [from]) if from.kind == TypeKind::Boolean => {
                sql!(Atom, [value], "CASE {value} WHEN TRUE THEN 1 WHEN FALSE THEN 0 END")
            }
            ("?", [value], _) => value.clone(),
            _ if is_portable && self.are_akin(call) => filled(pattern, args),
            ("CURRENT_DATE" | "CURRENT_TIMESTAMP", [], _) => Sql::atom(shape),
            ("? LIKE ? ESCAPE ?", ..) => {
                let is_blind = self.graph.dialect() == Sqlite;
                self.like(if is_blind { Func::ILike } else { Func::Like }, exprs, args)?
            }
            ("POSITION(? IN ?)", ..) => self.function(Func::Position, exprs, args, ty)?,
            ("TRIM(LEADING ? FROM ?)" | "TRIM(TRAILING ? FROM ?)" | "TRIM(BOTH ? FROM ?)", [unwanted, value], _)
                // To MySQL several characters are one string, and to the others a set.
                if matches!(self.graph.as_literal(exprs[0]), Some(Value::String(text)) if text.len() == 1) =>
            {
                self.trim(shape["TRIM(".len()..].split(' ').next().unwrap_or_default(), unwanted, value)?
            }
            ("SUBSTRING(? FROM ?)" | "SUBSTRING(? FROM ? FOR ?)", ..) => {
                return self.translated_function("substr", call);
            }
            (_, [value], &[from]) if shape.starts_with("CAST(? AS ") => {
                return self.translated_cast(value, from, ty);
            }
            (_, [value], &[from]) => {
                let field =
                    shape.strip_prefix("EXTRACT(").and_then(|it| it.strip_suffix(" FROM ?)"));
                match field {
                    Some(field @ ("YEAR" | "QUARTER" | "MONTH" | "DAY" | "HOUR" | "MINUTE")) => {
                        self.extract(field, value, from)?
                    }
                    _ => return Ok(None),
                }
            }
            _ if shape.starts_with("CASE WHEN") && shape.split(' ').all(|word| word.len() <= 4) => {
                let results = call.types.iter().skip(1).step_by(2).chain(call.types.last());
                let results = Call { types: results.copied().collect(), ..*call };
                return Ok(self.are_akin(&results).then(|| filled(pattern, args)));
            }
            _ => return Ok(None),
        }))
    }

    fn translated_cast(&self, value: &Sql, from: Type, to: Type) -> Result<Option<Sql>> {
        let (source, own, kind) = (self.graph.dialect(), from.kind, to.kind);
        let value = match source {
            _ if !from.is_modelled() || !to.is_modelled() => return Ok(None),
            _ if own.is_integer()
                && (kind.is_numeric() || to == crate::plan::TEXT.with_nullable(true)) =>
            {
                value.clone()
            }
            _ if own.is_numeric() && kind == TypeKind::Double => value.clone(),
            Sqlite if own.is_numeric() && kind.is_integer() && self.dialect != Sqlite => {
                let mut cut = vec![value.clone()];
                cut.extend((self.dialect == MySql).then(|| Sql::atom(0)));
                Sql::call(if self.dialect == MySql { "TRUNCATE" } else { "TRUNC" }, &cut)
            }
            Sqlite => return Ok(None),
            _ if own.is_exact() && kind.is_exact() && !to.has_free_scale() => {
                Sql::call("ROUND", &[value.clone(), Sql::atom(to.digits().1)])
            }
            _ if own.is_datetime() && kind == TypeKind::Date => value.clone(),
            _ => return Ok(None),
        };
        self.cast(value, from, to).map(Some)
    }

    fn translated_function(&self, name: &str, call: &Call) -> Result<Option<Sql>> {
        let (&Call { exprs, args, ty, .. }, source) = (call, self.graph.dialect());
        let is_text = call.types.first().is_some_and(|first| first.kind.is_character());
        let are = |test: fn(TypeKind) -> bool| call.types.iter().all(|ty| test(ty.kind));
        let is_positive =
            |&arg: &Expr| self.graph.as_literal(arg).and_then(Value::as_i64) > Some(0);
        let func = match (name, args) {
            ("lower" | "upper" | "ltrim" | "rtrim", [_]) | ("replace", [_, _, _])
                if are(TypeKind::is_character) =>
            {
                Func::from_name(name)
            }
            ("mod", [_, _]) if source != Sqlite => return self.translated_operator("%", call),
            ("trim", [_]) if is_text => return Ok(Some(Sql::call("TRIM", args))),
            ("length", [_]) if is_text && source != MySql => Some(Func::CharLength),
            ("char_length" | "character_length", [_]) if is_text => Some(Func::CharLength),
            ("substr" | "substring", [_, _] | [_, _, _])
                if is_text && exprs[1..].iter().all(is_positive) =>
            {
                Some(Func::Substring)
            }
            ("left" | "right", [_, _]) if is_text && is_positive(&exprs[1]) => {
                Func::from_name(name)
            }
            ("abs" | "floor" | "ceil" | "exp" | "sign", [_]) | ("power", [_, _])
                if are(TypeKind::is_numeric) =>
            {
                Func::from_name(name)
            }
            // They round a float's half in different ways.
            ("round", [_] | [_, _]) if are(TypeKind::is_exact) => {
                return Ok(Some(Sql::call("ROUND", args)));
            }
            ("coalesce" | "ifnull", _) if self.are_akin(call) => {
                return Ok(Some(Sql::call("COALESCE", args)));
            }
            ("nullif", _) if self.are_akin(call) => Some(Func::NullIf),
            ("concat", _) if are(TypeKind::is_character) => {
                let skips_null = source != MySql;
                let part = |arg: &Sql| match skips_null {
                    true => Sql::call("COALESCE", &[arg.clone(), Sql::atom("''")]),
                    false => arg.clone(),
                };
                return self
                    .function(Func::ConcatAll, exprs, &args.iter().map(part).collect_vec(), ty)
                    .map(Some);
            }
            ("greatest" | "least" | "max" | "min", _) if self.are_akin(call) => {
                let func =
                    if matches!(name, "greatest" | "max") { Func::Greatest } else { Func::Least };
                let is_nullable = exprs.iter().any(|&expr| self.graph.ty(expr).nullable);
                match (source, self.dialect) {
                    (Postgres | DuckDb, Postgres | DuckDb) => {
                        return Ok(Some(Sql::call(name, args)));
                    }
                    (Postgres | DuckDb, _) if is_nullable => None,
                    _ => Some(func),
                }
            }
            ("random" | "rand", []) if source != Sqlite => Some(Func::Rand),
            // The user's own function is taken to be in both databases.
            _ if self.graph.catalog().function(name).is_some() => {
                return Ok(Some(Sql::call(name, args)));
            }
            _ => None,
        };
        func.map(|func| self.function(func, exprs, args, ty)).transpose()
    }

    /// The built-in aggregate that an engine's own one means.
    pub(super) fn translated_aggregate(&self, native: Native) -> Result<AggFunc> {
        use AggFunc::*;
        let is_mysql = self.graph.dialect() == MySql;
        Ok(match native::text(self.graph, native) {
            "string_agg" | "group_concat" if !native.has(Traits::WITHIN_GROUP) => ListAgg,
            "std" | "stddev" if is_mysql => StddevPop,
            "variance" if is_mysql => VarPop,
            name => match AggFunc::from_name(name) {
                Some(func) if func.is_variance() || func.skips_null() => func,
                _ => return Err(self.untranslatable(native)),
            },
        })
    }
}

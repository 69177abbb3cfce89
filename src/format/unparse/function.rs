//! Scalar functions, which each dialect names and defines in its own way.

use super::Dialect::{DuckDb, MySql, Postgres, Sqlite, Standard};
use super::Writer;
use super::fragment::{Holds, Level, Sql, sql};
use crate::plan::{Expr, Func, Is, Name, Type, TypeKind, Value};
use crate::{Error, Result};

impl Writer<'_> {
    /// The name of a user's function. Quoting a plain one would stop its letter case from folding.
    pub(super) fn function_name(&self, name: Name) -> Result<String> {
        let name = self.graph.text(name);
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match name.to_ascii_uppercase().as_str() {
            "IN" | "BETWEEN" | "NOT" | "CASE" | "SELECT" => Err(self.no_function(name)),
            _ if name.starts_with('.') => {
                Err(self.cannot(format_args!("`{name}` of a row of unknown type")))
            }
            _ if is_plain => Ok(name.to_owned()),
            _ => self.identifier(name),
        }
    }

    fn no_function(&self, name: &str) -> Error {
        self.cannot(format_args!("this call of `{name}`"))
    }

    /// A call with a keyword such as `YEAR` among its arguments.
    pub(super) fn call_with_keyword(
        &mut self,
        func: Func,
        exprs: &[Expr],
        ty: Type,
        columns: &[Sql],
    ) -> Result<Sql> {
        let graph = self.graph;
        let keyword = |expr| {
            if let Some(Value::Symbol(word)) = graph.as_literal(expr) { &**word } else { "" }
        };
        match (func, exprs) {
            (Func::Extract, &[unit, value]) => {
                let written = self.scalar(value, columns)?;
                self.extract(keyword(unit), &written, graph.ty(value))
            }
            (Func::Floor | Func::DateTrunc, &[value, unit]) => {
                let written = self.scalar(value, columns)?;
                self.floor_to(keyword(unit), &written, ty)
            }
            (Func::Trim, &[side, characters, value]) => {
                let (characters, value) =
                    (self.scalar(characters, columns)?, self.scalar(value, columns)?);
                self.trim(keyword(side), &characters, &value)
            }
            _ => Err(self.no_function(graph.func_name(func))),
        }
    }

    pub(super) fn trim(&self, side: &str, characters: &Sql, value: &Sql) -> Result<Sql> {
        let name = match side {
            "BOTH" => "TRIM",
            "LEADING" => "LTRIM",
            "TRAILING" => "RTRIM",
            _ => return Err(self.no_function("TRIM")),
        };
        Ok(match self.dialect {
            Standard | Postgres | MySql => {
                sql!(Atom, [characters, value], "TRIM({side} {characters} FROM {value})")
            }
            _ => Sql::call(name, &[value.clone(), characters.clone()]),
        })
    }

    pub(super) fn function(
        &self,
        func: Func,
        exprs: &[Expr],
        args: &[Sql],
        ty: Type,
    ) -> Result<Sql> {
        use Func::*;
        let graph = self.graph;
        let is_whole = exprs.iter().all(|&expr| graph.ty(expr).kind.is_integer());
        let call = |name| Sql::call(name, args);
        Ok(match (func, self.dialect, args) {
            (Named(name), ..) => Sql::call(&self.function_name(name)?, args),
            (Like | ILike, ..) => self.like(func, exprs, args)?,
            (Similar, Standard | Postgres, [value, pattern]) => {
                value.binary(Level::Comparison, "SIMILAR TO", pattern)
            }
            (Concat | ConcatAll, MySql, _) => call("CONCAT"),
            (Truncate, MySql, [value]) if !is_whole => self.cut(value.clone(), ty, 0),
            (Truncate, MySql, [_, _]) => call("TRUNCATE"),
            (Chr | Cbrt | Sinh | Cosh | Tanh | SplitPart | StartsWith | Cardinality, MySql, _) => {
                return Err(self.no_function(graph.func_name(func)));
            }
            (Greatest | Least, MySql, [_, _, ..]) => call(graph.func_name(func)),
            (Concat | ConcatAll, ..) => Sql::chain(Level::Concatenation, "||", args),
            (Mod, DuckDb | Sqlite, _) if is_whole => Sql::chain(Level::Product, "%", args),
            (Floor | Ceil | Round | Truncate, _, [value]) if is_whole => value.clone(),
            (Round | Truncate, Postgres, [value, digits]) => {
                let name = if func == Round { "ROUND" } else { "TRUNC" };
                match ty.kind {
                    TypeKind::Decimal => call(name),
                    _ => Sql::call(name, &[value.cast("NUMERIC"), digits.clone()])
                        .cast(&self.type_name(ty)?),
                }
            }
            (Round, Sqlite, [value, _]) if is_whole => {
                match graph.as_literal(exprs[1]).and_then(Value::as_i64) {
                    Some(0..) => value.clone(),
                    _ => return Err(self.no_function("ROUND")),
                }
            }
            (Truncate, DuckDb, _) | (Truncate, Postgres | Sqlite, [_]) => call("TRUNC"),
            (Substring | Substr, Standard, [value, start]) => {
                sql!(Atom, [value, start], "SUBSTRING({value} FROM {start})")
            }
            (Substring | Substr, Standard, [value, start, length]) => {
                sql!(Atom, [value, start, length], "SUBSTRING({value} FROM {start} FOR {length})")
            }
            (Substring | Substr, _, [value, start, rest @ ..]) => {
                let is_inside =
                    graph.as_literal(exprs[1]).and_then(Value::as_i64).is_some_and(|at| at > 0);
                if is_inside || (self.dialect == Postgres) == (func == Substring) {
                    return Ok(call("SUBSTR"));
                } else if func == Substr {
                    return Err(self.no_function("SUBSTR"));
                }
                // These dialects count a start below 1 from the end of the string.
                let greatest = |a: Sql, b| {
                    Sql::call(
                        if self.dialect == Sqlite { "MAX" } else { "GREATEST" },
                        &[a, Sql::atom(b)],
                    )
                };
                let first = greatest(start.clone(), 1);
                let length = rest.iter().map(|length| {
                    greatest(
                        start.binary(Level::Sum, "+", length).binary(Level::Sum, "-", &first),
                        0,
                    )
                });
                let part = Sql::call(
                    "SUBSTR",
                    &[value.clone(), first.clone()].into_iter().chain(length).collect::<Vec<_>>(),
                );
                self.unless_null(&args[1..], &exprs[1..], part)
            }
            (Position, Sqlite, [part, whole]) => Sql::call("INSTR", &[whole.clone(), part.clone()]),
            (Position, _, [part, whole]) => {
                sql!(
                    Atom,
                    [part, whole],
                    "POSITION({} IN {})",
                    part.at_least(Level::Atom),
                    whole.at_least(Level::Atom)
                )
            }
            (Overlay, Standard | Postgres, [value, new, start, rest @ ..]) => {
                let length: String = rest.iter().map(|length| format!(" FOR {length}")).collect();
                sql!(Atom, [Sql::list(args)], "OVERLAY({value} PLACING {new} FROM {start}{length})")
            }
            (CharLength, DuckDb | Sqlite, _) => call("LENGTH"),
            (Greatest | Least, _, [only]) => only.clone(),
            (Greatest, Sqlite, _) => call("MAX"),
            (Least, Sqlite, _) => call("MIN"),
            // These dialects pass over a NULL argument.
            (Greatest | Least, DuckDb | Postgres, _) => {
                self.unless_null(args, exprs, call(graph.func_name(func)))
            }
            (If, _, [test, a, b]) => {
                sql!(Atom, [test, a, b], "CASE WHEN {test} THEN {a} ELSE {b} END")
            }
            (Pow, ..) => call("POWER"),
            (Log, _, [_]) => call("LN"),
            (Log, _, [value, base]) => sql!(Product, [value, base], "LN({value}) / LN({base})"),
            (BitAnd, DuckDb | Postgres | Sqlite, [a, b]) => {
                sql!(Atom, [a, b], "({} & {})", a.at_least(Level::Atom), b.at_least(Level::Atom))
            }
            (BitOr, DuckDb | Postgres | Sqlite, [a, b]) => {
                sql!(Atom, [a, b], "({} | {})", a.at_least(Level::Atom), b.at_least(Level::Atom))
            }
            (Rand | Random | RandInteger, ..) => self.random(func, args)?,
            (Pi, Standard, _) | (CurrentDate | CurrentTime | CurrentTimestamp, _, []) => {
                Sql::atom(graph.func_name(func))
            }
            (_, Standard | Postgres, []) if func.is_bare() && func != Pi => {
                Sql::atom(graph.func_name(func))
            }
            (Array, Standard | DuckDb | Postgres, _) | (Map, Standard, _) => {
                let elements = Sql::list(args);
                sql!(Atom, [elements], "{}[{elements}]", graph.func_name(func))
            }
            (Item, Standard | DuckDb | Postgres, [collection, key]) => {
                sql!(Atom, [collection, key], "{}[{key}]", collection.at_least(Level::Column))
            }
            (Cardinality, DuckDb, _) if graph.ty(exprs[0]).kind != TypeKind::Map => call("LEN"),
            (SafeCast, DuckDb, [value]) => {
                sql!(Atom, [value], "TRY_CAST({value} AS {})", self.type_name(ty)?)
            }
            // DuckDB takes a NULL list for an empty one.
            (_, Standard | DuckDb | Postgres, [value, items])
                if func.quantifier().is_some()
                    && (self.dialect != DuckDb || !graph.ty(exprs[1]).nullable) =>
            {
                let items = sql!(Atom, [items], "({items})");
                value.binary(Level::Comparison, graph.func_name(func), &items)
            }
            (Translate, Standard | DuckDb | Postgres, _) => call("TRANSLATE"),
            _ if self.has_function(func) => call(graph.func_name(func)),
            _ => return Err(self.no_function(graph.func_name(func))),
        })
    }

    /// Whether the dialect has the function under Calcite's name, and with its meaning.
    fn has_function(&self, func: Func) -> bool {
        let is_word = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match self.dialect {
            Standard => !func.is(Is::NO_PLAIN_CALL) && is_word(self.graph.func_name(func)),
            Postgres => func.is(Is::POSTGRES),
            DuckDb => func.is(Is::DUCKDB),
            MySql => func.is(Is::MYSQL),
            Sqlite => func.is(Is::SQLITE),
        }
    }

    /// `value`, or NULL if any of the arguments is.
    fn unless_null(&self, args: &[Sql], exprs: &[Expr], value: Sql) -> Sql {
        let nullable = args.iter().zip(exprs).filter(|&(_, &expr)| self.graph.ty(expr).nullable);
        let known: Vec<_> = nullable.map(|(arg, _)| arg.postfix("IS NOT NULL")).collect();
        if known.is_empty() {
            return value;
        }
        sql!(Atom, [value], "CASE WHEN {} THEN {value} END", Sql::chain(Level::And, "AND", &known))
    }

    pub(super) fn random(&self, func: Func, args: &[Sql]) -> Result<Sql> {
        let fraction = Sql::atom(match self.dialect {
            Sqlite => "(RANDOM() / 18446744073709551616.0 + 0.5)",
            MySql => "RAND()",
            _ => "RANDOM()",
        });
        let value = match (func, self.dialect, args) {
            (Func::RandInteger, Standard, _) => Sql::call("RAND_INTEGER", args),
            (_, Standard, _) => Sql::call("RAND", args),
            (Func::RandInteger, _, [bound]) => {
                self.cast(fraction.binary(Level::Product, "*", bound), Type::DOUBLE, Type::INTEGER)?
            }
            (_, _, []) => fraction,
            _ => return Err(self.cannot("random numbers from a seed")),
        };
        Ok(value.with(Holds::VOLATILE))
    }

    pub(super) fn like(&self, func: Func, exprs: &[Expr], args: &[Sql]) -> Result<Sql> {
        let text = |index: usize| match self.graph.as_literal(*exprs.get(index)?)? {
            Value::String(text) => Some(&**text),
            _ => None,
        };
        let (mut value, mut pattern, mut operator) =
            (args[0].clone(), args[1].clone(), self.graph.func_name(func));
        let mut escape = args.get(2).cloned();
        match (self.dialect, func) {
            // SQLite's LIKE ignores letter case, and its GLOB does not.
            (Sqlite, Func::Like) => {
                pattern = match (text(1), &escape, text(2).and_then(|text| text.chars().next())) {
                    (Some(like), None, mark) | (Some(like), Some(_), mark @ Some(_)) => {
                        self.string(&glob(like, mark))?
                    }
                    (None, None, _) => {
                        [("[", "[[]"), ("*", "[*]"), ("?", "[?]"), ("%", "*"), ("_", "?")]
                            .iter()
                            .fold(pattern, |inner, (old, new)| {
                                sql!(Atom, [inner], "REPLACE({inner}, '{old}', '{new}')")
                            })
                    }
                    _ => return Err(self.cannot("LIKE with an escape that is not constant")),
                };
                (operator, escape) = ("GLOB", None);
            }
            (Sqlite, _) => operator = "LIKE",
            (Standard | MySql, Func::ILike) => {
                (value, pattern, operator) =
                    (Sql::call("LOWER", &[value]), Sql::call("LOWER", &[pattern]), "LIKE");
            }
            // PostgreSQL takes a backslash for an escape unless it is told that there is none.
            (Postgres, _) if text(1).is_none_or(|like| like.contains('\\')) => {
                escape.get_or_insert(Sql::atom("''"));
            }
            _ => {}
        }
        // MySQL cannot be told that.
        if self.dialect == MySql
            && escape.is_none()
            && text(1).is_none_or(|like| like.contains('\\'))
        {
            pattern = Sql::call("REPLACE", &[pattern, self.string("\\")?, self.string("\\\\")?]);
        }
        let test = value.binary(Level::Comparison, operator, &pattern);
        Ok(match escape {
            Some(mark) => {
                sql!(Comparison, [test, mark], "{test} ESCAPE {}", mark.at_least(Level::Atom))
            }
            None => test,
        })
    }
}

/// A LIKE pattern as a GLOB pattern.
fn glob(like: &str, escape: Option<char>) -> String {
    let (mut glob, mut characters) = (String::new(), like.chars());
    while let Some(character) = characters.next() {
        let escaped = (Some(character) == escape).then(|| characters.next()).flatten();
        match (escaped, escaped.unwrap_or(character)) {
            (None, '%') => glob.push('*'),
            (None, '_') => glob.push('?'),
            (_, special @ ('*' | '?' | '[')) => glob.extend(['[', special, ']']),
            (_, plain) => glob.push(plain),
        }
    }
    glob
}

//! Calls of an engine's functions, of its user's, and of those that nobody declared.

use itertools::Itertools;
use sqlparser::ast::{self, Expr, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::super::{Resolver, parts};
use crate::Result;
use crate::format::sql::syntax::spelling;
use crate::format::sql::tree::Term;
use crate::plan::Dialect::{DuckDb, MySql, Sqlite};
use crate::plan::{
    AggFunc, Field, Func, FunctionKind, Gives, HOLE, Role, SubQueryKind, Traits, Type, same_name,
};

/// The functions that are NULL in every engine if an argument is.
const STRICT: [&str; 18] = [
    "abs",
    "ceil",
    "ceiling",
    "char_length",
    "exp",
    "floor",
    "left",
    "length",
    "ln",
    "lower",
    "ltrim",
    "round",
    "rtrim",
    "sqrt",
    "substr",
    "substring",
    "trim",
    "upper",
];

/// The function that a call names.
pub(super) struct Callee {
    /// Its name as it was written, and the last part of that in lower case.
    pub written: String,
    pub name: String,
    /// What it is, if it is the engine's own and its user has declared no namesake.
    pub role: Option<Role>,
    pub kind: FunctionKind,
    pub traits: Traits,
    /// What its declarations agree that it gives.
    pub declared: Vec<Field>,
}

impl<'a> Resolver<'a> {
    pub(super) fn callee(&self, name: &ast::ObjectName) -> Result<Callee> {
        let names = parts(name);
        let Some((last, schema)) = names.split_last().filter(|_| names.len() == name.0.len())
        else {
            return Err(self.unsupported(name, "a computed function name"));
        };
        let is_built_in = schema.iter().all(|part| same_name(&part.value, "pg_catalog"));
        let lower = last.value.to_lowercase();
        let own = self.facts().role(&lower).filter(|_| is_built_in);
        let declared =
            self.graph.catalog().overloads(&names.iter().map(|it| &it.value).collect_vec());
        let kind = match own {
            Some(Role::Aggregate(_)) => FunctionKind::Aggregate,
            Some(Role::Set(_)) => FunctionKind::Set,
            _ => (declared.iter().map(|function| function.kind))
                .find(|&kind| kind != FunctionKind::Scalar)
                .unwrap_or_default(),
        };
        let is_known = own.is_some() || !declared.is_empty();
        let is_steady = is_known && declared.iter().all(|function| function.deterministic);
        let result = declared.iter().map(|function| &function.engine_result).all_equal_value();
        let is_plain = schema.is_empty() && last.quote_style.is_none() && own.is_some();
        Ok(Callee {
            written: if is_plain {
                lower.clone()
            } else {
                names.into_iter().map(spelling).join(".")
            },
            name: lower,
            role: own.filter(|_| declared.is_empty()),
            kind,
            traits: if is_steady { Traits::empty() } else { Traits::VOLATILE },
            declared: result.ok().filter(|_| own.is_none()).cloned().unwrap_or_default(),
        })
    }

    pub(super) fn engine_function(&mut self, call: &'a ast::Function) -> Result<Term> {
        let ast::Function {
            name,
            uses_odbc_syntax,
            parameters,
            args,
            within_group,
            filter,
            null_treatment,
            over,
        } = call;
        if *uses_odbc_syntax || *parameters != FunctionArguments::None {
            return Err(self.unsupported(call, "this kind of call"));
        }
        let callee = self.callee(name)?;
        let list = match args {
            FunctionArguments::List(list) => list,
            FunctionArguments::Subquery(query) if callee.name == "array" => {
                return self.sub_query(SubQueryKind::Array, query);
            }
            FunctionArguments::Subquery(_) => {
                return Err(self.unsupported(call, "a sub-query as a bare argument"));
            }
            // sqlparser takes `user` for a function even where a column is called so.
            FunctionArguments::None => {
                return Ok(match self.find(&parts(name))? {
                    Some((column, _)) => column,
                    None => self.keyword_value(&callee.name),
                });
            }
        };
        let has_clauses = over.is_some()
            || filter.is_some()
            || null_treatment.is_some()
            || !within_group.is_empty()
            || list.duplicate_treatment.is_some()
            || !list.clauses.is_empty();
        let is_standard = callee.role.is_none()
            && callee.declared.is_empty()
            && matches!(AggFunc::from_name(&callee.name).map(AggFunc::kind), Some(func) if func.is_grouping() || func.is_variance());
        let picks_among_arguments =
            self.dialect == Sqlite && matches!(&*callee.name, "min" | "max") && list.args.len() > 1;
        if picks_among_arguments {
            let args = self.expressions(&list.args, call)?;
            let args = self.scalars(args)?;
            return Ok(self.one_of(&callee.name, &args));
        } else if has_clauses || is_standard || callee.kind == FunctionKind::Aggregate {
            return self.engine_aggregate(&callee, call, list);
        } else if callee.kind == FunctionKind::Set {
            return Err(self.unsupported(call, "a function that gives rows, outside FROM,"));
        }
        self.scalar_call(&callee, &list.args)
    }

    /// `CURRENT_DATE` and its kin.
    pub(in super::super) fn keyword_value(&mut self, name: &str) -> Term {
        let ty = self.own_result(&name.to_lowercase(), &[]);
        self.native(&name.to_uppercase(), Traits::empty(), ty, &[])
    }

    fn scalar_call(&mut self, callee: &Callee, list: &'a [FunctionArg]) -> Result<Term> {
        let Callee { written, name, role, traits, .. } = callee;
        let is_choice = role.is_some() && matches!(&**name, "if" | "iif") && list.len() == 3;
        let (pattern, mut args) = self.engine_arguments(name, list)?;
        let ty = match (role, pattern.is_some(), &**name) {
            (Some(_), false, _) if is_choice => {
                args[0] = self.boolean(args[0], &list[0], "IF")?;
                return Ok(self.choice(&args[..1], &args[1..]));
            }
            (Some(_), false, "coalesce" | "ifnull" | "nullif" | "greatest" | "least")
                if !args.is_empty() =>
            {
                return Ok(self.one_of(name, &args));
            }
            (Some(_), false, "row") if args.len() > 1 => return Ok(self.call(Func::Row, args)),
            (Some(_), false, _) if written == name => return Ok(self.own_call(name, &args)),
            (Some(Role::Scalar(gives)), ..) => self.result_type(*gives, name, &args),
            _ => match &*callee.declared {
                [only] => only.ty,
                _ => Type::UNKNOWN,
            },
        };
        Ok(match pattern {
            Some(pattern) => self.native(&format!("{written}({pattern})"), *traits, ty, &args),
            None => self.native_call(written, *traits, ty, &args),
        })
    }

    /// A call of the engine's own scalar function `name`.
    pub(super) fn own_call(&mut self, name: &str, args: &[Term]) -> Term {
        let ty = self.own_result(name, args);
        let traits = if STRICT.contains(&name) { Traits::STRICT } else { Traits::empty() };
        self.native_call(name, traits, ty, args)
    }

    /// The arguments of the function `name` and, if there is more to them than commas, their SQL.
    pub(super) fn engine_arguments(
        &mut self,
        name: &str,
        list: &'a [FunctionArg],
    ) -> Result<(Option<String>, Vec<Term>)> {
        let starts_with_unit = self.dialect == MySql
            && matches!(name, "timestampadd" | "timestampdiff" | "get_format");
        let takes_lambda =
            ["transform", "filter", "reduce", "apply"].iter().any(|end| name.ends_with(end));
        if let Some(last) = list.last().filter(|_| takes_lambda && self.dialect == DuckDb) {
            return Err(self.unsupported(last, "a lambda"));
        }
        let (mut parts, mut args) = (Vec::new(), Vec::new());
        for (position, arg) in list.iter().enumerate() {
            let (label, expr) = match arg {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Identifier(unit)))
                    if starts_with_unit && position == 0 =>
                {
                    parts.push(spelling(unit).to_uppercase());
                    continue;
                }
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => (String::new(), expr),
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(expr), operator } => {
                    (format!("{} {operator} ", spelling(name)), expr)
                }
                _ => return Err(self.unsupported(arg, "this kind of argument")),
            };
            parts.push(format!("{label}{HOLE}"));
            args.push(self.scalar(expr)?);
        }
        let has_syntax = parts.iter().any(|part| part.len() > HOLE.len_utf8());
        Ok((has_syntax.then(|| parts.join(", ")), args))
    }

    /// The call of a function that gives rows, and its columns. A column's name may be empty.
    pub(in super::super) fn set_call(
        &mut self,
        name: &ast::ObjectName,
        args: &[&'a Expr],
        with_ordinality: bool,
    ) -> Result<(Term, Vec<Field>)> {
        let (callee, args) = (self.callee(name)?, self.scalars(args.iter().copied())?);
        let mut columns = match (callee.role, &*callee.declared) {
            (Some(Role::Set([])), _) if callee.name.contains("record") => Vec::new(),
            (Some(Role::Set([])), _) if callee.name == "unnest" => {
                vec![Field::new("", Type::UNKNOWN); args.len()]
            }
            (Some(Role::Set([])), _) => vec![Field::new("", Type::UNKNOWN)],
            (Some(Role::Set(columns)), _) => {
                let column = |&(name, gives): &(&str, Gives)| {
                    Field::new(name, self.result_type(gives, name, &[]))
                };
                columns.iter().map(column).collect()
            }
            // A result of a type that is not modelled may be a row of several columns.
            (_, [only]) if only.name.is_empty() && !only.ty.is_modelled() => Vec::new(),
            (_, fields) => fields.to_vec(),
        };
        if columns.is_empty() {
            return Err(self.unsupported(name, "a table function whose columns are not known"));
        }
        let mut pattern = format!("{}({})", callee.written, super::holes(args.len()));
        if with_ordinality {
            pattern += " WITH ORDINALITY";
            columns.push(Field::new("ordinality", Type::BIGINT));
        }
        Ok((self.native(&pattern, callee.traits, Type::UNKNOWN, &args), columns))
    }
}

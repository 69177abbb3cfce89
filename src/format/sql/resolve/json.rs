//! The JSON functions. Plans give their clauses as flags among the arguments.

use sqlparser::ast::{self, Expr};

use super::coerce::VARCHAR;
use super::{At, Resolver};
use crate::Result;
use crate::format::sql::respell::CLAUSE;
use crate::format::sql::tree::{Form, Term};
use crate::plan::{AggFunc, Func, Is, Type, TypeKind};

/// What stands between the parentheses of a call.
#[derive(Default)]
struct Written<'a> {
    values: Vec<Term>,
    /// The words of each clause, with the value of a DEFAULT or a NULL of the type of a RETURNING.
    clauses: Vec<(&'a str, Option<Term>)>,
}

impl<'a> Written<'a> {
    /// Takes out the first clause that has `words`.
    fn take(&mut self, words: &str) -> Option<(&'a str, Option<Term>)> {
        let position = self.clauses.iter().position(|(clause, _)| clause.contains(words))?;
        Some(self.clauses.remove(position))
    }

    /// Takes out the clause `ON event`, and gives what it says to do.
    fn behavior(&mut self, event: &str) -> Option<(String, Option<Term>)> {
        let (clause, default) = self.take(event)?;
        let words = clause.trim_end_matches(event).trim_end();
        Some((if default.is_some() { "DEFAULT".into() } else { words.replace(' ', "_") }, default))
    }
}

fn clause(arg: &Expr) -> Option<&str> {
    if let Expr::Identifier(name) = arg { name.value.strip_prefix(CLAUSE) } else { None }
}

impl<'a> Resolver<'a> {
    fn written(&mut self, args: &[&'a Expr], at: At) -> Result<Written<'a>> {
        let mut written = Written::default();
        for &arg in args {
            match clause(arg) {
                None => written.values.push(self.scalar(arg)?),
                Some(words @ ("FORMAT JSON" | "RETURNING" | "ON EMPTY" | "ON ERROR")) => {
                    let value = written.values.pop();
                    let value =
                        value.ok_or_else(|| self.error(at, format!("{words} needs a value")))?;
                    match words {
                        "FORMAT JSON" => written.values.push(self.call(Func::FormatJson, [value])),
                        _ => written.clauses.push((words, Some(value))),
                    }
                }
                Some(words) => written.clauses.push((words, None)),
            }
        }
        Ok(written)
    }

    fn check_all_taken(&self, written: &Written, name: &str, at: At) -> Result<()> {
        match written.clauses.first() {
            Some((words, _)) => Err(self.error(at, format!("{name} cannot take `{words}` here"))),
            None => Ok(()),
        }
    }

    pub(super) fn json_function(&mut self, func: Func, args: &[&'a Expr], at: At) -> Result<Term> {
        let (name, parameters) = (func.stock_name().unwrap_or_default(), func.parameters());
        let mut written = self.written(args, at)?;
        let mut terms = std::mem::take(&mut written.values);
        let returning = match func {
            Func::JsonValue | Func::JsonQuery => {
                written.take("RETURNING").and_then(|(_, null)| null)
            }
            _ => None,
        };
        if matches!(func, Func::JsonObject | Func::JsonArray) {
            terms = self.json_constructor(func, terms, &mut written, at)?;
        } else {
            let has_clauses = matches!(func, Func::JsonExists | Func::JsonValue | Func::JsonQuery);
            let max = if has_clauses { 2 } else { parameters.max() };
            self.check_arity(name, parameters.min(), max, terms.len(), at)?;
            for (position, term) in terms.iter_mut().enumerate() {
                *term = self.argument(*term, parameters.letter(position), at, name)?;
            }
            terms.extend(self.json_flags(func, &mut written, at)?);
        }
        self.check_all_taken(&written, name, at)?;
        Ok(match returning.map(|null| self.ty(null).with_nullable(true)) {
            Some(ty) => self.tree.add(Form::TypedCall(func), ty, terms),
            None => self.call(func, terms),
        })
    }

    /// The arguments that stand for the clauses of JSON_EXISTS, JSON_VALUE or JSON_QUERY.
    fn json_flags(&mut self, func: Func, written: &mut Written, at: At) -> Result<Vec<Term>> {
        let (events, allowed): (&[_], &[_]) = match func {
            Func::JsonExists => (&["ON ERROR"], &["TRUE", "FALSE", "UNKNOWN", "ERROR"]),
            Func::JsonValue => (&["ON EMPTY", "ON ERROR"], &["NULL", "ERROR", "DEFAULT"]),
            Func::JsonQuery => {
                (&["ON EMPTY", "ON ERROR"], &["NULL", "ERROR", "EMPTY_ARRAY", "EMPTY_OBJECT"])
            }
            _ => return Ok(Vec::new()),
        };
        let mut flags = Vec::new();
        if func == Func::JsonQuery {
            flags.push(self.flag(match written.take("WRAPPER") {
                Some((words, _)) if words.starts_with("WITH CONDITIONAL") => {
                    "WITH_CONDITIONAL_ARRAY"
                }
                Some((words, _)) if words.starts_with("WITH ") => "WITH_UNCONDITIONAL_ARRAY",
                _ => "WITHOUT_ARRAY",
            }));
        }
        for &event in events {
            let given = written.behavior(event);
            if let Some((word, _)) = given.as_ref().filter(|(word, _)| !allowed.contains(&&**word))
            {
                let (name, word) = (func.stock_name().unwrap_or_default(), word.replace('_', " "));
                return Err(self.error(at, format!("{name} cannot take `{word} {event}`")));
            }
            if func == Func::JsonQuery {
                let word = given.map_or("NULL".into(), |(word, _)| word);
                flags.push(self.flag(&format!("SqlJsonQueryEmptyOrErrorBehavior[{word}]")));
            } else if let Some((word, default)) = given {
                flags.extend([self.flag(&word)].into_iter().chain(default));
                flags.extend((func == Func::JsonValue).then(|| self.flag(event)));
            }
        }
        Ok(flags)
    }

    fn json_constructor(
        &mut self,
        func: Func,
        values: Vec<Term>,
        written: &mut Written,
        at: At,
    ) -> Result<Vec<Term>> {
        let is_object = func == Func::JsonObject;
        if is_object && values.len() % 2 == 1 {
            return Err(self.error(at, "JSON_OBJECT takes keys and values in turn"));
        }
        let keeps_null = written.behavior("ON NULL").map_or(is_object, |(word, _)| word == "NULL");
        let mut terms = vec![self.flag(if keeps_null { "NULL_ON_NULL" } else { "ABSENT_ON_NULL" })];
        let nests = values.iter().any(|&value| self.builds_json(value));
        for (position, value) in values.into_iter().enumerate() {
            terms.push(match is_object && position % 2 == 0 {
                true => {
                    let key = self.argument(value, 's', at, "a key of JSON_OBJECT")?;
                    if nests && self.ty(key).kind == TypeKind::Char {
                        self.cast(key, VARCHAR)
                    } else {
                        key
                    }
                }
                false => self.json_part(value),
            });
        }
        Ok(terms)
    }

    fn builds_json(&self, term: Term) -> bool {
        match &self.tree[term].form {
            Form::Call(func) => matches!(func, Func::JsonObject | Func::JsonArray),
            Form::Aggregate(call) => is_json_aggregate(call.func),
            _ => false,
        }
    }

    /// A value that goes into an object or array. One that is JSON itself is marked, lest it be
    /// taken for a string.
    fn json_part(&mut self, value: Term) -> Term {
        match self.builds_json(value) {
            true => self.tree.add(
                Form::TypedCall(Func::JsonType),
                Type::new(TypeKind::Any),
                vec![value],
            ),
            false => value,
        }
    }

    /// JSON_OBJECTAGG or JSON_ARRAYAGG, of which plans have one for each way to treat NULL.
    pub(super) fn json_aggregate_named(
        &self,
        name: &str,
        call: &'a ast::Function,
    ) -> Option<AggFunc> {
        let says = |words| {
            self.arguments(call)
                .is_ok_and(|args| args.into_iter().any(|arg| clause(arg) == Some(words)))
        };
        Some(match name {
            "JSON_OBJECTAGG" if says("ABSENT ON NULL") => AggFunc::JsonObjectAggAbsent,
            "JSON_OBJECTAGG" => AggFunc::JsonObjectAgg,
            "JSON_ARRAYAGG" if says("NULL ON NULL") => AggFunc::JsonArrayAgg,
            "JSON_ARRAYAGG" => AggFunc::JsonArrayAggAbsent,
            _ => return None,
        })
    }

    pub(super) fn json_aggregate_arguments(
        &mut self,
        func: AggFunc,
        args: &[&'a Expr],
        at: At,
    ) -> Result<Vec<Term>> {
        let (mut written, count) = (self.written(args, at)?, func.parameters().min());
        let name = if count == 2 { "JSON_OBJECTAGG" } else { "JSON_ARRAYAGG" };
        written.take("ON NULL");
        self.check_all_taken(&written, name, at)?;
        self.check_arity(name, count, count, written.values.len(), at)?;
        Ok(written.values.into_iter().map(|value| self.json_part(value)).collect())
    }

    pub(super) fn is_json(
        &mut self,
        of: &'a Expr,
        kind: Option<ast::JsonPredicateType>,
        negated: bool,
    ) -> Result<Term> {
        let kind = kind.unwrap_or(ast::JsonPredicateType::Value);
        let name = format!("IS {}JSON {kind}", if negated { "NOT " } else { "" });
        self.test(Func::from_name(&name).expect("each kind of JSON has its tests"), of)
    }
}

pub(super) fn is_json_aggregate(func: AggFunc) -> bool {
    func.is(Is::JSON)
}

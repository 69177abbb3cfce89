//! Calls of scalar functions, and those that Calcite spells out in terms of others.

use itertools::Itertools;
use sqlparser::ast::{self, CeilFloorKind, Expr, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::coerce::{Family, VARCHAR};
use super::{At, Resolver, parts};
use crate::Result;
use crate::format::sql::respell::MULTISET;
use crate::format::sql::tree::{Form, Term};
use crate::plan::{AggFunc, Func, Function, Is, Parameters, SubQueryKind, Type, TypeKind};

/// Other names of built-in functions.
const SYNONYMS: &[(&str, Func)] = &[
    ("CHARACTER_LENGTH", Func::CharLength),
    ("LENGTH", Func::CharLength),
    ("LEN", Func::CharLength),
    ("CEILING", Func::Ceil),
    ("IFNULL", Func::Nvl),
    ("IIF", Func::If),
    ("LCASE", Func::Lower),
    ("UCASE", Func::Upper),
    ("TRUNC", Func::Truncate),
    ("TRANSLATE", Func::Translate),
    ("STARTSWITH", Func::StartsWith),
    ("ENDSWITH", Func::EndsWith),
    ("REGEXP_SUBSTR", Func::RegexpExtract),
    ("NOW", Func::CurrentTimestamp),
    ("CURDATE", Func::CurrentDate),
    ("TODAY", Func::CurrentDate),
];

impl<'a> Resolver<'a> {
    pub(super) fn function(&mut self, call: &'a ast::Function) -> Result<Term> {
        let Some(&written) = parts(&call.name).last() else {
            return Err(self.unsupported(call, "a computed function name"));
        };
        if written.value == MULTISET {
            return self.multiset(call);
        }
        let name = written.value.to_uppercase();
        let declared = self.graph.catalog().function(&name).cloned();
        if let (None, Some(func)) = (&declared, self.aggregate_named(&name, call)) {
            return self.aggregate(func, call);
        }
        let (mut args, mut is_plain) = (Vec::new(), call.parameters == FunctionArguments::None);
        match &call.args {
            FunctionArguments::Subquery(query) => {
                let kind = match name.as_str() {
                    "UNIQUE" => SubQueryKind::Unique,
                    "ARRAY" => SubQueryKind::Array,
                    "MULTISET" => SubQueryKind::Multiset,
                    "MAP" => SubQueryKind::Map,
                    _ => {
                        return Err(
                            self.error(&**query, "a sub-query needs parentheses of its own")
                        );
                    }
                };
                return self.sub_query(kind, query);
            }
            // sqlparser takes `user` for a function even where a column is called so.
            FunctionArguments::None => {
                if let Some((column, _)) = self.find(&[written])? {
                    return Ok(column);
                }
            }
            FunctionArguments::List(list) => {
                is_plain &= list.duplicate_treatment.is_none() && list.clauses.is_empty();
                args = self.expressions(&list.args, call)?;
            }
        }
        is_plain &= call.over.is_none() && call.filter.is_none() && call.within_group.is_empty();
        let synonym = SYNONYMS.iter().find(|(synonym, _)| *synonym == name).map(|&(_, func)| func);
        let stock = synonym
            .or_else(|| Func::from_name(&name))
            .filter(|func| !func.is(Is::PREDICATE | Is::UNNAMED));
        let term = if let Some(declared) = declared {
            self.declared_call(&declared, &args, call)?
        } else if let Some(func) = stock.filter(|func| func.is(Is::JSON)) {
            self.json_function(func, &args, call)?
        } else if let Some(term) = self.datetime_function(&name, &args, call)? {
            term
        } else if let Some(term) = self.library_function(&name, &args, call)? {
            term
        } else {
            self.stock_call(stock.ok_or_else(|| self.unknown_function(written))?, &args, call)?
        };
        if !is_plain {
            return Err(self.error(call, format!("{name} is not an aggregate or window function")));
        }
        Ok(term)
    }

    fn unknown_function(&self, name: &ast::Ident) -> crate::Error {
        let scalars = Func::STOCK.iter().filter(|&&func| !func.is(Is::PREDICATE | Is::UNNAMED));
        let stock = scalars.filter_map(|func| func.stock_name());
        let stock = stock.chain(AggFunc::STOCK.iter().filter_map(|func| func.stock_name()));
        let stock = stock.chain(SYNONYMS.iter().map(|(name, _)| *name));
        let declared = self.graph.catalog().functions.iter().map(|function| &*function.name);
        self.error_at(name.span, format!("unknown function `{}`", name.value))
            .with_help("declare it in the schema with CREATE FUNCTION")
            .suggest(&name.value, declared.chain(stock.map(|name| name as &str)))
    }

    pub(super) fn arguments(&self, call: &'a ast::Function) -> Result<Vec<&'a Expr>> {
        match &call.args {
            FunctionArguments::List(list) => self.expressions(&list.args, call),
            _ => Err(self.error(call, "expected a list of arguments")),
        }
    }

    /// The arguments of `expr`, if it is a call of one of the parser's marker functions.
    pub(super) fn marked(&self, expr: &'a Expr, marker: &str) -> Option<Vec<&'a Expr>> {
        let Expr::Function(call) = expr else { return None };
        parts(&call.name).first().filter(|name| name.value == marker)?;
        self.arguments(call).ok()
    }

    pub(super) fn expressions(&self, args: &'a [FunctionArg], at: At) -> Result<Vec<&'a Expr>> {
        let expression = |arg: &'a FunctionArg| match arg {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
            FunctionArg::Unnamed(_) => Err(self.error(at, "only COUNT takes `*`")),
            _ => Err(self.unsupported(arg, "a named argument")),
        };
        args.iter().map(expression).collect()
    }

    /// Reads an argument of the sort that `letter` stands for in the table of functions.
    pub(super) fn typed(&mut self, expr: &'a Expr, letter: char, function: &str) -> Result<Term> {
        let term = self.scalar(expr)?;
        self.argument(term, letter, expr, function)
    }

    pub(super) fn argument(
        &mut self,
        term: Term,
        letter: char,
        at: At,
        function: &str,
    ) -> Result<Term> {
        let family = self.family(term);
        let (fits, default, wanted) = match letter {
            'b' => return self.boolean(term, at, function),
            'n' => (family == Family::Number, self.widest_decimal(), "a number"),
            'i' => (family == Family::Number, Type::BIGINT, "a whole number"),
            's' => (matches!(family, Family::Text | Family::Binary), VARCHAR, "a string"),
            'd' => {
                let fits = matches!(family, Family::Day | Family::Time);
                (fits, Type::standard(TypeKind::Timestamp), "a date or time")
            }
            'c' => {
                (matches!(family, Family::Collection | Family::Map), Type::UNKNOWN, "a collection")
            }
            _ => return Ok(term),
        };
        match family {
            _ if fits => Ok(term),
            _ if self.ty(term).kind == TypeKind::Null => Ok(term),
            Family::Open => Ok(self.coerce(term, default)),
            Family::Text if letter != 'c' => Ok(self.coerce(term, default)),
            _ if letter == 's' && family.is_atomic() => Ok(self.coerce(term, default)),
            _ => {
                let ty = self.type_name(self.ty(term));
                Err(self.error(at, format!("{function} needs {wanted}, and this is {ty}")))
            }
        }
    }

    /// Reads the arguments of a built-in function.
    pub(super) fn fitted(
        &mut self,
        name: &str,
        parameters: Parameters,
        args: &[&'a Expr],
        at: At,
    ) -> Result<Vec<Term>> {
        self.check_arity(name, parameters.min(), parameters.max(), args.len(), at)?;
        args.iter()
            .enumerate()
            .map(|(n, arg)| self.typed(arg, parameters.letter(n), name))
            .collect()
    }

    pub(super) fn check_arity(
        &self,
        name: &str,
        min: usize,
        max: usize,
        count: usize,
        at: At,
    ) -> Result<()> {
        let wanted = match (min, max) {
            _ if (min..=max).contains(&count) => return Ok(()),
            (1, 1) => "1 argument".into(),
            (_, usize::MAX) => format!("{min} or more arguments"),
            _ if min == max => format!("{min} arguments"),
            _ => format!("{min} to {max} arguments"),
        };
        Err(self.error(at, format!("{name} takes {wanted}, not {count}")))
    }

    pub(super) fn declared_call(
        &mut self,
        function: &Function,
        args: &[&'a Expr],
        at: At,
    ) -> Result<Term> {
        let count = function.parameters.len();
        self.check_arity(&function.name, count, count, args.len(), at)?;
        let mut terms = Vec::new();
        for (&arg, &parameter) in args.iter().zip(&function.parameters) {
            let term = self.scalar(arg)?;
            let families = [self.family(term), Family::of(parameter)];
            if !families[0].goes_with(families[1]) && !families.contains(&Family::Text) {
                let (wanted, own) = (self.type_name(parameter), self.type_name(self.ty(term)));
                return Err(
                    self.error(arg, format!("{} needs {wanted}, and this is {own}", function.name))
                );
            }
            let fits =
                self.ty(term).equals_sans_nullability(parameter) || families[1] == Family::Open;
            terms.push(if fits { term } else { self.cast(term, parameter) });
        }
        Ok(self.call(Func::Named(self.graph.name(&function.name)), terms))
    }

    pub(super) fn stock_call(&mut self, func: Func, args: &[&'a Expr], at: At) -> Result<Term> {
        let name = func.stock_name().unwrap_or_default();
        let mut terms = self.fitted(name, func.parameters(), args, at)?;
        match (func, &*terms) {
            (Func::Coalesce, _) => return self.coalesce(terms, at),
            (Func::NullIf, &[value, other]) => {
                let args = vec![self.compare(Func::Eq, value, other, at)?, self.null(), value];
                return self.case(args, at);
            }
            (Func::Nvl, _) => _ = self.unify(&mut terms, at)?,
            (Func::Nvl2, &[tested, then, otherwise]) => {
                let test = self.call(Func::IsNotNull, [tested]);
                return self.case(vec![test, then, otherwise], at);
            }
            (Func::If, _) => return self.case(terms, at),
            (Func::Greatest | Func::Least, _) => return self.extreme(func, terms, at),
            (Func::Sqrt, &[number]) => {
                let half = self.number("0.5", at)?;
                return Ok(self.call(Func::Power, [number, half]));
            }
            (Func::Mod, &[a, b]) => return self.arithmetic(func, a, b, at),
            (Func::Ceil | Func::Floor, &[number]) => {
                terms[0] = self.argument(number, 'n', args[0], name)?
            }
            (Func::Ceil | Func::Floor, _) => {
                return Err(self.unsupported(at, "rounding to a scale"));
            }
            (Func::Date, &[value]) => {
                return self.checked_cast(value, Type::new(TypeKind::Date), at);
            }
            (Func::Array, [_, ..]) => self.cast_alike(terms.iter_mut().collect(), at)?,
            (Func::Map, [_, ..]) if terms.len() % 2 == 0 => {
                self.cast_alike(terms.iter_mut().step_by(2).collect(), at)?;
                self.cast_alike(terms.iter_mut().skip(1).step_by(2).collect(), at)?;
            }
            (Func::Map, _) => return Err(self.error(at, "MAP takes keys and values in turn")),
            (Func::Exists, _) if !matches!(self.tree[terms[1]].form, Form::Lambda) => {
                return Err(self.error(args[1], "expected a lambda, such as `x -> x > 0`"));
            }
            _ => {}
        }
        Ok(self.call(func, terms))
    }

    /// The functions that are known by name alone, since plans never call them.
    fn library_function(&mut self, name: &str, args: &[&'a Expr], at: At) -> Result<Option<Term>> {
        Ok(Some(match (name, args) {
            ("LTRIM" | "RTRIM" | "BTRIM", [text, what @ ..]) if what.len() <= 1 => {
                let side = match name {
                    "LTRIM" => "LEADING",
                    "RTRIM" => "TRAILING",
                    _ => "BOTH",
                };
                self.trim(side, what.first().copied(), text)?
            }
            ("STRPOS" | "INSTR", &[text, sought, ref rest @ ..]) => {
                self.stock_call(Func::Position, &[&[sought, text], rest].concat(), at)?
            }
            ("LOCATE", _) => self.stock_call(Func::Position, args, at)?,
            ("DECODE", [tested, rest @ ..]) if rest.len() >= 2 => {
                let (tested, mut terms) = (self.scalar(tested)?, Vec::new());
                for branch in rest.chunks(2) {
                    if let [key, _] = branch {
                        let key = self.scalar(key)?;
                        terms.push(self.compare(Func::IsNotDistinctFrom, tested, key, at)?);
                    }
                    terms.push(self.scalar(branch[branch.len() - 1])?);
                }
                terms.extend((rest.len() % 2 == 0).then(|| self.null()));
                self.case(terms, at)?
            }
            ("EXISTS", [collection, Expr::Lambda(lambda)]) => {
                let collection = self.typed(collection, 'c', name)?;
                let element = self.graph.type_table().element(self.ty(collection));
                let lambda = self.lambda(lambda, element.unwrap_or(Type::UNKNOWN))?;
                self.call(Func::Exists, [collection, lambda])
            }
            _ => return Ok(None),
        }))
    }

    /// A condition on one parameter of type `ty`.
    fn lambda(&mut self, lambda: &'a ast::LambdaFunction, ty: Type) -> Result<Term> {
        let [parameter] = &*lambda.params else {
            return Err(self.error(&*lambda.body, "this lambda must have one parameter"));
        };
        let name = self.name(&parameter.name);
        let parameter =
            self.tree.add(Form::LambdaParameter(0, self.graph.name(&name)), ty, Vec::new());
        self.lambda_parameters.push((name, parameter));
        let body = self.typed(&lambda.body, 'b', "EXISTS")?;
        self.lambda_parameters.pop();
        Ok(self.tree.add(Form::Lambda, self.ty(body), vec![parameter, body]))
    }

    /// The functions and constructors that have a syntax of their own.
    pub(super) fn special_call(&mut self, expr: &'a Expr) -> Result<Term> {
        let (func, args): (_, Vec<&Expr>) = match expr {
            Expr::IsJson { expr, kind, unique_keys: None, negated } => {
                return self.is_json(expr, *kind, *negated);
            }
            Expr::Tuple(items) => (Func::Row, items.iter().collect()),
            Expr::Array(array) => (Func::Array, array.elem.iter().collect()),
            Expr::Position { expr, r#in } => (Func::Position, vec![expr, r#in]),
            Expr::Substring { expr: text, substring_from: Some(start), substring_for, .. } => (
                Func::Substring,
                [text, start].into_iter().chain(substring_for).map(|e| &**e).collect(),
            ),
            Expr::Substring { expr: text, substring_for: Some(length), .. } => {
                (Func::Left, vec![text, length])
            }
            Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                let args = [expr, overlay_what, overlay_from].into_iter().chain(overlay_for);
                (Func::Overlay, args.map(|arg| &**arg).collect())
            }
            Expr::Extract { field, expr: of, .. } => {
                return self.by_field(Func::Extract, &field.to_string(), of, expr);
            }
            Expr::Floor { expr: of, field } | Expr::Ceil { expr: of, field } => {
                let func =
                    if matches!(expr, Expr::Floor { .. }) { Func::Floor } else { Func::Ceil };
                match field {
                    CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime) => {
                        (func, vec![of])
                    }
                    CeilFloorKind::DateTimeField(unit) => {
                        return self.by_field(func, &unit.to_string(), of, expr);
                    }
                    CeilFloorKind::Scale(_) => {
                        return Err(self.unsupported(expr, "rounding to a scale"));
                    }
                }
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let what =
                    trim_what.as_deref().or(trim_characters.as_ref().and_then(|all| all.first()));
                return self.trim(
                    &trim_where.map_or("BOTH".into(), |side| side.to_string()),
                    what,
                    expr,
                );
            }
            _ => {
                let help = "if the query is for a database, name its dialect with --input-dialect";
                return Err(self.unsupported(expr, feature(expr)).with_help(help));
            }
        };
        self.stock_call(func, &args, expr)
    }

    fn trim(&mut self, side: &str, what: Option<&'a Expr>, text: &'a Expr) -> Result<Term> {
        let what =
            if let Some(what) = what { self.typed(what, 's', "TRIM")? } else { self.string(" ") };
        let args = [self.flag(side), what, self.typed(text, 's', "TRIM")?];
        Ok(self.call(Func::Trim, args))
    }

    /// Casts all of `terms` to their common type.
    fn cast_alike(&mut self, terms: Vec<&mut Term>, at: At) -> Result<()> {
        let mut values = terms.iter().map(|term| **term).collect_vec();
        let ty = self.unify(&mut values, at)?;
        terms.into_iter().zip(values).for_each(|(term, value)| *term = self.coerce(value, ty));
        Ok(())
    }

    pub(super) fn coalesce(&mut self, mut terms: Vec<Term>, at: At) -> Result<Term> {
        self.unify(&mut terms, at)?;
        let last = terms.pop().expect("COALESCE has an argument");
        let branch =
            |term| [self.call(Func::IsNotNull, [term]), self.call(Func::CastNotNull, [term])];
        let branches = terms.into_iter().flat_map(branch).collect_vec();
        if branches.is_empty() { Ok(last) } else { self.case([branches, vec![last]].concat(), at) }
    }

    /// GREATEST or LEAST, as a CASE that compares each argument with those after it.
    fn extreme(&mut self, func: Func, mut terms: Vec<Term>, at: At) -> Result<Term> {
        const MAX_ARGUMENTS: usize = 200;
        self.check_arity(func.stock_name().unwrap_or_default(), 1, MAX_ARGUMENTS, terms.len(), at)?;
        self.cast_alike(terms.iter_mut().collect(), at)?;
        let beats = if func == Func::Greatest { Func::Gt } else { Func::Lt };
        let nulls = terms.iter().map(|&term| self.call(Func::IsNull, [term])).collect_vec();
        let mut args = vec![self.call(Func::Or, nulls), self.null()];
        for (position, &term) in terms.iter().enumerate().take(terms.len() - 1) {
            let rivals = terms[position + 1..].iter();
            let wins = rivals.map(|&rival| self.call(beats, [term, rival])).collect_vec();
            args.extend([self.call(Func::And, wins), term]);
        }
        args.extend(terms.last());
        self.case(args, at)
    }
}

/// What to call an expression that is not supported.
pub(super) fn feature(expr: &Expr) -> &'static str {
    match expr {
        Expr::AtTimeZone { .. } => "AT TIME ZONE",
        Expr::Collate { .. } => "COLLATE",
        Expr::Convert { .. } => "CONVERT",
        Expr::IsJson { .. } => "this form of IS JSON",
        Expr::JsonAccess { .. } => "a JSON path",
        Expr::Lambda(_) => "the operator `->`, or a lambda outside EXISTS,",
        Expr::Like { .. } | Expr::ILike { .. } => "LIKE ANY",
        Expr::In { .. } => "IN over an array or a table name",
        Expr::MemberOf(_) => "MEMBER OF",
        Expr::Prefixed { .. } => "a string with a character set",
        Expr::Substring { .. } => "SUBSTRING without a position",
        Expr::GroupingSets(_) | Expr::Cube(_) | Expr::Rollup(_) => "a grouping set here",
        Expr::Wildcard(_) | Expr::QualifiedWildcard(..) => "`*` here",
        _ => "this kind of expression",
    }
}

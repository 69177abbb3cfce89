//! Each kind of expression, with an engine's meaning.

use itertools::Itertools;
use sqlparser::ast::{self, AccessExpr, CeilFloorKind, DateTimeField, Expr, InTarget, Subscript};

use super::super::{At, Resolver, bare, parts};
use super::holes;
use crate::Result;
use crate::format::sql::syntax::spelling;
use crate::format::sql::tree::{Form, Term};
use crate::plan::Dialect::{DuckDb, Postgres, Sqlite};
use crate::plan::{Func, Gives, HOLE, SubQueryKind, Traits, Type, TypeDetail, TypeKind};

impl<'a> Resolver<'a> {
    pub(in super::super) fn engine_scalar(&mut self, whole: &'a Expr) -> Result<Term> {
        let (term, negated) = match whole {
            Expr::Exists { subquery, negated } => {
                (self.sub_query(SubQueryKind::Exists, subquery)?, negated)
            }
            Expr::In { expr, target: InTarget::List(list), negated, global: false } => {
                (self.engine_in_list(expr, list)?, negated)
            }
            Expr::In { expr, target: InTarget::Subquery(query), negated, global: false } => {
                (self.engine_in_query(SubQueryKind::In, expr, query)?, negated)
            }
            Expr::Between { expr, negated, low, high } => {
                (self.engine_between(expr, low, high)?, negated)
            }
            Expr::Like { negated, any: false, expr, pattern, escape_char } => {
                (self.pattern_test("LIKE", expr, pattern, escape_char.as_deref())?, negated)
            }
            Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
                (self.pattern_test("ILIKE", expr, pattern, escape_char.as_deref())?, negated)
            }
            Expr::SimilarTo { negated, expr, pattern, escape_char } => {
                (self.pattern_test("SIMILAR TO", expr, pattern, escape_char.as_deref())?, negated)
            }
            Expr::RLike { negated, expr, pattern, regexp: _ } => {
                (self.pattern_test("REGEXP", expr, pattern, None)?, negated)
            }
            _ => return self.engine_operand(whole),
        };
        Ok(self.negated(term, *negated))
    }

    /// The expressions that have no NOT of their own.
    fn engine_operand(&mut self, whole: &'a Expr) -> Result<Term> {
        match whole {
            Expr::Nested(inner) => self.scalar(inner),
            Expr::Identifier(name) => self.reference(&[name]),
            Expr::CompoundIdentifier(name) => self.reference(&name.iter().collect_vec()),
            Expr::CompoundFieldAccess { root, access_chain } => {
                self.engine_access(root, access_chain)
            }
            Expr::Value(value) => self.engine_value(value),
            Expr::TypedString(literal) => self.engine_typed_string(literal),
            Expr::Prefixed { prefix, value } => {
                let text = self.scalar(value)?;
                self.prefixed(&spelling(prefix), text, whole)
            }
            Expr::Interval(interval) => self.engine_interval(interval, whole),
            Expr::UnaryOp { op, expr } => self.engine_unary(*op, expr),
            Expr::BinaryOp { left, op, right } => self.engine_binary(left, op, right, whole),
            Expr::Function(call) => self.engine_function(call),
            Expr::IsNull(of) | Expr::IsUnknown(of) => self.null_test(Func::IsNull, of),
            Expr::IsNotNull(of) | Expr::IsNotUnknown(of) => self.null_test(Func::IsNotNull, of),
            Expr::IsTrue(of) => self.test(Func::IsTrue, of),
            Expr::IsNotTrue(of) => self.test(Func::IsNotTrue, of),
            Expr::IsFalse(of) => self.test(Func::IsFalse, of),
            Expr::IsNotFalse(of) => self.test(Func::IsNotFalse, of),
            Expr::IsDistinctFrom(a, b) => self.comparison(Func::IsDistinctFrom, a, b, whole),
            Expr::IsNotDistinctFrom(a, b) => self.comparison(Func::IsNotDistinctFrom, a, b, whole),
            Expr::Case { operand, conditions, else_result, case_token: _, end_token: _ } => {
                self.engine_case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Expr::Cast { kind, expr, data_type, format: None } => {
                let term = self.scalar(expr)?;
                Ok(self.engine_cast(term, data_type, kind))
            }
            Expr::Subquery(query) => self.scalar_query(query),
            Expr::AnyOp { left, compare_op, right, is_some: _ } => {
                self.engine_quantified(left, compare_op, right, false, whole)
            }
            Expr::AllOp { left, compare_op, right } => {
                self.engine_quantified(left, compare_op, right, true, whole)
            }
            Expr::Tuple(items) => {
                let items = self.scalars(items)?;
                Ok(self.call(Func::Row, items))
            }
            Expr::Array(ast::Array { elem, named }) => {
                let pattern =
                    format!("{}[{}]", if *named { "ARRAY" } else { "" }, holes(elem.len()));
                let items = self.scalars(elem)?;
                // A cast around it gives its items their type.
                Ok(self.native(&pattern, Traits::CLINGS, Type::UNKNOWN, &items))
            }
            Expr::Collate { expr, collation } if !matches!(bare(expr), Expr::Value(v) if matches!(v.value, ast::Value::Number(..))) =>
            {
                let term = self.scalar(expr)?;
                Ok(self.collated(term, &parts(collation).into_iter().map(spelling).join(".")))
            }
            Expr::AtTimeZone { timestamp, time_zone } => {
                let sides = [self.scalar(timestamp)?, self.scalar(time_zone)?];
                let pattern = format!("{HOLE} AT TIME ZONE {HOLE}");
                Ok(self.native(&pattern, Traits::STRICT, Type::UNKNOWN, &sides))
            }
            Expr::Extract { field, expr, syntax: _ } => self.engine_extract(field, expr, whole),
            _ => self.keyword_call(whole),
        }
    }

    pub(super) fn scalars(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Vec<Term>> {
        exprs.into_iter().map(|expr| self.scalar(expr)).collect()
    }

    fn pattern_test(
        &mut self,
        name: &str,
        text: &'a Expr,
        pattern: &'a Expr,
        escape: Option<&'a Expr>,
    ) -> Result<Term> {
        let args = self.scalars([text, pattern].into_iter().chain(escape))?;
        Ok(match *args {
            [text, pattern] => self.operator(name, text, pattern),
            _ => {
                let pattern = format!("{HOLE} {name} {HOLE} ESCAPE {HOLE}");
                self.native(&pattern, Traits::empty(), Type::BOOLEAN, &args)
            }
        })
    }

    /// A row of PostgreSQL's with some NULL fields is neither NULL nor NOT NULL.
    fn null_test(&mut self, func: Func, of: &'a Expr) -> Result<Term> {
        let term = self.scalar(of)?;
        let is_scalar = |name: &str| {
            let known = ["json", "uuid", "time", "interval", "bytea", "inet", "xml"];
            name.ends_with(']') || known.iter().any(|known| name.to_lowercase().starts_with(known))
        };
        let may_be_row = match self.graph.type_table().detail(self.ty(term)) {
            Some(TypeDetail::Spelling(name)) => self.dialect == Postgres && !is_scalar(name),
            _ => self.ty(term).kind == TypeKind::Row,
        };
        if may_be_row {
            let pattern = format!("{HOLE} {}", func.stock_name().unwrap_or_default());
            return Ok(self.native(&pattern, Traits::empty(), Type::BOOLEAN, &[term]));
        }
        Ok(self.call(func, [term]))
    }

    fn scalar_query(&mut self, source: &'a ast::Query) -> Result<Term> {
        let term = self.sub_query(SubQueryKind::Scalar, source)?;
        let Form::SubQuery(_, query) = self.tree[term].form else { return Ok(term) };
        if self.dialect != Sqlite {
            return Ok(term);
        }
        // SQLite takes the first row, and leaves its collation behind.
        self.keep_first_row(query, source)?;
        let is_collated = self.ty(term).kind.is_character() && self.ty(term).has_detail();
        Ok(if is_collated { self.viewed_as(term, Type::UNKNOWN) } else { term })
    }

    /// `root.field[index]`
    fn engine_access(&mut self, root: &'a Expr, chain: &'a [AccessExpr]) -> Result<Term> {
        let (term, rest) = self.access_root(root, chain)?;
        let (mut pattern, mut args) = (format!("({HOLE})"), vec![term]);
        for step in rest {
            match step {
                AccessExpr::Dot(Expr::Identifier(name)) => {
                    pattern += &format!(".{}", spelling(name))
                }
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    pattern += &format!("[{HOLE}]");
                    args.push(self.scalar(index)?);
                }
                AccessExpr::Subscript(Subscript::Slice {
                    lower_bound,
                    upper_bound,
                    stride: None,
                }) => {
                    let [lower, upper] =
                        [lower_bound, upper_bound].map(|end| holes(end.iter().len()));
                    pattern += &format!("[{lower}:{upper}]");
                    args.extend(self.scalars(lower_bound.iter().chain(upper_bound))?);
                }
                _ => return Err(self.unsupported(step, "a method call, or a slice with a step,")),
            }
        }
        Ok(self.native(&pattern, Traits::empty(), Type::UNKNOWN, &args))
    }

    /// A field of a value whose type is not modelled.
    pub(in super::super) fn engine_field(&mut self, of: Term, name: &ast::Ident) -> Term {
        self.native(&format!("({HOLE}).{}", spelling(name)), Traits::empty(), Type::UNKNOWN, &[of])
    }

    fn engine_extract(&mut self, field: &DateTimeField, of: &'a Expr, at: At) -> Result<Term> {
        let field = match field {
            DateTimeField::Custom(name) => name.value.to_uppercase(),
            _ => field.to_string(),
        };
        if !field.chars().all(|c| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.unsupported(at, "this field of a date or time"));
        }
        let value = self.scalar(of)?;
        let ty = match self.dialect {
            // SQLite has no EXTRACT, so it means what it does in the standard.
            Sqlite => {
                let args = [self.flag(&field), self.as_datetime(value)];
                return Ok(self.call(Func::Extract, args));
            }
            DuckDb if matches!(&*field, "EPOCH" | "JULIAN") => Type::DOUBLE,
            DuckDb => Type::BIGINT,
            _ => self.own_result("extract", &[value]),
        };
        Ok(self.native(&format!("EXTRACT({field} FROM {HOLE})"), Traits::STRICT, ty, &[value]))
    }

    /// The functions that sqlparser reads apart, since they may have keywords among their arguments.
    fn keyword_call(&mut self, whole: &'a Expr) -> Result<Term> {
        let (name, args): (_, Vec<(String, &Expr)>) = match whole {
            Expr::Floor { expr, field } | Expr::Ceil { expr, field }
                if *field == CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) =>
            {
                let name = if matches!(whole, Expr::Floor { .. }) { "floor" } else { "ceil" };
                (name, vec![(String::new(), expr)])
            }
            Expr::Position { expr, r#in } => {
                ("position", vec![(String::new(), expr), (" IN ".into(), r#in)])
            }
            Expr::Substring { expr, substring_from, substring_for, special, shorthand } => {
                // SQLite has only the form with commas.
                let has_commas = *special || self.dialect == Sqlite && substring_from.is_some();
                let words = if has_commas { [", ", ", "] } else { [" FROM ", " FOR "] };
                let rest = words.into_iter().zip([substring_from, substring_for]);
                let rest = rest.filter_map(|(word, arg)| Some((word.into(), arg.as_deref()?)));
                let name = if *shorthand { "substr" } else { "substring" };
                (name, [(String::new(), &**expr)].into_iter().chain(rest).collect())
            }
            Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                let words = ["", " PLACING ", " FROM ", " FOR "].map(String::from);
                let args = [expr, overlay_what, overlay_from].into_iter().chain(overlay_for);
                ("overlay", words.into_iter().zip(args.map(|arg| &**arg)).collect())
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let side = trim_where.map_or(String::new(), |side| format!("{side} "));
                let mut args = match trim_what {
                    Some(what) => vec![(side, &**what), (" FROM ".into(), expr)],
                    None if side.is_empty() => vec![(side, &**expr)],
                    None => vec![(side + "FROM ", &**expr)],
                };
                args.extend(trim_characters.iter().flatten().map(|arg| (", ".into(), arg)));
                ("trim", args)
            }
            _ => return Err(self.unsupported(whole, super::super::function::feature(whole))),
        };
        let terms = self.scalars(args.iter().map(|arg| arg.1))?;
        if args.iter().all(|(word, _)| matches!(&**word, "" | ", ")) {
            return Ok(self.own_call(name, &terms));
        }
        let pattern = args.iter().map(|(word, _)| format!("{word}{HOLE}")).join("");
        let ty = self.own_result(name, &terms);
        Ok(self.native(&format!("{}({pattern})", name.to_uppercase()), Traits::empty(), ty, &terms))
    }

    /// The type of a call of the engine's own scalar function `name`.
    pub(super) fn own_result(&mut self, name: &str, args: &[Term]) -> Type {
        let gives = match self.facts().role(name) {
            Some(crate::plan::Role::Scalar(gives)) => gives,
            _ => Gives::Unknown,
        };
        self.result_type(gives, name, args)
    }
}

//! Casts, typed literals and intervals, as an engine means them.

use itertools::Itertools;
use sqlparser::ast::{self, CastKind, DataType, Expr};

use super::super::{At, Known, Resolver, bare, parts};
use crate::Result;
use crate::format::sql::syntax::spelling;
use crate::format::sql::tree::{Form, Has, Term};
use crate::plan::Dialect::{DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{Func, HOLE, TEXT, Traits, Type, TypeDetail, TypeKind, Value};

impl<'a> Resolver<'a> {
    /// `term` as a value of `ty`, which holds all its values.
    pub(in super::super) fn widened(&mut self, term: Term, ty: Type) -> Term {
        let own = self.ty(term);
        if own.is_alike(ty) || ty.is_undeclared() {
            return term;
        }
        match self.tree[term].form.clone() {
            Form::Literal(Value::Exact(number)) if ty.kind.is_exact() => {
                let scale = ty.scale().map_or(number.fractional_digit_count(), i64::from);
                self.literal(Value::Exact(number.with_scale(scale)), ty.with_nullable(false))
            }
            Form::Literal(real @ Value::Double(_)) if ty.has_free_scale() => {
                self.literal(real, ty.with_nullable(false))
            }
            _ => self.adapted(term, ty).unwrap_or_else(|| self.cast(term, ty)),
        }
    }

    pub(super) fn engine_cast(&mut self, term: Term, to: &DataType, kind: &CastKind) -> Term {
        let written = match to {
            DataType::Custom(name, sizes) if sizes.is_empty() => {
                parts(name).into_iter().map(spelling).join(".")
            }
            _ => to.to_string(),
        };
        let last = written.rsplit('.').next().unwrap_or_default().trim_matches('"');
        let mut named = self.graph.catalog().named_types.iter();
        let named = named.find(|(name, _)| name.eq_ignore_ascii_case(last)).map(|named| named.1);
        let declared = || self.dialect.declared_type(&written, self.graph.type_table_mut());
        let mut ty = named.unwrap_or_else(declared);
        let keyword = match kind {
            CastKind::Cast | CastKind::DoubleColon => "CAST",
            CastKind::TryCast | CastKind::SafeCast => "TRY_CAST",
        };
        // A domain has checks, and SQLite's casts give an affinity.
        if named.is_none()
            && keyword == "CAST"
            && self.dialect != Sqlite
            && let Some(exact) = self.exact_cast(term, ty)
        {
            return exact;
        }
        let keeps_collation = match self.graph.type_table().detail(self.ty(term)) {
            Some(TypeDetail::Collation(name)) => &**name != "citext",
            _ => self.tree.has(term, Has::COLLATE) || self.ty(term) == Type::UNKNOWN,
        };
        if ty.kind.is_character() && keeps_collation {
            ty = Type::UNKNOWN;
        }
        self.native(&format!("{keyword}({HOLE} AS {written})"), Traits::STRICT, ty, &[term])
    }

    /// The cast as a built-in term, if it is sure to keep the value.
    fn exact_cast(&mut self, term: Term, ty: Type) -> Option<Term> {
        let own = self.ty(term);
        if !ty.is_modelled() || !self.is_plain(term) {
            return None;
        } else if let Some(text) = self.written_string(term).filter(|_| ty == TEXT) {
            let text = Value::String(text.into());
            return (self.dialect != MySql).then(|| self.literal(text, TEXT));
        } else if self.written_string(term).is_some() {
            return self.adapted(term, ty);
        }
        let holds_all = match own.kind {
            TypeKind::Null => !ty.kind.is_character() || ty == TEXT,
            TypeKind::Varchar => ty == TEXT && self.dialect != MySql,
            // MySQL's quotients carry more digits than their type says, until they are cast.
            _ => {
                let common = self.dialect.common_type(own, ty);
                matches!(self.dialect, Postgres | DuckDb)
                    && common.is_some_and(|common| common.equals_sans_nullability(ty))
                    && (own.kind.is_exact() == ty.kind.is_exact())
                    && own.digits().0 - own.digits().1 <= ty.digits().0 - ty.digits().1
            }
        };
        holds_all.then(|| self.widened(term, ty))
    }

    /// `DATE '2020-01-31'` and its kin.
    pub(super) fn engine_typed_string(&mut self, literal: &ast::TypedString) -> Result<Term> {
        let ast::TypedString { data_type, value, uses_odbc_syntax: _ } = literal;
        let text = self.engine_value(value)?;
        match (self.dialect, data_type) {
            // SQLite has no such literals, so they mean what they do in the standard.
            (Sqlite, _) => self.typed_string(literal),
            (MySql, DataType::Date)
                if let Some(day) = self.adapted(text, Type::new(TypeKind::Date)) =>
            {
                Ok(day)
            }
            (MySql, DataType::Timestamp(..))
                if let Some(moment) = self.adapted(text, Type::standard(TypeKind::Timestamp)) =>
            {
                Ok(moment)
            }
            (MySql, _) => self.prefixed(&data_type.to_string(), text, &Known(value.span)),
            // Unlike a cast, these set no length.
            (_, DataType::Char(_) | DataType::Character(_) | DataType::Bit(_)) => {
                self.prefixed(&data_type.to_string(), text, &Known(value.span))
            }
            _ => Ok(self.engine_cast(text, data_type, &CastKind::Cast)),
        }
    }

    /// A string after a word that tells its type or its character set.
    pub(super) fn prefixed(&mut self, prefix: &str, text: Term, at: At) -> Result<Term> {
        let text = self.written_string(text).filter(|text| !text.contains(['\\', HOLE]));
        let text = text.ok_or_else(|| self.unsupported(at, "this kind of literal"))?;
        let literal = format!("{prefix} '{}'", text.replace('\'', "''"));
        Ok(self.native(&literal, Traits::empty(), Type::UNKNOWN, &[]))
    }

    pub(super) fn engine_interval(&mut self, interval: &'a ast::Interval, at: At) -> Result<Term> {
        let ast::Interval {
            value,
            leading_field,
            leading_precision: _,
            last_field,
            fractional_seconds_precision,
        } = interval;
        if self.dialect == Sqlite {
            return self.interval(interval, at);
        } else if last_field.is_some() || fractional_seconds_precision.is_some() {
            return Err(self.unsupported(at, "an interval of several fields"));
        }
        let (count, unit) = (self.scalar(value)?, leading_field.as_ref().map(ToString::to_string));
        let written = match (&self.tree[count].form, self.written_string(count), &unit) {
            (_, Some(text), None) => text.trim().split_once(' ').map(|(n, unit)| (n.into(), unit)),
            (_, Some(text), Some(unit)) => Some((text.to_owned(), &**unit)),
            (Form::Literal(number), _, Some(unit)) => {
                number.as_i64().map(|count| (count.to_string(), &**unit))
            }
            _ => None,
        };
        let whole = written.and_then(|(n, unit)| Self::whole_interval(n.parse().ok()?, unit));
        if let Some((length, ty)) = whole {
            return Ok(self.literal(length, ty));
        }
        let ty = unit.as_deref().and_then(|unit| Some(Self::whole_interval(1, unit)?.1));
        let ty = ty.unwrap_or(Type::new(TypeKind::IntervalDaySecond));
        let is_literal = matches!(bare(value), Expr::Value(_));
        let count_hole = if is_literal { HOLE.to_string() } else { format!("({HOLE})") };
        let pattern = ["INTERVAL", &count_hole].into_iter().chain(unit.as_deref()).join(" ");
        // In MySQL it is no value, but a part of the sum or call that it stands in.
        let traits = if self.dialect == MySql { Traits::CLINGS } else { Traits::empty() };
        Ok(self.native(&pattern, traits | Traits::STRICT, ty, &[count]))
    }

    /// A date or time of SQLite's, which is text, for the standard's syntax that SQLite lacks.
    pub(super) fn as_datetime(&mut self, term: Term) -> Term {
        let ty = match self.graph.type_table().detail(self.ty(term)) {
            _ if self.ty(term).kind.is_datetime() => return term,
            Some(TypeDetail::Spelling(name)) if name.eq_ignore_ascii_case("date") => {
                Type::new(TypeKind::Date)
            }
            _ => Type::standard(TypeKind::Timestamp),
        };
        self.tree.add(Form::TypedCall(Func::Cast), ty.with_nullable(true), vec![term])
    }
}

//! What an engine calls a result that has no alias.

use std::sync::Arc;

use sqlparser::ast::{self, Expr, TrimWhereField};

use super::{Resolver, bare, parts};
use crate::format::sql::tree::{Form, Term};
use crate::plan::{Dialect, TypeKind};

/// MySQL cuts a longer title off.
const MAX_TITLE: usize = 255;

impl Resolver<'_> {
    pub(super) fn title(&self, expr: &Expr, term: Term) -> Arc<str> {
        match (self.dialect, bare(expr), &self.tree[term].form) {
            (Dialect::Postgres, ..) => self.postgres_title(expr, term),
            (
                Dialect::DuckDb | Dialect::Sqlite,
                Expr::Identifier(_) | Expr::CompoundIdentifier(_),
                &Form::Column(id, position),
            ) if let Some(scope) = self.scopes.iter().find(|scope| scope.id == id) => {
                scope.columns[position].name.clone()
            }
            (Dialect::MySql, Expr::Value(value), _)
                if let Some(text) = value.value.clone().into_string() =>
            {
                text.into()
            }
            _ if let Some(name) = self.implied_name(expr) => name,
            _ => {
                let text = self.depth.walk(|| expr.to_string()).replace('\0', "");
                text[..text.floor_char_boundary(MAX_TITLE)].into()
            }
        }
    }

    fn postgres_title(&self, whole: &Expr, term: Term) -> Arc<str> {
        let mut expr = whole;
        while let Expr::Nested(inner)
        | Expr::Cast { expr: inner, .. }
        | Expr::Collate { expr: inner, .. } = expr
        {
            expr = inner;
        }
        let name = match (expr, &self.tree[term].form) {
            _ if let Some(name) = self.implied_name(expr) => return name,
            (Expr::Function(call), _) if let Some(name) = parts(&call.name).pop() => &name.value,
            (Expr::Subquery(_), &Form::SubQuery(_, query)) => &*self.tree[query].columns[0].name,
            (Expr::Exists { negated: false, .. }, _) => "exists",
            (Expr::Array(_), _) => "array",
            (Expr::Tuple(_), _) => "row",
            (Expr::Extract { .. }, _) => "extract",
            (Expr::Position { .. }, _) => "position",
            (Expr::Overlay { .. }, _) => "overlay",
            (Expr::Substring { shorthand: true, .. }, _) => "substr",
            (Expr::Substring { .. }, _) => "substring",
            (Expr::Trim { trim_where: Some(TrimWhereField::Leading), .. }, _) => "ltrim",
            (Expr::Trim { trim_where: Some(TrimWhereField::Trailing), .. }, _) => "rtrim",
            (Expr::Trim { .. }, _) => "btrim",
            (Expr::Ceil { .. }, _) => "ceil",
            (Expr::Floor { .. }, _) => "floor",
            (Expr::AtTimeZone { .. }, _) => "timezone",
            _ if let Expr::Cast { data_type, .. }
            | Expr::TypedString(ast::TypedString { data_type, .. }) = bare(whole) =>
            {
                return postgres_type_name(self.ty(term).kind, data_type).into();
            }
            (Expr::Case { .. }, _) => "case",
            (Expr::Interval(_), _) => "interval",
            _ => "?column?",
        };
        name.into()
    }
}

fn postgres_type_name(kind: TypeKind, written: &ast::DataType) -> String {
    let name = match kind {
        TypeKind::Boolean => "bool",
        TypeKind::SmallInt => "int2",
        TypeKind::Integer => "int4",
        TypeKind::BigInt => "int8",
        TypeKind::Decimal => "numeric",
        TypeKind::Real => "float4",
        TypeKind::Double => "float8",
        TypeKind::Char => "bpchar",
        _ => &written.to_string().to_lowercase().replace("character varying", "varchar"),
    };
    name.split([' ', '(', '[']).next().unwrap_or(name).rsplit('.').next().unwrap_or(name).into()
}

//! Values as SQL literals.

use itertools::Itertools;

use crate::eval::Datum;
use crate::plan::{Dialect, Field, Graph, Type};

pub(in crate::validate) fn tuple(row: &[Datum]) -> String {
    format!("({})", row.iter().map(literal).join(", "))
}

/// A literal that an INSERT converts to its column's type.
pub(in crate::validate) fn literal(value: &Datum) -> String {
    match value {
        Datum::Null => "NULL".into(),
        Datum::Bool(value) => if *value { "TRUE" } else { "FALSE" }.into(),
        Datum::Int(number) | Datum::Interval(number) => number.to_string(),
        Datum::Decimal(number) => number.to_plain_string(),
        Datum::Double(number) if number.is_nan() => "'NaN'".into(),
        Datum::Double(f64::INFINITY) => "'Infinity'".into(),
        Datum::Double(f64::NEG_INFINITY) => "'-Infinity'".into(),
        Datum::Double(number) => format!("{number:?}"),
        Datum::Text(text) => format!("'{}'", text.replace('\'', "''")),
        Datum::Bytes(bytes) => format!("X'{:02x}'", bytes.iter().format("")),
        Datum::Date(date) => format!("'{date}'"),
        Datum::Time(time) => format!("'{time}'"),
        Datum::Timestamp(point) => format!("'{} {}'", point.date(), point.time()),
        Datum::List(items) => format!("ARRAY[{}]", items.iter().map(literal).join(", ")),
    }
}

/// The same for a column of type `ty` in one dialect.
pub(super) fn typed_literal(graph: &Graph, value: &Datum, ty: Type, dialect: Dialect) -> String {
    use Dialect::{DuckDb, MySql, Postgres};
    match (value, dialect) {
        (Datum::Text(_), MySql) => literal(value).replace('\\', "\\\\"),
        (Datum::Bytes(bytes), Postgres) => format!("'\\x{:02x}'", bytes.iter().format("")),
        (Datum::Bytes(bytes), DuckDb) => {
            format!("'{}'", bytes.iter().map(|it| format!("\\x{it:02x}")).join(""))
        }
        (Datum::Interval(length), Postgres | DuckDb) => {
            format!(
                "'{length} {}'",
                if ty.kind.is_month_interval() { "months" } else { "milliseconds" }
            )
        }
        (Datum::List(items), Postgres | DuckDb) => {
            let types = graph.type_table();
            let fields = types.fields(ty);
            let part = |(at, item)| {
                let ty = fields
                    .as_ref()
                    .map_or(types.element(ty), |it| it.get(at).map(|it: &Field| it.ty));
                typed_literal(graph, item, ty.unwrap_or(Type::UNKNOWN), dialect)
            };
            let parts = items.iter().enumerate().map(part).join(", ");
            match fields {
                Some(_) => format!("ROW({parts})"),
                None if items.is_empty() && dialect == Postgres => "'{}'".into(),
                None => format!("ARRAY[{parts}]"),
            }
        }
        _ => literal(value),
    }
}

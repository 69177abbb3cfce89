//! A database as SQL statements.

use std::fmt::Display;
use std::sync::Arc;

use itertools::Itertools;
use sqlparser::keywords::ALL_KEYWORDS;

use crate::eval::{Database, Datum};
use crate::format::{Dialect, type_sql};
use crate::plan::{Graph, Table};

/// Statements that make `database` from nothing. Its tables have no schema, and all names are
/// quoted, as in the queries of a witness.
pub(super) fn setup(graph: &Graph, database: &Database, dialect: Dialect) -> String {
    create_tables(graph, database, dialect) + &inserts_into(database, last_name)
}

pub(super) fn create_tables(graph: &Graph, database: &Database, dialect: Dialect) -> String {
    let names = |table: &Table, columns: &[usize]| {
        columns.iter().map(|&column| quoted(&table.columns[column].name, '"')).join(", ")
    };
    let statement = |table: &Table| {
        let columns = table.columns.iter().map(|column| {
            let constraint = if column.ty.nullable { "" } else { " NOT NULL" };
            format!(
                "{} {}{constraint}",
                quoted(&column.name, '"'),
                type_sql(graph, column.ty, dialect)
            )
        });
        let keys = table
            .keys
            .iter()
            .map(|key| format!("UNIQUE ({})", names(table, &key.iter().collect_vec())));
        let references = table.foreign_keys.iter().filter_map(|key| {
            // A database wants the other table to exist already.
            let mut earlier =
                database.tables.iter().take_while_inclusive(|(other, _)| other.name != table.name);
            let (other, _) = earlier.find(|(other, _)| other.name == key.table)?;
            let (own, referenced) = (names(table, &key.columns), names(other, &key.referenced));
            Some(format!(
                "FOREIGN KEY ({own}) REFERENCES {} ({referenced})",
                last_name(&other.name)
            ))
        });
        format!(
            "CREATE TABLE {} ({});\n",
            last_name(&table.name),
            columns.chain(keys).chain(references).join(", ")
        )
    };
    database.tables.iter().map(|(table, _)| statement(table)).collect()
}

/// Statements that fill the tables of the user's own schema. Names are quoted only where they must
/// be, since a database may have changed the case of those that were declared bare.
pub(super) fn inserts(database: &Database) -> String {
    let part = |name: &Arc<str>| {
        let is_word = name.chars().all(|c| c.is_alphanumeric() || c == '_')
            && name.starts_with(char::is_alphabetic);
        let is_plain = is_word && !ALL_KEYWORDS.contains(&name.to_uppercase().as_str());
        if is_plain { name.to_string() } else { quoted(name, '"') }
    };
    inserts_into(database, |name| name.iter().map(part).join("."))
}

fn inserts_into(database: &Database, name: impl Fn(&[Arc<str>]) -> String) -> String {
    let mut script = String::new();
    for (table, rows) in &database.tables {
        // Foreign keys are checked at the end of each statement.
        for rows in rows.chunks(if database.refers_ahead(table, rows) { rows.len() } else { 1 }) {
            let rows = rows.iter().map(|row| tuple(row)).join(", ");
            script += &format!("INSERT INTO {} VALUES {rows};\n", name(&table.name));
        }
    }
    script
}

fn last_name(name: &[Arc<str>]) -> String {
    quoted(name.last().map_or("", |last| last), '"')
}

fn quoted(text: impl Display, mark: char) -> String {
    format!("{mark}{}{mark}", text.to_string().replace(mark, &format!("{mark}{mark}")))
}

pub(super) fn tuple(row: &[Datum]) -> String {
    format!("({})", row.iter().map(literal).join(", "))
}

/// A literal that an INSERT converts to its column's type.
pub(super) fn literal(value: &Datum) -> String {
    match value {
        Datum::Null => "NULL".into(),
        Datum::Bool(value) => if *value { "TRUE" } else { "FALSE" }.into(),
        Datum::Int(number) | Datum::Interval(number) => number.to_string(),
        Datum::Decimal(number) => number.to_plain_string(),
        Datum::Double(number) if number.is_nan() => "'NaN'".into(),
        Datum::Double(number) => format!("{number:?}"),
        Datum::Text(text) => quoted(text, '\''),
        Datum::Bytes(bytes) => format!("X'{:02x}'", bytes.iter().format("")),
        Datum::Date(date) => quoted(date, '\''),
        Datum::Time(time) => quoted(time, '\''),
        Datum::Timestamp(point) => format!("'{} {}'", point.date(), point.time()),
        Datum::List(items) => format!("ARRAY[{}]", items.iter().map(literal).join(", ")),
    }
}

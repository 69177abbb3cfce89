//! A counterexample, written for people and for databases.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::Difference;
use super::pair::{Mismatch, Pair};
use crate::eval::{Database, Datum, Input, Tuple};
use crate::plan::{Graph, Table};

/// A database on which a rewritten plan differs from its original.
///
/// In each pair of texts, the first is of the original and the second of the rewritten plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Witness {
    /// How the plans differ.
    pub kind: Difference,
    /// The same in a sentence.
    pub summary: String,
    /// `CREATE TABLE` statements for the tables involved.
    pub schema: String,
    /// The rows, as `INSERT` statements with plain literals. Empty for an empty database.
    pub inserts: String,
    /// The values of dynamic parameters and of outer rows, such as `?0 = 1`.
    pub bindings: Vec<String>,
    /// The plans, as plan text.
    pub plans: [String; 2],
    /// The plans as SQL queries, where they can be written so.
    pub queries: Option<[String; 2]>,
    /// The results, a row on each line, or an error's message.
    pub results: [String; 2],
}

impl Witness {
    pub(super) fn new(pair: &Pair<'_>, database: &Database, mismatch: Option<&Mismatch>) -> Self {
        let kind = mismatch.map_or(Difference::Type, |mismatch| mismatch.kind);
        let summary = match kind {
            Difference::Order => "the rewritten plan may give its rows in the wrong order",
            Difference::Error => "the rewritten plan fails where the original does not",
            Difference::Volatile => {
                "the rewritten plan repeats a volatile call, and the calls can disagree"
            }
            _ if mismatch.is_some_and(|mismatch| mismatch.forced) => "the results differ",
            _ => "the rewritten plan may give a result that the original rules out",
        };
        let results =
            mismatch.map_or_else(Default::default, |Mismatch { expected, actual, .. }| {
                [
                    rows_text(expected),
                    actual.as_ref().map_or_else(
                        |failure| format!("error: {failure}\n"),
                        |rows| rows_text(rows),
                    ),
                ]
            });
        let tables = || database.tables.iter();
        let inserts = tables().flat_map(|(table, rows)| {
            rows.iter().map(|row| {
                format!("INSERT INTO {} VALUES {};\n", table_name(&table.name), row_text(row))
            })
        });
        let bindings = database.inputs.iter().map(|(input, _, value)| match input {
            Input::Parameter(index) => format!("?{index} = {}", literal(value)),
            Input::Variable(variable) => format!("{variable} = {}", literal(value)),
        });
        let plan = |side: usize| {
            pair.graphs[side]
                .plan_text(pair.sides[side].root)
                .unwrap_or_else(|error| format!("{error}\n"))
        };
        Self {
            kind,
            summary: summary.into(),
            schema: tables()
                .map(|(table, _)| create_table(pair.graphs[0], table, database))
                .collect(),
            inserts: inserts.collect(),
            bindings: bindings.collect(),
            plans: [0, 1].map(plan),
            queries: None,
            results,
        }
    }

    /// The witness of a rewrite of `plan` whose result is no plan at all.
    pub(super) fn of_malformed(plan: String, fault: String) -> Self {
        let (schema, inserts, bindings, queries, results) = Default::default();
        let plans = [plan, String::new()];
        Self {
            kind: Difference::Error,
            summary: fault,
            schema,
            inserts,
            bindings,
            plans,
            queries,
            results,
        }
    }

    pub(super) fn of_type(self, fault: String) -> Self {
        Self { kind: Difference::Type, summary: fault, ..self }
    }

    /// One SQL script that creates the database and runs both queries.
    pub fn script(&self) -> String {
        let mut script = format!("{}{}", self.schema, self.inserts);
        script.extend(self.bindings.iter().map(|binding| comment(binding)));
        for (side, title) in TITLES.iter().enumerate() {
            script += &format!("\n{}", comment(&format!("The {title}:")));
            script += &match &self.queries {
                Some(queries) => format!("{};\n", queries[side].trim_end()),
                None => comment(&self.plans[side]),
            };
            script += &comment(&self.results[side]);
        }
        script
    }
}

const TITLES: [&str; 2] = ["original", "rewritten plan"];

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indented = |text: &str| text.lines().map(|line| format!("  {line}\n")).join("");
        for (side, title) in TITLES.iter().enumerate() {
            writeln!(f, "The {title}:\n{}", indented(&self.plans[side]))?;
        }
        write!(f, "To reproduce it:\n{}", indented(&self.script()).replace("\n  \n", "\n\n"))
    }
}

fn comment(text: &str) -> String {
    text.split_terminator(['\n', '\r']).map(|line| format!("-- {line}\n")).collect()
}

fn rows_text(rows: &[Tuple]) -> String {
    if rows.is_empty() {
        "no rows\n".into()
    } else {
        rows.iter().map(|row| row_text(row) + "\n").collect()
    }
}

fn row_text(row: &[Datum]) -> String {
    format!("({})", row.iter().map(literal).join(", "))
}

fn quoted(text: impl fmt::Display) -> String {
    format!("'{}'", text.to_string().replace('\'', "''"))
}

fn literal(value: &Datum) -> String {
    match value {
        Datum::Null => "NULL".into(),
        Datum::Bool(value) => if *value { "TRUE" } else { "FALSE" }.into(),
        Datum::Int(number) | Datum::Interval(number) => number.to_string(),
        Datum::Decimal(number) => number.to_plain_string(),
        Datum::Double(number) => format!("{number:?}"),
        Datum::Text(text) => quoted(text),
        Datum::Bytes(bytes) => format!("X'{:02x}'", bytes.iter().format("")),
        Datum::Date(date) => quoted(date),
        Datum::Time(time) => quoted(time),
        Datum::Timestamp(point) => quoted(format!("{} {}", point.date(), point.time())),
        Datum::List(items) => format!("ARRAY[{}]", items.iter().map(literal).join(", ")),
    }
}

fn identifier(name: &str) -> String {
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && name.starts_with(char::is_alphabetic);
    if plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

fn table_name(name: &[Arc<str>]) -> String {
    name.iter().map(|part| identifier(part)).join(".")
}

fn create_table(graph: &Graph, table: &Table, database: &Database) -> String {
    let names = |table: &Table, columns: &[usize]| {
        columns.iter().map(|&c| identifier(&table.columns[c].name)).join(", ")
    };
    let columns = table
        .columns
        .iter()
        .map(|column| format!("{} {}", identifier(&column.name), graph.type_text(column.ty)));
    let keys = table
        .keys
        .iter()
        .map(|key| format!("UNIQUE ({})", names(table, &key.iter().collect_vec())));
    let references = table.foreign_keys.iter().filter_map(|key| {
        let (other, _) = database.tables.iter().find(|(other, _)| other.name == key.table)?;
        let (own, referenced) = (names(table, &key.columns), names(other, &key.referenced));
        Some(format!("FOREIGN KEY ({own}) REFERENCES {} ({referenced})", table_name(&other.name)))
    });
    format!(
        "CREATE TABLE {} ({});\n",
        table_name(&table.name),
        columns.chain(keys).chain(references).join(", ")
    )
}

//! A database as SQL statements.

mod literal;
mod tables;

use std::sync::Arc;

use itertools::Itertools;

use self::literal::typed_literal;
pub(super) use self::literal::{literal, tuple};
use super::constraints::{Constraints, insertion_order};
use crate::eval::{Database, Tuple};
use crate::plan::{Dialect, Filling, Graph, Table};

pub(super) struct Script<'a> {
    pub graph: &'a Graph,
    pub database: &'a Database,
    pub constraints: &'a Constraints,
    pub dialect: Dialect,
}

impl Script<'_> {
    /// Statements that make the database from nothing. All names are quoted, as in the queries of a
    /// witness.
    pub fn setup(&self) -> String {
        let is_computed = |table: &Arc<Table>, column| self.formula(table, column).is_some();
        self.create_tables()
            + &self.inserts_into(self.dialect, |table| self.name(&table.name), is_computed, false)
    }

    /// Statements that fill the tables of the user's own schema. Names are quoted only where they
    /// must be, since a database may have changed the case of those that were declared bare.
    pub fn inserts(&self) -> String {
        let own = self.graph.catalog().dialect;
        let dialect = if own.is_engine() { own } else { self.dialect };
        let part = |name: &Arc<str>| match own.quoted_if_needed(name) {
            bare if *bare == **name => bare,
            _ => dialect.quoted(name),
        };
        let is_computed = |table: &Arc<Table>, column| filling(table, column) == Filling::Computed;
        self.inserts_into(dialect, |table| table.name.iter().map(part).join("."), is_computed, true)
    }

    /// Whether tables need their schemas' names, since two have the same last name.
    pub fn names_schemas(&self) -> bool {
        let names = self.database.tables.iter().filter_map(|(table, _)| table.name.last());
        !names.map(|name| name.to_lowercase()).all_unique()
    }

    fn name(&self, name: &[Arc<str>]) -> String {
        let start = if self.names_schemas() { 0 } else { name.len().saturating_sub(1) };
        name[start..].iter().map(|part| self.dialect.quoted(part)).join(".")
    }

    fn inserts_into(
        &self,
        dialect: Dialect,
        name: impl Fn(&Table) -> String,
        is_computed: impl Fn(&Arc<Table>, usize) -> bool,
        has_identities: bool,
    ) -> String {
        let insert = |table: &Arc<Table>, rows: &[Tuple]| {
            let given =
                (0..table.columns.len()).filter(|&at| !is_computed(table, at)).collect_vec();
            let mut head = format!("INSERT INTO {}", name(table));
            if given.is_empty() && dialect != Dialect::MySql {
                return head + " DEFAULT VALUES";
            } else if given.len() < table.columns.len() {
                let names = given.iter().map(|&at| dialect.quoted(&table.columns[at].name));
                head += &format!(" ({})", names.format(", "));
            }
            if has_identities
                && given.iter().any(|&at| filling(table, at) == Filling::CountedAlways)
            {
                head += " OVERRIDING SYSTEM VALUE";
            }
            let cell = |row: &Tuple, at: usize| {
                typed_literal(self.graph, &row[at], table.columns[at].ty, dialect)
            };
            let tuples = rows
                .iter()
                .map(|row| format!("({})", given.iter().map(|&at| cell(row, at)).format(", ")));
            format!("{head} VALUES {}", tuples.format(", "))
        };
        let tables = &self.database.tables;
        if let Some(order) = insertion_order(self.database, true) {
            let statement = |(table, row): (usize, usize)| {
                insert(&tables[table].0, &tables[table].1[row..=row]) + ";\n"
            };
            return order.into_iter().map(statement).collect();
        }
        // The references form a cycle, so they can only be checked once all rows are there.
        let filled = tables.iter().filter(|(_, rows)| !rows.is_empty());
        let mut statements = filled.map(|(table, rows)| insert(table, rows)).collect_vec();
        let all = statements.iter().map(|statement| format!("{statement};\n")).join("");
        match dialect {
            Dialect::MySql => {
                format!("SET FOREIGN_KEY_CHECKS = 0;\n{all}SET FOREIGN_KEY_CHECKS = 1;\n")
            }
            // The others check at the end of each statement.
            _ if statements.len() == 1 => all,
            Dialect::Sqlite => format!("BEGIN;\nPRAGMA defer_foreign_keys = ON;\n{all}COMMIT;\n"),
            Dialect::Postgres => {
                let last = statements.pop().expect("a cycle has a row");
                let parts = statements
                    .iter()
                    .zip(1..)
                    .map(|(it, number)| format!("insert_{number} AS ({it})"));
                format!("WITH {}\n{last};\n", parts.format(",\n  "))
            }
            _ => all,
        }
    }
}

fn filling(table: &Table, column: usize) -> Filling {
    table.definition.columns.get(column).map_or(Filling::Given, |column| column.filling)
}

//! The statements that make a witness's tables.

use std::sync::Arc;

use itertools::Itertools;

use super::Script;
use crate::format::type_sql;
use crate::plan::{Columns, Dialect, ForeignKey, KeyTerm, Table, Type, TypeKind, Uniqueness};

impl Script<'_> {
    pub fn create_tables(&self) -> String {
        let tables = || self.database.tables.iter().map(|(table, _)| table);
        let schemas =
            tables().filter(|_| self.names_schemas()).filter_map(|it| self.create_schema(it));
        let needed =
            tables().filter(|_| self.is_at_home()).flat_map(|it| &it.definition.prerequisites);
        let mut statements = schemas.chain(needed.map(|it| it.to_string())).unique().collect_vec();
        let mut later = Vec::new();
        for (index, table) in tables().enumerate() {
            statements.push(self.create_table(index, table, &mut later));
        }
        statements.into_iter().chain(later).map(|statement| statement + ";\n").collect()
    }

    /// Whether the schema's own SQL can stand in the script.
    fn is_at_home(&self) -> bool {
        self.graph.catalog().dialect == self.dialect
    }

    fn create_schema(&self, table: &Table) -> Option<String> {
        let schema = table.name.iter().rev().nth(1)?;
        let name = self.dialect.quoted(schema);
        match self.dialect {
            Dialect::Sqlite => {
                (&**schema != "main").then(|| format!("ATTACH ':memory:' AS {name}"))
            }
            _ => Some(format!("CREATE SCHEMA IF NOT EXISTS {name}")),
        }
    }

    /// What the script computes a column as. A formula that cannot be evaluated may need a function
    /// that an empty database lacks, and the witness does not depend on it.
    pub(super) fn formula(&self, table: &Arc<Table>, column: usize) -> Option<Arc<str>> {
        let (rules, rows) =
            (self.constraints.of(self.graph, table), self.database.rows(&table.name)?);
        let (_, formula) = rules.generated.iter().find(|(own, _)| *own == column)?;
        let is_known = !rows.is_empty() && formula.is_known(rows);
        (is_known && self.is_at_home() && self.dialect.is_engine()).then(|| formula.text.clone())
    }

    fn column(&self, table: &Arc<Table>, at: usize) -> String {
        let (column, dialect) = (&table.columns[at], self.dialect);
        let declared =
            table.definition.columns.get(at).filter(|_| self.is_at_home() && dialect.is_engine());
        let formula = self.formula(table, at);
        let ty = match declared {
            Some(own)
                if own.written.is_empty() && formula.is_none() && dialect == Dialect::DuckDb =>
            {
                "INTEGER".into()
            }
            Some(own) => own.written.to_string(),
            None => self.translated_type(column.ty),
        };
        let collation =
            declared.and_then(|own| own.collation.as_ref()).map(|name| format!("COLLATE {name}"));
        let storage = if dialect == Dialect::Postgres { "STORED" } else { "VIRTUAL" };
        // Not every engine lets a generated column be NOT NULL.
        let constraint = match formula {
            Some(formula) => Some(format!("GENERATED ALWAYS AS ({formula}) {storage}")),
            None => (!column.ty.nullable).then(|| "NOT NULL".into()),
        };
        let parts = [Some(dialect.quoted(&column.name)), Some(ty), collation, constraint];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).join(" ")
    }

    /// MySQL's types in a cast are not those of a column.
    fn translated_type(&self, ty: Type) -> String {
        use TypeKind::{Boolean, Real};
        match ty.kind {
            kind if self.dialect != Dialect::MySql || kind == Real => {
                type_sql(self.graph, ty, self.dialect)
            }
            kind if kind.is_integer() || kind == Boolean => kind.name().into(),
            kind if kind.is_character() => {
                format!("VARCHAR({}) COLLATE utf8mb4_bin", ty.precision().unwrap_or(255))
            }
            _ => type_sql(self.graph, ty, self.dialect),
        }
    }

    fn names(&self, table: &Table, columns: impl IntoIterator<Item = usize>) -> String {
        columns.into_iter().map(|at| self.dialect.quoted(&table.columns[at].name)).join(", ")
    }

    /// Adds what has to wait until all tables exist to `later`.
    fn create_table(&self, index: usize, table: &Arc<Table>, later: &mut Vec<String>) -> String {
        let (name, rules) = (self.name(&table.name), self.constraints.of(self.graph, table));
        let rows = &self.database.tables[index].1;
        let mut parts = (0..table.columns.len()).map(|at| self.column(table, at)).collect_vec();
        for (columns, nulls_are_equal) in table.unique_columns() {
            let says_so =
                nulls_are_equal && matches!(self.dialect, Dialect::Postgres | Dialect::Standard);
            let nulls = if says_so { " NULLS NOT DISTINCT" } else { "" };
            parts.push(format!("UNIQUE{nulls} ({})", self.names(table, columns.iter())));
        }
        let is_indexed =
            self.is_at_home() && matches!(self.dialect, Dialect::Postgres | Dialect::Sqlite);
        for (key, number) in rules.unique.iter().zip(1..).filter(|_| is_indexed && rows.len() > 1) {
            if key.declared.plain_columns().is_none() && !self.names_schemas() {
                later.push(self.create_index(table, &key.declared, number));
            }
        }
        let heirs = self
            .database
            .tables
            .iter()
            .filter(|(it, _)| it.definition.parents.contains(&table.name));
        let heirs = heirs
            .map(|(heir, _)| format!("ALTER TABLE {} INHERIT {name}", self.name(&heir.name)))
            .collect_vec();
        let reach = if heirs.is_empty() { "" } else { " NO INHERIT" };
        let checks = rules.checks.iter().filter(|_| self.is_at_home() && !rows.is_empty());
        parts.extend(checks.map(|check| format!("CHECK {}{reach}", check.text)));
        later.extend(heirs);
        for key in table.references() {
            let target = self.database.tables.iter().position(|(other, _)| other.name == key.table);
            match (target, target.and_then(|target| self.reference(table, key, target))) {
                (Some(target), Some(text))
                    if target <= index || self.dialect == Dialect::Sqlite =>
                {
                    parts.push(text)
                }
                (_, Some(text)) if self.dialect != Dialect::DuckDb => {
                    later.push(format!("ALTER TABLE {name} ADD {text}"))
                }
                _ => {}
            }
        }
        format!("CREATE TABLE {name} ({})", parts.join(", "))
    }

    fn create_index(&self, table: &Table, unique: &Uniqueness, number: usize) -> String {
        let terms = unique.terms.iter().map(|term| match term {
            KeyTerm::Column(at, None) => self.names(table, [*at]),
            KeyTerm::Column(at, Some(name)) => {
                format!("{} COLLATE {name}", self.names(table, [*at]))
            }
            KeyTerm::Expression(text) => text.to_string(),
        });
        let name = self.dialect.quoted(&format!("{}_unique_{number}", table.name.join("_")));
        let filter =
            unique.filter.as_ref().map_or(String::new(), |filter| format!(" WHERE {filter}"));
        format!(
            "CREATE UNIQUE INDEX {name} ON {} ({}){filter}",
            self.name(&table.name),
            terms.format(", ")
        )
    }

    /// The foreign key, if an engine can declare it between the tables of the script.
    fn reference(&self, table: &Table, key: &ForeignKey, target: usize) -> Option<String> {
        let other = &self.database.tables[target].0;
        let wanted: Columns = key.referenced.iter().copied().collect();
        let is_unique = other.unique_columns().iter().any(|(columns, _)| *columns == wanted);
        let is_beside = !self.names_schemas()
            || matches!(self.dialect, Dialect::Postgres | Dialect::MySql | Dialect::Standard);
        // The target's columns come in the order of its index.
        let pairs = key.referenced.iter().copied().zip(key.columns.iter().copied()).sorted();
        let (referenced, own): (Vec<_>, Vec<_>) = pairs.unzip();
        (is_unique && is_beside).then(|| {
            let (own, referenced) = (self.names(table, own), self.names(other, referenced));
            format!("FOREIGN KEY ({own}) REFERENCES {} ({referenced})", self.name(&other.name))
        })
    }
}

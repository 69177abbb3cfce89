//! Schemas: the statements that declare and change tables, written by hand or dumped.
//!
//! | files | job |
//! |---|---|
//! | `dump`, `tokens`, `snippet` | from text to tokens, and back for the SQL that is kept as text |
//! | `types`, `declared` | Calcite's type for a name; the engine's, with domains and enumerations |
//! | `column`, `constraint`, `options`, `partition` | the parts of a table's definition |
//! | `table`, `relations` | one table as it stands so far; all of them, and the views, by name |
//! | `statement`; `create`, `alter`, `function` | telling statements apart; carrying them out |
//! | `settle` | making the catalog, once nothing more can change |
//! | `reread` | a catalog for another dialect than it was read in |

mod alter;
mod column;
mod constraint;
mod create;
mod declared;
mod dump;
mod function;
mod options;
mod partition;
mod relations;
mod reread;
mod settle;
mod snippet;
mod statement;
mod table;
#[cfg(test)]
mod tests;
mod tokens;
mod types;

use itertools::Itertools;
use sqlparser::tokenizer::Token;

use self::function::Routine;
use self::relations::Relations;
pub(super) use self::reread::for_engine;
use self::tokens::Tokens;
use self::types::Types;
use crate::plan::{Catalog, Dialect, Type, TypeTable};
use crate::util::{HashMap, IndexSet};
use crate::{Result, Source};

/// Reads the tables, views and functions of a schema.
///
/// The output of `pg_dump`, `mysqldump` or SQLite's `.dump` is read in that engine's dialect, and
/// any other text as standard SQL; [`Catalog::dialect`] says which. Statements that do not matter
/// to plans are skipped, with a notice in [`Catalog::warnings`].
///
/// ```
/// let catalog = hepegg::format::read_schema(
///     "CREATE TABLE shop.item (id INTEGER PRIMARY KEY, price DECIMAL(7, 2)) WITH (row_count = 50)",
/// )?;
/// assert_eq!(catalog.table(&["ITEM"]).unwrap().row_count, Some(50.0));
/// # Ok::<(), hepegg::Error>(())
/// ```
pub fn read_schema(source: impl Into<Source>) -> Result<Catalog> {
    read(&source.into(), None)
}

/// As [`read_schema`], for the SQL of `dialect`: its declarations mean what that engine enforces.
pub fn read_schema_as(source: impl Into<Source>, dialect: Dialect) -> Result<Catalog> {
    read(&source.into(), Some(dialect))
}

fn read(source: &Source, given: Option<Dialect>) -> Result<Catalog> {
    let origin = dump::origin(source.text());
    let dialect = given.or(origin).unwrap_or_default();
    let has_engine_clause = source.text().contains(") ENGINE=").then_some(Dialect::MySql);
    let mut tokens = Tokens::new(source, dialect, origin.or(has_engine_clause).unwrap_or(dialect))?;
    let mut schema = Schema::default();
    schema.types.is_postgres_dump = origin == Some(Dialect::Postgres);
    while !tokens.at_end() {
        if !tokens.take_token(&Token::SemiColon) {
            schema.read_statement(&mut tokens)?;
        }
    }
    Ok(Catalog { source: Some(source.clone()), ..schema.finish(&tokens)? })
}

/// Reads a type on its own, as in a cast. It is NOT NULL.
pub(super) fn read_type(text: &str, table: &mut TypeTable) -> Result<Type> {
    let source = Source::from(text);
    let mut tokens = Tokens::new(&source, Dialect::Standard, Dialect::Standard)?;
    let mut types = Types::new(std::mem::take(table));
    let ty = types.read(&mut tokens);
    *table = types.table;
    if ty.is_ok() && !tokens.at_end() { Err(tokens.expected("the end of the type")) } else { ty }
}

#[derive(Default)]
struct Schema {
    relations: Relations,
    routines: Vec<Routine>,
    types: Types,
    /// The collation that MySQL gives tables which name none.
    database_collation: Option<String>,
    /// Whether any table has an heir or a partition, so that changes have to look for them.
    has_inheritance: bool,
    /// For each function or procedure, by its name in lower case, whether a call may change a table.
    changes_tables: HashMap<String, bool>,
    skipped: usize,
    skipped_kinds: IndexSet<String>,
    /// The invisible columns, which were left out.
    hidden: Vec<String>,
}

impl Schema {
    fn notice(&self, tokens: &Tokens) -> Option<String> {
        let skipped = (self.skipped > 0).then(|| {
            let plural = if self.skipped == 1 { "" } else { "s" };
            let more = (self.skipped_kinds.len() > 6).then_some("...");
            let kinds =
                self.skipped_kinds.iter().take(6).map(String::as_str).chain(more).join(", ");
            format!("skipped {} statement{plural} ({kinds})", self.skipped)
        });
        // An engine's own types are no news to its users.
        let opaque = (!self.types.opaque.is_empty() && !tokens.dialect.is_engine()).then(|| {
            format!("values of unknown types are opaque ({})", self.types.opaque.iter().join(", "))
        });
        let hidden = (!self.hidden.is_empty())
            .then(|| format!("invisible columns are left out ({})", self.hidden.join(", ")));
        let parts = skipped.into_iter().chain(opaque).chain(hidden).join("; ");
        (!parts.is_empty()).then(|| format!("{}: {parts}", tokens.source.name()))
    }
}

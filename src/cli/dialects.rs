//! The dialects that are read and written, of which the command line may name either or both.

use hepegg::format::{Dialect, read_schema, read_schema_as};
use hepegg::plan::Catalog;
use hepegg::{Result, Source};

#[derive(Clone, Copy, Default, clap::Args)]
pub struct DialectArgs {
    /// Whose SQL a query and its schema are: standard, postgres, duckdb, mysql or sqlite
    /// [default: that of --dialect, or of a dump's header, or else standard]
    #[arg(long, value_name = "DIALECT")]
    input_dialect: Option<Dialect>,
    /// Whose SQL is written [default: that which is read]
    #[arg(long, value_name = "DIALECT")]
    dialect: Option<Dialect>,
}

impl DialectArgs {
    pub fn input(self) -> Option<Dialect> {
        self.input_dialect.or(self.dialect)
    }

    /// The dialect in which to write SQL for a plan over `catalog`.
    pub fn output(self, catalog: &Catalog) -> Dialect {
        self.dialect.or(self.input_dialect).unwrap_or(catalog.dialect)
    }

    pub fn read_schema(self, source: impl Into<Source>) -> Result<Catalog> {
        match self.input() {
            Some(dialect) => read_schema_as(source, dialect),
            None => read_schema(source),
        }
    }
}

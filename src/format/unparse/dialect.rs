//! The dialects that SQL is written in.

use std::str::FromStr;

use crate::{Error, Result};

/// Whose SQL a plan is written as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Standard SQL, as Calcite reads it.
    #[default]
    Standard,
    /// DuckDB's.
    DuckDb,
    /// PostgreSQL's.
    Postgres,
    /// SQLite's, from version 3.39, with dates and times as ISO 8601 text.
    Sqlite,
}

impl Dialect {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Standard => "standard SQL",
            Self::DuckDb => "DuckDB's SQL",
            Self::Postgres => "PostgreSQL's SQL",
            Self::Sqlite => "SQLite's SQL",
        }
    }
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "standard" => Ok(Self::Standard),
            "duckdb" => Ok(Self::DuckDb),
            "postgres" | "postgresql" => Ok(Self::Postgres),
            "sqlite" => Ok(Self::Sqlite),
            _ => Err(Error::input(format!("unknown dialect `{name}`"))
                .with_help("choose standard, duckdb, postgres or sqlite")),
        }
    }
}

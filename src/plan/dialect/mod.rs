//! Whose meaning a plan has: Calcite's, or a database engine's.
//!
//! A built-in [`Func`](super::Func) means the same in every dialect. What an engine does otherwise
//! is a [native call](super::Native), so a rule needs to know little of engines. Each engine has
//! one file of facts here, and `typing` draws the conclusions.

mod duckdb;
mod facts;
mod mysql;
mod postgres;
mod sqlite;
mod typing;

use std::str::FromStr;

pub(crate) use self::facts::{Facts, Gives, Role};
pub(crate) use self::typing::{HUGE_INTEGER, NUMBER, TEXT};
use crate::{Error, Result};

/// Whose SQL a query is read or written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Standard SQL, as Calcite understands it.
    #[default]
    Standard,
    /// DuckDB's.
    DuckDb,
    /// PostgreSQL's.
    Postgres,
    /// SQLite's, from version 3.39, with dates and times as ISO 8601 text.
    Sqlite,
    /// MySQL's, from version 8, and MariaDB's.
    MySql,
}

impl Dialect {
    /// Whether it is a database engine's, and not Calcite's.
    #[inline]
    pub fn is_engine(self) -> bool {
        self != Self::Standard
    }

    /// The name that options and plan JSON use.
    pub fn name(self) -> &'static str {
        self.facts().map_or("standard", |facts| facts.name)
    }

    /// What messages call it.
    pub(crate) fn title(self) -> &'static str {
        self.facts().map_or("standard SQL", |facts| facts.title)
    }

    pub(crate) fn facts(self) -> Option<&'static Facts> {
        match self {
            Self::Standard => None,
            Self::DuckDb => Some(&duckdb::FACTS),
            Self::Postgres => Some(&postgres::FACTS),
            Self::Sqlite => Some(&sqlite::FACTS),
            Self::MySql => Some(&mysql::FACTS),
        }
    }
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "standard" | "calcite" => Self::Standard,
            "postgres" | "postgresql" => Self::Postgres,
            "duckdb" => Self::DuckDb,
            "mysql" | "mariadb" => Self::MySql,
            "sqlite" => Self::Sqlite,
            _ => {
                return Err(Error::input(format!("unknown dialect `{name}`"))
                    .with_help("choose standard, postgres, duckdb, mysql or sqlite"));
            }
        })
    }
}

//! Reading and writing plans and schemas.
//!
//! | what | is read by | is written by |
//! |---|---|---|
//! | Calcite's plan text | [`Reader`] | [`Plan::to_text`](crate::Plan::to_text) |
//! | Calcite's plan JSON | [`Reader`] | [`to_json`] |
//! | a SQL query | [`Reader`], in an [`InputDialect`] | [`to_sql`], in a [`Dialect`] |
//! | a schema and its statistics | [`read_schema`], [`read_statistics`] | |
//!
//! Readers take a string, or a [`Source`](crate::Source) to give errors a file's name. Input past
//! a limit on size or nesting is an error, and no input overflows the stack.

mod draft;
mod json;
mod limits;
mod reader;
#[cfg(feature = "sql")]
mod schema;
mod spelling;
#[cfg(feature = "sql")]
mod sql;
#[cfg(feature = "sql")]
mod sql_tokens;
mod statistics;
mod text;
mod undeclared;
#[cfg(feature = "sql")]
mod unparse;
mod wrapping;

pub use json::to_json;
pub use reader::Reader;
#[cfg(feature = "sql")]
pub use schema::{read_schema, read_schema_as};
#[cfg(feature = "sql")]
pub use sql::SAMPLE_SCHEMA;
pub use statistics::read_statistics;
#[cfg(feature = "sql")]
pub use unparse::to_sql;
#[cfg(feature = "sql")]
pub(crate) use unparse::{standalone_sql, type_sql};

pub use crate::plan::{Dialect, Dialect as InputDialect};

//! Reading and writing plans and schemas.

mod draft;
mod json;
mod limits;
mod reader;
mod schema;
mod spelling;
mod sql;
mod sql_tokens;
mod statistics;
mod text;
mod unparse;

pub use json::to_json;
pub use reader::Reader;
pub use schema::read_schema;
pub use sql::{InputDialect, SAMPLE_SCHEMA};
pub use statistics::read_statistics;
pub use unparse::{Dialect, to_sql};
pub(crate) use unparse::{standalone_sql, type_sql};

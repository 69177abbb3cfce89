//! Reading and writing plans and schemas.

mod draft;
mod reader;
mod schema;
mod text;

pub use reader::Reader;
pub use schema::read_schema;

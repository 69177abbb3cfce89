//! Reading and writing plans and schemas.

mod schema;

pub use schema::read_schema;

//! What the targets share.

use std::sync::LazyLock;

use hepegg::format::{Dialect, Reader, read_schema, to_json, to_sql};
use hepegg::program::Program;

/// A reader with the tests' schema and a few classes of other systems.
pub static SHOP: LazyLock<Reader> = LazyLock::new(|| {
    let program = Program::parse("include hive-operators\ninclude enumerable-operators").unwrap();
    let schema = read_schema(include_str!("../schemas/shop.sql")).unwrap();
    Reader::new().catalog(schema).classes(program.classes().iter().cloned())
});

/// Reads a plan and writes it in every form, or else formats the error.
pub fn read_and_write(reader: &Reader, text: &str) {
    match reader.read(text) {
        Ok(plan) => {
            let dialects = [Dialect::Standard, Dialect::DuckDb, Dialect::Postgres, Dialect::Sqlite];
            _ = (plan.to_text(), to_json(&plan), to_sql(&plan, dialects[text.len() % 4]));
        }
        Err(error) => _ = error.to_string(),
    }
}

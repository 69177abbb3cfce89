//! A schema and, after a form feed, its statistics. Its last table is then scanned.
#![no_main]

use hepegg::Result;
use hepegg::format::{Reader, read_schema, read_statistics};
use hepegg_fuzz::read_and_write;

fn scan(text: &str) -> Result<()> {
    let mut parts = text.split('\x0c');
    let mut catalog = read_schema(parts.next().unwrap_or_default())?;
    parts.try_for_each(|statistics| read_statistics(statistics, &mut catalog))?;
    let name = catalog.tables.last().and_then(|table| table.name.last().cloned());
    let query = format!("SELECT DISTINCT * FROM \"{}\"", name.unwrap_or_default());
    read_and_write(&Reader::new().catalog(catalog), &query);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = scan(text).map_err(|error| error.to_string());
});

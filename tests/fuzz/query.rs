//! SQL queries over the tests' schema, in every dialect.
#![no_main]

use hepegg::format::InputDialect::{DuckDb, MySql, Postgres, Sqlite, Standard};
use hepegg_fuzz::{SHOP, read_and_write};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let dialect = [Standard, Postgres, DuckDb, MySql, Sqlite][text.len() % 5];
    read_and_write(&SHOP.clone().dialect(dialect), text);
});

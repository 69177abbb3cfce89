//! Plan JSON, with a schema and without.
#![no_main]

use hepegg::format::Reader;
use hepegg_fuzz::{SHOP, read_and_write};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if text.starts_with('{') {
        read_and_write(&SHOP, text);
        read_and_write(&Reader::new(), text);
    }
});

//! Where each stock rule and each of their definitions starts, in `rulesets/rules/`.

use std::sync::{LazyLock, OnceLock};

use crate::Source;
use crate::rule::SharedRule;
use crate::rule::text::{Definition, read_stock};

macro_rules! files {
    ($($name:literal,)*) => {
        &[$((
            concat!("rulesets/rules/", $name, ".hep"),
            include_str!(concat!("../../rulesets/rules/", $name, ".hep")),
        ),)*]
    };
}

#[rustfmt::skip]
const FILES: &[(&str, &str)] = files![
    "aggregate", "aggregate-calls", "calc", "common", "enumerable", "exchange", "filter", "join",
    "join-inputs", "join-order", "join-remove", "measure", "multi-join", "project", "prune-empty",
    "scan", "semi-join", "set-op", "sort", "sub-query", "window",
];

static SOURCES: LazyLock<Vec<Source>> =
    LazyLock::new(|| FILES.iter().map(|&(name, text)| Source::new(name, text)).collect());

pub(super) struct Entry {
    pub name: &'static str,
    source: &'static Source,
    start: usize,
    rule: OnceLock<SharedRule>,
}

impl Entry {
    pub fn rule(&self) -> SharedRule {
        let read = || read_stock(self.source, self.start, &super::LIBRARY);
        self.rule.get_or_init(|| read().unwrap_or_else(|error| panic!("built-in {error}"))).clone()
    }
}

static INDEX: LazyLock<(Vec<Entry>, Vec<Definition>)> = LazyLock::new(|| {
    let (mut entries, mut definitions) = (Vec::new(), Vec::new());
    for source in &*SOURCES {
        let mut start = 0;
        for line in source.text().split_inclusive('\n') {
            let name =
                |rest: &'static str| rest.split([' ', ')', ':', '\n', '\r']).next().unwrap_or(rest);
            if let Some(rest) =
                line.strip_prefix("rewrite ").or_else(|| line.strip_prefix("converter "))
            {
                entries.push(Entry { name: name(rest), source, start, rule: OnceLock::new() });
            } else if let Some(rest) = line.strip_prefix("define (") {
                definitions.push(Definition::at(name(rest), source, start));
            }
            start += line.len();
        }
    }
    (entries, definitions)
});

pub(super) fn entries() -> &'static [Entry] {
    &INDEX.0
}

pub(super) fn definitions() -> &'static [Definition] {
    &INDEX.1
}

//! The programs in `rulesets/programs/`.

use crate::Source;

macro_rules! programs {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../rulesets/programs/", $name, ".hep"))),)*]
    };
}

#[rustfmt::skip]
const PROGRAMS: &[(&str, &str)] = programs![
    "beyond-calcite",
    "calc",
    "calcite-standard",
    "calcite-standard-top-down",
    "enumerable-operators",
    "flink",
    "flink-operators",
    "flink-predicate-pushdown",
    "heuristic-join-order",
    "heuristic-join-order-bushy",
    "hive-operators",
    "pinot",
    "pinot-operators",
    "shardingsphere",
    "shardingsphere-eight",
    "standard",
    "subquery",
    "subquery-mark",
];

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    PROGRAMS.iter().map(|&(name, _)| name)
}

/// The program called `name`, with or without `.hep`.
pub(super) fn source(name: &str) -> Option<Source> {
    let stem = name.strip_suffix(".hep").unwrap_or(name);
    let (name, text) = PROGRAMS.iter().find(|(name, _)| name.eq_ignore_ascii_case(stem))?;
    Some(Source::new(format!("rulesets/programs/{name}.hep"), *text))
}

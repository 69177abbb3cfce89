//! The stock rules that are written in the rule language, in `rulesets/rules/`.

use crate::Source;
use crate::rule::SharedRule;
use crate::rule::text::read_rewrites;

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
    "filter",
    "prune-empty",
    "set-op",
    "sort",
];

pub(super) fn rules() -> Vec<SharedRule> {
    let read = |&(name, text): &(&str, &str)| {
        read_rewrites(&Source::new(name, text)).unwrap_or_else(|error| panic!("built-in {error}"))
    };
    FILES.iter().flat_map(read).collect()
}

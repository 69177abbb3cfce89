//! The faults of Calcite's that several rules correct, and those that rules written as text do.

pub(crate) const UNBINDS: &str =
    "leaves a correlation variable unbound, or moves the columns that it reads";
pub(crate) const READS_TWICE: &str = "reads an input with LIMIT or RAND twice";
pub(super) const DRAWS_AGAIN: &str = "draws a call such as RAND again where one draw is meant";
pub(super) const MOVES_DRAW: &str = "moves a call such as RAND to where it is drawn for other rows";
pub(super) const CHANGES_WINDOW: &str = "changes the rows that a window function sees";
pub(super) const DROPS_SETS: &str = "ignores an aggregate's grouping sets";
pub(super) const DROPS_FILTER: &str = "drops the FILTER of an aggregate call";
pub(super) const KEEPS_NO_NULLS: &str = "takes every aggregate function to skip NULL";
pub(super) const OVERLOOKS_TERMS: &str =
    "looks only at a join's equalities, so that another term reads the wrong column";

/// A rule, a part of one of its guards, and what that guard prevents.
#[rustfmt::skip]
const GUARDS: [(&str, &str, &str); 4] = [
    ("FILTER_MERGE", "share-random-call", "makes one draw of two equal random calls"),
    ("FILTER_SET_OP_TRANSPOSE", "is-deterministic", MOVES_DRAW),
    ("MINUS_MERGE", "is-all", "merges EXCEPT ALL into an EXCEPT"),
    ("PruneEmptyRules.AGGREGATE_INSTANCE", "has-grand-total", "loses the row of the empty grouping set"),
];

/// The fault that the stock rule called `rule` avoids when its `guard` fails, if Calcite lacks that.
pub(crate) fn of_guard(rule: &str, guard: &str) -> Option<&'static str> {
    GUARDS.iter().find(|it| it.0 == rule && guard.contains(it.1)).map(|it| it.2)
}

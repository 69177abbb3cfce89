//! The faults of Calcite's that several rules correct.

pub(crate) const UNBINDS: &str =
    "leaves a correlation variable unbound, or moves the columns that it reads";
pub(crate) const READS_TWICE: &str = "reads an input with LIMIT or RAND twice";
pub(crate) const DRAWS_AGAIN: &str = "draws a call such as RAND again where one draw is meant";
pub(crate) const MOVES_DRAW: &str = "moves a call such as RAND to where it is drawn for other rows";
pub(crate) const CHANGES_WINDOW: &str = "changes the rows that a window function sees";
pub(crate) const DROPS_SETS: &str = "ignores an aggregate's grouping sets";
pub(crate) const DROPS_FILTER: &str = "drops the FILTER of an aggregate call";
pub(crate) const KEEPS_NO_NULLS: &str = "takes every aggregate function to skip NULL";
pub(crate) const OVERLOOKS_TERMS: &str =
    "looks only at a join's equalities, so that another term reads the wrong column";

/// What rule text calls them, after `corrects`.
pub(super) const NAMED: &[(&str, &str)] = &[
    ("unbinds", UNBINDS),
    ("reads-twice", READS_TWICE),
    ("draws-again", DRAWS_AGAIN),
    ("moves-draw", MOVES_DRAW),
    ("changes-window", CHANGES_WINDOW),
    ("drops-sets", DROPS_SETS),
    ("drops-filter", DROPS_FILTER),
    ("overlooks-terms", OVERLOOKS_TERMS),
];

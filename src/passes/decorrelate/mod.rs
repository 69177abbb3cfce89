//! Turning correlates into joins.
//!
//! Both decorrelators make a right input compute its rows for all the left rows at once, with a
//! *key* column for each field that it read from a left row, and then join on the keys.
//!
//! | file | job |
//! |---|---|
//! | `flat` | a plan with keys, and the steps that both decorrelators take |
//! | `facts` | what is known of a plan's rows, by which a step is right or wrong |
//! | `no_rows` | an aggregate over no rows, which has a result though it has no key |
//! | `bottom_up`, `top_down` | the two decorrelators |
//! | `scalar`, `prepare` | the rules and rewrites that come before `bottom_up` |
//!
//! Where `bottom_up` finds that Calcite's way would be wrong and has no small remedy, it hands that
//! correlate to `top_down`. A correlate that neither can remove stays.

mod bottom_up;
mod facts;
mod flat;
mod no_rows;
mod prepare;
mod scalar;
mod top_down;

pub(super) use bottom_up::decorrelate as bottom_up;
pub(super) use facts::has_correlate;
pub(super) use top_down::decorrelate as top_down;

use crate::rule::SharedRule;

pub(super) fn rules() -> Vec<SharedRule> {
    [scalar::rules(), prepare::rules()].concat()
}

//! Rules for UNION, INTERSECT and EXCEPT. The simplest are in `rulesets/rules/set-op.hep`.

mod counting;
mod filters;
mod inputs;
mod joining;

use crate::plan::{Graph, Rel, SetOp};
use crate::rule::{Call, SharedRule};

pub(super) fn rules() -> Vec<SharedRule> {
    [counting::rules(), filters::rules(), inputs::rules(), joining::rules()].concat()
}

/// The inputs of the matched set operation. Declines if it keeps duplicates.
fn distinct_inputs(graph: &Graph, call: &mut Call) -> Option<Vec<Rel>> {
    call.require(!graph.get::<SetOp>(call[0])?.all, "the operation removes duplicates")?;
    call.require(!graph.has_unknown_width(call[0]), "the columns are known")?;
    Some(graph.inputs(call[0]).to_vec())
}

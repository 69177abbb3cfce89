//! Deriving filters on a join's inputs from what is known of them.

use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{Graph, Rel};
use crate::rule::Call;
use crate::rule::toolkit::scope::sides;

pub fn push_transitive_predicates(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let inferred = graph.inferred_predicates(call[0]);
    call.require(inferred.iter().any(|side| !side.is_empty()), "something new follows")?;
    let mut inputs = sides(graph, call[0]);
    for (input, conditions) in inputs.iter_mut().zip(inferred).filter(|(_, it)| !it.is_empty()) {
        *input = Builder::on(graph, *input).filter(&*conditions).build();
    }
    Some(graph.with_inputs(call[0], &inputs))
}

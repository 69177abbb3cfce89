//! Joining on plain columns.

use crate::builder::Builder;
use crate::plan::{Graph, Join, Rel};
use crate::rule::Call;

pub fn join_push_expressions(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let old: Join = graph.get(call[0])?;
    let result = Builder::on(graph, call[0]).push_join_expressions().build();
    let same =
        graph.get::<Join>(result).is_some_and(|new| graph.same(new.condition, old.condition));
    call.require(!same, "an equality compares an expression")?;
    Some(result)
}

//! What no rule may build in a plan with an engine's meaning: a value that has to state a type
//! which only the engine knows.

use super::Call;
use crate::plan::{Func, Graph, Kind, Op, Rel, native};
use crate::util::HashSet;

impl Call {
    /// Withdraws the results that the engine would type otherwise than the match.
    #[inline]
    pub(crate) fn keep_typed_results(&mut self, graph: &Graph) {
        if graph.dialect().is_engine() && !self.results.is_empty() {
            let old = self.bound.iter().flat_map(|&rel| graph.inputs(rel)).copied().collect();
            // The inputs of such a set operation are compared and typed only as a whole.
            let is_open = |&rel: &Rel| {
                matches!(graph.kind(rel), Kind::Union | Kind::Intersect | Kind::Minus)
                    && graph.peek_types(rel).iter().any(|ty| ty.is_undeclared())
            };
            let is_kept = self.bound.iter().any(is_open);
            self.results.retain(|&mut result| !is_kept && !has_untyped_value(graph, result, &old));
            self.require(!self.results.is_empty(), "the engine keeps the type of each column");
        }
    }
}

/// Whether the plan under `root`, down to the operators in `old`, has a NULL, a cast or a column
/// without rows whose type no SQL can name.
pub(crate) fn has_untyped_value(graph: &Graph, root: Rel, old: &HashSet<Rel>) -> bool {
    let (mut pending, mut seen, mut is_found) = (vec![root], HashSet::default(), false);
    while let Some(rel) = pending.pop().filter(|_| !is_found) {
        if old.contains(&rel) || !seen.insert(rel) {
            continue;
        }
        let op = graph.op(rel);
        if let Op::Values(values) = &op {
            let has_rows = values.rows().next().is_some();
            is_found =
                !has_rows && values.row.types.iter().any(|&ty| native::is_nameless(graph, ty));
        }
        for scalar in op.scalars() {
            graph.visit(scalar, |part| {
                let ty = graph.ty(part);
                let converts = graph.func(part) == Some(Func::Cast)
                    && !graph.ty(graph.args(part)[0]).equals_sans_nullability(ty);
                is_found |= (converts || graph.is_null(part)) && native::is_nameless(graph, ty);
                !is_found
            });
        }
        pending.extend(graph.inputs(rel));
    }
    is_found
}

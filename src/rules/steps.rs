//! The shallow simplification that an expression undergoes in a Calcite `RexProgram`.

use crate::plan::{Expr, Exprs, Graph};
use crate::simplify::Simplifier;
use crate::util::{IndexMap, deep};

/// Simplifies each call, innermost first, knowing of its arguments only their types and which of
/// them are equal. A program holds them as references to earlier steps, literals included.
pub(super) fn simplify_steps(graph: &mut Graph, expr: Expr) -> Expr {
    graph.rewrite(expr, |graph, part| {
        let (_, args) = graph.as_call(part)?;
        let mut steps = IndexMap::default();
        let reference = |&arg: &Expr| {
            let step = deep(|| simplify_steps(graph, arg));
            let entry = steps.entry(graph.normal(step));
            let index = entry.index();
            entry.or_insert(step);
            graph.column(index, graph.ty(step))
        };
        let references: Exprs = args.iter().map(reference).collect();
        let call = graph.with_args(part, references);
        let simpler = Simplifier::new().simplify_preserving_type(graph, call);
        Some(graph.substitute(simpler, &steps.into_values().collect::<Exprs>()))
    })
}

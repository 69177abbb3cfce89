//! The shallow simplification that an expression undergoes in a Calcite `RexProgram`.

use crate::plan::{Expr, Exprs, Func, Graph, Scalar, TypeKind};
use crate::simplify::Simplifier;
use crate::util::{HashMap, IndexMap, deep};

/// Simplifies each call, innermost first, knowing of its arguments only their types and which of
/// them are equal. A program holds them as references to earlier steps, literals included.
pub(super) fn simplify_steps(graph: &mut Graph, expr: Expr) -> Expr {
    // What a step becomes is split into steps, and simplified, once more.
    let once = stepwise(graph, expr);
    stepwise(graph, once)
}

#[derive(Default)]
struct SimplifiedSteps(HashMap<Expr, Expr>);

fn stepwise(graph: &mut Graph, expr: Expr) -> Expr {
    if graph.args(expr).is_empty() {
        return expr;
    }
    if let Some(&known) = graph.cache::<SimplifiedSteps>().0.get(&expr) {
        return known;
    }
    let args = Exprs::from(graph.args(expr));
    let mut simple = expr;
    if graph.func(expr).is_some() || !matches!(graph.scalar(expr), Scalar::Lambda(..)) {
        let args: Exprs = deep(|| args.iter().map(|&arg| stepwise(graph, arg)).collect());
        simple = graph.with_args(expr, args);
        if graph.func(simple).is_some() {
            simple = simplify_step(graph, simple);
        }
    }
    graph.cache::<SimplifiedSteps>().0.insert(expr, simple);
    simple
}

fn simplify_step(graph: &mut Graph, step: Expr) -> Expr {
    // The stand-ins below would keep this cast, since that of a parameter is never dropped.
    if let (Some(Func::Cast), &[arg]) = (graph.func(step), graph.args(step))
        && graph.ty(arg) == graph.ty(step)
        && graph.ty(arg).kind != TypeKind::Decimal
    {
        return arg;
    }
    // By normal form. Parameters stand in, since like Calcite's local references they may fail.
    let mut operands = IndexMap::default();
    let stand_in = |&arg: &Expr| {
        let entry = operands.entry(graph.normal(arg));
        let number = entry.index();
        entry.or_insert(arg);
        (number, graph.ty(arg))
    };
    let numbered: Vec<_> = graph.args(step).iter().map(stand_in).collect();
    let args: Exprs = numbered.iter().map(|&(at, ty)| graph.parameter(at, ty)).collect();
    let masked = graph.with_args(step, args);
    let simple = Simplifier::new().simplify_preserving_type(graph, masked);
    if simple == masked {
        return step;
    }
    graph.rewrite(simple, |graph, part| match graph.scalar(part) {
        Scalar::Parameter(number) => Some(operands[number]),
        _ => None,
    })
}

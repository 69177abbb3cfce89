//! What an expression undergoes in a Calcite `RexProgram`, a list of steps that are each stored once.

use crate::plan::{Contents, Expr, Exprs, Func, Graph, Scalar, TypeKind};
use crate::simplify::Simplifier;
use crate::util::{HashMap, IndexMap, deep};

/// Simplifies each call, innermost first, knowing of its arguments only their types and which of
/// them are equal. A program holds them as references to earlier steps, literals included.
pub(crate) fn simplify_steps(graph: &mut Graph, expr: Expr) -> Expr {
    // What a step becomes is split into steps, and simplified, once more.
    let once = stepwise(graph, expr);
    stepwise(graph, once)
}

fn stepwise(graph: &mut Graph, expr: Expr) -> Expr {
    if graph.args(expr).is_empty() {
        return expr;
    }
    if let Some(&known) = graph.memos().simplified_steps.get(&expr) {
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
    graph.memos().simplified_steps.insert(expr, simple);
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

/// Gives equal steps, such as `1 = x` and `x = 1`, the first spelling met in `first` or `exprs`.
pub(crate) fn keep_spellings<'a>(
    graph: &mut Graph,
    first: &[Expr],
    exprs: impl IntoIterator<Item = &'a mut Expr>,
) {
    let exprs: Vec<_> = exprs.into_iter().collect();
    let mut all = first.iter().copied().chain(exprs.iter().map(|expr| **expr));
    if !all.any(|expr| has_second_spelling(graph, expr)) {
        return;
    }
    let mut spellings = HashMap::default();
    for &expr in first {
        respell(graph, expr, &mut spellings);
    }
    for expr in exprs {
        *expr = respell(graph, *expr, &mut spellings);
    }
}

/// Whether some part of `expr` is not spelt as its normal form is. Few are, and remembering it
/// keeps a long chain of merges linear.
fn has_second_spelling(graph: &mut Graph, expr: Expr) -> bool {
    if !graph.contents(expr).contains(Contents::RESPELLABLE) {
        return false;
    }
    if let Some(&known) = graph.memos().second_spellings.get(&expr) {
        return known;
    }
    let args = Exprs::from(graph.args(expr));
    let found = graph.normal(expr) != expr
        || deep(|| args.iter().any(|&arg| has_second_spelling(graph, arg)));
    graph.memos().second_spellings.insert(expr, found);
    found
}

/// `expr` with each part in the first spelling met. `spellings` holds those, by normal form.
pub(crate) fn respell(graph: &mut Graph, expr: Expr, spellings: &mut HashMap<Expr, Expr>) -> Expr {
    if let Some(&first) = spellings.get(&graph.normal(expr)) {
        return first;
    }
    let args = Exprs::from(graph.args(expr));
    let args: Exprs = deep(|| args.iter().map(|&arg| respell(graph, arg, spellings)).collect());
    let spelt = graph.with_args(expr, args);
    spellings.insert(graph.normal(expr), spelt);
    spelt
}

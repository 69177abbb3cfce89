//! Windowed SUM as `$SUM0`, which gives 0 where SUM gives NULL.

use crate::builder::{Builder, Projection};
use crate::plan::{AggFunc, Expr, Exprs, Func, Graph, Over, Project, Rel, Scalar, Value};
use crate::rule::Call;
use crate::rule::toolkit::scope::live_variables;

pub fn replace_sums(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let project: Project = graph.get(call[0])?;
    let exprs: Exprs = project.exprs.iter().map(|&expr| to_sum0(graph, expr, None)).collect();
    call.require(exprs != project.exprs, "a windowed SUM is never NULL where it is used")?;
    let (variables, input) = (live_variables(graph, call[0]), graph.input(call[0]));
    let projection = Projection::new(exprs).names(project.names.iter().copied());
    Some(Builder::on(graph, input).project_with(projection.variables(variables)).build())
}

/// Replaces the SUMs in `expr` that are never NULL, given a COUNT that is known to be positive.
fn to_sum0(graph: &mut Graph, expr: Expr, positive: Option<&Over>) -> Expr {
    graph.rewrite(expr, |graph, part| match graph.scalar(part) {
        _ if !graph.has_over(part) => Some(part),
        Scalar::Over(mut over) if over.call.func == AggFunc::Sum => {
            if !over.call.ty.nullable || positive.is_some_and(|it| counts_values(graph, it, &over))
            {
                over.call.func = AggFunc::Sum0;
            } else {
                graph.corrects("gives 0 for the SUM of a window whose values are all NULL");
            }
            Some(graph.over(*over))
        }
        Scalar::Call(Func::Case, mut args) => {
            for index in (0..args.len()).rev() {
                let test = (index % 2 == 1).then(|| positive_count(graph, args[index - 1]));
                let known = test.flatten();
                let arg = args[index];
                args.make_mut()[index] =
                    crate::util::deep(|| to_sum0(graph, arg, known.as_deref().or(positive)));
            }
            Some(graph.with_args(part, args))
        }
        _ => None,
    })
}

/// The windowed COUNT, if `test` is `COUNT(..) OVER (..) > 0`.
fn positive_count(graph: &Graph, test: Expr) -> Option<Box<Over>> {
    let (Some(Func::Gt), &[count, zero]) = (graph.func(test), graph.args(test)) else {
        return None;
    };
    let Scalar::Over(over) = graph.scalar(count) else { return None };
    let is_zero = graph.as_literal(zero).and_then(Value::as_i64) == Some(0);
    (is_zero && over.call.func == AggFunc::Count).then_some(over)
}

/// Whether `count` counts the values that `sum` adds up.
fn counts_values(graph: &Graph, count: &Over, sum: &Over) -> bool {
    let counted = |arg: &Expr| !graph.ty(*arg).nullable || count.call.args.contains(arg);
    (&count.partition, &count.order, count.frame) == (&sum.partition, &sum.order, sum.frame)
        && sum.call.args.iter().all(counted)
}

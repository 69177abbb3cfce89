//! Rules that spell out IS NOT DISTINCT FROM, for engines that lack it.

use crate::builder::Builder;
use crate::plan::{Expr, Filter, Func, Graph, Join, Rel, Type, TypeKind};
use crate::rule::Call;
use crate::rule::toolkit::scope::{live_variables, sides};
use crate::simplify;
use crate::util::deep;

const HAS_ONE: &str = "the condition has an IS NOT DISTINCT FROM that can be spelt out";

pub fn spell_out_in_filter(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let filter: Filter = graph.get(call[0])?;
    let condition = expand(graph, filter.condition, with_null_tests);
    call.require(condition != filter.condition, HAS_ONE)?;
    let (input, variables) = (graph.input(call[0]), live_variables(graph, call[0]));
    Some(Builder::on(graph, input).filter_binding(&variables, [condition]).build())
}

pub fn spell_out_in_join(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let join: Join = graph.get(call[0])?;
    let condition = expand(graph, join.condition, with_equalities);
    call.require(condition != join.condition, HAS_ONE)?;
    Some(graph.copy(call[0], Join { condition, ..join }, &sides(graph, call[0])))
}

type Spelling = fn(&mut Graph, [Expr; 2]) -> Option<Expr>;

fn expand(graph: &mut Graph, expr: Expr, spell: Spelling) -> Expr {
    graph.rewrite(expr, |graph, part| match (graph.func(part)?, graph.args(part)) {
        (Func::IsNotDistinctFrom, &[a, b]) if graph.is_deterministic(part) => {
            let args = [a, b].map(|arg| deep(|| expand(graph, arg, spell)));
            Some(spell(graph, args).unwrap_or_else(|| graph.with_args(part, args)))
        }
        _ => None,
    })
}

fn with_null_tests(graph: &mut Graph, args: [Expr; 2]) -> Option<Expr> {
    let Some(fields) = graph.type_table().fields(graph.ty(args[0])) else {
        return Some(both_null_or_equal(graph, args));
    };
    let mut all = None;
    for index in 0..fields.len() {
        let fields = args.map(|row| graph.field(row, index));
        let same = both_null_or_equal(graph, fields);
        all = Some(all.map_or(same, |earlier| graph.call(Func::And, [earlier, same])));
    }
    all
}

fn both_null_or_equal(graph: &mut Graph, args: [Expr; 2]) -> Expr {
    let nulls = args.map(|arg| graph.call(Func::IsNull, [arg]));
    let equal = graph.call(Func::Eq, args);
    let alternatives = [graph.call(Func::And, nulls), graph.call(Func::IsTrue, [equal])];
    graph.call(Func::Or, alternatives)
}

fn with_equalities(graph: &mut Graph, args: [Expr; 2]) -> Option<Expr> {
    let [a, b] = args.map(|arg| {
        let zero = zero(graph, graph.ty(arg))?;
        Some(graph.call(Func::Coalesce, [arg, zero]))
    });
    let nulls = args.map(|arg| graph.call(Func::IsNull, [arg]));
    let equalities = [graph.call(Func::Eq, [a?, b?]), graph.call(Func::Eq, nulls)];
    Some(graph.call(Func::And, equalities))
}

fn zero(graph: &mut Graph, ty: Type) -> Option<Expr> {
    match ty.kind {
        TypeKind::Array => {
            let empty = graph.typed_call(Func::Array, ty, []);
            Some(graph.typed_call(Func::Cast, ty, [empty]))
        }
        TypeKind::Row => {
            let fields = graph.type_table().fields(ty)?;
            let zeros: Option<Vec<_>> =
                fields.iter().map(|it| deep(|| zero(graph, it.ty))).collect();
            Some(graph.typed_call(Func::Row, ty, zeros?))
        }
        kind => (kind < TypeKind::Null).then(|| simplify::zero(graph, ty)),
    }
}

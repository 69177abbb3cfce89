//! Set operations between filters of one source, as one filter.

use itertools::Itertools;

use super::distinct_inputs;
use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{Expr, Filter, Graph, Kind, Rel, SetKind, SetOp};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::simplify::{self, strong};
use crate::stock::scope::live_variables;
use crate::util::IndexMap;

pub(super) fn rules() -> Vec<SharedRule> {
    let merging = |name, kind, how: &str| {
        RuleSpec::new(name, Operand::kind(kind))
            .described("SetOpToFilterRule")
            .documented(format!(
                "Makes one input of those that filter the same source, {how}. The operation must \
                 remove duplicates, and a condition that is random or has a sub-query stays \
                 apart. Each firing leaves fewer inputs."
            ))
            .with(merge_filters)
    };
    let minus = Operand::kind(Kind::Minus).over([Operand::any(), Operand::kind(Kind::Filter)]);
    vec![
        merging("UNION_FILTER_TO_FILTER", Kind::Union, "with the OR of their conditions"),
        merging("INTERSECT_FILTER_TO_FILTER", Kind::Intersect, "with the AND of their conditions"),
        merging(
            "MINUS_FILTER_TO_FILTER",
            Kind::Minus,
            "keeping of the first input the rows for which no later condition is TRUE",
        ),
        RuleSpec::new("MINUS_TO_FILTER", minus)
            .described("MinusToFilterRule")
            .documented(
                "Turns an EXCEPT of two filters of one source into the distinct rows that pass \
                 the first and not the second, which may not be random. MINUS_FILTER_TO_FILTER \
                 supersedes it. Each firing removes an EXCEPT.",
            )
            .with(subtract_filter),
    ]
}

/// The condition of the rows of `source` that pass `first` and none of `others`.
fn only_first(graph: &mut Graph, source: Rel, first: Option<Expr>, others: &[Expr]) -> Expr {
    let known = graph.predicates(source).iter().copied().chain(first).collect_vec();
    let failures = others.iter().map(|&other| strong::fails(graph, other, &known)).collect_vec();
    simplify::and(graph, first.into_iter().chain(failures))
}

/// What `input` filters, and by what. `None` if it has a condition that cannot be combined.
fn as_filtered(graph: &mut Graph, input: Rel) -> Option<(Rel, Expr)> {
    let Some(Filter { condition, .. }) = graph.get(input) else {
        return Some((input, graph.boolean(true)));
    };
    (graph.is_deterministic(condition) && !graph.has_sub_query(condition))
        .then(|| (graph.input(input).stripped(), condition))
}

fn merge_filters(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let inputs = distinct_inputs(graph, call)?;
    let kind = graph.get::<SetOp>(call[0])?.kind;
    // An input that stays apart is keyed by its position too.
    let mut sources = IndexMap::<(Rel, Option<usize>), Vec<Expr>>::default();
    for (position, input) in inputs.iter().map(|input| input.stripped()).enumerate() {
        match as_filtered(graph, input) {
            Some((source, condition)) => sources.entry((source, None)).or_default().push(condition),
            None => _ = sources.insert((input, Some(position)), Vec::new()),
        }
    }
    call.require(sources.len() < inputs.len(), "two inputs filter the same source")?;
    let merge = |(position, ((source, _), conditions)): (usize, ((Rel, _), Vec<Expr>))| {
        let condition = match kind {
            _ if conditions.is_empty() => return source,
            SetKind::Intersect => simplify::and(graph, conditions),
            SetKind::Minus if position == 0 => {
                only_first(graph, source, Some(conditions[0]), &conditions[1..])
            }
            SetKind::Union | SetKind::Minus => simplify::or(graph, conditions),
        };
        Builder::on(graph, source).filter([condition]).build()
    };
    let merged = sources.into_iter().enumerate().map(merge).collect_vec();
    Some(Builder::set_op(graph, kind, false, &merged).distinct().build())
}

fn subtract_filter(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let inputs = distinct_inputs(graph, call)?;
    call.require(inputs.len() == 2, "there are two inputs")?;
    let (left, right) = (graph.get::<Filter>(call[1]), graph.get::<Filter>(call[2])?);
    call.require(graph.is_deterministic(right.condition), "the second condition is not random")?;
    let source = if left.is_some() { graph.input(call[1]).stripped() } else { call[1] };
    call.require(source == graph.input(call[2]).stripped(), "both filter the same source")?;
    let mut variables = live_variables(graph, call[2]).to_vec();
    if left.is_some() {
        variables.extend(&live_variables(graph, call[1]));
    }
    let variables = variables.into_iter().sorted().dedup().collect_vec();
    let condition = only_first(graph, source, left.map(|it| it.condition), &[right.condition]);
    Some(Builder::on(graph, source).filter_binding(&variables, [condition]).distinct().build())
}

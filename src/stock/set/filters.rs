//! Set operations between filters of one source, as one filter.

use itertools::Itertools;

use crate::builder::Builder;
use crate::metadata::Metadata;
use crate::plan::{Expr, Filter, Graph, Rel, SetKind, SetOp};
use crate::rule::Call;
use crate::simplify::{self, strong};
use crate::util::IndexMap;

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

pub fn merge_filters(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let (SetOp { kind, all }, inputs) = (graph.get(call[0])?, graph.inputs(call[0]).to_vec());
    call.require(!all, "the operation removes duplicates")?;
    call.require(!graph.has_unknown_width(call[0]), "the columns are known")?;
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

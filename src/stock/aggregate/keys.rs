//! Dropping group keys, and calls that the keys decide.

use itertools::Itertools;

use crate::builder::{Aggregation, Builder};
use crate::metadata::Metadata;
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Dialect, Expr, Exprs, Graph, Project, Rel, Type,
};
use crate::rule::Call;
use crate::simplify;
use crate::util::HashMap;

/// Declines if GROUPING asks after a column that would no longer be a key.
fn require_ungrouped(call: &mut Call, aggregate: &Aggregate, group: &Columns) -> Option<()> {
    let groupings = aggregate.calls.iter().filter(|call| call.func.is_grouping());
    let holds = groupings.flat_map(|call| &call.args).all(|&arg| group.contains(arg));
    call.require(holds, "GROUPING reads no dropped key")
}

pub fn remove_dependent_keys(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate: Aggregate = graph.get(call[0])?;
    let input = graph.input(call[0]);
    let (mut kept_outputs, mut kept, mut dropped) =
        (Columns::new(), Columns::new(), Columns::new());
    for (output, key) in aggregate.group.iter().enumerate() {
        if output > 0 && graph.determines(call[0], &kept_outputs, output) {
            dropped.insert(key);
        } else {
            kept_outputs.insert(output);
            kept.insert(key);
        }
    }
    call.require(!dropped.is_empty(), "some key depends on earlier ones")?;
    require_ungrouped(call, &aggregate, &kept)?;

    let mut calls = Vec::new();
    for key in dropped.iter() {
        let value = Aggregation::new(AggFunc::AnyValue, [graph.column_of(input, key)]);
        calls.push(value.named(graph.names(input)[key]));
    }
    calls.extend(aggregate.calls.iter().map(|call| Aggregation::of(graph, call, input)));
    let names = graph.names(call[0]).clone();
    let mut builder = Builder::on(graph, input);
    builder.aggregate(kept.clone(), calls);
    let place = |key| kept.position(key).or_else(|| Some(kept.len() + dropped.position(key)?));
    let order = aggregate.group.iter().filter_map(place).chain(aggregate.group.len()..names.len());
    let exprs = order.map(|column| builder.column(column)).collect_vec();
    Some(builder.project(exprs, &names).build())
}

pub fn reduce_on_keys(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate: Aggregate = graph.get(call[0])?;
    // Without keys the one group may be empty, and then MAX(1) is NULL.
    call.insist(
        !aggregate.group.is_empty(),
        "there is a key",
        "takes the MAX of a constant for that constant even over no rows",
    )?;
    let mut exprs = graph.columns_of(call[0]);
    let (keys, mut kept) = (Keys::of(graph, call[0], &aggregate), Vec::new());
    for (agg, expr) in aggregate.calls.iter().zip(&mut exprs[aggregate.group.len()..]) {
        let value = constant_argument(graph, call[0], agg).and_then(|arg| keys.express(graph, arg));
        *expr = match value {
            Some(value) if graph.ty(value) == agg.ty => value,
            Some(value) => simplify::cast(graph, value, agg.ty),
            None => {
                kept.push(agg.clone());
                graph.column(aggregate.group.len() + kept.len() - 1, agg.ty)
            }
        };
    }
    call.require(kept.len() < aggregate.calls.len(), "the keys decide some call")?;
    let names = graph.names(call[0]).clone();
    let rel = graph.copy(call[0], Aggregate::new(aggregate.group, kept), &[graph.input(call[0])]);
    Some(Builder::on(graph, rel).project(exprs, &names).build())
}

/// Whether copies of a value add up without rounding. An engine's mean of three `0.1E0` is not that.
fn sums_exactly(graph: &Graph, ty: Type) -> bool {
    match graph.dialect() {
        Dialect::Standard => true,
        Dialect::Sqlite => ty.kind.is_integer(),
        _ => ty.kind.is_exact(),
    }
}

/// The argument of a call that gives just that, if it is the same in every row of the group.
pub(super) fn constant_argument(graph: &Graph, aggregate: Rel, call: &AggCall) -> Option<usize> {
    use AggFunc::{AnyValue, Avg, Max, Min};
    let passes_on = matches!(call.func.kind(), Avg | Min | Max | AnyValue);
    let arg = call.columns().exactly_one().ok().filter(|_| passes_on && call.args.len() == 1)?;
    let ty = graph.peek_types(graph.input(aggregate))[arg];
    (call.func != Avg || sums_exactly(graph, ty)).then_some(arg)
}

/// An aggregate's keys, and what they decide of the Project beneath it.
struct Keys {
    rel: Rel,
    group: Columns,
    projected: Exprs,
    /// For each column that the Project passes on, its first copy.
    copies: HashMap<usize, usize>,
}

impl Keys {
    fn of(graph: &Graph, rel: Rel, aggregate: &Aggregate) -> Self {
        let project = graph.get::<Project>(graph.input(rel).stripped());
        let projected = project.map(|project| project.exprs).unwrap_or_default();
        let copy = |(copy, &expr)| Some((graph.as_column(expr)?, copy));
        let copies = projected.iter().enumerate().rev().filter_map(copy).collect();
        Self { rel, group: aggregate.group.clone(), projected, copies }
    }

    /// A column of the aggregate's input, as an expression of its keys.
    fn express(&self, graph: &mut Graph, column: usize) -> Option<Expr> {
        if let Some(key) = self.group.position(column) {
            return Some(graph.column_of(self.rel, key));
        }
        let expr = *self.projected.get(column)?;
        if !graph.is_deterministic(expr) || graph.has_over(expr) || graph.has_sub_query(expr) {
            return None;
        }
        let key_of = |source| Some((source, self.group.position(*self.copies.get(&source)?)?));
        let keys: HashMap<_, _> =
            graph.columns_used(&[expr]).iter().map(key_of).collect::<Option<_>>()?;
        Some(graph.replace_columns(expr, |graph, from, _| graph.column_of(self.rel, keys[&from])))
    }
}

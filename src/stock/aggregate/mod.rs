//! The rules on aggregates.
//!
//! | file | rules that |
//! |---|---|
//! | `project` | merge an aggregate with a projection, or put one beneath it |
//! | `remove` | drop an aggregate, or merge two |
//! | `keys` | drop group keys, or calls that keys decide |
//! | `filter` | move conditions past an aggregate, or into its calls |
//! | `join`, `union` | move an aggregate past a join or a union |
//! | `reduce` | restate AVG and its kin by sums and counts |
//! | `distinct`, `distinct_sets`, `within_distinct` | restate calls on distinct values |
//!
//! `functions` says how each function can be taken apart.

mod distinct;
mod distinct_sets;
mod filter;
mod functions;
mod join;
mod keys;
mod project;
mod reduce;
mod remove;
mod union;
mod within_distinct;

use std::ops::Index;

use crate::builder::{Builder, compare_sets};
use crate::plan::{AggCall, Aggregate, Columns, Expr, Graph, Kind, Rel, Type};
use crate::rule::{Call, Operand, RuleSpec, SharedRule};
use crate::util::HashMap;

pub(super) fn rules() -> Vec<SharedRule> {
    [
        project::rules(),
        remove::rules(),
        keys::rules(),
        filter::rules(),
        join::rules(),
        union::rules(),
        reduce::rules(),
        distinct::rules(),
        within_distinct::rules(),
    ]
    .concat()
}

type Rewrite = fn(&mut Graph, &mut Call) -> Option<Rel>;

fn rule(
    name: &'static str,
    description: &'static str,
    operand: Operand,
    doc: &'static str,
    rewrite: Rewrite,
) -> SharedRule {
    keeping_types(RuleSpec::new(name, operand).described(description).documented(doc), rewrite)
}

/// A rule whose result is cast to the types of its match. Calls have their types inferred anew
/// when they are rebuilt, and where these come out differently Calcite throws.
fn keeping_types(spec: RuleSpec, rewrite: Rewrite) -> SharedRule {
    spec.with(move |graph, call| {
        let result = rewrite(graph, call)?;
        if graph.row_index(result) == graph.row_index(call[0]) {
            return Some(result);
        }
        let (wanted, found) = (graph.types(call[0]).clone(), graph.types(result));
        let castable = |(a, b): (&Type, &Type)| a == b || !a.kind.max(b.kind).is_unknown();
        call.require(
            wanted.len() == found.len() && wanted.iter().zip(found).all(castable),
            "the result can be given the same column types",
        )?;
        Some(Builder::on(graph, result).convert(&wanted, None).build())
    })
}

/// An Aggregate of any class over an operator of the given kind.
fn aggregate_over(kind: Kind) -> Operand {
    Operand::kind(Kind::Aggregate).over([Operand::kind(kind)])
}

/// A logical Aggregate for which `predicate` holds.
fn logical_aggregate(predicate: fn(&Aggregate) -> bool) -> Operand {
    Operand::logical(Kind::Aggregate)
        .when(move |graph, rel| graph.get(rel.stripped()).is_some_and(|op| predicate(&op)))
}

/// The input columns that an aggregate reads.
fn columns_read(aggregate: &Aggregate) -> Columns {
    aggregate.group.iter().chain(aggregate.calls.iter().flat_map(AggCall::columns)).collect()
}

/// Whether some grouping set is empty, and so has a row even if the input has none.
fn has_empty_set(aggregate: &Aggregate) -> bool {
    aggregate.grouping_sets().iter().any(Columns::is_empty)
}

/// `calls`, grouped as `aggregate` is but on the columns that `to` gives.
fn regrouped(aggregate: &Aggregate, to: impl Fn(usize) -> usize, calls: Vec<AggCall>) -> Aggregate {
    let map = |set: &Columns| set.iter().map(&to).collect::<Columns>();
    let mut sets: Vec<_> = aggregate.sets.iter().flat_map(|sets| sets.iter().map(map)).collect();
    sets.sort_by(compare_sets);
    Aggregate::new(map(&aggregate.group), calls).with_sets(sets)
}

/// The same aggregate on the columns that `to` gives.
fn remapped(aggregate: &Aggregate, to: impl Fn(usize) -> usize) -> Aggregate {
    regrouped(aggregate, &to, aggregate.calls.iter().map(|call| call.map_columns(&to)).collect())
}

/// Where each member of `columns` is among them.
fn position_in(columns: &Columns) -> impl Fn(usize) -> usize + Copy {
    |column| columns.position(column).unwrap_or(column)
}

/// The columns of a projection that passes its input on and computes more, each only once.
struct Extended {
    exprs: Vec<Expr>,
    /// The positions of the computed ones, by normal form.
    computed: HashMap<Expr, usize>,
}

impl Extended {
    fn of(graph: &mut Graph, input: Rel) -> Self {
        Self { exprs: graph.columns_of(input), computed: HashMap::default() }
    }

    /// The position of `expr`, which is added if it is new.
    fn register(&mut self, graph: &Graph, expr: Expr) -> usize {
        graph.as_column(expr).unwrap_or_else(|| {
            *self.computed.entry(graph.normal(expr)).or_insert_with(|| {
                self.exprs.push(expr);
                self.exprs.len() - 1
            })
        })
    }
}

impl Index<usize> for Extended {
    type Output = Expr;

    fn index(&self, position: usize) -> &Expr {
        &self.exprs[position]
    }
}

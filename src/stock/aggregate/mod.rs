//! The rules on aggregates that are algorithms.

pub mod distinct;
pub mod distinct_sets;
pub mod filter;
pub mod join;
pub mod keys;
pub mod project;
pub mod reduce;
pub mod union;
pub mod values;
pub mod within_distinct;

use std::ops::Index;

use crate::builder::compare_sets;
use crate::plan::{AggCall, Aggregate, Columns, Expr, Graph, Rel};
use crate::util::HashMap;

fn every_call(graph: &Graph, rel: Rel, holds: impl Fn(&AggCall) -> bool) -> bool {
    graph.get(rel).is_none_or(|aggregate: Aggregate| aggregate.calls.iter().all(holds))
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

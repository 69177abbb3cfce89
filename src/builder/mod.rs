//! Builds operators in the shapes that Calcite's `RelBuilder` gives them.
//!
//! [`Graph::add`] stores exactly what it is given. A [`Builder`] simplifies expressions, drops
//! operators that do nothing, merges a projection with the one beneath and names columns, so a
//! rule that uses it yields the plan that its Calcite counterpart would.

mod aggregate;
mod draft;
mod grouping;
mod join;
mod project;
mod set;
mod sort;

use std::sync::Arc;

pub(crate) use aggregate::call_type;
pub use aggregate::{Aggregation, GroupKey};
pub use draft::Draft;
pub(crate) use grouping::compare_sets;
pub(crate) use join::{collapse_not_distinct, correlation_columns};
pub use project::Projection;
pub(crate) use project::{is_identity, merge_projections, repeats_random_call};

use crate::plan::{
    BuilderOptions, Collation, Distribution, Exchange, Expr, Exprs, Filter, Graph, Op, Rel, Row,
    Scan, Table, Values, Variable, native,
};
use crate::simplify::{self, Simplifier};

/// Stacks operators on one plan.
///
/// It merges only with operators whose handles are not [opaque](Rel::is_opaque).
///
/// ```
/// use hepegg::builder::Builder;
/// use hepegg::plan::{Catalog, Field, Graph, Kind, Settings, Table, Type};
///
/// let mut graph = Graph::new(Catalog::default(), Settings::default());
/// let columns = vec![Field::new("A", Type::INTEGER), Field::new("B", Type::INTEGER)];
/// let table = Table::new(["T"], columns);
///
/// // Swapping the columns twice leaves no projection.
/// let plan = Builder::scan(&mut graph, table).select([1, 0]).select([1, 0]).build();
/// assert_eq!(graph.kind(plan), Kind::Scan);
/// ```
#[derive(Debug)]
pub struct Builder<'g> {
    graph: &'g mut Graph,
    top: Draft,
    options: BuilderOptions,
    predicates: Exprs,
}

impl<'g> Builder<'g> {
    /// Starts from an existing plan, with the options in the graph's settings.
    #[inline]
    pub fn on(graph: &'g mut Graph, input: impl Into<Draft>) -> Self {
        let top = input.into();
        graph.read_row_type(top.rel);
        Self { options: graph.settings().builder, graph, top, predicates: Exprs::default() }
    }

    /// Starts from a table.
    pub fn scan(graph: &'g mut Graph, table: impl Into<Arc<Table>>) -> Self {
        let scan = graph.add(Scan::new(table), &[]);
        Self::on(graph, scan)
    }

    /// Starts from rows of literals.
    pub fn values<R: AsRef<[Expr]>>(graph: &'g mut Graph, row: Row, rows: &[R]) -> Self {
        let cells: Exprs = rows.iter().flat_map(|row| row.as_ref()).copied().collect();
        let values = graph.add(Values::new(row, rows.len(), cells), &[]);
        Self::on(graph, values)
    }

    /// Uses other options from here on.
    pub fn options(&mut self, options: BuilderOptions) -> &mut Self {
        self.options = options;
        self
    }

    /// Simplifies from here on in the knowledge that `predicates` are TRUE.
    pub fn assuming(&mut self, predicates: impl Into<Exprs>) -> &mut Self {
        self.predicates = predicates.into();
        self
    }

    /// The graph, for making expressions.
    pub fn graph(&mut self) -> &mut Graph {
        self.graph
    }

    /// The plan so far. Building can go on afterwards.
    pub fn build(&self) -> Rel {
        self.top.rel
    }

    /// The plan so far with the names that its columns go by, to hand to another builder.
    pub fn draft(&self) -> Draft {
        self.top.clone()
    }

    /// The number of columns so far.
    pub fn width(&self) -> usize {
        self.graph.width(self.top.rel)
    }

    /// A reference to a column of the plan so far.
    pub fn column(&mut self, index: usize) -> Expr {
        self.graph.column_of(self.top.rel, index)
    }

    /// References to all the columns of the plan so far.
    pub fn columns(&mut self) -> Vec<Expr> {
        self.graph.columns_of(self.top.rel)
    }

    /// Replaces the plan by one with its columns and no rows.
    pub fn empty(&mut self) -> &mut Self {
        let row = self.graph.row(self.top.rel);
        self.top.rel = self.graph.add(Values::new(row, 0usize, Exprs::default()), &[]);
        self
    }

    /// Keeps the rows that meet all the conditions.
    pub fn filter(&mut self, conditions: impl AsRef<[Expr]>) -> &mut Self {
        self.filter_binding(&[], conditions)
    }

    /// As [`Self::filter`], where sub-queries refer to the input row by `variables`.
    pub fn filter_binding(
        &mut self,
        variables: &[Variable],
        conditions: impl AsRef<[Expr]>,
    ) -> &mut Self {
        let conditions = conditions.as_ref();
        let condition = match conditions {
            [] => return self,
            _ if self.options.simplify => Simplifier::new()
                .predicates(&self.predicates)
                .simplify_filter(self.graph, conditions),
            _ if conditions.iter().any(|&term| compares_with_null(self.graph, term)) => None,
            _ => Some(simplify::and(self.graph, conditions.iter().copied())),
        };
        match condition.filter(|&condition| !simplify::is_always_false(self.graph, condition)) {
            None if self
                .graph
                .peek_types(self.top.rel)
                .iter()
                .any(|&ty| native::is_nameless(self.graph, ty)) =>
            {
                let never = self.graph.boolean(false);
                self.stack(Filter::new(never))
            }
            None => self.empty(),
            Some(condition) if simplify::is_always_true(self.graph, condition) => self,
            Some(condition) => {
                self.stack(Filter { variables: variables.into(), ..Filter::new(condition) })
            }
        }
    }

    /// Moves the rows between places, and with a collation sorts them at each.
    pub fn exchange(&mut self, to: Distribution, collation: Option<Collation>) -> &mut Self {
        self.stack(Exchange::new(to, collation))
    }

    /// Adds an operator that passes its input's columns on.
    fn stack(&mut self, op: impl Into<Op>) -> &mut Self {
        self.top.rel = self.graph.add(op, &[self.top.rel]);
        self
    }

    /// Goes on from `rel`, whose columns go by its own names.
    #[inline]
    fn restart(&mut self, rel: Rel) -> &mut Self {
        self.graph.read_row_type(rel);
        self.top = rel.into();
        self
    }

    /// A builder on another plan, with this one's options.
    fn branch(&mut self, input: impl Into<Draft>) -> Builder<'_> {
        let mut branch = Builder::on(self.graph, input);
        branch.options = self.options;
        branch
    }
}

/// Whether `expr` compares something with the literal NULL, and so is never TRUE.
pub(crate) fn compares_with_null(graph: &Graph, expr: Expr) -> bool {
    graph.func(expr).is_some_and(|func| func.is_comparison())
        && graph.is_deterministic(expr)
        && graph.args(expr).iter().any(|&arg| graph.is_null(arg))
}

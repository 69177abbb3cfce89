//! Joining a sub-query's plan to the rows that it is evaluated for.

use super::logic::Logic;
use crate::builder::{Aggregation, Builder, Draft};
use crate::metadata::Metadata;
use crate::plan::{
    AggFunc, Class, Columns, Expr, Func, Graph, JoinType, Kind, Rel, Row, Scalar, SubQuery,
    SubQueryKind, Type, Unknown, Value, Variable,
};
use crate::simplify;

/// A plan to which sub-queries are joined, one after another. Its first columns stay in place.
pub(super) struct Joiner<'g> {
    pub graph: &'g mut Graph,
    top: Draft,
    /// The variables by which the sub-query at hand reads the plan's rows.
    variables: Vec<Variable>,
}

impl<'g> Joiner<'g> {
    pub fn new(graph: &'g mut Graph, input: impl Into<Draft>) -> Self {
        Self { graph, top: input.into(), variables: Vec::new() }
    }

    /// Goes on building from the plan so far.
    pub fn builder(&mut self) -> Builder<'_> {
        Builder::on(self.graph, self.top.clone())
    }

    pub fn width(&mut self) -> usize {
        self.builder().width()
    }

    pub fn is_correlated(&self) -> bool {
        !self.variables.is_empty()
    }

    /// Joins what the sub-query `expr` needs, and gives the expression that then stands for it.
    /// Of the variables that it reads, `bound` are the plan's. Without `logic`, it is joined for a
    /// mark where it can be. `None` if it compares rows other than for equality.
    pub fn absorb(&mut self, expr: Expr, bound: &[Variable], logic: Option<Logic>) -> Option<Expr> {
        let Scalar::SubQuery(query) = self.graph.scalar(expr) else { return None };
        self.variables = variables_read(self.graph, query.plan);
        self.variables.retain(|variable| bound.contains(variable));
        let ty = self.graph.ty(expr);
        let (comparison, negated) = match query.kind {
            SubQueryKind::Scalar => return Some(self.scalar(query.plan)),
            SubQueryKind::Unique => return Some(self.unique(query.plan)),
            SubQueryKind::Array | SubQueryKind::Multiset | SubQueryKind::Map => {
                return Some(self.collection(query.plan, ty));
            }
            SubQueryKind::Exists | SubQueryKind::In => (Func::Eq, false),
            SubQueryKind::Some(comparison) => (comparison, false),
            SubQueryKind::All(comparison) => (simplify::opposite(comparison)?, true),
        };
        if comparison != Func::Eq && query.args.len() != 1 {
            return None;
        }
        let value = match logic.map(|logic| if negated { Logic::ThreeValued } else { logic }) {
            None => self.mark(&query, comparison),
            Some(logic) if query.kind == SubQueryKind::Exists => self.exists(query.plan, logic),
            Some(_) if self.graph.is_empty(query.plan) => {
                simplify::literal(self.graph, Value::Bool(false), ty, true)
            }
            Some(logic) if comparison == Func::Eq => self.is_in(&query, ty, logic),
            Some(_) => self.holds_for_some(query.args[0], comparison, query.plan, ty),
        };
        Some(if negated { simplify::not(self.graph, value) } else { value })
    }

    /// Joins `right`, and gives the columns that this adds.
    pub fn join(&mut self, right: Draft, join_type: JoinType, on: Option<Expr>) -> Vec<Expr> {
        let condition = on.unwrap_or_else(|| self.graph.boolean(true));
        let mut builder = Builder::on(self.graph, self.top.clone());
        let width = builder.width();
        self.top = builder.join_binding(&self.variables, right, join_type, condition).draft();
        (width..builder.width()).map(|index| builder.column(index)).collect()
    }

    /// That each of `args` stands in `comparison` to the same column of `right`, once joined.
    pub fn matching(&mut self, args: &[Expr], comparison: Func, right: Rel) -> Expr {
        let width = self.width();
        let mut terms = Vec::new();
        for (index, (&arg, &ty)) in args.iter().zip(&self.graph.types(right).clone()).enumerate() {
            let column = self.graph.column(width + index, ty);
            terms.push(self.graph.call(comparison, [arg, column]));
        }
        simplify::and(self.graph, terms)
    }

    /// A mark join answers IN, SOME and EXISTS by itself.
    pub fn mark(&mut self, query: &SubQuery, comparison: Func) -> Expr {
        let condition = self.matching(&query.args, comparison, query.plan);
        self.join(query.plan.into(), JoinType::LeftMark, Some(condition))[0]
    }

    pub fn named(&self, name: &str, aggregation: Aggregation) -> Aggregation {
        aggregation.named(self.graph.name(name))
    }

    /// Some aggregates over all the rows of `plan`.
    pub fn totals(&mut self, plan: impl Into<Draft>, calls: Vec<Aggregation>) -> Draft {
        Builder::on(self.graph, plan).aggregate(Columns::new(), calls).draft()
    }

    fn scalar(&mut self, plan: Rel) -> Expr {
        let value = self.graph.column_of(plan, 0);
        let one_row = match self.graph.columns_unique(plan, &Columns::new()) {
            true => plan.into(),
            false => self.totals(plan, vec![Aggregation::new(AggFunc::SingleValue, [value])]),
        };
        let added = self.join(one_row, JoinType::Left, None);
        added.first().copied().unwrap_or(value)
    }

    fn collection(&mut self, plan: Rel, ty: Type) -> Expr {
        let row = Row { types: [ty].into(), names: [self.graph.name("x")].into() };
        let (class, field) = (Class::new("Collect", Kind::Other), ("field".into(), "x".into()));
        let collect = self.graph.add_as(Some(class), vec![field], Unknown::new(row), &[plan]);
        self.join(collect.into(), JoinType::Inner, None)[0]
    }

    fn exists(&mut self, plan: Rel, logic: Logic) -> Expr {
        let has_rows = self.graph.is_non_empty(plan);
        if has_rows || self.graph.is_empty(plan) {
            return self.graph.boolean(has_rows);
        }
        let (yes, name) = (self.graph.boolean(true), self.graph.name("i"));
        let witness = Builder::on(self.graph, plan).project([yes], &[name]).distinct().draft();
        if logic == Logic::MustBeTrue {
            self.join(witness, JoinType::Inner, None);
            return yes;
        }
        let witness = self.join(witness, JoinType::Left, None);
        self.graph.call(Func::IsNotNull, witness)
    }

    /// UNIQUE becomes NOT EXISTS of a repeated row, which a later step removes.
    fn unique(&mut self, plan: Rel) -> Expr {
        let graph = &mut *self.graph;
        let all = Columns::range(0..graph.width(plan));
        if graph.max_row_count(plan).is_some_and(|rows| rows <= 1.0)
            || graph.columns_unique_ignoring_nulls(plan, &all)
        {
            return graph.boolean(true);
        }
        let mut not_null = graph.columns_of(plan);
        not_null.iter_mut().for_each(|it| *it = graph.call(Func::IsNotNull, [*it]));
        let count = Aggregation::new(AggFunc::Count, []).named(graph.name("c"));
        let mut builder = Builder::on(graph, plan);
        builder.filter(not_null).aggregate(all.clone(), [count]);
        let operands = [builder.column(all.len()), builder.graph().integer(1)];
        let is_repeated = builder.graph().call(Func::Gt, operands);
        let repeated = builder.filter([is_repeated]).build();
        let exists = graph.sub_query(SubQueryKind::Exists, &[], repeated);
        graph.call(Func::Not, [exists])
    }
}

/// The correlation variables that `plan` reads and does not bind.
pub(super) fn variables_read(graph: &mut Graph, plan: Rel) -> Vec<Variable> {
    let id = graph.id(plan);
    let mut variables: Vec<_> = graph.free_fields(id).iter().map(|&(it, _)| it).collect();
    variables.dedup();
    variables
}

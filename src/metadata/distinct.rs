//! Estimates of the number of distinct values in some columns.

use super::selectivity::{Condition, Probe, partner_share};
use super::{Metadata, rows, sides, split, uniqueness};
use crate::plan::{
    Aggregate, Columns, Expr, Func, Graph, Join, JoinType, Op, Rel, Scalar, SetKind,
};
use crate::simplify::{is_lossless_cast, remove_cast};
use crate::util::deep;

impl Probe<'_> {
    /// The distinct values of `columns` among the rows that satisfy `condition`.
    pub fn distinct(&mut self, rel: Rel, columns: &Columns, condition: Condition) -> Option<f64> {
        deep(|| self.estimate_distinct(rel, columns, condition)).map(rows::plausible)
    }

    fn estimate_distinct(
        &mut self,
        rel: Rel,
        columns: &Columns,
        condition: Condition,
    ) -> Option<f64> {
        let (rel, op) = self.visit(rel);
        let graph = &mut *self.graph;
        let input = graph.inputs(rel).first().copied();
        match op {
            Op::Filter(_) | Op::Project(_) | Op::Join(_) | Op::Aggregate(_) | Op::Values(_)
                if columns.is_empty() && condition.is_trivial() =>
            {
                Some(1.0)
            }
            Op::Sort(_) | Op::Exchange(_) => self.distinct(input?, columns, condition),
            Op::Filter(filter) => {
                let condition = condition.and(graph, filter.condition);
                self.distinct(input?, columns, condition)
            }
            Op::SetOp(set) if set.kind == SetKind::Union => (graph.inputs(rel).to_vec().iter())
                .map(|&input| self.distinct(input, columns, condition.clone()))
                .sum(),
            Op::Values(values) => {
                let count = uniqueness::distinct_rows(graph, &values, columns) as f64;
                let drawn = count * condition.guess(graph);
                Some(if condition.is_trivial() { count } else { seen(count, drawn) })
            }
            Op::Aggregate(op) if columns.end() > op.group.len() => Some(graph.row_count(rel)),
            Op::Aggregate(op) => {
                let (on_keys, rest) = condition.split(graph, &Columns::range(0..op.group.len()));
                let share = rest.guess(graph);
                Some(self.distinct(input?, &sources(&op, columns), on_keys)? * share)
            }
            Op::Project(project) => self.projected(rel, &project.exprs, columns, |probe, plain| {
                let condition = probe.beneath(condition, &project.exprs);
                probe.distinct(input?, plain, condition)
            }),
            Op::Join(join) => self.distinct_joined(rel, &join, columns, condition),
            _ => (graph.columns_unique(rel, columns))
                .then(|| self.graph.row_count(rel) * self.selectivity(rel, condition)),
        }
    }

    fn distinct_joined(
        &mut self,
        rel: Rel,
        join: &Join,
        columns: &Columns,
        condition: Condition,
    ) -> Option<f64> {
        let graph = &mut *self.graph;
        let (left, right, left_width) = sides(graph, rel);
        if join.join_type == JoinType::Semi {
            let condition = condition.scaled(partner_share(graph, rel, join));
            return self.distinct(left, columns, condition);
        }
        let (on_left, rest) = match join.join_type.pads_left() {
            true => (Condition::default(), condition),
            false => condition.split(graph, &Columns::range(0..left_width)),
        };
        let on_right = if matches!(join.join_type, JoinType::Inner | JoinType::Right) {
            let right_columns = Columns::range(left_width..graph.peek_types(rel).len());
            rest.split(graph, &right_columns).0.shifted(graph, -(left_width as isize))
        } else {
            Condition::default()
        };
        let [left_columns, right_columns] = split(columns, left_width);
        let pairs = self.distinct(left, &left_columns, on_left)?
            * self.distinct(right, &right_columns, on_right)?;
        Some(seen(pairs, self.graph.row_count(rel)))
    }

    /// The distinct values that `columns` would have if nothing were filtered.
    pub fn population(&mut self, rel: Rel, columns: &Columns) -> Option<f64> {
        deep(|| self.estimate_population(rel, columns)).map(rows::plausible)
    }

    fn estimate_population(&mut self, rel: Rel, columns: &Columns) -> Option<f64> {
        let (rel, op) = self.visit(rel);
        let graph = &mut *self.graph;
        let input = graph.inputs(rel).first().copied();
        match op {
            Op::Filter(_) | Op::Sort(_) | Op::Exchange(_) => self.population(input?, columns),
            Op::SetOp(set) if set.kind == SetKind::Union => (graph.inputs(rel).to_vec().iter())
                .map(|&input| self.population(input, columns))
                .sum(),
            Op::Values(_) => Some(graph.row_count(rel) / 2.0),
            Op::Aggregate(op) => self.population(input?, &sources(&op, columns)),
            Op::Project(project) => self.projected(rel, &project.exprs, columns, |probe, plain| {
                probe.population(input?, plain)
            }),
            Op::Join(join) => {
                let (left, right, left_width) = sides(graph, rel);
                let [left_columns, right_columns] = split(columns, left_width);
                let on_left = self.population(left, &left_columns)?;
                if !join.join_type.projects_right() {
                    return Some(on_left);
                }
                let pairs = on_left * self.population(right, &right_columns)?;
                Some(seen(pairs, self.graph.row_count(rel)))
            }
            _ => graph.columns_unique(rel, columns).then(|| graph.row_count(rel)),
        }
    }

    /// The distinct values of a projection's `columns`. `of_input` counts those that it passes on.
    fn projected(
        &mut self,
        rel: Rel,
        exprs: &[Expr],
        columns: &Columns,
        of_input: impl FnOnce(&mut Self, &Columns) -> Option<f64>,
    ) -> Option<f64> {
        let (mut plain, mut computed) = (Columns::new(), Vec::new());
        for &expr in columns.iter().filter_map(|column| exprs.get(column)) {
            match passed_on(self.graph, expr) {
                Some(column) => plain.insert(column),
                None if self.graph.as_literal(remove_cast(self.graph, expr)).is_some() => {}
                None => computed.push(expr),
            }
        }
        if plain.is_empty() && computed.is_empty() {
            return Some(1.0);
        }
        let mut count = of_input(self, &plain)?;
        for &expr in &computed {
            count *= self.values_of(rel, expr)?;
        }
        Some(if computed.is_empty() { count } else { seen(count, self.graph.row_count(rel)) })
    }

    /// The distinct values of one expression of the projection at `rel`.
    fn values_of(&mut self, rel: Rel, expr: Expr) -> Option<f64> {
        self.step()?;
        let rows = self.graph.row_count(rel);
        let domain = if let Some(column) = self.graph.as_column(expr) {
            self.distinct(self.graph.input(rel), &[column].into(), Condition::default())?
        } else if self.graph.as_literal(expr).is_some() {
            1.0
        } else {
            let (func, args) = match self.graph.scalar(expr) {
                Scalar::Over(over) => (None, over.call.args),
                _ => self.graph.as_call(expr).map(|(func, args)| (Some(func), args))?,
            };
            let mut of = |arg| deep(|| self.values_of(rel, arg));
            match (func, &*args) {
                (
                    Some(Func::Add | Func::Subtract | Func::DatetimeAdd | Func::DatetimeSubtract),
                    &[a, b],
                ) => of(a)?.max(of(b)?),
                (Some(Func::Multiply | Func::Divide | Func::IntegerDivide), &[a, b]) => {
                    of(a)? * of(b)?
                }
                (_, &[only]) => of(only)?,
                _ => rows / 10.0,
            }
        };
        Some(seen(domain, rows))
    }
}

/// The column that `expr` is, but for a cast that loses nothing.
pub(super) fn passed_on(graph: &Graph, expr: Expr) -> Option<usize> {
    graph.as_column(if is_lossless_cast(graph, expr) { *graph.args(expr).first()? } else { expr })
}

/// The input columns that an aggregate's `columns` are made from.
fn sources(aggregate: &Aggregate, columns: &Columns) -> Columns {
    let keys = aggregate.group.iter().enumerate().filter(|(index, _)| columns.contains(*index));
    let calls = columns.shift(-(aggregate.group.len() as isize));
    let calls = calls.iter().filter_map(|index| aggregate.calls.get(index));
    keys.map(|(_, key)| key).chain(calls.flat_map(|call| call.args.iter().copied())).collect()
}

/// The distinct values that are expected among `draws` from a `domain` of equally likely ones.
fn seen(domain: f64, draws: f64) -> f64 {
    let (domain, draws) = (domain.min(f64::MAX), draws.min(f64::MAX));
    let expected = -(draws * (-1.0 / domain).ln_1p()).exp_m1() * domain;
    // `min` passes over the NaN of a domain below 1.
    expected.min(domain).min(draws).max(0.0)
}

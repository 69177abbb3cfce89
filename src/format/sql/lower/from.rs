//! Scans, joins, VALUES and the other things that stand in FROM.

use itertools::Itertools;

use super::{Frame, Lowering};
use crate::builder::{Builder, Projection, correlation_columns};
use crate::format::sql::tree::{self, Form, From, Term};
use crate::plan::{
    Correlate, Expr, Exprs, Field, Filter, Join, JoinType, Names, Rel, Row, Sample, Scan, SetKind,
    TableFunction, Type, TypeKind, Types, Uncollect, Value, Values, Variable, unify,
};
use crate::util::deep;
use crate::{Error, Result, simplify};

impl<'a> Lowering<'a> {
    pub(super) fn from(&mut self, from: &'a From) -> Result<Rel> {
        Ok(match from {
            From::Table(table) => self.graph.add(Scan::new(table.clone()), &[]),
            From::Query(query) => self.query(*query, false)?,
            From::Join(join) => deep(|| self.join(join))?,
            From::Renamed(input, names) => {
                let input = self.from(input)?;
                let names = names.iter().map(|name| self.graph.name(name)).collect_vec();
                self.builder(input).rename(names).build()
            }
            From::Unnest { items, with_ordinality } => {
                let terms = items.iter().map(|item| item.term).collect_vec();
                let (exprs, joined) = self.within(Frame::default(), |this| {
                    this.joining(None, |this| this.scalars(&terms))
                })?;
                let names = items.iter().map(|item| item.name.as_ref().map(|n| self.graph.name(n)));
                let projection = Projection::new(exprs).names(names);
                let input = joined.unwrap_or_else(|| self.one_row());
                let input = self.builder(input).project_with(projection).build();
                self.graph.add(Uncollect::new(*with_ordinality), &[input])
            }
            From::Function(call, columns) => {
                let call = self.within(Frame::default(), |this| this.scalars(&[*call]))?[0];
                let row = Row {
                    types: columns.iter().map(|c| c.ty).collect(),
                    names: self.names(columns),
                };
                self.graph.add(TableFunction::new(call, row), &[])
            }
            From::Sample { input, bernoulli, rate, seed } => match self.from(input)? {
                input if *rate == 1 => input,
                input if *rate == 0 => self.builder(input).empty().build(),
                input => self.graph.add(Sample::new(*bernoulli, rate.clone(), *seed), &[input]),
            },
        })
    }

    pub(super) fn names(&self, columns: &[Field]) -> Names {
        columns.iter().map(|column| self.graph.name(&column.name)).collect()
    }

    /// What a SELECT without FROM reads.
    pub(super) fn one_row(&mut self) -> Rel {
        let row = Row { types: [Type::INTEGER].into(), names: [self.graph.name("ZERO")].into() };
        let zero = self.graph.integer(0);
        self.graph.add(Values::new(row, 1usize, [zero]), &[])
    }

    fn join(&mut self, join: &'a tree::Join) -> Result<Rel> {
        let left = self.from(&join.inputs[0])?;
        let left_types = self.graph.types(left).clone();
        let names = &join.row.names[..];
        let frame =
            Frame { scope: join.left_scope, names, types: left_types.clone(), ..Frame::default() };
        let mut right = self.within(frame, |this| this.from(&join.inputs[1]))?;
        let types = left_types.iter().chain(self.graph.types(right)).copied().collect();
        let frame = Frame { scope: join.row.scope, names, types, ..Frame::default() };
        let (conditions, variables) = self.within(frame, |this| {
            let terms = join.condition.into_iter().chain(join.match_condition).collect_vec();
            let mut conditions = this.scalars(&terms)?;
            conditions.iter_mut().for_each(|condition| *condition = this.predicate(*condition));
            let variables = this.bind(&mut conditions);
            Ok::<_, Error>((conditions, variables))
        })?;
        let condition =
            if join.condition.is_some() { conditions[0] } else { self.graph.boolean(true) };
        if let Some(variable) = self.bind_plan(join.left_scope, &mut right) {
            if variables.is_empty() {
                return Ok(self.correlate(join.join_type, variable, [left, right], condition));
            }
            if join.join_type != JoinType::Inner {
                let message =
                    "a correlated sub-query in ON of an outer LATERAL join is not supported";
                return Err(Error::input(message));
            }
            let always = self.graph.boolean(true);
            let pairs = self.correlate(JoinType::Inner, variable, [left, right], always);
            return Ok(self.graph.add(Filter { variables, ..Filter::new(condition) }, &[pairs]));
        }
        let match_condition = join.match_condition.and(conditions.last().copied());
        if match_condition.is_some() || !join.join_type.projects_right() {
            let op = Join { variables, match_condition, ..Join::new(join.join_type, condition) };
            return Ok(self.graph.add(op, &[left, right]));
        }
        Ok(self.builder(left).join_binding(&variables, right, join.join_type, condition).build())
    }

    /// A lateral join, whose condition goes into its right input.
    pub(super) fn correlate(
        &mut self,
        join_type: JoinType,
        variable: Variable,
        inputs: [Rel; 2],
        on: Expr,
    ) -> Rel {
        let [left, mut right] = inputs;
        if !simplify::is_always_true(self.graph, on) {
            let (width, row) = (self.graph.width(left), self.graph.row_as_type(left));
            let row = self.graph.variable(variable, row);
            let inside = self.graph.replace_columns(on, |graph, index, column| {
                match index.checked_sub(width) {
                    Some(index) => graph.column(index, graph.ty(column)),
                    None => graph.field(row, index),
                }
            });
            right = self.graph.add(Filter::new(inside), &[right]);
        }
        let required = correlation_columns(self.graph, variable, right);
        self.graph.add(Correlate::new(join_type, variable, required), &[left, right])
    }

    pub(super) fn values(&mut self, rows: &[Vec<Term>], columns: &[Field]) -> Result<Rel> {
        let cells = self.within(Frame::default(), |this| this.scalars(&rows.concat()))?;
        let row = Row { types: self.cell_types(&cells, columns.len()), names: self.names(columns) };
        if rows.iter().flatten().all(|&cell| matches!(self.tree[cell].form, Form::Literal(_))) {
            return Ok(self.literal_rows(&cells, row));
        }
        let branches = cells.chunks(columns.len()).map(|cells| {
            let fit = |(&cell, &ty)| simplify::ensure_type(self.graph, cell, ty, false);
            let (exprs, input): (Exprs, _) =
                (cells.iter().zip(&row.types).map(fit).collect(), self.one_row());
            self.builder(input).project(exprs, &row.names).build()
        });
        let branches = branches.collect_vec();
        Ok(Builder::set_op(self.graph, SetKind::Union, true, &branches).build())
    }

    /// The common type of each column of `cells`, which are given row after row.
    pub(super) fn cell_types(&mut self, cells: &[Expr], width: usize) -> Types {
        let common = |position: usize| {
            let types = cells[position..].iter().step_by(width).map(|&cell| self.graph.ty(cell));
            unify::least_restrictive(self.graph, &types.collect_vec()).unwrap_or(Type::UNKNOWN)
        };
        (0..width).map(common).collect()
    }

    /// Values of literals, with decimals and CHAR widened to their columns.
    pub(super) fn literal_rows(&mut self, cells: &[Expr], row: Row) -> Rel {
        let widen = |(&cell, &ty): (&Expr, &Type)| match self.graph.as_literal(cell) {
            Some(Value::Null) => self.graph.null(ty),
            Some(Value::String(text)) if ty.kind == TypeKind::Char => {
                let length = ty.precision().unwrap_or(0) as usize;
                let spaces = " ".repeat(length.saturating_sub(text.encode_utf16().count()));
                self.graph.literal(
                    Value::String(format!("{text}{spaces}").into()),
                    ty.with_nullable(false),
                )
            }
            _ if ty.kind == TypeKind::Decimal => {
                let wide = simplify::cast(self.graph, cell, ty.with_nullable(false));
                if self.graph.as_literal(wide).is_some() { wide } else { cell }
            }
            _ => cell,
        };
        let cells: Exprs = cells.iter().zip(row.types.iter().cycle()).map(widen).collect();
        let count = cells.len() / row.types.len();
        self.graph.add(Values::new(row, count, cells), &[])
    }
}

//! Whole queries: WITH, set operations, VALUES, and what follows them.

use itertools::Itertools;
use sqlparser::ast::{self, LimitClause, SetExpr, SetOperator, SetQuantifier};

use super::scope::Scope;
use super::{At, Known, Resolver};
use crate::Result;
use crate::format::sql::tree::{Body, Form, From, Has, Query, QueryId, ScopeId, Select, Term};
use crate::plan::{AggFunc, Dialect, Field, Func, SetKind, Type, TypeKind, Value, native};
use crate::util::deep;

/// ORDER BY, OFFSET and FETCH, which sqlparser keeps outside the SELECT that they belong to.
#[derive(Clone, Copy, Default)]
pub(super) struct Tail<'a> {
    pub order: Option<&'a ast::OrderBy>,
    limit: Option<&'a LimitClause>,
    fetch: Option<&'a ast::Fetch>,
}

impl Tail<'_> {
    fn is_empty(self) -> bool {
        self.order.is_none() && self.limit.is_none() && self.fetch.is_none()
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn query(&mut self, query: &'a ast::Query) -> Result<QueryId> {
        deep(|| self.query_with_tail(query, Tail::default()))
    }

    fn query_with_tail(&mut self, query: &'a ast::Query, outer: Tail<'a>) -> Result<QueryId> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        let own =
            Tail { order: order_by.as_ref(), limit: limit_clause.as_ref(), fetch: fetch.as_ref() };
        if !own.is_empty() && !outer.is_empty() {
            let inner = self.query(query)?;
            return self.sorted(inner, &query.body, outer);
        }
        if let Some(lock) = locks.first() {
            return Err(self.unsupported(query, &format!("FOR {}", lock.lock_type)));
        } else if for_clause.is_some() {
            return Err(self.unsupported(query, "FOR XML or FOR JSON"));
        } else if settings.is_some() || format_clause.is_some() || !pipe_operators.is_empty() {
            return Err(self.unsupported(query, "SETTINGS, FORMAT or `|>`"));
        }
        let (in_sight, before) = (self.with_queries.len(), self.mark());
        let counts = (self.in_count, self.volatile_count, self.limit_count);
        with.iter().try_for_each(|with| self.define_all(with))?;
        let id = self.body(body, if own.is_empty() { outer } else { own })?;
        self.with_queries.truncate(in_sight);
        let mut columns = self.outer_columns.split_off(before.outer_columns);
        columns.retain(|&column| self.owner(column) < Some(ScopeId(before.scope)));
        let columns = columns.into_iter().unique().collect_vec();
        self.outer_columns.extend(&columns);
        let query = &mut self.tree[id];
        query.outer_columns = columns;
        query.has_in = self.in_count > counts.0;
        (query.is_volatile, query.has_limit) =
            (self.volatile_count > counts.1, self.limit_count > counts.2);
        Ok(id)
    }

    /// `query`, as it stands in FROM or in a set operation. It is fenced if its engine would notice
    /// its being merged with the rest.
    pub(super) fn as_table(&mut self, query: QueryId) -> QueryId {
        let Body::Select(select) = &self.tree[query].body else { return query };
        // MySQL's quotients have more digits than they show, until it stores them in a table.
        let mut has_quotient = false;
        for item in select.items.iter().filter(|_| self.dialect == Dialect::MySql) {
            self.tree.visit(item.term, |part| {
                has_quotient |= match &self.tree[part].form {
                    Form::TypedCall(Func::Native(native)) => {
                        native::infix(self.graph, *native) == Some("/")
                    }
                    Form::Aggregate(call) | Form::Over(call, _) => call.func == AggFunc::Avg,
                    _ => false,
                };
                true
            });
        }
        let is_ordered =
            !select.order.is_empty() && select.fetch.is_none() && select.offset.is_none();
        let is_volatile = select.items.iter().any(|item| self.tree.has(item.term, Has::VOLATILE));
        self.tree[query].is_fenced |=
            self.dialect.is_engine() && (is_ordered || is_volatile || has_quotient);
        query
    }

    /// Makes `query` give one row at most.
    pub(super) fn keep_first_row(&mut self, query: QueryId, at: At) -> Result<()> {
        let (one, zero) = (self.integer(1), self.integer(0));
        let is_literal = |count: Term| matches!(self.tree[count].form, Form::Literal(_));
        match &self.tree[query].body {
            Body::Select(select) if select.fetch.is_none_or(is_literal) => {}
            _ => return Err(self.unsupported(at, "the first row of this sub-query")),
        }
        if let Body::Select(select) = &mut self.tree[query].body
            && select.fetch != Some(zero)
            && select.from.is_some()
            && select.grouping.as_ref().is_none_or(|grouping| !grouping.keys.is_empty())
        {
            select.fetch = Some(one);
        }
        Ok(())
    }

    pub(super) fn add_query(&mut self, body: Body, columns: Vec<Field>) -> QueryId {
        self.tree.add_query(Query {
            body,
            columns,
            outer_columns: Vec::new(),
            has_in: false,
            is_volatile: false,
            has_limit: false,
            is_fenced: false,
        })
    }

    fn body(&mut self, body: &'a SetExpr, tail: Tail<'a>) -> Result<QueryId> {
        let query = match body {
            SetExpr::Select(select) => return deep(|| self.select(select, tail)),
            SetExpr::Query(query) => return deep(|| self.query_with_tail(query, tail)),
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                deep(|| self.set_operation(left, *op, *set_quantifier, right))?
            }
            SetExpr::Values(values) => self.values(values)?,
            SetExpr::Table(table) => {
                let name = table.schema_name.iter().chain(&table.table_name).collect_vec();
                let (from, scope) = self.table(&name, None)?;
                return self.select_all(from, scope, None, tail);
            }
            _ => return Err(self.error(body, "a statement that changes data is not supported")),
        };
        if tail.is_empty() { Ok(query) } else { self.sorted(query, body, tail) }
    }

    /// `SELECT * FROM (query) tail`
    fn sorted(&mut self, query: QueryId, mut body: &'a SetExpr, tail: Tail<'a>) -> Result<QueryId> {
        let first = loop {
            body = match body {
                SetExpr::Select(select) => break Some(&**select),
                SetExpr::SetOperation { left, .. } => left,
                SetExpr::Query(query) => &query.body,
                _ => break None,
            }
        };
        let scope = Scope::of(Vec::new(), self.tree[query].columns.clone());
        let query = self.as_table(query);
        self.select_all(From::Query(query), scope, first, tail)
    }

    fn select_all(
        &mut self,
        from: From,
        scope: Scope<'a>,
        first: Option<&'a ast::Select>,
        tail: Tail<'a>,
    ) -> Result<QueryId> {
        self.enter(scope);
        self.add_star(None)?;
        let mut select = Select { from: Some(from), ..Select::default() };
        select.order = self.order(tail.order, first)?.into_iter().map(|(key, _)| key).collect();
        self.finish_select(select, tail)
    }

    /// Reads OFFSET and FETCH into `select`.
    pub(super) fn limit(&mut self, select: &mut Select, tail: Tail<'a>) -> Result<()> {
        let (offset, mut fetch) = match tail.limit {
            Some(clause @ LimitClause::LimitOffset { limit, offset, limit_by }) => {
                if !limit_by.is_empty() {
                    return Err(self.unsupported(clause, "LIMIT BY"));
                }
                (offset.as_ref().map(|offset| &offset.value), limit.as_ref())
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(offset), Some(limit)),
            None => (None, None),
        };
        if let Some(clause) = tail.fetch {
            if clause.with_ties || clause.percent {
                return Err(self.unsupported(clause, "FETCH with PERCENT or WITH TIES"));
            }
            fetch = clause.quantity.as_ref();
            select.fetch = Some(self.integer(1));
        }
        select.offset = offset.map(|count| self.row_count(count)).transpose()?;
        select.fetch = fetch.map(|count| self.row_count(count)).transpose()?.or(select.fetch);
        self.limit_count += usize::from(select.offset.or(select.fetch).is_some());
        Ok(())
    }

    pub(super) fn row_count(&mut self, count: &'a ast::Expr) -> Result<Term> {
        let term = self.scalar(count)?;
        match &self.tree[term].form {
            Form::Parameter(_) => Ok(self.coerce(term, Type::INTEGER)),
            Form::Literal(Value::Exact(number)) if number.is_integer() && *number >= 0 => Ok(term),
            _ if self.dialect.is_engine() => {
                Err(self.unsupported(count, "a computed number of rows"))
            }
            _ => Err(self.error(count, "a number of rows must be a whole number or a parameter")),
        }
    }

    fn set_operation(
        &mut self,
        left: &'a SetExpr,
        op: SetOperator,
        quantifier: SetQuantifier,
        right: &'a SetExpr,
    ) -> Result<QueryId> {
        // SQLite's set operators all bind alike, and sqlparser's INTERSECT binds tighter.
        if self.dialect == Dialect::Sqlite && matches!(right, SetExpr::SetOperation { .. }) {
            let (mut steps, mut first) = (Vec::new(), right);
            while let SetExpr::SetOperation { left, op, set_quantifier, right } = first {
                steps.push((*op, *set_quantifier, &**right));
                first = left;
            }
            let start = self.set_operation(left, op, quantifier, first)?;
            let step =
                |left, (op, quantifier, right)| self.combined_with(left, op, quantifier, right);
            return steps.into_iter().rev().try_fold(start, step);
        }
        let first = self.body(left, Tail::default())?;
        self.note_branch(left, first)?;
        self.combined_with(first, op, quantifier, right)
    }

    fn combined_with(
        &mut self,
        left: QueryId,
        op: SetOperator,
        quantifier: SetQuantifier,
        right: &'a SetExpr,
    ) -> Result<QueryId> {
        let inputs = [left, self.body(right, Tail::default())?].map(|input| self.as_table(input));
        let all = match quantifier {
            SetQuantifier::All => true,
            SetQuantifier::Distinct | SetQuantifier::None => false,
            _ => return Err(self.unsupported(right, &format!("{op} BY NAME"))),
        };
        let [own, other] = inputs.map(|input| self.tree[input].columns.len());
        if own != other {
            let message = format!("this side of {op} has {other} columns, and the other has {own}");
            return Err(self.error(right, message));
        }
        let mut columns = self.tree[inputs[0]].columns.clone();
        let mut is_fenced = false;
        for (position, column) in columns.iter_mut().enumerate() {
            if self.dialect.is_engine() {
                let common = self.unite_column(inputs, position);
                // SQLite's ORDER BY takes any branch's collation, and a derived table the first's.
                let is_collated = |input: QueryId| {
                    let ty = self.tree[input].columns[position].ty;
                    ty.kind.is_character() && ty.has_detail()
                };
                if common.is_none() && self.dialect == Dialect::Sqlite && is_collated(inputs[1]) {
                    return Err(self.unsupported(right, "a collation that the first branch lacks"));
                }
                (column.ty, is_fenced) =
                    (common.unwrap_or(Type::UNKNOWN), is_fenced || common.is_none());
                continue;
            }
            let types = |this: &Self| inputs.map(|input| this.tree[input].columns[position].ty);
            if let Some(wider) = self.wider_type(&types(self)) {
                inputs.iter().for_each(|&input| self.coerce_column(input, position, wider));
            }
            let types = types(self);
            column.ty = self.common_type(&types).ok_or_else(|| {
                let [a, b] = types.map(|ty| self.type_name(ty));
                let number = position + 1;
                self.error(right, format!("column {number} of {op} is {b} here, and {a} before"))
            })?;
        }
        let kind = match op {
            SetOperator::Union => SetKind::Union,
            SetOperator::Intersect => SetKind::Intersect,
            SetOperator::Except | SetOperator::Minus => SetKind::Minus,
        };
        let whole = self.add_query(Body::SetOp { kind, all, inputs }, columns);
        // No rule may drop a branch that has a say in a type, or compute in one before it is typed.
        inputs.into_iter().chain([whole]).for_each(|query| self.tree[query].is_fenced |= is_fenced);
        Ok(whole)
    }

    fn values(&mut self, values: &'a ast::Values) -> Result<QueryId> {
        self.enter(Scope::default());
        let (mut rows, width) =
            (Vec::new(), values.rows.first().map_or(0, |row| row.content.len()));
        for row in &values.rows {
            if row.content.len() != width || width == 0 {
                let (at, own) = (Known(row.opening_token.0.span), row.content.len());
                let message = format!("this row has {own} values, and must have {}", width.max(1));
                return Err(self.error(&at, message));
            }
            let cells = row.content.iter().map(|cell| self.plain_scalar(cell, "VALUES"));
            rows.push(cells.collect::<Result<Vec<_>>>()?);
        }
        self.leave();
        let mut columns = Vec::new();
        for position in 0..width {
            if self.dialect.is_engine() {
                let ty = self.unite_cells(&mut rows, position);
                let ty = ty.ok_or_else(|| self.unsupported(values, "VALUES of unlike types"))?;
                let name = match self.dialect {
                    Dialect::DuckDb => format!("col{position}"),
                    Dialect::MySql => format!("column_{position}"),
                    _ => format!("column{}", position + 1),
                };
                columns.push(Field::new(name, ty));
                continue;
            }
            let types = rows.iter().map(|row| self.ty(row[position])).collect_vec();
            let Some(ty) = self.common_type(&types) else {
                return Err(self.unlike_cells(values, position, &types));
            };
            let cell = &values.rows[0].content[position];
            let name = self.implied_name(cell).unwrap_or_else(|| format!("EXPR${position}").into());
            columns.push(Field::new(name, ty));
        }
        Ok(self.add_query(Body::Values(rows), columns))
    }

    fn unlike_cells(
        &mut self,
        values: &ast::Values,
        column: usize,
        types: &[Type],
    ) -> crate::Error {
        let first = *types.iter().find(|ty| ty.kind != TypeKind::Null).unwrap_or(&types[0]);
        let odd =
            types.iter().position(|&ty| self.common_type(&[first, ty]).is_none()).unwrap_or(0);
        let (own, before) = (self.type_name(types[odd]), self.type_name(first));
        self.error(
            &values.rows[odd].content[column],
            format!("this value is {own}, and those above it are {before}"),
        )
    }
}

//! Whole queries: WITH, set operations, VALUES, and what follows them.

use itertools::Itertools;
use sqlparser::ast::{self, LimitClause, SetExpr, SetOperator, SetQuantifier};

use super::scope::Scope;
use super::{Known, Resolver, WithQuery};
use crate::Result;
use crate::format::sql::tree::{Body, Form, From, Query, QueryId, Select, Term};
use crate::plan::{Field, SetKind, Type, TypeKind, Value};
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
        let own = Tail {
            order: query.order_by.as_ref(),
            limit: query.limit_clause.as_ref(),
            fetch: query.fetch.as_ref(),
        };
        if !own.is_empty() && !outer.is_empty() {
            let inner = self.query(query)?;
            return self.sorted(inner, &query.body, outer);
        }
        if query.for_clause.is_some() {
            return Err(self.unsupported(query, "FOR XML or FOR JSON"));
        }
        let (in_sight, outer_start, in_count) =
            (self.with_queries.len(), self.outer_columns.len(), self.in_count);
        let first_scope = self.scope_count + 1;
        if let Some(with) = &query.with {
            with.cte_tables.iter().try_for_each(|cte| self.define(cte, with.recursive))?;
        }
        let id = self.body(&query.body, if own.is_empty() { outer } else { own })?;
        self.with_queries.truncate(in_sight);
        let mut columns = self.outer_columns.split_off(outer_start);
        columns.retain(|&c| matches!(self.tree[c].form, Form::Column(s, _) if s.0 < first_scope));
        let columns = columns.into_iter().unique().collect_vec();
        self.outer_columns.extend(&columns);
        self.tree[id].outer_columns = columns;
        self.tree[id].has_in = self.in_count > in_count;
        Ok(id)
    }

    fn define(&mut self, cte: &'a ast::Cte, is_recursive: bool) -> Result<()> {
        let name = self.name(&cte.alias.name);
        let in_sight = self.with_queries.len();
        if is_recursive {
            self.with_queries.push(WithQuery { name: name.clone(), query: None, columns: vec![] });
        }
        let query = self.query(&cte.query)?;
        let columns = self.aliased(self.tree[query].columns.clone(), Some(&cte.alias))?;
        self.with_queries.truncate(in_sight);
        self.with_queries.push(WithQuery { name, query: Some(query), columns });
        Ok(())
    }

    pub(super) fn add_query(&mut self, body: Body, columns: Vec<Field>) -> QueryId {
        self.tree.add_query(Query { body, columns, outer_columns: Vec::new(), has_in: false })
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
            _ => return Err(self.unsupported(body, "a statement that changes data")),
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
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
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
        Ok(())
    }

    pub(super) fn row_count(&mut self, count: &'a ast::Expr) -> Result<Term> {
        let term = self.scalar(count)?;
        match &self.tree[term].form {
            Form::Parameter(_) => Ok(self.coerce(term, Type::INTEGER)),
            Form::Literal(Value::Exact(number)) if number.is_integer() && *number >= 0 => Ok(term),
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
        let inputs = [self.body(left, Tail::default())?, self.body(right, Tail::default())?];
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
        for (position, column) in columns.iter_mut().enumerate() {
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
        Ok(self.add_query(Body::SetOp { kind, all, inputs }, columns))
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

//! WITH queries. Most are built anew for each use, and a recursive one is kept as it was written.

use std::sync::Arc;

use sqlparser::ast::{self, Ident, SetExpr};
use sqlparser::tokenizer::Span;

use super::{Known, Resolver};
use crate::Result;
use crate::format::sql::syntax::spelling;
use crate::format::sql::tree::{Form, From, QueryId, Term};
use crate::format::sql_tokens::byte_range;
use crate::plan::{Dialect, Field, Func, HOLE, Traits, Type, native, same_name};

pub(super) struct WithQuery<'a> {
    name: Arc<str>,
    columns: Vec<Field>,
    state: State<'a>,
    uses: usize,
    /// How many sub-queries its definition stands in.
    nesting: usize,
}

#[derive(Clone, Copy)]
enum State<'a> {
    /// It comes later in a WITH whose queries all see each other.
    Ahead,
    /// It is being read, and may read itself once its first branch has given it columns.
    Open {
        first: &'a SetExpr,
        alias: &'a ast::TableAlias,
    },
    Query(QueryId),
    /// The native call that spells a recursive query.
    Recursive(Term),
}

impl<'a> Resolver<'a> {
    pub(super) fn define_all(&mut self, with: &'a ast::With) -> Result<()> {
        let ast::With { with_token, recursive, cte_tables } = with;
        // SQLite needs no RECURSIVE.
        let sees_itself = *recursive || self.dialect == Dialect::Sqlite;
        let (start, before) = (self.with_queries.len(), self.mark());
        let outer_uses =
            |this: &Self| this.with_queries[..start].iter().map(|it| it.uses).sum::<usize>();
        let (uses, volatile_count) = (outer_uses(self), self.volatile_count);
        let entry = |this: &Self, cte: &ast::Cte| WithQuery {
            name: this.name(&cte.alias.name),
            columns: Vec::new(),
            state: State::Ahead,
            uses: 0,
            nesting: this.sub_query_depth,
        };
        if sees_itself {
            let entries: Vec<_> = cte_tables.iter().map(|cte| entry(self, cte)).collect();
            self.with_queries.extend(entries);
        }
        for (position, cte) in (start..).zip(cte_tables) {
            let ast::Cte { alias, query, from, materialized, closing_paren_token } = cte;
            let at = &Known(alias.name.span);
            let is_kept = *materialized == Some(ast::CteAsMaterialized::Materialized);
            if from.is_some() || is_kept && self.dialect.is_engine() {
                return Err(self.unsupported(at, "a MATERIALIZED query"));
            } else if sees_itself {
                self.with_queries[position].state =
                    State::Open { first: first_branch(query), alias };
            }
            let query = self.query(query)?;
            let mut columns = self.aliased(self.tree[query].columns.clone(), Some(alias))?;
            if !sees_itself {
                self.with_queries.push(entry(self, cte));
            }
            let state = if self.with_queries[position].uses == 0 {
                State::Query(self.as_table(query))
            } else {
                let reads_around = outer_uses(self) > uses || self.reads_outside(before);
                if reads_around || self.volatile_count > volatile_count {
                    return Err(self.unsupported(at, "WITH RECURSIVE that depends on its place"));
                }
                columns = std::mem::take(&mut self.with_queries[position].columns);
                let span = with_token.0.span.union(&closing_paren_token.0.span);
                State::Recursive(self.recursive_query(span, &alias.name)?)
            };
            let defined = &mut self.with_queries[position];
            (defined.state, defined.columns, defined.uses) = (state, columns, 0);
        }
        Ok(())
    }

    /// The query for all rows of `name`, after the definitions at `span`.
    fn recursive_query(&mut self, span: Span, name: &Ident) -> Result<Term> {
        let range = byte_range(self.source, span);
        let text = &self.source.text()[range];
        // Its parameters would be counted from its own start, and its tables are not qualified.
        let is_positional = |at: &Span| span.start <= at.start && at.start < span.end;
        if self.positional_parameters.iter().any(is_positional)
            || self.graph.catalog().search_path.is_some()
            || text.contains(HOLE)
        {
            return Err(self.unsupported(&Known(span), "WITH RECURSIVE with `?` or a search path"));
        }
        let text = format!("{text} SELECT * FROM {}", spelling(name));
        let func = Func::Native(native::new(self.graph, &text, Traits::SYNTAX | Traits::QUERY));
        Ok(self.tree.add(Form::TypedCall(func), Type::UNKNOWN, Vec::new()))
    }

    /// Hears that `body` was read as `query`, which may give a recursive query its columns.
    pub(super) fn note_branch(&mut self, body: &SetExpr, query: QueryId) -> Result<()> {
        let is_first = |with: &WithQuery| matches!(with.state, State::Open { first, .. } if std::ptr::eq(first, body));
        let Some(position) = self.with_queries.iter().rposition(is_first) else { return Ok(()) };
        let State::Open { alias, .. } = self.with_queries[position].state else { return Ok(()) };
        let mut columns = self.aliased(self.tree[query].columns.clone(), Some(alias))?;
        for Field { ty, .. } in &mut columns {
            // In the others, a later branch can give another type.
            let is_fixed = matches!(self.dialect, Dialect::Standard | Dialect::Postgres);
            *ty = if is_fixed { ty.varying().with_nullable(true) } else { Type::UNKNOWN };
        }
        self.with_queries[position].columns = columns;
        Ok(())
    }

    /// What stands in FROM for the WITH query called `name`, with its columns.
    pub(super) fn with_query(&mut self, name: &Ident) -> Result<Option<(From, Vec<Field>)>> {
        let is_meant = |with: &WithQuery| match self.dialect {
            Dialect::Postgres => *with.name == name.value,
            _ => same_name(&with.name, &name.value),
        };
        let Some(position) = self.with_queries.iter().rposition(is_meant) else { return Ok(None) };
        self.with_queries[position].uses += 1;
        let WithQuery { columns, state, uses, nesting, .. } = &self.with_queries[position];
        let at = &Known(name.span);
        let from = match *state {
            State::Ahead => return Err(self.unsupported(at, "a WITH query that is defined later")),
            State::Open { .. } if columns.is_empty() => {
                return Err(self.error(at, "the first branch of a recursive query cannot read it"));
            }
            // Only its columns count, since its text is kept.
            State::Open { .. } => From::Unnest { items: Vec::new(), with_ordinality: false },
            State::Recursive(call) => From::Function(call, columns.clone()),
            State::Query(query) => {
                // An engine computes it once, where Calcite does for each use.
                let source = &self.tree[query];
                let is_repeated =
                    *uses > 1 || source.is_volatile && self.sub_query_depth > *nesting;
                if self.dialect.is_engine()
                    && is_repeated
                    && (source.is_volatile || source.has_limit)
                {
                    let what = "a second use of a WITH query that may give other rows each time";
                    return Err(self.unsupported(at, what));
                }
                self.outer_columns.extend(&source.outer_columns);
                self.volatile_count += usize::from(source.is_volatile);
                self.limit_count += usize::from(source.has_limit);
                From::Query(query)
            }
        };
        Ok(Some((from, columns.clone())))
    }

    pub(super) fn with_names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.with_queries.iter().map(|with| &with.name)
    }
}

fn first_branch(query: &ast::Query) -> &SetExpr {
    let mut body = &*query.body;
    while let SetExpr::SetOperation { left, .. } = body {
        body = left;
    }
    body
}

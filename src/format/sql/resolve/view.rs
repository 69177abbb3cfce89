//! Views, which are read where they are first used.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast;

use super::Resolver;
use crate::format::sql::depth::Depth;
use crate::format::sql::parse;
use crate::format::sql::tree::{From, QueryId};
use crate::plan::{Field, Table, View};
use crate::{Error, Result, Source};

/// The most views that may be read one inside another.
const MAX_NESTING: usize = 100;

/// The text and syntax of a view's query, which live as long as the resolver.
pub(in crate::format::sql) struct Definition {
    source: Source,
    depth: Depth,
    query: Option<Box<ast::Query>>,
}

impl Drop for Definition {
    fn drop(&mut self) {
        self.depth.own(|| drop(self.query.take()));
    }
}

impl Resolver<'_> {
    /// What stands in FROM for a view, and its columns.
    pub(super) fn view(&mut self, view: &View) -> Result<(From, Vec<Field>)> {
        let query = match self.views.get(&view.name) {
            Some(&Some(query)) => query,
            Some(None) => {
                return Err(Error::input(format!(
                    "the view `{}` reads itself",
                    view.name.join(".")
                )));
            }
            None if self.views.values().filter(|query| query.is_none()).count() >= MAX_NESTING => {
                return Err(Error::input(format!(
                    "views may be nested at most {MAX_NESTING} deep"
                )));
            }
            None => {
                self.views.insert(view.name.clone(), None);
                let query = self.read_view(view)?;
                self.views.insert(view.name.clone(), Some(query));
                query
            }
        };
        let mut columns = self.tree[query].columns.clone();
        columns.iter_mut().zip(&view.columns).for_each(|(column, name)| column.name = name.clone());
        if !view.is_sealed {
            self.volatile_count += usize::from(self.tree[query].is_volatile);
            return Ok((From::Query(query), columns));
        }
        columns.iter_mut().for_each(|column| column.ty = column.ty.with_nullable(true));
        let table =
            Table { is_view: true, ..Table::new(view.name.iter().cloned(), columns.clone()) };
        Ok((From::Table(Arc::new(table)), columns))
    }

    fn read_view(&mut self, view: &View) -> Result<QueryId> {
        let name = format!("the view {}", view.name.iter().join("."));
        let source = Source::new(&*name, &*view.query);
        let (tokens, depth, _) = parse::tokens(&source, self.dialect)?;
        let query = Some(depth.own(|| parse::query(&source, self.dialect, tokens))?);
        let definition = &*self.definitions.alloc(Definition { source, depth, query });
        // Nothing of the query that uses it is in sight.
        let around = (
            std::mem::replace(&mut self.source, &definition.source),
            std::mem::replace(&mut self.depth, depth),
            std::mem::take(&mut self.scopes),
            std::mem::take(&mut self.with_queries),
            std::mem::take(&mut self.mentions),
        );
        let query = definition.query.as_deref().map(|query| self.query(query));
        (self.source, self.depth, self.scopes, self.with_queries, self.mentions) = around;
        let query = query.expect("it is only taken when it is dropped")?;
        Ok(self.as_table(query))
    }
}

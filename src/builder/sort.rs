//! ORDER BY, OFFSET and FETCH.

use super::Builder;
use crate::plan::{Collation, Columns, Expr, Nulls, Project, Sort, SortKey, Value};

impl Builder<'_> {
    /// Adds exactly this Sort.
    pub fn sort(
        &mut self,
        collation: impl Into<Collation>,
        offset: Option<Expr>,
        fetch: Option<Expr>,
    ) -> &mut Self {
        self.stack(Sort::new(collation, offset, fetch))
    }

    /// Sorts by expressions, then skips and limits. A column that is a key twice counts once.
    pub fn sort_limit(
        &mut self,
        keys: impl IntoIterator<Item = SortKey<Expr>>,
        offset: Option<Expr>,
        fetch: Option<Expr>,
    ) -> &mut Self {
        let mut columns = self.columns();
        let width = columns.len();
        let (mut collation, mut seen) = (Vec::new(), Columns::new());
        for SortKey { key, direction, nulls } in keys {
            let key = self.graph.as_column(key).unwrap_or_else(|| {
                columns.push(key);
                columns.len() - 1
            });
            let nulls = if nulls == Nulls::Unspecified { direction.default_nulls() } else { nulls };
            if !seen.contains(key) {
                seen.insert(key);
                collation.push(SortKey { key, direction, nulls });
            }
        }
        if collation.is_empty() || self.fetches_nothing(offset, fetch) {
            self.limit(offset, fetch)
        } else if columns.len() == width {
            self.sort(collation, offset, fetch)
        } else {
            self.project(columns.as_slice(), &[]).sort(collation, offset, fetch);
            self.project(&columns[..width], &[])
        }
    }

    /// Skips and limits, within a Sort on top, or under a Project on top, if there is room in it.
    pub fn limit(&mut self, offset: Option<Expr>, fetch: Option<Expr>) -> &mut Self {
        if self.fetches_nothing(offset, fetch) {
            return self.empty();
        }
        if offset.is_none() && fetch.is_none() {
            return self;
        }
        let top = self.top.rel;
        // A Sort skips before it limits, so nothing can join one that already limits.
        if let Some(sort) = self.graph.get::<Sort>(top)
            && sort.fetch.is_none()
            && (offset.is_none() || sort.offset.is_none())
        {
            self.top.rel = self.graph.input(top);
            return self.sort(sort.collation, offset.or(sort.offset), fetch);
        }
        if let Some(project) = self.graph.get::<Project>(top)
            && !project.exprs.iter().any(|&expr| self.graph.has_over(expr))
            && let Some(Sort { collation, offset: None, fetch: None }) =
                self.graph.get(self.graph.input(top))
        {
            self.top.rel = self.graph.input(self.graph.input(top));
            return self.sort(collation, offset, fetch).stack(project);
        }
        self.sort([], offset, fetch)
    }

    fn fetches_nothing(&self, offset: Option<Expr>, fetch: Option<Expr>) -> bool {
        let count = fetch.and_then(|fetch| self.graph.as_literal(fetch)).and_then(Value::as_i64);
        self.options.simplify_limit && offset.is_none() && count == Some(0)
    }
}

//! The columns of an engine's set operations and VALUES.

use itertools::Itertools;

use super::super::Resolver;
use crate::format::sql::tree::{Body, Form, QueryId, Term};
use crate::plan::Dialect::{MySql, Postgres, Sqlite};
use crate::plan::{Type, TypeKind};

impl Resolver<'_> {
    /// The type of a column of a set operation, to which the inputs' are cast. Where the engine's
    /// choice of type is not sure there is none, and the inputs are left as they are.
    pub(in super::super) fn unite_column(
        &mut self,
        inputs: [QueryId; 2],
        at: usize,
    ) -> Option<Type> {
        let types = |this: &Self| inputs.map(|input| this.tree[input].columns[at].ty);
        for (own, other) in [(0, 1), (1, 0)] {
            // PostgreSQL reads a string as a value of the other side's type.
            if let Some(item) = self.plain_item(inputs[own], at)
                && self.dialect == Postgres
                && self.written_string(item).is_some()
                && let Some(adapted) = self.adapted(item, types(self)[other])
                && let Body::Select(select) = &mut self.tree[inputs[own]].body
            {
                select.items[at].term = adapted;
                self.tree[inputs[own]].columns[at].ty = self.ty(adapted);
            }
        }
        let ty = match types(self) {
            [a, b] if a.kind == TypeKind::Null || b.kind == TypeKind::Null => {
                Some(if a.kind == TypeKind::Null { b } else { a }).filter(|ty| ty.is_alike(*ty))?
            }
            // SQLite may give all the values the affinity of any one branch.
            [a, b]
                if self.dialect == Sqlite
                    && (a.kind == TypeKind::Double) != (b.kind == TypeKind::Double) =>
            {
                return None;
            }
            // A cast would show digits of MySQL's quotients that DISTINCT drops.
            [a, b]
                if self.dialect == MySql
                    && a.kind.is_exact()
                    && b.kind.is_exact()
                    && a.digits().1.min(b.digits().1) > 0
                    && a.digits().1 != b.digits().1 =>
            {
                return None;
            }
            [a, b] => self.dialect.common_type(a, b)?,
        };
        // A cast cannot go beneath a set operation that is fenced for the sake of its types.
        let is_open = |&input: &QueryId| {
            let query = &self.tree[input];
            query.columns[at].ty.is_alike(ty)
                || !matches!(query.body, Body::SetOp { .. } if query.is_fenced)
        };
        inputs.iter().all(is_open).then(|| {
            inputs.iter().for_each(|&input| self.coerce_column(input, at, ty));
            ty
        })
    }

    fn plain_item(&self, query: QueryId, at: usize) -> Option<Term> {
        let Body::Select(select) = &self.tree[query].body else { return None };
        (!select.distinct && select.grouping.is_none()).then(|| select.items[at].term)
    }

    /// The type of a column of VALUES, which its cells are given, if the engine's choice is sure.
    pub(in super::super) fn unite_cells(
        &mut self,
        rows: &mut [Vec<Term>],
        at: usize,
    ) -> Option<Type> {
        let cells = rows.iter().map(|row| row[at]).collect_vec();
        if cells.iter().all(|&cell| self.tree[cell].form == Form::Literal(crate::plan::Value::Null))
            || cells.len() == 1
        {
            return Some(self.ty(cells[0]));
        }
        let (ty, cells) = self.alike(&cells)?;
        rows.iter_mut().zip(cells).for_each(|(row, cell)| row[at] = cell);
        Some(ty)
    }
}

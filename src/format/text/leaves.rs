//! The operators that state their own rows: scans, Values, and those of unknown kind.

use std::sync::Arc;

use super::Binder;
use super::attributes::Attributes;
use super::cursor::Cursor;
use super::literal::{Literal, convert};
use super::outline::Line;
use super::widths::Width;
use crate::plan::{Kind, Rel, Row, Scan, Type, TypeKind, Value, Values, unify};
use crate::{Error, Result};

/// The most columns that a row is given merely because they are referred to.
const MAX_GUESSED: usize = 20_000;

impl<'s> Binder<'s> {
    /// Columns of unknown type, followed by a mark unless their number is known.
    pub(super) fn unknown_row(&self, width: Width, prefix: &str) -> Row {
        let mark = (!width.is_exact).then_some(Type::UNKNOWN_COLUMNS);
        let types: Vec<_> = std::iter::repeat_n(Type::UNKNOWN, width.columns.min(MAX_GUESSED))
            .chain(mark)
            .collect();
        let name = |index| self.draft.graph.name(&format!("{prefix}{index}"));
        Row { names: (0..types.len()).map(name).collect(), types: types.into() }
    }

    pub(super) fn scan(&mut self, text: &mut Cursor<'s>) -> Result<Scan> {
        let (start, spelling) = (text.offset(), text.take(text.rest().len()));
        if let Some(table) = self.tables.get(spelling) {
            return Ok(Scan::new(table.clone()));
        }
        let parts = spelling.strip_prefix('[').and_then(|parts| parts.strip_suffix(']'));
        let parts = parts.ok_or_else(|| text.error_since(start, "expected `[schema, table]`"))?;
        let name: Vec<Arc<str>> = parts.split(", ").map(Arc::from).collect();
        let table = if self.draft.reader.has_schema() {
            self.draft.table(name).map_err(|error| text.place_since(start, error))?
        } else {
            let width = self.guesses.tables.get(spelling).copied().unwrap_or_default();
            self.draft.table_with_row(name, &self.unknown_row(width, "$f"))
        };
        self.tables.insert(spelling, table.clone());
        Ok(Scan::new(table))
    }

    pub(super) fn values(
        &mut self,
        attributes: &mut Attributes<'s>,
        width: Width,
    ) -> Result<Values> {
        let stated = attributes.optional("type", |text| self.row_type(text))?;
        let mut columns = stated.as_ref().map(|row| row.types.len());
        let rows = attributes.required("tuples", |text| {
            text.bracketed(|text| {
                let start = text.offset();
                text.expect("{")?;
                let row: Vec<_> = text.list("}", |text| {
                    self.literal(text)?.ok_or_else(|| text.expected("a literal"))
                })?;
                match *columns.get_or_insert(row.len()) {
                    count if count == row.len() => Ok(row),
                    count => {
                        Err(text.error_since(start, format!("every row must have {count} values")))
                    }
                }
            })
        })?;
        let Some(columns) = columns else {
            let row =
                self.unknown_row(Width { is_exact: true, columns: width.columns.max(1) }, "EXPR$");
            return Ok(Values::new(row, 0usize, []));
        };
        let mut row = stated
            .clone()
            .unwrap_or_else(|| self.unknown_row(Width { is_exact: true, columns }, "EXPR$"));
        for (index, ty) in row.types.make_mut().iter_mut().enumerate() {
            let cells = || rows.iter().map(|row| &row[index]);
            if stated.is_none() {
                let message = || format!("the values of column ${index} have no common type");
                *ty = self.common_type(cells()).ok_or_else(|| Error::input(message()))?;
            }
            ty.nullable = rows.is_empty() || cells().any(|cell| cell.value == Value::Null);
        }
        let count = rows.len();
        let mut cells = Vec::with_capacity(count * columns);
        for (cell, &ty) in rows.into_iter().flatten().zip(row.types.iter().cycle()) {
            let message = || format!("a value is not of its column's type, {}", ty.kind.name());
            let value = convert(&cell.value, ty).ok_or_else(|| Error::input(message()))?;
            let ty = ty.with_nullable(value == Value::Null);
            cells.push(self.draft.graph.literal(value, ty));
        }
        Ok(Values::new(row, count, cells))
    }

    /// Gives the branches of a set operation that are empty Values the row of one that has a row.
    pub(super) fn align_empty_branches(&mut self, line: &Line, inputs: &mut [Rel]) {
        let notes = || line.inputs.iter().map(|&input| self.notes[input]);
        let Some(model) = notes().position(|note| note.is_some_and(|note| !note.is_open)) else {
            return;
        };
        let (graph, model) = (&mut self.draft.graph, inputs[model]);
        for (input, note) in inputs.iter_mut().zip(notes()) {
            if note.is_some_and(|note| note.is_open && note.kind == Kind::Values) {
                let empty = Values::new(graph.row(model), 0usize, []);
                *input = graph.copy(*input, empty, &[]);
            }
        }
    }

    fn common_type<'c>(&mut self, cells: impl Iterator<Item = &'c Literal>) -> Option<Type> {
        let mut types: Vec<_> =
            cells.map(|cell| cell.ty).filter(|ty| ty.kind != TypeKind::Null).collect();
        types.dedup();
        match *types {
            [] => Some(Type::new(TypeKind::Null)),
            [only] => Some(only),
            // Strings of one CHAR type would have been padded to one length.
            _ => unify::least_restrictive(&mut self.draft.graph, &types).map(Type::varying),
        }
    }
}

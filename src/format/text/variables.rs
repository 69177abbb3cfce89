//! The row types of correlation variables, which plan text does not print.

use smallvec::SmallVec;

use super::attributes::variable_number;
use super::cursor::Cursor;
use super::{Binder, word_length};
use crate::Result;
use crate::plan::{Columns, Expr, Field, Rel, Type, TypeKind, Variable};

/// An operator above the one being read, whose input row a variable may hold.
#[derive(Clone)]
pub(super) struct Enclosing {
    /// The operator's number in the outline.
    pub line: usize,
    pub inputs: SmallVec<[Rel; 2]>,
    pub variables: Vec<Variable>,
    /// The columns that a Correlate says are read.
    pub required: Columns,
    /// The row as a type, once a variable has needed it.
    pub row: Option<Type>,
}

impl<'s> Binder<'s> {
    /// A correlation variable, after its `$cor`.
    pub(super) fn variable(&mut self, text: &mut Cursor<'s>) -> Result<Expr> {
        let variable = variable_number(text)?;
        let field = text.rest().strip_prefix('.').map(|rest| &rest[..word_length(rest)]);
        let binder = self.enclosing.iter().rposition(|outer| outer.variables.contains(&variable));
        let binder = binder.or_else(|| self.guess_binder(variable, field?));
        let ty = match binder {
            Some(depth) if !self.has_open_input(self.enclosing[depth].line) => self.row_of(depth),
            _ => self.open_row(variable, binder, field),
        };
        Ok(self.draft.graph.variable(variable, ty))
    }

    /// Calcite does not always print who binds a variable. Take the nearest operator around this
    /// one whose input has the field.
    fn guess_binder(&mut self, variable: Variable, field: &str) -> Option<usize> {
        let depth = (0..self.enclosing.len().saturating_sub(1)).rev().find(|&depth| {
            let row = self.row_of(depth);
            let fields = self.draft.graph.type_table().fields(row).unwrap_or_default();
            fields.iter().any(|candidate| *candidate.name == *field)
        })?;
        self.enclosing[depth].variables.push(variable);
        Some(depth)
    }

    fn row_of(&mut self, depth: usize) -> Type {
        let outer = &mut self.enclosing[depth];
        *outer.row.get_or_insert_with(|| {
            let row = self.draft.joined_row(&outer.inputs, |_| false);
            let graph = &mut self.draft.graph;
            let columns = row
                .names
                .iter()
                .zip(&row.types)
                .filter(|(_, ty)| ty.kind != TypeKind::UnknownColumns);
            let fields: Vec<_> =
                columns.map(|(&name, &ty)| Field::new(graph.text(name), ty)).collect();
            graph.type_table_mut().row(fields)
        })
    }

    /// The type of a variable whose row is not fully known: it has every field that is read.
    fn open_row(
        &mut self,
        variable: Variable,
        binder: Option<usize>,
        field: Option<&'s str>,
    ) -> Type {
        let row = binder.map(|depth| self.row_of(depth));
        let known = row.and_then(|row| self.draft.graph.type_table().fields(row));
        let mut fields = known.map_or(Vec::new(), |fields| fields.to_vec());
        let read = self.guesses.fields.entry(variable).or_default();
        read.extend(field);
        let mut places = binder.iter().flat_map(|&depth| self.enclosing[depth].required.iter());
        for &name in read.iter() {
            if !fields.iter().any(|field| *field.name == *name) {
                match places.find(|&at| fields.get(at).is_some_and(|f| f.ty.kind.is_unknown())) {
                    Some(place) => fields[place].name = name.into(),
                    None => fields.push(Field::new(name, Type::UNKNOWN)),
                }
            }
        }
        self.draft.graph.type_table_mut().row(fields)
    }
}

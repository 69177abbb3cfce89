//! Fields, and the row types of correlation variables, which plan text does not print.

use std::sync::Arc;

use smallvec::SmallVec;

use super::attributes::variable_number;
use super::cursor::Cursor;
use super::{Binder, word_length};
use crate::Result;
use crate::plan::{Columns, Expr, Field, Func, Rel, Scalar, Type, TypeKind, Variable};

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
        Ok(self.typed_variable(variable, None))
    }

    /// The variable, with a row type that has the field which is `ahead`, if it can.
    fn typed_variable(&mut self, variable: Variable, ahead: Option<Cursor<'s>>) -> Expr {
        let field = ahead.map(|mut ahead| field_name(&mut ahead));
        let binder = self.enclosing.iter().rposition(|outer| outer.variables.contains(&variable));
        if let (None, Some(fields)) = (binder, self.draft.reader.outer_row(variable)) {
            let row = self.draft.graph.type_table_mut().row(fields.iter().cloned());
            return self.draft.graph.variable(variable, row);
        }
        let binder = binder.or_else(|| self.guess_binder(variable, field?));
        let row = binder.map(|depth| self.row_of(depth));
        let fields =
            row.and_then(|row| self.draft.graph.type_table().fields(row)).unwrap_or_default();
        let line = binder.map(|depth| self.enclosing[depth].line);
        let reads = self.guesses.reads.entry((line, variable)).or_default();
        if let Some((name, ahead)) = field.zip(ahead) {
            let known = find_field(&fields, ahead.rest()).map(|index| fields[index].name.clone());
            reads.has_strangers |= known.is_none();
            reads.names.insert(known.unwrap_or_else(|| name.into()));
        }
        let ty = match row {
            Some(row) if !reads.has_strangers => row,
            _ => self.completed_row(variable, binder, fields.to_vec()),
        };
        self.draft.graph.variable(variable, ty)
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

    /// The type of a variable that is read by names that its binder's input does not show: that
    /// input is open, or Calcite dropped a projection that only renamed its columns.
    fn completed_row(
        &mut self,
        variable: Variable,
        binder: Option<usize>,
        mut fields: Vec<Field>,
    ) -> Type {
        let binder = binder.map(|depth| &self.enclosing[depth]);
        let is_open = binder.is_none_or(|binder| self.has_open_input(binder.line));
        let names = &self.guesses.reads[&(binder.map(|binder| binder.line), variable)].names;
        let is_unread =
            |&at: &usize| fields.get(at).is_some_and(|field| !names.contains(&field.name));
        let places: Vec<_> =
            binder.iter().flat_map(|binder| binder.required.iter()).filter(is_unread).collect();
        let is_stranger = |name: &&Arc<str>| fields.iter().all(|field| field.name != **name);
        let strangers: Vec<_> = names.iter().filter(is_stranger).collect();
        if places.len() == strangers.len() {
            if places.len() > 1 {
                let warning = format!(
                    "the fields of `{variable}` are taken to be its required columns, in order"
                );
                self.draft.warnings.insert(warning);
            }
            places
                .into_iter()
                .zip(strangers)
                .for_each(|(place, name)| fields[place].name = name.clone());
        } else if is_open {
            fields
                .extend(strangers.into_iter().map(|name| Field::new(name.clone(), Type::UNKNOWN)));
        }
        self.draft.graph.type_table_mut().row(fields)
    }

    /// A field of `of`, after the dot.
    pub(super) fn field(&mut self, mut of: Expr, text: &mut Cursor<'s>) -> Result<Expr> {
        if let Scalar::Variable(variable) = self.draft.graph.scalar(of) {
            of = self.typed_variable(variable, Some(*text));
        }
        let (start, graph) = (text.offset(), &mut self.draft.graph);
        let fields = graph.type_table().fields(graph.ty(of)).unwrap_or_default();
        if let Some(index) = find_field(&fields, text.rest()) {
            text.take(fields[index].name.len());
            return Ok(graph.field(of, index));
        }
        let name = field_name(text);
        if name.is_empty() {
            return Err(text.expected("the name of a field"));
        } else if let Scalar::Variable(variable) = graph.scalar(of) {
            self.draft.warnings.insert(format!(
            "the text does not tell which column `{variable}.{name}` is, so rules that need to know may differ from Calcite's; plan JSON tells"
        ));
        } else if self.is_strict && !graph.ty(of).kind.is_unknown() {
            let error = text.error_since(start, format!("there is no field `{name}`"));
            return Err(error.suggest(name, fields.iter().map(|field| &*field.name)));
        }
        let access = Func::Named(graph.name(&format!(".{name}")));
        Ok(graph.typed_call(access, Type::UNKNOWN, [of]))
    }
}

/// The field with the longest name that `text` starts with. Names may hold anything, unquoted.
fn find_field(fields: &[Field], text: &str) -> Option<usize> {
    let is_next = |name: &str| text.strip_prefix(name).is_some_and(|rest| word_length(rest) == 0);
    let found = fields.iter().enumerate().rev().filter(|(_, field)| is_next(&field.name));
    found.max_by_key(|(_, field)| field.name.len()).map(|(index, _)| index)
}

fn field_name<'s>(text: &mut Cursor<'s>) -> &'s str {
    text.until(|c| c.is_whitespace() || matches!(c, '.' | ',' | ')' | ']'))
}

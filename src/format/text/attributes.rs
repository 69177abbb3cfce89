//! An operator's attributes, each to be taken once, and the small values that they hold.

use super::Binder;
use super::cursor::Cursor;
use super::outline::{Attribute, Line};
use crate::format::limits::MAX_COLUMNS;
use crate::plan::{Collation, Columns, Direction, JoinType, Nulls, SortKey, Variable};
use crate::{Error, Result};

/// The attributes of an operator that have not been read yet.
pub(super) struct Attributes<'s> {
    class: &'s str,
    /// A slot is emptied when its attribute is taken.
    left: Vec<Option<&'s Attribute<'s>>>,
    /// Where [`Self::next_if`] goes on.
    next: usize,
}

/// Reads a value that must fill `text`.
pub(super) fn whole<'s, T>(
    mut text: Cursor<'s>,
    read: impl FnOnce(&mut Cursor<'s>) -> Result<T>,
) -> Result<T> {
    let value = read(&mut text)?;
    text.skip_spaces();
    if text.rest().is_empty() { Ok(value) } else { Err(text.expected("`]`")) }
}

impl<'s> Attributes<'s> {
    pub fn of(line: &'s Line<'s>) -> Self {
        Self { class: line.class, left: line.attributes.iter().map(Some).collect(), next: 0 }
    }

    /// The attributes that are left.
    pub fn iter(&self) -> impl Iterator<Item = &'s Attribute<'s>> {
        self.left.iter().flatten().copied()
    }

    /// Takes the next attribute that is `wanted`. After the last it starts again.
    pub fn next_if(&mut self, wanted: impl Fn(&Attribute) -> bool) -> Option<&'s Attribute<'s>> {
        let found = self.left[self.next..].iter().position(|slot| slot.is_some_and(&wanted));
        self.next = found.map_or(0, |found| self.next + found);
        self.left[found.and(Some(self.next))?].take()
    }

    pub fn optional<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut Cursor<'s>) -> Result<T>,
    ) -> Result<Option<T>> {
        let taken = self.left.iter_mut().find_map(|slot| slot.take_if(|a| a.name == name));
        taken.map(|attribute| whole(attribute.value, read)).transpose()
    }

    pub fn required<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut Cursor<'s>) -> Result<T>,
    ) -> Result<T> {
        let value = self.optional(name, read)?;
        value.ok_or_else(|| Error::input(format!("{} needs `{name}=[...]`", self.class)))
    }

    pub fn flag(&mut self, name: &str) -> Result<bool> {
        Ok(self.optional(name, boolean)?.unwrap_or(false))
    }

    pub fn variables(&mut self) -> Result<Vec<Variable>> {
        // A projection may have a column of this name.
        let is_list = |a: &&Attribute| a.name == "variablesSet" && a.value.rest().starts_with('[');
        let taken = self.left.iter_mut().find_map(|slot| slot.take_if(|a| is_list(a)));
        taken.map_or(Ok(Vec::new()), |taken| whole(taken.value, |text| text.bracketed(variable)))
    }
}

pub(super) fn boolean(text: &mut Cursor) -> Result<bool> {
    match () {
        () if text.eat_keyword("true") => Ok(true),
        () if text.eat_keyword("false") => Ok(false),
        () => Err(text.expected("`true` or `false`")),
    }
}

pub(super) fn variable(text: &mut Cursor) -> Result<Variable> {
    text.expect("$cor")?;
    variable_number(text)
}

/// Calcite's numbers are Java's `int`, which leaves room for fresh ones.
pub(super) fn variable_number(text: &mut Cursor) -> Result<Variable> {
    Ok(Variable(text.number::<i32>()?.unsigned_abs()))
}

pub(super) fn join_type(text: &mut Cursor) -> Result<JoinType> {
    let (start, name) = (text.offset(), text.word());
    JoinType::from_name(name).ok_or_else(|| {
        let error = text.error_since(start, format!("unknown join type `{name}`"));
        error.suggest(name, JoinType::ALL.iter().map(|ty| ty.name()))
    })
}

/// A position that is small enough to be a column's.
pub(super) fn position(text: &mut Cursor) -> Result<usize> {
    let start = text.offset();
    match text.number()? {
        index @ ..MAX_COLUMNS => Ok(index),
        _ => Err(text.error_since(start, format!("a row can have {MAX_COLUMNS} columns at most"))),
    }
}

/// `{0, 2}`, where the members are not columns of the input.
pub(super) fn positions(text: &mut Cursor) -> Result<Columns> {
    text.expect("{")?;
    text.list("}", position)
}

/// `DESC-nulls-last` and its kin, for the given column.
pub(super) fn direction(key: usize, text: &mut Cursor) -> Result<SortKey> {
    let direction = match () {
        () if text.eat_keyword("ASC") => Direction::Ascending,
        () if text.eat_keyword("DESC") => Direction::Descending,
        () => return Err(text.expected("`ASC` or `DESC`")),
    };
    let nulls = match () {
        () if text.eat_keyword("-nulls-first") => Nulls::First,
        () if text.eat_keyword("-nulls-last") => Nulls::Last,
        () => direction.default_nulls(),
    };
    Ok(SortKey { key, direction, nulls })
}

impl<'s> Binder<'s> {
    /// The position of one of the input's columns.
    pub(super) fn column_index(&mut self, text: &mut Cursor<'s>) -> Result<usize> {
        let start = text.offset();
        let (index, width) = (position(text)?, self.scope.types.len());
        if self.is_strict && index >= width {
            let start = start - usize::from(self.source.text()[..start].ends_with('$'));
            let message = format!("column ${index} is out of range: the input has {width}");
            return Err(text.error_since(start, message));
        }
        self.scope.usage.add(index);
        Ok(index)
    }

    /// `$2`, as a position.
    pub(super) fn column(&mut self, text: &mut Cursor<'s>) -> Result<usize> {
        text.expect("$")?;
        self.column_index(text)
    }

    /// `{0, 2}`
    pub(super) fn columns(&mut self, text: &mut Cursor<'s>) -> Result<Columns> {
        text.expect("{")?;
        text.list("}", |text| self.column_index(text))
    }

    /// `[0, 2 DESC]`
    pub(super) fn collation(&mut self, text: &mut Cursor<'s>) -> Result<Collation> {
        let keys = text.bracketed(|text| {
            let key = self.column_index(text)?;
            if text.eat(" ") {
                direction(key, text)
            } else {
                Ok(SortKey::new(key, Direction::Ascending))
            }
        });
        keys.map(Collation::from)
    }
}

//! Tables, their rows, and the constraints that a proof may use.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::symbol::Domain;
use super::term::{Head, Sort, Term, Terms};
use crate::plan::{KeyTerm, Table, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableId(pub(in crate::prove) usize);

/// A constraint of a table. The number is that of a column, a key or a foreign key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Constraint {
    Key(TableId, usize),
    ForeignKey(TableId, usize),
    NotNull(TableId, usize),
    NoRows(TableId),
}

/// Columns on which no two rows agree.
#[derive(Clone)]
pub struct Key {
    pub columns: Vec<usize>,
    /// Whether rows with NULL in them are exempt.
    pub exempts_null: bool,
}

/// A foreign key, whose columns are in the order of the key that they refer to.
pub struct Reference {
    pub number: usize,
    pub columns: Vec<usize>,
    pub table: TableId,
    pub key: usize,
}

#[derive(Clone, Default)]
pub struct Schema {
    tables: Vec<(Arc<Table>, Vec<Key>)>,
    /// Whether a string is equal only to itself.
    pub text_is_exact: bool,
    /// Those that the proof must do without.
    pub ignored: BTreeSet<Constraint>,
    pub used: BTreeSet<Constraint>,
}

impl Schema {
    /// Two scans read one table only if they agree on all that a proof may rest on.
    pub fn add(&mut self, table: &Arc<Table>) -> TableId {
        let is_same = |own: &Table| {
            own == &**table
                && (&own.keys, &own.foreign_keys, own.max_row_count)
                    == (&table.keys, &table.foreign_keys, table.max_row_count)
                && own.definition.unique == table.definition.unique
        };
        TableId(self.tables.iter().position(|(own, _)| is_same(own)).unwrap_or_else(|| {
            self.tables.push((table.clone(), keys_of(table)));
            self.tables.len() - 1
        }))
    }

    pub fn table(&self, id: TableId) -> &Table {
        &self.tables[id.0].0
    }

    pub fn key(&self, table: TableId, key: usize) -> &Key {
        &self.tables[table.0].1[key]
    }

    pub fn keys(&self, table: TableId) -> Vec<usize> {
        let all = 0..self.tables[table.0].1.len();
        all.filter(|&key| !self.ignored.contains(&Constraint::Key(table, key))).collect()
    }

    /// The foreign keys of `table` under which equal values are identical.
    pub fn references(&self, table: TableId) -> Vec<Reference> {
        let own = self.table(table);
        let reference = |(number, foreign): (usize, &crate::plan::ForeignKey)| {
            let named = self.tables.iter().positions(|(other, _)| other.name == foreign.table);
            let target = TableId(named.exactly_one().ok()?);
            let pairs = || foreign.referenced.iter().zip(&foreign.columns);
            let wanted = foreign.referenced.iter().copied().sorted().collect_vec();
            let key = (self.keys(target).into_iter())
                .find(|&key| self.key(target, key).columns == wanted)?;
            let is_identity = pairs().all(|(&to, &from)| {
                let kinds = [self.table(target).columns[to].ty.kind, own.columns[from].ty.kind];
                kinds.iter().all(|kind| kind.is_integer())
                    || kinds == [TypeKind::Date; 2]
                    || kinds == [TypeKind::Varchar; 2] && self.text_is_exact
            });
            let columns = pairs().sorted().map(|(_, &from)| from).collect();
            (is_identity && !self.ignored.contains(&Constraint::ForeignKey(table, number)))
                .then_some(Reference { number, columns, table: target, key })
        };
        own.foreign_keys.iter().enumerate().filter_map(reference).collect()
    }

    /// Whether a constraint that the table declares may be used. If so, it now counts as used.
    pub fn uses(&mut self, constraint: Constraint) -> bool {
        let is_allowed = !self.ignored.contains(&constraint);
        self.used.extend(is_allowed.then_some(constraint));
        is_allowed
    }

    pub fn domain(&self, table: TableId, column: usize) -> Domain {
        Domain::of(self.table(table).columns[column].ty.kind)
    }

    pub fn describe(&self, constraint: Constraint) -> String {
        let (Constraint::Key(id, _)
        | Constraint::ForeignKey(id, _)
        | Constraint::NotNull(id, _)
        | Constraint::NoRows(id)) = constraint;
        let table = self.table(id);
        let name = table.name.iter().join(".");
        let list = |columns: &[usize]| columns.iter().map(|&at| &table.columns[at].name).join(", ");
        match constraint {
            Constraint::Key(_, key) => {
                format!("{name} is unique on ({})", list(&self.key(id, key).columns))
            }
            Constraint::ForeignKey(_, number) => {
                let key = &table.foreign_keys[number];
                format!("{name} ({}) references {}", list(&key.columns), key.table.iter().join("."))
            }
            Constraint::NotNull(_, column) => format!("{name}.{} is NOT NULL", list(&[column])),
            Constraint::NoRows(_) => format!("{name} has no rows"),
        }
    }
}

impl Domain {
    pub fn of(kind: TypeKind) -> Self {
        match kind {
            TypeKind::Boolean => Self::Boolean,
            _ if kind.is_integer() => Self::Integer,
            _ => Self::Any,
        }
    }
}

fn keys_of(table: &Table) -> Vec<Key> {
    let keys =
        table.keys.iter().map(|key| Key { columns: key.iter().collect(), exempts_null: false });
    let others =
        table.definition.unique.iter().filter(|it| it.is_key_but_for_null).filter_map(|unique| {
            let columns = unique.terms.iter().map(|term| match term {
                KeyTerm::Column(column, None) => Some(*column),
                _ => None,
            });
            let columns = columns.collect::<Option<BTreeSet<_>>>()?;
            Some(Key { columns: columns.into_iter().collect(), exempts_null: true })
        });
    keys.chain(others).collect()
}

impl Terms<'_> {
    pub fn table_of(&self, row: Term) -> Option<TableId> {
        if let Sort::Row(table) = self.sort(row) { Some(table) } else { None }
    }

    pub fn column(&mut self, row: Term, column: usize) -> Term {
        self.node(Head::Column(column), &[row])
    }

    pub fn columns(&mut self, row: Term, columns: &[usize]) -> Vec<Term> {
        columns.iter().map(|&column| self.column(row, column)).collect()
    }

    /// The row variable of which `values` are just these columns.
    fn variable_with(&self, values: &[Term], columns: &[usize]) -> Option<Term> {
        let rows = values.iter().zip(columns).map(|(&value, &column)| {
            (self.head(value) == Head::Column(column)).then(|| self.arg(value, 0))
        });
        let row = rows.into_iter().all_equal_value().ok()??;
        (values.len() == columns.len() && matches!(self.head(row), Head::Free(..))).then_some(row)
    }

    pub fn lookup(&mut self, table: TableId, key: usize, values: &[Term]) -> Term {
        self.schema.uses(Constraint::Key(table, key));
        let Key { columns, exempts_null } = self.schema.key(table, key);
        match self.variable_with(values, columns) {
            Some(row) if self.table_of(row) == Some(table) && !exempts_null => row,
            _ => self.node(Head::Lookup(table, key), values),
        }
    }

    /// Whether a row is in its table. A value always is.
    pub fn present(&mut self, row: Term) -> Term {
        match self.head(row) {
            Head::Free(..) => Term::TRUE,
            _ if self.table_of(row).is_none() => Term::TRUE,
            Head::Lookup(table, key) => self
                .referred_to(table, key, row)
                .unwrap_or_else(|| self.node(Head::Present, &[row])),
            _ => self.node(Head::Present, &[row]),
        }
    }

    /// Whether a lookup finds its row, if a foreign key tells.
    fn referred_to(&mut self, table: TableId, key: usize, lookup: Term) -> Option<Term> {
        let values = self.args(lookup);
        let first = *values.first().filter(|&&it| matches!(self.head(it), Head::Column(_)))?;
        let source = self.table_of(self.arg(first, 0))?;
        let reference = self.schema.references(source).into_iter().find(|reference| {
            (reference.table, reference.key) == (table, key)
                && self.variable_with(&values, &reference.columns).is_some()
        })?;
        // A key that may be NULL could find a row where the foreign key does not apply.
        let (whole, Key { columns, exempts_null }) =
            (self.none_null(&values), self.schema.key(table, key).clone());
        let found = self.columns(lookup, &columns);
        let is_certain =
            whole == Term::TRUE || exempts_null || self.none_null(&found) == Term::TRUE;
        is_certain.then(|| {
            self.schema.uses(Constraint::ForeignKey(source, reference.number));
            whole
        })
    }

    /// That `row`, if it is present, is what a lookup of these values finds.
    pub fn has_key(&mut self, row: Term, table: TableId, key: usize, values: &[Term]) -> Term {
        let Key { columns, exempts_null } = self.schema.key(table, key).clone();
        let own = self.columns(row, &columns);
        let agree = self.all_same(&own, values);
        let whole = if exempts_null { self.none_null(values) } else { Term::TRUE };
        self.and([agree, whole])
    }
}

//! The data that a plan is evaluated on.

use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;

use super::Datum;
use super::run::order;
use crate::plan::{Columns, Table, Type, Variable};
use crate::util::IndexMap;

pub(crate) type Tuple = Vec<Datum>;

/// A value that a plan takes from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Parameter(usize),
    /// A correlation variable that an operator above the plan binds.
    Variable(Variable),
    /// One of the two results of the volatile function at this position in the catalog.
    Draw(usize, bool),
    /// One of the results of a function that cannot be evaluated, by the hash of its name.
    Guess(u32, u32),
}

impl Input {
    /// How many results of a function that cannot be evaluated a database may choose.
    pub const GUESSES: u32 = 3;
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Database {
    pub tables: Vec<(Arc<Table>, Vec<Tuple>)>,
    pub inputs: IndexMap<Input, (Type, Datum)>,
}

impl Database {
    pub fn rows(&self, name: &[Arc<str>]) -> Option<&[Tuple]> {
        self.tables.iter().find(|(table, _)| table.name == name).map(|(_, rows)| &rows[..])
    }

    pub fn input(&self, input: Input) -> Option<&Datum> {
        self.inputs.get(&input).map(|(_, value)| value)
    }

    pub fn row_count(&self) -> usize {
        self.tables.iter().map(|(_, rows)| rows.len()).sum()
    }

    /// Whether every constraint of every table holds.
    pub fn is_legal(&self) -> bool {
        self.tables.iter().all(|(table, rows)| {
            let holds = |(at, row)| fits(table, &rows[..at], row) && self.refers(table, rows, row);
            rows.iter().enumerate().all(holds)
        })
    }

    /// Whether `row` may be inserted into `table` after the `earlier` rows.
    pub fn admits(&self, table: &Table, earlier: &[Tuple], row: &Tuple) -> bool {
        fits(table, earlier, row) && self.refers(table, earlier, row)
    }

    /// Whether one of the rows refers to a later one, so that they cannot be inserted one by one.
    pub fn refers_ahead(&self, table: &Table, rows: &[Tuple]) -> bool {
        table.foreign_keys.iter().any(|key| key.table == table.name)
            && !rows.iter().enumerate().all(|(at, row)| self.refers(table, &rows[..at], row))
    }

    /// Whether not every engine will take the rows.
    pub fn is_tangled(&self) -> bool {
        self.tables.iter().any(|(table, rows)| self.refers_ahead(table, rows))
    }

    /// Whether the foreign keys of `row` hold, if its own table has it and the rows in `own`.
    fn refers(&self, table: &Table, own: &[Tuple], row: &Tuple) -> bool {
        table.foreign_keys.iter().all(|key| {
            let others = if key.table == table.name { Some(own) } else { self.rows(&key.table) };
            let pairs = || key.columns.iter().zip(&key.referenced);
            let matches = |other: &Tuple| pairs().all(|(&a, &b)| other.get(b) == Some(&row[a]));
            key.columns.iter().any(|&column| row[column].is_null())
                || (key.table == table.name && matches(row))
                || others.is_none_or(|others| others.iter().any(matches))
        })
    }
}

/// Whether `row` may follow the `earlier` rows, foreign keys aside.
fn fits(table: &Table, earlier: &[Tuple], row: &Tuple) -> bool {
    // As in SQL, and not as Calcite assumes, a key with a NULL in it clashes with none.
    let is_taken = |key: &Columns| {
        let key: SmallVec<[usize; 4]> = key.iter().collect();
        key.iter().all(|&c| !row[c].is_null())
            && earlier.iter().any(|other| key.iter().all(|&c| other[c] == row[c]))
    };
    let orders_agree = |other: &Tuple| {
        let orders = table.collations.iter().map(|keys| order(keys, other, row));
        orders.filter(|order| order.is_ne()).all_equal()
    };
    table.columns.iter().zip(row).all(|(column, value)| column.ty.nullable || !value.is_null())
        && table.max_row_count.is_none_or(|most| (earlier.len() + 1) as f64 <= most)
        && !table.keys.iter().any(is_taken)
        && (table.collations.len() < 2 || earlier.iter().all(orders_agree))
}

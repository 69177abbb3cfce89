//! The data that a plan is evaluated on.

use std::sync::Arc;

use itertools::Itertools;

use super::Datum;
use super::run::order;
use crate::plan::{ForeignKey, Table, Type, Variable};

pub(crate) type Tuple = Vec<Datum>;

/// A value that a plan takes from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Parameter(usize),
    /// A correlation variable that an operator above the plan binds.
    Variable(Variable),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Database {
    pub tables: Vec<(Arc<Table>, Vec<Tuple>)>,
    pub inputs: Vec<(Input, Type, Datum)>,
}

impl Database {
    pub fn rows(&self, name: &[Arc<str>]) -> Option<&[Tuple]> {
        self.tables.iter().find(|(table, _)| table.name == name).map(|(_, rows)| &rows[..])
    }

    pub fn input(&self, input: Input) -> Option<&Datum> {
        self.inputs.iter().find(|(own, ..)| *own == input).map(|(.., value)| value)
    }

    /// Whether every constraint of every table holds.
    pub fn is_legal(&self) -> bool {
        self.tables.iter().all(|(table, rows)| {
            (0..rows.len()).all(|at| self.admits(table, &rows[..at], &rows[at]))
        })
    }

    /// Whether `row` may be inserted into `table` after the `earlier` rows.
    pub fn admits(&self, table: &Table, earlier: &[Tuple], row: &Tuple) -> bool {
        let is_referred = |key: &ForeignKey| {
            let others =
                if key.table == table.name { Some(earlier) } else { self.rows(&key.table) };
            let pairs = || key.columns.iter().zip(&key.referenced);
            let matches = |other: &Tuple| pairs().all(|(&a, &b)| other.get(b) == Some(&row[a]));
            key.columns.iter().any(|&column| row[column].is_null())
                || (key.table == table.name && matches(row))
                || others.is_none_or(|others| others.iter().any(matches))
        };
        // Calcite takes a key to tell all rows apart, so two NULLs clash too.
        let clashes =
            |other: &Tuple| table.keys.iter().any(|key| key.iter().all(|c| other[c] == row[c]));
        let orders_agree = |other: &Tuple| {
            let orders = table.collations.iter().map(|keys| order(keys, other, row));
            orders.filter(|order| order.is_ne()).all_equal()
        };
        table.columns.iter().zip(row).all(|(column, value)| column.ty.nullable || !value.is_null())
            && table.max_row_count.is_none_or(|most| (earlier.len() + 1) as f64 <= most)
            && earlier.iter().all(|other| !clashes(other) && orders_agree(other))
            && table.foreign_keys.iter().all(is_referred)
    }
}

//! Whether an engine would accept a database.

use crate::eval::{Database, Tuple};
use crate::plan::{KeyTerm, Table, Uniqueness};

pub(crate) fn is_legal(database: &Database) -> bool {
    let all_fit = |table: &Table, rows: &[Tuple]| {
        rows.iter().enumerate().all(|(at, row)| fits(table, &rows[..at], row))
    };
    database.is_legal() && database.tables.iter().all(|(table, rows)| all_fit(table, rows))
}

pub(super) fn admits(database: &Database, table: &Table, earlier: &[Tuple], row: &Tuple) -> bool {
    database.admits(table, earlier, row) && fits(table, earlier, row)
}

fn fits(table: &Table, earlier: &[Tuple], row: &Tuple) -> bool {
    let clashes = |unique: &Uniqueness, other: &Tuple| {
        unique.filter.is_none()
            && unique.terms.iter().all(|term| match *term {
                KeyTerm::Column(at, _) => {
                    row[at] == other[at] && (unique.nulls_are_equal || !row[at].is_null())
                }
                KeyTerm::Expression(_) => false,
            })
    };
    !table.definition.unique.iter().any(|unique| earlier.iter().any(|other| clashes(unique, other)))
}

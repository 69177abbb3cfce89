//! Whether an engine would accept a database, and what its scans then give.
//!
//! A database that breaks a constraint is illegal. One about which a constraint cannot be evaluated
//! is in doubt: the plans may be compared on it, but a difference refutes nothing.
//!
//! | files | job |
//! |---|---|
//! | `table` | one table's checks, unique constraints and generated columns |
//! | `column` | the values that a column's type allows, and which of them are equal |
//! | `formula` | SQL over one row, read and evaluated |
//! | `reads` | the columns that a plan's result depends on |

mod column;
mod formula;
mod reads;
mod table;

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;

pub(super) use self::column::ignores_case;
pub(super) use self::table::Rules;
use crate::eval::{Database, Datum, Tuple};
use crate::plan::{Dialect, ForeignKey, Graph, Rel, Table};
use crate::util::HashMap;

/// The rules of each table, read when they are first needed.
#[derive(Default)]
pub(super) struct Constraints(RefCell<HashMap<Vec<Arc<str>>, Rc<Rules>>>);

impl Constraints {
    pub fn of(&self, graph: &Graph, table: &Arc<Table>) -> Rc<Rules> {
        let mut known = self.0.borrow_mut();
        if !known.contains_key(&table.name) {
            known.insert(table.name.clone(), Rules::new(graph, table).into());
        }
        known[&table.name].clone()
    }

    /// Computes the generated columns, and says whether the database is then legal.
    pub fn settle(&self, graph: &Graph, database: &mut Database) -> bool {
        for (table, rows) in &mut database.tables {
            let rules = self.of(graph, table);
            if !rows.iter_mut().all(|row| rules.generate(graph, row)) {
                return false;
            }
        }
        let all_fit = |(table, rows): &(Arc<Table>, Vec<Tuple>)| {
            let rules = self.of(graph, table);
            (0..rows.len()).all(|at| rules.admits(database, &rows[..at], &rows[at]))
        };
        database.is_legal()
            && database.tables.iter().all(all_fit)
            // DuckDB wants the row that is referred to before it takes the one that refers.
            && (graph.catalog().dialect != Dialect::DuckDb || insertion_order(database, false).is_some())
    }

    /// What has to be assumed for a difference of `plans` on `database` to count, if anything.
    pub fn doubt(&self, plans: [(&Graph, Rel); 2], database: &Database) -> Option<String> {
        if let Some((view, _)) = database.tables.iter().find(|(table, _)| table.is_view) {
            return Some(format!("the view {} can have any rows", view.name.join(".")));
        }
        let is_read = |table: &Table, column: usize| {
            let origin = (table.name.clone(), column);
            plans.iter().any(|&(graph, root)| reads::columns_read(graph, root).contains(&origin))
        };
        database.tables.iter().filter(|(_, rows)| !rows.is_empty()).find_map(|(table, rows)| {
            let (name, graph) = (table.name.join("."), plans[0].0);
            let holds = |key| rows.iter().all(|row| target(database, key, row) != Some(None));
            if !table.definition.loose_references.iter().all(holds) {
                return Some(format!(
                    "a row of {name} breaks a foreign key that only new rows must keep"
                ));
            }
            self.of(graph, table).doubt(graph, database, rows, |column| is_read(table, column))
        })
    }
}

/// The position of the row that `row` refers to by `key`. It is `None` if there need be none, and
/// `Some(None)` if it is missing.
fn target(database: &Database, key: &ForeignKey, row: &Tuple) -> Option<Option<usize>> {
    let others = database.rows(&key.table)?;
    let matches =
        |other: &Tuple| key.columns.iter().zip(&key.referenced).all(|(&a, &b)| other[b] == row[a]);
    key.columns
        .iter()
        .all(|&column| !row[column].is_null())
        .then(|| others.iter().position(matches))
}

/// The tables and positions of all rows, each after those that it refers to, unless references
/// form a cycle. `allows_loops` says whether a row may refer to itself.
pub(super) fn insertion_order(
    database: &Database,
    allows_loops: bool,
) -> Option<Vec<(usize, usize)>> {
    let mut done = database.tables.iter().map(|(_, rows)| vec![false; rows.len()]).collect_vec();
    let mut order = Vec::new();
    while order.len() < database.row_count() {
        let before = order.len();
        for (index, (table, rows)) in database.tables.iter().enumerate() {
            for (at, row) in rows.iter().enumerate() {
                let is_met = |key: &ForeignKey| {
                    let other =
                        database.tables.iter().position(|(other, _)| other.name == key.table);
                    let found = other.zip(target(database, key, row).flatten());
                    found.is_none_or(|(t, r)| done[t][r] || allows_loops && (t, r) == (index, at))
                };
                if !done[index][at] && table.references().all(is_met) {
                    done[index][at] = true;
                    order.push((index, at));
                }
            }
        }
        if order.len() == before {
            return None;
        }
    }
    Some(order)
}

/// The database as scans see it: a table has the rows of its heirs and partitions too.
pub(super) fn as_scanned(database: &Database) -> Cow<'_, Database> {
    let mut scanned = Cow::Borrowed(database);
    for (heir, rows) in &database.tables {
        for name in &heir.definition.parents {
            let Some(index) = database.tables.iter().position(|(own, _)| own.name == *name) else {
                continue;
            };
            let (parent, all) = &mut scanned.to_mut().tables[index];
            let source = |name: &str| heir.columns.iter().position(|own| *own.name == *name);
            let sources = parent.columns.iter().map(|column| source(&column.name)).collect_vec();
            let cell =
                |row: &Tuple, at: Option<usize>| at.map_or(Datum::Null, |at| row[at].clone());
            all.extend(rows.iter().map(|row| sources.iter().map(|&at| cell(row, at)).collect()));
        }
    }
    scanned
}

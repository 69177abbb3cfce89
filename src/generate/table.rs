//! Choosing tables, and making them up.

use std::sync::Arc;

use itertools::Itertools;

use super::Maker;
use crate::plan::{Direction, Field, SortKey, Table, Type, TypeKind};

const COLUMN_TYPES: &[Type] = &[
    Type::INTEGER,
    Type::INTEGER,
    Type::INTEGER,
    Type::INTEGER,
    Type::BOOLEAN,
    Type::new(TypeKind::SmallInt),
    Type::decimal(5, 1),
    Type::DOUBLE,
    Type::new(TypeKind::Varchar).with_precision(5),
];

impl Maker<'_> {
    /// A table of the catalog, or where that is allowed a new one. A scan that a rule matches
    /// reads an unusual one more often.
    pub(super) fn table(&mut self, matched: bool) -> Option<Arc<Table>> {
        let unusual = self.chance(if matched { 80 } else { 10 });
        if unusual && self.generator.invents_tables && self.chance(70) {
            return Some(self.invented_table().into());
        }
        let tables = &self.graph.catalog().tables;
        let fitting = tables.iter().filter(|table| is_unusual(table) == unusual).collect_vec();
        self.rng.choice(fitting).or_else(|| self.rng.choice(tables)).cloned()
    }

    fn invented_table(&mut self) -> Table {
        let column =
            |name: &&str| Field::new(*name, self.pick(COLUMN_TYPES).with_nullable(self.chance(50)));
        let mut columns = ["A", "B", "C", "D"].iter().map(column).collect_vec();
        columns.truncate(self.rng.usize(1..=4));
        let key = if self.chance(60) { self.some_of(columns.len(), 2) } else { Vec::new() };
        key.iter().for_each(|&column| columns[column].ty.nullable = false);
        self.invented += 1;
        let mut table = Table::new([format!("X{}", self.invented)], columns);
        table.keys.extend((!key.is_empty()).then(|| key.into_iter().collect()));
        table.max_row_count = self.pick(&[None, None, None, Some(0.0), Some(1.0)]);
        table
            .collations
            .extend(self.chance(30).then(|| [SortKey::new(0, Direction::Ascending)].into()));
        (table.filterable, table.projectable) = (self.chance(50), self.chance(50));
        table
    }
}

fn is_unusual(table: &Table) -> bool {
    let takes_work = table.filterable || table.projectable;
    takes_work || table.max_row_count.is_some() || !table.collations.is_empty()
}

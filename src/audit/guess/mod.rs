//! What plan text leaves to be guessed: tables without a schema, and rows from above the match.

mod learnt;
mod types;
mod widths;

use std::sync::Arc;

use itertools::Itertools;

pub(super) use self::learnt::Learnt;
use self::types::{Evidence, Source};
pub(super) use self::widths::{Layout, Widths};
use super::firing::Sides;
use crate::format::Reader;
use crate::plan::{Catalog, Field, Table, Type, TypeKind, Variable};
use crate::util::IndexMap;

/// How much a guess rules out. A difference that shows under all three rests on no guess.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strictness {
    /// Anything may be NULL, and nothing is a key.
    Loose,
    /// Nothing is NULL, and every column is a key.
    Strict,
    /// The same, with decimals for integers.
    StrictWithDecimals,
}

/// The fields that are read of each variable that is bound above the match.
pub(super) type Outer = IndexMap<Variable, Vec<String>>;

/// One way in which the tables and the outer rows may be.
pub(super) struct Guess<'a> {
    layout: &'a Layout,
    widths: &'a [usize],
    outer: &'a Outer,
    catalog: Arc<Catalog>,
    evidence: Evidence,
}

impl<'a> Guess<'a> {
    pub fn new(sides: &Sides, layout: &'a Layout, widths: &'a [usize], outer: &'a Outer) -> Self {
        let evidence = Evidence::gather(&sides.graph, layout, widths);
        Self { layout, widths, outer, catalog: sides.graph.catalog().clone(), evidence }
    }

    pub fn reader(&self, reader: &Reader, strictness: Strictness) -> Reader {
        let row = |(&variable, names): (&Variable, &Vec<String>)| {
            let field = |name: &String| Field::new(&**name, self.field(variable, name, strictness));
            (variable, names.iter().map(field).collect())
        };
        let reader = reader.clone().outer_rows(self.outer.iter().map(row).collect());
        if !self.catalog.tables.is_empty() {
            return reader;
        }
        let tables = (0..self.widths.len()).map(|table| Arc::new(self.table(table, strictness)));
        reader.catalog(Catalog { tables: tables.collect(), ..Catalog::clone(&self.catalog) })
    }

    /// The schema's columns of that name tell the type, if they agree.
    fn field(&self, variable: Variable, name: &str, strictness: Strictness) -> Type {
        let columns = self.catalog.tables.iter().flat_map(|table| &table.columns);
        let mut declared = columns.filter(|it| it.name.eq_ignore_ascii_case(name)).map(|it| it.ty);
        match declared.all_equal_value() {
            Ok(ty) => ty.with_nullable(ty.nullable && strictness == Strictness::Loose),
            Err(_) => self.guessed(&Source::Outer(variable, name.into()), strictness),
        }
    }

    fn table(&self, table: usize, strictness: Strictness) -> Table {
        let mut columns: Vec<Field> = Vec::new();
        for index in 0..self.widths[table] {
            let source = Source::Column(table, index);
            let is_free =
                |name: &&str| columns.iter().all(|it| !it.name.eq_ignore_ascii_case(name));
            let name = self.evidence.name(&source).filter(is_free);
            let name = name.map_or_else(|| format!("${index}"), String::from);
            columns.push(Field::new(name, self.guessed(&source, strictness)));
        }
        let keys = (0..columns.len()).filter(|_| strictness != Strictness::Loose);
        let keys = keys.map(|column| [column].into()).collect();
        Table { keys, ..Table::new(self.layout.tables[table].clone(), columns) }
    }

    fn guessed(&self, source: &Source, strictness: Strictness) -> Type {
        let ty = match self.evidence.ty(source) {
            Some(ty) if !ty.kind.is_integer() => ty,
            _ if strictness == Strictness::StrictWithDecimals => Type::decimal(9, 2),
            _ => Type::new(TypeKind::Integer),
        };
        ty.with_nullable(strictness == Strictness::Loose)
    }
}

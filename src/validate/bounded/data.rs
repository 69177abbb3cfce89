//! A database of unknown rows, and the real one that a model describes.

use std::sync::Arc;

use bigdecimal::ToPrimitive;
use bigdecimal::num_bigint::BigInt;
use itertools::Itertools;

use super::cell::{CODE_GAP, Cell, Cells};
use super::term::Term;
use super::z3::Model;
use crate::eval::{Database, Datum, Input, Outcome, from_nanos};
use crate::plan::{BigDecimal, Graph, Table, Type, TypeKind};
use crate::util::HashMap;
use crate::validate::values::{as_type, nth_value};

const DAY: i128 = 86_400_000_000_000;
/// The nanoseconds at the start of the years 1 and 9999.
const FIRST_AND_LAST_TIME: [i128; 2] = [-719_162 * DAY, 2_932_532 * DAY];

#[derive(Clone, Debug)]
pub(super) struct Row {
    pub present: Term,
    pub cells: Vec<Cell>,
    /// Rows come in ascending order of this.
    pub rank: Term,
}

impl Row {
    pub fn new(present: Term, cells: Vec<Cell>) -> Self {
        Self { present, cells, rank: Term::ZERO }
    }

    pub fn select(&self, columns: impl Iterator<Item = usize>) -> Vec<Cell> {
        columns.map(|column| self.cells[column].clone()).collect()
    }
}

pub(super) struct SymbolicDatabase {
    pub empty: Database,
    tables: Vec<Vec<Row>>,
    inputs: Vec<Cell>,
    /// For each cell's value, the unknown that it is a multiple of.
    unknowns: HashMap<Term, Term>,
    /// Whether every value has its type and every constraint holds.
    pub legal: Term,
}

impl SymbolicDatabase {
    pub fn new(cells: &mut Cells, empty: &Database, rows: usize) -> Outcome<Self> {
        let (tables, inputs, unknowns) = Default::default();
        let mut this = Self { empty: empty.clone(), tables, inputs, unknowns, legal: Term::TRUE };
        let mut rules = Vec::new();
        for (table, _) in &empty.tables {
            let count = table.max_row_count.map_or(rows, |most| rows.min(most as usize));
            let row = |_| {
                let row = table
                    .columns
                    .iter()
                    .map(|column| this.cell(cells, column.ty, &mut rules))
                    .try_collect()?;
                Outcome::Ok(Row::new(cells.terms.unknown_truth(), row))
            };
            let rows = (0..count).map(row).try_collect()?;
            this.tables.push(rows);
        }
        for &(ty, _) in empty.inputs.values() {
            let cell = this.cell(cells, ty, &mut rules)?;
            this.inputs.push(cell);
        }
        for ((table, _), rows) in empty.tables.iter().zip(&this.tables) {
            this.constrain(cells, table, rows, &mut rules)?;
        }
        this.legal = cells.terms.and(rules);
        Ok(this)
    }

    pub fn rows(&self, name: &[Arc<str>]) -> Option<&[Row]> {
        Some(&self.tables[self.empty.tables.iter().position(|(table, _)| table.name == name)?])
    }

    pub fn input(&self, input: Input) -> Option<&Cell> {
        Some(&self.inputs[self.empty.inputs.get_index_of(&input)?])
    }

    fn cell(&mut self, cells: &mut Cells, ty: Type, rules: &mut Vec<Term>) -> Outcome<Cell> {
        let mut cell = cells.unknown(ty);
        let unknown = cell.value;
        cell.value = cells.terms.scaled(unknown, tick(ty));
        self.unknowns.insert(cell.value, unknown);
        rules.push(match ty.kind {
            TypeKind::Boolean => cells.terms.within(unknown, 0, 1),
            TypeKind::Time => cells.terms.within(cell.value, 0, DAY - 1),
            kind if kind.is_exact() => cells.fits(unknown, ty),
            kind if kind.is_datetime() => {
                cells.terms.within(cell.value, FIRST_AND_LAST_TIME[0], FIRST_AND_LAST_TIME[1])
            }
            kind if kind.is_character() => {
                let least = cells.constant("".into(), ty)?.value;
                let below = cells.terms.less(unknown, least);
                cells.terms.not(below)
            }
            _ => Term::TRUE,
        });
        Ok(cell)
    }

    fn constrain(
        &self,
        cells: &mut Cells,
        table: &Table,
        rows: &[Row],
        rules: &mut Vec<Term>,
    ) -> Outcome<()> {
        // The rows that are present come first, which spares the solver their other places.
        for (earlier, later) in rows.iter().tuple_windows() {
            let absent = cells.terms.not(later.present);
            rules.push(cells.terms.or([earlier.present, absent]));
        }
        let keys = if table.definition.has_heirs { Vec::new() } else { table.unique_columns() };
        for ((key, nulls_are_equal), pair) in
            keys.iter().cartesian_product(rows.iter().combinations(2))
        {
            let own = pair[1].select(key.iter());
            let same = cells.same_row(&pair[0].select(key.iter()), &own)?;
            let any_null =
                cells.terms.or(own.iter().map(|cell| cell.null).filter(|_| !nulls_are_equal));
            let whole = cells.terms.not(any_null);
            let clash = cells.terms.and([pair[1].present, whole, same]);
            rules.push(cells.terms.not(clash));
        }
        for (key, row) in table.foreign_keys.iter().cartesian_product(rows) {
            let Some(parents) = self.rows(&key.table) else { continue };
            let own = row.select(key.columns.iter().copied());
            let mut cases = own
                .iter()
                .map(|cell| cell.null)
                .chain([cells.terms.not(row.present)])
                .collect_vec();
            for parent in parents {
                let same = cells.same_row(&own, &parent.select(key.referenced.iter().copied()))?;
                cases.push(cells.terms.and([parent.present, same]));
            }
            rules.push(cells.terms.or(cases));
        }
        Ok(())
    }

    /// The database that `model` stands for, as nearly as real values allow.
    pub fn read(&self, cells: &Cells, graph: &Graph, model: &Model) -> Database {
        let number = |cell: &Cell| model.number(self.unknowns[&cell.value]);
        let present = |row: &&Row| model.holds(row.present);
        let all = self
            .tables
            .iter()
            .flatten()
            .filter(present)
            .flat_map(|row| &row.cells)
            .chain(&self.inputs);
        let codes =
            all.filter(|cell| !cell.ty.kind.is_exact()).map(number).sorted().dedup().collect_vec();
        let datum = |cell: &Cell| match cell.ty.kind {
            _ if model.holds(cell.null) => Some(Datum::Null),
            TypeKind::Boolean => Some(Datum::Bool(number(cell) == 1.into())),
            kind if kind.is_exact() => {
                as_type(graph, &BigDecimal::new(number(cell), cell.scale().into()).into(), cell.ty)
            }
            kind if kind.is_datetime() => {
                from_nanos(number(cell).to_i128()? * tick(cell.ty), kind).ok()
            }
            kind if kind.is_interval() => number(cell).to_i64().map(Datum::Interval),
            _ => as_type(graph, &decode(cells, &codes, &number(cell), cell.ty)?, cell.ty),
        };
        let datum = |cell: &Cell| datum(cell).unwrap_or_else(|| nth_value(graph, cell.ty, 0));
        let mut database = self.empty.clone();
        for ((_, rows), unknown) in database.tables.iter_mut().zip(&self.tables) {
            rows.extend(
                unknown.iter().filter(present).map(|row| row.cells.iter().map(datum).collect()),
            );
        }
        database
            .inputs
            .values_mut()
            .zip(&self.inputs)
            .for_each(|(input, cell)| input.1 = datum(cell));
        database
    }
}

/// The distance between the integers of successive values.
fn tick(ty: Type) -> i128 {
    match ty.kind {
        TypeKind::Date => DAY,
        kind if kind.is_datetime() => 10_i128.pow(9 - ty.precision().unwrap_or(0).min(9) as u32),
        _ => 1,
    }
}

/// The constant with this code, or a value a little past the constant before it.
fn decode(cells: &Cells, codes: &[BigInt], code: &BigInt, ty: Type) -> Option<Datum> {
    let wanted = |constant: &Datum| matches!(constant, Datum::Text(_)) == ty.kind.is_character();
    let own = cells.constants.keys().enumerate().filter(|(_, constant)| wanted(constant));
    let own = own.map(|(rank, constant)| (BigInt::from(rank * CODE_GAP), constant)).collect_vec();
    let Some((start, constant)) = own.iter().rfind(|(start, _)| start <= code) else {
        let least = own.first().map_or(Some(0.0), |(_, least)| least.double().ok())?;
        return Some(Datum::Double(
            least - codes.iter().filter(|&other| other >= code).count() as f64,
        ));
    };
    let steps = codes.iter().filter(|&other| other > start && other <= code).count();
    match constant {
        _ if steps == 0 => Some((*constant).clone()),
        Datum::Text(text) => {
            Some(format!("{text}{}", char::from_u32('/' as u32 + steps as u32)?).into())
        }
        number => Some(Datum::Double(number.double().ok()? + steps as f64 / 64.0)),
    }
}

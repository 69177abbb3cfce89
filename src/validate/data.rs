//! Generating small databases that respect their constraints.

use std::collections::BTreeSet;
use std::rc::Rc;

use fastrand::Rng;
use itertools::Itertools;

use super::constraints::{Rules, ignores_case};
use super::survey::Survey;
use super::values::{
    self, as_type, combinations, is_opaque, moved, neighbours, nth_value, opaque_value,
};
use crate::eval::{DAY, Database, Datum, Tuple};
use crate::plan::{Field, ForeignKey, Graph, Table, Type, TypeDetail, TypeKind};
use crate::util::{HashMap, deep};

/// The most constants of one group that are aimed at.
const MAX_CONSTANTS: usize = 200;
/// How often a row that breaks a check is changed, beyond once for each column.
const MAX_REPAIRS: usize = 16;

/// Which values a database may have, beside the plans' constants and their neighbours.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Plain,
    Odd,
    /// The ends of the numeric types.
    Extreme,
}

/// How a column goes on in a series of rows.
#[derive(Clone, Copy, PartialEq)]
enum Course {
    Steps(i64),
    Random,
}

pub(super) struct DataGenerator<'a> {
    graph: &'a Graph,
    survey: &'a Survey,
    /// For each table, what its rows must obey.
    rules: Vec<Rc<Rules>>,
    /// The tables without their references to later ones, which can only be kept at the end.
    acyclic: Vec<Table>,
    pub rng: Rng,
    /// For a group and a type, the constants as values of that type, and the values close to them.
    aims: HashMap<(usize, Type), [Vec<Datum>; 2]>,
    /// The few values that each group and type has in the database being made.
    domains: HashMap<(usize, Type), Vec<Datum>>,
    null_percent: u8,
    reach: Reach,
    is_uniform: bool,
}

impl<'a> DataGenerator<'a> {
    pub fn new(graph: &'a Graph, survey: &'a Survey, seed: u64) -> Self {
        let (aims, domains) = Default::default();
        let tables = &survey.empty.tables;
        let acyclic = tables.iter().enumerate().map(|(index, (table, _))| {
            let mut table = Table::clone(table);
            table
                .foreign_keys
                .retain(|key| tables[..=index].iter().any(|(it, _)| it.name == key.table));
            table
        });
        Self {
            graph,
            survey,
            rules: tables.iter().map(|(table, _)| survey.constraints.of(graph, table)).collect(),
            acyclic: acyclic.collect(),
            rng: Rng::with_seed(seed),
            aims,
            domains,
            null_percent: 0,
            reach: Reach::Plain,
            is_uniform: false,
        }
    }

    pub fn fresh(&mut self, reach: Reach) -> Database {
        self.reach = reach;
        self.domains.clear();
        self.null_percent = self.pick(&[0, 10, 20, 20, 50]);
        let mut database = self.survey.empty.clone();
        // With one value in each group, every join has partners, however many there are.
        self.is_uniform = reach == Reach::Odd && self.chance(25);
        let most = if self.is_uniform { 1 } else { self.pick(&[1, 2, 2, 3, 3, 4, 6]) };
        // Only one table is large, since the others multiply it.
        let large = self.size(most).zip(self.rng.choice(0..database.tables.len()));
        for table in 0..database.tables.len() {
            let count = if self.chance(12) { 0 } else { self.rng.usize(1..=most) };
            (0..count).for_each(|_| self.insert(&mut database, table));
            if let Some((size, _)) = large.filter(|&(_, own)| own == table) {
                self.insert(&mut database, table);
                self.repeat(&mut database, table, size);
            }
        }
        self.close_cycles(&mut database);
        for ((ty, value), &source) in database.inputs.values_mut().zip(&self.survey.input_sources) {
            *value = self.value(source, *ty);
        }
        database
    }

    /// Points rows at those of later tables, and drops rows until an engine would take the rest.
    fn close_cycles(&mut self, database: &mut Database) {
        let mut is_cyclic = false;
        for index in 0..database.tables.len() {
            let table = database.tables[index].0.clone();
            let rest = &database.tables[index..];
            let ahead =
                table.references().filter(|key| rest.iter().any(|(it, _)| it.name == key.table));
            for key in ahead.collect_vec() {
                is_cyclic = true;
                for at in (0..database.tables[index].1.len()).filter(|_| key.table != table.name) {
                    let mut row = database.tables[index].1[at].clone();
                    if key.columns.iter().any(|&it| !table.columns[it].ty.nullable)
                        || self.chance(60)
                    {
                        self.point(database, &table, key, &mut row);
                    }
                    database.tables[index].1[at] = row;
                }
            }
        }
        while is_cyclic && !self.survey.constraints.settle(self.graph, database) {
            database.tables.iter_mut().for_each(|(_, rows)| rows.truncate(rows.len() * 3 / 4));
        }
    }

    /// A database that differs a little from `model`, on which comparisons missed by `gaps`.
    pub fn varied(&mut self, model: &Database, gaps: &[f64], reach: Reach) -> Database {
        self.domains.clear();
        (self.reach, self.is_uniform) = (reach, false);
        let mut database = model.clone();
        for _ in 0..self.pick(&[1, 1, 2, 3]) {
            let Some(table) = self.rng.choice(0..database.tables.len()) else {
                return self.fresh(reach);
            };
            let mut changed = database.clone();
            let (definition, rows) = &database.tables[table];
            let cell =
                self.rng.choice(0..rows.len()).zip(self.rng.choice(0..definition.columns.len()));
            match (self.rng.u8(..if reach == Reach::Plain { 10 } else { 18 }), cell) {
                (0, Some((row, _))) => _ = changed.tables[table].1.remove(row),
                (roll @ (1..6 | 11..), Some((row, column))) => {
                    let (ty, old) = (definition.columns[column].ty, &rows[row][column]);
                    let source = self.survey.first_sources[table] + column;
                    let seen = self.seen_in(model, source, ty);
                    let new = match roll {
                        ..6 => seen,
                        _ => self.nudged(seen.as_ref().unwrap_or(old), source, ty, gaps),
                    };
                    let new = new.unwrap_or_else(|| self.value(source, ty));
                    if reach != Reach::Plain && self.chance(50) {
                        self.replace_all(&mut changed, source, ty, old, &new);
                    }
                    changed.tables[table].1[row][column] = new;
                }
                (10, _) => {
                    let size = self.size(0).unwrap_or(rows.len().min(6) + 1);
                    self.repeat(&mut changed, table, size);
                }
                _ => self.insert(&mut changed, table),
            }
            if self.survey.constraints.settle(self.graph, &mut changed) {
                database = changed;
            }
        }
        database
    }

    /// Now and then, a number of rows at which something changes or just over; large ones seldom.
    fn size(&mut self, least: usize) -> Option<usize> {
        let &size = self.rng.choice(self.survey.sizes.range(least..).collect_vec())?;
        (self.rng.usize(..6 + size) < 3).then(|| size + self.rng.usize(..3))
    }

    /// `value`, moved by one of the `gaps` or a part of it, by a constant, or by a power of two.
    fn nudged(&mut self, value: &Datum, source: usize, ty: Type, gaps: &[f64]) -> Option<Datum> {
        if let Datum::Text(text) = value {
            let [constants, _] =
                self.aims.get(&(self.survey.group(source), ty.with_nullable(false)))?;
            return as_type(self.graph, &values::edited(text, constants, &mut self.rng).into(), ty);
        }
        let distance = match self.rng.u8(..4) {
            0 | 1 => self.rng.choice(gaps).copied(),
            2 => self.rng.choice(self.survey.constants()).and_then(|(_, it)| it.double().ok()),
            _ => None,
        };
        // A gap between times may have been counted in hours, days or months.
        let factor = match ty.kind.is_datetime() {
            true => self.pick(&[1, 1, DAY / 24, DAY, 30 * DAY]) as f64,
            false => 1.0 / self.pick(&[1.0, 1.0, 1.0, 2.0, 3.0, 10.0]),
        };
        let ticks = match distance {
            Some(distance) => {
                (distance * factor / values::tick(ty)).round().clamp(-1e15, 1e15) as i64
            }
            None => 1 << self.pick(&[0, 0, 1, 2, 3, 5, 7]),
        };
        let ticks = ticks * self.pick(&[1, -1]) + self.pick(&[0, 0, 0, 1, -1]);
        moved(self.graph, value, ty, ticks)
    }

    /// Replaces `old` in all the columns of a group, which keeps the rows' partners.
    fn replace_all(
        &self,
        database: &mut Database,
        source: usize,
        ty: Type,
        old: &Datum,
        new: &Datum,
    ) {
        for ((table, rows), &first) in database.tables.iter_mut().zip(&self.survey.first_sources) {
            let alike = |(column, field): (usize, &Field)| {
                field.ty.equals_sans_nullability(ty)
                    && self.survey.group(first + column) == self.survey.group(source)
            };
            for column in table.columns.iter().enumerate().positions(alike) {
                let cells = rows.iter_mut().map(|row| &mut row[column]);
                cells.filter(|cell| *cell == old).for_each(|cell| *cell = new.clone());
            }
        }
    }

    /// Fills a table up to `size` rows with a series that starts from one of them. Each column
    /// stays, rises, falls or varies, so that there are many groups, or many rows in one.
    fn repeat(&mut self, database: &mut Database, index: usize, size: usize) {
        use Course::*;
        let (table, rows) = database.tables[index].clone();
        let Some(model) = self.rng.choice(&rows) else { return };
        let courses = [Steps(0), Steps(0), Steps(1), Steps(-1), Random];
        let mut courses = model.iter().map(|_| self.pick(&courses)).collect_vec();
        for (key, _) in table.unique_columns() {
            if key.iter().all(|column| [Steps(0), Random].contains(&courses[column]))
                && let Some(column) = self.rng.choice(key.iter().collect_vec())
            {
                courses[column] = Steps(1);
            }
        }
        // The rows that are there already may or may not belong to the series.
        let count = size.saturating_sub(self.pick(&[1, rows.len()]));
        for number in 1..=count as i64 {
            let cell = |(column, field): (usize, &Field)| match courses[column] {
                Steps(0) => model[column].clone(),
                Steps(step) => moved(self.graph, &model[column], field.ty, step * number)
                    .unwrap_or_else(|| nth_value(self.graph, field.ty, number)),
                Random => self.value(self.survey.first_sources[index] + column, field.ty),
            };
            let mut row: Tuple = table.columns.iter().enumerate().map(cell).collect();
            let is_fit = self.finish(database, index, &mut row) || {
                self.refer(database, &table, &mut row);
                self.finish(database, index, &mut row)
            };
            database.tables[index].1.extend(is_fit.then_some(row));
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    /// Often, a value that `database` has in a column of the same group.
    fn seen_in(&mut self, database: &Database, source: usize, ty: Type) -> Option<Datum> {
        let tables = database.tables.iter().zip(&self.survey.first_sources);
        let cells = tables.flat_map(|((_, rows), &first)| {
            rows.iter().flat_map(move |row| row.iter().zip(first..))
        });
        let group = self.survey.group(source);
        let alike = cells.filter(|&(_, own)| self.survey.group(own) == group).collect_vec();
        let (value, _) = self.rng.choice(alike).filter(|_| self.rng.bool())?;
        as_type(self.graph, value, ty)
    }

    /// Adds a row, unless a few attempts all break a constraint.
    fn insert(&mut self, database: &mut Database, index: usize) {
        let (table, rows) = &database.tables[index];
        let first = self.survey.first_sources[index];
        let keys = table.unique_columns();
        for attempt in 0..5 {
            let model = self.rng.choice(rows).filter(|_| self.chance(40));
            let kept_percent = self.pick(&[70, 100]);
            let mut row = Tuple::new();
            for (column, field) in table.columns.iter().enumerate() {
                let is_key = keys.iter().any(|(key, _)| key.contains(column));
                row.push(match model {
                    _ if is_key && attempt > 1 => nth_value(
                        self.graph,
                        field.ty,
                        self.rng.i64(0..4 * (rows.len() as i64 + 1)),
                    ),
                    Some(model) if self.chance(kept_percent) && !is_key => model[column].clone(),
                    _ => self.value(first + column, field.ty),
                });
            }
            self.mend(index, &mut row);
            self.refer(database, table, &mut row);
            if self.finish(database, index, &mut row) {
                return database.tables[index].1.push(row);
            }
        }
    }

    /// Draws columns anew while the row breaks a check or a column's limits.
    fn mend(&mut self, index: usize, row: &mut Tuple) {
        let rules = self.rules[index].clone();
        for _ in 0..MAX_REPAIRS + row.len() {
            rules.generate(self.graph, row);
            let Some(&column) = rules.culprits(row).and_then(|it| self.rng.choice(it)) else {
                return;
            };
            let ty = self.acyclic[index].columns[column].ty;
            let group = self.survey.group(self.survey.first_sources[index] + column);
            row[column] = match rules.sample(column, &mut self.rng) {
                Some(value) => value,
                None if ty.nullable && self.chance(10)
                    || self.graph.type_table().element(ty).is_some() =>
                {
                    self.value(self.survey.first_sources[index] + column, ty)
                }
                None => self.aimed((group, ty.with_nullable(false))),
            };
        }
    }

    /// Computes the generated columns of `row`, and says whether it can then join its table.
    fn finish(&self, database: &Database, index: usize, row: &mut Tuple) -> bool {
        let (rules, rows) = (&self.rules[index], &database.tables[index].1);
        rules.generate(self.graph, row)
            && database.admits(&self.acyclic[index], rows, row)
            && rules.admits(database, rows, row)
    }

    /// Points the foreign keys of `row` that hold no NULL at rows that exist. One that older rows
    /// may break is now and then left as it is.
    fn refer(&mut self, database: &Database, table: &Table, row: &mut Tuple) {
        for (at, key) in table.references().enumerate() {
            let has_null = key.columns.iter().any(|&column| row[column].is_null());
            if !has_null && (at < table.foreign_keys.len() || self.chance(85)) {
                self.point(database, table, key, row);
            }
        }
    }

    fn point(&mut self, database: &Database, table: &Table, key: &ForeignKey, row: &mut Tuple) {
        let parent = self.rng.choice(database.rows(&key.table).unwrap_or_default()).cloned();
        let is_required = key.columns.iter().all(|&column| !table.columns[column].ty.nullable);
        let parent =
            parent.or_else(|| (is_required && key.table == table.name).then(|| row.clone()));
        for (&own, &referenced) in key.columns.iter().zip(&key.referenced) {
            match parent.as_ref().and_then(|parent| parent.get(referenced)) {
                Some(value) => row[own] = value.clone(),
                None if table.columns[own].ty.nullable => row[own] = Datum::Null,
                None => {}
            }
        }
    }

    fn value(&mut self, source: usize, ty: Type) -> Datum {
        if ty.nullable && self.chance(self.null_percent) {
            return Datum::Null;
        }
        let graph = self.graph;
        match graph.type_table().detail(ty) {
            Some(TypeDetail::Fields(fields)) => {
                deep(|| fields.iter().map(|field| self.value(source, field.ty)).collect())
            }
            Some(&TypeDetail::Element(element)) if ty.kind != TypeKind::Measure => {
                let items = deep(|| {
                    (0..self.rng.usize(..3)).map(|_| self.value(source, element)).collect_vec()
                });
                if ty.kind == TypeKind::Multiset {
                    items.into_iter().sorted().collect()
                } else {
                    items.into_iter().collect()
                }
            }
            Some(&TypeDetail::Entry(key, value)) => {
                let entry =
                    deep(|| [key.with_nullable(false), value].map(|ty| self.value(source, ty)));
                Datum::from_iter([Datum::from_iter(entry)])
            }
            _ if is_opaque(graph, ty) && ty.nullable && opaque_value(graph, ty, 0).is_none() => {
                // Any other value is in doubt, and is tried only so that it is not overlooked.
                if self.chance(70) { Datum::Null } else { Datum::Int(self.rng.i64(0..2)) }
            }
            _ => {
                let key = (self.survey.group(source), ty.with_nullable(false));
                if !self.domains.contains_key(&key) {
                    let count = if self.is_uniform { 1 } else { self.pick(&[1, 2, 2, 3, 3, 5]) };
                    let mut domain = (0..count).map(|_| self.aimed(key)).collect_vec();
                    if ignores_case(graph.dialect(), graph.type_table(), ty) && self.chance(50) {
                        domain.extend(as_type(graph, &values::twin(&domain[0], &mut self.rng), ty));
                    }
                    self.domains.insert(key, domain);
                }
                let domain = &self.domains[&key];
                domain[self.rng.usize(..domain.len())].clone()
            }
        }
    }

    fn aimed(&mut self, (group, ty): (usize, Type)) -> Datum {
        let (graph, survey) = (self.graph, self.survey);
        let [constants, close] = self.aims.entry((group, ty)).or_insert_with(|| {
            let own = survey.constants().filter(|&(own, _)| own == group).map(|(_, value)| value);
            let own = own.collect::<BTreeSet<_>>().into_iter().take(MAX_CONSTANTS).collect_vec();
            let close =
                own.iter().flat_map(|value| neighbours(value, ty)).chain(combinations(&own));
            let typed = |values: Vec<Datum>| {
                values.iter().filter_map(|value| as_type(graph, value, ty)).collect()
            };
            [typed(own.iter().copied().cloned().collect()), typed(close.collect())]
        });
        let aimed = match self.rng.u8(..10) {
            0..=3 => self.rng.choice(constants.iter()),
            4..=6 => self.rng.choice(close.iter()),
            _ => None,
        };
        let unusual = match self.reach {
            Reach::Odd if self.rng.u8(..4) < 2 + u8::from(aimed.is_none()) => {
                values::odd(graph, ty, constants, &mut self.rng)
            }
            Reach::Extreme if self.rng.bool() => values::extreme(ty, self.rng.bool()),
            _ => None,
        };
        unusual.or(aimed.cloned()).unwrap_or_else(|| {
            nth_value(graph, ty, self.pick(&[0, 0, 1, 1, 1, 2, 2, 3, -1, -2, 5]))
        })
    }
}

//! Generating small databases that respect their constraints.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;

use super::survey::Survey;
use crate::eval::{DAY, Database, Datum, Tuple, cast, from_millis, last_unit, millis};
use crate::plan::{BigDecimal, Graph, Table, Type, TypeDetail, TypeKind};
use crate::util::{HashMap, deep};

/// The most constants of one group that are aimed at, and that are combined in pairs.
const MAX_CONSTANTS: usize = 200;
const MAX_COMBINED: usize = 5;

pub(super) struct DataGenerator<'a> {
    graph: &'a Graph,
    survey: &'a Survey,
    pub rng: Rng,
    /// For a group and a type, the constants as values of that type, and the values close to them.
    aims: HashMap<(usize, Type), [Vec<Datum>; 2]>,
    /// The few values that each group and type has in the database being made.
    domains: HashMap<(usize, Type), Vec<Datum>>,
    null_percent: u8,
}

impl<'a> DataGenerator<'a> {
    pub fn new(graph: &'a Graph, survey: &'a Survey, seed: u64) -> Self {
        let (aims, domains) = Default::default();
        Self { graph, survey, rng: Rng::with_seed(seed), aims, domains, null_percent: 0 }
    }

    pub fn fresh(&mut self) -> Database {
        self.domains.clear();
        self.null_percent = self.pick(&[0, 10, 20, 20, 50]);
        let mut database = self.survey.empty.clone();
        let most = self.pick(&[1, 2, 2, 3, 3, 4, 6]);
        let sizes = self.survey.sizes.iter().filter(|&&size| size >= most).collect_vec();
        // Only one table is large, since the others multiply it.
        let large = (self.rng.choice(sizes).filter(|&&size| self.rng.usize(..6 + size) < 2))
            .zip(self.rng.choice(0..database.tables.len()));
        for table in 0..database.tables.len() {
            let count = match large {
                Some((size, own)) if own == table => size + self.rng.usize(..3),
                _ if self.chance(12) => 0,
                _ => self.rng.usize(1..=most),
            };
            (0..count).for_each(|_| self.insert(&mut database, table));
        }
        for ((_, ty, value), &source) in database.inputs.iter_mut().zip(&self.survey.input_sources)
        {
            *value = self.value(source, *ty);
        }
        database
    }

    /// A database that differs a little from `model`.
    pub fn varied(&mut self, model: &Database) -> Database {
        self.domains.clear();
        let mut database = model.clone();
        for _ in 0..self.rng.usize(1..=3) {
            let Some(table) = self.rng.choice(0..database.tables.len()) else {
                return self.fresh();
            };
            let (mut changed, roll) = (database.clone(), self.rng.u8(..10));
            let (definition, rows) = &mut changed.tables[table];
            match self.rng.choice(0..rows.len()).zip(self.rng.choice(0..definition.columns.len())) {
                Some((row, _)) if roll == 0 => _ = rows.remove(row),
                Some((row, column)) if roll < 6 => {
                    let ty = definition.columns[column].ty;
                    let source = self.survey.first_sources[table] + column;
                    rows[row][column] =
                        self.seen_in(model, source, ty).unwrap_or_else(|| self.value(source, ty));
                }
                _ => self.insert(&mut changed, table),
            }
            if changed.is_legal() {
                database = changed;
            }
        }
        database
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
        for attempt in 0..5 {
            let model = self.rng.choice(rows).filter(|_| self.chance(40));
            let kept_percent = self.pick(&[70, 100]);
            let mut row = Tuple::new();
            for (column, field) in table.columns.iter().enumerate() {
                let is_key = table.keys.iter().any(|key| key.contains(column));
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
            self.refer(database, table, &mut row);
            if database.admits(table, rows, &row) {
                return database.tables[index].1.push(row);
            }
        }
    }

    /// Points the foreign keys of `row` that hold no NULL at rows that exist.
    fn refer(&mut self, database: &Database, table: &Table, row: &mut Tuple) {
        for key in &table.foreign_keys {
            if key.columns.iter().any(|&column| row[column].is_null()) {
                continue;
            }
            let parent = self.rng.choice(database.rows(&key.table).unwrap_or_default());
            for (&own, &referenced) in key.columns.iter().zip(&key.referenced) {
                match parent.and_then(|parent| parent.get(referenced)) {
                    Some(value) => row[own] = value.clone(),
                    None if table.columns[own].ty.nullable => row[own] = Datum::Null,
                    None => {}
                }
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
            _ => {
                let key = (self.survey.group(source), ty.with_nullable(false));
                if !self.domains.contains_key(&key) {
                    let domain =
                        (0..self.pick(&[1, 2, 2, 3, 3, 5])).map(|_| self.aimed(key)).collect();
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
        aimed.cloned().unwrap_or_else(|| {
            nth_value(graph, ty, self.pick(&[0, 0, 1, 1, 1, 2, 2, 3, -1, -2, 5]))
        })
    }
}

/// `value` as one of type `ty`, if it can be cast to that.
pub(super) fn as_type(graph: &Graph, value: &Datum, ty: Type) -> Option<Datum> {
    match ty.kind {
        TypeKind::TimestampLocalZone | TypeKind::TimestampZone => {
            as_type(graph, value, Type::new(TypeKind::Timestamp))
        }
        _ => cast(graph, value, Type::UNKNOWN, ty).ok(),
    }
}

/// The values of a type in an order that starts with the plainest.
pub(super) fn nth_value(graph: &Graph, ty: Type, number: i64) -> Datum {
    const START: i64 = 18_262 * DAY;
    let value = match ty.kind {
        TypeKind::Null => Datum::Null,
        TypeKind::Boolean => Datum::Bool(number % 2 != 0),
        TypeKind::Char | TypeKind::Varchar | TypeKind::Binary | TypeKind::Varbinary => match number
        {
            -2 => "".into(),
            -1 => "A".into(),
            3 => "ab".into(),
            5 => "a ".into(),
            0..26 => char::from(b'a' + number as u8).to_string().into(),
            _ => number.to_string().into(),
        },
        // Later values also differ in month, year and time of day.
        kind if kind.is_datetime() => {
            let step = if number.abs() > 2 { 130 * DAY + 3_723_000 } else { DAY + 1000 };
            return from_millis(START + number * step, kind).unwrap_or(Datum::Null);
        }
        kind if kind.is_interval() => Datum::Interval(number * last_unit(kind)),
        kind if kind.is_numeric() && !kind.is_integer() && number.abs() > 1 => {
            BigDecimal::new((number * 75).into(), 2).into()
        }
        kind if kind.is_numeric() => Datum::Int(number),
        _ => return Datum::Int(number),
    };
    as_type(graph, &value, ty).or_else(|| as_type(graph, &Datum::Int(0), ty)).unwrap_or(value)
}

/// The values of type `ty` on either side of a constant, and those that a function may turn into it.
fn neighbours(value: &Datum, ty: Type) -> Vec<Datum> {
    if let Datum::Text(text) = value
        && ty.kind.is_character()
    {
        let matching = ["", "x"].map(|filler| text.replace('%', filler).replace('_', "y"));
        let shorter = text.chars().dropping_back(1).collect();
        let others = [
            shorter,
            format!("{text}a"),
            format!("a{text}"),
            text.to_lowercase(),
            text.to_uppercase(),
        ];
        return matching.into_iter().chain(others).map(Datum::from).collect();
    }
    if ty.kind.is_datetime() {
        let of_year = |year: i64| {
            let year =
                jiff::civil::Date::new(year.try_into().ok().filter(|&year| year > 1000)?, 1, 1);
            millis(&Datum::Date(year.ok()?)).ok()
        };
        let Some(point) = millis(value).ok().or_else(|| of_year(value.integer().ok()?)) else {
            return Vec::new();
        };
        let steps = [-DAY, -1000, 0, 1000, DAY / 2, DAY, 31 * DAY, 366 * DAY];
        return steps.into_iter().flat_map(|step| from_millis(point + step, ty.kind)).collect();
    }
    let parsed = value.text().ok().and_then(|text| text.trim().parse::<i64>().ok()).map(Datum::Int);
    let Ok(number) = parsed.as_ref().unwrap_or(value).exact() else { return Vec::new() };
    let least =
        BigDecimal::new(1.into(), ty.scale().unwrap_or(ty.kind.is_approximate().into()).into());
    let steps = [least.clone(), -least, 1.into(), (-1).into()];
    let mut values = steps.into_iter().map(|step| Datum::from(&*number + step)).collect_vec();
    values.push(if ty.kind.is_character() {
        format!("0{number}").into()
    } else {
        (-&*number).into()
    });
    values
}

/// The values that arithmetic on one constant turns into another: `x + 5 = 47` wants 42.
fn combinations(constants: &[&Datum]) -> Vec<Datum> {
    let numbers =
        constants.iter().rev().flat_map(|value| value.exact()).take(MAX_COMBINED).collect_vec();
    let pairs = numbers.iter().cartesian_product(&numbers).filter(|(a, b)| a != b);
    let results = pairs.flat_map(|(a, b)| {
        let quotient = (!bigdecimal::Zero::is_zero(&**b)).then(|| (&**a / &**b).with_scale(3));
        [&**a + &**b, &**a - &**b, &**a * &**b].into_iter().chain(quotient)
    });
    results.map(Datum::from).collect()
}

//! One run of a [lowered](super::lower) plan on a database.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use bigdecimal::{One, Zero};
use itertools::Itertools;

use super::cast::{Arithmetic, conform};
use super::engine::{Use, stored_in_sqlite};
use super::{Choices, Coverage, Database, Datum, Failure, Outcome, Tuple};
use crate::plan::{
    AggFunc, Dialect, Direction, Expr, Func, Graph, Nulls, Op, Project, Rel, Sample, Scan, SetKind,
    SetOp, Sort, SortKey, Type, TypeKind, Uncollect, Variable,
};
use crate::util::deep;

/// Rows in order, as runs of rows that may come in any order. A bag is one run.
pub(crate) type Runs = Vec<Vec<Tuple>>;

/// The most rows, pairs of rows and large expressions that one run handles.
const MAX_STEPS: usize = 200_000;
/// So many columns of a row count as one more step.
const COLUMNS_IN_A_STEP: usize = 64;

/// The steps that a row of so many columns takes.
pub(super) fn steps_for(columns: usize) -> usize {
    1 + columns / COLUMNS_IN_A_STEP
}

/// What is not known, so that a guess stands in for it.
#[derive(Clone, Copy)]
pub(crate) enum Guess {
    Call(Func),
    Aggregate(AggFunc),
    Other(&'static str),
}

impl Guess {
    pub fn name(self, graph: &Graph) -> &str {
        match self {
            Self::Call(func) => graph.func_name(func),
            Self::Aggregate(func) => graph.agg_func_name(func),
            Self::Other(what) => what,
        }
    }
}

pub(crate) struct Run<'a> {
    pub(super) graph: &'a Graph,
    pub(super) database: &'a Database,
    pub(super) choices: &'a mut Choices,
    /// The correlation variables in force, innermost last.
    pub(super) bound: Vec<(Variable, Datum)>,
    /// A rewritten plan gets the benefit of the doubt. VALUES and sorted tables give their rows in
    /// order, as Calcite may rely on, and a term of AND or OR hides an error in an earlier one.
    pub is_rewritten: bool,
    pub steps: usize,
    /// How many volatile calls were made.
    pub draws: usize,
    pub guessed: Option<Guess>,
    pub coverage: Coverage,
}

impl<'a> Run<'a> {
    pub fn new(graph: &'a Graph, database: &'a Database, choices: &'a mut Choices) -> Self {
        let bound = Vec::new();
        Self {
            graph,
            database,
            choices,
            bound,
            is_rewritten: false,
            steps: 0,
            draws: 0,
            guessed: None,
            coverage: Coverage::default(),
        }
    }

    pub fn runs(&mut self, rel: Rel) -> Outcome<Runs> {
        let mut runs = deep(|| self.operator(rel))?;
        runs.retain(|run| !run.is_empty());
        let count: usize = runs.iter().map(Vec::len).sum();
        let any_null = runs.iter().flatten().flatten().any(Datum::is_null);
        self.coverage.result(rel, count, any_null);
        self.spend(1 + count * steps_for(self.graph.peek_types(rel).len()))?;
        Ok(runs)
    }

    pub(super) fn bag(&mut self, rel: Rel) -> Outcome<Vec<Tuple>> {
        Ok(self.runs(rel)?.into_iter().concat())
    }

    pub(super) fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS { Err(Failure::TooLong) } else { Ok(()) }
    }

    /// Does `work` with each of the variables standing for `row`.
    pub(super) fn binding<T>(
        &mut self,
        variables: &[Variable],
        row: &[Datum],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.bound.len();
        self.bound.extend(variables.iter().map(|&variable| (variable, Datum::List(row.into()))));
        let result = work(self);
        self.bound.truncate(outer);
        result
    }

    pub(super) fn typed(&self, value: Datum, ty: Type) -> Outcome {
        conform(self.graph, value, ty, Arithmetic::Sql)
    }

    fn typed_row(&self, row: Tuple, types: &[Type]) -> Outcome<Tuple> {
        row.into_iter().zip(types).map(|(value, &ty)| self.typed(value, ty)).collect()
    }

    fn operator(&mut self, rel: Rel) -> Outcome<Runs> {
        let (inputs, types) = (self.graph.inputs(rel), self.graph.peek_types(rel));
        Ok(match self.graph.op(rel) {
            Op::Scan(scan) => self.scan(&scan)?,
            Op::Values(values) => {
                let row =
                    |cells| self.values(cells, &[]).and_then(|row| self.typed_row(row, types));
                let rows: Vec<_> = values.rows().map(row).try_collect()?;
                if self.is_rewritten {
                    rows.into_iter().map(|row| vec![row]).collect()
                } else {
                    vec![rows]
                }
            }
            Op::Filter(filter) => retain(self.runs(inputs[0])?, |row| {
                self.binding(&filter.variables, row, |run| run.holds(filter.condition, row))
            })?,
            Op::Project(project) => self.project(&project, inputs[0])?,
            Op::Join(join) => vec![self.join(&join, inputs)?],
            Op::Correlate(correlate) => vec![self.correlate(&correlate, inputs)?],
            Op::Aggregate(aggregate) => vec![self.aggregate(&aggregate, inputs[0])?],
            Op::SetOp(op) => vec![self.set_op(&op, inputs, types)?],
            Op::Sort(sort) => self.sort(&sort, inputs[0])?,
            Op::Sample(sample) => self.sample(&sample, inputs[0])?,
            Op::Uncollect(uncollect) => vec![self.uncollect(&uncollect, inputs[0])?],
            _ => {
                return Err(Failure::unsupported(format!(
                    "the operator {}",
                    self.graph.class_name(rel)
                )));
            }
        })
    }

    fn scan(&self, scan: &Scan) -> Outcome<Runs> {
        let mut rows = self.database.rows(&scan.table.name).unwrap_or_default().to_vec();
        if self.graph.dialect() == Dialect::Sqlite {
            let numbers = rows.iter_mut().flatten().filter(|it| matches!(it, Datum::Decimal(_)));
            numbers.for_each(|number| *number = stored_in_sqlite(number));
        }
        let keys = scan.table.collations.iter().filter(|_| self.is_rewritten).flatten();
        Ok(sorted(rows, &keys.copied().collect_vec()))
    }

    fn project(&mut self, project: &Project, input: Rel) -> Outcome<Runs> {
        let mut runs = self.runs(input)?;
        let overs = self.windows(&project.exprs, &runs)?;
        for (index, row) in runs.iter_mut().flatten().enumerate() {
            let overs = overs.get(index).map_or(&[][..], Vec::as_slice);
            *row = self.binding(&project.variables, row, |run| {
                run.values_with(&project.exprs, row, overs)
            })?;
        }
        Ok(runs)
    }

    fn set_op(&mut self, op: &SetOp, inputs: &[Rel], types: &[Type]) -> Outcome<Vec<Tuple>> {
        // The rows that count as equal, and the input that each comes from.
        let mut classes = BTreeMap::<Tuple, (Vec<Tuple>, Vec<usize>)>::new();
        for (index, &input) in inputs.iter().enumerate() {
            for row in self.bag(input)? {
                let mut row = self.typed_row(row, types)?;
                if self.graph.dialect().is_engine() {
                    self.unite(&mut row, types);
                }
                let is_compared = !op.all || op.kind != SetKind::Union;
                let key =
                    if is_compared { self.keys(&row, types, Use::Equality) } else { row.clone() };
                let class = classes.entry(key).or_default();
                class.0.push(row);
                class.1.push(index);
            }
        }
        let copies = |sources: &[usize]| {
            let first = sources.partition_point(|&source| source == 0);
            let others = sources.len() - first;
            let counts = || sources.chunk_by(|a, b| a == b).map(<[_]>::len);
            let copies = match op.kind {
                SetKind::Union => sources.len(),
                SetKind::Intersect if counts().count() < inputs.len() => 0,
                SetKind::Intersect => counts().min().unwrap_or(0),
                SetKind::Minus if op.all => first.saturating_sub(others),
                SetKind::Minus => usize::from(others == 0),
            };
            if op.all { copies } else { copies.min(1) }
        };
        let mut result = Vec::new();
        for (rows, sources) in classes.into_values() {
            match copies(&sources) {
                all if all == rows.len() => result.extend(rows),
                count => result.extend((0..count).filter_map(|_| self.any_of(rows.iter()))),
            }
        }
        Ok(result)
    }

    /// Any one of the values.
    pub(super) fn any_of<'v, T: Ord + Clone + 'v>(
        &mut self,
        values: impl Iterator<Item = &'v T>,
    ) -> Option<T> {
        let values = values.sorted().dedup().collect_vec();
        values.get(self.choices.pick(values.len())).map(|&value| value.clone())
    }

    /// The rows, which have `types`, in the order of `keys`.
    pub(super) fn ordered(&mut self, rows: Vec<Tuple>, keys: &[SortKey], types: &[Type]) -> Runs {
        if !self.graph.dialect().is_engine() || rows.len() < 2 {
            return sorted(rows, keys);
        }
        let width = types.len();
        let with_keys = |mut row: Tuple| {
            for key in keys {
                row.push(self.key(&row[key.key], types[key.key], Use::Order));
            }
            row
        };
        let added = keys.iter().zip(width..).map(|(key, at)| key.with_key(at)).collect_vec();
        let mut runs = sorted(rows.into_iter().map(with_keys).collect(), &added);
        runs.iter_mut().flatten().for_each(|row| row.truncate(width));
        runs
    }

    fn sort(&mut self, sort: &Sort, input: Rel) -> Outcome<Runs> {
        let mut runs = self.runs(input)?;
        if !sort.collation.is_empty() {
            runs = self.ordered(
                runs.into_iter().concat(),
                &sort.collation,
                self.graph.peek_types(input),
            );
        }
        let start = self.row_count(sort.offset)?.unwrap_or(0);
        let end =
            self.row_count(sort.fetch)?.map_or(usize::MAX, |fetch| start.saturating_add(fetch));
        let mut position = 0;
        for run in &mut runs {
            let length = run.len();
            let kept = (position + length).min(end).saturating_sub(position.max(start));
            if kept < length {
                self.spend(kept * length / 16)?;
                *run = self.choices.subset(std::mem::take(run), kept);
            }
            position += length;
        }
        Ok(runs)
    }

    fn row_count(&mut self, expr: Option<Expr>) -> Outcome<Option<usize>> {
        let Some(expr) = expr else { return Ok(None) };
        match &self.values(&[expr], &[])?[0] {
            Datum::Null => Err(Failure::Error("a NULL number of rows")),
            count => match count.integer().unwrap_or(i64::MAX).try_into() {
                Ok(count) => Ok(Some(count)),
                Err(_) => Err(Failure::Error("a negative number of rows")),
            },
        }
    }

    fn sample(&mut self, sample: &Sample, input: Rel) -> Outcome<Runs> {
        let certain = sample.rate.is_zero() || sample.rate.is_one();
        retain(vec![self.bag(input)?], |_| {
            Ok(if certain { sample.rate.is_one() } else { !self.draw() })
        })
    }

    /// A random choice between two extremes.
    pub(super) fn draw(&mut self) -> bool {
        self.draws += 1;
        self.choices.pick(2) == 1
    }

    fn uncollect(&mut self, op: &Uncollect, input: Rel) -> Outcome<Vec<Tuple>> {
        let [ty] = self.graph.peek_types(input)[..] else {
            return Err(Failure::unsupported("UNNEST of several collections"));
        };
        let fields =
            self.graph.type_table().element(ty).and_then(|ty| self.graph.type_table().fields(ty));
        let spread = fields.filter(|_| op.aliases.is_empty()).map(|fields| fields.len());
        let spread = if ty.kind == TypeKind::Map { Some(2) } else { spread };
        let mut rows = Vec::new();
        for row in self.bag(input)?.iter().filter(|row| !row[0].is_null()) {
            for (item, number) in row[0].list()?.iter().zip(1..) {
                let mut row = match spread {
                    Some(width) if item.is_null() => vec![Datum::Null; width],
                    Some(_) => item.list()?.to_vec(),
                    None => vec![item.clone()],
                };
                row.extend(op.with_ordinality.then_some(Datum::Int(number)));
                rows.push(row);
            }
        }
        Ok(rows)
    }
}

fn retain(runs: Runs, mut keep: impl FnMut(&Tuple) -> Outcome<bool>) -> Outcome<Runs> {
    let mut kept = |row| keep(&row).map(|keep| keep.then_some(row)).transpose();
    runs.into_iter().map(|run| run.into_iter().filter_map(&mut kept).collect()).collect()
}

fn sorted(mut rows: Vec<Tuple>, keys: &[SortKey]) -> Runs {
    if keys.is_empty() {
        return vec![rows];
    }
    rows.sort_by(|a, b| order(keys, a, b));
    rows.chunk_by(|a, b| order(keys, a, b).is_eq()).map(<[_]>::to_vec).collect()
}

pub(super) fn order(keys: &[SortKey], a: &[Datum], b: &[Datum]) -> Ordering {
    let mut orders = keys.iter().map(|key| {
        let (a, b) = (&a[key.key], &b[key.key]);
        let reversed = match key.nulls {
            Nulls::First | Nulls::Last if a.is_null() || b.is_null() => key.nulls == Nulls::First,
            _ => key.direction == Direction::Descending,
        };
        if reversed { b.cmp(a) } else { a.cmp(b) }
    });
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

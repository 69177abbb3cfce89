//! Operators as terms: each gives a list of rows that may or may not be present.

use itertools::Itertools;

use super::cell::{Cell, Cells};
use super::data::{Row, SymbolicDatabase};
use super::term::Term;
use crate::eval::{Failure, Outcome};
use crate::plan::{
    Direction, Expr, Func, Graph, JoinType, Nulls, Op, Rel, SetKind, SetOp, Sort, SortKey, Type,
    Variable,
};
use crate::util::deep;

/// The most terms that a question may have, and the most rows of one operator.
const MAX_TERMS: usize = 150_000;
const MAX_ROWS: usize = 300;
/// The most operators and calls that are encoded, since sharing repeats them without new terms.
const MAX_STEPS: usize = 1_000_000;

pub(super) struct Relation {
    pub rows: Vec<Row>,
    /// Whether computing it fails.
    pub error: Term,
}

pub(super) struct Encoder<'a> {
    pub graph: &'a Graph,
    pub cells: &'a mut Cells,
    pub database: &'a SymbolicDatabase,
    /// The original breaks ties by position, and an overflow in it excuses the rewritten plan.
    /// That plan may break ties in any way, and its numbers have no limit.
    pub is_original: bool,
    /// The conditions under which a tie was broken.
    pub ties: Vec<Term>,
    pub bound: Vec<(Variable, Vec<Cell>)>,
    /// The conditions under which the relation being encoded fails.
    errors: Vec<Term>,
    steps: usize,
}

impl<'a> Encoder<'a> {
    pub fn new(
        graph: &'a Graph,
        cells: &'a mut Cells,
        database: &'a SymbolicDatabase,
        is_original: bool,
    ) -> Self {
        let (ties, bound, errors) = Default::default();
        Self { graph, cells, database, is_original, ties, bound, errors, steps: 0 }
    }

    pub fn relation(&mut self, rel: Rel) -> Outcome<Relation> {
        let outer = std::mem::take(&mut self.errors);
        let rows = self.rows(rel)?;
        let error = self.cells.terms.or(std::mem::replace(&mut self.errors, outer));
        Ok(Relation { rows, error })
    }

    pub fn step(&mut self) -> Outcome<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.cells.terms.len() > MAX_TERMS {
            Err(Failure::TooLong)
        } else {
            Ok(())
        }
    }

    /// `cell`, whose failure is the relation's if `present` holds.
    pub fn settle(&mut self, present: Term, cell: Cell) -> Cell {
        self.errors.push(self.cells.terms.and([present, cell.error]));
        Cell { error: Term::FALSE, ..cell }
    }

    pub fn rows(&mut self, rel: Rel) -> Outcome<Vec<Row>> {
        let mut rows = deep(|| self.operator(rel))?;
        rows.retain(|row| row.present != Term::FALSE);
        self.step()?;
        if rows.len() > MAX_ROWS { Err(Failure::TooLong) } else { Ok(rows) }
    }

    fn binding<T>(
        &mut self,
        variables: &[Variable],
        row: &[Cell],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.bound.len();
        self.bound.extend(variables.iter().map(|&variable| (variable, row.to_vec())));
        let result = work(self);
        self.bound.truncate(outer);
        result
    }

    fn operator(&mut self, rel: Rel) -> Outcome<Vec<Row>> {
        let (op, inputs, types) =
            (self.graph.op(rel), self.graph.inputs(rel), self.graph.peek_types(rel));
        match &op {
            Op::Scan(scan) => Ok(self.database.rows(&scan.table.name).unwrap_or_default().to_vec()),
            Op::Values(values) => (values.rows())
                .map(|exprs| {
                    let cells = self.scalars(exprs, &[], &[])?;
                    Ok(Row::new(Term::TRUE, self.conformed(&cells, types)?))
                })
                .collect(),
            Op::Filter(filter) => {
                let mut rows = self.rows(inputs[0])?;
                for row in &mut rows {
                    let test = self.binding(op.variables(), &row.cells, |e| {
                        e.condition(filter.condition, &row.cells)
                    })?;
                    let test = self.settle(row.present, test);
                    let passes = self.cells.is(&test, true);
                    row.present = self.cells.terms.and([row.present, passes]);
                }
                Ok(rows)
            }
            Op::Project(project) => {
                let mut rows = self.rows(inputs[0])?;
                let overs = self.windows(&project.exprs, &rows)?;
                for (row, overs) in rows.iter_mut().zip(overs) {
                    let cells = self.binding(op.variables(), &row.cells, |e| {
                        e.scalars(&project.exprs, &row.cells, &overs)
                    })?;
                    row.cells =
                        cells.into_iter().map(|cell| self.settle(row.present, cell)).collect();
                }
                Ok(rows)
            }
            Op::Join(join) if join.match_condition.is_none() => {
                self.join(&op, join.join_type, Some(join.condition), inputs)
            }
            Op::Correlate(correlate) => {
                self.join(&op, correlate.join_type, correlate.condition, inputs)
            }
            Op::Aggregate(aggregate) => self.aggregate(aggregate, inputs[0], types),
            Op::SetOp(op) => self.set_op(op, inputs, types),
            Op::Sort(sort) => self.sort(sort, inputs[0]),
            _ => Err(Failure::unsupported(self.graph.class_name(rel))),
        }
    }

    fn conformed(&mut self, row: &[Cell], types: &[Type]) -> Outcome<Vec<Cell>> {
        row.iter().zip(types).map(|(cell, &ty)| self.cells.conform(cell, ty)).collect()
    }

    fn join(
        &mut self,
        op: &Op,
        join_type: JoinType,
        condition: Option<Expr>,
        inputs: &[Rel],
    ) -> Outcome<Vec<Row>> {
        let nulls = |input: Rel| {
            self.graph.peek_types(input).iter().map(|&ty| Cell::null(ty)).collect_vec()
        };
        let (left_nulls, right_nulls, lateral) =
            (nulls(inputs[0]), nulls(inputs[1]), matches!(op, Op::Correlate(_)));
        let mut right = if lateral { Vec::new() } else { self.rows(inputs[1])? };
        let (mut rows, mut paired) = (Vec::new(), vec![Vec::new(); right.len()]);
        for left in self.rows(inputs[0])? {
            if lateral {
                let relation =
                    self.binding(op.variables(), &left.cells, |e| e.relation(inputs[1]))?;
                self.errors.push(self.cells.terms.and([left.present, relation.error]));
                right = relation.rows;
            }
            let mut tests = Vec::new();
            for (position, row) in right.iter().enumerate() {
                let both = [&left.cells[..], &row.cells].concat();
                let test = self.binding(op.variables(), &both, |e| match condition {
                    Some(condition) if join_type == JoinType::LeftMark => {
                        e.scalar(condition, &both, &[])
                    }
                    Some(condition) => e.condition(condition, &both),
                    None => Ok(e.cells.boolean(Term::FALSE, Term::TRUE)),
                })?;
                let present = self.cells.terms.and([left.present, row.present]);
                let (test, absent) =
                    (self.settle(present, test), self.cells.boolean(Term::FALSE, Term::FALSE));
                let passes = self.cells.is(&test, true);
                let pair = self.cells.terms.and([present, passes]);
                tests.push(self.cells.choose(row.present, &test, &absent));
                paired.get_mut(position).into_iter().for_each(|pairs| pairs.push(pair));
                rows.extend(join_type.projects_right().then(|| Row::new(pair, both)));
            }
            let mark = self.cells.connective(&tests, true);
            let found = self.cells.is(&mark, true);
            let (with, without) = (
                self.cells.terms.and([left.present, found]),
                self.cells.terms.and_not(left.present, found),
            );
            rows.extend(match join_type {
                JoinType::Semi => Some(Row::new(with, left.cells)),
                JoinType::Anti => Some(Row::new(without, left.cells)),
                JoinType::LeftMark => {
                    Some(Row::new(left.present, [left.cells, vec![mark]].concat()))
                }
                _ => join_type
                    .pads_right()
                    .then(|| Row::new(without, [&left.cells[..], &right_nulls].concat())),
            });
        }
        for (row, pairs) in right.iter().zip(paired).filter(|_| join_type.pads_left()) {
            let found = self.cells.terms.or(pairs);
            rows.push(Row::new(
                self.cells.terms.and_not(row.present, found),
                [&left_nulls[..], &row.cells].concat(),
            ));
        }
        Ok(rows)
    }

    /// For each of `rows`, whether it is present and the same as `sought`.
    pub fn occurrences(&mut self, sought: &[Cell], rows: &[Row]) -> Outcome<Vec<Term>> {
        self.step()?;
        let occurs = |row: &Row| {
            self.cells
                .same_row(&row.cells, sought)
                .map(|same| self.cells.terms.and([row.present, same]))
        };
        rows.iter().map(occurs).collect()
    }

    /// The first of each set of equal rows.
    pub fn distinct(&mut self, rows: &[Row]) -> Outcome<Vec<Row>> {
        let first = |(index, row): (usize, &Row)| {
            let earlier = self.occurrences(&row.cells, &rows[..index])?;
            let repeated = self.cells.terms.or(earlier);
            Ok(Row::new(self.cells.terms.and_not(row.present, repeated), row.cells.clone()))
        };
        rows.iter().enumerate().map(first).collect()
    }

    fn set_op(&mut self, op: &SetOp, inputs: &[Rel], types: &[Type]) -> Outcome<Vec<Row>> {
        let mut bags = Vec::new();
        for &input in inputs {
            let rows = self.rows(input)?;
            let typed = |row: &Row| Ok(Row::new(row.present, self.conformed(&row.cells, types)?));
            bags.push(rows.iter().map(typed).collect::<Outcome<Vec<_>>>()?);
        }
        let mut rows = match op.kind {
            SetKind::Union => std::mem::take(&mut bags).concat(),
            _ => bags.remove(0),
        };
        if !op.all {
            rows = self.distinct(&rows)?;
        }
        // The k-th copy of a row has a partner if the other input has at least k.
        for other in bags {
            let own = rows.clone();
            for (index, row) in rows.iter_mut().enumerate() {
                let earlier =
                    self.occurrences(&row.cells, &own[..if op.all { index } else { 0 }])?;
                let partners = self.occurrences(&row.cells, &other)?;
                let terms = &mut self.cells.terms;
                let counts = [earlier, partners.clone()].map(|found| terms.count(found));
                let matched =
                    if op.all { terms.less(counts[0], counts[1]) } else { terms.or(partners) };
                let kept = if op.kind == SetKind::Intersect { matched } else { terms.not(matched) };
                row.present = terms.and([row.present, kept]);
            }
        }
        Ok(rows)
    }

    /// Whether `a` sorts before `b`.
    pub fn precedes(&mut self, keys: &[SortKey], a: &[Cell], b: &[Cell]) -> Outcome<Term> {
        let mut precedes = Term::FALSE;
        for key in keys.iter().rev() {
            let (a, b) = (&a[key.key], &b[key.key]);
            let comparison =
                if key.direction == Direction::Descending { Func::Gt } else { Func::Lt };
            let (by_value, same) =
                (self.cells.satisfies(comparison, a, b)?, self.cells.same(a, b)?);
            let nulls = if key.nulls == Nulls::Unspecified {
                key.direction.default_nulls()
            } else {
                key.nulls
            };
            let terms = &mut self.cells.terms;
            let either = terms.or([a.null, b.null]);
            let strictly =
                terms.ite(either, if nulls == Nulls::First { a.null } else { b.null }, by_value);
            precedes = terms.ite(same, precedes, strictly);
        }
        Ok(precedes)
    }

    /// Makes an order total. `before[i][j]` says that row `i` comes before row `j`.
    pub fn break_ties(&mut self, rows: &[Row], before: &[Vec<Term>]) -> Outcome<Vec<Vec<Term>>> {
        let lots = rows
            .iter()
            .map(|_| if self.is_original { Term::ZERO } else { self.cells.terms.unknown_number() })
            .collect_vec();
        let mut total = vec![vec![Term::FALSE; rows.len()]; rows.len()];
        for (i, j) in (0..rows.len()).flat_map(|j| (0..j).map(move |i| (i, j))) {
            let same = self.cells.same_row(&rows[i].cells, &rows[j].cells)?;
            let terms = &mut self.cells.terms;
            let (overtakes, settled) =
                (terms.less(lots[j], lots[i]), terms.or([before[i][j], before[j][i], same]));
            let overtakes = terms.and_not(overtakes, before[i][j]);
            total[j][i] = terms.or([before[j][i], overtakes]);
            total[i][j] = terms.not(total[j][i]);
            let both = terms.and([rows[i].present, rows[j].present]);
            self.ties.push(terms.and_not(both, settled));
        }
        self.step().map(|()| total)
    }

    /// How many of the rows that are present come before the one at `index`.
    pub fn position(
        &mut self,
        present: impl Iterator<Item = Term>,
        before: &[Vec<Term>],
        index: usize,
    ) -> Term {
        let earlier = present
            .zip(before)
            .map(|(present, before)| self.cells.terms.and([present, before[index]]))
            .collect_vec();
        self.cells.terms.count(earlier)
    }

    fn by_rank(&mut self, rows: &[Row]) -> Vec<Vec<Term>> {
        rows.iter()
            .map(|a| rows.iter().map(|b| self.cells.terms.less(a.rank, b.rank)).collect())
            .collect()
    }

    pub fn by_keys(&mut self, keys: &[SortKey], rows: &[Row]) -> Outcome<Vec<Vec<Term>>> {
        rows.iter()
            .map(|a| {
                self.step().and_then(|()| {
                    rows.iter().map(|b| self.precedes(keys, &a.cells, &b.cells)).collect()
                })
            })
            .collect()
    }

    fn sort(&mut self, sort: &Sort, input: Rel) -> Outcome<Vec<Row>> {
        let mut rows = self.rows(input)?;
        let present = rows.iter().map(|row| row.present).collect_vec();
        let before = if sort.collation.is_empty() {
            self.by_rank(&rows)
        } else {
            self.by_keys(&sort.collation, &rows)?
        };
        let start = sort.offset.map_or(Ok(0), |offset| self.small_number(offset))?;
        let end = sort
            .fetch
            .map_or(Ok(i64::MAX), |fetch| self.small_number(fetch))?
            .saturating_add(start);
        let cuts = start > 0 || end < rows.len() as i64;
        let total = if cuts { Some(self.break_ties(&rows, &before)?) } else { None };
        for (index, row) in rows.iter_mut().enumerate() {
            row.rank = self.position(present.iter().copied(), &before, index);
            if let Some(total) = &total {
                let position = self.position(present.iter().copied(), total, index);
                let kept = self.cells.terms.within(position, start, end - 1);
                row.present = self.cells.terms.and([row.present, kept]);
            }
        }
        Ok(rows)
    }

    /// The value of a number of rows.
    pub fn small_number(&self, expr: Expr) -> Outcome<i64> {
        let number = self
            .graph
            .as_literal(expr)
            .and_then(|value| value.as_i64())
            .filter(|&number| number >= 0);
        number.ok_or_else(|| Failure::unsupported("a number of rows that is not a literal"))
    }

    /// Gives each row one more column, the number of rows that must come before it.
    pub fn append_ranks(&mut self, relation: &mut Relation) {
        let (before, rows) = (self.by_rank(&relation.rows), relation.rows.clone());
        for (index, row) in relation.rows.iter_mut().enumerate() {
            let position = self.position(rows.iter().map(|row| row.present), &before, index);
            row.cells.push(Cell::new(Type::BIGINT, Term::FALSE, position));
        }
    }
}

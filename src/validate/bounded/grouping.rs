//! Aggregates and window functions as terms.

use itertools::Itertools;

use super::cell::{Cell, scale_of};
use super::data::Row;
use super::operator::Encoder;
use super::term::Term;
use crate::eval::{self, Failure, Outcome};
use crate::plan::{
    AggCall, AggFunc, Aggregate, Columns, Exclusion, Expr, FrameBound, Func, Over, Rel, Type,
};

impl Encoder<'_> {
    pub fn aggregate(&mut self, op: &Aggregate, input: Rel, types: &[Type]) -> Outcome<Vec<Row>> {
        let (rows, mut result) = (self.rows(input)?, Vec::new());
        for set in op.grouping_sets() {
            let keys =
                rows.iter().map(|row| Row::new(row.present, row.select(set.iter()))).collect_vec();
            let groups = if set.is_empty() {
                vec![Row::new(Term::TRUE, Vec::new())]
            } else {
                self.distinct(&keys)?
            };
            for group in groups {
                let members = self.occurrences(&group.cells, &keys)?;
                let members = members
                    .into_iter()
                    .zip(&rows)
                    .map(|(is_in, row)| Row::new(is_in, row.cells.clone()))
                    .collect_vec();
                let key = |(column, &ty)| {
                    set.position(column).map_or(Cell::null(ty), |at| group.cells[at].clone())
                };
                let mut cells = op.group.iter().zip(types).map(key).collect_vec();
                for call in op.calls.iter() {
                    let cell = self.aggregate_call(call, set, members.clone())?;
                    cells.push(self.settle(group.present, cell));
                }
                result.push(Row::new(group.present, cells));
            }
        }
        Ok(result)
    }

    fn aggregate_call(
        &mut self,
        call: &AggCall,
        set: &Columns,
        mut members: Vec<Row>,
    ) -> Outcome<Cell> {
        match (call.func.kind(), &call.constants[..]) {
            (AggFunc::Grouping, _) => {
                return self.cells.constant(eval::grouping(&call.args, set), call.ty);
            }
            (AggFunc::LiteralAgg, &[literal]) => return self.scalar(literal, &[], &[]),
            _ => {}
        }
        for (column, member) in call.filter.into_iter().cartesian_product(0..members.len()) {
            let passes = self.cells.is(&members[member].cells[column], true);
            members[member].present = self.cells.terms.and([members[member].present, passes]);
        }
        let selected = |columns: Vec<usize>| {
            members
                .iter()
                .map(|row| Row::new(row.present, row.select(columns.iter().copied())))
                .collect_vec()
        };
        let (mut args, mut clashes) = (selected(call.args.to_vec()), Vec::new());
        if let Some(keys) = &call.within_distinct {
            let firsts = self.distinct(&selected(keys.iter().collect()))?;
            let values =
                self.distinct(&selected(keys.iter().chain(call.args.iter().copied()).collect()))?;
            for (arg, first, value) in itertools::izip!(&mut args, firsts, values) {
                arg.present = first.present;
                clashes.push(self.cells.terms.and_not(value.present, first.present));
            }
        }
        let cell = self.fold(
            call.func,
            call.distinct || call.func == AggFunc::ApproxCountDistinct,
            args,
            call.ty,
        )?;
        Ok(Cell { error: self.cells.terms.or(clashes.into_iter().chain([cell.error])), ..cell })
    }

    /// An aggregate function of the rows of arguments that are present.
    pub fn fold(
        &mut self,
        func: AggFunc,
        distinct: bool,
        mut rows: Vec<Row>,
        ty: Type,
    ) -> Outcome<Cell> {
        use AggFunc::*;
        let unknown = Failure::unsupported(self.graph.agg_func_name(func));
        let func = func.kind();
        if func != Count && rows.iter().any(|row| row.cells.len() != 1) {
            return Err(unknown);
        }
        for row in rows.iter_mut().filter(|_| func != SingleValue) {
            let any_null = self.cells.terms.or(row.cells.iter().map(|cell| cell.null));
            row.present = self.cells.terms.and_not(row.present, any_null);
        }
        if distinct {
            rows = self.distinct(&rows)?;
        }
        let present = || rows.iter().map(|row| row.present);
        let count = Cell {
            most: Some(rows.len()),
            ..Cell::new(Type::BIGINT, Term::FALSE, self.cells.terms.count(present()))
        };
        let any = self.cells.terms.or(present());
        let exact = ty.kind.is_exact()
            && rows.iter().flat_map(|row| &row.cells).all(|cell| cell.ty.kind.is_exact());
        match func {
            Count => Ok(count),
            Sum | Avg if rows.is_empty() => Ok(Cell::null(ty)),
            Avg if self.graph.dialect().is_engine() => {
                let argument = rows[0].cells[0].ty;
                let total = self.graph.dialect().aggregate_type(Sum, &[argument]);
                let sum = self.fold(Sum, false, rows, total.unwrap_or(argument))?;
                Ok(self.arbitrary(format!("AVG at scale {}", sum.scale()), &[sum, count], ty, true))
            }
            Sum | Sum0 | Avg if exact => {
                let scale =
                    rows.iter().map(|row| row.cells[0].scale()).max().unwrap_or(scale_of(ty));
                let parts = rows.iter().map(|row| {
                    let digits =
                        self.cells.rescale(row.cells[0].value, row.cells[0].scale(), scale);
                    self.cells.terms.ite(row.present, digits, Term::ZERO)
                });
                let (parts, null) = (
                    parts.collect_vec(),
                    if func == Sum0 { Term::FALSE } else { self.cells.terms.not(any) },
                );
                let most = rows
                    .iter()
                    .try_fold(0, |most: usize, row| most.checked_add(row.cells[0].most?));
                let sum = Cell {
                    most: most.filter(|_| scale == 0),
                    ..Cell::new(Type::decimal(38, scale), null, self.cells.terms.sum(parts))
                };
                // Calcite runs AVG as a SUM of the same type, which may overflow.
                let total = self.cells.conform(&sum, ty)?;
                let total = self.limited(total);
                Ok(if func == Avg {
                    Cell { error: total.error, ..self.arithmetic(Func::Divide, &sum, &count, ty) }
                } else {
                    total
                })
            }
            Min | Max | SingleValue | AnyValue => {
                let mut best = Cell::null(ty);
                for row in &rows {
                    let value = self.cells.conform(&row.cells[0], ty)?;
                    let wins = match func {
                        Min | Max => self.cells.satisfies(
                            if func == Min { Func::Lt } else { Func::Gt },
                            &value,
                            &best,
                        )?,
                        AnyValue if !self.is_original => self.cells.terms.unknown_truth(),
                        _ => Term::FALSE,
                    };
                    if func == AnyValue {
                        let differs = self.cells.compare(Func::Ne, &value, &best)?;
                        let differs = self.cells.is(&differs, true);
                        self.ties.push(self.cells.terms.and([row.present, differs]));
                    }
                    let wins = self.cells.terms.or([best.null, wins]);
                    let taken = self.cells.terms.and([row.present, wins]);
                    best = self.cells.choose(taken, &value, &best);
                }
                let several = self.cells.terms.less(Term::ONE, count.value);
                Ok(Cell { error: if func == SingleValue { several } else { Term::FALSE }, ..best })
            }
            _ => Err(unknown),
        }
    }

    /// For each row, the value of every window function in `exprs`.
    pub fn windows(&mut self, exprs: &[Expr], rows: &[Row]) -> Outcome<Vec<Vec<(Expr, Cell)>>> {
        let mut values = vec![Vec::new(); rows.len()];
        for (expr, over) in eval::overs(self.graph, exprs) {
            for (index, cell) in self.window(&over, rows)?.into_iter().enumerate() {
                values[index].push((expr, self.settle(rows[index].present, cell)));
            }
        }
        Ok(values)
    }

    fn evaluated(&mut self, exprs: &[Expr], rows: &[Row]) -> Outcome<Vec<Row>> {
        let evaluate = |row: &Row| {
            let cells = self.scalars(exprs, &row.cells, &[])?;
            Ok(Row::new(
                row.present,
                cells.into_iter().map(|cell| self.settle(row.present, cell)).collect(),
            ))
        };
        rows.iter().map(evaluate).collect()
    }

    fn window(&mut self, over: &Over, rows: &[Row]) -> Outcome<Vec<Cell>> {
        use AggFunc::*;
        let (call, frame) = (&over.call, over.frame);
        if call.ignore_nulls
            || frame.exclude != Exclusion::NoOthers
            || !call.func.takes(call.args.len())
        {
            return Err(Failure::unsupported("IGNORE NULLS or EXCLUDE"));
        }
        let (partitions, args) =
            (self.evaluated(&over.partition, rows)?, self.evaluated(&call.args, rows)?);
        let keys = self.evaluated(&over.order.iter().map(|key| key.key).collect_vec(), rows)?;
        let order = over.order.iter().enumerate().map(|(at, key)| key.with_key(at)).collect_vec();
        let before = self.by_keys(&order, &keys)?;
        let total = if eval::tells_peers_apart(over) {
            self.break_ties(rows, &before)?
        } else {
            before.clone()
        };
        let mut cells = Vec::new();
        for own in 0..rows.len() {
            let members = self.occurrences(&partitions[own].cells, &partitions)?;
            let places = (0..rows.len())
                .map(|row| self.position(members.iter().copied(), &total, row))
                .collect_vec();
            let mut framed = args.clone();
            for (row, member) in framed.iter_mut().enumerate() {
                let mut inside = vec![members[row]];
                for (bound, sign) in [(frame.lower, -1), (frame.upper, 1)]
                    .into_iter()
                    .filter(|_| call.func.allows_frame())
                {
                    let offset = match bound {
                        FrameBound::UnboundedPreceding | FrameBound::UnboundedFollowing => continue,
                        FrameBound::CurrentRow => 0,
                        _ if !frame.rows => {
                            return Err(Failure::unsupported("a RANGE with a distance"));
                        }
                        FrameBound::Preceding(offset) => -self.small_number(offset)?,
                        FrameBound::Following(offset) => self.small_number(offset)?,
                    };
                    let end = self.shifted(places[own], offset);
                    let terms = &mut self.cells.terms;
                    let beyond = match (frame.rows, sign) {
                        (true, -1) => terms.less(places[row], end),
                        (true, _) => terms.less(end, places[row]),
                        (_, -1) => before[row][own],
                        _ => before[own][row],
                    };
                    inside.push(terms.not(beyond));
                }
                member.present = self.cells.terms.and(inside);
            }
            let numbered = |encoder: &mut Self, place| {
                Cell::new(call.ty, Term::FALSE, encoder.shifted(place, 1))
            };
            cells.push(match call.func {
                RowNumber | Rank => numbered(self, places[own]),
                DenseRank => {
                    let peers = members
                        .iter()
                        .zip(&keys)
                        .map(|(&is_in, key)| Row::new(is_in, key.cells.clone()))
                        .collect_vec();
                    let firsts = self.distinct(&peers)?;
                    let place =
                        self.position(firsts.iter().map(|first| first.present), &before, own);
                    numbered(self, place)
                }
                Lead | Lag => {
                    let distance =
                        call.args.get(1).map_or(Ok(1), |&distance| self.small_number(distance))?;
                    let place = self
                        .shifted(places[own], if call.func == Lead { distance } else { -distance });
                    let default =
                        args[own].cells.get(2).map_or(Ok(Cell::null(call.ty)), |cell| {
                            self.cells.conform(cell, call.ty)
                        })?;
                    self.pick(&framed, default, |encoder, row| {
                        encoder.cells.terms.eq(places[row], place)
                    })?
                }
                FirstValue | LastValue => {
                    self.pick(&framed, Cell::null(call.ty), |encoder, row| {
                        let beats = |other: usize| {
                            if call.func == FirstValue {
                                total[other][row]
                            } else {
                                total[row][other]
                            }
                        };
                        let terms = &mut encoder.cells.terms;
                        let rivals = (0..rows.len())
                            .map(|other| terms.and([framed[other].present, beats(other)]))
                            .collect_vec();
                        let beaten = terms.or(rivals);
                        terms.not(beaten)
                    })?
                }
                func => self.fold(func, call.distinct, framed, call.ty)?,
            });
        }
        Ok(cells)
    }

    fn shifted(&mut self, place: Term, offset: i64) -> Term {
        let offset = self.cells.terms.number(offset);
        self.cells.terms.sum([place, offset])
    }

    /// The first column of the row that is present and wanted, or else `default`.
    fn pick(
        &mut self,
        rows: &[Row],
        default: Cell,
        wanted: impl Fn(&mut Self, usize) -> Term,
    ) -> Outcome<Cell> {
        let mut result = default;
        for (index, row) in rows.iter().enumerate() {
            let (is_wanted, value) =
                (wanted(self, index), self.cells.conform(&row.cells[0], result.ty)?);
            let taken = self.cells.terms.and([row.present, is_wanted]);
            result = self.cells.choose(taken, &value, &result);
        }
        Ok(result)
    }
}

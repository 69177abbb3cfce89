//! Scalars and sub-queries as terms.

use std::ops::Bound;

use itertools::Itertools;

use super::cell::{Cell, power_of_ten, scale_of};
use super::data::Row;
use super::operator::Encoder;
use super::term::Term;
use crate::eval::{self, Datum, Failure, Input, Outcome};
use crate::plan::{
    AggFunc, Expr, Func, Sarg, Scalar, SubQuery, SubQueryKind, Traits, Type, TypeKind, UnknownAs,
    Value,
};
use crate::util::deep;

/// The value of each window function on one row.
pub(super) type Overs = [(Expr, Cell)];

impl Encoder<'_> {
    pub fn scalars(&mut self, exprs: &[Expr], row: &[Cell], overs: &Overs) -> Outcome<Vec<Cell>> {
        exprs.iter().map(|&expr| self.scalar(expr, row, overs)).collect()
    }

    /// A condition for which UNKNOWN is FALSE, so that a conjunct that is not TRUE hides an error.
    pub fn condition(&mut self, expr: Expr, row: &[Cell]) -> Outcome<Cell> {
        let terms = self.scalars(&self.graph.conjuncts(expr), row, &[])?;
        let two_valued = |term: &Cell| {
            let holds = self.cells.is(term, true);
            Cell { error: term.error, ..self.cells.boolean(Term::FALSE, holds) }
        };
        let terms = terms.iter().map(two_valued).collect_vec();
        Ok(self.connective(&terms, false))
    }

    /// AND or OR. In the original, a deciding term hides only the errors of later ones.
    fn connective(&mut self, terms: &[Cell], deciding: bool) -> Cell {
        let mut cell = self.cells.connective(terms, deciding);
        if self.is_original {
            cell.error = terms.iter().rfold(Term::FALSE, |later, term| {
                let decides = self.cells.is(term, deciding);
                let later = self.cells.terms.and_not(later, decides);
                self.cells.terms.or([term.error, later])
            });
        }
        cell
    }

    pub fn scalar(&mut self, expr: Expr, row: &[Cell], overs: &Overs) -> Outcome<Cell> {
        let (graph, ty) = (self.graph, self.graph.ty(expr));
        self.step()?;
        let cell = match graph.scalar(expr) {
            Scalar::Column(column) => row.get(column).cloned(),
            Scalar::Literal(value) => Some(self.cells.constant(Datum::of_literal(&value)?, ty)?),
            Scalar::Parameter(index) => self.database.input(Input::Parameter(index)).cloned(),
            Scalar::Over(_) => {
                overs.iter().find(|(own, _)| *own == expr).map(|(_, cell)| cell.clone())
            }
            Scalar::Field(of, field) => match graph.scalar(of) {
                Scalar::Variable(variable) => self
                    .bound
                    .iter()
                    .rfind(|(own, _)| *own == variable)
                    .and_then(|(_, row)| row.get(field).cloned()),
                _ => {
                    let record = deep(|| self.scalar(of, row, overs))?;
                    Some(self.arbitrary(format!("field {field}"), &[record], ty, false))
                }
            },
            Scalar::SubQuery(query) => {
                let args = deep(|| self.scalars(&query.args, row, overs))?;
                Some(self.sub_query(&query, &args, ty)?)
            }
            Scalar::Call(Func::Search, args) if args.len() == 2 => {
                match graph.as_literal(args[1]) {
                    Some(Value::Sarg(sarg)) => {
                        let arg = deep(|| self.scalar(args[0], row, overs))?;
                        Some(Cell { error: arg.error, ..self.search(&arg, sarg)? })
                    }
                    _ => None,
                }
            }
            Scalar::Call(func, args) if graph.is_deterministic(expr) => {
                let args = deep(|| self.scalars(&args, row, overs))?;
                Some(self.call(expr, func, &args)?)
            }
            _ => None,
        };
        cell.ok_or_else(|| Failure::unsupported(format!("`{}`", graph.scalar_text(expr))))
    }

    fn call(&mut self, expr: Expr, func: Func, args: &[Cell]) -> Outcome<Cell> {
        let ty = self.graph.ty(expr);
        let (tests, values) = match (func, args) {
            (Func::And | Func::Or, _) => return Ok(self.connective(args, func == Func::Or)),
            (Func::Case | Func::If, [.., last]) if args.len() % 2 == 1 => {
                let tests =
                    args.iter().tuples().map(|(test, _)| (self.cells.is(test, true), test.error));
                (tests.collect_vec(), args.iter().skip(1).step_by(2).chain([last]).collect_vec())
            }
            (Func::Coalesce | Func::Nvl, [others @ .., _]) => (
                others.iter().map(|arg| (self.cells.terms.not(arg.null), arg.error)).collect(),
                args.iter().collect(),
            ),
            _ => {
                let mut cell = self.eager_call(expr, func, args)?;
                cell.error =
                    self.cells.terms.or(args.iter().map(|arg| arg.error).chain([cell.error]));
                return Ok(cell);
            }
        };
        let mut result = self.cells.conform(values[tests.len()], ty)?;
        for (&(holds, error), value) in tests.iter().zip(values).rev() {
            let value = self.cells.conform(value, ty)?;
            result = self.cells.choose(holds, &value, &result);
            result.error = self.cells.terms.or([error, result.error]);
        }
        Ok(result)
    }

    /// A call that evaluates all its arguments, without their errors.
    fn eager_call(&mut self, expr: Expr, func: Func, args: &[Cell]) -> Outcome<Cell> {
        use Func::*;
        let (graph, ty) = (self.graph, self.graph.ty(expr));
        if let Some(known) = args.iter().map(|arg| arg.known.clone()).collect::<Option<Vec<_>>>()
            && let Ok(Some(value)) = eval::apply(graph, expr, &known)
        {
            return self.cells.constant(value, ty);
        }
        // A product of two fractions has more digits than a number without a scale is given.
        let is_cut =
            func == Multiply && ty.has_free_scale() && args.iter().all(|it| it.scale() > 0);
        let exact = ty.kind.is_exact() && args.iter().all(|arg| arg.ty.kind.is_exact()) && !is_cut;
        let (holds, negated) = match (func, args) {
            (IsNull | IsNotNull, [arg]) => (arg.null, func == IsNotNull),
            (IsTrue | IsNotTrue, [arg]) => (self.cells.is(arg, true), func == IsNotTrue),
            (IsFalse | IsNotFalse, [arg]) => (self.cells.is(arg, false), func == IsNotFalse),
            (IsDistinctFrom | IsNotDistinctFrom, [a, b]) => {
                (self.cells.same(a, b)?, func == IsDistinctFrom)
            }
            (_, [a, b]) if func.is_comparison() => return self.cells.compare(func, a, b),
            (Not, [arg]) => {
                let holds = self.cells.is(arg, false);
                return Ok(self.cells.boolean(arg.null, holds));
            }
            (NullIf, [a, b]) => {
                let equal = self.cells.compare(Eq, a, b)?;
                let equal = self.cells.is(&equal, true);
                return Ok(self.cells.choose(equal, &Cell::null(a.ty), a));
            }
            (ThrowUnless, [test, _]) => {
                let holds = self.cells.is(test, true);
                return Ok(Cell {
                    error: self.cells.terms.not(holds),
                    ..self.cells.boolean(Term::FALSE, Term::TRUE)
                });
            }
            (Cast, [arg]) if exact || is_widening(arg.ty, ty) => return self.cast(arg, ty),
            (Add | Subtract | Multiply | Divide | IntegerDivide | Mod, [a, b]) if exact => {
                return Ok(self.arithmetic(func, a, b, ty));
            }
            (Negate | Abs, [arg]) if exact => {
                let zero = self.cells.constant(Datum::Int(0), ty)?;
                let (negated, negative) = (
                    self.arithmetic(Subtract, &zero, arg, ty),
                    self.cells.terms.less(arg.value, Term::ZERO),
                );
                return Ok(self.cells.choose(
                    if func == Abs { negative } else { Term::TRUE },
                    &negated,
                    arg,
                ));
            }
            _ => {
                let types = args
                    .iter()
                    .map(|arg| arg.ty)
                    .chain([ty])
                    .map(|ty| graph.type_text(ty.with_nullable(true)));
                let name = format!("{}({})", graph.func_name(func), types.format(", "));
                let strict = func == Cast || eval::is_strict(graph, expr);
                let mut cell = self.arbitrary(name, args, ty, strict);
                if matches!(func, Native(native) if native.has(Traits::STRICT)) {
                    cell.null = self.cells.terms.or(args.iter().chain([&cell]).map(|it| it.null));
                }
                return Ok(cell);
            }
        };
        let holds = if negated { self.cells.terms.not(holds) } else { holds };
        Ok(self.cells.boolean(Term::FALSE, holds))
    }

    /// Some function of `args`. A strict one is NULL just where an argument is.
    pub fn arbitrary(&mut self, name: String, args: &[Cell], ty: Type, strict: bool) -> Cell {
        let terms = &mut self.cells.terms;
        let mut inputs = Vec::new();
        for arg in args {
            inputs.push(if strict {
                arg.value
            } else {
                terms.ite(arg.null, Term::ZERO, arg.value)
            });
            inputs.extend((!strict).then(|| terms.count([arg.null])));
        }
        let is_null = terms.arbitrary(format!("{name} IS NULL"), inputs.clone());
        let null = match (strict, ty.nullable) {
            (true, _) => terms.or(args.iter().map(|arg| arg.null)),
            (_, true) => terms.eq(is_null, Term::ONE),
            _ => Term::FALSE,
        };
        let value = terms.arbitrary(name, inputs);
        let error = terms.or(args.iter().map(|arg| arg.error));
        if ty.kind == TypeKind::Boolean {
            let holds = terms.eq(value, Term::ONE);
            return Cell { error, ..self.cells.boolean(null, holds) };
        }
        Cell { error, ..Cell::new(ty, null, value) }
    }

    fn cast(&mut self, arg: &Cell, to: Type) -> Outcome<Cell> {
        let mut cell = self.cells.conform(arg, to)?;
        if !is_widening(arg.ty, to) {
            let fits = self.cells.fits(cell.value, to);
            let excused = self.cells.terms.or([fits, cell.null]);
            cell.error = self.cells.terms.not(excused);
        }
        Ok(cell)
    }

    /// `cell`, which in the original fails if it does not fit its type.
    pub fn limited(&mut self, mut cell: Cell) -> Cell {
        if self.is_original && cell.most.is_none_or(|most| most > 100) {
            let fits = self.cells.fits(cell.value, cell.ty);
            let excused = self.cells.terms.or([fits, cell.null]);
            let overflows = self.cells.terms.not(excused);
            cell.error = self.cells.terms.or([cell.error, overflows]);
        }
        cell
    }

    pub fn arithmetic(&mut self, func: Func, a: &Cell, b: &Cell, ty: Type) -> Cell {
        let (cells, common) = (&mut *self.cells, a.scale().max(b.scale()));
        let [x, y] = [a, b].map(|cell| cells.rescale(cell.value, cell.scale(), common));
        let (digits, scale) = match func {
            Func::Add | Func::Subtract => {
                let y = cells.terms.scaled(y, if func == Func::Add { 1 } else { -1 });
                (cells.terms.sum([x, y]), common)
            }
            Func::Multiply => {
                let (a, b) = if a.most.is_some() && b.known.is_none() { (b, a) } else { (a, b) };
                (cells.by_cases(b, |terms, b| terms.product(a.value, b)), a.scale() + b.scale())
            }
            Func::Mod => {
                let quotient = cells.terms.quotient(x, y);
                let whole = cells.terms.product(quotient, y);
                let whole = cells.terms.scaled(whole, -1);
                (cells.terms.sum([x, whole]), common)
            }
            _ => {
                let shift = scale_of(ty) + b.scale() - a.scale();
                let dividend = cells.terms.scaled(a.value, power_of_ten(shift));
                (
                    cells.by_cases(b, |terms, b| terms.quotient(dividend, b)),
                    scale_of(ty) - shift.min(0),
                )
            }
        };
        let mut cell = Cell::new(
            ty,
            cells.terms.or([a.null, b.null]),
            cells.rescale(digits, scale, scale_of(ty)),
        );
        let counts = a.most.zip(b.most).filter(|_| common == 0 && scale_of(ty) == 0);
        match func {
            Func::Add => cell.most = counts.map(|(a, b)| a.saturating_add(b)),
            Func::Multiply => cell.most = counts.map(|(a, b)| a.saturating_mul(b)),
            Func::Subtract => {}
            _ => {
                let by_zero = cells.terms.eq(b.value, Term::ZERO);
                cell.error = cells.terms.and_not(by_zero, cell.null);
            }
        }
        self.limited(cell)
    }

    fn search(&mut self, arg: &Cell, sarg: &Sarg) -> Outcome<Cell> {
        let mut ranges = Vec::new();
        for (lower, upper) in &sarg.ranges {
            let mut ends = Vec::new();
            for (bound, closed, open) in [(lower, Func::Ge, Func::Gt), (upper, Func::Le, Func::Lt)]
            {
                let (Bound::Included(end) | Bound::Excluded(end)) = bound else { continue };
                let ty = match end {
                    Value::Exact(number) => {
                        Type::decimal(38, number.fractional_digit_count() as i32)
                    }
                    Value::Double(_) => Type::DOUBLE,
                    _ => arg.ty,
                };
                let end = self.cells.constant(Datum::of_literal(end)?, ty)?;
                ends.push(self.cells.satisfies(
                    if matches!(bound, Bound::Included(_)) { closed } else { open },
                    arg,
                    &end,
                )?);
            }
            ranges.push(self.cells.terms.and(ends));
        }
        let inside = self.cells.terms.or(ranges);
        if sarg.null_as == UnknownAs::Unknown {
            return Ok(self.cells.boolean(arg.null, inside));
        }
        let holds =
            self.cells.terms.ite(arg.null, Term::of(sarg.null_as == UnknownAs::True), inside);
        Ok(self.cells.boolean(Term::FALSE, holds))
    }

    fn sub_query(&mut self, query: &SubQuery, args: &[Cell], ty: Type) -> Outcome<Cell> {
        let relation = self.relation(query.plan)?;
        let rows = &relation.rows;
        let mut cell = match query.kind {
            SubQueryKind::Exists => {
                let any = self.cells.terms.or(rows.iter().map(|row| row.present));
                self.cells.boolean(Term::FALSE, any)
            }
            SubQueryKind::Scalar => self.fold(AggFunc::SingleValue, false, rows.clone(), ty)?,
            SubQueryKind::In => self.quantified(Func::Eq, true, args, rows)?,
            SubQueryKind::Some(comparison) if args.len() == 1 => {
                self.quantified(comparison, true, args, rows)?
            }
            SubQueryKind::All(comparison) if args.len() == 1 => {
                self.quantified(comparison, false, args, rows)?
            }
            _ => return Err(Failure::unsupported("this kind of sub-query")),
        };
        cell.error = self
            .cells
            .terms
            .or(args.iter().map(|arg| arg.error).chain([cell.error, relation.error]));
        Ok(cell)
    }

    /// SOME, where TRUE is deciding, or ALL.
    fn quantified(
        &mut self,
        comparison: Func,
        deciding: bool,
        args: &[Cell],
        rows: &[Row],
    ) -> Outcome<Cell> {
        let neutral = self.cells.boolean(Term::FALSE, Term::of(!deciding));
        let mut tests = Vec::new();
        for row in rows {
            let columns: Vec<_> = args
                .iter()
                .zip(&row.cells)
                .map(|(a, b)| self.cells.compare(comparison, a, b))
                .try_collect()?;
            let test = self.cells.connective(&columns, false);
            tests.push(self.cells.choose(row.present, &test, &neutral));
        }
        Ok(self.cells.connective(&tests, deciding))
    }
}

/// Whether a cast keeps every value as it is.
fn is_widening(from: Type, to: Type) -> bool {
    let length = |ty: Type| ty.precision().unwrap_or(i32::MAX);
    from.equals_sans_nullability(to)
        || from.kind == TypeKind::Null
        || (from.kind.is_integer() && to.kind.is_integer() && to.kind.is_as_wide_as(from.kind))
        || (from.kind.is_character() && to.kind == TypeKind::Varchar && length(from) <= length(to))
        || (from.kind.is_numeric() && to.kind == TypeKind::Double)
        || (from.kind == TypeKind::Date && to.kind == TypeKind::Timestamp)
}

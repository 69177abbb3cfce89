//! SQL values as terms.
//!
//! Every value is an integer: a boolean is 0 or 1, an exact number is its digits, a point in time is
//! its nanoseconds. A value of any other type is a code that keeps only its order.

use std::collections::BTreeMap;

use bigdecimal::num_bigint::BigInt;
use itertools::Itertools;

use super::term::{Term, Terms};
use crate::eval::{Datum, Failure, Outcome, integer_range, nanos};
use crate::plan::{Dialect, Func, Type, TypeKind};

/// The distance between the codes of successive constants: room for all other values between them.
pub(super) const CODE_GAP: usize = 1_000_000;

#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub ty: Type,
    pub null: Term,
    pub value: Term,
    /// Whether computing it fails.
    pub error: Term,
    /// The value, if it is the same on every database.
    pub known: Option<Datum>,
    /// For a count, the most that it can be. Multiplying by it then stays linear.
    pub most: Option<usize>,
}

impl Cell {
    pub fn new(ty: Type, null: Term, value: Term) -> Self {
        Self { ty, null, value, error: Term::FALSE, known: None, most: None }
    }

    pub fn null(ty: Type) -> Self {
        Self { known: Some(Datum::Null), most: Some(0), ..Self::new(ty, Term::TRUE, Term::ZERO) }
    }

    pub fn scale(&self) -> i32 {
        scale_of(self.ty)
    }
}

/// The digits after the point of a number that has no scale of its own. Constants may use half.
const FREE_SCALE: i32 = 24;

pub(super) fn scale_of(ty: Type) -> i32 {
    if ty.has_free_scale() {
        return FREE_SCALE;
    }
    ty.scale().filter(|_| ty.kind == TypeKind::Decimal).unwrap_or(0)
}

pub(super) fn power_of_ten(exponent: i32) -> BigInt {
    BigInt::from(10).pow(exponent.max(0) as u32)
}

#[derive(Default)]
pub(super) struct Cells {
    pub terms: Terms,
    /// The constants that have codes.
    pub constants: BTreeMap<Datum, Term>,
    /// Whose comparisons are being encoded. Under Calcite's, equal values are the same.
    pub dialect: Dialect,
}

impl Cells {
    pub fn unknown(&mut self, ty: Type) -> Cell {
        let null = if ty.nullable { self.terms.unknown_truth() } else { Term::FALSE };
        Cell::new(ty, null, self.terms.unknown_number())
    }

    pub fn constant(&mut self, datum: Datum, ty: Type) -> Outcome<Cell> {
        let value = match &datum {
            Datum::Null => return Ok(Cell::null(ty)),
            Datum::Bool(truth) => self.terms.number(u8::from(*truth)),
            Datum::Interval(length) => self.terms.number(*length),
            _ if self.dialect.is_engine()
                && ty.kind.is_exact()
                && datum.exact()?.normalized().fractional_digit_count()
                    > (FREE_SCALE / 2).into() =>
            {
                return Err(Failure::unsupported("a number with so many digits after its point"));
            }
            _ if ty.kind.is_exact() => self
                .terms
                .number(datum.exact()?.with_scale(scale_of(ty).into()).into_bigint_and_scale().0),
            _ if ty.kind.is_datetime() => self.terms.number(nanos(&datum)?),
            _ => {
                *self.constants.entry(datum.clone()).or_insert_with(|| self.terms.unknown_number())
            }
        };
        let most = self.terms.as_number(value).and_then(|number| number.try_into().ok());
        Ok(Cell { known: Some(datum), most, ..Cell::new(ty, Term::FALSE, value) })
    }

    /// `goal`, with the code of each constant fixed.
    pub fn with_constants(&mut self, goal: Term) -> Term {
        let fixed = self.constants.values().enumerate().map(|(rank, &constant)| {
            let code = self.terms.number(rank * CODE_GAP);
            self.terms.eq(constant, code)
        });
        let fixed = fixed.collect_vec();
        self.terms.and(fixed.into_iter().chain([goal]))
    }

    pub fn boolean(&mut self, null: Term, holds: Term) -> Cell {
        Cell::new(Type::BOOLEAN, null, self.terms.ite(holds, Term::ONE, Term::ZERO))
    }

    /// The boolean that is TRUE or FALSE where these say so, and otherwise NULL.
    pub fn three_valued(&mut self, is_true: Term, is_false: Term) -> Cell {
        let decided = self.terms.or([is_true, is_false]);
        let null = self.terms.not(decided);
        self.boolean(null, is_true)
    }

    pub fn is(&mut self, cell: &Cell, truth: bool) -> Term {
        let holds = self.terms.eq(cell.value, Term::ONE);
        let matches = if truth { holds } else { self.terms.not(holds) };
        self.terms.and_not(matches, cell.null)
    }

    /// An AND, where FALSE is deciding, or an OR.
    pub fn connective(&mut self, terms: &[Cell], deciding: bool) -> Cell {
        let [some, all] = [deciding, !deciding]
            .map(|truth| terms.iter().map(|term| self.is(term, truth)).collect_vec());
        let sound = some
            .iter()
            .zip(terms)
            .map(|(&decides, term)| self.terms.and_not(decides, term.error))
            .collect_vec();
        let (some, all) = (self.terms.or(sound), self.terms.and(all));
        let mut cell =
            if deciding { self.three_valued(some, all) } else { self.three_valued(all, some) };
        let any_error = self.terms.or(terms.iter().map(|term| term.error));
        cell.error = self.terms.and_not(any_error, some);
        if terms.iter().all(|term| term.null == Term::FALSE) {
            cell.null = Term::FALSE;
        }
        cell
    }

    /// One of two cells of one type.
    pub fn choose(&mut self, condition: Term, then: &Cell, otherwise: &Cell) -> Cell {
        match condition {
            Term::TRUE => then.clone(),
            Term::FALSE => otherwise.clone(),
            _ => Cell {
                ty: then.ty,
                null: self.terms.ite(condition, then.null, otherwise.null),
                value: match (then.null, otherwise.null) {
                    (Term::TRUE, _) => otherwise.value,
                    (_, Term::TRUE) => then.value,
                    _ => self.terms.ite(condition, then.value, otherwise.value),
                },
                error: self.terms.ite(condition, then.error, otherwise.error),
                known: then.known.clone().filter(|_| then.known == otherwise.known),
                most: then.most.zip(otherwise.most).map(|(a, b)| a.max(b)),
            },
        }
    }

    /// Digits at one scale as digits at another, rounded toward zero.
    pub fn rescale(&mut self, digits: Term, from: i32, to: i32) -> Term {
        let (digits, divisor) = (
            self.terms.scaled(digits, power_of_ten(to - from)),
            self.terms.number(power_of_ten(from - to)),
        );
        self.terms.quotient(digits, divisor)
    }

    /// Whether these digits are a value of an exact type.
    pub fn fits(&mut self, digits: Term, ty: Type) -> Term {
        if ty.kind == TypeKind::Decimal {
            let most: BigInt = power_of_ten(ty.precision().unwrap_or(38 + FREE_SCALE)) - 1;
            return self.terms.within(digits, -&most, most);
        }
        let range = integer_range(ty.kind);
        self.terms.within(digits, *range.start(), *range.end())
    }

    /// The same value in the form of another type of its family.
    pub fn conform(&mut self, cell: &Cell, to: Type) -> Outcome<Cell> {
        let pads = to.kind == TypeKind::Char && cell.ty.precision() != to.precision();
        let value = match &cell.known {
            _ if cell.null == Term::TRUE => Term::ZERO,
            _ if self.dialect.is_engine() && to.kind.is_unknown() && !cell.ty.kind.is_unknown() => {
                return Err(Failure::unsupported("a column whose type only the engine knows"));
            }
            _ if cell.ty.kind.is_exact() && to.kind.is_exact() => {
                self.rescale(cell.value, cell.scale(), scale_of(to))
            }
            Some(number) if to.kind.is_approximate() => {
                self.constant(Datum::Double(number.double()?), to)?.value
            }
            Some(Datum::Text(text)) if pads => {
                let padding =
                    (to.precision().unwrap_or(0) as usize).saturating_sub(text.chars().count());
                return self
                    .constant(format!("{text}{}", " ".repeat(padding.min(65_536))).into(), to);
            }
            _ if pads || cell.ty.kind.is_exact() && to.kind.is_approximate() => {
                let name =
                    format!("{} {:?} from scale {}", to.kind.name(), to.precision(), cell.scale());
                self.terms.arbitrary(name, vec![cell.value])
            }
            _ => cell.value,
        };
        let same_digits = value == cell.value;
        let known =
            cell.known.clone().filter(|_| cell.scale() <= scale_of(to) || cell.null == Term::TRUE);
        Ok(Cell { ty: to, value, known, most: cell.most.filter(|_| same_digits), ..cell.clone() })
    }

    /// The values of two cells, in a form in which they can be compared.
    fn aligned(&mut self, a: &Cell, b: &Cell) -> Outcome<(Term, Term)> {
        let both = |holds: fn(TypeKind) -> bool| holds(a.ty.kind) && holds(b.ty.kind);
        let is_label = |cell: &Cell| cell.ty.kind.is_character() || cell.ty.kind.is_unknown();
        let common = match () {
            _ if a.null == Term::TRUE || b.null == Term::TRUE => return Ok((a.value, b.value)),
            _ if (is_label(a) || is_label(b))
                && !self.dialect.compares_by_value(Func::Eq, a.ty, b.ty) =>
            {
                return Err(Failure::unsupported(
                    "a comparison under a collation, or of unknown types",
                ));
            }
            _ if both(TypeKind::is_exact) => Type::decimal(38, a.scale().max(b.scale())),
            _ if both(TypeKind::is_numeric) => Type::DOUBLE,
            _ if a.ty.kind == b.ty.kind => return Ok((a.value, b.value)),
            _ if both(TypeKind::is_character)
                || both(TypeKind::is_datetime)
                || both(TypeKind::is_interval) =>
            {
                return Ok((a.value, b.value));
            }
            _ => return Err(Failure::unsupported("a comparison between values of unlike types")),
        };
        Ok((self.conform(a, common)?.value, self.conform(b, common)?.value))
    }

    /// A comparison of the values, whether or not they are NULL.
    pub fn satisfies(&mut self, comparison: Func, a: &Cell, b: &Cell) -> Outcome<Term> {
        let (a, b) = self.aligned(a, b)?;
        let (holds, negated) = match comparison {
            Func::Lt | Func::Ge => (self.terms.less(a, b), comparison == Func::Ge),
            Func::Gt | Func::Le => (self.terms.less(b, a), comparison == Func::Le),
            _ => (self.terms.eq(a, b), comparison == Func::Ne),
        };
        Ok(if negated { self.terms.not(holds) } else { holds })
    }

    pub fn compare(&mut self, comparison: Func, a: &Cell, b: &Cell) -> Outcome<Cell> {
        if a.ty.kind == TypeKind::Row {
            return Err(Failure::unsupported("a comparison of ROW values"));
        }
        let (null, holds) = (self.terms.or([a.null, b.null]), self.satisfies(comparison, a, b)?);
        Ok(self.boolean(null, holds))
    }

    /// IS NOT DISTINCT FROM.
    pub fn same(&mut self, a: &Cell, b: &Cell) -> Outcome<Term> {
        if (a.null, a.value, a.scale()) == (b.null, b.value, b.scale()) {
            return Ok(Term::TRUE);
        }
        let (equal, either) = (self.satisfies(Func::Eq, a, b)?, self.terms.or([a.null, b.null]));
        let cases = [self.terms.and([a.null, b.null]), self.terms.and_not(equal, either)];
        Ok(self.terms.or(cases))
    }

    pub fn same_row(&mut self, a: &[Cell], b: &[Cell]) -> Outcome<Term> {
        let columns: Vec<_> = a.iter().zip(b).map(|(a, b)| self.same(a, b)).try_collect()?;
        Ok(self.terms.and(columns))
    }

    /// What `apply` makes of a cell's value, case by case if that is a small count.
    pub fn by_cases(
        &mut self,
        cell: &Cell,
        mut apply: impl FnMut(&mut Terms, Term) -> Term,
    ) -> Term {
        let Some(most @ ..=32) = cell.most.filter(|_| cell.known.is_none()) else {
            return apply(&mut self.terms, cell.value);
        };
        let mut result = apply(&mut self.terms, Term::ZERO);
        for count in 1..=most {
            let count = self.terms.number(count);
            let (is_it, value) = (self.terms.eq(cell.value, count), apply(&mut self.terms, count));
            result = self.terms.ite(is_it, value, result);
        }
        result
    }
}

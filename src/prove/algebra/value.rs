//! Values: constants, conditionals and exact arithmetic.

use std::cmp::Ordering;

use bigdecimal::{One, RoundingMode, Zero};
use itertools::Itertools;

use super::symbol::{Domain, Nulls};
use super::term::{Binder, Extreme, Head, Sort, Term, Terms};
use crate::eval::Datum;
use crate::plan::BigDecimal;
use crate::util::{IndexMap, deep};

impl Terms<'_> {
    pub fn number(&mut self, number: impl Into<BigDecimal>) -> Term {
        let index = self.numbers.insert_full(number.into().normalized()).0;
        self.node(Head::Number(index as u32), &[])
    }

    pub fn as_number(&self, term: Term) -> Option<&BigDecimal> {
        let Head::Number(index) = self.head(term) else { return None };
        Some(&self.numbers[index as usize])
    }

    /// Truth values, numbers and intervals are all numbers. NaN, infinity and lists have no term.
    pub fn constant(&mut self, datum: &Datum) -> Option<Term> {
        let family = match datum {
            Datum::Null => return Some(Term::NULL),
            Datum::Bool(holds) => return Some(if *holds { Term::ONE } else { Term::ZERO }),
            Datum::Int(number) | Datum::Interval(number) => return Some(self.number(*number)),
            Datum::Decimal(number) => return Some(self.number(BigDecimal::clone(number))),
            Datum::Double(number) => return Some(self.number(BigDecimal::try_from(*number).ok()?)),
            Datum::List(_) => return None,
            other => format!("{:?}", std::mem::discriminant(other)),
        };
        let next = self.constants.len() as u32;
        let index = *self.constant_ids.entry((family, datum.clone())).or_insert(next);
        self.constants.extend((index == next).then(|| datum.clone()));
        Some(self.node(Head::Constant(index), &[]))
    }

    pub fn datum(&self, term: Term) -> Option<Datum> {
        match self.head(term) {
            Head::Null => Some(Datum::Null),
            Head::Number(_) => self.as_number(term).cloned().map(Datum::from),
            Head::Constant(index) => Some(self.constants[index as usize].clone()),
            _ => None,
        }
    }

    pub fn is_constant(&self, term: Term) -> bool {
        matches!(self.head(term), Head::Null | Head::Number(_) | Head::Constant(_))
    }

    /// The order of two constants, if it is the same on every engine that the proof is about.
    pub fn order_of_constants(&self, a: Term, b: Term) -> Option<Ordering> {
        if let (Head::Constant(a), Head::Constant(b)) = (self.head(a), self.head(b)) {
            let (a, b) = (&self.constants[a as usize], &self.constants[b as usize]);
            let is_known = std::mem::discriminant(a) == std::mem::discriminant(b)
                && (self.orders_text || !matches!(a, Datum::Text(_)));
            return is_known.then(|| a.cmp(b));
        }
        Some(self.as_number(a)?.cmp(self.as_number(b)?))
    }

    pub fn choose(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let branch = |terms: &Self, value: Term, side: usize| {
            let repeats = terms.head(value) == Head::If && terms.arg(value, 0) == condition;
            if repeats { terms.arg(value, side) } else { value }
        };
        let (then, otherwise) = (branch(self, then, 1), branch(self, otherwise, 2));
        match self.head(condition) {
            Head::True => then,
            Head::False => otherwise,
            _ if then == otherwise => then,
            _ if then == Term::NULL => {
                let unless = self.not(condition);
                self.choose(unless, otherwise, then)
            }
            _ if self.head(then) == Head::If && self.arg(then, 2) == otherwise => {
                let both = self.and([condition, self.arg(then, 0)]);
                self.choose(both, self.arg(then, 1), otherwise)
            }
            _ if otherwise == Term::NULL && self.not_null(then) == condition => then,
            _ => self.node(Head::If, &[condition, then, otherwise]),
        }
    }

    /// 1 where the formula holds, and 0 elsewhere.
    pub fn indicator(&mut self, formula: Term) -> Term {
        self.choose(formula, Term::ONE, Term::ZERO)
    }

    /// Moves an operation into the branches of a conditional, where that lets constants meet.
    pub(super) fn lifted(&mut self, head: Head, args: &[Term]) -> Option<Term> {
        let is_strict = |at: usize| match head {
            Head::Call(id) => match self.symbol(id).nulls {
                Nulls::IfLast => at + 1 == args.len(),
                nulls => nulls == Nulls::IfAny,
            },
            _ => !matches!(head, Head::Same | Head::Less),
        };
        let is_alone = args.iter().filter(|&&arg| !self.is_constant(arg)).count() == 1;
        let at = (0..args.len()).find(|&at| {
            self.head(args[at]) == Head::If && {
                let branches = [1, 2].map(|side| self.arg(args[at], side));
                is_alone && branches.iter().any(|&branch| self.is_constant(branch))
                    || branches[1] == Term::NULL && is_strict(at)
                    || branches[1] == Term::ZERO && head == Head::Multiply
            }
        })?;
        if self.is_exhausted() {
            return None;
        }
        let [then, otherwise] = [1, 2].map(|side| {
            let mut own = args.to_vec();
            own[at] = self.arg(args[at], side);
            deep(|| self.build(head, &own))
        });
        let condition = self.arg(args[at], 0);
        Some(match self.sort(then) {
            Sort::Formula => self.either(condition, then, otherwise),
            _ => self.choose(condition, then, otherwise),
        })
    }

    /// A product's constant factor, and the rest.
    pub fn split_coefficient(&mut self, term: Term) -> (BigDecimal, Term) {
        let mut factors = self.operands(Head::Multiply, term).to_vec();
        let Some(at) = factors.iter().position(|&it| self.as_number(it).is_some()) else {
            return (BigDecimal::one(), term);
        };
        let coefficient = self.as_number(factors.remove(at)).cloned().unwrap_or_default();
        (coefficient, self.gathered(Head::Multiply, &factors, Term::ONE))
    }

    fn gathered(&mut self, head: Head, args: &[Term], neutral: Term) -> Term {
        match args {
            [] => neutral,
            [only] => *only,
            _ => self.node(head, args),
        }
    }

    fn flattened(&self, head: Head, args: impl IntoIterator<Item = Term>) -> Vec<Term> {
        args.into_iter().flat_map(|arg| self.operands(head, arg).to_vec()).collect()
    }

    pub fn add(&mut self, args: impl IntoIterator<Item = Term>) -> Term {
        let args = self.flattened(Head::Add, args);
        if args.contains(&Term::NULL) {
            return Term::NULL;
        }
        let mut coefficients = IndexMap::<Term, BigDecimal>::default();
        for arg in args {
            let (coefficient, rest) = self.split_coefficient(arg);
            *coefficients.entry(rest).or_default() += coefficient;
        }
        let (mut kept, mut cancelled) = (Vec::new(), Vec::new());
        for (rest, coefficient) in coefficients {
            if coefficient.is_zero() {
                cancelled.push(rest);
            } else if coefficient.is_one() {
                kept.push(rest);
            } else {
                let coefficient = self.number(coefficient);
                kept.push(self.multiply([coefficient, rest]));
            }
        }
        let lifted = if kept.len() > 1 { self.lifted(Head::Add, &kept) } else { None };
        let sum = lifted.unwrap_or_else(|| self.gathered(Head::Add, &kept, Term::ZERO));
        let whole = self.none_null(&cancelled);
        self.choose(whole, sum, Term::NULL)
    }

    pub fn multiply(&mut self, args: impl IntoIterator<Item = Term>) -> Term {
        let mut factors = self.flattened(Head::Multiply, args);
        if factors.contains(&Term::NULL) {
            return Term::NULL;
        }
        let numbers = factors.iter().filter_map(|&factor| self.as_number(factor));
        let coefficient = numbers.fold(BigDecimal::one(), |product, number| product * number);
        factors.retain(|&factor| self.as_number(factor).is_none());
        let coefficient = self.number(coefficient);
        if coefficient == Term::ZERO {
            let whole = self.none_null(&factors);
            return self.choose(whole, Term::ZERO, Term::NULL);
        }
        if let [sum] = factors[..]
            && self.head(sum) == Head::Add
            && coefficient != Term::ONE
        {
            let terms = self.args(sum);
            let scaled = terms.iter().map(|&it| self.multiply([coefficient, it])).collect_vec();
            return self.add(scaled);
        }
        factors.extend((coefficient != Term::ONE).then_some(coefficient));
        let lifted = if factors.len() > 1 { self.lifted(Head::Multiply, &factors) } else { None };
        lifted.unwrap_or_else(|| self.gathered(Head::Multiply, &factors, Term::ONE))
    }

    pub fn subtract(&mut self, a: Term, b: Term) -> Term {
        let minus_one = self.number(-1);
        let negated = self.multiply([minus_one, b]);
        self.add([a, negated])
    }

    /// Exact division. A quotient by zero is some number.
    pub fn quotient(&mut self, a: Term, b: Term) -> Term {
        if a == Term::NULL || b == Term::NULL {
            return Term::NULL;
        }
        if let Some(divisor) = self.as_number(b).filter(|divisor| !divisor.is_zero()) {
            let inverse = BigDecimal::one() / divisor;
            if (&inverse * divisor).is_one() {
                let inverse = self.number(inverse);
                return self.multiply([a, inverse]);
            }
        }
        self.lifted(Head::Quotient, &[a, b]).unwrap_or_else(|| self.node(Head::Quotient, &[a, b]))
    }

    pub fn truncate(&mut self, value: Term, scale: i32) -> Term {
        let args = self.args(value);
        let exact = match self.head(value) {
            Head::Null => return Term::NULL,
            Head::Truncate(own) if own <= scale => return value,
            Head::Truncate(_) => return self.truncate(args[0], scale),
            _ if scale >= 0 && self.is_whole(value) => return value,
            Head::Quotient => match (self.as_number(args[0]), self.as_number(args[1])) {
                (Some(a), Some(b)) if !b.is_zero() => {
                    let unit = BigDecimal::new(1.into(), scale.into());
                    Some((a - a % (b * unit)) / b)
                }
                _ => None,
            },
            _ => self.as_number(value).cloned(),
        };
        let head = Head::Truncate(scale);
        match exact {
            Some(exact) => self.number(exact.with_scale_round(scale.into(), RoundingMode::Down)),
            None => self.lifted(head, &[value]).unwrap_or_else(|| self.node(head, &[value])),
        }
    }

    /// What a column or a call can be.
    pub fn domain(&self, value: Term) -> Domain {
        match self.head(value) {
            Head::Call(id) => self.symbol(id).domain,
            Head::Column(column) => (self.table_of(self.arg(value, 0)))
                .map_or(Domain::Any, |table| self.schema.domain(table, column)),
            _ => Domain::Any,
        }
    }

    /// Whether it is known to be a whole number or NULL.
    pub fn is_whole(&self, value: Term) -> bool {
        let all = |args: &[Term]| deep(|| args.iter().all(|&arg| self.is_whole(arg)));
        match self.head(value) {
            _ if self.facts(value).size > 10_000 => false,
            Head::Null | Head::Truncate(..=0) => true,
            Head::Number(_) => self.as_number(value).is_some_and(BigDecimal::is_integer),
            Head::Add | Head::Multiply | Head::Extreme(_) => all(&self.args(value)),
            Head::If => all(&self.args(value)[1..]),
            Head::Binder(Binder::Sum | Binder::Extreme(_)) => all(&self.args(value)[1..2]),
            _ => self.domain(value) != Domain::Any,
        }
    }

    /// Whether `a` is nearer to the extreme than `b`.
    pub fn beats(&mut self, extreme: Extreme, a: Term, b: Term) -> Term {
        if extreme == Extreme::Least { self.less(a, b) } else { self.less(b, a) }
    }

    pub fn extreme(&mut self, extreme: Extreme, args: impl IntoIterator<Item = Term>) -> Term {
        let head = Head::Extreme(extreme);
        let all = self.flattened(head, args).into_iter().filter(|&arg| arg != Term::NULL);
        let (numbers, mut kept): (Vec<_>, Vec<_>) =
            all.unique().partition(|&arg| self.as_number(arg).is_some());
        let numbers = numbers.into_iter();
        kept.extend(match extreme {
            Extreme::Least => numbers.min_by_key(|&number| self.as_number(number)),
            Extreme::Greatest => numbers.max_by_key(|&number| self.as_number(number)),
        });
        self.gathered(head, &kept, Term::NULL)
    }
}

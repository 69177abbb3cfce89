//! The scalars that rules most often get wrong: divisions by a column, and casts that change order.
//!
//! Each division has a guard. Moving it together with its guard is then right, and parting the two
//! is wrong. Without one, every rule that moves a condition beneath a join could be refuted.

use itertools::Itertools;

use super::Maker;
use crate::plan::{Expr, Filter, Func, Rel, Type, TypeKind};

const TEXT: Type = Type::new(TypeKind::Varchar).with_precision(24);

/// What the casts of a pattern are from and to. None of them fails on small values.
pub(super) const CASTS: [(Type, Type); 4] = [
    (Type::INTEGER, TEXT),
    (Type::INTEGER, TEXT),
    (Type::decimal(7, 2), Type::INTEGER),
    (Type::DOUBLE, Type::INTEGER),
];

impl Maker<'_> {
    /// As [`Self::chance`], but a feature that is off leaves the random numbers as they are.
    pub(super) fn risks(&mut self, percent: u8) -> bool {
        percent > 0 && self.chance(percent)
    }

    fn whole_column(&mut self, columns: &[Type]) -> Option<Expr> {
        let fitting = columns.iter().positions(|ty| ty.kind == TypeKind::Integer).collect_vec();
        let column = self.rng.choice(fitting)?;
        Some(self.graph.column(column, columns[column]))
    }

    fn not_zero(&mut self, divisor: Expr) -> Expr {
        let zero = self.graph.integer(0);
        self.graph.call(Func::Ne, [divisor, zero])
    }

    /// A condition under which a column may be divided by, perhaps with a test that does so.
    pub(super) fn guarding_terms(&mut self, columns: &[Type]) -> Vec<Expr> {
        let Some(divisor) = self.whole_column(columns) else { return Vec::new() };
        let mut terms = vec![self.not_zero(divisor)];
        if self.chance(30) {
            let args = [self.quotient(columns, divisor), self.literal(Type::INTEGER)];
            terms.push(self.graph.call(Func::Ge, args));
        }
        terms
    }

    /// The columns that the Filter at `input` has made safe to divide by.
    pub(super) fn divisors_of(&mut self, input: Rel) -> Vec<Expr> {
        let filter = self.graph.get::<Filter>(input).filter(|_| self.style.divisions > 0);
        let terms = filter.map_or(Vec::new(), |filter| self.graph.conjuncts(filter.condition));
        let divisor = |term: Expr| {
            let column = *self.graph.args(term).first()?;
            let is_whole = self.graph.ty(column).kind == TypeKind::Integer;
            self.graph.as_column(column).filter(|_| is_whole)?;
            (self.not_zero(column) == term).then_some(column)
        };
        terms.into_iter().filter_map(divisor).collect()
    }

    fn quotient(&mut self, columns: &[Type], divisor: Expr) -> Expr {
        let dividend = self.whole_column(columns).unwrap_or(divisor);
        let func = self.pick(&[Func::Divide, Func::Divide, Func::Mod]);
        self.graph.call(func, [dividend, divisor])
    }

    /// An INTEGER that divides by a column, under the input's guard or one of its own.
    pub(super) fn division(&mut self, columns: &[Type]) -> Option<Expr> {
        if let Some(&divisor) = self.rng.choice(&self.divisors) {
            return Some(self.quotient(columns, divisor));
        }
        let divisor = self.whole_column(columns)?;
        let args =
            [self.not_zero(divisor), self.quotient(columns, divisor), self.literal(Type::INTEGER)];
        Some(self.graph.call(Func::Case, args))
    }

    /// A column, cast to a type in which its values sort otherwise or become equal.
    pub(super) fn reordering_cast(&mut self, columns: &[Type]) -> Option<Expr> {
        let column = self.any_column(columns);
        let from = self.graph.ty(column);
        let to = match from.kind {
            kind if kind.is_integer() => TEXT,
            TypeKind::Decimal => self.pick(&[TEXT, Type::BIGINT]),
            TypeKind::Varchar => from.with_precision(1),
            TypeKind::Timestamp => Type::standard(self.pick(&[TypeKind::Date, TypeKind::Time])),
            _ => return None,
        };
        Some(self.graph.typed_call(Func::Cast, to.with_nullable(from.nullable), [column]))
    }
}

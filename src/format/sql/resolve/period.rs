//! OVERLAPS and the other operators of periods, which Calcite spells out as comparisons.

use sqlparser::ast::Expr;

use super::coerce::Family;
use super::{At, Resolver};
use crate::Result;
use crate::format::sql::tree::Term;
use crate::plan::Func;

impl<'a> Resolver<'a> {
    pub(super) fn periods(
        &mut self,
        name: &str,
        left: &'a Expr,
        right: &'a Expr,
        at: At,
    ) -> Result<Term> {
        let [start, end] = self.period(left, false)?;
        let [other_start, other_end] = self.period(right, name == "CONTAINS")?;
        self.check_comparable(self.ty(start), self.ty(other_start), at)?;
        let mut both = |first: (Func, [Term; 2]), second: (Func, [Term; 2])| {
            let tests = [first, second].map(|(func, sides)| self.call(func, sides));
            self.call(Func::And, tests)
        };
        Ok(match name {
            "OVERLAPS" => both((Func::Ge, [end, other_start]), (Func::Ge, [other_end, start])),
            "CONTAINS" => both((Func::Le, [start, other_start]), (Func::Ge, [end, other_end])),
            "EQUALS" => both((Func::Eq, [start, other_start]), (Func::Eq, [end, other_end])),
            "PRECEDES" => self.call(Func::Le, [end, other_start]),
            "SUCCEEDS" => self.call(Func::Ge, [start, other_end]),
            "IMMEDIATELY PRECEDES" => self.call(Func::Eq, [end, other_start]),
            _ => self.call(Func::Eq, [start, other_end]),
        })
    }

    /// The earlier end of a period and the later one.
    fn period(&mut self, expr: &'a Expr, may_be_instant: bool) -> Result<[Term; 2]> {
        let term = self.scalar(expr)?;
        let (first, second) = match *self.row_parts(term) {
            [instant] if may_be_instant => (instant, instant),
            [first, second] => (first, second),
            _ => return Err(self.error(expr, "expected a period, such as `(start, finish)`")),
        };
        let first = self.argument(first, 'd', expr, "a period")?;
        let second = match self.family(second) {
            Family::Months | Family::Seconds => self.arithmetic(Func::Add, first, second, expr)?,
            _ => self.argument(second, 'd', expr, "a period")?,
        };
        self.check_comparable(self.ty(first), self.ty(second), expr)?;
        let is_in_order = self.call(Func::Le, [first, second]);
        let start = self.case(vec![is_in_order, first, second], expr)?;
        Ok([start, self.case(vec![is_in_order, second, first], expr)?])
    }
}

//! Arithmetic, LIKE, FLOOR and CEIL, TRIM, and measures.

use super::cast::cast;
use super::literal::unpadded_literal;
use super::logic::operand_of;
use super::session::Session;
use crate::plan::{
    AggFunc, Expr, Frame, FrameBound, Func, Graph, Over, UnknownAs, Value, WindowCall,
};

/// Each of these units is a whole number of every later one.
const NESTED_UNITS: [&str; 9] =
    ["YEAR", "QUARTER", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"];

impl Session<'_> {
    /// Drops a neutral operand. As in Calcite, the other is then left as it is.
    pub(super) fn arithmetic(&mut self, call: Expr, func: Func, left: Expr, right: Expr) -> Expr {
        let graph = &mut *self.graph;
        let neutral = i64::from(!matches!(func, Func::Add | Func::Subtract));
        let is_neutral = |arg| graph.as_literal(arg).and_then(Value::as_i64) == Some(neutral);
        let ty = graph.ty(call);
        // To an engine, `x * 1.0` has one more digit than `x`.
        let has_digits = |arg| matches!(graph.as_literal(arg), Some(Value::Exact(it)) if it.fractional_digit_count() > 0);
        let other = match func {
            _ if graph.dialect().is_engine() && (has_digits(left) || has_digits(right)) => None,
            _ if !ty.kind.is_numeric() => None,
            Func::Add | Func::Multiply if is_neutral(left) => Some(right),
            // Calcite looks only at the first zero.
            Func::Subtract if is_neutral(left) => None,
            _ => is_neutral(right).then_some(left),
        };
        match other {
            Some(other) if graph.ty(other) == ty => other,
            Some(other) => cast(graph, other, ty),
            None => self.simplify_args(call),
        }
    }

    pub(super) fn like(
        &mut self,
        call: Expr,
        arg: Expr,
        pattern: Expr,
        escape: &[Expr],
        unknown_as: UnknownAs,
    ) -> Expr {
        let graph = &mut *self.graph;
        let escape_character = match *escape {
            [] => Some('\\'),
            [escape] => as_text(graph, escape).and_then(|text| text.chars().next()),
            _ => None,
        };
        let escape_character = escape_character.filter(|character| !matches!(character, '%' | '_'));
        let Some((text, escape_character)) = as_text(graph, pattern).zip(escape_character) else {
            return self.simplify_args(call);
        };
        let tidy = tidy_wildcards(text, escape_character);
        if tidy == "%" {
            return self.simplify_call(Func::Eq, [arg, arg], unknown_as);
        }
        let pattern = unpadded_literal(graph, Value::String(tidy.into()), graph.ty(pattern), true);
        let args: Vec<_> = [arg, pattern].iter().chain(escape).copied().collect();
        let call = graph.with_args(call, args);
        self.simplify_args(call)
    }

    /// `FLOOR(FLOOR(x TO DAY) TO YEAR)` is `FLOOR(x TO YEAR)`, and likewise for CEIL.
    pub(super) fn rounding(&mut self, call: Expr, arg: Expr, unit: Expr) -> Expr {
        let mut arg = self.simplify_value(arg);
        let graph = &mut *self.graph;
        let rank = |unit| match graph.as_literal(unit)? {
            Value::Symbol(name) => NESTED_UNITS.iter().position(|unit| **unit == **name),
            _ => None,
        };
        if graph.func(arg) == graph.func(call) {
            let &[inner, inner_unit] = graph.args(arg) else { return call };
            if rank(unit).zip(rank(inner_unit)).is_some_and(|(outer, inner)| outer <= inner) {
                arg = inner;
            }
        }
        graph.with_args(call, [arg, unit])
    }

    /// Trimming twice in the same way is trimming once.
    pub(super) fn trim(&mut self, call: Expr, side: Expr, padding: Expr, arg: Expr) -> Expr {
        let (side, padding) = (self.simplify_value(side), self.simplify_value(padding));
        if let (Some(Func::Trim), &[inner_side, inner_padding, _]) =
            (self.graph.func(arg), self.graph.args(arg))
        {
            let inner = [inner_side, inner_padding].map(|part| self.simplify_value(part));
            if self.graph.same(side, inner[0]) && self.graph.same(padding, inner[1]) {
                return self.simplify_value(arg);
            }
        }
        let arg = self.simplify_value(arg);
        self.graph.with_args(call, [side, padding, arg])
    }

    /// The value of a measure where it is defined: the aggregates of its formula see the one row.
    pub(super) fn measure_value(&mut self, call: Expr, measure: Expr) -> Expr {
        let Some(formula) = operand_of(self.graph, Func::ValueToMeasure, measure) else {
            return call;
        };
        self.graph.rewrite(formula, |graph, part| {
            let Func::Named(name) = graph.func(part)? else { return None };
            let func = AggFunc::from_name(graph.text(name))?;
            let call = WindowCall::new(func, graph.args(part), graph.ty(part));
            let frame = Frame::new(true, FrameBound::CurrentRow, FrameBound::CurrentRow);
            Some(graph.over(Over::new(call, Default::default(), Default::default(), frame)))
        })
    }
}

fn as_text(graph: &Graph, expr: Expr) -> Option<&str> {
    if let Value::String(text) = graph.as_literal(expr)? { Some(text) } else { None }
}

/// Writes each run of wildcards as its `_`s, then one `%` if it has any.
fn tidy_wildcards(pattern: &str, escape: char) -> String {
    let mut tidy = String::with_capacity(pattern.len());
    let (mut characters, mut owes_percent) = (pattern.chars(), false);
    while let Some(character) = characters.next() {
        match character {
            '%' => owes_percent = true,
            '_' => tidy.push('_'),
            _ => {
                tidy.extend(std::mem::take(&mut owes_percent).then_some('%'));
                tidy.push(character);
                if character == escape {
                    tidy.extend(characters.next());
                }
            }
        }
    }
    tidy.extend(owes_percent.then_some('%'));
    tidy
}

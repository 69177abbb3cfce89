//! Matching patterns.

use super::attribute::Record;
use super::datum::{Data, Datum, Sort, Sorted};
use super::evaluation::Evaluation;
use super::pattern::{Inputs, Items, Pattern, RecordPattern};
use super::scope::Callee;
use crate::plan::{Expr, Func, Rel, Scalar};
use crate::simplify;

impl<'r> Evaluation<'r> {
    /// Whether `datum` fits, in the way that the current choices select. It binds the variables.
    #[inline]
    pub fn matches(&mut self, pattern: &'r Pattern, datum: Datum) -> bool {
        match pattern {
            Pattern::Anything => true,
            Pattern::Bind(slot) => {
                self.bind(*slot, datum);
                true
            }
            _ => self.matches_shaped(pattern, datum),
        }
    }

    fn matches_shaped(&mut self, pattern: &'r Pattern, datum: Datum) -> bool {
        match (pattern, datum) {
            (Pattern::Fallible(text, inner), datum) => {
                let fits = self.matches_shaped(inner, datum);
                if !fits {
                    self.unmet.get_or_insert(text);
                }
                fits
            }
            (Pattern::Same(slot), datum) => self.slots[*slot].is_same(&datum, self.graph),
            (Pattern::As(slot, inner), datum) => {
                let datum = self.next_operand(inner).map_or(datum, Datum::Plan);
                self.bind(*slot, datum.clone());
                self.matches(inner, datum)
            }
            (Pattern::Constant(constant), datum) => constant.matches(self.graph, &datum),
            (Pattern::OneOf(options), datum) => {
                let fits =
                    options.iter().any(|it| self.in_any_way(|e| e.matches(it, datum.clone())));
                self.unmet = None;
                fits
            }
            (Pattern::List(sort, items), list) => self.matches_in_order(items, &list, *sort),
            (Pattern::Record(record), datum) => self.matches_record(record, datum).is_some(),
            (_, Datum::Scalar(expr)) => self.matches_scalar(pattern, expr),
            _ => false,
        }
    }

    /// Where an operand bound the plan, the rule gets the operator rather than the opaque input.
    fn next_operand(&self, pattern: &Pattern) -> Option<Rel> {
        let Pattern::Record(record) = pattern.bare() else { return None };
        record.is_operand().then(|| self.call[self.operands_taken])
    }

    fn matches_scalar(&mut self, pattern: &'r Pattern, expr: Expr) -> bool {
        match pattern {
            Pattern::Column(number) => {
                self.graph.as_column(expr).is_some_and(|it| self.matches(number, it.wrap()))
            }
            Pattern::Call(callee, items) => {
                let Some((func, args)) = self.graph.as_call(expr) else { return false };
                let is_called = match callee {
                    Callee::BuiltIn(wanted) => func == *wanted,
                    Callee::Named(name) => self.graph.func_name(func).eq_ignore_ascii_case(name),
                };
                use Func::{And, Eq, IsDistinctFrom, IsNotDistinctFrom, Ne, Or};
                match func {
                    _ if !is_called => false,
                    And | Or | Eq | Ne | IsDistinctFrom | IsNotDistinctFrom => {
                        self.matches_in_any_order(items, args.to_vec())
                    }
                    _ => self.matches_in_order(items, &args.wrap(), Sort::Scalars),
                }
            }
            Pattern::AllOf(items) => {
                self.matches_in_any_order(items, simplify::conjunctions(self.graph, expr))
            }
            Pattern::SubQuery(kind, items, plan) => {
                let Scalar::SubQuery(query) = self.graph.scalar(expr) else { return false };
                query.kind == *kind
                    && self.matches_in_order(items, &query.args.wrap(), Sort::Scalars)
                    && self.matches(plan, query.plan.wrap())
            }
            _ => false,
        }
    }

    fn matches_record(&mut self, pattern: &'r RecordPattern, datum: Datum) -> Option<()> {
        let rel = match datum {
            _ if pattern.is_operand() => {
                self.operands_taken += 1;
                self.call[self.operands_taken - 1]
            }
            Datum::Call(call) => {
                return self.has_attributes(pattern, &Record::Call((*call).clone()));
            }
            Datum::Window(it) => {
                return self.has_attributes(pattern, &Record::Window((*it).clone()));
            }
            Datum::Scalar(expr) => {
                let Scalar::Over(over) = self.graph.scalar(expr) else { return None };
                return self.has_attributes(pattern, &Record::Over(over));
            }
            plan => Rel::unwrap(plan)
                .filter(|&rel| pattern.own_operand.iter().all(|it| it.fits(self.graph, rel)))?,
        };
        if !pattern.attributes.is_empty() {
            self.has_attributes(pattern, &Record::Op(self.graph.op(rel)))?;
        }
        let fits = match &pattern.inputs {
            Inputs::Listed(Items { first, rest: None }) => {
                self.graph.inputs(rel).len() == first.len()
                    && first.iter().enumerate().all(|(at, input)| {
                        matches!(input, Pattern::Anything)
                            || self.matches(input, self.graph.inputs(rel)[at].wrap())
                    })
            }
            Inputs::Listed(items) => {
                let inputs = Datum::Plans(self.graph.inputs(rel).into());
                self.matches_in_order(items, &inputs, Sort::Plans)
            }
            Inputs::Some(input) if pattern.is_operand() => self.matches(input, rel.wrap()),
            Inputs::Some(input) => {
                let inputs = self.graph.inputs(rel);
                let chosen = *inputs.get(self.choices.pick(inputs.len()))?;
                self.matches(input, chosen.wrap())
            }
            Inputs::Any => true,
        };
        fits.then_some(())
    }

    fn has_attributes(&mut self, pattern: &'r RecordPattern, record: &Record) -> Option<()> {
        for (attribute, pattern) in &pattern.attributes {
            let value = attribute.get(self.graph, record)?;
            self.matches(pattern, value).then_some(())?;
        }
        Some(())
    }

    fn matches_in_order(&mut self, items: &'r Items, list: &Datum, sort: Sort) -> bool {
        if !items.fits(list.len()) {
            return false;
        }
        for (at, pattern) in items.first.iter().enumerate() {
            if !list.item(at).is_some_and(|item| self.matches(pattern, item)) {
                return false;
            }
        }
        match items.rest.as_deref() {
            None | Some(Pattern::Anything) => true,
            Some(rest) if items.first.is_empty() => self.matches(rest, list.clone()),
            Some(rest) => {
                let others: Data = list.items().drain(items.first.len()..).collect();
                let others = Datum::concatenate(self.graph, sort, &others);
                others.is_some_and(|others| self.matches(rest, others))
            }
        }
    }

    fn matches_in_any_order(&mut self, items: &'r Items, mut terms: Vec<Expr>) -> bool {
        items.fits(terms.len())
            && items.first.iter().all(|pattern| {
                let term = terms.remove(self.choices.pick(terms.len()));
                self.matches(pattern, term.wrap())
            })
            && items
                .rest
                .as_ref()
                .is_none_or(|rest| self.matches(rest, Datum::Scalars(terms.into())))
    }
}

impl RecordPattern {
    fn is_operand(&self) -> bool {
        use super::shape::Family::{Call, Over, Window};
        self.own_operand.is_none() && !matches!(self.family, Call | Over | Window)
    }
}

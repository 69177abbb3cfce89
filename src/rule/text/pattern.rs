//! The left side of a rule. Its operators become operands; the rest is matched in the rule's body.

use super::datum::{Datum, Sort};
use super::lexer::Sexp;
use super::scope::{Constant, Scope, Slots, same};
use super::shape::{Attribute, Family, Shape};
use crate::Result;
use crate::plan::{Func, Graph, Rel, Scalar, SubQueryKind};
use crate::rule::{Operand, Sketch};

#[derive(Debug)]
pub(super) enum Pattern {
    /// `_`
    Anything,
    /// Binds the next slot.
    Bind,
    /// A variable that was bound earlier.
    Same(usize),
    /// `(as ?x pattern)`
    As(Box<Pattern>),
    Constant(Constant),
    Call(Func, Items),
    /// Its arguments, and its plan.
    SubQuery(SubQueryKind, Items, Box<Pattern>),
    List(Items),
    Operator {
        family: Family,
        attributes: Vec<(Attribute, Pattern)>,
        inputs: Inputs,
    },
}

#[derive(Debug)]
pub(super) enum Inputs {
    Listed(Items),
    /// `(some pattern)`
    Some(Box<Pattern>),
    Any,
}

/// Patterns for the first items of a list, and perhaps one for the rest.
#[derive(Debug, Default)]
pub(super) struct Items {
    pub first: Vec<Pattern>,
    pub rest: Option<Box<Pattern>>,
}

impl<'s> Scope<'s> {
    /// Checks a pattern for a plan, and gives its operand.
    pub fn plan_pattern(&mut self, sexp: &Sexp<'s>) -> Result<(Pattern, Operand)> {
        if let Some(pattern) = self.variable_pattern(sexp, Sort::Plan)? {
            return Ok((pattern, Operand::skipped()));
        }
        if let Some(("as", [variable, inner])) = sexp.as_call() {
            self.declare(variable, Sort::Plan, self.shape_of(inner))?;
            let (pattern, operand) = self.plan_pattern(inner)?;
            return Ok((Pattern::As(pattern.into()), operand));
        }
        let (name, arguments) =
            sexp.as_call().ok_or_else(|| self.error(sexp, "expected an operator"))?;
        let shape = self.shape_of(sexp).ok_or_else(|| self.unknown(sexp, "operator", name))?;
        let misused =
            |scope: &Self| scope.error(sexp, format!("write this as `{}`", shape.usage(name)));
        let (attributes, inputs) =
            arguments.split_at_checked(shape.positional.len()).ok_or_else(|| misused(self))?;
        let mut slot = self.variables.len();
        let attributes: Vec<_> = (shape.positional.iter().zip(attributes))
            .map(|(&attribute, sexp)| Ok((attribute, self.pattern(sexp, attribute.signature().1)?)))
            .collect::<Result<_>>()?;
        let sketches = attributes.iter().filter_map(|(attribute, pattern)| {
            let sketch = pattern.sketch(&mut slot);
            Some((attribute.place()?, sketch))
        });
        let sketches = sketches.collect();
        let mut operands = Vec::new();
        let (inputs, operand) = match (inputs, inputs.first().and_then(Sexp::as_call)) {
            ([], _) if shape.arity.is_none() => (Inputs::Any, shape.operand.clone()),
            ([_], Some(("some", [input]))) => {
                let (pattern, operand) = self.plan_pattern(input)?;
                if operand.is_skipped() {
                    return Err(self.error(input, "`some` needs an operator to look for"));
                }
                (Inputs::Some(pattern.into()), shape.operand.clone().over_some(operand))
            }
            _ => {
                let items = self.items(inputs, Sort::Plans, |scope, input| {
                    let (pattern, operand) = scope.plan_pattern(input)?;
                    operands.push(operand);
                    Ok(pattern)
                })?;
                if shape.arity.is_some_and(|arity| !items.fits(arity)) {
                    return Err(misused(self));
                }
                while operands.pop_if(|operand| operand.is_skipped()).is_some() {}
                (Inputs::Listed(items), shape.operand.clone().over(operands))
            }
        };
        Ok((
            Pattern::Operator { family: shape.family, attributes, inputs },
            operand.sketched(sketches),
        ))
    }

    /// The operator at the top of a pattern for a plan.
    pub fn shape_of(&self, sexp: &Sexp) -> Option<Shape> {
        match sexp.as_call()? {
            ("as", [_, inner]) => self.shape_of(inner),
            (name, _) => Shape::named(name, self.classes),
        }
    }

    fn variable_pattern(&mut self, sexp: &Sexp<'s>, sort: Sort) -> Result<Option<Pattern>> {
        Ok(Some(match sexp.word() {
            Some("_" | "_..." | "...") => Pattern::Anything,
            Some(word) if word.starts_with('?') => match self.slot(word) {
                Some(slot) if self.variables[slot].sort == sort => Pattern::Same(slot),
                Some(slot) => return Err(self.mismatch(sexp, sort, self.variables[slot].sort)),
                None => self.declare(sexp, sort, None).map(|()| Pattern::Bind)?,
            },
            _ => return Ok(None),
        }))
    }

    /// Checks a pattern for anything but a plan.
    fn pattern(&mut self, sexp: &Sexp<'s>, sort: Sort) -> Result<Pattern> {
        if let Some(pattern) = self.variable_pattern(sexp, sort)? {
            return Ok(pattern);
        }
        let constant = self.constant(sexp, Some(sort));
        let scalars = |scope: &mut Self, items| {
            scope.items(items, Sort::Scalars, |scope, item| scope.pattern(item, Sort::Scalar))
        };
        Ok(match (constant, sexp.as_call(), sort) {
            (Some((constant, found)), ..) if found == sort => Pattern::Constant(constant),
            (_, Some(("as", [variable, inner])), _) => {
                self.declare(variable, sort, None)?;
                Pattern::As(self.pattern(inner, sort)?.into())
            }
            (_, Some(("list", items)), Sort::Scalars) => Pattern::List(scalars(self, items)?),
            (_, _, Sort::Scalars) => Pattern::List(scalars(self, std::slice::from_ref(sexp))?),
            (Some((_, found)), ..) => return Err(self.mismatch(sexp, sort, found)),
            (_, Some((name, all @ [arguments @ .., plan])), Sort::Scalar)
                if let Some(kind) = Self::sub_query(name, all.len()) =>
            {
                let arguments = scalars(self, arguments)?;
                let not_a_variable =
                    self.error(plan, "a sub-query's plan takes a variable, or `_`");
                let plan = self.variable_pattern(plan, Sort::Plan)?.ok_or(not_a_variable)?;
                Pattern::SubQuery(kind, arguments, plan.into())
            }
            (_, Some((name, arguments)), Sort::Scalar) => {
                let is_open =
                    arguments.last().and_then(Sexp::word).is_some_and(|it| it.ends_with("..."));
                let func = Self::function(name, if is_open { 2 } else { arguments.len() });
                let func =
                    func.ok_or_else(|| self.error(sexp, format!("unknown function `{name}`")))?;
                let items = scalars(self, arguments)?;
                self.check_arity(sexp, func, items.first.len(), is_open)?;
                if matches!(func, Func::And | Func::Or) && items.first.len() < 2 && !is_open {
                    let error = self.error(sexp, format!("no plan has an `{name}` of one term"));
                    return Err(error.with_help("add `...` for the others"));
                }
                Pattern::Call(func, items)
            }
            _ => return Err(self.error(sexp, format!("expected a pattern for {sort}"))),
        })
    }

    fn items(
        &mut self,
        sexps: &[Sexp<'s>],
        list: Sort,
        mut item: impl FnMut(&mut Self, &Sexp<'s>) -> Result<Pattern>,
    ) -> Result<Items> {
        let mut items = Items::default();
        for sexp in sexps {
            if items.rest.is_some() {
                return Err(self.error(sexp, "nothing can follow a pattern for the rest of a list"));
            } else if sexp.word().is_some_and(|word| word.ends_with("...")) {
                let rest = self.variable_pattern(sexp, list)?;
                items.rest =
                    Some(rest.ok_or_else(|| self.error(sexp, "expected `?name...`"))?.into());
            } else {
                items.first.push(item(self, sexp)?);
            }
        }
        Ok(items)
    }
}

/// A match in progress.
pub(super) struct Matcher<'a> {
    pub graph: &'a Graph,
    /// The operators that the operands bound and that no pattern has taken yet.
    pub operators: &'a [Rel],
    pub slots: &'a mut Slots,
}

impl Pattern {
    pub fn matches(&self, datum: Datum, matcher: &mut Matcher) -> bool {
        // Where an operand bound the plan, the rule gets the operator rather than the opaque input.
        let datum = if self.is_operator() { Datum::Plan(matcher.operators[0]) } else { datum };
        match (self, datum) {
            (Self::Anything, _) => true,
            (Self::Bind, datum) => {
                matcher.slots.push(datum);
                true
            }
            (Self::Same(slot), datum) => same(matcher.graph, &matcher.slots[*slot], &datum),
            (Self::As(inner), datum) => {
                matcher.slots.push(datum.clone());
                inner.matches(datum, matcher)
            }
            (Self::Constant(constant), datum) => constant.matches(matcher.graph, &datum),
            (Self::Call(func, items), Datum::Scalar(expr)) => {
                matcher.graph.func(expr) == Some(*func)
                    && items.matches(
                        matcher.graph.args(expr),
                        Datum::Scalar,
                        Sort::Scalars,
                        matcher,
                    )
            }
            (Self::SubQuery(kind, items, plan), Datum::Scalar(expr)) => {
                let Scalar::SubQuery(query) = matcher.graph.scalar(expr) else { return false };
                query.kind == *kind
                    && items.matches(&query.args, Datum::Scalar, Sort::Scalars, matcher)
                    && plan.matches(Datum::Plan(query.plan), matcher)
            }
            (Self::List(items), Datum::Scalars(exprs)) => {
                items.matches(&exprs, Datum::Scalar, Sort::Scalars, matcher)
            }
            (Self::Operator { attributes, inputs, .. }, Datum::Plan(rel)) => {
                matcher.operators = &matcher.operators[1..];
                let graph = matcher.graph;
                let op = (!attributes.is_empty()).then(|| graph.op(rel));
                attributes.iter().all(|(attribute, pattern)| {
                    let value = op.as_ref().and_then(|op| attribute.get(op));
                    value.is_some_and(|value| pattern.matches(value, matcher))
                }) && match inputs {
                    Inputs::Listed(items) => {
                        items.matches(graph.inputs(rel), Datum::Plan, Sort::Plans, matcher)
                    }
                    Inputs::Some(pattern) => pattern.matches(Datum::Plan(rel), matcher),
                    Inputs::Any => true,
                }
            }
            _ => false,
        }
    }

    /// Its outline. `slot` is the next that a variable binds.
    fn sketch(&self, slot: &mut usize) -> Sketch {
        *slot += usize::from(matches!(self, Self::Bind | Self::As(_)));
        let (func, items) = match self {
            Self::Bind => return Sketch::Variable(*slot - 1),
            Self::Same(slot) => return Sketch::Variable(*slot),
            Self::As(inner) => return inner.sketch(slot),
            Self::Constant(Constant::Literal(value)) => return Sketch::Literal(value.clone()),
            Self::Call(func, items) => (Some(*func), items),
            Self::List(items) => (None, items),
            Self::SubQuery(kind, items, plan) => {
                let parts = items.first.iter().chain(items.rest.as_deref()).chain([&**plan]);
                parts.for_each(|part| _ = part.sketch(slot));
                return Sketch::SubQuery(*kind);
            }
            _ => return Sketch::Any,
        };
        let first = items.first.iter().map(|item| item.sketch(slot)).collect();
        Sketch::Items {
            func,
            items: first,
            open: items.rest.as_ref().map(|rest| rest.sketch(slot)).is_some(),
        }
    }

    fn is_operator(&self) -> bool {
        match self {
            Self::As(inner) => inner.is_operator(),
            other => matches!(other, Self::Operator { .. }),
        }
    }
}

impl Items {
    fn fits(&self, count: usize) -> bool {
        count == self.first.len() || count > self.first.len() && self.rest.is_some()
    }

    fn matches<T: Copy>(
        &self,
        items: &[T],
        wrap: fn(T) -> Datum,
        list: Sort,
        matcher: &mut Matcher,
    ) -> bool {
        let rest = || Datum::concatenate(list, items[self.first.len()..].iter().copied().map(wrap));
        self.fits(items.len())
            && self
                .first
                .iter()
                .zip(items)
                .all(|(pattern, &item)| pattern.matches(wrap(item), matcher))
            && match self.rest.as_deref() {
                None | Some(Pattern::Anything) => true,
                Some(pattern) => pattern.matches(rest(), matcher),
            }
    }
}

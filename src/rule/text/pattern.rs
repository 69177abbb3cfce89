//! Checking patterns. The operators on the left side of a rule become its operands.

use std::sync::Arc;

use super::attribute::Attribute;
use super::datum::{Datum, Sort};
use super::lexer::{Form, Sexp};
use super::scope::{Callee, Constant, Scope};
use super::shape::{Family, Shape};
use super::vocabulary::OPERATOR_TESTS;
use crate::Result;
use crate::plan::{Func, Graph, JoinType, Op, Rel, SubQueryKind};
use crate::rule::{Operand, Sketch};

#[derive(Debug)]
pub(super) enum Pattern {
    /// `_`
    Anything,
    Bind(usize),
    /// A variable that was bound earlier.
    Same(usize),
    /// `(as ?x pattern)`
    As(usize, Box<Pattern>),
    /// A pattern that can fail, with what `why` then says.
    Fallible(Arc<str>, Box<Pattern>),
    Constant(Constant),
    OneOf(Vec<Pattern>),
    Column(Box<Pattern>),
    Call(Callee, Items),
    /// The terms of any condition.
    AllOf(Items),
    /// Its arguments, and its plan.
    SubQuery(SubQueryKind, Items, Box<Pattern>),
    List(Sort, Items),
    Record(Box<RecordPattern>),
}

/// An operator, an aggregate call or a window.
#[derive(Debug)]
pub(super) struct RecordPattern {
    pub family: Family,
    /// What the operator itself must be, unless it is one of the rule's operands.
    pub own_operand: Option<Operand>,
    /// The tests after `:if` and `:unless`, each with the answer that is wanted.
    pub tests: Vec<(&'static str, bool)>,
    /// Those that are not `_`.
    pub attributes: Vec<(Attribute, Pattern)>,
    pub inputs: Inputs,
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

impl Items {
    pub fn fits(&self, count: usize) -> bool {
        count == self.first.len() || count > self.first.len() && self.rest.is_some()
    }
}

fn is_rest(sexp: &Sexp) -> bool {
    sexp.word().is_some_and(|word| word.ends_with("..."))
}

impl<'s> Scope<'s> {
    /// Checks the left side of a rule, or an input in it, and gives its operand.
    pub fn operand_pattern(&mut self, sexp: &Sexp<'s>) -> Result<(Pattern, Operand)> {
        if let Some(pattern) = self.variable_pattern(sexp, Sort::Plan)? {
            return Ok((pattern, Operand::skipped()));
        }
        if let Some(("as", [variable, inner])) = sexp.as_call() {
            let slot = self.declare(variable, Sort::Plan, self.shape_of(inner))?;
            let (pattern, operand) = self.operand_pattern(inner)?;
            return Ok((Pattern::As(slot, pattern.into()), operand));
        }
        self.record_pattern(sexp, Sort::Plan, true)
    }

    /// What is at the top of a pattern.
    pub fn shape_of(&self, sexp: &Sexp) -> Option<Shape> {
        match sexp.as_call()? {
            ("as", [_, inner]) => self.shape_of(inner),
            (name, _) => self.shape(name),
        }
    }

    fn record_pattern(
        &mut self,
        sexp: &Sexp<'s>,
        sort: Sort,
        is_operand: bool,
    ) -> Result<(Pattern, Operand)> {
        let (name, arguments) =
            sexp.as_call().ok_or_else(|| self.error(sexp, "expected an operator"))?;
        let shape = self.shape(name).ok_or_else(|| self.unknown(sexp, "operator", name))?;
        if shape.sort() != sort {
            return Err(self.mismatch(sexp, sort, shape.sort()));
        }
        let [positional, further] = shape.attributes();
        let given = arguments.iter().take_while(|it| !it.is_keyword() && it.word() != Some("..."));
        let (given, mut rest) = arguments.split_at(given.take(positional.len()).count());
        let is_open = arguments.last().and_then(Sexp::word) == Some("...");
        if given.len() < positional.len() && !is_open {
            return Err(self.misused(sexp, &shape.usage(name)));
        }
        let (mut operand, mut tests) = (shape.operand(), Vec::new());
        let mut written: Vec<_> = positional.iter().copied().zip(given).collect();
        while let [key @ Sexp { form: Form::Keyword(keyword), .. }, value, tail @ ..] = rest {
            match (*keyword, shape.attribute(keyword)) {
                ("if" | "unless", _) if sort == Sort::Plan => {
                    let ((name, test), wanted) = (self.operator_test(value)?, *keyword == "if");
                    let text = format!("`{}`", self.text(key.span.start..value.span.end)).into();
                    operand = operand.requiring(text, move |graph, rel| test(graph, rel) == wanted);
                    tests.push((name, wanted));
                }
                (_, Some(attribute)) => written.push((attribute, value)),
                _ => return Err(self.unknown_keyword(key, keyword, Some(&shape))),
            }
            rest = tail;
        }
        let (mut attributes, mut sketches) = (Vec::new(), Vec::new());
        for &(attribute, value) in &written {
            let pattern = self.pattern(value, attribute.sort())?;
            sketches.extend(attribute.place().map(|place| (place, pattern.sketch())));
            if let Some(types) = pattern.join_types() {
                let text = format!("the type `{}`", self.text(value.span.clone()));
                operand = operand.requiring(text.into(), move |g, rel| has_type(g, rel, &types));
            }
            attributes
                .extend((!matches!(pattern, Pattern::Anything)).then_some((attribute, pattern)));
        }
        if shape.family == Family::Call && !is_open {
            let is_unsaid =
                |it: &&_| **it != Attribute::Name && !written.iter().any(|w| w.0 == **it);
            attributes.extend(further.iter().filter(is_unsaid).map(|&it| (it, absence(it))));
        }
        let own_operand = (!is_operand && sort == Sort::Plan).then(|| operand.clone());
        let (inputs, operand) = self.input_patterns(rest, &shape, operand, is_operand)?;
        if matches!((&inputs, shape.arity()), (Inputs::Listed(items), Some(n)) if !items.fits(n)) {
            return Err(self.misused(sexp, &shape.usage(name)));
        }
        let record = RecordPattern { family: shape.family, own_operand, tests, attributes, inputs };
        Ok((self.fallible(sexp, Pattern::Record(record.into())), operand.sketched(sketches)))
    }

    fn input_patterns(
        &mut self,
        sexps: &[Sexp<'s>],
        shape: &Shape,
        operand: Operand,
        are_operands: bool,
    ) -> Result<(Inputs, Operand)> {
        let mut operands = Vec::new();
        let mut input = |scope: &mut Self, sexp: &Sexp<'s>| match are_operands {
            true => scope.operand_pattern(sexp).map(|(pattern, operand)| {
                operands.push(operand);
                pattern
            }),
            false => scope.pattern(sexp, Sort::Plan),
        };
        match (sexps, sexps.first().and_then(Sexp::as_call)) {
            ([], _) if shape.arity().is_none_or(|it| it == 0) => Ok((Inputs::Any, operand)),
            ([_], Some(("...", []))) => Ok((Inputs::Any, operand)),
            ([_], Some(("some", [wanted]))) => {
                let inputs = Inputs::Some(input(self, wanted)?.into());
                match operands.pop() {
                    Some(it) if it.is_skipped() => {
                        Err(self.error(wanted, "`some` needs an operator to look for"))
                    }
                    Some(it) => Ok((inputs, operand.over_some(it))),
                    None => Ok((inputs, operand)),
                }
            }
            _ => {
                let items = self.items(sexps, Sort::Plans, input)?;
                while operands.pop_if(|operand| operand.is_skipped()).is_some() {}
                Ok((Inputs::Listed(items), operand.over(operands)))
            }
        }
    }

    fn operator_test(&self, name: &Sexp) -> Result<super::body::OperatorTest> {
        let all = || OPERATOR_TESTS.iter().chain(self.context.library.tests);
        let word = name.word().unwrap_or_default();
        all().find(|test| test.0 == word).copied().ok_or_else(|| {
            let error = self.error(name, "expected the name of a test of one operator");
            let advice = "ask anything else in a guard, after the pattern";
            error.with_help(advice).suggest(word, all().map(|test| test.0))
        })
    }

    fn variable_pattern(&mut self, sexp: &Sexp<'s>, sort: Sort) -> Result<Option<Pattern>> {
        Ok(Some(match sexp.word() {
            Some("_" | "_..." | "...") => Pattern::Anything,
            Some(word) if word.starts_with('?') => match self.variable(word) {
                Some(known) if known.sort == sort => {
                    let text = format!("`{word}` is the same in each place");
                    Pattern::Fallible(text.into(), Pattern::Same(known.slot).into())
                }
                Some(known) => return Err(self.mismatch(sexp, sort, known.sort)),
                None => Pattern::Bind(self.declare(sexp, sort, None)?),
            },
            _ => return Ok(None),
        }))
    }

    fn fallible(&self, sexp: &Sexp, pattern: Pattern) -> Pattern {
        let text = format!("the part `{}` of the pattern fits", self.text(sexp.span.clone()));
        Pattern::Fallible(text.into(), pattern.into())
    }

    /// Checks a pattern that has no operands.
    pub fn pattern(&mut self, sexp: &Sexp<'s>, sort: Sort) -> Result<Pattern> {
        if let Some(pattern) = self.variable_pattern(sexp, sort)? {
            return Ok(pattern);
        }
        let constant = self.constant(sexp, Some(sort));
        let pattern = match (constant, sexp.as_call(), sort.item()) {
            (Some((constant, found)), ..) if found == sort => Pattern::Constant(constant),
            (_, Some(("as", [variable, inner])), _) => {
                let slot = self.declare(variable, sort, self.shape_of(inner))?;
                return Ok(Pattern::As(slot, self.pattern(inner, sort)?.into()));
            }
            (_, Some(("one-of", options)), _) => self.one_of(options, sort)?,
            (_, Some(("list", items)), Some(_)) => Pattern::List(sort, self.list_of(items, sort)?),
            (_, _, Some(_)) => Pattern::List(sort, self.list_of(std::slice::from_ref(sexp), sort)?),
            (Some((_, found)), ..) => return Err(self.mismatch(sexp, sort, found)),
            (_, Some((name, arguments)), _) if sort == Sort::Scalar && name != "over" => {
                self.scalar_pattern(sexp, name, arguments)?
            }
            _ if matches!(sort, Sort::Plan | Sort::Scalar | Sort::Call | Sort::Window) => {
                return Ok(self.record_pattern(sexp, sort, false)?.0);
            }
            _ => return Err(self.error(sexp, format!("expected a pattern for {sort}"))),
        };
        Ok(self.fallible(sexp, pattern))
    }

    pub fn one_of(&mut self, options: &[Sexp<'s>], sort: Sort) -> Result<Pattern> {
        let depth = self.depth;
        let option = |sexp| match self.pattern(sexp, sort)? {
            Pattern::Fallible(_, bare) if self.depth == depth => Ok(*bare),
            pattern if self.depth == depth => Ok(pattern),
            _ => Err(self
                .error(sexp, "a choice of patterns cannot bind a variable")
                .with_help("bind the whole, as in `(as ?type (one-of left right))`")),
        };
        options.iter().map(option).collect::<Result<_>>().map(Pattern::OneOf)
    }

    fn scalar_pattern(&mut self, sexp: &Sexp, name: &str, all: &[Sexp<'s>]) -> Result<Pattern> {
        let is_open = all.last().is_some_and(is_rest);
        let count = |arguments: &[Sexp]| if is_open { 2 } else { arguments.len() };
        let (callee, arguments) = match (name.to_ascii_lowercase().as_str(), all) {
            ("all-of", _) => return Ok(Pattern::AllOf(self.list_of(all, Sort::Scalars)?)),
            ("column", [number]) => {
                return Ok(Pattern::Column(self.pattern(number, Sort::Integer)?.into()));
            }
            (name, [arguments @ .., plan]) if let Some(kind) = Self::sub_query(name, all.len()) => {
                let arguments = self.list_of(arguments, Sort::Scalars)?;
                return Ok(Pattern::SubQuery(
                    kind,
                    arguments,
                    self.pattern(plan, Sort::Plan)?.into(),
                ));
            }
            ("call", [name, arguments @ ..]) => (self.callee(name, count(arguments))?, arguments),
            _ => match Self::function(name, count(all)) {
                Some(func) => (Callee::BuiltIn(func), all),
                None => return Err(self.unknown(sexp, "function", name)),
            },
        };
        let items = self.list_of(arguments, Sort::Scalars)?;
        if let Callee::BuiltIn(func) = callee {
            self.check_arity(sexp, func, items.first.len(), is_open)?;
            if matches!(func, Func::And | Func::Or) && items.first.len() < 2 && !is_open {
                let error = self.error(sexp, format!("no plan has an `{name}` of one term"));
                return Err(error.with_help("add `...` for the others"));
            }
        }
        Ok(Pattern::Call(callee, items))
    }

    fn list_of(&mut self, sexps: &[Sexp<'s>], list: Sort) -> Result<Items> {
        self.items(sexps, list, |scope, sexp| scope.pattern(sexp, list.item().unwrap_or(list)))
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
            } else if is_rest(sexp) {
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

/// The pattern for a clause that an aggregate call's pattern does not mention.
fn absence(clause: Attribute) -> Pattern {
    let absent = match clause.sort() {
        Sort::Truth => Constant::Plain(Datum::Truth(false)),
        list => Constant::None(list),
    };
    let text = format!("the aggregate call has no `:{}`", clause.keyword());
    Pattern::Fallible(text.into(), Pattern::Constant(absent).into())
}

fn has_type(graph: &Graph, rel: Rel, types: &[JoinType]) -> bool {
    match graph.op(rel) {
        Op::Join(join) => types.contains(&join.join_type),
        Op::Correlate(correlate) => types.contains(&correlate.join_type),
        _ => false,
    }
}

impl Pattern {
    /// The pattern that says what the value looks like.
    pub fn bare(&self) -> &Self {
        match self {
            Self::As(_, inner) | Self::Fallible(_, inner) => inner.bare(),
            other => other,
        }
    }

    /// The join types that it matches, if it names them.
    pub fn join_types(&self) -> Option<Vec<JoinType>> {
        match self.bare() {
            Self::Constant(Constant::Plain(Datum::JoinType(ty))) => Some(vec![*ty]),
            Self::OneOf(options) => options
                .iter()
                .map(Self::join_types)
                .collect::<Option<Vec<_>>>()
                .map(|it| it.concat()),
            _ => None,
        }
    }

    /// Its outline, for the generator of plans.
    fn sketch(&self) -> Sketch {
        let (func, items) = match self.bare() {
            Self::Bind(slot) | Self::Same(slot) => return Sketch::Variable(*slot),
            Self::Constant(Constant::Literal(value)) => return Sketch::Literal(value.clone()),
            Self::SubQuery(kind, ..) => return Sketch::SubQuery(*kind),
            Self::AllOf(Items { first, .. }) if first.len() == 1 => return first[0].sketch(),
            Self::AllOf(items) => (Some(Func::And), items),
            Self::Call(Callee::BuiltIn(func), items) => (Some(*func), items),
            Self::List(_, items) => (None, items),
            _ => return Sketch::Any,
        };
        let first = items.first.iter().map(Self::sketch).collect();
        Sketch::Items { func, items: first, open: items.rest.is_some() }
    }
}

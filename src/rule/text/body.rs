//! The guards and results of a rule or of a definition.

use std::sync::Arc;

use super::datum::{Datum, Sort};
use super::lexer::{Form, Lexer, Sexp, Span, Token};
use super::pattern::Pattern;
use super::scope::{Constant, Context, Scope};
use super::template::{Checked, Loop, Template};
use crate::plan::{Class, Graph, Rel};
use crate::rule::{Call, fault};
use crate::{Result, Source};

/// The Rust function in which a rule that is an algorithm ends, by its name.
pub(crate) type Algorithm = (&'static str, fn(&mut Graph, &mut Call) -> Option<Rel>);

/// A test that `:if` and `:unless` can ask of an operator, by its name.
pub(crate) type OperatorTest = (&'static str, fn(&Graph, Rel) -> bool);

/// What the stock rules add to the language, for every text to use.
pub(crate) struct Library {
    pub definitions: fn() -> &'static [Definition],
    pub classes: fn() -> &'static [Class],
    pub algorithms: &'static [Algorithm],
    pub tests: &'static [OperatorTest],
}

pub(super) struct Body {
    pub guards: Vec<Guard>,
    pub outcomes: Vec<Outcome>,
    /// What it gives when a guard fails: false if it is only guards, and else no answer.
    pub is_test: bool,
}

pub(super) struct Guard {
    pub check: Check,
    /// It says why the rule declined.
    pub text: Arc<str>,
    /// What Calcite does wrong, for want of this guard or where this note applies.
    pub fault: Option<&'static str>,
}

pub(super) enum Check {
    /// `if` or `unless`.
    Test {
        condition: Template,
        wanted: bool,
    },
    Let(Pattern, Template),
    /// A `keep`, whose result goes in this slot, and the other items in the next.
    Partition(usize, Loop),
    /// `corrects FAULT when TEST`, which never fails.
    Note(Template),
}

/// `=> a | b when condition`
pub(super) struct Outcome {
    pub results: Vec<Template>,
    pub condition: Option<Template>,
}

/// A body as it is written.
pub(super) struct Syntax<'s> {
    clauses: Vec<Clause<'s>>,
    pub outcomes: Vec<(Vec<Sexp<'s>>, Option<Sexp<'s>>)>,
}

struct Clause<'s> {
    keyword: &'static str,
    /// What `let` binds.
    target: Option<Sexp<'s>>,
    value: Sexp<'s>,
    span: Span,
    fault: Option<&'static str>,
}

impl<'s> Syntax<'s> {
    pub fn read(lexer: &mut Lexer<'s>) -> Result<Self> {
        let mut clauses = Vec::<Clause>::new();
        while let Some(keyword) = lexer.eat_one_of(&["if", "unless", "let", "corrects"]) {
            let (start, mut fault) = (lexer.span.start, None);
            if keyword == "corrects" {
                fault = Some(read_fault(lexer)?);
                match (lexer.eat("when"), clauses.last_mut()) {
                    (true, _) => {}
                    (false, Some(guard @ Clause { fault: None, .. })) => {
                        guard.fault = fault;
                        continue;
                    }
                    _ => return Err(lexer.error("`corrects` follows a guard, or has a `when`")),
                }
            }
            let target = (keyword == "let").then(|| lexer.sexp()).transpose()?;
            let value = lexer.sexp()?;
            clauses.push(Clause { keyword, target, value, span: start..lexer.span.end, fault });
        }
        let mut outcomes = Vec::new();
        while lexer.eat("=>") {
            let mut results = vec![lexer.sexp()?];
            while lexer.eat("|") {
                results.push(lexer.sexp()?);
            }
            outcomes.push((results, lexer.eat("when").then(|| lexer.sexp()).transpose()?));
        }
        Ok(Self { clauses, outcomes })
    }

    pub fn has_guards(&self) -> bool {
        !self.clauses.is_empty()
    }
}

fn read_fault(lexer: &mut Lexer) -> Result<&'static str> {
    match lexer.clone().take_across_lines()? {
        Token::Quoted(text) => lexer.take_across_lines().map(|_| egg::Symbol::from(text).as_str()),
        _ => lexer.choice("a quoted fault, or the name of one", fault::NAMED),
    }
}

/// `define (name parameters...): body`. It is checked wherever it is called, with the sorts of
/// the arguments there.
#[derive(Debug)]
pub(crate) struct Definition {
    name: String,
    source: Source,
    /// Where its keyword starts.
    start: usize,
}

impl Definition {
    /// Reads what follows `define`.
    pub fn read(lexer: &mut Lexer) -> Result<Self> {
        let start = lexer.span.start;
        let (head, _) = Self::syntax(lexer)?;
        match (&head.form, head.as_call()) {
            (Form::List(_), Some((name, _))) if !name.starts_with('?') => {
                Ok(Self::at(name, lexer.source, start))
            }
            _ => Err(lexer.source.error(head.span, "write this as `(name ?parameter ...)`")),
        }
    }

    /// The one whose keyword is at `start`, on trust.
    pub fn at(name: &str, source: &Source, start: usize) -> Self {
        Self { name: name.to_lowercase(), source: source.clone(), start }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    fn syntax<'s>(lexer: &mut Lexer<'s>) -> Result<(Sexp<'s>, Syntax<'s>)> {
        let head = lexer.sexp()?;
        lexer.mark(':')?;
        let mut syntax = Syntax::read(lexer)?;
        if !syntax.has_guards() && syntax.outcomes.is_empty() {
            syntax.outcomes.push((vec![lexer.sexp()?], None));
        }
        Ok((head, syntax))
    }

    fn lexer(&self) -> Result<Lexer<'_>> {
        let mut lexer = Lexer::at(&self.source, self.start);
        lexer.take().map(|_| lexer)
    }

    /// Its text, with the comment above it.
    pub(super) fn text(&self) -> Result<&str> {
        let mut lexer = self.lexer()?;
        let start = lexer.start_of_comment();
        Self::syntax(&mut lexer).map(|_| &self.source.text()[start..lexer.span.end])
    }
}

impl<'s> Scope<'s> {
    /// Checks a body whose results have the sort `wanted`, or else that of the first.
    pub fn body(
        &mut self,
        syntax: &Syntax<'s>,
        wanted: Option<Sort>,
        is_exact: bool,
    ) -> Result<(Body, Sort)> {
        let guards = syntax.clauses.iter().map(|it| self.guard(it)).collect::<Result<_>>()?;
        let (mut outcomes, mut sort) = (Vec::new(), wanted.filter(|_| is_exact));
        for (results, condition) in &syntax.outcomes {
            let results = results.iter().map(|result| match sort {
                Some(sort) => self.template(result, sort),
                None => self.infer(result, wanted).map(|(template, found)| {
                    sort = Some(found);
                    template
                }),
            });
            let results = results.collect::<Result<_>>()?;
            let condition = condition.as_ref().map(|it| self.template(it, Sort::Truth));
            outcomes.push(Outcome { results, condition: condition.transpose()? });
        }
        let is_test = outcomes.is_empty();
        if is_test {
            let holds = Template::Constant(Constant::Plain(Datum::Truth(true)));
            outcomes.push(Outcome { results: vec![holds], condition: None });
        }
        Ok((Body { guards, outcomes, is_test }, sort.unwrap_or(Sort::Truth)))
    }

    fn guard(&mut self, clause: &Clause<'s>) -> Result<Guard> {
        let Clause { keyword, target, value, span, fault } = clause;
        let check = match (target, value.as_call()) {
            (None, _) if *keyword == "corrects" => Check::Note(self.template(value, Sort::Truth)?),
            (None, _) => Check::Test {
                condition: self.template(value, Sort::Truth)?,
                wanted: *keyword == "if",
            },
            (
                Some(Sexp { form: Form::List(pair), .. }),
                Some(("partition", [item, list, test])),
            ) if let [yes, no] = &pair[..] => {
                let keep = self.locally(|scope| scope.each("keep", item, list, test, None))?;
                let slot = self.declare(yes, keep.sort, None)?;
                self.declare(no, keep.sort, None)?;
                Check::Partition(slot, keep)
            }
            (Some(target), _) => {
                let (value, sort) = self.infer(value, None)?;
                let pattern = match target.form {
                    Form::Word(_) => Pattern::Bind(self.declare(target, sort, None)?),
                    _ => self.pattern(target, sort)?,
                };
                Check::Let(pattern, value)
            }
        };
        Ok(Guard { check, text: self.text(span.clone()), fault: *fault })
    }

    /// A call of one of the program's definitions. It can call only earlier ones, so it ends.
    pub fn own_definition(
        &mut self,
        sexp: &Sexp<'s>,
        name: &str,
        arguments: &[Sexp<'s>],
        wanted: Option<Sort>,
    ) -> Option<Result<Checked>> {
        let all = self.context.definitions;
        let at = all.iter().position(|it| it.name == name)?;
        let (definitions, later) = all.split_at(at);
        let context = Context { definitions, later, ..self.context };
        Some(self.invocation(sexp, (&all[at], context), arguments, wanted))
    }

    /// A call of a stock definition, whose own calls no program can redefine.
    pub fn stock_definition(
        &mut self,
        sexp: &Sexp<'s>,
        name: &str,
        arguments: &[Sexp<'s>],
        wanted: Option<Sort>,
    ) -> Option<Result<Checked>> {
        let library = self.context.library;
        let definition = (library.definitions)().iter().find(|it| it.name == name)?;
        Some(self.invocation(sexp, (definition, Context::of(library)), arguments, wanted))
    }

    fn invocation(
        &mut self,
        sexp: &Sexp<'s>,
        (definition, context): (&'s Definition, Context<'s>),
        arguments: &[Sexp<'s>],
        wanted: Option<Sort>,
    ) -> Result<Checked> {
        let (head, syntax) = Definition::syntax(&mut definition.lexer()?)?;
        let parameters = head.as_call().map_or(&[][..], |(_, parameters)| parameters);
        let mut inner = Scope { nesting: self.nesting, ..Scope::new(&definition.source, context) };
        if parameters.len() != arguments.len() {
            return Err(self.misused(sexp, &inner.text(head.span.clone())));
        }
        self.called.push(definition);
        let (depth, mut passed, mut given) = (self.depth, Vec::new(), Vec::new());
        for argument in arguments {
            let is_number = argument.word().is_some_and(|word| word.parse::<i128>().is_ok());
            let shape = argument.word().and_then(|word| self.variable(word)?.shape.clone());
            given.push(match self.infer(argument, is_number.then_some(Sort::Integer))? {
                (Template::Slot(slot), sort) => (slot, sort, shape),
                (template, sort) => {
                    passed.push((self.depth, template));
                    (self.new_slot(), sort, None)
                }
            });
        }
        (inner.depth, inner.steps) = (self.depth, self.steps);
        inner.called = std::mem::take(&mut self.called);
        let checked = inner.parameters(parameters, given).and_then(|first| {
            let (mut body, sort) = inner.body(&syntax, wanted, false)?;
            body.guards.splice(..0, first);
            Ok((Template::Invocation(passed, body.into()), sort))
        });
        (self.depth, self.steps, self.called) = (depth, inner.steps, inner.called);
        checked.map_err(|error| match self.source == &definition.source {
            true => error,
            false => {
                let message = format!("in `{}`: {}", definition.name, error.message());
                self.error(sexp, message).with_help(format!(
                    "it is `{}`",
                    Scope::new(&definition.source, context).text(head.span.clone())
                ))
            }
        })
    }

    /// Names the arguments. A parameter that is a pattern becomes a guard.
    fn parameters(
        &mut self,
        parameters: &[Sexp<'s>],
        given: Vec<(usize, Sort, Option<super::shape::Shape>)>,
    ) -> Result<Vec<Guard>> {
        let mut guards = Vec::new();
        for (parameter, (slot, sort, shape)) in parameters.iter().zip(given) {
            if parameter.word().is_some() {
                self.name_slot(parameter, slot, sort, shape)?;
            } else {
                let check = Check::Let(self.pattern(parameter, sort)?, Template::Slot(slot));
                guards.push(Guard { check, text: self.text(parameter.span.clone()), fault: None });
            }
        }
        Ok(guards)
    }
}

impl Context<'static> {
    /// That of the stock rules.
    pub fn of(library: &'static Library) -> Self {
        Self { helpers: None, classes: &[], definitions: &[], later: &[], library }
    }
}

//! A whole rule in the rule language: reading it, and applying it.

use std::sync::Arc;

use super::datum::{Datum, Sort};
use super::lexer::{Lexer, Token};
use super::pattern::{Matcher, Pattern};
use super::scope::{Scope, Slots, Variable};
use super::template::{Evaluation, Template};
use super::{GenericMatches, Helpers};
use crate::plan::{Class, Convention, Graph, Rel};
use crate::rule::{Call, Meaning, Role, Rule, RuleSpec, SharedRule};
use crate::{Result, Source};

pub(super) struct Rewrite {
    spec: RuleSpec,
    pub pattern: Pattern,
    /// Each with its text, which says why the rule declined.
    pub guards: Vec<(Guard, Arc<str>)>,
    pub outcomes: Vec<Outcome>,
}

pub(super) enum Guard {
    /// `if` or `unless`.
    Test {
        condition: Template,
        wanted: bool,
    },
    Let(Template),
}

/// `=> a | b when condition`
pub(super) struct Outcome {
    pub results: Vec<Template>,
    pub condition: Option<Template>,
}

/// Reads a text that holds nothing but rewrites.
pub(crate) fn read_rewrites(source: &Source) -> Result<Vec<SharedRule>> {
    let (mut lexer, helpers, mut rules) = (Lexer::new(source), Helpers::default(), Vec::new());
    loop {
        match lexer.take_across_lines()? {
            Token::End => return Ok(rules),
            Token::Word("rewrite") => {
                rules.push(read_rewrite(&mut lexer, "rewrite", &helpers, &[])?)
            }
            other => return Err(lexer.expected("`rewrite`", other)),
        }
    }
}

/// Reads what follows `keyword`, which is `rewrite`, `converter` or `common`.
pub(crate) fn read_rewrite(
    lexer: &mut Lexer,
    keyword: &'static str,
    helpers: &Helpers,
    classes: &[Class],
) -> Result<SharedRule> {
    let header = Header::read(lexer, keyword)?;
    let mut scope = Scope { source: lexer.source, helpers, classes, variables: Vec::new() };
    let left = lexer.sexp()?;
    scope.variables.push(Variable { name: "@", sort: Sort::Plan, shape: scope.shape_of(&left) });
    let (pattern, operand) = scope.plan_pattern(&left)?;
    if operand.is_skipped() {
        let error = scope.error(&left, "a pattern starts with an operator");
        return Err(error.with_help("`(any)` matches every operator"));
    }
    if keyword == "converter" && !operand.inputs().is_empty() {
        return Err(scope.error(&left, "a converter matches one operator, over variables"));
    }
    let guards = std::iter::from_fn(|| read_guard(lexer, &mut scope).transpose());
    let guards = guards.collect::<Result<_>>()?;
    let mut outcomes = Vec::new();
    while lexer.eat("=>") {
        let mut results = vec![scope.template(&lexer.sexp()?, Sort::Plan)?];
        while lexer.eat("|") {
            results.push(scope.template(&lexer.sexp()?, Sort::Plan)?);
        }
        let condition = lexer.eat("when").then(|| scope.template(&lexer.sexp()?, Sort::Truth));
        outcomes.push(Outcome { results, condition: condition.transpose()? });
    }
    if outcomes.is_empty() {
        let token = lexer.take_across_lines()?;
        return Err(lexer.expected("`=>`, `if`, `unless` or `let`", token));
    }
    let mut spec = (RuleSpec::new(header.name.to_owned(), operand).documented(header.doc))
        .described(header.description.unwrap_or(header.name).to_owned())
        .with_role(header.role)
        .with_meaning(header.meaning);
    (spec.substitutes, spec.prunes) = (header.substitutes, header.prunes);
    let own_class = header.classes.is_empty().then(|| spec.class().to_owned());
    for class in header.classes.into_iter().chain(own_class) {
        spec = spec.in_class(class);
    }
    Ok(Arc::new(Rewrite { spec: spec.in_class(keyword), pattern, guards, outcomes }))
}

/// What stands before the colon.
struct Header<'s> {
    doc: String,
    name: &'s str,
    description: Option<&'s str>,
    classes: Vec<String>,
    role: Role,
    meaning: Meaning,
    substitutes: bool,
    prunes: bool,
}

impl<'s> Header<'s> {
    fn read(lexer: &mut Lexer<'s>, keyword: &str) -> Result<Self> {
        let (doc, name) = (lexer.comment_above(), lexer.name("the rule's name")?);
        let description = match lexer.peek()? {
            Token::Quoted(_) => Some(lexer.name("a description")?),
            _ => None,
        };
        let role = match keyword {
            "converter" => {
                let kinds = [("guaranteed", true), ("optional", false)];
                let guaranteed = lexer.choice("the kind of converter", &kinds)?;
                let mut convention = || lexer.name("a convention").map(Convention::named);
                Role::Converter { from: convention()?, to: convention()?, guaranteed }
            }
            "common" => Role::CommonSubexpression,
            _ => Role::Plain,
        };
        let (mut classes, mut meaning) = (Vec::new(), Meaning::Equivalent);
        let (mut substitutes, mut prunes) = (false, false);
        loop {
            if lexer.eat("class") {
                classes.push(lexer.name("a class")?.to_owned());
            } else if lexer.eat("narrowing") {
                meaning = Meaning::Narrowing;
            } else if lexer.eat("no-equivalence") {
                meaning = Meaning::NoEquivalence;
            } else if lexer.eat("substituting") {
                substitutes = true;
            } else if lexer.eat("pruning") {
                prunes = true;
            } else {
                lexer.mark(':')?;
                return Ok(Self {
                    doc,
                    name,
                    description,
                    classes,
                    role,
                    meaning,
                    substitutes,
                    prunes,
                });
            }
        }
    }
}

fn read_guard<'s, 't: 's>(
    lexer: &mut Lexer<'t>,
    scope: &mut Scope<'s>,
) -> Result<Option<(Guard, Arc<str>)>> {
    let Some(keyword) = ["if", "unless", "let"].into_iter().find(|keyword| lexer.eat(keyword))
    else {
        return Ok(None);
    };
    let (start, first) = (lexer.span.start, lexer.sexp()?);
    let guard = if keyword == "let" {
        let (value, sort) = scope.infer(&lexer.sexp()?, None)?;
        scope.declare(&first, sort, None)?;
        Guard::Let(value)
    } else {
        Guard::Test { condition: scope.template(&first, Sort::Truth)?, wanted: keyword == "if" }
    };
    Ok(Some((guard, lexer.source.text()[start..lexer.span.end].into())))
}

impl Rewrite {
    fn passes_guards(&self, evaluation: &mut Evaluation, call: &mut Call) -> bool {
        let failed = self.guards.iter().find(|(guard, text)| match guard {
            Guard::Test { condition, wanted } => {
                evaluation.get(condition) != Some(*wanted) && !call.waives(text)
            }
            Guard::Let(value) => {
                evaluation.value(value).map(|v| evaluation.slots.push(v)).is_none()
            }
        });
        call.failed_guard = failed.map(|(_, text)| text.clone());
        failed.is_none()
    }
}

impl Rule for Rewrite {
    fn spec(&self) -> &RuleSpec {
        &self.spec
    }

    fn generic_matches(&self) -> Option<Result<GenericMatches, String>> {
        Some(self.generic())
    }

    fn apply(&self, graph: &mut Graph, call: &mut Call) {
        let root = Datum::Plan(call[0]);
        let mut evaluation =
            Evaluation { graph, slots: Slots::new(), rule: self.spec.name(), error: None };
        let Evaluation { graph, slots, .. } = &mut evaluation;
        slots.push(root.clone());
        if !self.pattern.matches(root, &mut Matcher { graph, operators: &call.bound, slots }) {
            call.require(false, "the attributes and inputs fit the pattern");
            return;
        }
        if self.passes_guards(&mut evaluation, call) {
            for Outcome { results, condition } in &self.outcomes {
                if condition
                    .as_ref()
                    .is_none_or(|condition| evaluation.get(condition) == Some(true))
                {
                    call.results.extend(results.iter().filter_map(|r| evaluation.get::<Rel>(r)));
                }
                if !call.results.is_empty() {
                    break;
                }
            }
        }
        evaluation.error.into_iter().for_each(|error| call.fail(error));
    }
}

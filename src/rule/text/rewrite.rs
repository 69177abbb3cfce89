//! A whole rule in the rule language: reading it, and applying it.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::GenericMatches;
use super::body::{Algorithm, Body, Library, Syntax};
use super::datum::Sort;
use super::evaluation::Evaluation;
use super::lexer::{Form, Lexer, Sexp, Token};
use super::pattern::Pattern;
use super::scope::{Context, Scope, Variable};
use super::shortcut::Shortcut;
use crate::builder::Builder;
use crate::plan::{Convention, Graph, Rel, Type};
use crate::rule::call::DeclaredSettings;
use crate::rule::{Call, Meaning, Operand, Role, Rule, RuleSpec, SharedRule};
use crate::{Result, Source};

struct Rewrite {
    spec: RuleSpec,
    /// Whether its results are cast to the column types of its match.
    casts: bool,
    code: OnceLock<Code>,
    /// For a stock rule, whose body is read when it is first needed: where its keyword starts.
    stock: Option<(&'static Source, usize, &'static Library)>,
}

enum Code {
    Text(Pattern, Body, Option<Shortcut>),
    /// The function, and the settings that it has unless a variant says otherwise.
    Rust(Algorithm, Option<DeclaredSettings>),
}

/// Reads what follows `keyword`, which is `rewrite`, `converter` or `common`.
pub(crate) fn read_rewrite(
    lexer: &mut Lexer,
    keyword: &'static str,
    context: Context,
) -> Result<SharedRule> {
    let (mut lexer_here, source) = (lexer.clone(), lexer.source);
    let mut scope = Scope::new(source, context);
    let (mut rewrite, pattern) = Rewrite::read_head(&mut lexer_here, keyword, &mut scope)?;
    rewrite.code = read_code(&mut lexer_here, &mut scope, pattern)?.into();
    lexer.go_to(&lexer_here);
    let own_class = rewrite.spec.class().to_owned();
    rewrite.spec = rewrite.spec.in_class(own_class).in_class(keyword);
    Ok(Arc::new(rewrite))
}

/// The stock rule whose keyword is at `start`.
pub(crate) fn read_stock(
    source: &'static Source,
    start: usize,
    library: &'static Library,
) -> Result<SharedRule> {
    let (mut lexer, mut scope) =
        (Lexer::at(source, start), Scope::new(source, Context::of(library)));
    let keyword = lexer.name("a rule")?;
    let (rewrite, _) = Rewrite::read_head(&mut lexer, keyword, &mut scope)?;
    Ok(Arc::new(Rewrite { stock: Some((source, start, library)), ..rewrite }))
}

impl Rewrite {
    /// Reads the header and the pattern.
    fn read_head<'s>(
        lexer: &mut Lexer<'s>,
        keyword: &str,
        scope: &mut Scope<'s>,
    ) -> Result<(Self, Pattern)> {
        let (mut spec, casts) = read_header(lexer, keyword)?;
        let left = lexer.sexp()?;
        let (slot, shape) = (scope.new_slot(), scope.shape_of(&left));
        scope.variables.push(Variable { name: "@", slot, sort: Sort::Plan, shape });
        let (pattern, operand) = scope.operand_pattern(&left)?;
        if operand.is_skipped() {
            let error = scope.error(&left, "a pattern starts with an operator");
            return Err(error.with_help("`(any)` matches every operator"));
        }
        spec.operand = match spec.role() {
            Role::Converter { .. } if !operand.inputs().is_empty() => {
                return Err(scope.error(&left, "a converter matches one operator, over variables"));
            }
            Role::Converter { from, .. } => operand.in_convention(from.clone()),
            _ => operand,
        };
        Ok((Self { spec, casts, code: OnceLock::new(), stock: None }, pattern))
    }

    /// A stock rule's code, and its text with that of the definitions that it calls.
    fn read_whole(&self) -> Option<Result<(Code, impl FnOnce() -> Result<String>)>> {
        let (source, start, library) = self.stock?;
        let read = || {
            let mut lexer = Lexer::at(source, start);
            let mut scope = Scope::new(source, Context::of(library));
            let keyword = lexer.name("a rule")?;
            let (_, pattern) = Self::read_head(&mut lexer, keyword, &mut scope)?;
            let code = read_code(&mut lexer, &mut scope, pattern)?;
            let text = move || {
                let own = Ok(&source.text()[start..lexer.span.end]);
                // Each comes before its callers, so that the whole can be read as a program.
                let called = scope.called.iter().rev().unique_by(|it| it.name());
                let parts: Vec<_> = called.map(|it| it.text()).chain([own]).try_collect()?;
                Ok(parts.join("\n\n"))
            };
            Ok((code, text))
        };
        Some(read())
    }

    #[inline]
    fn code(&self) -> &Code {
        self.code.get_or_init(|| {
            let whole = self.read_whole().expect("any other rule was read at once");
            whole.unwrap_or_else(|error| panic!("built-in {error}")).0
        })
    }
}

/// Reads what stands before the colon. Also says whether that has `casting`.
fn read_header(lexer: &mut Lexer, keyword: &str) -> Result<(RuleSpec, bool)> {
    let (doc, name) = (lexer.comment_above(), lexer.name("the rule's name")?);
    lexer.skip_line_ends();
    let description = match lexer.peek()? {
        Token::Quoted(_) => lexer.name("a description")?,
        _ => name,
    };
    lexer.skip_line_ends();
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
    let spec = RuleSpec::new(name.to_owned(), Operand::any()).documented(doc);
    let (mut spec, mut casts) = (spec.described(description.to_owned()).with_role(role), false);
    let words = ["class", "narrowing", "no-equivalence", "substituting", "pruning", "casting"];
    while let Some(word) = lexer.eat_one_of(&words) {
        casts |= word == "casting";
        spec = match word {
            "class" => spec.in_class(lexer.name("a class")?.to_owned()),
            "narrowing" => spec.with_meaning(Meaning::Narrowing),
            "no-equivalence" => spec.with_meaning(Meaning::NoEquivalence),
            "substituting" => spec.substituting(),
            "pruning" => spec.pruning(),
            _ => spec,
        };
    }
    lexer.mark(':').map(|()| (spec, casts))
}

fn read_code<'s>(lexer: &mut Lexer<'s>, scope: &mut Scope<'s>, pattern: Pattern) -> Result<Code> {
    let syntax = Syntax::read(lexer)?;
    let Some((results, condition)) = syntax.outcomes.first() else {
        let token = lexer.take_across_lines()?;
        return Err(lexer.expected("`=>`, `if`, `unless` or `let`", token));
    };
    let Some(("rust", [name, settings @ ..])) = results[0].as_call() else {
        let (body, _) = scope.body(&syntax, Some(Sort::Plan), true)?;
        let shortcut = Shortcut::of(&pattern, &body);
        return Ok(Code::Text(pattern, body, shortcut));
    };
    if syntax.has_guards() || syntax.outcomes.len() + results.len() > 2 || condition.is_some() {
        let message = "a rule that ends in a Rust function has no guard and no other result";
        return Err(scope.error(&results[0], message));
    }
    let (all, word) = (scope.context.library.algorithms, name.word().unwrap_or_default());
    let algorithm = all.iter().find(|it| it.0 == word).ok_or_else(|| {
        let error = scope.error(name, "no stock rule ends in a function of this name");
        let advice = "hand a rule of your own to `ProgramReader::rule`";
        error.with_help(advice).suggest(word, all.iter().map(|it| it.0))
    })?;
    let setting = |pair: &[Sexp]| match (&pair[0].form, pair.get(1).and_then(Sexp::word)) {
        (&Form::Keyword(name), Some(word)) if let Ok(is_on) = word.parse() => {
            Ok((name.into(), is_on))
        }
        _ => Err(scope.misused(&pair[0], ":setting true")),
    };
    let settings: Arc<[_]> = settings.chunks(2).map(setting).try_collect()?;
    Ok(Code::Rust(*algorithm, (!settings.is_empty()).then_some(settings)))
}

impl Rule for Rewrite {
    fn spec(&self) -> &RuleSpec {
        &self.spec
    }

    fn text(&self) -> Option<String> {
        self.read_whole()?.and_then(|(_, text)| text()).ok()
    }

    fn generic_matches(&self) -> Option<Result<GenericMatches, String>> {
        let Code::Text(pattern, body, _) = self.code() else { return None };
        Some(GenericMatches::of(pattern, body))
    }

    fn apply(&self, graph: &mut Graph, call: &mut Call) {
        match self.code() {
            Code::Text(_, _, Some(first))
                if call.waiver.is_none() && first.declines(graph, call) => {}
            Code::Text(pattern, body, _) => {
                let checks = self.stock.is_none() || call.waiver.is_some();
                Evaluation::new(graph, call, self.spec.name(), checks).run(pattern, body);
            }
            Code::Rust((_, function), settings) => {
                call.declared_settings.clone_from(settings);
                let result = function(graph, call);
                call.results.extend(result);
            }
        }
        if self.casts && !call.results.is_empty() {
            let results = std::mem::take(&mut call.results).into_iter();
            call.results = results.filter_map(|it| with_matched_types(graph, call, it)).collect();
        }
    }
}

/// Aggregate calls have their types inferred anew when they are rebuilt, and where these come out
/// differently Calcite throws.
fn with_matched_types(graph: &mut Graph, call: &mut Call, result: Rel) -> Option<Rel> {
    if graph.row_index(result) == graph.row_index(call[0]) {
        return Some(result);
    }
    let (wanted, found) = (graph.types(call[0]).clone(), graph.types(result));
    let castable = |(a, b): (&Type, &Type)| a == b || !a.kind.is_unknown() && !b.kind.is_unknown();
    call.require(
        wanted.len() == found.len() && wanted.iter().zip(found).all(castable),
        "the result can be given the same column types",
    )?;
    Some(Builder::on(graph, result).convert(&wanted, None).build())
}

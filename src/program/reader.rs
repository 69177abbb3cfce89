//! Reading program text, which `notes/programs.md` describes.

use super::java_rule::is_stock;
use super::variant::Recipe;
use super::words::{OPTIONS, ORDERS, SWITCH, VERSIONS, at_end_of_item, number};
use super::{Program, ProgramBuilder, built_in, external};
use crate::passes::PlanPass;
use crate::plan::{BuilderOptions, Class, Convention, Kind, Settings, Switch};
use crate::rule::text::lexer::{Lexer, MAX_NESTING, Token};
use crate::rule::text::{Context, Definition, read_rewrite};
use crate::rule::{Helpers, RuleSpec, SharedRule};
use crate::util::IndexMap;
use crate::{Result, Source, stock};

/// Includes multiply, so a few small files could otherwise stand for an endless program.
const MAX_INCLUDES: usize = 1_000;

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "calcite", "option", "set", "include", "operator", "rewrite", "converter", "common", "variant",
    "extern", "register", "request", "order", "limit", "rule", "rules", "class", "lookup",
    "converters", "common_subexpressions", "group", "subprogram", "repeat", "stage", "decorrelate",
    "trim", "define",
];

type Loader<'a> = dyn Fn(&str, &Source) -> Result<Option<Source>> + 'a;

/// Reads program text. [`Program::parse`] does so with the defaults.
#[derive(Default)]
pub struct ProgramReader<'a> {
    helpers: Helpers,
    rules: Vec<SharedRule>,
    classes: Vec<Class>,
    loader: Option<Box<Loader<'a>>>,
    externs: Option<Box<dyn Fn(RuleSpec) -> SharedRule + 'a>>,
}

impl<'a> ProgramReader<'a> {
    /// A reader that knows the stock rules, the built-in helpers and the built-in programs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the helpers that rewrites may call.
    #[must_use]
    pub fn helpers(self, helpers: Helpers) -> Self {
        Self { helpers, ..self }
    }

    /// Lets programs name a rule that is written in Rust.
    #[must_use]
    pub fn rule(mut self, rule: SharedRule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Lets rewrites name an operator class that is defined in Rust.
    #[must_use]
    pub fn class(mut self, class: Class) -> Self {
        self.classes.push(class);
        self
    }

    /// Sets how `include` finds a text, given its name and the text that includes it.
    /// Where `loader` gives `None`, a built-in of that name is looked for.
    #[must_use]
    pub fn includes(self, loader: impl Fn(&str, &Source) -> Result<Option<Source>> + 'a) -> Self {
        Self { loader: Some(Box::new(loader)), ..self }
    }

    /// Gives a body to each `extern` that has operands, so that results are exact.
    #[must_use]
    pub fn externs(self, body: impl Fn(RuleSpec) -> SharedRule + 'a) -> Self {
        Self { externs: Some(Box::new(body)), ..self }
    }

    /// Reads a program.
    pub fn read(&self, source: impl Into<Source>) -> Result<Program> {
        let mut reading = Reading {
            reader: self,
            rules: self.rules.iter().map(|r| (r.spec().name().to_owned(), r.clone())).collect(),
            classes: self.classes.clone(),
            definitions: Vec::new(),
            stand_ins: Vec::new(),
            settings: Settings::default(),
            recipes: IndexMap::default(),
            open_files: Vec::new(),
            files_read: Vec::new(),
            depth: 0,
            declarations: String::new(),
            text: String::new(),
            copied: 0,
        };
        let mut builder = Program::builder();
        reading.file(&source.into(), &mut builder)?;
        let Reading { recipes, classes, settings, declarations, text, rules, stand_ins, .. } =
            reading;
        let defined = rules.into_values().collect();
        Ok(Program {
            recipes,
            classes,
            settings,
            defined,
            stand_ins,
            declarations,
            text: Some(text),
            ..builder.build()?
        })
    }
}

/// What a text has declared so far.
struct Reading<'r> {
    reader: &'r ProgramReader<'r>,
    rules: IndexMap<String, SharedRule>,
    classes: Vec<Class>,
    definitions: Vec<Definition>,
    stand_ins: Vec<String>,
    settings: Settings,
    recipes: IndexMap<String, Recipe>,
    open_files: Vec<Source>,
    files_read: Vec<Source>,
    depth: usize,
    declarations: String,
    /// The text so far with its includes expanded, and how much of the open file is in it.
    text: String,
    copied: usize,
}

impl Reading<'_> {
    fn file(&mut self, source: &Source, builder: &mut ProgramBuilder) -> Result<()> {
        let mut lexer = Lexer::new(source);
        self.open_files.push(source.clone());
        if self.items(&mut lexer, builder)? != Token::End {
            return Err(lexer.error("this `}` closes nothing"));
        }
        self.text += &source.text()[self.copied..];
        self.files_read.extend(self.open_files.pop());
        Ok(())
    }

    /// Reads items up to a `}` or the end of the text, and returns which it was.
    fn items<'s>(
        &mut self,
        lexer: &mut Lexer<'s>,
        builder: &mut ProgramBuilder,
    ) -> Result<Token<'s>> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(
                lexer.error(format!("blocks and includes nest more than {MAX_NESTING} deep"))
            );
        }
        loop {
            let word = match lexer.take_across_lines()? {
                Token::Word(word) => word,
                end @ (Token::End | Token::Mark('}')) => {
                    self.depth -= 1;
                    return Ok(end);
                }
                other => return Err(lexer.expected("an instruction", other)),
            };
            let Some(keyword) = KEYWORDS.iter().find(|keyword| keyword.eq_ignore_ascii_case(word))
            else {
                let error = lexer.error(format!("unknown instruction `{word}`"));
                return Err(match self.rule_named(word) {
                    Ok(_) => error.with_help(format!("to run this rule, write `rule {word}`")),
                    Err(_) => error.suggest(word, KEYWORDS.iter().copied()),
                });
            };
            builder.place = Some(lexer.source.place(lexer.span.clone()));
            self.item(keyword, lexer, builder)?;
            builder.error.take().map_or(Ok(()), Err)?;
            if !at_end_of_item(lexer)? {
                let token = lexer.take()?;
                return Err(lexer.expected("the end of the line", token));
            }
        }
    }

    fn item(
        &mut self,
        keyword: &'static str,
        lexer: &mut Lexer,
        builder: &mut ProgramBuilder,
    ) -> Result<()> {
        match keyword {
            "include" => return self.include(lexer, builder),
            "operator" | "set" | "variant" | "rewrite" | "converter" | "common" | "define" => {
                return self.declaration(keyword, lexer);
            }
            "calcite" => builder.version(lexer.choice("a version of Calcite", VERSIONS)?),
            "option" => builder.option(lexer.choice("an option", OPTIONS)?),
            "request" => builder.request(Convention::named(lexer.name("a convention")?)),
            "extern" if external::has_operands(lexer)? => return self.declaration(keyword, lexer),
            "extern" => builder.add_extern(lexer.name("the name of a rule")?),
            "register" => {
                self.rule_list(lexer)?.into_iter().fold(builder, ProgramBuilder::register)
            }
            "order" => builder.add_match_order(lexer.choice("a match order", ORDERS)?),
            "limit" if lexer.eat("none") => builder.add_match_limit(None),
            "limit" => builder.add_match_limit(number::<i64>(lexer, "a whole number or `none`")?),
            "rule" => {
                let rule = self.rule(lexer)?;
                if !at_end_of_item(lexer)? {
                    lexer.take()?;
                    let error = lexer.error("`rule` takes one rule");
                    return Err(error.with_help("write `rules` to run several together"));
                }
                builder.add_rule_instance(rule)
            }
            "rules" => builder.add_rule_collection(self.rule_list(lexer)?),
            "class" => builder.add_rule_class(lexer.name("a class of rules")?),
            "lookup" => builder.add_rule_by_description(lexer.name("a description")?),
            "converters" => {
                let kinds = [("guaranteed", true), ("optional", false)];
                builder.add_converters(lexer.choice("the kind of converters", &kinds)?)
            }
            "common_subexpressions" => builder.add_common_rel_sub_expr_instruction(),
            "decorrelate" if at_end_of_item(lexer)? => builder.add_pass(PlanPass::Decorrelate),
            "decorrelate" => {
                let kinds = [("top_down", PlanPass::DecorrelateTopDown)];
                builder.add_pass(lexer.choice("a decorrelator", &kinds)?)
            }
            "trim" => builder.add_pass(PlanPass::Trim),
            "group" => {
                builder.add_group_begin().error.take().map_or(Ok(()), Err)?;
                self.block(lexer, builder)?;
                builder.add_group_end()
            }
            "subprogram" => builder.add_subprogram(self.nested(lexer)?),
            "repeat" => {
                let counted = matches!(lexer.peek()?, Token::Word(_));
                let rounds = counted.then(|| number(lexer, "a number of rounds")).transpose()?;
                builder.add_repeat(self.nested(lexer)?, rounds)
            }
            _ => {
                if matches!(lexer.peek()?, Token::Word(_) | Token::Quoted(_)) {
                    lexer.name("the stage's name")?;
                }
                builder.add_stage(self.nested(lexer)?)
            }
        };
        Ok(())
    }

    fn declaration(&mut self, keyword: &'static str, lexer: &mut Lexer) -> Result<()> {
        let start = lexer.span.start;
        match keyword {
            "operator" => self.operator(lexer)?,
            "set" => self.setting(lexer)?,
            "define" => self.define(lexer)?,
            _ => self.definition(keyword, lexer)?,
        }
        if keyword == "set" || !self.is_rereading() {
            self.declarations.extend([&lexer.source.text()[start..lexer.span.end], "\n"]);
        }
        Ok(())
    }

    fn block(&mut self, lexer: &mut Lexer, builder: &mut ProgramBuilder) -> Result<()> {
        lexer.mark('{')?;
        let unclosed = lexer.error("this `{` is never closed");
        if self.items(lexer, builder)? == Token::End { Err(unclosed) } else { Ok(()) }
    }

    fn nested(&mut self, lexer: &mut Lexer) -> Result<Program> {
        let mut builder = Program::builder();
        self.block(lexer, &mut builder)?;
        builder.build()
    }

    fn include(&mut self, lexer: &mut Lexer, builder: &mut ProgramBuilder) -> Result<()> {
        self.text += &lexer.source.text()[self.copied..lexer.span.start];
        let name = lexer.name("a file or the name of a built-in program")?;
        let here = lexer.source.place(lexer.span.clone());
        let loaded = self.reader.loader.as_ref().map_or(Ok(None), |load| load(name, lexer.source));
        let source = (loaded.map_err(|error| error.at(here))?).or_else(|| built_in::source(name));
        let Some(source) = source else {
            let error = lexer.error(format!("there is no file or built-in program `{name}`"));
            return Err(error.suggest(name, built_in::names()));
        };
        if self.open_files.contains(&source) {
            return Err(lexer.error(format!("`{name}` includes itself")));
        } else if self.files_read.len() >= MAX_INCLUDES {
            return Err(lexer.error(format!("a program can have at most {MAX_INCLUDES} includes")));
        }
        self.copied = 0;
        self.file(&source, builder)?;
        self.text.push('\n');
        self.copied = lexer.span.end;
        Ok(())
    }

    /// Whether the text being read has been included before, so that it repeats its declarations.
    fn is_rereading(&self) -> bool {
        self.open_files.last().is_some_and(|source| self.files_read.contains(source))
    }

    /// `operator j 2` or `operator HiveFilter is filter`, then its properties.
    fn operator(&mut self, lexer: &mut Lexer) -> Result<()> {
        let name = lexer.name("the operator's name")?;
        let repeated = lexer.error(format!("the operator `{name}` is declared twice"));
        let mut class = if lexer.eat("is") {
            let kinds = Kind::STOCK.iter().map(|&kind| (kind.word(), Some(kind)));
            let kinds: Vec<_> = kinds.chain([("identity", None)]).collect();
            let kind = lexer.choice("a kind of operator", &kinds)?;
            kind.map_or_else(|| Class::identity(name), |kind| Class::new(name, kind))
        } else {
            Class::declared(name, number(lexer, "the number of inputs, or `is` and a kind")?)
        };
        while !at_end_of_item(lexer)? {
            let properties = ["convention", "converter", "ignoring"].map(|word| (word, word));
            match lexer.choice("a property", &properties)? {
                "convention" => {
                    class = class.with_convention(Convention::named(lexer.name("a convention")?))
                }
                "converter" => class = class.converter(),
                _ => loop {
                    class = class.ignoring(lexer.name("an attribute")?);
                    if at_end_of_item(lexer)? {
                        break;
                    }
                },
            }
        }
        match self.classes.iter().any(|other| other.name() == name) {
            true if !self.is_rereading() => return Err(repeated),
            true => {}
            false => self.classes.push(class),
        }
        Ok(())
    }

    fn setting(&mut self, lexer: &mut Lexer) -> Result<()> {
        let names = ["decimal_precision", "decimal_scale", "charset", "bloat"];
        let digits = |lexer: &mut Lexer| match number(lexer, "a number of digits")? {
            digits @ 0..=10_000 => Ok(digits),
            _ => Err(lexer.error("the number of digits must be from 0 to 10000")),
        };
        let Settings { types, builder, .. } = &mut self.settings;
        match setting_name(lexer, &names)? {
            (_, Some(switch)) => *switch(builder) = lexer.choice("a switch", SWITCH)?,
            ("decimal_precision", _) => types.max_decimal_precision = digits(lexer)?,
            ("decimal_scale", _) => types.max_decimal_scale = digits(lexer)?,
            ("charset", _) => types.charset = lexer.name("a character set")?.into(),
            _ => builder.bloat = number(lexer, "a whole number")?,
        }
        Ok(())
    }

    fn define(&mut self, lexer: &mut Lexer) -> Result<()> {
        let at_keyword = lexer.clone();
        let definition = Definition::read(lexer)?;
        match self.definitions.iter().any(|earlier| earlier.name() == definition.name()) {
            true if self.is_rereading() => Ok(()),
            true => Err(at_keyword.error(format!("`{}` is defined twice", definition.name()))),
            false => {
                self.definitions.push(definition);
                Ok(())
            }
        }
    }

    fn definition(&mut self, keyword: &'static str, lexer: &mut Lexer) -> Result<()> {
        let mut at_name = lexer.clone();
        let name = at_name.name("the rule's name")?;
        let rule = match keyword {
            "variant" => self.variant(lexer)?,
            "extern" => {
                let body = self.reader.externs.as_deref();
                self.stand_ins.extend(body.is_none().then(|| name.to_owned()));
                body.unwrap_or(&external::stand_in)(external::read(lexer, &self.classes)?)
            }
            _ => {
                let (helpers, library) = (Some(&self.reader.helpers), &stock::LIBRARY);
                let (classes, definitions) = (&self.classes, &self.definitions);
                read_rewrite(
                    lexer,
                    keyword,
                    Context { helpers, classes, definitions, later: &[], library },
                )?
            }
        };
        match self.rules.contains_key(name) {
            true if !self.is_rereading() => {
                Err(at_name.error(format!("`{name}` is defined twice")))
            }
            true => Ok(()),
            false => Ok(_ = self.rules.insert(name.to_owned(), rule)),
        }
    }

    fn variant(&mut self, lexer: &mut Lexer) -> Result<SharedRule> {
        let name = lexer.name("the rule's name")?;
        lexer.choice("`of`", &[("of", ())])?;
        let original = self.rule(lexer)?;
        let inherited =
            self.recipes.get(original.spec().name()).filter(|_| !is_stock(&original)).cloned();
        let mut recipe = inherited.unwrap_or_else(|| Recipe::of(original));
        recipe.read(lexer, &self.classes)?;
        let rule = recipe.rule(name)?;
        self.recipes.insert(name.to_owned(), recipe);
        Ok(rule)
    }

    fn rule_list(&self, lexer: &mut Lexer) -> Result<Vec<SharedRule>> {
        let mut rules = vec![self.rule(lexer)?];
        while !at_end_of_item(lexer)? {
            rules.push(self.rule(lexer)?);
        }
        Ok(rules)
    }

    fn rule(&self, lexer: &mut Lexer) -> Result<SharedRule> {
        let name = lexer.name("the name of a rule")?;
        self.rule_named(name).map_err(|error| error.at(lexer.source.place(lexer.span.clone())))
    }

    /// The program's own rules come before the stock ones.
    fn rule_named(&self, name: &str) -> Result<SharedRule> {
        let own = self.rules.get(name).cloned();
        own.map_or_else(|| stock::find(name), Ok)
            .map_err(|error| error.suggest(name, self.rules.keys().map(String::as_str)))
    }
}

/// Reads one of `names`, or the name of one of the builder's switches.
fn setting_name(
    lexer: &mut Lexer,
    names: &[&'static str],
) -> Result<(&'static str, Option<Switch>)> {
    let switches = BuilderOptions::SWITCHES.map(|(name, switch)| (name, Some(switch)));
    let settings = names.iter().map(|&name| (name, None)).chain(switches);
    lexer.choice("a setting", &settings.map(|setting| (setting.0, setting)).collect::<Vec<_>>())
}

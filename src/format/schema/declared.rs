//! A type as a column or a function declares it, and the domains and enumerations that it may name.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::tokenizer::Token;

use super::column::{at_type_end, read_collation};
use super::constraint::{Constraint, Rule, read_check};
use super::snippet::Snippet;
use super::tokens::{Tokens, Word};
use super::types::Types;
use crate::Result;
use crate::plan::{Dialect, TEXT, Type, TypeDetail, TypeKind, is_default_schema};

#[derive(Clone)]
pub(super) struct Declared {
    /// What Calcite makes of it, as NOT NULL.
    pub calcite: Type,
    /// Its text, without a collation.
    pub written: String,
    /// The definition that it names, and whether it is that type itself and not an array of it.
    pub defined: Option<(usize, bool)>,
    /// The labels of an enumeration that is written in place.
    pub labels: Option<Vec<String>>,
    pub collation: Option<String>,
}

/// A type from CREATE TYPE or CREATE DOMAIN.
pub(super) struct Definition {
    pub name: Vec<Word>,
    pub base: Declared,
    /// A domain's checks, which call its value `VALUE`.
    pub checks: Vec<Constraint>,
    pub not_null: bool,
    /// For a type that is neither a domain nor an enumeration, the text after its name.
    pub body: Option<String>,
    pub is_dropped: bool,
}

impl Declared {
    /// The type of a column that names none.
    pub fn absent() -> Self {
        Self::new(Type::new(TypeKind::Any), String::new())
    }

    fn new(calcite: Type, written: String) -> Self {
        Self { calcite, written, defined: None, labels: None, collation: None }
    }

    /// Reads a collation, or a character set that implies one, if it comes next.
    pub fn read_text_property(&mut self, tokens: &mut Tokens) -> Result<bool> {
        if tokens.take("BINARY") {
            let set = self.collation.as_ref().and_then(|name| name.split('_').next());
            self.collation = Some(format!("{}_bin", set.unwrap_or("utf8mb4")));
            return Ok(true);
        }
        read_text_property(tokens, &mut self.collation)
    }
}

/// Sets `collation` from a COLLATE or a CHARACTER SET, if one comes next.
pub(super) fn read_text_property(
    tokens: &mut Tokens,
    collation: &mut Option<String>,
) -> Result<bool> {
    if tokens.take("COLLATE") {
        *collation = Some(read_collation(tokens)?);
    } else if tokens.take_any(&["CHARACTER SET", "CHARSET"]) {
        let set = read_collation(tokens)?;
        *collation = Some(match &*set {
            "binary" => set,
            "latin1" => "latin1_swedish_ci".into(),
            _ => set + "_general_ci",
        });
    } else {
        return Ok(false);
    }
    Ok(true)
}

impl Definition {
    /// Its name as a cast spells it.
    pub fn spelling(&self, dialect: Dialect) -> String {
        self.name.iter().map(|part| dialect.quoted_if_needed(&part.text)).join(".")
    }
}

impl Types {
    pub fn read_declared(&mut self, tokens: &mut Tokens) -> Result<Declared> {
        let start = tokens.position;
        let name = tokens.qualified_name().unwrap_or_default();
        let (name_end, has_labels) = (tokens.position, tokens.at_list());
        let is_enumeration = has_labels && name.iter().exactly_one().is_ok_and(is_enum);
        let labels = is_enumeration.then(|| tokens.list(Tokens::string).ok()).flatten();
        tokens.position = start;
        let calcite = match tokens.dialect {
            Dialect::Sqlite => self.read_any_words(tokens),
            _ => self.read(tokens)?,
        };
        let written = tokens.snippet_since(start).folded().to_string();
        let defined = self.find(&name).map(|index| (index, tokens.position == name_end));
        let labels = labels.filter(|_| written.ends_with(')'));
        Ok(Declared { defined, labels, ..Declared::new(calcite, written) })
    }

    /// SQLite takes any words for a type.
    fn read_any_words(&mut self, tokens: &mut Tokens) -> Type {
        let start = tokens.position;
        let known = self.read(tokens).ok().filter(|_| at_type_end(tokens));
        known.unwrap_or_else(|| {
            tokens.position = start;
            while !at_type_end(tokens) {
                tokens.skip();
            }
            Dialect::Sqlite.declared_type(tokens.text_since(start), &mut self.table)
        })
    }

    /// The definition that `name` means. One in the default schema comes first.
    pub fn find(&self, name: &[Word]) -> Option<usize> {
        let namesakes = self.by_name.get(&name.last()?.text.to_lowercase())?.iter().copied();
        let own = |index: usize| &self.definitions[index].name;
        let fits = |&index: &usize| {
            !self.definitions[index].is_dropped
                && own(index).iter().rev().zip(name.iter().rev()).all(|(a, b)| a.is(&b.text))
        };
        let is_elsewhere = |&index: &usize| {
            let schema = own(index).iter().rev().nth(1);
            schema.is_some_and(|schema| !is_default_schema(&schema.text))
        };
        namesakes.rev().filter(fits).min_by_key(is_elsewhere)
    }

    /// Reads what follows CREATE TYPE or CREATE DOMAIN.
    pub fn define(&mut self, tokens: &mut Tokens, is_domain: bool) -> Result<()> {
        tokens.take("IF NOT EXISTS");
        let name = tokens.qualified_name()?;
        let (start, last) = (tokens.position, name[name.len() - 1].text.clone());
        tokens.take("AS");
        let is_alias = tokens.dialect == Dialect::DuckDb && !tokens.at_any(&["STRUCT", "UNION"]);
        let (base, body) = if is_domain || is_alias || tokens.at("ENUM") || tokens.take("FROM") {
            (self.read_declared(tokens)?, None)
        } else {
            tokens.skip_statement();
            let body = tokens.snippet_since(start).to_string();
            (Declared::new(self.opaque(last.clone()), String::new()), Some(body))
        };
        let mut definition =
            Definition { name, base, checks: Vec::new(), not_null: false, body, is_dropped: false };
        while !tokens.at_statement_end() {
            if !definition.base.read_text_property(tokens)? && !definition.read_rule(tokens)? {
                tokens.skip();
            }
        }
        self.by_name.entry(last.to_lowercase()).or_default().push(self.definitions.len());
        self.definitions.push(definition);
        Ok(())
    }

    /// Reads what follows ALTER TYPE or ALTER DOMAIN, and says whether it matters.
    pub fn alter(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let Some(index) = self.find(&tokens.qualified_name()?) else { return Ok(false) };
        let (definition, span) = (&mut self.definitions[index], tokens.span());
        let position = |tokens: &mut Tokens, labels: &[String]| {
            let (span, label) = (tokens.span(), tokens.string()?);
            let found = labels.iter().position(|own| *own == label);
            found.ok_or_else(|| tokens.error(&span, format!("the type has no label `{label}`")))
        };
        if let Some(labels) = &mut definition.base.labels
            && tokens.take_any(&["ADD VALUE IF NOT EXISTS", "ADD VALUE"])
        {
            let (label, is_after) = (tokens.string()?, tokens.at("AFTER"));
            let at = match tokens.take_any(&["BEFORE", "AFTER"]) {
                true => position(tokens, labels)? + usize::from(is_after),
                false => labels.len(),
            };
            if !labels.contains(&label) {
                labels.insert(at, label);
            }
        } else if let Some(labels) = &mut definition.base.labels
            && tokens.take("RENAME VALUE")
        {
            let at = position(tokens, labels)?;
            tokens.expect_phrase("TO")?;
            labels[at] = tokens.string()?;
        } else if tokens.take("RENAME TO") {
            let name = tokens.name()?;
            self.by_name.entry(name.text.to_lowercase()).or_default().push(index);
            definition.name.pop();
            definition.name.push(name);
        } else if tokens.take("SET SCHEMA") {
            definition.name.splice(..definition.name.len() - 1, [tokens.name()?]);
        } else if tokens.take("DROP NOT NULL") {
            definition.not_null = false;
        } else if tokens.take_any(&["DROP CONSTRAINT IF EXISTS", "DROP CONSTRAINT"]) {
            let name = tokens.name()?;
            let is_meant = |check: &Constraint| check.name.iter().any(|own| own.is(&name.text));
            definition.checks.retain(|check| !is_meant(check));
        } else if tokens.at_any(&["OWNER TO", "SET DEFAULT", "DROP DEFAULT", "VALIDATE"]) {
            return Ok(false);
        } else if !(tokens.take_any(&["ADD", "SET"]) && definition.read_rule(tokens)?) {
            return Err(tokens.cannot_follow(&span, "this change of a type"));
        }
        tokens.skip_statement();
        Ok(true)
    }

    /// The domains that `ty` is one of, outermost first.
    pub fn domains<'t>(&'t self, ty: &Declared) -> impl Iterator<Item = &'t Definition> + use<'t> {
        let named = |ty: &Declared| match ty.defined {
            Some((index, true)) => Some(&self.definitions[index]),
            _ => None,
        };
        std::iter::successors(named(ty), move |outer| named(&outer.base))
    }

    /// `ty` with each domain replaced by what it is made of, and with the names of today.
    pub fn flattened(&self, ty: &Declared, dialect: Dialect) -> Declared {
        let mut flat = ty.clone();
        if let Some((index, false)) = ty.defined {
            flat.written = self.definitions[index].spelling(dialect) + "[]";
        }
        for definition in self.domains(ty) {
            let collation = flat.collation.or(definition.base.collation.clone());
            if definition.body.is_some() || definition.base.labels.is_some() {
                let (written, labels) =
                    (definition.spelling(dialect), definition.base.labels.clone());
                return Declared { written, labels, collation, ..flat };
            }
            flat = Declared { collation, ..definition.base.clone() };
        }
        flat
    }

    /// The engine's NOT NULL type.
    pub fn engine_type(&mut self, ty: &Declared, dialect: Dialect) -> Type {
        let Declared { written, defined, labels, collation, .. } = self.flattened(ty, dialect);
        if let Some(labels) = labels {
            let name = if defined.is_some() { &*written } else { "" };
            let labels = labels.into_iter().map(Arc::from).collect();
            return self.table.with_detail(TEXT, TypeDetail::Enumeration(name.into(), labels));
        } else if dialect == Dialect::Postgres && written.rsplit('.').next() == Some("citext") {
            return self.table.with_detail(TEXT, TypeDetail::Collation("citext".into()));
        }
        let is_default = |name: &String| match dialect {
            Dialect::Postgres => name == "\"default\"",
            Dialect::MySql => name.is_empty() || self.default_collation.as_ref() == Some(name),
            _ => name == "binary",
        };
        let collation = collation.filter(|name| !is_default(name));
        let engine = match defined {
            Some(_) => self.table.with_detail(Type::new(TypeKind::Unknown), spelling(&written)),
            None => dialect.declared_type(&written, &mut self.table),
        };
        match collation {
            Some(name) if engine.kind.is_character() => {
                self.table.with_detail(engine, TypeDetail::Collation(name.into()))
            }
            // A column of SQLite that has no text affinity may still hold text.
            Some(name) if engine.kind.is_unknown() && dialect == Dialect::Sqlite => {
                self.table.with_detail(engine, spelling(&format!("{written} collate {name}")))
            }
            _ => engine,
        }
    }

    /// The statements that an empty database needs before a column can have type `ty`.
    pub fn prerequisites(&self, ty: &Declared, dialect: Dialect) -> Vec<String> {
        let flat = self.flattened(ty, dialect);
        let mut statements = Vec::new();
        if let Some((index, _)) = flat.defined {
            let definition = &self.definitions[index];
            let name = definition.spelling(dialect);
            let label = |label: &String| format!("'{}'", label.replace('\'', "''"));
            statements.extend(schema_statement(&definition.name, dialect));
            statements.push(match (&definition.body, &definition.base.labels) {
                (Some(body), _) => format!("CREATE TYPE {name} {body}"),
                (_, Some(labels)) => {
                    format!("CREATE TYPE {name} AS ENUM ({})", labels.iter().map(label).join(", "))
                }
                _ => {
                    let noun = if dialect == Dialect::DuckDb { "TYPE" } else { "DOMAIN" };
                    format!("CREATE {noun} {name} AS {}", definition.base.written)
                }
            });
        }
        let bare = |name: &str| name.split(['(', '[']).next()?.rsplit('.').next().map(String::from);
        for name in [Some(&flat.written), flat.collation.as_ref()].into_iter().flatten() {
            let name = bare(name).unwrap_or_default();
            statements
                .extend(self.creations.get(name.trim_matches('"')).into_iter().flatten().cloned());
        }
        statements
    }
}

fn is_enum(word: &Word) -> bool {
    word.text.eq_ignore_ascii_case("ENUM")
}

fn spelling(text: &str) -> TypeDetail {
    TypeDetail::Spelling(text.into())
}

/// The statement that makes the schema of the object called `name`, if an empty database lacks it.
pub(super) fn schema_statement(name: &[Word], dialect: Dialect) -> Option<String> {
    let schema = &name.iter().rev().nth(1)?.text;
    let is_there = is_default_schema(schema) || schema == "pg_catalog";
    (!is_there).then(|| format!("CREATE SCHEMA IF NOT EXISTS {}", dialect.quoted(schema)))
}

impl Definition {
    /// Reads a domain's NOT NULL or CHECK, if one comes next.
    fn read_rule(&mut self, tokens: &mut Tokens) -> Result<bool> {
        let name = tokens.take("CONSTRAINT").then(|| tokens.name()).transpose()?;
        if tokens.take("NOT NULL") {
            self.not_null = true;
        } else if tokens.at("CHECK") {
            let made_up = || {
                let text = format!("{}_check", self.name[self.name.len() - 1].text);
                Word { text, ..Word::default() }
            };
            let name = name.unwrap_or_else(made_up);
            let mut check = Constraint::new(Some(name), read_check(tokens)?);
            while check.read_attribute(tokens) {}
            self.checks.push(check);
        } else {
            return Ok(name.is_some());
        }
        Ok(true)
    }

    /// What it demands of the column called `column`.
    pub fn constraints(&self, column: &Word, dialect: Dialect) -> Vec<Constraint> {
        let value = Word { text: "VALUE".into(), ..Word::default() };
        let mut all = self.checks.clone();
        all.iter_mut().for_each(|check| check.rename_column(&value, column, dialect));
        if self.not_null {
            // An empty sub-query can still put NULL into such a column, so it stays nullable.
            let condition = Snippet::of_column(&column.text, dialect).within("(", " IS NOT NULL)");
            all.push(Constraint::new(None, Rule::Check { condition, is_inherited: true }));
        }
        all
    }
}

/// Reads what follows CREATE COLLATION or CREATE EXTENSION. Gives the name, and the statements
/// that make it.
pub(super) fn read_creation(tokens: &mut Tokens, noun: &str) -> Result<(String, Vec<String>)> {
    tokens.take("IF NOT EXISTS");
    let start = tokens.position;
    let mut name = tokens.qualified_name()?;
    while !tokens.at_statement_end() {
        if tokens.take("SCHEMA") && *tokens.peek(0) != Token::Eq {
            name.insert(0, tokens.name()?);
        } else {
            tokens.skip();
        }
    }
    let creation = format!("CREATE {noun} IF NOT EXISTS {}", tokens.snippet_since(start));
    let statements =
        schema_statement(&name, tokens.dialect).into_iter().chain([creation]).collect();
    Ok((name.pop().expect("a name has a part").text, statements))
}

//! Keys, foreign keys and checks, as they are written.

use sqlparser::tokenizer::Token;

use super::column::read_collation;
use super::snippet::Snippet;
use super::tokens::{Tokens, Word};
use crate::Result;
use crate::plan::Dialect;

#[derive(Clone)]
pub(super) struct Constraint {
    /// The name that was written or, once it is in a table, the one that the engine makes up.
    pub name: Option<Word>,
    pub rule: Rule,
    pub force: Force,
}

/// Which rows are known to obey a constraint.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Force {
    None,
    /// Rows from before a NOT VALID constraint may break it, as may those of a transaction that
    /// has deferred it.
    New,
    All,
}

#[derive(Clone)]
pub(super) enum Rule {
    Unique(Unique),
    Reference(Reference),
    Check {
        condition: Snippet,
        is_inherited: bool,
    },
    /// PostgreSQL's EXCLUDE, which forbids some pairs of rows.
    Exclusion(Snippet),
    /// An index that forbids nothing. Only its name matters.
    Index,
}

#[derive(Clone, Default)]
pub(super) struct Unique {
    pub parts: Vec<KeyPart>,
    pub is_primary: bool,
    /// Whether it is from CREATE INDEX.
    pub is_index: bool,
    pub nulls_are_equal: bool,
    /// The condition of a partial index.
    pub filter: Option<Snippet>,
}

#[derive(Clone)]
pub(super) enum KeyPart {
    Column { name: Word, collation: Option<String>, has_operator_class: bool },
    Expression(Snippet),
}

/// A foreign key, whose target may not be declared yet.
#[derive(Clone)]
pub(super) struct Reference {
    pub columns: Vec<Word>,
    pub table: Vec<Word>,
    /// The schema in which an unqualified target is looked for first.
    pub home: Option<String>,
    /// Empty for the primary key.
    pub referenced: Vec<Word>,
}

impl Unique {
    pub fn on(name: &Word, is_primary: bool) -> Self {
        let part =
            KeyPart::Column { name: name.clone(), collation: None, has_operator_class: false };
        Self { parts: vec![part], is_primary, ..Self::default() }
    }

    pub fn columns(&self) -> impl Iterator<Item = &Word> {
        self.parts.iter().filter_map(|part| match part {
            KeyPart::Column { name, .. } => Some(name),
            KeyPart::Expression(_) => None,
        })
    }

    pub fn read_nulls(&mut self, tokens: &mut Tokens) -> bool {
        self.nulls_are_equal |= tokens.at("NULLS NOT DISTINCT");
        tokens.take_any(&["NULLS NOT DISTINCT", "NULLS DISTINCT"])
    }
}

impl Constraint {
    pub fn new(name: Option<Word>, rule: Rule) -> Self {
        Self { name, rule, force: Force::All }
    }

    /// Reads a table's constraint or index, if one comes next and not a column.
    pub fn read(tokens: &mut Tokens) -> Result<Option<Self>> {
        let is_announced = tokens.take("CONSTRAINT");
        let is_named = is_announced && !tokens.at_any(&["PRIMARY", "UNIQUE", "FOREIGN", "CHECK"]);
        let mut name = is_named.then(|| tokens.name()).transpose()?;
        let is_primary = tokens.take("PRIMARY KEY");
        let rule = if is_primary || tokens.take_any(&["UNIQUE KEY", "UNIQUE INDEX", "UNIQUE"]) {
            let mut unique = Unique { is_primary, ..Unique::default() };
            unique.read_nulls(tokens);
            // MySQL knows the key by its index's name.
            name = read_index_name(tokens)?.or(name);
            unique.parts = read_key_parts(tokens)?;
            Rule::Unique(unique)
        } else if tokens.take("FOREIGN KEY") {
            name = name.or(read_index_name(tokens)?);
            let columns = tokens.list(Tokens::name)?;
            tokens.expect_phrase("REFERENCES")?;
            Rule::Reference(Reference::read(tokens, columns)?)
        } else if tokens.at("CHECK") && (is_announced || *tokens.peek(1) == Token::LParen) {
            read_check(tokens)?
        } else if at_index(tokens) && tokens.at("EXCLUDE") {
            Rule::Exclusion(tokens.snippet(Tokens::skip_item))
        } else if at_index(tokens) || is_announced && tokens.at("DEFAULT") {
            tokens.advance();
            tokens.take_any(&["KEY", "INDEX"]);
            name = name.or(read_index_name(tokens)?);
            Rule::Index
        } else if is_announced {
            return Err(tokens.expected("PRIMARY KEY, UNIQUE, FOREIGN KEY or CHECK"));
        } else {
            return Ok(None);
        };
        let mut constraint = Self::new(name, rule);
        constraint.read_rest(tokens);
        Ok(Some(constraint))
    }

    /// Reads to the end of the item.
    pub fn read_rest(&mut self, tokens: &mut Tokens) {
        while !tokens.at_item_end() {
            if !self.read_attribute(tokens) {
                tokens.skip();
            }
        }
    }

    /// Reads a phrase that says how far the constraint holds, if one comes next.
    pub fn read_attribute(&mut self, tokens: &mut Tokens) -> bool {
        let is_key = matches!(self.rule, Rule::Unique(_));
        if tokens.take_any(&["DEFERRABLE", "INITIALLY DEFERRED"]) {
            self.force = self.force.min(if is_key { Force::New } else { Force::All });
        } else if tokens.take_any(&["NOT VALID", "NOVALIDATE"]) {
            self.force = self.force.min(Force::New);
        } else if tokens.take("NOT ENFORCED") {
            // Flink can declare a key in no other way, and its planner relies on it.
            self.force = if is_key { self.force } else { Force::None };
        } else if tokens.take("DISABLE") {
            self.force = Force::None;
        } else if tokens.take("RELY") {
            self.force = Force::All;
            while tokens.take_any(&["DISABLE", "ENABLE", "NOVALIDATE"]) {}
        } else if let Rule::Check { is_inherited, .. } = &mut self.rule
            && tokens.take("NO INHERIT")
        {
            *is_inherited = false;
        } else if let Rule::Unique(unique) = &mut self.rule {
            if tokens.take("WHERE") {
                unique.filter = Some(tokens.snippet(Tokens::skip_item));
                return true;
            }
            return unique.read_nulls(tokens) || tokens.take_any(&WITHOUT_EFFECT);
        } else {
            return tokens.take_any(&WITHOUT_EFFECT);
        }
        true
    }

    pub fn mentions(&self, column: &Word) -> bool {
        match &self.rule {
            Rule::Unique(unique) => {
                let in_part = |part: &KeyPart| match part {
                    KeyPart::Column { name, .. } => name.is(&column.text),
                    KeyPart::Expression(expression) => expression.mentions(column),
                };
                unique.parts.iter().any(in_part)
                    || unique.filter.as_ref().is_some_and(|filter| filter.mentions(column))
            }
            Rule::Reference(key) => key.columns.iter().any(|own| own.is(&column.text)),
            Rule::Check { condition: text, .. } | Rule::Exclusion(text) => text.mentions(column),
            Rule::Index => false,
        }
    }

    pub fn rename_column(&mut self, old: &Word, new: &Word, dialect: Dialect) {
        let in_text = |text: &mut Snippet| text.rename(old, &new.text, dialect);
        match &mut self.rule {
            Rule::Unique(unique) => {
                for part in &mut unique.parts {
                    match part {
                        KeyPart::Column { name, .. } => rename([name], old, new),
                        KeyPart::Expression(expression) => in_text(expression),
                    }
                }
                unique.filter.iter_mut().for_each(in_text);
            }
            Rule::Reference(key) => rename(&mut key.columns, old, new),
            Rule::Check { condition: text, .. } | Rule::Exclusion(text) => in_text(text),
            Rule::Index => {}
        }
    }
}

const WITHOUT_EFFECT: [&str; 9] = [
    "NOT DEFERRABLE",
    "INITIALLY IMMEDIATE",
    "NOT FOR REPLICATION",
    "ENFORCED",
    "ENABLE",
    "VALIDATE",
    "NORELY",
    "CLUSTERED",
    "NONCLUSTERED",
];

pub(super) fn rename<'w>(names: impl IntoIterator<Item = &'w mut Word>, old: &Word, new: &Word) {
    names.into_iter().filter(|name| name.is(&old.text)).for_each(|name| *name = new.clone());
}

impl Reference {
    /// Reads what follows `REFERENCES`.
    pub fn read(tokens: &mut Tokens, columns: Vec<Word>) -> Result<Self> {
        let table = tokens.qualified_name()?;
        let referenced = if tokens.at_list() { tokens.list(Tokens::name)? } else { Vec::new() };
        Ok(Self { columns, table, home: None, referenced })
    }
}

/// `CHECK (condition)`
pub(super) fn read_check(tokens: &mut Tokens) -> Result<Rule> {
    tokens.advance();
    tokens.take("NOT FOR REPLICATION");
    if !tokens.at_list() {
        return Err(tokens.expected("`(`"));
    }
    Ok(Rule::Check { condition: tokens.snippet(Tokens::skip), is_inherited: true })
}

/// Whether an index comes next, rather than a column with such a name.
fn at_index(tokens: &Tokens) -> bool {
    let lists_at = |ahead| {
        *tokens.peek(ahead) == Token::LParen
            && matches!(tokens.peek(ahead + 1), Token::Word(_) | Token::LParen | Token::LBracket)
    };
    let is_word = |ahead: usize| matches!(tokens.peek(ahead), Token::Word(_));
    let is_column = ["CHECK", "DEFAULT", "AS", "REFERENCES"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(tokens.keyword(2)));
    tokens.at_any(&["KEY", "INDEX", "EXCLUDE", "FULLTEXT", "SPATIAL"])
        && !is_column
        && (1..=4).any(|ahead| {
            lists_at(ahead) && (1..ahead).all(is_word) && {
                ahead < 4 || tokens.keyword(2).eq_ignore_ascii_case("USING")
            }
        })
}

/// The name, if any, and the method that come before an index's columns.
fn read_index_name(tokens: &mut Tokens) -> Result<Option<Word>> {
    tokens.take_any(&["IF NOT EXISTS", "CLUSTERED", "NONCLUSTERED"]);
    let is_named = matches!(tokens.peek(0), Token::Word(_)) && !tokens.at("USING");
    let name = is_named.then(|| tokens.name()).transpose()?;
    if tokens.take("USING") {
        tokens.advance();
    }
    Ok(name)
}

/// `(a, b DESC, lower(c))`
pub(super) fn read_key_parts(tokens: &mut Tokens) -> Result<Vec<KeyPart>> {
    let start = tokens.span();
    let parts = tokens.list(read_key_part)?;
    if parts.is_empty() { Err(tokens.error(&start, "a key needs a column")) } else { Ok(parts) }
}

fn read_key_part(tokens: &mut Tokens) -> Result<KeyPart> {
    const ORDERS: [&str; 4] = ["ASC", "DESC", "NULLS", "AUTOINCREMENT"];
    let start = tokens.position;
    let mut part = None;
    if !tokens.at_any(&["CASE", "NOT"])
        && let Ok(name) = tokens.name()
    {
        let collation = tokens.take("COLLATE").then(|| read_collation(tokens)).transpose()?;
        let at_last = |tokens: &Tokens| tokens.at_item_end() || tokens.at_any(&ORDERS);
        let has_operator_class = tokens.dialect != Dialect::Sqlite
            && !at_last(tokens)
            && tokens.last_name().is_ok_and(|class| class.text.to_lowercase().ends_with("_ops"));
        let is_alone = has_operator_class || tokens.position == start + 1 || collation.is_some();
        part = match (tokens.peek(0), tokens.peek(1), tokens.peek(2)) {
            (Token::LParen, Token::Number(length, _), Token::RParen) => {
                let column = Snippet::of_column(&name.text, tokens.dialect);
                Some(KeyPart::Expression(column.within("SUBSTR(", &format!(", 1, {length})"))))
            }
            _ => (at_last(tokens) && (is_alone || tokens.text_since(start).ends_with(']')))
                .then_some(KeyPart::Column { name, collation, has_operator_class }),
        };
    }
    let part = part.unwrap_or_else(|| {
        tokens.position = start;
        KeyPart::Expression(tokens.snippet(|tokens| {
            while !tokens.at_item_end() && !tokens.at_any(&ORDERS) {
                tokens.skip();
            }
        }))
    });
    tokens.skip_item();
    Ok(part)
}

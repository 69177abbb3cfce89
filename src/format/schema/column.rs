//! A column's definition.

use sqlparser::tokenizer::Token;

use super::constraint::{Constraint, Force, Reference, Rule, Unique, read_check};
use super::declared::Declared;
use super::snippet::Snippet;
use super::tokens::{Tokens, Word};
use super::types::Types;
use crate::Result;
use crate::plan::{Dialect, Filling};

#[derive(Clone)]
pub(super) struct Column {
    pub name: Word,
    pub ty: Declared,
    pub not_null: bool,
    pub filling: Filling,
    /// What a generated column is computed as.
    pub formula: Option<Snippet>,
    /// Whether `*` leaves it out.
    pub is_hidden: bool,
    /// Whether it says `PRIMARY KEY DESC`, which in SQLite keeps it from being the rowid.
    pub is_descending_key: bool,
}

/// The words that start a part of a column's definition which does not matter to plans.
const CLAUSES: &[&str] = &[
    "DEFAULT",
    "COMMENT",
    "ON",
    "MATCH",
    "STORAGE",
    "COMPRESSION",
    "COMPRESSED",
    "COLUMN_FORMAT",
    "ENCODE",
    "DISTKEY",
    "SORTKEY",
    "SRID",
    "OPTIONS",
    "USING",
    "METADATA",
    "ROWGUIDCOL",
    "SPARSE",
    "WITH",
    "WITHOUT",
];

/// The words that start any other part, and so end a type.
const CONSTRAINTS: &[&str] = &[
    "NOT",
    "NULL",
    "PRIMARY",
    "UNIQUE",
    "REFERENCES",
    "CHECK",
    "CONSTRAINT",
    "COLLATE",
    "GENERATED",
    "AS",
    "DEFAULT",
];

pub(super) fn at_type_end(tokens: &Tokens) -> bool {
    tokens.at_item_end() || tokens.at_any(CONSTRAINTS)
}

impl Column {
    /// Reads a definition up to its end, or to MySQL's FIRST or AFTER. Gives its constraints too.
    pub fn read(tokens: &mut Tokens, types: &mut Types) -> Result<(Self, Vec<Constraint>)> {
        let name = tokens.name()?;
        let is_serial = tokens.at_any(&["SERIAL", "BIGSERIAL", "SMALLSERIAL"])
            && tokens.dialect != Dialect::Sqlite
            || tokens.at_any(&["SERIAL2", "SERIAL4", "SERIAL8"]);
        let may_lack_type = matches!(tokens.dialect, Dialect::Standard | Dialect::Sqlite)
            || tokens.at_any(&["AS", "GENERATED"]);
        let ty = match may_lack_type && at_type_end(tokens) {
            true => Declared::absent(),
            false => types.read_declared(tokens)?,
        };
        let mut column = Self {
            name,
            ty,
            not_null: is_serial,
            filling: Filling::Given,
            formula: None,
            is_hidden: false,
            is_descending_key: false,
        };
        let mut constraints = column.read_clauses(tokens)?;
        if is_serial && tokens.dialect == Dialect::MySql {
            column.filling = Filling::CountedForZero;
            constraints.push(Constraint::new(None, Rule::Unique(Unique::on(&column.name, false))));
        }
        Ok((column, constraints))
    }

    /// Reads what follows the type, and gives the constraints among it.
    pub fn read_clauses(&mut self, tokens: &mut Tokens) -> Result<Vec<Constraint>> {
        let mut constraints = Vec::new();
        // A default goes on for any number of words.
        let mut in_clause = false;
        while !tokens.at_item_end() && !tokens.at_any(&["FIRST", "AFTER"]) {
            let name = tokens.take("CONSTRAINT").then(|| tokens.name()).transpose()?;
            if let Some(rule) = self.read_rule(tokens)? {
                constraints.push(Constraint::new(name, rule));
            } else if tokens.take("NOT NULL") {
                let mut stated = Constraint::new(name, Rule::Index);
                while stated.read_attribute(tokens) {}
                self.not_null = stated.force == Force::All;
            } else if !constraints.last_mut().is_some_and(|last| last.read_attribute(tokens))
                && !self.read_property(tokens)?
                && !tokens.at_item_end()
            {
                in_clause |= tokens.at_any(CLAUSES);
                if !in_clause {
                    return Err(tokens.expected("a column constraint, `,` or `)`"));
                }
                if !tokens.take_any(&["IS NOT NULL", "METADATA FROM"]) {
                    tokens.skip();
                }
            }
        }
        Ok(constraints)
    }

    fn read_rule(&mut self, tokens: &mut Tokens) -> Result<Option<Rule>> {
        let says_key = tokens.dialect == Dialect::MySql && tokens.take("KEY");
        Ok(Some(if says_key || tokens.take("PRIMARY KEY") {
            self.is_descending_key = tokens.take("DESC");
            Rule::Unique(Unique::on(&self.name, true))
        } else if tokens.take_any(&["UNIQUE KEY", "UNIQUE"]) {
            Rule::Unique(Unique::on(&self.name, false))
        } else if tokens.take_any(&["REFERENCES", "FOREIGN KEY REFERENCES"]) {
            Rule::Reference(Reference::read(tokens, vec![self.name.clone()])?)
        } else if tokens.at("CHECK") {
            read_check(tokens)?
        } else {
            return Ok(None);
        }))
    }

    /// Reads a part that is no constraint, if one that is known comes next.
    fn read_property(&mut self, tokens: &mut Tokens) -> Result<bool> {
        const WITHOUT_EFFECT: [&str; 9] = [
            "NULL",
            "AUTOINCREMENT",
            "ASC",
            "STORED",
            "VIRTUAL",
            "PERSISTENT",
            "PERSISTED",
            "VISIBLE",
            "NOT FOR REPLICATION",
        ];
        if self.ty.read_text_property(tokens)? || self.read_identity(tokens) {
        } else if tokens.take_any(&["GENERATED ALWAYS AS ROW", "AS ROW"]) {
            tokens.advance();
            self.filling = Filling::Computed;
        } else if tokens.take_any(&["GENERATED ALWAYS AS", "AS"]) {
            self.filling = Filling::Computed;
            self.formula = Some(tokens.snippet(|tokens| {
                // Flink and SQL Server need no parentheses.
                let ends = ["STORED", "VIRTUAL", "PERSISTENT", "PERSISTED", "COMMENT"];
                tokens.skip();
                while !at_type_end(tokens) && !tokens.at_any(&ends) && !tokens.at("INVISIBLE") {
                    tokens.skip();
                }
            }));
        } else if tokens.take("AUTO_INCREMENT") {
            self.filling = Filling::CountedForZero;
        } else if tokens.take_any(&["INVISIBLE", "HIDDEN"]) {
            self.is_hidden = true;
        } else {
            return Ok(tokens.take_any(&WITHOUT_EFFECT));
        }
        Ok(true)
    }

    /// `GENERATED ALWAYS AS IDENTITY (options)` and its kin.
    pub fn read_identity(&mut self, tokens: &mut Tokens) -> bool {
        if tokens.take("GENERATED ALWAYS AS IDENTITY") {
            self.filling = Filling::CountedAlways;
        } else if !tokens.take_any(&[
            "GENERATED BY DEFAULT AS IDENTITY",
            "GENERATED BY DEFAULT ON NULL AS IDENTITY",
            "IDENTITY",
        ]) {
            return false;
        }
        self.not_null = true;
        // Oracle lists the sequence's options without parentheses.
        while !at_type_end(tokens) {
            tokens.skip();
        }
        true
    }
}

/// A collation's name as SQL spells it, in lower case unless it is quoted.
pub(super) fn read_collation(tokens: &mut Tokens) -> Result<String> {
    tokens.take_token(&Token::Eq);
    if tokens.dialect != Dialect::Postgres {
        let parts = match tokens.string() {
            Ok(text) => vec![text],
            Err(_) => tokens.qualified_name()?.into_iter().map(|part| part.text).collect(),
        };
        return Ok(parts.join(".").to_lowercase());
    }
    let start = tokens.position;
    tokens.qualified_name()?;
    let name = tokens.snippet_since(start).folded().to_string();
    Ok(name.strip_prefix("pg_catalog.").unwrap_or(&name).into())
}

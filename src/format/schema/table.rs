//! The columns, constraints and statistics of one table.

use itertools::Itertools;
use sqlparser::tokenizer::Token;

use super::tokens::{Tokens, Word};
use super::types::Types;
use crate::Result;
use crate::plan::{Collation, Direction, Field, Nulls, SortKey, Table, same_name};
use crate::util::{HashMap, closest};

/// A foreign key whose target may not be declared yet.
pub(super) struct Reference {
    pub columns: Vec<Word>,
    pub table: Vec<Word>,
    /// Empty for the primary key.
    pub referenced: Vec<Word>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum KeyKind {
    Primary,
    /// Standard `UNIQUE` in `CREATE TABLE`, which is a key as in Calcite even if it is nullable.
    Unique,
    /// As a database dumps it. That allows many NULLs, so it is a key only if NOT NULL.
    Index,
}

/// A table that later statements may still add to.
#[derive(Default)]
pub(super) struct Draft {
    pub table: Table,
    pub keys: Vec<(KeyKind, Vec<Word>)>,
    pub references: Vec<Reference>,
    pub primary_key: Vec<usize>,
    /// The tables named by INHERITS.
    pub parents: Vec<Vec<Word>>,
    /// Whether a scan of it also gives the rows of other tables, which its keys do not cover.
    has_heirs: bool,
    not_null: Vec<bool>,
    /// The position of each column, by its name as written.
    positions: HashMap<String, usize>,
}

impl Draft {
    /// Reads `CREATE TABLE` from the opening parenthesis on.
    pub fn read(name: &[Word], tokens: &mut Tokens, types: &mut Types) -> Result<Self> {
        let table = Table::new(name.iter().map(|part| part.text.as_str()), Vec::new());
        let mut draft = Self { table, ..Self::default() };
        tokens.list(|tokens| draft.read_element(tokens, types, KeyKind::Unique))?;
        while !tokens.at_statement_end() {
            if tokens.at_any(&["WITH"]) && *tokens.peek(1) == Token::LParen {
                tokens.advance();
                tokens.list(|tokens| draft.read_option(tokens))?;
            } else if tokens.take("INHERITS") {
                tokens
                    .list(|tokens| tokens.qualified_name().map(|name| draft.parents.push(name)))?;
            } else if tokens.at_any(&["CREATE", "ALTER"]) {
                break;
            } else {
                tokens.skip();
            }
        }
        Ok(draft)
    }

    /// Puts the columns of `parent` before its own.
    pub fn inherit(&mut self, parent: &mut Self) {
        parent.has_heirs = true;
        let columns =
            |draft: &Self| draft.table.columns.clone().into_iter().zip(draft.not_null.clone());
        let all = columns(parent).chain(columns(self)).unique_by(|(column, _)| column.name.clone());
        (self.table.columns, self.not_null) = all.unzip();
        let names = self.table.columns.iter().map(|column| column.name.to_string());
        self.positions = names.zip(0..).collect();
    }

    /// Reads a column or a constraint.
    pub fn read_element(
        &mut self,
        tokens: &mut Tokens,
        types: &mut Types,
        unique: KeyKind,
    ) -> Result<()> {
        if tokens.take("CONSTRAINT") && !tokens.at_any(&["PRIMARY", "UNIQUE", "FOREIGN", "CHECK"]) {
            tokens.name()?;
        }
        if tokens.take("PRIMARY KEY") {
            self.read_key(tokens, KeyKind::Primary)?;
        } else if tokens.take_any(&["UNIQUE KEY", "UNIQUE INDEX"]) {
            self.read_key(tokens, KeyKind::Index)?;
        } else if tokens.take("UNIQUE") {
            let nulls_are_equal = tokens.take("NULLS NOT DISTINCT");
            self.read_key(tokens, if nulls_are_equal { KeyKind::Unique } else { unique })?;
        } else if tokens.take("FOREIGN KEY") {
            let columns = key_columns(tokens)?.unwrap_or_default();
            if !tokens.take("REFERENCES") {
                return Err(tokens.expected("REFERENCES"));
            }
            self.read_reference(tokens, columns)?;
            while !tokens.at_item_end() {
                // Old rows may break such a constraint.
                if tokens.take("NOT VALID") {
                    self.references.pop();
                } else {
                    tokens.skip();
                }
            }
        } else if tokens.take("NOT NULL") {
            self.forbid_null(tokens)?;
        } else if !at_other_constraint(tokens) {
            self.read_column(tokens, types, unique)?;
        }
        tokens.skip_item();
        Ok(())
    }

    pub fn forbid_null(&mut self, tokens: &mut Tokens) -> Result<()> {
        let name = tokens.name()?;
        self.set_not_null(tokens, &name, true)
    }

    pub fn set_not_null(&mut self, tokens: &Tokens, column: &Word, not_null: bool) -> Result<()> {
        let position = self.position(tokens, column)?;
        self.not_null[position] = not_null;
        Ok(())
    }

    fn read_key(&mut self, tokens: &mut Tokens, kind: KeyKind) -> Result<()> {
        self.keys.extend(key_columns(tokens)?.map(|columns| (kind, columns)));
        Ok(())
    }

    fn read_reference(&mut self, tokens: &mut Tokens, columns: Vec<Word>) -> Result<()> {
        let table = tokens.qualified_name()?;
        let listed = *tokens.peek(0) == Token::LParen;
        let referenced = if listed { key_columns(tokens)? } else { None };
        self.references.push(Reference {
            columns,
            table,
            referenced: referenced.unwrap_or_default(),
        });
        Ok(())
    }

    fn read_column(
        &mut self,
        tokens: &mut Tokens,
        types: &mut Types,
        unique: KeyKind,
    ) -> Result<()> {
        let name = tokens.name()?;
        if self.positions.insert(name.text.clone(), self.table.columns.len()).is_some() {
            return Err(
                tokens.error(name.span, format!("column `{}` is declared twice", name.text))
            );
        }
        let mut not_null = tokens.at_any(&["SERIAL", "BIGSERIAL", "SMALLSERIAL"]);
        self.table.columns.push(Field::new(name.text.as_str(), types.read(tokens)?));
        // A default or a collation goes on for any number of words.
        let mut in_clause = false;
        while !tokens.at_item_end() {
            if tokens.take("NOT NULL") {
                not_null = true;
            } else if tokens.take("PRIMARY KEY") {
                self.keys.push((KeyKind::Primary, vec![name.clone()]));
            } else if tokens.take("UNIQUE") {
                self.keys.push((unique, vec![name.clone()]));
                tokens.take("KEY");
            } else if tokens.take("REFERENCES") {
                self.read_reference(tokens, vec![name.clone()])?;
            } else if !tokens.take_any(&["NULL", "AUTO_INCREMENT", "AUTOINCREMENT", "ZEROFILL"]) {
                in_clause |= tokens.at_any(CLAUSES) || tokens.take("NOT DEFERRABLE");
                if !in_clause {
                    return Err(tokens.expected("a column constraint, `,` or `)`"));
                }
                if !tokens.at_item_end() {
                    tokens.skip();
                }
            }
        }
        self.not_null.push(not_null);
        Ok(())
    }

    fn read_option(&mut self, tokens: &mut Tokens) -> Result<()> {
        const OPTIONS: [&str; 5] =
            ["row_count", "max_row_count", "collation", "filterable", "projectable"];
        let name = tokens.name()?;
        let has_value = tokens.take_token(&Token::Eq);
        let switch = |tokens: &mut Tokens| match () {
            () if !has_value || tokens.take("TRUE") => Ok(true),
            () if tokens.take("FALSE") => Ok(false),
            () => Err(tokens.expected("TRUE or FALSE")),
        };
        let count = |tokens: &mut Tokens| {
            let span = tokens.span();
            let count = Some(tokens.number::<f64>()?).filter(|n| n.is_finite() && *n >= 0.0);
            count.ok_or_else(|| tokens.error(span, "this is not a number of rows"))
        };
        match name.text.to_ascii_lowercase().as_str() {
            "row_count" => self.table.row_count = Some(count(tokens)?),
            "max_row_count" => self.table.max_row_count = Some(count(tokens)?),
            "filterable" => self.table.filterable = switch(tokens)?,
            "projectable" => self.table.projectable = switch(tokens)?,
            "collation" => {
                let collation = self.read_collation(tokens)?;
                self.table.collations.push(collation);
            }
            _ if *tokens.peek(0) == Token::Period => tokens.skip_item(),
            other if closest(other, OPTIONS).is_some() => {
                let error = tokens.error(name.span, format!("unknown option `{other}`"));
                return Err(error.suggest(other, OPTIONS));
            }
            // A storage parameter, such as PostgreSQL's `fillfactor`.
            _ => tokens.skip_item(),
        }
        Ok(())
    }

    /// `'a, b DESC NULLS LAST'`
    fn read_collation(&self, tokens: &mut Tokens) -> Result<Collation> {
        let malformed = || tokens.expected("an order such as 'a ASC, b DESC'");
        let Token::SingleQuotedString(text) = tokens.peek(0) else { return Err(malformed()) };
        let read_key = |text: &str| {
            let mut words = text.split_whitespace();
            let column = words.next().ok_or_else(malformed)?.trim_matches('"').to_string();
            let column = self.position(tokens, &Word { text: column, span: tokens.span() })?;
            let mut key = SortKey::new(column, Direction::Ascending);
            for word in words {
                match word.to_ascii_uppercase().as_str() {
                    "ASC" | "NULLS" => {}
                    "DESC" => key = SortKey::new(column, Direction::Descending),
                    "FIRST" => key.nulls = Nulls::First,
                    "LAST" => key.nulls = Nulls::Last,
                    _ => return Err(malformed()),
                }
            }
            Ok(key)
        };
        let collation = text.split(',').map(read_key).collect::<Result<_>>()?;
        tokens.advance();
        Ok(collation)
    }

    fn position(&self, tokens: &Tokens, column: &Word) -> Result<usize> {
        let names = || self.table.columns.iter().map(|column| &*column.name);
        let exact = self.positions.get(&column.text).copied();
        exact.or_else(|| names().position(|name| same_name(name, &column.text))).ok_or_else(|| {
            let table = self.table.name.join(".");
            let message = format!("table `{table}` has no column `{}`", column.text);
            tokens.error(column.span, message).suggest(&column.text, names())
        })
    }

    pub fn positions(&self, tokens: &Tokens, columns: &[Word]) -> Result<Vec<usize>> {
        columns.iter().map(|column| self.position(tokens, column)).collect()
    }

    /// Settles keys and nullability, now that nothing more is added.
    pub fn settle(&mut self, tokens: &Tokens, types: &mut Types) -> Result<()> {
        if let Some((_, columns)) = self.keys.iter().find(|(kind, _)| *kind == KeyKind::Primary) {
            self.primary_key = self.positions(tokens, columns)?;
            self.primary_key.iter().for_each(|&column| self.not_null[column] = true);
        }
        for (kind, columns) in &self.keys {
            let columns = self.positions(tokens, columns)?;
            let holds = *kind != KeyKind::Index || columns.iter().all(|&c| self.not_null[c]);
            let key = columns.into_iter().collect();
            if holds && !self.has_heirs && !self.table.keys.contains(&key) {
                self.table.keys.push(key);
            }
        }
        for (column, _) in self.table.columns.iter_mut().zip(&self.not_null).filter(|c| !c.1) {
            column.ty = types.table.padded(column.ty);
        }
        Ok(())
    }
}

/// The words that start a part of a column's definition which does not matter to plans.
const CLAUSES: &[&str] = &[
    "DEFAULT",
    "CHECK",
    "COLLATE",
    "CONSTRAINT",
    "GENERATED",
    "COMMENT",
    "CHARACTER",
    "CHARSET",
    "ON",
    "AS",
    "IDENTITY",
    "DEFERRABLE",
    "INITIALLY",
    "MATCH",
    "STORAGE",
    "COMPRESSION",
    "ENCODE",
    "ASC",
    "DESC",
    "INVISIBLE",
    "SRID",
    "BINARY",
    "OPTIONS",
];

/// Whether an index or a check comes next, rather than a column with such a name.
fn at_other_constraint(tokens: &Tokens) -> bool {
    let lists_at = |ahead| {
        *tokens.peek(ahead) == Token::LParen
            && matches!(tokens.peek(ahead + 1), Token::Word(_) | Token::LParen)
    };
    let is_index = tokens.at_any(&["KEY", "INDEX", "EXCLUDE", "FULLTEXT", "SPATIAL"])
        && (lists_at(1) || lists_at(2) || matches!(tokens.peek(1), Token::Word(_)) && lists_at(3));
    is_index || tokens.at_any(&["CHECK"])
}

/// The columns of a key or index, or `None` if it is on an expression.
pub(super) fn key_columns(tokens: &mut Tokens) -> Result<Option<Vec<Word>>> {
    // Its name and method.
    while matches!(tokens.peek(0), Token::Word(_)) {
        tokens.advance();
    }
    let (mut columns, mut plain) = (Vec::new(), true);
    let start = tokens.span();
    tokens.list(|tokens| {
        plain &= match (tokens.peek(0), tokens.peek(1), tokens.peek(2), tokens.peek(3)) {
            // MySQL's prefix of a column.
            (Token::Word(_), Token::LParen, Token::Number(..), Token::RParen) => true,
            (Token::Word(_), Token::Comma | Token::RParen | Token::Word(_), ..) => true,
            (first, ..) => *first == Token::LBracket,
        };
        if plain {
            columns.push(tokens.name()?);
        }
        tokens.skip_item();
        Ok(())
    })?;
    if plain && columns.is_empty() {
        return Err(tokens.error(start, "a key needs a column"));
    }
    Ok(plain.then_some(columns))
}

//! A cursor over SQL tokens, whose errors point at their place.

use std::ops::Range;

use sqlparser::tokenizer::{Location, Token};

use super::dump::{open_versioned_comments, without_delimiters};
use super::snippet::Snippet;
use crate::format::sql_tokens::tokenize;
use crate::plan::{Dialect, same_name};
use crate::{Error, Result, Source};

pub(super) type Span = Range<usize>;

/// A name as the engine stores it, with where it was written.
#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    pub text: String,
    pub span: Span,
    /// Whether letter case tells it from other names.
    pub is_exact: bool,
}

impl Word {
    pub fn is(&self, name: &str) -> bool {
        self.text == name || !self.is_exact && same_name(&self.text, name)
    }
}

#[derive(Debug)]
struct Lexer(Dialect);

impl sqlparser::dialect::Dialect for Lexer {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_' || c == '$'
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        self.0 == Dialect::MySql
    }

    fn supports_string_escape_constant(&self) -> bool {
        true
    }

    fn supports_copy_from_stdin_data(&self) -> bool {
        true
    }

    fn supports_hash_comment(&self) -> bool {
        self.0 == Dialect::MySql
    }

    fn supports_nested_comments(&self) -> bool {
        matches!(self.0, Dialect::Postgres | Dialect::DuckDb)
    }
}

fn lex(source: &Source, syntax: Dialect) -> Result<Vec<(Token, Span)>> {
    let (mut chars, mut at, mut here) = (source.text().chars(), 0, Location::new(1, 1));
    // The tokens are in order, so one pass over the text finds all their bytes.
    let mut offset = |wanted: Location| {
        while here < wanted
            && let Some(c) = chars.next()
        {
            at += c.len_utf8();
            here = match c {
                '\n' => Location::new(here.line + 1, 1),
                _ => Location::new(here.line, here.column + 1),
            };
        }
        at
    };
    let mut tokens = Vec::new();
    for found in tokenize(source, &Lexer(syntax))? {
        let (start, end) = (offset(found.span.start), offset(found.span.end));
        match found.token {
            // The end of `ARRAY<ARRAY<INT>>`.
            Token::ShiftRight => tokens.extend((start..end).map(|at| (Token::Gt, at..at + 1))),
            token => tokens.push((token, start..end)),
        }
    }
    Ok(tokens)
}

pub(super) struct Tokens<'a> {
    pub source: &'a Source,
    /// Whose meaning the declarations have.
    pub dialect: Dialect,
    /// The source without what only a client reads. Its bytes are in the same places.
    plain: Source,
    tokens: Vec<(Token, Span)>,
    /// The position of the next token. Setting it back reads a part again.
    pub position: usize,
}

impl<'a> Tokens<'a> {
    /// `syntax` says whose strings and comments the text has.
    pub fn new(source: &'a Source, dialect: Dialect, syntax: Dialect) -> Result<Self> {
        let mut plain = match syntax {
            Dialect::MySql | Dialect::Standard => {
                Source::new(source.name(), without_delimiters(source.text()))
            }
            _ => source.clone(),
        };
        let mut tokens = lex(&plain, syntax)?;
        if syntax == Dialect::MySql {
            let (mut text, end) = (plain.text().to_owned(), plain.text().len());
            let starts = tokens.iter().map(|(_, span)| span.start).chain([end]);
            let gaps = [0].into_iter().chain(tokens.iter().map(|(_, span)| span.end)).zip(starts);
            if gaps.filter(|&(from, to)| open_versioned_comments(&mut text, from..to)).count() > 0 {
                plain = Source::new(source.name(), text);
                tokens = lex(&plain, syntax)?;
            }
        }
        Ok(Self { source, dialect, plain, tokens, position: 0 })
    }

    pub fn peek(&self, ahead: usize) -> &Token {
        self.tokens.get(self.position + ahead).map_or(&Token::EOF, |(token, _)| token)
    }

    /// The unquoted word so many tokens ahead, or nothing.
    pub fn keyword(&self, ahead: usize) -> &str {
        match self.peek(ahead) {
            Token::Word(word) if word.quote_style.is_none() => &word.value,
            _ => "",
        }
    }

    /// The place of the next token or, at the end, of the last one.
    pub fn span(&self) -> Span {
        let token = self.tokens.get(self.position).or(self.tokens.last());
        token.map_or(0..0, |(_, span)| span.clone())
    }

    pub fn advance(&mut self) {
        self.position = self.tokens.len().min(self.position + 1);
    }

    pub fn at_end(&self) -> bool {
        *self.peek(0) == Token::EOF
    }

    pub fn at_list(&self) -> bool {
        *self.peek(0) == Token::LParen
    }

    /// Whether the keywords of `phrase` come next.
    pub fn at(&self, phrase: &str) -> bool {
        let mut keywords = phrase.split(' ').enumerate();
        keywords.all(|(ahead, word)| word.eq_ignore_ascii_case(self.keyword(ahead)))
    }

    pub fn at_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.at(phrase))
    }

    /// Takes the keywords of `phrase`, if they all come next.
    pub fn take(&mut self, phrase: &str) -> bool {
        let found = self.at(phrase);
        if found {
            self.position += phrase.split(' ').count();
        }
        found
    }

    pub fn take_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.take(phrase))
    }

    pub fn take_token(&mut self, token: &Token) -> bool {
        let found = self.peek(0) == token;
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, token: &Token) -> Result<()> {
        if self.take_token(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expect_phrase(&mut self, phrase: &str) -> Result<()> {
        if self.take(phrase) { Ok(()) } else { Err(self.expected(phrase)) }
    }

    pub fn error(&self, span: &Span, message: impl Into<String>) -> Error {
        self.source.error(span.clone(), message)
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.peek(0) {
            Token::EOF => "the end of the text".into(),
            token => format!("`{:.40}`", token.to_string()),
        };
        self.error(&self.span(), format!("expected {what}, found {found}"))
    }

    /// The error for something that may change what a table means, and cannot be followed.
    pub fn cannot_follow(&self, span: &Span, what: &str) -> Error {
        (self.error(span, format!("{what} may change a table in a way that is not understood")))
            .with_help("give the schema as it is after the change, for instance as a dump")
    }

    fn stored_name(&self, word: &sqlparser::tokenizer::Word) -> String {
        let is_folded = self.dialect == Dialect::Postgres && word.quote_style.is_none();
        if is_folded { word.value.to_ascii_lowercase() } else { word.value.clone() }
    }

    pub fn name(&mut self) -> Result<Word> {
        let (span, is_exact) = (self.span(), self.dialect == Dialect::Postgres);
        let text = match self.peek(0) {
            Token::Word(word) => self.stored_name(word),
            Token::SingleQuotedString(text) if self.dialect == Dialect::Sqlite => text.clone(),
            Token::LBracket if *self.peek(1) != Token::RBracket => {
                while !self.at_statement_end() && *self.peek(0) != Token::RBracket {
                    self.advance();
                }
                let end = self.span().start;
                self.expect(&Token::RBracket)?;
                return Ok(Word { text: self.plain.text()[span.end..end].into(), span, is_exact });
            }
            _ => return Err(self.expected("a name")),
        };
        self.advance();
        Ok(Word { text, span, is_exact })
    }

    /// `a.b.c`
    pub fn qualified_name(&mut self) -> Result<Vec<Word>> {
        let mut parts = vec![self.name()?];
        while self.take_token(&Token::Period) {
            parts.push(self.name()?);
        }
        Ok(parts)
    }

    /// `a.b.c`, of which only `c` matters.
    pub fn last_name(&mut self) -> Result<Word> {
        Ok(self.qualified_name()?.pop().expect("a name has a part"))
    }

    pub fn string(&mut self) -> Result<String> {
        let text = match self.peek(0) {
            Token::SingleQuotedString(text) | Token::EscapedStringLiteral(text) => text.clone(),
            Token::Word(word) if word.quote_style == Some('"') => word.value.clone(),
            _ => return Err(self.expected("a string")),
        };
        self.advance();
        Ok(text)
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let (Token::Number(text, _) | Token::SingleQuotedString(text)) = self.peek(0) else {
            return Err(self.expected("a number"));
        };
        let number = text.parse().map_err(|_| self.expected("a number in range"))?;
        self.advance();
        Ok(number)
    }

    /// `(item, item)`, possibly with no items or a last comma.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(&Token::LParen)?;
        let mut items = Vec::new();
        while !self.take_token(&Token::RParen) {
            items.push(item(self)?);
            if *self.peek(0) != Token::RParen && !self.take_token(&Token::Comma) {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(items)
    }

    /// The text from the token at `start` up to the next one.
    pub fn text_since(&self, start: usize) -> &str {
        match &self.tokens[start..self.position] {
            [] => "",
            all => &self.plain.text()[all[0].1.start..all[all.len() - 1].1.end],
        }
    }

    /// The same without comments, and with its names marked.
    pub fn snippet_since(&self, start: usize) -> Snippet {
        let mut snippet = Snippet::default();
        for at in start..self.position {
            let (token, span) = &self.tokens[at];
            if at > start && self.tokens[at - 1].1.end < span.start {
                snippet.push(" ", None);
            }
            let name = match token {
                Token::Word(word) => Some(self.stored_name(word)),
                _ => None,
            };
            snippet.push(&self.plain.text()[span.clone()], name);
        }
        snippet
    }

    /// What `skip` passes over.
    pub fn snippet(&mut self, skip: impl FnOnce(&mut Self)) -> Snippet {
        let start = self.position;
        skip(self);
        self.snippet_since(start)
    }

    /// Skips a token or, at an opening bracket, all up to the closing one.
    pub fn skip(&mut self) {
        let mut depth = 0;
        loop {
            match self.peek(0) {
                Token::LParen | Token::LBracket => depth += 1,
                Token::RParen | Token::RBracket => depth -= 1,
                _ => {}
            }
            self.advance();
            if depth <= 0 || self.at_end() || self.at("CREATE TABLE") {
                return;
            }
        }
    }

    pub fn at_item_end(&self) -> bool {
        matches!(self.peek(0), Token::Comma | Token::RParen) || self.at_statement_end()
    }

    pub fn skip_item(&mut self) {
        while !self.at_item_end() {
            self.skip();
        }
    }

    /// A forgotten semicolon or parenthesis must not make the next statement vanish.
    pub fn at_statement_end(&self) -> bool {
        const STARTS: [&str; 7] = [
            "CREATE TABLE",
            "CREATE VIEW",
            "CREATE UNIQUE INDEX",
            "CREATE INDEX",
            "CREATE OR REPLACE",
            "ALTER TABLE",
            "DROP TABLE",
        ];
        match self.peek(0) {
            Token::SemiColon | Token::EOF => true,
            _ => self.at_any(&STARTS) || self.at_separator(),
        }
    }

    /// Whether SQL Server's `GO` or Oracle's `/` comes next, on a line of its own.
    pub fn at_separator(&self) -> bool {
        (self.at("GO") || *self.peek(0) == Token::Div) && self.dialect == Dialect::Standard && {
            let (text, span) = (self.plain.text(), self.span());
            let is_blank = |c: &char| c.is_whitespace() && *c != '\n';
            let before = text[..span.start].chars().rev().find(|c| !is_blank(c));
            let after = text[span.end..].chars().find(|c| !is_blank(c) && *c != ';');
            [before, after].iter().all(|c| c.is_none_or(|c| c == '\n'))
        }
    }

    pub fn skip_statement(&mut self) {
        while !self.at_statement_end() {
            self.skip();
        }
    }

    /// Skips a statement whose body may hold statements of its own, between BEGIN and END.
    pub fn skip_routine(&mut self) -> Result<()> {
        let (mut depth, start) = (0usize, self.span());
        while !self.at_separator() && (depth > 0 || !self.at_statement_end()) {
            if self.at_end() {
                return Err(self.error(&start, "this routine has a BEGIN without an END"));
            } else if self.take_token(&Token::Period) {
                self.advance();
            } else if self.take_any(&["BEGIN TRANSACTION", "BEGIN TRAN"])
                || self.take_any(&["END IF", "END LOOP", "END WHILE", "END REPEAT", "END FOR"])
            {
            } else if self.take_any(&["END CASE", "END"]) {
                depth = depth.saturating_sub(1);
            } else if self.take_any(&["BEGIN", "CASE"]) {
                depth += 1;
            } else {
                self.skip();
            }
        }
        Ok(())
    }

    pub fn skip_line(&mut self) {
        let start = self.span().start;
        let end = self.plain.text()[start..].find('\n').map_or(usize::MAX, |end| start + end);
        while !self.at_end() && self.span().start < end {
            self.advance();
        }
    }
}

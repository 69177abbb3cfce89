//! A cursor over SQL tokens, whose errors point at their place.

use sqlparser::dialect::Dialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token};

use crate::format::sql_tokens::{byte_range, tokenize};
use crate::{Error, Result, Source};

/// A name, with where it was written.
#[derive(Clone, Debug)]
pub(super) struct Word {
    pub text: String,
    pub span: Span,
}

impl AsRef<str> for Word {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

pub(super) struct Tokens<'a> {
    pub source: &'a Source,
    parser: Parser<'a>,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a Source, dialect: &'a dyn Dialect) -> Result<Self> {
        let tokens = tokenize(source, dialect)?;
        Ok(Self { source, parser: Parser::new(dialect).with_tokens_with_locations(tokens) })
    }

    pub fn peek(&self, ahead: usize) -> &Token {
        &self.parser.peek_nth_token_ref(ahead).token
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
        match self.parser.peek_token_ref() {
            next if next.token == Token::EOF => self.parser.get_current_token().span,
            next => next.span,
        }
    }

    pub fn advance(&mut self) {
        if !self.at_end() {
            self.parser.advance_token();
        }
    }

    pub fn at_end(&self) -> bool {
        *self.peek(0) == Token::EOF
    }

    pub fn at_any(&self, keywords: &[&str]) -> bool {
        let next = self.keyword(0);
        keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(next))
    }

    /// Takes the keywords of `phrase`, if they all come next.
    pub fn take(&mut self, phrase: &str) -> bool {
        let mut keywords = phrase.split(' ').enumerate();
        let found = keywords.all(|(ahead, word)| word.eq_ignore_ascii_case(self.keyword(ahead)));
        if found {
            phrase.split(' ').for_each(|_| self.advance());
        }
        found
    }

    pub fn take_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.take(phrase))
    }

    pub fn take_token(&mut self, token: &Token) -> bool {
        self.parser.consume_token(token)
    }

    pub fn expect(&mut self, token: &Token) -> Result<()> {
        if self.take_token(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn error(&self, span: Span, message: impl Into<String>) -> Error {
        self.source.error(byte_range(self.source, span), message)
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.peek(0) {
            Token::EOF => "the end of the text".into(),
            token => format!("`{:.40}`", token.to_string()),
        };
        self.error(self.span(), format!("expected {what}, found {found}"))
    }

    pub fn name(&mut self) -> Result<Word> {
        let bracketed = self.take_token(&Token::LBracket);
        let Token::Word(word) = self.peek(0) else { return Err(self.expected("a name")) };
        let word = Word { text: word.value.clone(), span: self.span() };
        self.advance();
        if bracketed {
            self.expect(&Token::RBracket)?;
        }
        Ok(word)
    }

    /// `a.b.c`
    pub fn qualified_name(&mut self) -> Result<Vec<Word>> {
        let mut parts = vec![self.name()?];
        while self.take_token(&Token::Period) {
            parts.push(self.name()?);
        }
        Ok(parts)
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
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(&Token::LParen)?;
        while !self.take_token(&Token::RParen) {
            item(self)?;
            if *self.peek(0) != Token::RParen && !self.take_token(&Token::Comma) {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(())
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
            if depth <= 0 || self.at_end() || self.at_table() {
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

    pub fn at_statement_end(&self) -> bool {
        matches!(self.peek(0), Token::SemiColon | Token::EOF) || self.at_table()
    }

    /// A forgotten semicolon or parenthesis must not make the next table vanish.
    fn at_table(&self) -> bool {
        self.at_any(&["CREATE"]) && self.keyword(1).eq_ignore_ascii_case("TABLE")
    }

    pub fn skip_statement(&mut self) {
        while !self.at_statement_end() {
            self.skip();
        }
    }

    pub fn skip_line(&mut self) {
        let line = self.span().start.line;
        while !self.at_end() && self.span().start.line == line {
            self.advance();
        }
    }
}

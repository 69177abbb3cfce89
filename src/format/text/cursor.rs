//! A position in plan text.

use std::ops::Range;
use std::str::FromStr;

use crate::{Error, Result, Source};

/// The length of the name at the start of `text`.
pub(in crate::format) fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').unwrap_or(text.len())
}

/// What is left of a stretch of text.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'s> {
    source: &'s Source,
    rest: &'s str,
    end: usize,
}

impl<'s> Cursor<'s> {
    pub fn new(source: &'s Source, span: Range<usize>) -> Self {
        Self { source, end: span.end, rest: &source.text()[span] }
    }

    pub fn rest(&self) -> &'s str {
        self.rest
    }

    pub fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    /// The text that was passed since `start`.
    pub fn since(&self, start: usize) -> &'s str {
        &self.source.text()[start..self.offset()]
    }

    pub fn take(&mut self, length: usize) -> &'s str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    /// Takes everything before the first character that `stops`.
    pub fn until(&mut self, stops: impl Fn(char) -> bool) -> &'s str {
        self.take(self.rest.find(stops).unwrap_or(self.rest.len()))
    }

    pub fn word(&mut self) -> &'s str {
        self.take(word_length(self.rest))
    }

    pub fn line(&self) -> &'s str {
        self.rest.split('\n').next().unwrap_or_default()
    }

    pub fn skip_line(&mut self) {
        self.take(self.line().len());
        self.eat("\n");
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// Takes `token` unless it is only the start of a longer word.
    pub fn eat_word(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).is_some_and(|rest| word_length(rest) == 0) && self.eat(token)
    }

    /// As [`Self::eat_word`], in any letter case.
    pub fn eat_keyword(&mut self, token: &str) -> bool {
        let start = self.rest.get(..token.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(token) && self.eat_word(start))
    }

    /// Takes `token` if a digit follows it.
    pub fn eat_before_digit(&mut self, token: &str) -> bool {
        let is_digit = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        self.rest.strip_prefix(token).is_some_and(is_digit) && self.eat(token)
    }

    pub fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\u{a0}']);
    }

    pub fn comma(&mut self) -> bool {
        let found = self.eat(",");
        if found {
            self.skip_spaces();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{}`", token.trim()))) }
    }

    /// Takes a whole number.
    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let start = self.offset();
        match self.until(|c| !c.is_ascii_digit()) {
            "" => Err(self.expected("a number")),
            digits => {
                digits.parse().map_err(|_| self.error_since(start, "this number is too large"))
            }
        }
    }

    /// Reads one item or more, with commas between them.
    pub fn separated<T, L: Default + Extend<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<L> {
        let mut items = L::default();
        loop {
            items.extend([item(self)?]);
            if !self.comma() {
                return Ok(items);
            }
        }
    }

    /// Reads any number of items, up to and including `close`.
    pub fn list<T, L: Default + Extend<T>>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<L> {
        self.skip_spaces();
        let items = if self.rest.starts_with(close) { L::default() } else { self.separated(item)? };
        self.skip_spaces();
        self.expect(close)?;
        Ok(items)
    }

    /// Reads a list as Java prints it: `[a, b]`.
    pub fn bracketed<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("[")?;
        self.list("]", item)
    }

    pub fn expected(&self, what: &str) -> Error {
        let length = match word_length(self.rest) {
            0 => self.rest.chars().next().map_or(0, char::len_utf8),
            length => self.rest.floor_char_boundary(length.min(40)),
        };
        let message = match self.rest[..length].trim() {
            "" => format!("expected {what}"),
            found => format!("expected {what}, found `{found}`"),
        };
        self.source.error(self.offset()..self.offset() + length, message)
    }

    pub fn error_since(&self, start: usize, message: impl Into<String>) -> Error {
        self.place_since(start, Error::input(message))
    }

    pub fn place_since(&self, start: usize, error: Error) -> Error {
        error.at(self.source.place(start..self.offset()))
    }
}

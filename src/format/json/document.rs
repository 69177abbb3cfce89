//! A JSON text, indexed so that every value keeps its place and its digits.
//!
//! `serde_json` checks the syntax and decodes strings. Its tree is not used, because it has no
//! places and is built and dropped by recursion.

use std::borrow::Cow;
use std::str::FromStr;

use crate::format::limits::{MAX_COLUMNS, MAX_JSON_PARTS, MAX_NESTING};
use crate::plan::{Columns, Variable};
use crate::{Error, Result, Source};

/// A key or a value.
#[derive(Clone, Copy)]
struct Token {
    start: u32,
    end: u32,
    /// The number of the first token that is not inside it.
    next: u32,
}

pub(super) struct Document<'s> {
    source: &'s Source,
    tokens: Vec<Token>,
}

impl<'s> Document<'s> {
    pub fn new(source: &'s Source) -> Result<Self> {
        // The index comes first, since it knows the limits.
        let (tokens, text) = (Self::index(source)?, source.text());
        let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(text) else {
            return Ok(Self { source, tokens });
        };
        let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let (before, after) = text.split_at(text.floor_char_boundary(at));
        let message = error.to_string();
        let cause = match () {
            () if error.is_eof() => "it is cut off here",
            () if before.trim_end().ends_with(',') && after.starts_with([']', '}']) => {
                "a comma stands before this bracket"
            }
            () => message.split(" at line ").next().unwrap_or_default(),
        };
        Err(source.error(at..at + 1, format!("this is not valid JSON: {cause}")))
    }

    /// The tokens of a text. They mean something only if it is valid JSON.
    fn index(source: &Source) -> Result<Vec<Token>> {
        let bytes = source.text().as_bytes();
        if u32::try_from(bytes.len()).is_err() {
            return Err(source.error(0..0, "plan JSON can be 4 GiB long at most"));
        }
        // Growing would take three times the space of what may only be refused.
        let mut tokens = Vec::<Token>::with_capacity((bytes.len() / 4).min(MAX_JSON_PARTS));
        let (mut open, mut at) = (Vec::new(), 0);
        while let Some(&byte) = bytes.get(at) {
            let start = at;
            at += 1;
            match byte {
                // Each level of an expression is an object and an array.
                b'{' | b'[' if open.len() > 2 * MAX_NESTING => {
                    let message = format!("expressions are nested over {MAX_NESTING} deep");
                    return Err(source.error(start..at, message));
                }
                b'{' | b'[' => open.push(tokens.len()),
                b'}' | b']' => {
                    let (next, Some(opener)) = (tokens.len() as u32, open.pop()) else { break };
                    tokens[opener] = Token { end: at as u32, next, ..tokens[opener] };
                    continue;
                }
                b'"' => {
                    while let Some(&byte) = bytes.get(at).filter(|&&byte| byte != b'"') {
                        at += if byte == b'\\' { 2 } else { 1 };
                    }
                    at += 1;
                }
                b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' => continue,
                _ => at += bytes[at..].iter().take_while(|b| !b",]} \t\r\n".contains(b)).count(),
            }
            if tokens.len() == MAX_JSON_PARTS {
                let message = format!("a plan can have {MAX_JSON_PARTS} keys and values at most");
                return Err(source.error(start..at, message));
            }
            tokens.push(Token {
                start: start as u32,
                end: at as u32,
                next: tokens.len() as u32 + 1,
            });
        }
        Ok(tokens)
    }

    pub fn root(&self) -> Json<'_> {
        Json { document: self, index: 0 }
    }
}

/// One value of a [`Document`].
#[derive(Clone, Copy)]
pub(super) struct Json<'d> {
    document: &'d Document<'d>,
    index: u32,
}

impl<'d> Json<'d> {
    fn token(self) -> Token {
        self.document.tokens[self.index as usize]
    }

    /// The value as it is written.
    pub fn spelling(self) -> &'d str {
        &self.document.source.text()[self.token().start as usize..self.token().end as usize]
    }

    pub fn is_object(self) -> bool {
        self.spelling().starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.spelling().starts_with('[')
    }

    pub fn is_string(self) -> bool {
        self.spelling().starts_with('"')
    }

    pub fn unless_null(self) -> Option<Self> {
        (self.spelling() != "null").then_some(self)
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let at = move |index| (index < self.token().next).then_some(Self { index, ..self });
        std::iter::successors(at(self.index + 1), move |child| at(child.token().next))
    }

    /// The value of a key, even if it is `null`.
    pub fn entry(self, key: &str) -> Option<Self> {
        let mut children = self.children().take_while(|_| self.is_object());
        loop {
            let (name, value) = (children.next()?.spelling(), children.next()?);
            if name[1..name.len() - 1] == *key {
                return Some(value);
            }
        }
    }

    /// The value of a key, unless it is absent or `null`.
    pub fn find(self, key: &str) -> Option<Self> {
        self.entry(key)?.unless_null()
    }

    pub fn get(self, key: &str) -> Result<Self> {
        self.find(key).ok_or_else(|| self.expected(&format!("an object with `{key}`")))
    }

    /// Reads each item of an array.
    pub fn items<T, L: FromIterator<T>>(self, read: impl FnMut(Self) -> Result<T>) -> Result<L> {
        if self.is_array() {
            self.children().map(read).collect()
        } else {
            Err(self.expected("an array"))
        }
    }

    /// Reads each item of the array under `key`, which may be absent.
    pub fn list<T, L: FromIterator<T>>(
        self,
        key: &str,
        read: impl FnMut(Self) -> Result<T>,
    ) -> Result<L> {
        self.find(key).map_or_else(|| Ok(L::from_iter([])), |array| array.items(read))
    }

    pub fn string(self) -> Result<Cow<'d, str>> {
        match self.spelling() {
            _ if !self.is_string() => Err(self.expected("a string")),
            text if text.contains('\\') => serde_json::from_str(text)
                .map(Cow::Owned)
                .map_err(|_| self.expected("Unicode text")),
            text => Ok(Cow::Borrowed(&text[1..text.len() - 1])),
        }
    }

    pub fn integer<T: FromStr>(self) -> Result<T> {
        self.spelling().parse().map_err(|_| self.expected("a whole number in range"))
    }

    /// A number that is small enough to be a column's.
    pub fn position(self) -> Result<usize> {
        match self.spelling().parse() {
            Ok(index @ ..MAX_COLUMNS) => Ok(index),
            _ => Err(self.expected(&format!("a position from 0 to {}", MAX_COLUMNS - 1))),
        }
    }

    pub fn columns(self) -> Result<Columns> {
        self.items(Self::position)
    }

    pub fn variable(self) -> Result<Variable> {
        let digits = self.spelling().trim_matches('"').trim_start_matches("$cor");
        let number = digits.parse::<i32>().ok().and_then(|number| u32::try_from(number).ok());
        number.map(Variable).ok_or_else(|| self.expected("a correlation variable"))
    }

    pub fn boolean(self) -> Result<bool> {
        self.spelling().parse().map_err(|_| self.expected("`true` or `false`"))
    }

    /// Whether the key is there and true.
    pub fn flag(self, key: &str) -> Result<bool> {
        self.find(key).map_or(Ok(false), Self::boolean)
    }

    /// The constant that a string names.
    pub fn constant<T: Copy>(self, constants: &[(T, &str)]) -> Result<T> {
        let name = self.string()?;
        let found = constants.iter().find(|(_, known)| known.eq_ignore_ascii_case(&name));
        found.map(|&(constant, _)| constant).ok_or_else(|| {
            let names: Vec<_> = constants.iter().map(|(_, name)| *name).collect();
            self.expected(&format!("one of {}", names.join(", ")))
        })
    }

    pub fn expected(self, what: &str) -> Error {
        self.error(format!("expected {what}"))
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        self.place(Error::input(message))
    }

    /// Points an error at this value, or at the bracket that opens it.
    pub fn place(self, error: Error) -> Error {
        let Token { start, end, next } = self.token();
        let end = if next > self.index + 1 { start + 1 } else { end };
        error.at(self.document.source.place(start as usize..end as usize))
    }
}

//! Pieces of SQL text that know when they need brackets and where they may be put.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use crate::{Error, Result};

/// Stands for a line break until the end, so that indenting never touches one inside a string.
/// No name or string may hold it.
pub(super) const BREAK: char = '\0';

/// Stands around the number of a parameter until the end. It is no character, and no name or
/// string may hold it either.
pub(super) const PARAMETER: char = '\u{10ffff}';

pub(super) fn indented(text: &str) -> String {
    text.replace(BREAK, "\0  ")
}

/// A query in brackets, on lines of its own.
pub(super) fn bracketed(query: &str) -> String {
    format!("({BREAK}  {})", indented(query))
}

pub(super) fn quoted(text: &str, quote: &str) -> Result<String> {
    if text.contains([BREAK, PARAMETER]) {
        return Err(Error::input(
            "SQL cannot hold a name or string with a NUL character or U+10FFFF",
        ));
    }
    Ok(format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2))))
}

pub(super) fn string(text: &str) -> Result<String> {
    quoted(text, "'")
}

/// How tightly an expression holds together. Dialects agree on no more than this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Or,
    And,
    Not,
    Comparison,
    Concatenation,
    Sum,
    Product,
    Sign,
    Atom,
    String,
    Column,
}

bitflags::bitflags! {
    /// What occurs in an expression.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Holds: u8 {
        /// A column of the SELECT that it is written for.
        const COLUMN = 1;
        /// A column of a SELECT around that.
        const OUTER_COLUMN = 1 << 1;
        const AGGREGATE = 1 << 2;
        const WINDOW = 1 << 3;
        const SUB_QUERY = 1 << 4;
        const VOLATILE = 1 << 5;
    }
}

/// A scalar expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Sql {
    pub text: Arc<str>,
    pub level: Level,
    pub holds: Holds,
    /// How many levels of queries it has inside.
    pub depth: usize,
}

impl fmt::Display for Sql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Writes an expression of the given level. It holds what the listed parts do, and the pattern
/// names them as `format!` does.
macro_rules! sql {
    ($level:ident, [$($part:expr),*], $($pattern:tt)*) => {
        Sql::new(Level::$level, format!($($pattern)*))$(.holding(&$part))*
    };
}
pub(super) use sql;

impl Sql {
    pub fn new(level: Level, text: impl Into<Arc<str>>) -> Self {
        Self { text: text.into(), level, holds: Holds::empty(), depth: 0 }
    }

    pub fn atom(text: impl fmt::Display) -> Self {
        Self::new(Level::Atom, text.to_string())
    }

    pub fn column(table: &str, name: &str) -> Self {
        Self::new(Level::Column, format!("{table}.{name}")).with(Holds::COLUMN)
    }

    /// The items with commas between them.
    pub fn list(items: &[Self]) -> Self {
        items.iter().fold(Self::atom(items.iter().format(", ")), Self::holding)
    }

    pub fn call(name: &str, args: &[Self]) -> Self {
        let args = Self::list(args);
        sql!(Atom, [args], "{name}({args})")
    }

    /// The terms with an operator between them, which associates to the left.
    pub fn chain(level: Level, operator: &str, terms: &[Self]) -> Self {
        let operand = |(index, term): (usize, &Self)| match level {
            Level::Concatenation if term.level != level => term.at_least(Level::Atom),
            Level::Comparison => term.above(level),
            Level::Sum | Level::Product if index > 0 => term.above(level),
            // Brackets around AND within OR are for the reader.
            Level::Or if term.level == Level::And => term.above(Level::And),
            _ => term.at_least(level),
        };
        if let [only] = terms {
            return only.clone();
        }
        let text = terms.iter().enumerate().map(operand).join(&format!(" {operator} "));
        terms.iter().fold(Self::new(level, text), Self::holding)
    }

    pub fn binary(&self, level: Level, operator: &str, other: &Self) -> Self {
        Self::chain(level, operator, &[self.clone(), other.clone()])
    }

    /// `self IS NULL` and its kin.
    pub fn postfix(&self, words: &str) -> Self {
        sql!(Comparison, [self], "{} {words}", self.above(Level::Comparison))
    }

    pub fn not(&self) -> Self {
        sql!(Not, [self], "NOT {}", self.at_least(Level::Atom))
    }

    pub fn cast(&self, ty: &str) -> Self {
        sql!(Atom, [self], "CAST({self} AS {ty})")
    }

    pub fn with(self, holds: Holds) -> Self {
        Self { holds: self.holds | holds, ..self }
    }

    pub fn holding(self, part: &Self) -> Self {
        Self { depth: self.depth.max(part.depth), ..self.with(part.holds) }
    }

    pub fn at_least(&self, level: Level) -> Self {
        if self.level >= level { self.clone() } else { sql!(Atom, [self], "({self})") }
    }

    pub fn above(&self, level: Level) -> Self {
        if self.level > level { self.clone() } else { self.at_least(Level::Atom) }
    }

    /// The same, without the spaces at its end if it is a string literal.
    pub fn unpadded(&self) -> Self {
        match self.text.strip_suffix(" '").filter(|_| self.level == Level::String) {
            Some(text) => sql!(String, [], "{}'", text.trim_end_matches(' ')),
            None => self.clone(),
        }
    }

    /// Whether it has one value for all the rows of its SELECT.
    pub fn is_constant(&self) -> bool {
        (self.holds - Holds::OUTER_COLUMN).is_empty()
    }

    /// Whether writing it twice is harmless to the meaning and to the reader.
    pub fn is_cheap(&self) -> bool {
        self.level == Level::Column
            || self.text.len() <= 160 && !self.holds.intersects(Holds::SUB_QUERY | Holds::VOLATILE)
    }
}

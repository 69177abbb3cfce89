//! SQL that is kept as text, such as a CHECK's condition, and in which a column can be renamed.

use std::fmt;

use super::tokens::Word;
use crate::plan::Dialect;

#[derive(Clone, Debug, Default)]
pub(super) struct Snippet {
    /// Each token or space, with its name if it is a word.
    pieces: Vec<(String, Option<String>)>,
}

impl Snippet {
    pub fn of_column(name: &str, dialect: Dialect) -> Self {
        Self { pieces: vec![(dialect.quoted(name), Some(name.into()))] }
    }

    pub fn push(&mut self, text: &str, name: Option<String>) {
        self.pieces.push((text.into(), name));
    }

    /// It with `before` and `after` around it.
    pub fn within(mut self, before: &str, after: &str) -> Self {
        self.pieces.insert(0, (before.into(), None));
        self.push(after, None);
        self
    }

    /// The positions of the words that may be the name of a column or a table.
    fn places<'s>(&'s self, name: &'s Word) -> impl Iterator<Item = usize> + 's {
        (0..self.pieces.len()).filter(|&at| {
            let is_call = self.pieces.get(at + 1).is_some_and(|(next, _)| next == "(");
            let is_type = at > 0 && self.pieces[at - 1].0 == "::";
            !is_call && !is_type && self.pieces[at].1.as_ref().is_some_and(|own| name.is(own))
        })
    }

    pub fn mentions(&self, name: &Word) -> bool {
        self.places(name).next().is_some()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|(_, name)| name.as_deref())
    }

    /// The names of the functions that it calls.
    pub fn calls(&self) -> impl Iterator<Item = &str> {
        let tokens = || self.pieces.iter().filter(|(text, _)| text != " ");
        let called = tokens().zip(tokens().skip(1)).filter(|(_, (next, _))| next == "(");
        called.filter_map(|((_, name), _)| name.as_deref())
    }

    pub fn has_keyword(&self, keywords: &[&str]) -> bool {
        let is_listed = |text: &str| keywords.iter().any(|word| word.eq_ignore_ascii_case(text));
        self.pieces.iter().any(|(text, _)| is_listed(text))
    }

    /// Whether it has a `*` that stands for columns.
    pub fn has_star(&self) -> bool {
        let tokens = || self.pieces.iter().map(|(text, _)| text).filter(|text| *text != " ");
        let starts_item = |text: &str| {
            ["SELECT", "DISTINCT", "ALL", ",", "."].iter().any(|it| it.eq_ignore_ascii_case(text))
        };
        tokens().zip(tokens().skip(1)).any(|(before, next)| next == "*" && starts_item(before))
    }

    pub fn rename(&mut self, old: &Word, new: &str, dialect: Dialect) {
        for at in self.places(old).collect::<Vec<_>>() {
            self.pieces[at] = (dialect.quoted(new), Some(new.into()));
        }
    }

    /// Its words in lower case, unless they are quoted.
    pub fn folded(mut self) -> Self {
        for (text, name) in &mut self.pieces {
            if name.is_some() && !text.starts_with(['"', '`']) {
                text.make_ascii_lowercase();
            }
        }
        self
    }
}

impl fmt::Display for Snippet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces.iter().try_for_each(|(text, _)| f.write_str(text))
    }
}

//! Errors, and the places in a user's text that they point at.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// The result of anything that reads a user's input or runs a user's program.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A text to read, with the name that errors call it by. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    name: Arc<str>,
    // Unlike an `Arc<str>`, this takes a large text over without copying it.
    text: Arc<String>,
}

impl Source {
    /// A text called `name`, which is usually its file's path.
    ///
    /// A byte-order mark is dropped. If lines end in a carriage return alone, those become line
    /// feeds.
    pub fn new(name: impl Into<Arc<str>>, text: impl Into<String>) -> Self {
        let mut text: String = text.into();
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        if !text.trim_end().contains('\n') && text.trim_end().contains('\r') {
            text = text.replace('\r', "\n");
        }
        Self { name: name.into(), text: text.into() }
    }

    /// The name that errors use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// An error of kind [`ErrorKind::Input`] about the bytes in `span`.
    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Error::input(message).at(self.place(span))
    }

    /// The place of the bytes in `span`, moved onto character boundaries.
    pub fn place(&self, span: Range<usize>) -> Place {
        let start = self.text.floor_char_boundary(span.start);
        let end = self.text.ceil_char_boundary(span.end.clamp(start, self.text.len()));
        Place { source: self.clone(), span: start..end }
    }
}

impl From<&str> for Source {
    fn from(text: &str) -> Self {
        Self::new("<text>", text)
    }
}

impl From<&String> for Source {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Source {
    fn from(text: String) -> Self {
        Self::new("<text>", text)
    }
}

impl From<&Source> for Source {
    fn from(source: &Source) -> Self {
        source.clone()
    }
}

/// A stretch of a [`Source`]. It displays as `name:line:column`.
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    source: Source,
    span: Range<usize>,
}

impl Place {
    /// The text that this is a part of.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The byte range.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The line on which it starts, from 1.
    pub fn line(&self) -> usize {
        self.text_before().matches('\n').count() + 1
    }

    /// The character at which it starts within its line, from 1.
    pub fn column(&self) -> usize {
        self.text_before().chars().rev().take_while(|&c| c != '\n').count() + 1
    }

    fn text_before(&self) -> &str {
        &self.source.text[..self.span.start]
    }

    /// Advice on a character here that came with copying, and that the user may not see.
    fn stray_character(&self) -> Option<&'static str> {
        let (before, rest) = self.source.text.split_at(self.span.start);
        let here = rest.chars().take(self.span.len().min(80) + 1);
        here.chain(before.chars().next_back()).find_map(|c| match c {
            '\u{1b}' => Some("remove the terminal's colour codes"),
            '\0' => Some("there is a NUL character here, as in UTF-16 with no byte-order mark"),
            '\u{a0}' | '\u{202f}' => Some("replace the no-break space here with a plain one"),
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' => {
                Some("remove the invisible character here")
            }
            '‘' | '’' | '“' | '”' => Some("replace the typographic quotes with plain ones"),
            _ => None,
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line(), self.column())
    }
}

// The whole text would drown the error that `unwrap` shows.
impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Place({self})")
    }
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A plan, schema or program cannot be read, or is past a limit.
    Input,
    /// A rule broke the planner's contract, for instance by changing the row type.
    Rule,
    /// A program loops, or used up its firing budget.
    Endless,
}

/// A message, with its place and a hint where there are any. It displays as all three.
///
/// ```
/// let query = hepegg::Source::new("query.sql", "SELECT enam FROM emp");
/// let error = hepegg::format::Reader::new().read(query).unwrap_err();
/// assert_eq!(error.to_string(), "query.sql:1:8: unknown column `enam`; did you mean `ename`?");
/// assert_eq!(error.place().unwrap().span(), 7..11);
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{}{message}{}",
    .place.as_ref().map_or(String::new(), |place| format!("{place}: ")),
    .help.as_ref().map_or(String::new(), |help| format!("; {help}"))
)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    help: Option<String>,
}

impl Error {
    /// An error with no place yet.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), place: None, help: None }))
    }

    /// An error of kind [`ErrorKind::Input`], with no place yet.
    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// Points the error at `place`, unless it already points somewhere.
    #[must_use]
    pub fn at(mut self, place: Place) -> Self {
        if self.0.place.is_none() {
            self.0.help = self.0.help.or_else(|| place.stray_character().map(Into::into));
            self.0.place = Some(place);
        }
        self
    }

    /// Adds advice on what to do about it.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Suggests the candidate that `word` is a likely misspelling of, if any.
    pub(crate) fn suggest<'a>(self, word: &str, among: impl IntoIterator<Item = &'a str>) -> Self {
        match crate::util::closest(word, among) {
            Some(name) => self.with_help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message alone.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where the mistake is.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// Advice on what to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

//! The language of terms, and how it is spelt.

use std::convert::Infallible;
use std::fmt;
use std::sync::{Arc, LazyLock};

use egg::{FromOp, Id, Language};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::plan::{Func, Kind};
use crate::util::HashMap;

/// What neither an s-expression nor a label of Graphviz can hold as it is.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'"').add(b'\\').add(b'%').add(b'&').add(b'#');

/// One node of a plan: an operator, a scalar or a part of an attribute.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    /// What it is.
    pub head: Head,
    /// An operator's attributes and then its inputs, or a call's arguments.
    pub children: Vec<Id>,
}

/// What a [`Term`] is, apart from its children.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Head {
    /// An operator in its logical class, with only its usual attributes: `filter`.
    Operator(Kind),
    /// An operator whose first child lists what else it has, such as a class or correlation
    /// variables: `filter*`. So a pattern that knows nothing of those does not match it.
    Detailed(Kind),
    /// A call of a built-in function: `and`, `is-null`, `+`.
    Call(Func),
    /// A column of the input: `$0`.
    Column(usize),
    /// A number, as it is written.
    Number(Arc<str>),
    /// A string or a name: `'emp'`.
    Text(Arc<str>),
    /// Any other word, such as `list`, `inner` or `INTEGER`.
    Word(Arc<str>),
}

impl Term {
    /// A node.
    pub fn new(head: Head, children: impl IntoIterator<Item = Id>) -> Self {
        Self { head, children: children.into_iter().collect() }
    }

    /// Its kind, if it is an operator.
    pub fn kind(&self) -> Option<Kind> {
        match self.head {
            Head::Operator(kind) | Head::Detailed(kind) => Some(kind),
            _ => None,
        }
    }

    pub(super) fn word(&self) -> Option<&str> {
        if let Head::Word(word) = &self.head { Some(word) } else { None }
    }
}

/// The name that plan text prints, in small letters and with hyphens for spaces.
pub(super) fn word_of(func: Func) -> String {
    let name = func.stock_name().unwrap_or("call").to_ascii_lowercase().replace(' ', "-");
    let is_overload = matches!(func, Func::DatetimeAdd | Func::DatetimeSubtract);
    if is_overload { format!("datetime{name}") } else { name }
}

/// Whether the last child of a call is the type that it gives.
pub(super) fn states_type(func: Func) -> bool {
    matches!(func, Func::Cast | Func::SafeCast)
}

fn function(word: &str, children: usize) -> Option<Func> {
    static BY_WORD: LazyLock<HashMap<String, Vec<Func>>> = LazyLock::new(|| {
        let mut all = HashMap::<_, Vec<_>>::default();
        Func::STOCK.iter().for_each(|&func| all.entry(word_of(func)).or_default().push(func));
        all
    });
    let takes = |func: &Func| {
        children.checked_sub(states_type(*func).into()).is_some_and(|count| func.takes(count))
    };
    BY_WORD.get(word)?.iter().copied().find(takes)
}

impl Head {
    /// What `word` means over so many children.
    pub(super) fn of(word: &str, children: usize) -> Self {
        let kind = |word: &str| {
            let mut all = Kind::STOCK.iter().copied().chain([Kind::Other]);
            all.find(|kind| children > 0 && kind.word() == word)
        };
        if let Some(text) = word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
            Self::Text(percent_decode_str(text).decode_utf8_lossy().into())
        } else if let Some(column) = word.strip_prefix('$').and_then(|digits| digits.parse().ok()) {
            Self::Column(column)
        } else if word.strip_prefix('-').unwrap_or(word).starts_with(|c: char| c.is_ascii_digit()) {
            Self::Number(word.into())
        } else {
            (kind(word).map(Self::Operator))
                .or_else(|| word.strip_suffix('*').and_then(kind).map(Self::Detailed))
                .or_else(|| function(word, children).map(Self::Call))
                .unwrap_or_else(|| Self::Word(word.into()))
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.head {
            Head::Operator(kind) => f.write_str(kind.word()),
            Head::Detailed(kind) => write!(f, "{}*", kind.word()),
            Head::Call(func) => f.write_str(&word_of(*func)),
            Head::Column(position) => write!(f, "${position}"),
            Head::Text(text) => write!(f, "'{}'", utf8_percent_encode(text, ESCAPED)),
            Head::Number(word) | Head::Word(word) => f.write_str(word),
        }
    }
}

impl FromOp for Term {
    type Error = Infallible;

    fn from_op(op: &str, children: Vec<Id>) -> Result<Self, Infallible> {
        Ok(Self { head: Head::of(op, children.len()), children })
    }
}

impl Language for Term {
    type Discriminant = Head;

    fn discriminant(&self) -> Head {
        self.head.clone()
    }

    fn matches(&self, other: &Self) -> bool {
        self.head == other.head && self.children.len() == other.children.len()
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

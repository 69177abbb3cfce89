//! The form of an engine's facts, and looking them up.

use super::Dialect;
use crate::plan::{Type, TypeDetail, TypeKind, TypeTable};

/// What is known of one engine. Lists of names are in lower case, with spaces between them.
pub(crate) struct Facts {
    pub name: &'static str,
    pub title: &'static str,
    /// The type that a declaration or a cast means, if its values are modelled.
    pub declared: fn(&WrittenType) -> Option<Type>,
    /// The most digits of a DECIMAL, and the most after its point.
    pub decimal_digits: (i32, i32),
    /// The result of SUM over an exact or approximate number, if it can be added up in parts.
    pub sum: fn(Type) -> Option<Type>,
    /// The result of AVG over a number.
    pub average: fn(Type) -> Type,
    /// The result of an arithmetic operator that is not built in, or of `||`.
    pub operator: fn(&str, Type, Type) -> Option<Type>,
    /// The result of a function whose type is [`Gives::ByArguments`].
    pub overloaded: fn(&str, &[Type]) -> Option<Type>,
    /// Whether text that names no collation is equal only to itself, and is ordered by code point.
    pub text_is_exact: bool,
    pub text_is_ordered: bool,
    /// Whether TRUE is the number 1, and any number a condition.
    pub truth_is_number: bool,
    /// Its infix operators, from those that bind least. `other` stands for all that are not listed,
    /// and `sign` for the prefixes `+` and `-`.
    pub precedence: &'static [&'static str],
    /// Its functions that give one result for equal arguments throughout a query.
    pub scalars: &'static [(Gives, &'static str)],
    pub aggregates: &'static [(Gives, &'static str)],
    /// Its functions that give rows, with their columns. Without columns there is one, which is
    /// named after the call.
    pub sets: &'static [(&'static [(&'static str, Gives)], &'static str)],
}

/// The type of a function's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gives {
    Kind(TypeKind),
    /// Text, if all arguments have modelled types; other overloads may give bytes or lists.
    Text,
    /// A type that is not modelled, by the name that a cast can use.
    Opaque(&'static str),
    ByArguments,
    Unknown,
}

/// What a function's name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Scalar(Gives),
    Aggregate(Gives),
    Set(&'static [(&'static str, Gives)]),
}

impl Facts {
    /// What the engine's own function `name`, in lower case, is. One that is not listed is either
    /// volatile or not the engine's.
    pub fn role(&self, name: &str) -> Option<Role> {
        fn find<T: Copy>(rows: &[(T, &str)], name: &str) -> Option<T> {
            rows.iter().find(|row| is_among(name, row.1)).map(|row| row.0)
        }
        (find(self.aggregates, name).map(Role::Aggregate))
            .or_else(|| find(self.sets, name).map(Role::Set))
            .or_else(|| find(self.scalars, name).map(Role::Scalar))
    }
}

pub(super) fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

/// A type as it was written, taken apart.
pub(crate) struct WrittenType {
    /// Its words in lower case, with `_` between them: `double_precision`.
    pub name: String,
    /// The numbers in brackets.
    pub precision: Option<i32>,
    pub scale: Option<i32>,
}

impl WrittenType {
    fn parse(text: &str) -> Option<Self> {
        let (before, rest) = text.split_once('(').unwrap_or((text, ")"));
        let (sizes, after) = rest.split_once(')')?;
        let sizes = sizes.split(',').map(str::trim).filter(|size| !size.is_empty());
        let sizes: Vec<i32> = sizes.map(|size| size.parse().ok()).collect::<Option<_>>()?;
        let words: Vec<_> = before.split_whitespace().chain(after.split_whitespace()).collect();
        let name = words.join("_").to_ascii_lowercase();
        let is_small = sizes.len() <= 2 && sizes.iter().all(|size| (0..1 << 24).contains(size));
        let (precision, scale) = (sizes.first().copied(), sizes.get(1).copied());
        is_small.then_some(Self { name, precision, scale })
    }

    pub(super) fn is(&self, names: &str) -> bool {
        is_among(&self.name, names)
    }

    /// The first of `kinds` that has this name.
    pub(super) fn kind(&self, kinds: &[(TypeKind, &str)]) -> Option<TypeKind> {
        kinds.iter().find(|(_, names)| self.is(names)).map(|&(kind, _)| kind)
    }

    /// DECIMAL with the written digits, or else with `default`.
    pub(super) fn decimal(&self, default: Type) -> Option<Type> {
        let Some(precision) = self.precision else { return Some(default) };
        let scale = self.scale.unwrap_or(0);
        (scale <= precision && precision <= 1000).then(|| Type::decimal(precision, scale))
    }
}

impl Dialect {
    /// The NOT NULL type that an engine makes of a type's name as it was written, such as
    /// `numeric(7, 2)`, without any COLLATE. One whose values are not modelled is of unknown kind,
    /// and keeps its spelling.
    pub(crate) fn declared_type(self, written: &str, table: &mut TypeTable) -> Type {
        self.modelled_type(written).unwrap_or_else(|| {
            table.with_detail(Type::new(TypeKind::Unknown), TypeDetail::Spelling(written.into()))
        })
    }

    pub(crate) fn modelled_type(self, written: &str) -> Option<Type> {
        (self.facts()?.declared)(&WrittenType::parse(written)?)
    }
}

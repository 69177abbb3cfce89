//! Which texts an engine takes for equal, and how it orders them.

use std::sync::Arc;

use super::super::run::{Guess, Run};
use super::super::{Datum, Tuple};
use crate::plan::Dialect::{self, DuckDb, MySql, Postgres, Sqlite};
use crate::plan::{Func, Graph, Type, TypeDetail, TypeKind};

/// What values are compared for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Equality,
    Order,
}

impl Use {
    pub fn of(comparison: Func) -> Self {
        let is_order = comparison.compares_order();
        if is_order { Self::Order } else { Self::Equality }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Padding {
    #[default]
    Counts,
    Ignored,
    /// MariaDB ignores it, and MySQL's newer collations do not.
    Unsure,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Collation<'a> {
    pub(super) ignores_case: bool,
    padding: Padding,
    /// Whether a language's rules order it. All of them agree on digits and small letters.
    has_locale: bool,
    /// Whether nothing is known of it but that equal bytes are equal.
    pub(super) is_unknown: bool,
    labels: Option<&'a [Arc<str>]>,
}

impl<'a> Collation<'a> {
    /// How values of `ty` compare, unless it is as [`Datum`]s do.
    pub fn of(graph: &'a Graph, ty: Type) -> Option<Self> {
        let dialect = graph.dialect();
        let own = match graph.type_table().detail(ty) {
            _ if !dialect.is_engine() => return None,
            Some(TypeDetail::Enumeration(_, labels)) => {
                Self { labels: Some(labels), ..Self::default() }
            }
            Some(TypeDetail::Collation(name)) => Self::named(dialect, name),
            _ if ty.kind.is_character() || ty.kind.is_unknown() => match dialect {
                Postgres => Self { has_locale: true, ..Self::default() },
                MySql => Self::named(MySql, "_ci"),
                _ => return None,
            },
            _ => return None,
        };
        Some(if ty.kind == TypeKind::Char {
            Self { padding: Padding::Ignored, ..own }
        } else {
            own
        })
    }

    pub(super) fn named(dialect: Dialect, name: &str) -> Self {
        let (name, binary) = (name.trim_matches(['"', '`', '\'']).to_lowercase(), Self::default());
        let padded = Self { padding: Padding::Unsure, ..binary };
        match (dialect, &*name) {
            (Sqlite | DuckDb, "nocase") => Self { ignores_case: true, ..binary },
            (Sqlite, "rtrim") => Self { padding: Padding::Ignored, ..binary },
            (Sqlite | DuckDb | MySql, "binary") | (Postgres | DuckDb, "c" | "posix") => binary,
            (Postgres, "citext") => Self { ignores_case: true, has_locale: true, ..binary },
            (Postgres, _) if name.ends_with("-x-icu") || name.ends_with(".utf8") => {
                Self { has_locale: true, ..binary }
            }
            (MySql, _) if name.ends_with("_bin") => padded,
            (MySql, _) if name.ends_with("_cs") => Self { has_locale: true, ..padded },
            (MySql, _) if name.ends_with("_ci") => {
                Self { ignores_case: true, has_locale: true, ..padded }
            }
            _ => Self { ignores_case: true, is_unknown: true, ..binary },
        }
    }

    /// A value that compares as a [`Datum`] as `value` does here, and whether that is sure.
    pub fn key(&self, value: &Datum, used: Use) -> (Datum, bool) {
        let Datum::Text(text) = value else { return (value.clone(), true) };
        if let Some(labels) = self.labels {
            let position = labels.iter().position(|label| label == text);
            return position.map_or((value.clone(), false), |at| (Datum::Int(at as i64), true));
        }
        let kept = if self.padding == Padding::Counts { text } else { text.trim_end_matches(' ') };
        let key = if self.ignores_case { kept.to_ascii_lowercase() } else { kept.into() };
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        let is_unsure = self.is_unknown
            || self.padding == Padding::Unsure && kept.len() < text.len()
            || self.ignores_case && !text.is_ascii()
            || self.has_locale && used == Use::Order && !key.bytes().all(is_plain);
        (key.into(), !is_unsure)
    }
}

impl Run<'_> {
    /// A value that compares as a [`Datum`] as `value` does as one of type `ty`.
    pub(in super::super) fn key(&mut self, value: &Datum, ty: Type, used: Use) -> Datum {
        let collation = matches!(value, Datum::Text(_)).then(|| Collation::of(self.graph, ty));
        let Some(collation) = collation.flatten() else { return value.clone() };
        let (key, is_sure) = collation.key(value, used);
        if !is_sure {
            self.guessed = Some(Guess::Other("the collation of text"));
        }
        key
    }

    pub(in super::super) fn keys(&mut self, row: &[Datum], types: &[Type], used: Use) -> Tuple {
        row.iter().zip(types).map(|(value, &ty)| self.key(value, ty, used)).collect()
    }
}

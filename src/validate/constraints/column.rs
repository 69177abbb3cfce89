//! What a column's declaration allows beyond its type, and which values a key on it takes for one.

use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::eval::{DAY, Datum, millis};
use crate::plan::{ColumnDefinition, Dialect, Table, Type, TypeDetail, TypeKind, TypeTable};

/// What the values of one column must be.
#[derive(Default)]
pub(super) struct Limits {
    labels: Vec<Datum>,
    is_json: bool,
    is_finite: bool,
    is_unsigned: bool,
    /// Of whole numbers, or of times in milliseconds.
    range: Option<RangeInclusive<i64>>,
    /// The length of MySQL's CHAR, which also drops the spaces at its end.
    trimmed_length: Option<usize>,
}

impl Limits {
    /// Gives none if the type says all.
    pub fn new(dialect: Dialect, column: &ColumnDefinition, ty: Type) -> Option<Self> {
        let written = &*column.written;
        let name = written.split(['(', ' ']).next().unwrap_or_default();
        let is_unsigned = written.contains("unsigned") && dialect != Dialect::Sqlite
            || name == "serial" && dialect == Dialect::MySql;
        let bits = match name {
            "tinyint" if is_unsigned => Some(8),
            "smallint" if is_unsigned => Some(16),
            "mediumint" if dialect != Dialect::Sqlite => Some(24),
            "int" | "integer" if is_unsigned => Some(32),
            _ => None,
        };
        let whole = bits.map(|bits| {
            if is_unsigned {
                0..=(1 << bits) - 1
            } else {
                -(1 << (bits - 1))..=(1 << (bits - 1)) - 1
            }
        });
        // Within these, whatever the time zone.
        let times =
            (name == "timestamp" && dialect == Dialect::MySql).then_some(2 * DAY..=24_853 * DAY);
        let is_char = dialect == Dialect::MySql
            && matches!(name, "char" | "character")
            && !written.contains("varying");
        let limits = Self {
            labels: column.labels.iter().cloned().map(Datum::Text).collect(),
            is_json: column.is_json,
            is_finite: ty.kind.is_approximate()
                && matches!(dialect, Dialect::MySql | Dialect::Sqlite),
            is_unsigned,
            range: whole.or(times),
            trimmed_length: is_char.then(|| ty.precision().unwrap_or(1) as usize),
        };
        let Self { labels, is_json, is_finite, range, .. } = &limits;
        (!labels.is_empty() || *is_json || *is_finite || is_unsigned || range.is_some() || is_char)
            .then_some(limits)
    }

    pub fn allow(&self, value: &Datum) -> bool {
        let is_in_range = |range: &RangeInclusive<i64>| {
            value.integer().or_else(|_| millis(value)).is_ok_and(|number| range.contains(&number))
        };
        match value {
            Datum::Null => true,
            _ if !self.labels.is_empty() => self.labels.contains(value),
            Datum::Text(text) => {
                (!self.is_json || serde_json::from_str::<serde_json::Value>(text).is_ok())
                    && self
                        .trimmed_length
                        .is_none_or(|most| !text.ends_with(' ') && text.chars().count() <= most)
            }
            Datum::Double(number) if self.is_finite && !number.is_finite() => false,
            _ => {
                !(self.is_unsigned && *value < Datum::Int(0))
                    && self.range.as_ref().is_none_or(is_in_range)
            }
        }
    }

    /// A value that is allowed, where those that the type suggests seldom are.
    pub fn sample(&self, rng: &mut Rng) -> Option<Datum> {
        let json = self.is_json.then(|| rng.u8(..4).to_string().into());
        rng.choice(&self.labels).cloned().or(json)
    }
}

/// Which differences between two strings a collation overlooks.
#[derive(Clone, Copy, Default)]
pub(super) struct Blindness {
    to_case: bool,
    to_padding: bool,
}

impl Blindness {
    /// That of a unique index on a column of `table`, with `collation` in place of the column's own.
    pub fn of(
        dialect: Dialect,
        types: &TypeTable,
        table: &Table,
        column: usize,
        collation: Option<&str>,
    ) -> Self {
        let (ty, own) = (table.columns[column].ty, table.definition.columns.get(column));
        let name = collation.or(own.and_then(|own| own.collation.as_deref())).unwrap_or_default();
        let to_case = match dialect {
            Dialect::MySql => !name.ends_with("_bin") && !name.ends_with("_cs") && name != "binary",
            Dialect::Postgres => {
                let bare = name.rsplit('.').next().unwrap_or(name);
                let is_loose = |statement: &str| {
                    statement.contains(bare) && statement.to_lowercase().contains("deterministic")
                };
                matches!(types.detail(ty), Some(TypeDetail::Collation(own)) if &**own == "citext")
                    || !name.is_empty()
                        && table.definition.prerequisites.iter().any(|it| is_loose(it))
            }
            _ => name.contains("nocase"),
        };
        Self {
            to_case,
            to_padding: dialect == Dialect::MySql || name == "rtrim" || ty.kind == TypeKind::Char,
        }
    }

    /// That of an index on an expression, which may name a collation.
    pub fn of_expression(dialect: Dialect, text: &str) -> Self {
        let may_be_blind = dialect == Dialect::MySql || text.to_lowercase().contains("collate");
        Self { to_case: may_be_blind, to_padding: may_be_blind }
    }

    /// Whether the two may be taken for one. Accents are not looked into.
    pub fn may_equate(self, a: &Datum, b: &Datum) -> bool {
        let (Datum::Text(a), Datum::Text(b)) = (a, b) else { return a == b };
        let [a, b] =
            [a, b].map(|text| if self.to_padding { text.trim_end_matches(' ') } else { text });
        a == b || self.to_case && (a.eq_ignore_ascii_case(b) || !a.is_ascii() || !b.is_ascii())
    }
}

/// Whether text of this type may compare without regard to letter case.
pub(in crate::validate) fn ignores_case(dialect: Dialect, types: &TypeTable, ty: Type) -> bool {
    ty.kind.is_character()
        && (dialect == Dialect::MySql || matches!(types.detail(ty), Some(TypeDetail::Collation(_))))
}

//! What an engine demands of a table's rows, beyond the facts that plans rely on.
//!
//! No rule reads this. It keeps the databases that are generated for a check to those that the
//! engine would accept. SQL in it is in the schema's dialect, and names the table's columns.

use std::sync::Arc;

use itertools::Itertools;

use super::{Columns, Dialect, ForeignKey, Table};

#[derive(Clone, Debug, Default)]
pub(crate) struct Definition {
    /// Empty for a table that no schema declared.
    pub columns: Vec<ColumnDefinition>,
    /// Every primary key, unique constraint and unique index, whether it is a key or not.
    pub unique: Vec<Uniqueness>,
    /// Conditions, in parentheses, that no row makes FALSE.
    pub checks: Vec<Arc<str>>,
    /// The same for new rows only.
    pub loose_checks: Vec<Arc<str>>,
    /// Foreign keys that new rows must obey, and that a scan's rows may still break.
    pub loose_references: Vec<ForeignKey>,
    /// Whether an EXCLUDE constraint forbids some pairs of rows.
    pub has_exclusion: bool,
    /// Whether other tables inherit from it, so that these constraints cover only its own rows.
    pub has_heirs: bool,
    /// The tables whose scans include its rows, at any depth.
    pub parents: Vec<Vec<Arc<str>>>,
    /// For a partition, the condition that says which rows of its parent it takes.
    pub bound: Option<Arc<str>>,
    /// Whether it keeps its rows in partitions.
    pub is_partitioned: bool,
    /// The statements that make the types and collations that it uses.
    pub prerequisites: Vec<Arc<str>>,
}

#[derive(Clone, Debug)]
pub(crate) struct ColumnDefinition {
    /// Its type, with a domain replaced by what it is made of. Empty if it has none.
    pub written: Arc<str>,
    pub collation: Option<Arc<str>>,
    /// The values of an enumeration.
    pub labels: Vec<Arc<str>>,
    pub filling: Filling,
    /// What a generated column is computed as.
    pub formula: Option<Arc<str>>,
    /// Whether its text must be valid JSON.
    pub is_json: bool,
}

/// Where a column's value comes from when a row is inserted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filling {
    Given,
    /// INSERT cannot give it.
    Computed,
    /// From a sequence, unless INSERT says OVERRIDING SYSTEM VALUE.
    CountedAlways,
    /// From a sequence, if INSERT gives 0 or NULL.
    CountedForZero,
}

/// No two rows that pass the filter agree in all the terms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Uniqueness {
    pub terms: Vec<KeyTerm>,
    pub filter: Option<Arc<str>>,
    pub nulls_are_equal: bool,
    /// Whether it is a key of those of a scan's rows that have no NULL in it, and only of those.
    pub is_key_but_for_null: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum KeyTerm {
    /// With its collation, if that is not the column's.
    Column(usize, Option<Arc<str>>),
    Expression(Arc<str>),
}

impl Uniqueness {
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.terms.iter().filter_map(|term| match term {
            KeyTerm::Column(column, _) => Some(*column),
            KeyTerm::Expression(_) => None,
        })
    }

    /// Its columns, if it is on nothing else, in their own collations and in all rows.
    pub fn plain_columns(&self) -> Option<Columns> {
        let is_plain = |term: &KeyTerm| matches!(term, KeyTerm::Column(_, None));
        (self.filter.is_none() && self.terms.iter().all(is_plain)).then(|| self.columns().collect())
    }
}

impl Table {
    /// The sets of columns in which no two of its own rows are the same, and whether NULL is the
    /// same as NULL.
    pub(crate) fn unique_columns(&self) -> Vec<(Columns, bool)> {
        let declared = self.definition.unique.iter();
        let declared = declared.filter_map(|it| Some((it.plain_columns()?, it.nulls_are_equal)));
        let keys = self.keys.iter().map(|key| (key.clone(), false));
        let all = declared.sorted_by_key(|&(_, nulls_are_equal)| !nulls_are_equal).chain(keys);
        all.unique_by(|(columns, _)| columns.clone()).collect()
    }

    /// The foreign keys that a new row must obey.
    pub(crate) fn references(&self) -> impl Iterator<Item = &ForeignKey> {
        self.foreign_keys.iter().chain(&self.definition.loose_references)
    }
}

impl Dialect {
    /// `name` as an identifier that means exactly it.
    pub(crate) fn quoted(self, name: &str) -> String {
        let mark = if self == Self::MySql { "`" } else { "\"" };
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }

    /// The same, but bare where that means the same.
    #[cfg(feature = "sql")]
    pub(crate) fn quoted_if_needed(self, name: &str) -> String {
        use sqlparser::keywords::ALL_KEYWORDS;
        let is_word = name.chars().all(|c| c.is_alphanumeric() || c == '_')
            && name.starts_with(char::is_alphabetic);
        let is_folded = self == Self::Postgres && name.contains(|c: char| c.is_ascii_uppercase());
        let is_keyword = name != "public" && ALL_KEYWORDS.contains(&name.to_uppercase().as_str());
        if is_word && !is_folded && !is_keyword { name.into() } else { self.quoted(name) }
    }
}

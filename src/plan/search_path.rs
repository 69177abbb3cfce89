//! Which table a name means after `USE` or `SET search_path`.

use std::sync::Arc;

use super::same_name;

/// The schemas that engines put a table in when nothing names one.
const DEFAULT_SCHEMAS: [&str; 3] = ["dbo", "main", "public"];

/// Where the statements before a query have its unqualified names looked up.
#[derive(Clone, Debug, Default)]
pub(crate) struct SearchPath {
    /// In order. Each may be qualified by its database.
    pub schemas: Vec<Vec<Arc<str>>>,
    /// Whether this is from `USE`, which may name a database that has schemas of its own.
    pub is_database: bool,
}

pub(crate) fn is_default_schema(schema: &str) -> bool {
    DEFAULT_SCHEMAS.iter().any(|default| same_name(default, schema))
}

impl SearchPath {
    /// How far the relation called `declared` is from being what `name` means, if it can be. One
    /// that is declared without a schema is taken to be on the path, and one that is declared
    /// elsewhere is only found by its qualified name.
    pub fn misfit(&self, declared: &[Arc<str>], name: &[Arc<str>]) -> Option<(usize, bool)> {
        let pairs = || declared.iter().rev().zip(name.iter().rev());
        pairs().all(|(a, b)| same_name(a, b)).then_some(())?;
        let common = name.len().min(declared.len());
        let position = match (&declared[..declared.len() - common], &name[..name.len() - common]) {
            ([], []) if common > 1 => 0,
            ([], []) => usize::MAX,
            ([], written) if common == 1 => self.position(written).map(|_| usize::MAX)?,
            (declared, _) if common == 1 => self.position(declared)?,
            (declared, _) => self.position(declared).unwrap_or(usize::MAX),
        };
        Some((position, pairs().any(|(a, b)| a != b)))
    }

    /// How early the schema called `qualifier` is searched.
    fn position(&self, qualifier: &[Arc<str>]) -> Option<usize> {
        let is_listed = |qualifier: &[Arc<str>], schema: &[Arc<str>]| {
            qualifier.iter().rev().zip(schema.iter().rev()).all(|(a, b)| same_name(a, b))
        };
        let listed = |qualifier| self.schemas.iter().position(|it| is_listed(qualifier, it));
        listed(qualifier).or_else(|| {
            let (last, database) = qualifier.split_last()?;
            let is_within =
                self.is_database && is_default_schema(last) && listed(database).is_some();
            is_within.then_some(self.schemas.len())
        })
    }

    /// The schema of the tables that are declared without one, if SQL has to name it.
    pub fn home(&self) -> &[Arc<str>] {
        match &*self.schemas {
            [only] if !matches!(&**only, [schema] if is_default_schema(schema)) => only,
            _ => &[],
        }
    }
}

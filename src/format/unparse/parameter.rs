//! Parameters, which merging operators moves, repeats and drops.

use itertools::Itertools;

use super::fragment::{PARAMETER, Sql};
use super::{Dialect, Writer};
use crate::Result;

/// The parameter at `index`, as it stands in the text until the end.
pub(super) fn marked(index: usize) -> Sql {
    Sql::atom(format_args!("{PARAMETER}{}{PARAMETER}", index + 1))
}

impl Writer<'_> {
    /// `text` with its parameters spelt out. An application binds `count` values to them.
    pub(super) fn with_parameters(&self, text: &str, count: usize) -> Result<String> {
        let numbers = || text.split(PARAMETER).skip(1).step_by(2).flat_map(str::parse::<usize>);
        if self.dialect == Dialect::MySql && !numbers().eq(1..=count.max(numbers().count())) {
            let error = self.cannot("parameters that were moved, repeated or dropped");
            return Err(
                error.with_help("it tells them apart only by their order; write values instead")
            );
        } else if numbers().unique().count() < count && !self.has_own_text {
            let error = self.cannot("a query that no longer uses one of its parameters");
            return Err(error.with_help("leave out the part of the query that has no effect"));
        }
        let spell = |(position, piece): (usize, &str)| match self.dialect {
            _ if position % 2 == 0 => piece.to_owned(),
            Dialect::Standard => format!(":p{piece}"),
            Dialect::DuckDb | Dialect::Postgres => format!("${piece}"),
            Dialect::Sqlite => format!("?{piece}"),
            Dialect::MySql => "?".into(),
        };
        Ok(text.split(PARAMETER).enumerate().map(spell).collect())
    }
}

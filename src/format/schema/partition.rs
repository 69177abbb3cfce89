//! PostgreSQL's partitions: which rows each takes.

use itertools::Itertools;

use super::snippet::Snippet;
use super::tokens::Tokens;
use crate::Result;

/// What follows PARTITION BY.
#[derive(Clone)]
pub(super) struct PartitionKey {
    pub parts: Vec<Snippet>,
}

#[derive(Clone)]
pub(super) enum Bound {
    List(Vec<Snippet>),
    Range(Vec<Snippet>, Vec<Snippet>),
    Hash,
    /// The rows that no other partition takes.
    Default,
}

fn read_items(tokens: &mut Tokens) -> Result<Vec<Snippet>> {
    tokens.list(|tokens| Ok(tokens.snippet(Tokens::skip_item)))
}

impl PartitionKey {
    /// `RANGE (a, b)`
    pub fn read(tokens: &mut Tokens) -> Result<Self> {
        tokens.advance();
        Ok(Self { parts: read_items(tokens)? })
    }

    /// The condition, never UNKNOWN, that the rows within `bound` meet. A hash has none in SQL.
    pub fn condition(&self, bound: &Bound) -> Option<String> {
        Some(match bound {
            Bound::List(values) => {
                let key = self.parts.first()?;
                let test = |value: &Snippet| match value.has_keyword(&["NULL"]) {
                    true => format!("{key} IS NULL"),
                    false => format!("{key} IS NOT NULL AND {key} = {value}"),
                };
                format!("({})", values.iter().map(test).join(" OR "))
            }
            Bound::Range(from, to) => {
                let present = self.parts.iter().map(|key| format!("{key} IS NOT NULL"));
                let ends = [self.beyond(from, ">", "MINVALUE"), self.beyond(to, "<", "MAXVALUE")];
                format!("({})", present.chain(ends).join(" AND "))
            }
            Bound::Hash | Bound::Default => return None,
        })
    }

    /// That the key lies on the side `operator` of `end`, or at it if that is the lower one.
    fn beyond(&self, end: &[Snippet], operator: &str, open: &str) -> String {
        let at_end = if operator == ">" { "TRUE" } else { "FALSE" };
        self.parts.iter().zip(end).rev().fold(at_end.into(), |rest, (key, value)| match () {
            () if value.has_keyword(&[open]) => "TRUE".into(),
            () if value.has_keyword(&["MINVALUE", "MAXVALUE"]) => "FALSE".into(),
            () if rest == "TRUE" => format!("{key} {operator}= {value}"),
            () if rest == "FALSE" => format!("{key} {operator} {value}"),
            () => format!("({key} {operator} {value} OR {key} = {value} AND {rest})"),
        })
    }
}

impl Bound {
    /// Reads `FOR VALUES ...` or `DEFAULT`, if it comes next.
    pub fn read(tokens: &mut Tokens) -> Result<Option<Self>> {
        Ok(Some(if tokens.take("FOR VALUES IN") {
            Self::List(read_items(tokens)?)
        } else if tokens.take("FOR VALUES FROM") {
            let from = read_items(tokens)?;
            tokens.expect_phrase("TO")?;
            Self::Range(from, read_items(tokens)?)
        } else if tokens.take("FOR VALUES WITH") {
            tokens.skip();
            Self::Hash
        } else if tokens.take("DEFAULT") {
            Self::Default
        } else {
            return Ok(None);
        }))
    }
}

//! What a check found.

use std::fmt;

use super::Witness;
use crate::eval::Failure;

/// The outcome of a check.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// The rewrite is wrong.
    Refuted(Box<Witness>),
    /// No difference was found on generated data.
    Tested,
    /// A solver found no difference on any database with up to this many rows in each table.
    Bounded(usize),
    /// Nothing is known, for this reason.
    Unsupported(String),
}

impl Verdict {
    /// `refuted`, `tested`, `bounded` or `unsupported`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Refuted(_) => "refuted",
            Self::Tested => "tested",
            Self::Bounded(_) => "bounded",
            Self::Unsupported(_) => "unsupported",
        }
    }
}

/// How a rewritten plan differs from the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Difference {
    /// It gives other rows.
    Rows,
    /// It gives the same rows in an order that the original rules out.
    Order,
    /// Its columns have other types.
    Type,
    /// It fails where the original does not.
    Error,
    /// It makes a volatile call more often, and the calls can disagree.
    Volatile,
}

impl Difference {
    /// `rows`, `order`, `type`, `error` or `volatile`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::Order => "order",
            Self::Type => "type",
            Self::Error => "error",
            Self::Volatile => "volatile",
        }
    }
}

/// A verdict, with an account of what was checked. It displays as the command prints it.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// The verdict.
    pub verdict: Verdict,
    /// On how many databases results were compared.
    pub databases: usize,
    /// For a rule or a run, the number of firings. In a refuted run, the last is the wrong one.
    pub fired: Option<usize>,
    /// For a refuted run, the rule of the wrong firing.
    pub rule: Option<String>,
    /// What else limits or qualifies the verdict.
    pub notes: Vec<String>,
}

impl Report {
    pub(crate) fn new(verdict: Verdict) -> Self {
        Self { verdict, databases: 0, fired: None, rule: None, notes: Vec::new() }
    }

    pub(super) fn unsupported(failure: &Failure) -> Self {
        Self::new(Verdict::Unsupported(failure.to_string()))
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// The counterexample, if the verdict is `refuted`.
    pub fn witness(&self) -> Option<&Witness> {
        if let Verdict::Refuted(witness) = &self.verdict { Some(witness) } else { None }
    }
}

/// `1 row`, `2 rows`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let databases = counted(self.databases, "database");
        write!(f, "{}: ", self.verdict.name())?;
        match (&self.verdict, self.fired) {
            (Verdict::Refuted(witness), fired) => {
                if let Some((rule, number)) = self.rule.as_ref().zip(fired) {
                    write!(f, "firing {number}, of {rule}, is wrong: ")?;
                }
                writeln!(f, "{} ({})", witness.summary, witness.kind.name())?;
            }
            (Verdict::Tested, None) => writeln!(f, "no difference on {databases}")?,
            (Verdict::Tested, Some(fired)) => {
                writeln!(f, "no difference in {} on {databases}", counted(fired, "firing"))?;
            }
            (Verdict::Bounded(rows), _) => writeln!(
                f,
                "no difference with up to {} in each table, nor on {databases} generated",
                counted(*rows, "row")
            )?,
            (Verdict::Unsupported(reason), _) => writeln!(f, "{reason}")?,
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))?;
        self.witness().map_or(Ok(()), |witness| write!(f, "\n{witness}"))
    }
}

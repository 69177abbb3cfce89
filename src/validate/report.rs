//! What a check found.

use std::fmt;

use itertools::Itertools;

use super::{Proof, Witness};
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
    /// There is no difference on any database on which neither plan fails. For a rule, that holds
    /// of every match; for a run, of every firing.
    Proved(Box<Proof>),
    /// Nothing is known, for this reason.
    Unsupported(String),
}

impl Verdict {
    /// `refuted`, `tested`, `bounded`, `proved` or `unsupported`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Refuted(_) => "refuted",
            Self::Tested => "tested",
            Self::Bounded(_) => "bounded",
            Self::Proved(_) => "proved",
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

/// How many firings got each verdict short of a refutation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// Those that are right on every database.
    pub proved: usize,
    /// Those that are right on every small database.
    pub bounded: usize,
    /// Those that are right on the generated databases.
    pub tested: usize,
}

impl Tally {
    /// Counts one firing.
    pub fn count(&mut self, verdict: &Verdict) {
        match verdict {
            Verdict::Proved(_) => self.proved += 1,
            Verdict::Bounded(_) => self.bounded += 1,
            Verdict::Tested => self.tested += 1,
            Verdict::Refuted(_) | Verdict::Unsupported(_) => {}
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} proved, {} bounded, {} tested", self.proved, self.bounded, self.tested)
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
    /// For a rule or a run, the verdicts on its firings.
    pub tally: Tally,
    /// For a refuted run, the rule of the wrong firing.
    pub rule: Option<String>,
    /// What else limits or qualifies the verdict.
    pub notes: Vec<String>,
}

impl Report {
    pub(crate) fn new(verdict: Verdict) -> Self {
        let tally = Tally::default();
        Self { verdict, databases: 0, fired: None, tally, rule: None, notes: Vec::new() }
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

    /// The proof, if the verdict is `proved`.
    pub fn proof(&self) -> Option<&Proof> {
        if let Verdict::Proved(proof) = &self.verdict { Some(proof) } else { None }
    }

    /// Whether a witness shows other rows, and not only an order, a type or an error.
    pub fn rows_differ(&self) -> bool {
        self.witness().is_some_and(|witness| match witness.kind {
            Difference::Rows | Difference::Volatile => true,
            Difference::Type => {
                // That 1 has become '1' is the type's doing.
                let values = |rows: &String| rows.lines().map(|it| it.replace('\'', "")).sorted();
                let [before, after] = witness.results.each_ref().map(values);
                !witness.results[1].starts_with("error: ") && !before.eq(after)
            }
            Difference::Order | Difference::Error => false,
        })
    }

    /// What a refutation comes to, in a few words.
    fn gist(&self, kind: Difference) -> &'static str {
        match kind {
            Difference::Type if self.rows_differ() => "rows and types differ",
            Difference::Type => "only a type differs",
            Difference::Order => "only the order differs",
            Difference::Error => "only an error differs",
            Difference::Rows | Difference::Volatile => "rows differ",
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
                let Witness { kind, summary, .. } = &**witness;
                writeln!(f, "{}: {summary}", self.gist(*kind))?;
            }
            (Verdict::Tested, None) => writeln!(f, "no difference on {databases}")?,
            (Verdict::Tested, Some(fired)) => {
                let firings = counted(fired, "firing");
                writeln!(f, "no difference in {firings} on {databases} ({})", self.tally)?;
            }
            (Verdict::Proved(proof), _) => {
                writeln!(f, "{}, on any database; errors and overflow are left out", proof.claim)?;
            }
            (Verdict::Bounded(rows), _) => writeln!(
                f,
                "no difference with up to {} in each table, nor on {databases} generated",
                counted(*rows, "row")
            )?,
            (Verdict::Unsupported(reason), _) => writeln!(f, "{reason}")?,
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))?;
        if let Some(proof) = self.proof().filter(|proof| proof.is_explained()) {
            write!(f, "\n{proof}")?;
        }
        self.witness().map_or(Ok(()), |witness| write!(f, "\n{witness}"))
    }
}

//! A counterexample, written for people and for databases.

use std::fmt;

use itertools::Itertools;

use super::Difference;
use super::pair::{Mismatch, Pair};
use super::script::{self, Script};
use crate::eval::{Database, Input, Tuple};
use crate::format::{standalone_sql, to_sql};
use crate::plan::Plan;

const TITLES: [&str; 2] = ["The original", "The rewritten plan"];

/// A database on which a rewritten plan differs from its original.
///
/// In each pair of texts, the first is of the original and the second of the rewritten plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Witness {
    /// How the plans differ.
    pub kind: Difference,
    /// The same in a sentence.
    pub summary: String,
    /// `CREATE TABLE` statements for the tables involved.
    pub schema: String,
    /// The rows, as `INSERT` statements with plain literals. Empty for an empty database.
    pub inserts: String,
    /// The values of dynamic parameters and of outer rows, such as `?0 = 1`.
    pub bindings: Vec<String>,
    /// The plans, as plan text.
    pub plans: [String; 2],
    /// The results, a row on each line, or an error's message. Empty if neither matters.
    pub results: [String; 2],
    /// One SQL script that makes the database from nothing and runs both queries. Comments give
    /// the results, and stand for a query that the dialect cannot express.
    pub script: String,
}

impl Witness {
    pub(super) fn new(pair: &Pair<'_>, database: &Database, mismatch: Option<&Mismatch>) -> Self {
        let kind = mismatch.map_or(Difference::Type, |mismatch| mismatch.kind);
        let summary = match kind {
            Difference::Order => "the rewritten plan may give its rows in the wrong order",
            Difference::Error => "the rewritten plan fails where the original does not",
            Difference::Volatile => {
                "the rewritten plan repeats a volatile call, and the calls can disagree"
            }
            _ if mismatch.is_some_and(|mismatch| mismatch.forced) => {
                "the rewritten plan gives another result"
            }
            _ => "the rewritten plan may give a result that the original rules out",
        };
        let results =
            mismatch.map_or_else(Default::default, |Mismatch { expected, actual, .. }| {
                [
                    rows_text(expected),
                    actual.as_ref().map_or_else(
                        |failure| format!("error: {failure}\n"),
                        |rows| rows_text(rows),
                    ),
                ]
            });
        let bindings = database.inputs.iter().filter_map(|(input, (_, value))| {
            Some(match (input, value.list()) {
                (Input::Parameter(index), _) => format!("?{index} = {}", script::literal(value)),
                (Input::Variable(variable), row) => {
                    format!("{variable} = {}", script::tuple(row.unwrap_or_default()))
                }
                (&Input::Draw(position, _), _) => {
                    let name = &pair.graphs[0].catalog().functions.get(position)?.name;
                    format!("{name} may give {}", script::literal(value))
                }
                (Input::Guess(..), _) => return None,
            })
        });
        let bindings = bindings.collect_vec();
        let (graph, constraints) = (pair.graphs[0], &*pair.constraints);
        let dialect = if pair.dialect.is_engine() { pair.dialect } else { graph.dialect() };
        let statements = Script { graph, database, constraints, dialect };
        let mut script = statements.setup() + &comment(&bindings.join("\n"));
        for (side, title) in TITLES.iter().enumerate() {
            let (graph, root) = (pair.graphs[side], pair.sides[side].lowered);
            let query = match statements.names_schemas() {
                true => to_sql(&Plan::new(graph.clone(), root), dialect),
                false => standalone_sql(graph, root, dialect),
            };
            let query =
                query.map_or_else(|it| comment(it.message()), |it| format!("{};\n", it.trim_end()));
            script += &format!("\n-- {title}:\n{query}{}", comment(&results[side]));
        }
        let plan = |side: usize| {
            pair.graphs[side]
                .plan_text(pair.sides[side].root)
                .unwrap_or_else(|error| format!("{error}\n"))
        };
        Self {
            kind,
            summary: summary.into(),
            schema: statements.create_tables(),
            inserts: statements.inserts(),
            bindings,
            plans: [0, 1].map(plan),
            results,
            script,
        }
    }

    /// The witness of a rewrite whose result is no plan at all, on any database.
    pub(super) fn of_malformed(plans: [String; 2], fault: String) -> Self {
        let (schema, inserts, bindings, results, script) = Default::default();
        Self {
            kind: Difference::Error,
            summary: fault,
            schema,
            inserts,
            bindings,
            plans,
            results,
            script,
        }
    }

    pub(super) fn of_type(self, fault: String) -> Self {
        Self { kind: Difference::Type, summary: fault, ..self }
    }
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indented = |text: &str| {
            text.lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n").join("")
        };
        let parts = TITLES.into_iter().zip(&self.plans).chain([("To reproduce it", &self.script)]);
        let parts = parts.filter(|(_, text)| !text.is_empty());
        write!(
            f,
            "{}",
            parts.map(|(title, text)| format!("{title}:\n{}", indented(text))).format("\n")
        )
    }
}

fn comment(text: &str) -> String {
    text.split_terminator(['\n', '\r']).map(|line| format!("-- {line}\n")).collect()
}

fn rows_text(rows: &[Tuple]) -> String {
    if rows.is_empty() {
        "no rows\n".into()
    } else {
        rows.iter().map(|row| script::tuple(row) + "\n").collect()
    }
}

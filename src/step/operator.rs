//! What is known of each operator of a plan.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::Path;
use crate::plan::Rel;

/// An operator at its place in a plan, with its estimates. It serializes as `explain --json` prints
/// it, and displays as the estimates and keys that `explain` puts after its line.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Operator {
    /// Its place.
    #[serde(rename = "at", serialize_with = "as_text")]
    pub path: Path,
    /// Its handle in [`Stepper::graph`](super::Stepper::graph).
    #[serde(skip)]
    pub rel: Rel,
    /// Its class, such as `LogicalFilter`.
    #[serde(rename = "kind")]
    pub class: String,
    /// Its line of plan text, with `…` for the plan of a sub-query.
    pub text: String,
    /// The rows that the cost model expects of it.
    pub rows: f64,
    /// The cost of the plan under it.
    pub cost: f64,
    /// Its cost without that of its inputs and sub-queries.
    pub own_cost: f64,
    /// The sets of columns on which no two of its rows agree.
    pub keys: Vec<Vec<usize>>,
    /// The names of its columns.
    pub names: Vec<String>,
    /// Their types, such as `VARCHAR(20) NOT NULL`.
    pub types: Vec<String>,
}

fn as_text<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(path)
}

/// `text` with `…` for each plan that is printed inside it.
pub(super) fn without_plans(text: &str, plans: impl Iterator<Item = String>) -> String {
    plans.fold(text.to_owned(), |text, plan| text.replace(&format!("{{\n{plan}}}"), "…"))
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |it: f64| if it < 1e10 { format!("{it:.0}") } else { format!("{it:.2e}") };
        write!(f, "rows={} cost={}", number(self.rows), number(self.cost))?;
        if !self.keys.is_empty() {
            let keys = self.keys.iter().map(|key| format!("{{{}}}", key.iter().format(", ")));
            write!(f, " keys=[{}]", keys.format(", "))?;
        }
        Ok(())
    }
}

/// The operators as plan text, each line with its estimates.
pub fn explanation(operators: &[Operator]) -> String {
    let line = |operator: &Operator| {
        let indent = "  ".repeat(operator.path.positions().len());
        format!("{indent}{}: {operator}\n", operator.text)
    };
    operators.iter().map(line).collect()
}

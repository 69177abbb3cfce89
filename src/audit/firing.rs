//! One firing of any engine.

use crate::Result;
use crate::format::Reader;
use crate::plan::{Graph, Rel};

/// A rule's name, with the part of a plan that it matched and what it made of that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Firing {
    /// The rule, as its engine describes it.
    pub rule: String,
    /// The match with all beneath it, as plan text or plan JSON.
    pub before: String,
    /// The result, likewise.
    pub after: String,
    /// The line of the log that tells of it, from 1.
    pub line: usize,
    /// Why the plans are missing, if they are.
    pub lost: Option<String>,
    /// Why the plans may not be the right ones, or not whole.
    pub(super) damage: Option<&'static str>,
    /// Under VolcanoPlanner, the plans of the other operands.
    pub(super) operands: Vec<String>,
    /// The firings of one run of a planner have the same number.
    pub(super) run: u64,
    /// Calcite's ids of the match and of the result. It numbers operators as it makes them.
    pub(super) ids: Option<[u64; 2]>,
}

impl Firing {
    /// The firing of `rule` that made `after` of `before`.
    pub fn new(
        rule: impl Into<String>,
        before: impl Into<String>,
        after: impl Into<String>,
    ) -> Self {
        Self { rule: rule.into(), before: before.into(), after: after.into(), ..Self::default() }
    }

    /// Whether its plans are JSON, which has every type.
    pub(super) fn is_typed(&self) -> bool {
        [&self.before, &self.after].iter().all(|plan| plan.trim_start().starts_with('{'))
    }

    pub(super) fn is_volcanos(&self) -> bool {
        self.mentions("(subset=[rel#")
    }

    pub(super) fn mentions(&self, text: &str) -> bool {
        self.before.contains(text) || self.after.contains(text)
    }

    /// Reads both plans into one graph.
    pub(super) fn read(&self, reader: &Reader) -> Result<Sides> {
        let before = reader.read(&self.before)?;
        let after = reader.clone().onto(before.graph).read(&self.after)?;
        Ok(Sides { graph: after.graph, roots: [before.root, after.root] })
    }
}

/// The two plans of a firing. What they share has one id.
pub(super) struct Sides {
    pub graph: Graph,
    pub roots: [Rel; 2],
}

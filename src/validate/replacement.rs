//! Checking a firing that another engine made.

use super::methods::Care;
use super::pair::{Pair, Side};
use super::{Checker, Report, Verdict, Witness, search};
use crate::plan::{Graph, Rel};

/// A part of a plan, and what took its place.
#[derive(Clone, Copy)]
pub(crate) struct Replacement {
    pub roots: [Rel; 2],
    /// Whether the types are the engine's own, so that they must be kept exactly.
    pub is_typed: bool,
    /// Whether an order that the first promises counts.
    pub keeps_order: bool,
    /// The budget, unless the checker has one.
    pub databases: usize,
}

impl Checker {
    /// Correlation variables that the first plan leaves free are parameters of the check.
    pub(crate) fn replacement(&self, graph: &mut Graph, replacement: Replacement) -> Report {
        let Replacement { roots, is_typed, keeps_order, databases } = replacement;
        let sides = match roots.map(|root| Side::new(graph, root)) {
            [Ok(before), Ok(after)] => [before, after],
            [Err(failure), _] | [_, Err(failure)] => return Report::unsupported(&failure),
        };
        let [before, after] = sides.map(|side| graph.id(side.root));
        let is_outer = |variable| graph.free_fields(before).iter().any(|read| read.0 == variable);
        if let Some((variable, _)) = graph.free_fields(after).iter().find(|read| !is_outer(read.0))
        {
            let plans = sides.map(|side| graph.plan_text(side.root).unwrap_or_default());
            let fault = format!("the rewritten plan reads {variable}, which nothing binds");
            return Report::new(Verdict::Refuted(Witness::of_malformed(plans, fault).into()));
        }
        let pair = Pair::new([graph, graph], sides, keeps_order && sides[0].ordered);
        let pair = Pair { is_firing: is_typed, dialect: self.dialect, ..pair };
        self.judge(&pair, self.seed, self.budget.unwrap_or(databases), Care::Logged)
    }
}

impl Report {
    /// Whether no generated database made either plan give a row.
    pub(crate) fn gave_no_rows(&self) -> bool {
        self.notes.iter().any(|note| note == search::NO_ROWS)
    }
}

//! The end of a search.

use std::fmt;

use super::derivation::{Derivation, Way};
use super::extract::{self, Candidate, ROUNDING};
use super::log::Term;
use super::space::Space;
use super::{Budget, Step, Stop, explain, export, step};
use crate::hep::HepPlanner;
use crate::plan::{EGraph, Graph};
use crate::util::IndexSet;
use crate::{Plan, Result};

/// What a search found.
#[non_exhaustive]
pub struct Found {
    /// The cheapest plan, which is Hep's own unless another is cheaper. Its warnings name the rules
    /// that had a result refused.
    pub plan: Plan,
    /// The cost of that plan.
    pub cost: f64,
    /// The cost of Hep's plan.
    pub hep_cost: f64,
    /// Why the search ended.
    pub stop: Stop,
    /// How much of the budget it used.
    pub spent: Budget,
    space: Space,
    winner: Option<Candidate>,
}

impl Found {
    pub(super) fn extract(mut graph: Graph, mut space: Space, stop: Stop) -> Self {
        graph.egraph.rebuild();
        let spent = Budget { nodes: graph.egraph.total_size(), ..space.spent };
        space.refresh(&mut graph);
        let hep_cost = space.model.plan_cost(&mut graph, space.hep_plan);
        let winner = extract::cheapest(&mut graph, &mut space);
        let winner = winner.filter(|winner| winner.cost < hep_cost * (1.0 - ROUNDING));
        let (root, cost) = winner.as_ref().map_or((space.hep_plan, hep_cost), |w| (w.rel, w.cost));
        graph.egraph.rebuild();
        let (titles, parameter_count) = (space.titles.clone(), space.parameter_count);
        let mut plan = Plan { titles, parameter_count, ..Plan::new(graph, root) };
        plan.sort_columns = space.sort_columns;
        plan.warnings
            .extend(space.complaints.values().map(|why| format!("a match was skipped: {why}")));
        Self { plan, cost, hep_cost, stop, spent, space, winner }
    }

    /// Whether the plan is cheaper than Hep's.
    pub fn beats_hep(&self) -> bool {
        self.winner.is_some()
    }

    /// A short chain of rules that leads from the input to the plan. It need not be the shortest.
    ///
    /// It is empty if rewrites of the caller's own were needed, since those are not logged.
    pub fn steps(&self) -> Vec<Step> {
        let way = self.way(&mut self.space.log.terms.clone());
        way.map_or_else(Vec::new, |way| self.steps_on(&way))
    }

    /// The same [steps](Self::steps), each with its place and the plan that it leaves.
    /// `hep` is the planner whose run the search went on from.
    pub fn derivation(&self, hep: &HepPlanner<'_>) -> Result<Derivation> {
        let mut terms = self.space.log.terms.clone();
        let way = self.way(&mut terms).unwrap_or_default();
        Derivation::along(self.plan.clone(), &self.space, hep, &way, terms)
    }

    fn way(&self, terms: &mut IndexSet<Term>) -> Option<Way> {
        let Some(winner) = &self.winner else {
            return Some(Way { is_through_hep: true, ..Way::default() });
        };
        let leaps: Vec<_> =
            winner.leaps.iter().map(|&leap| &self.space.leaps[leap].entry).collect();
        // The way through Hep's plan is often the shorter, and after a one-way step the only one.
        let roots: Vec<_> = self.space.roots.iter().map(|root| root.term).collect();
        let chains = explain::chains(&self.space.log, &roots, winner.term, &leaps, terms);
        let ways = chains.into_iter().enumerate().filter_map(|(root, edits)| {
            Some(Way { is_through_hep: root > 0, start: roots[root], edits: edits? })
        });
        ways.min_by_key(|way| step::length(&self.steps_on(way)))
    }

    fn steps_on(&self, way: &Way) -> Vec<Step> {
        let by_hep = self.space.hep_rules.iter().filter(|_| way.is_through_hep);
        by_hep.map(Step::of_hep).chain(step::steps_of(&way.edits).cloned()).collect()
    }

    /// The e-graph. Besides the members of classes it holds what rules built on the way to them.
    pub fn egraph(&self) -> &EGraph {
        self.plan.graph.egraph()
    }

    /// The classes of operators as a Graphviz graph.
    pub fn to_dot(&self) -> String {
        export::dot(&self.plan.graph, &self.space)
    }

    /// The classes of operators, with their costs, as JSON in the format of `egraph-serialize`.
    pub fn to_serialized(&self) -> String {
        export::serialized(&self.plan.graph, &self.space)
    }
}

impl fmt::Debug for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Found").field("cost", &self.cost).field("hep_cost", &self.hep_cost))
            .field("stop", &self.stop)
            .field("spent", &self.spent)
            .finish_non_exhaustive()
    }
}

//! The end of a search.

use std::fmt;

use super::extract::{self, Candidate, ROUNDING};
use super::space::Space;
use super::{Budget, Step, Stop, explain, export, step};
use crate::Plan;
use crate::plan::{EGraph, Graph};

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
        let step = |rule: &str| Step { rule: rule.into(), reversed: false };
        let by_hep = self.space.hep_rules.iter().map(|rule| step(rule.spec().name()));
        let Some(winner) = &self.winner else { return by_hep.collect() };
        let leaps: Vec<_> =
            winner.leaps.iter().map(|&leap| &self.space.leaps[leap].entry).collect();
        // The way through Hep's plan is often the shorter, and after a one-way step the only one.
        let roots: Vec<_> = self.space.roots.iter().map(|root| root.term).collect();
        let ways =
            explain::chains(&self.space.log, &roots, winner.term, &leaps).into_iter().enumerate();
        let from_input = |(root, steps): (usize, Option<Vec<Step>>)| {
            Some(by_hep.clone().filter(|_| root > 0).chain(steps?).collect::<Vec<_>>())
        };
        ways.filter_map(from_input).min_by_key(|chain| step::length(chain)).unwrap_or_default()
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

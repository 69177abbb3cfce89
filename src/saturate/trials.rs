//! The same search again with less: a smaller budget, or without a rule.

use super::{Search, Stop};
use crate::Result;
use crate::hep::Outcome;
use crate::program::Program;
use crate::rule::SharedRule;

/// The smallest budget on a curve, apart from none.
const FIRST_BUDGET: usize = 20;

/// What a search finds under one budget.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The matches that it was allowed.
    pub matches: usize,
    /// The cost of its plan.
    pub cost: f64,
}

/// What is found without one rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ablation {
    /// The rule.
    pub rule: SharedRule,
    /// The cost of Hep's plan.
    pub hep_cost: f64,
    /// The cost of the search's.
    pub cost: f64,
}

impl Search<'_> {
    /// The cost against the budget of matches: none, and then doubling up to the search's own.
    /// Each point is a search of its own, so a cost may rise.
    pub fn curve(&self, hep: &Outcome) -> Vec<CurvePoint> {
        let most = self.budget.matches;
        let halved = std::iter::successors(Some(most), |matches| Some(matches / 2));
        let mut budgets: Vec<_> =
            halved.take_while(|&it| it >= FIRST_BUDGET.min(most).max(1)).chain([0]).collect();
        budgets.reverse();
        let mut whole = None;
        let point = |matches| {
            let cost = whole.unwrap_or_else(|| {
                let found = self.clone().with_budget(self.budget.with_matches(matches));
                let found = found.run(hep.clone());
                whole = (found.stop == Stop::Saturated).then_some(found.cost);
                found.cost
            });
            CurvePoint { matches, cost }
        };
        budgets.into_iter().map(point).collect()
    }

    /// Leaves out each of the program's rules in turn. `run_hep` is given the program without it,
    /// and may run that, or a baseline that keeps its rules.
    pub fn ablations(
        &self,
        mut run_hep: impl FnMut(&Program) -> Result<Outcome>,
    ) -> Result<Vec<Ablation>> {
        let without = |rule: SharedRule| {
            let program = self.program.without(&rule);
            let found = Search { program: &program, ..self.clone() }.run(run_hep(&program)?);
            Ok(Ablation { rule, hep_cost: found.hep_cost, cost: found.cost })
        };
        self.program.rules().into_iter().map(without).collect()
    }
}

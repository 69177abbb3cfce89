//! Saturation's order of matches: those in the cheapest whole plans go first.
//!
//! Every match fires in the end, so the order only matters when a budget ends the search. Then it
//! matters greatly: most joins that rules can make are cross products, and few are worth a look.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use super::choice::Choices;
use super::cost::Ranked;
use super::members::M;
use super::pattern::{Match, Pattern};
use super::rewrites::Agenda;
use super::space::Space;

/// An iteration costs time in proportion to the e-graph, so batches grow with it.
const SMALLEST_BATCH: usize = 64;
const BATCHES_TO_DOUBLE: usize = 10;
/// How many matches are looked at for each that is taken, at most.
const MOST_CANDIDATES: usize = 32;
/// The share of its regret that counts for a member beneath the top of a match. The rule takes
/// that member apart, so its cost says little about the result's.
const TAKEN_APART: f64 = 0.1;

pub(super) struct CheapestFirst;

impl Agenda for CheapestFirst {
    fn next(&mut self, space: &mut Space, _: usize) -> Vec<Match> {
        let regrets = Regrets::new(space);
        // Countless variants of projections tie with the best plan, and would crowd out the joins.
        let is_turn_of_joins = space.spent.iterations % 2 == 1;
        (is_turn_of_joins.then(|| regrets.least(space, Pattern::matches_only_joins)))
            .filter(|batch| !batch.is_empty())
            .unwrap_or_else(|| regrets.least(space, |_| true))
    }
}

/// How much costlier than the best a plan must be to hold each member.
struct Regrets {
    /// By member: over the best of its class.
    own: Vec<f64>,
    /// By class: the least sum of such regrets on a way down from a root.
    above: Vec<f64>,
}

impl Regrets {
    fn new(space: &Space) -> Self {
        let choices = Choices::in_any_convention(space);
        let chosen = choices.cheapest_at_listed_prices(space);
        let mut own = vec![f64::INFINITY; space.members.len()];
        let mut ways_down = vec![Vec::new(); space.members.len()];
        for (index, choice) in choices.all.iter().enumerate() {
            let Some(best) = chosen.best[choice.slot] else { continue };
            let regret = regret(chosen.costs[index], chosen.costs[best]);
            choice.member().into_iter().for_each(|member| own[member.index()] = regret);
            ways_down[choice.slot].push((regret, &choice.inputs));
        }
        let mut above = vec![f64::INFINITY; space.members.len()];
        let roots = space.roots.iter().map(|root| space.members.class(root.class).index());
        let mut pending: BinaryHeap<_> =
            roots.map(|root| Reverse((Ranked::new(0.0), root))).collect();
        while let Some(Reverse((sum, class))) = pending.pop() {
            if above[class].is_infinite() {
                above[class] = sum.get();
                for &(regret, inputs) in &ways_down[class] {
                    let sum = Ranked::new(sum.get() + regret);
                    let open = inputs.iter().filter(|&&input| above[input].is_infinite());
                    pending.extend(open.map(|&input| Reverse((sum, input))));
                }
            }
        }
        Self { own, above }
    }

    /// The batch of matches with the least regret, of the rules that `takes_part` picks.
    fn least(&self, space: &Space, takes_part: fn(&Pattern) -> bool) -> Vec<Match> {
        let patterns: Vec<_> = space.patterns.iter().filter(|it| takes_part(it)).collect();
        if patterns.is_empty() {
            return Vec::new();
        }
        let size = (space.spent.matches / BATCHES_TO_DOUBLE).max(SMALLEST_BATCH);
        let size = size.min(space.matches_left().max(1));
        let mut roots: Vec<_> = space.members.iter().map(|m| (self.of_plan(space, m), m)).collect();
        roots.sort_unstable();

        let mut batch: BinaryHeap<(Ranked, usize, Match)> = BinaryHeap::new();
        let mut candidates = 0;
        for (regret, root) in roots {
            if batch.len() == size && batch.peek().is_some_and(|worst| worst.0 <= regret) {
                break;
            }
            let mut consider = |found: &Match| {
                let slots = &space.patterns[found.rule].slots;
                let beneath = found.bound.iter().zip(slots).skip(1).filter(|(_, s)| !s.takes_any);
                let beneath =
                    beneath.flat_map(|(bound, _)| bound.via.into_iter().chain([bound.member]));
                let regret = Ranked::new(
                    beneath.fold(regret.get(), |sum, m| sum + TAKEN_APART * self.own[m.index()]),
                );
                let is_worse = batch.len() == size && batch.peek().is_some_and(|w| w.0 <= regret);
                if is_worse || !space.has_fired(found) {
                    candidates += 1;
                    if !is_worse {
                        batch.push((regret, candidates, found.clone()));
                    }
                    if batch.len() > size {
                        batch.pop();
                    }
                }
                let is_enough = candidates >= size * MOST_CANDIDATES;
                if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let mut patterns = patterns.iter();
            if patterns
                .try_for_each(|p| p.each_match(&space.members, root, &[], &mut consider))
                .is_break()
            {
                break;
            }
        }
        batch.into_sorted_vec().into_iter().map(|(_, _, found)| found).collect()
    }

    fn of_plan(&self, space: &Space, member: M) -> Ranked {
        Ranked::new(self.above[space.members.class(member).index()] + self.own[member.index()])
    }
}

/// The root makes one large departure from the best plan count for less than many small ones.
/// Otherwise the budget goes on the countless ways to join the smallest tables.
fn regret(cost: f64, best: f64) -> f64 {
    (cost - best).sqrt()
}

//! Saturation's order of matches: those in the cheapest whole plans go first.
//!
//! Every match fires in the end, so the order only matters when a budget ends the search. Then it
//! matters greatly: most joins that rules can make are cross products, and few are worth a look.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use super::choice::{Choices, Chosen};
use super::cost::Ranked;
use super::members::M;
use super::pattern::{IN_BLOCK, Match, Pattern};
use super::rewrites::Agenda;
use super::space::{Space, Tally};

/// An iteration costs time in proportion to the e-graph, so batches grow with it.
const SMALLEST_BATCH: usize = 64;
const BATCHES_TO_DOUBLE: usize = 10;
/// After a large run of Hep they start larger: with a match for so many of its nodes.
const NODES_FOR_A_MATCH: usize = 1024;
/// How many matches are looked at for each that is taken, at most.
const MOST_CANDIDATES: usize = 32;

/// The share of the matches within which the rules that order joins go before all others.
const JOINS_SHARE: f64 = 2.0 / 3.0;
/// A rule counts as ordering joins while one match in so many does that, after a few to begin with.
const MATCHES_FOR_EACH_ORDER: usize = 4;
const MATCHES_ON_TRIAL: usize = 8;
/// A member that only ties with the chosen one comes after it.
const TIE: f64 = 1e-6;

/// Each order of joins has countless variants of projections, all about as cheap. Taken as they
/// come, those would use up the budget on the first order. So the rules that order joins go first.
#[derive(Default)]
pub(super) struct CheapestFirst {
    /// The matches given out for ordering joins, and for all the rules.
    ordering: usize,
    others: usize,
    first_batch: Option<usize>,
}

impl Agenda for CheapestFirst {
    fn next(&mut self, space: &mut Space, _: usize) -> Vec<Match> {
        let choices = Choices::in_any_convention(space);
        let chosen = choices.cheapest_at_listed_prices(space);
        let first = *self.first_batch.get_or_insert_with(|| {
            let links: usize = choices.all.iter().map(|choice| choice.inputs.len()).sum();
            (space.spent.nodes + links / 4) / NODES_FOR_A_MATCH
        });
        let size = |given: usize, least: usize| (given / BATCHES_TO_DOUBLE).max(least).max(first);
        if (self.ordering as f64) < space.budget.matches as f64 * JOINS_SHARE {
            let orders_joins = |(pattern, tally): &(&Pattern, &Tally)| {
                pattern.matches_only_blocks()
                    && tally.fired <= MATCHES_ON_TRIAL + MATCHES_FOR_EACH_ORDER * tally.reordered
            };
            let patterns = space.patterns.iter().zip(&space.tallies).filter(orders_joins);
            let patterns: Vec<_> = patterns.map(|(pattern, _)| pattern).collect();
            let regrets = Regrets::new(space, &choices, &chosen, true);
            let batch = regrets.least(space, &patterns, size(self.ordering, SMALLEST_BATCH));
            self.ordering += batch.len();
            if !batch.is_empty() {
                return batch;
            }
        }
        // A projection moves down one join at a time, so these need many small rounds.
        let patterns: Vec<_> = space.patterns.iter().collect();
        let regrets = Regrets::new(space, &choices, &chosen, false);
        let batch = regrets.least(space, &patterns, size(self.others / 4, SMALLEST_BATCH / 2));
        self.others += batch.len();
        batch
    }
}

/// How much costlier than the best a plan must be to hold each member.
struct Regrets {
    /// By member: over the best of its class.
    own: Vec<f64>,
    /// By class: the least sum of such regrets on a way down from a root.
    above: Vec<f64>,
    for_joins: bool,
}

impl Regrets {
    /// If `for_joins`, only the joins of the best plan and the gathered ones are within reach. Hep
    /// leaves many copies of a tree, with projections part of the way down, and one will do.
    fn new(space: &Space, choices: &Choices, chosen: &Chosen, for_joins: bool) -> Self {
        let is_in_block = |member: M| {
            space.members[member].is_link || space.members[member].fits.contains(IN_BLOCK)
        };
        let mut own = vec![f64::INFINITY; space.members.len()];
        let mut ways_down = vec![Vec::new(); space.members.len()];
        for (index, choice) in choices.all.iter().enumerate() {
            let Some(best) = chosen.best[choice.slot] else { continue };
            if for_joins && index != best && !choice.member().is_some_and(is_in_block) {
                continue;
            }
            let tie = if index == best { 0.0 } else { TIE };
            let regret = regret(chosen.costs[index], chosen.costs[best]) + tie;
            choice.member().into_iter().for_each(|member| own[member.index()] = regret);
            ways_down[choice.slot].push((regret, &choice.inputs));
        }
        let mut above = vec![f64::INFINITY; space.members.len()];
        let roots = space.roots.iter().map(|root| root.class);
        let roots = roots.chain(space.gathered.iter().copied().filter(|_| for_joins));
        let roots = roots.map(|root| space.members.class(root).index());
        let mut pending: BinaryHeap<_> =
            roots.map(|root| Reverse((Ranked::new(0.0), root))).collect();
        pending.iter().for_each(|&Reverse((_, root))| above[root] = 0.0);
        while let Some(Reverse((sum, class))) = pending.pop() {
            for (regret, inputs) in std::mem::take(&mut ways_down[class]) {
                let sum = Ranked::new(sum.get() + regret);
                for &input in inputs {
                    if sum.get() < above[input] {
                        above[input] = sum.get();
                        pending.push(Reverse((sum, input)));
                    }
                }
            }
        }
        Self { own, above, for_joins }
    }

    /// The batch of matches with the least regret, of these rules.
    fn least(&self, space: &Space, patterns: &[&Pattern], size: usize) -> Vec<Match> {
        if patterns.is_empty() {
            return Vec::new();
        }
        let size = size.min(space.matches_left().max(1));
        let roots =
            space.members.iter().filter(|&m| !self.for_joins || self.of_plan(space, m).is_finite());
        let mut roots: Vec<_> = roots.map(|m| (Ranked::new(self.of_plan(space, m)), m)).collect();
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
                let regret =
                    Ranked::new(beneath.fold(regret.get(), |sum, m| sum + self.own[m.index()]));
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

    fn of_plan(&self, space: &Space, member: M) -> f64 {
        self.above[space.members.class(member).index()] + self.own[member.index()]
    }
}

/// The tenth root makes one large departure from the best plan count for less than many small ones.
/// Otherwise the budget goes on the countless ways to join the smallest tables.
fn regret(cost: f64, best: f64) -> f64 {
    (cost - best).powf(0.1)
}

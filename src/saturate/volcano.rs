//! VolcanoPlanner's rule queue.
//!
//! Matches are found when an operator is registered or its class merges, and each is queued once.
//! Every column order has a class of its own here, as in Calcite.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use super::Stop;
use super::fire::Effect;
use super::members::{M, Members};
use super::pattern::{Match, Pattern};
use super::space::Space;
use crate::plan::Graph;
use crate::rule::Role;
use crate::util::HashSet;

#[derive(Default)]
struct Queue {
    substitutions: VecDeque<Match>,
    others: VecDeque<Match>,
    seen: HashSet<Match>,
    /// Whether a match was left out because more were waiting than can fire.
    has_overflowed: bool,
}

pub(super) fn run(graph: &mut Graph, space: &mut Space) -> Stop {
    let (mut queue, mut pruned) = (Queue::default(), HashSet::default());
    space.members.news = Some(space.members.iter().collect());
    // An iteration takes as many matches as were waiting when it began.
    let mut left_in_iteration = 0;
    loop {
        queue.take_news(graph, space);
        let Some(found) = queue.substitutions.pop_front().or_else(|| queue.others.pop_front())
        else {
            return if queue.has_overflowed { Stop::MatchLimit } else { Stop::Saturated };
        };
        if left_in_iteration == 0 {
            if space.spent.iterations == space.budget.iterations {
                return Stop::IterationLimit;
            }
            graph.egraph.rebuild();
            space.begin_iteration(graph);
            left_in_iteration = 1 + queue.substitutions.len() + queue.others.len();
        }
        left_in_iteration -= 1;
        if is_skipped(space, &found, &pruned) {
            continue;
        }
        let prunes = space.patterns[found.rule].rule.spec().prunes();
        if space.fire(graph, &found) != Effect::Declined && prunes {
            pruned.insert(found.root());
        }
        if let Some(stop) = space.cut_short {
            return stop;
        }
        space.members.drop_twins(graph);
    }
}

impl Queue {
    /// Queues the matches that a new or merged member is in, at any operand.
    fn take_news(&mut self, graph: &Graph, space: &mut Space) {
        let news = space.members.news.replace(Vec::new()).unwrap_or_default();
        let (members, room) = (&space.members, space.matches_left().saturating_mul(2));
        for member in news.into_iter().filter(|&member| !members[member].is_twin) {
            for pattern in &space.patterns {
                let waiting = if pattern.rule.spec().substitutes() {
                    &mut self.substitutions
                } else {
                    &mut self.others
                };
                let mut add = |found: &Match| {
                    let is_new = !self.seen.contains(found);
                    if is_new && waiting.len() > room {
                        self.has_overflowed = true;
                        return ControlFlow::Break(());
                    }
                    if is_new && has_one_convention(graph, members, pattern, found) {
                        self.seen.insert(found.clone());
                        waiting.push_back(found.clone());
                    }
                    ControlFlow::Continue(())
                };
                _ = (0..pattern.slots.len()).try_for_each(|operand| {
                    // Such an operand stands for the class, and its parent finds the match.
                    if pattern.slots[operand].takes_any {
                        return ControlFlow::Continue(());
                    }
                    let mut fixed = smallvec::SmallVec::<[_; 4]>::from_elem(None, operand + 1);
                    climb(members, pattern, (operand, member), &mut fixed, &mut add)
                });
            }
        }
    }
}

/// Binds `member` to `operand`, then the operands above through parents, then all the others.
fn climb(
    members: &Members,
    pattern: &Pattern,
    (operand, member): (usize, M),
    fixed: &mut [Option<M>],
    visit: &mut impl FnMut(&Match) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let slot = &pattern.slots[operand];
    if !members[member].fits.contains(slot.bit) {
        return ControlFlow::Continue(());
    }
    if operand == 0 {
        return pattern.each_match(members, member, fixed, visit);
    }
    fixed[operand] = Some(member);
    (members.parents(member))
        .try_for_each(|parent| climb(members, pattern, (slot.parent, parent), fixed, visit))
}

fn has_one_convention(graph: &Graph, members: &Members, pattern: &Pattern, found: &Match) -> bool {
    let convention = |member: M| graph.convention(members[member].rel);
    let mut asked = found.bound.iter().zip(&pattern.slots).filter(|(_, slot)| !slot.takes_any);
    *pattern.rule.spec().role() != Role::Plain
        || asked.all(|(bound, _)| convention(bound.member) == convention(found.root()))
}

/// Whether a bound operator is pruned or a twin, or a class occurs twice on a way down the operands.
fn is_skipped(space: &Space, found: &Match, pruned: &HashSet<M>) -> bool {
    let (members, slots) = (&space.members, &space.patterns[found.rule].slots);
    let class = |operand: usize| members.class(found.bound[operand].member);
    (0..slots.len()).any(|operand| {
        let member = found.bound[operand].member;
        let parent = |&at: &usize| (at > 0).then(|| slots[at].parent);
        let mut above = std::iter::successors(parent(&operand), parent);
        !slots[operand].takes_any && (members[member].is_twin || pruned.contains(&member))
            || above.any(|at| class(at) == class(operand))
    })
}

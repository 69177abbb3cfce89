//! The staged search: a program's instructions in turn, as under Hep, but nothing is replaced.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::Stop;
use super::members::M;
use super::pattern::Match;
use super::rewrites::Agenda;
use super::space::Space;
use crate::program::{Instruction, MatchOrder, Placed, Program};
use crate::rule::SharedRule;

enum Stage {
    Run {
        rules: Vec<usize>,
        order: MatchOrder,
        limit: usize,
    },
    /// The start of a body that may be repeated.
    Enter,
    /// The end of the body that begins at `start`.
    Repeat {
        start: usize,
        rounds: usize,
    },
}

pub(super) struct Stages {
    stages: Vec<Stage>,
    current: usize,
    /// For the running stage: the changes before it, and the match count at which it must end.
    running: Option<(usize, usize)>,
    /// For each open body: the changes before its round, and the rounds done.
    rounds: Vec<(usize, usize)>,
    was_cut_short: bool,
}

impl Stages {
    pub fn new(program: &Program, space: &Space) -> Self {
        let mut stages = Vec::new();
        flatten(&program.instructions, &program.planner.registered, space, &mut stages);
        Self { stages, current: 0, running: None, rounds: Vec::new(), was_cut_short: false }
    }

    /// The next matches of the current stage, or none if it is over.
    fn batch(&mut self, space: &Space, changes: usize) -> Vec<Match> {
        let Stage::Run { rules, order, limit } = &self.stages[self.current] else {
            return Vec::new();
        };
        // A stage that never ends must leave something for those after it.
        let (before, end) = *self.running.get_or_insert_with(|| {
            let is_run = |stage: &&Stage| matches!(stage, Stage::Run { .. });
            let stages = self.stages[self.current..].iter().filter(is_run).count();
            (changes, space.spent.matches + space.matches_left() / stages)
        });
        let (allowed, share) = (limit - (changes - before), end - space.spent.matches);
        let mut batch = Vec::new();
        let mut take = |found: &Match| {
            if space.has_fired(found) {
                return ControlFlow::Continue(());
            }
            if batch.len() == allowed.min(share) {
                self.was_cut_short |= share == 0 && allowed > 0;
                return ControlFlow::Break(());
            }
            batch.push(found.clone());
            ControlFlow::Continue(())
        };
        _ = visiting_order(space, *order).into_iter().try_for_each(|root| {
            let mut patterns = rules.iter().map(|&rule| &space.patterns[rule]);
            patterns
                .try_for_each(|pattern| pattern.each_match(&space.members, root, &[], &mut take))
        });
        batch
    }
}

impl Agenda for Stages {
    fn next(&mut self, space: &mut Space, changes: usize) -> Vec<Match> {
        while self.current < self.stages.len() {
            let batch = self.batch(space, changes);
            if !batch.is_empty() {
                return batch;
            }
            match self.stages[self.current] {
                Stage::Run { .. } => self.running = None,
                Stage::Enter => self.rounds.push((changes, 1)),
                Stage::Repeat { start, rounds } => {
                    let (before, done) = self.rounds.pop().expect("each body is entered first");
                    if changes > before && done < rounds {
                        self.rounds.push((changes, done + 1));
                        self.current = start;
                    }
                }
            }
            self.current += 1;
        }
        space.cut_short = space.cut_short.or(self.was_cut_short.then_some(Stop::MatchLimit));
        Vec::new()
    }
}

fn flatten(body: &[Placed], registered: &[SharedRule], space: &Space, stages: &mut Vec<Stage>) {
    let (mut order, mut limit) = (MatchOrder::default(), usize::MAX);
    for Placed { instruction, .. } in body {
        match instruction {
            Instruction::Order(next) => order = *next,
            Instruction::Limit(next) => limit = next.map_or(usize::MAX, |n| n.max(1) as usize),
            Instruction::Run(selection) => {
                let index = |rule| space.patterns.iter().position(|p| Arc::ptr_eq(&p.rule, rule));
                let rules = selection.rules(registered);
                let rules = rules.iter().filter_map(index).collect();
                stages.push(Stage::Run { rules, order, limit });
            }
            Instruction::Repeat { rounds: Some(0), .. }
            | Instruction::Extern(_)
            | Instruction::Pass(_) => {}
            Instruction::Repeat { body, rounds } => {
                let start = stages.len();
                stages.push(Stage::Enter);
                flatten(body, registered, space, stages);
                stages.push(Stage::Repeat { start, rounds: rounds.unwrap_or(usize::MAX) });
            }
            Instruction::Stage { body, planner } => {
                flatten(body, &planner.registered, space, stages)
            }
        }
    }
}

/// The members under the roots, class by class. A class's newest member goes first, as Hep goes
/// on from what it has just made.
fn visiting_order(space: &Space, order: MatchOrder) -> Vec<M> {
    let members = &space.members;
    let mut leaps = vec![Vec::new(); members.len()];
    for leap in space.leaps.values() {
        leaps[members.class(leap.from).index()].push(leap.to);
    }
    let (mut entered, mut left) = (Vec::new(), Vec::new());
    let mut seen = vec![false; members.len()];
    let mut pending: Vec<_> = space.roots.iter().map(|root| (root.class, false)).collect();
    while let Some((member, is_leaving)) = pending.pop() {
        let class = members.class(member);
        if is_leaving {
            left.push(class);
        } else if !std::mem::replace(&mut seen[class.index()], true) {
            entered.push(class);
            pending.push((class, true));
            for member in members.in_class(class) {
                let first = pending.len();
                pending.extend(members[member].children().map(|child| (child, false)));
                pending[first..].reverse();
            }
            pending.extend(leaps[class.index()].iter().map(|&to| (to, false)));
        }
    }
    let classes = match order {
        MatchOrder::Arbitrary | MatchOrder::DepthFirst => entered,
        MatchOrder::BottomUp => left,
        MatchOrder::TopDown => left.into_iter().rev().collect(),
    };
    let newest_first = |class| members.in_class(class).collect::<Vec<_>>().into_iter().rev();
    classes.into_iter().flat_map(newest_first).collect()
}

//! Running a program: its instructions, and the rounds, order and limit of each.

use crate::plan::tracking;
use itertools::Itertools;
use typed_arena::Arena;

use super::agenda::{Agenda, Backward, Direction, Forward};
use super::attempt::{Planner, Run};
use super::dag::Journal;
use super::observer::Pass;
use super::vertex::{Sight, V};
use super::walk::Walk;
use super::watch::{Moment, Watch};
use crate::plan::Rel;
use crate::program::{Instruction, MatchOrder, Placed, Program, Selection, Version};
use crate::rule::{Role, SharedRule};
use crate::{Error, ErrorKind, Result};

/// Whatever a program's limits are, its log must fit in memory.
const MAX_FIRINGS: usize = 10_000_000;
/// Calcite's own way to say that there is no limit.
const NO_LIMIT: usize = i32::MAX as usize;

/// Runs `program` on the plan under `root`, and gives the final plan.
pub(super) fn run(run: &mut Run<'_>, program: &Program, root: Rel) -> Result<Rel> {
    let mut planner = Planner::new(run, root, &program.planner, Version::default())?;
    planner.execute(&program.instructions)?;
    Ok(planner.extract())
}

/// Calcite checks the limit after a firing, so there is always one.
fn firings_allowed(limit: Option<i64>) -> usize {
    limit.map_or(usize::MAX, |limit| limit.max(1) as usize)
}

/// One instruction's rules, and how far it has come.
struct Progress<'a> {
    /// Each with the kinds that its first operands admit, by which most are ruled out at once.
    rules: Vec<([u64; 2], &'a SharedRule)>,
    gate_optional: bool,
    /// How long a failed attempt is known to fail again.
    memory: Memory,
    limit: usize,
    count: usize,
    /// Whether the walk goes on from each new vertex.
    follows: bool,
    watch: Option<Watch>,
}

#[derive(Clone, Copy, PartialEq)]
enum Memory {
    UntilChangeBeneath,
    /// For rules that look at parents.
    UntilAnyFiring,
    /// For an observer that wants every attempt.
    None,
}

impl Progress<'_> {
    fn is_spent(&self) -> bool {
        self.count >= self.limit
    }
}

impl<'r> Planner<'r, '_> {
    /// The Hep extractor: the plan under the root, with operators from the nodes and inputs from
    /// the vertices. Its handles are no longer opaque, so the dag is of no more use.
    fn extract(&mut self) -> Rel {
        self.run.respellings.append(&mut self.dag.respellings);
        for v in self.dag.since(0).filter(|&v| self.dag[v].alive) {
            tracking::strip_inputs(self.run.graph, self.dag[v].rel);
        }
        self.handed_over.filter(|_| self.dag_is_stale).unwrap_or(self.dag[self.dag.root].rel)
    }

    fn execute(&mut self, instructions: &'r [Placed]) -> Result<()> {
        let (mut order, mut limit) = (MatchOrder::default(), None);
        for Placed { instruction, place } in instructions {
            match instruction {
                Instruction::Order(next) => order = *next,
                Instruction::Limit(next) => limit = *next,
                Instruction::Extern(_) => {}
                Instruction::Run(selection) => {
                    self.instruction = place.as_ref();
                    let done = self.run_rules(selection, order, firings_allowed(limit));
                    done.map_err(|error| place.iter().cloned().fold(error, Error::at))?;
                }
                Instruction::Repeat { body, rounds } => {
                    let done = self.repeat(body, *rounds);
                    done.map_err(|error| place.iter().cloned().fold(error, Error::at))?;
                }
                Instruction::Pass(pass) => {
                    self.instruction = place.as_ref();
                    let released = self.extract();
                    let done = self.run_pass(*pass, self.handed_over.unwrap_or(released));
                    let root =
                        done.map_err(|error| place.iter().cloned().fold(error, Error::at))?;
                    (self.handed_over, self.dag_is_stale) = (Some(root), true);
                }
                Instruction::Stage { body, planner } => {
                    let root = self.handed_over.unwrap_or(self.dag[self.dag.root].rel);
                    let mut stage = Planner::new(self.run, root, planner, self.version)?;
                    stage.execute(body)?;
                    (self.handed_over, self.dag_is_stale) = (Some(stage.extract()), true);
                }
            }
        }
        Ok(())
    }

    fn repeat(&mut self, body: &'r [Placed], rounds: Option<usize>) -> Result<()> {
        let mut watch = self.watch_unless(rounds.is_some()).map(Watch::by_rounds);
        for _ in 0..rounds.unwrap_or(usize::MAX) {
            let before = self.run.firings.len();
            self.execute(body)?;
            if self.run.firings.len() == before {
                break;
            }
            self.check_for_loop(&mut watch, None)?;
        }
        Ok(())
    }

    fn run_rules(&mut self, selection: &Selection, order: MatchOrder, limit: usize) -> Result<()> {
        self.take_over()?;
        let rules = selection.rules(&self.setup.registered);
        let memory = if self.run.observer.0.wants_every_attempt() {
            Memory::None
        } else if rules.iter().any(|rule| *rule.spec().role() != Role::Plain) {
            Memory::UntilAnyFiring
        } else {
            Memory::UntilChangeBeneath
        };
        let gate_optional = matches!(selection, Selection::Converters { .. });
        let follows = matches!(order, MatchOrder::Arbitrary | MatchOrder::DepthFirst);
        let watch = self.watch_unless(limit < NO_LIMIT);
        let (mut sifted, mut height, mut top_kinds) = (Vec::with_capacity(rules.len()), 0, 0);
        for rule in rules.iter() {
            let operand = rule.spec().operand();
            let kinds = operand.first_kinds();
            sifted.push((kinds, rule));
            height = height.max(operand.height());
            top_kinds |= kinds[0];
        }
        let mut pass =
            Progress { rules: sifted, gate_optional, memory, limit, count: 0, follows, watch };
        self.dag.begin_pass(height, top_kinds);
        loop {
            let before = pass.count;
            self.round(&mut pass, order)?;
            if pass.count == before || pass.is_spent() {
                break;
            }
        }
        let (instruction, firings, reached_limit) = (self.instruction, pass.count, pass.is_spent());
        self.run.observer.0.ended(&Pass { rules: &rules, instruction, firings, reached_limit });
        Ok(())
    }

    fn round(&mut self, pass: &mut Progress, order: MatchOrder) -> Result<()> {
        match (order, self.version) {
            (MatchOrder::Arbitrary, _) => self.arbitrary_round(pass),
            (MatchOrder::DepthFirst, _) => self.depth_first_round(pass),
            (MatchOrder::TopDown, _) => {
                self.ordered_round(pass, Forward::new(&Arena::new(), Direction::Down, &self.dag))
            }
            (MatchOrder::BottomUp, Version::V1_42) => {
                self.ordered_round(pass, Forward::new(&Arena::new(), Direction::Up, &self.dag))
            }
            (MatchOrder::BottomUp, Version::V1_35) => {
                self.ordered_round(pass, Backward::new(&Arena::new(), &self.dag))
            }
        }
    }

    /// Calcite starts again after each firing. The agenda does so only if the memos are lost, or
    /// the links get new numbers.
    fn ordered_round(&mut self, pass: &mut Progress, mut agenda: impl Agenda) -> Result<()> {
        self.dag.journal = Some(Journal::default());
        let generation = self.dag.generation;
        while let Some(v) = agenda.next(&self.dag) {
            if self.try_rules(pass, v)?.is_none() {
                continue;
            } else if pass.is_spent()
                || self.dag.generation != generation
                || self.dag.retire_links()
            {
                break;
            }
            let mut journal = self.dag.journal.take().unwrap_or_default();
            agenda.catch_up(&self.dag, &journal);
            journal.cut.clear();
            journal.woken.clear();
            self.dag.journal = Some(journal);
        }
        self.dag.journal = None;
        Ok(())
    }

    fn arbitrary_round(&mut self, pass: &mut Progress) -> Result<()> {
        let mut walk = Walk::new(&self.dag, self.dag.root);
        while !pass.is_spent()
            && let Some(new) = self.next_firing(pass, &mut walk)?
        {
            walk.continue_from(&self.dag, new);
        }
        Ok(())
    }

    /// After the first firing, finishes beneath each new vertex before going on with the list that
    /// led to it. Reaching the limit ends only the innermost list, so each outer one may fire again.
    fn depth_first_round(&mut self, pass: &mut Progress) -> Result<()> {
        let mut walk = Walk::new(&self.dag, self.dag.root);
        let Some(new) = self.next_firing(pass, &mut walk)?.filter(|_| !pass.is_spent()) else {
            return Ok(());
        };
        walk.continue_from(&self.dag, new);
        let mut walks = vec![walk];
        while let Some(walk) = walks.last_mut() {
            match self.next_firing(pass, walk)? {
                Some(new) if !pass.is_spent() => walks.push(Walk::new(&self.dag, new)),
                _ => _ = walks.pop(),
            }
        }
        Ok(())
    }

    /// Goes on with `walk` up to the next firing, and returns its new vertex.
    fn next_firing(&mut self, pass: &mut Progress, walk: &mut Walk) -> Result<Option<V>> {
        while let Some(v) = walk.next(&mut self.dag, self.run.graph) {
            if let Some(new) = self.try_rules(pass, v)? {
                self.dag.retire_links();
                return Ok(Some(new));
            }
        }
        Ok(None)
    }

    /// Tries the rules in order, and returns the new vertex of the first firing that counts.
    fn try_rules(&mut self, pass: &mut Progress, v: V) -> Result<Option<V>> {
        self.dag.generation += u32::from(pass.memory == Memory::None);
        let is_stopped = self.run.firings.len() >= self.run.stop_after;
        if is_stopped || !self.dag[v].alive || self.dag.is_quiet(v) {
            return Ok(None);
        }
        let (graph, rel) = (&*self.run.graph, self.dag[v].rel);
        let first_input = graph.peek_inputs(rel).first().map(|&input| graph.kind(input).bit());
        let (own, first_input) = (graph.kind(rel).bit(), first_input.unwrap_or(u64::MAX));
        tracking::looked_far(self.run.graph);
        self.sight = Sight::Near;
        let may_match =
            |([top, first], _): &&([u64; 2], _)| top & own != 0 && first & first_input != 0;
        for &(_, rule) in pass.rules.iter().filter(may_match) {
            if let Some(new) = self.attempt(rule, v, pass.gate_optional)? {
                pass.count += 1;
                self.dag.generation += u32::from(pass.memory == Memory::UntilAnyFiring);
                self.check_budget()?;
                self.check_for_loop(&mut pass.watch, pass.follows.then_some(new))?;
                return Ok(Some(new));
            }
        }
        if pass.memory != Memory::None {
            let sight = if tracking::looked_far(self.run.graph) { Sight::Far } else { self.sight };
            self.dag.mark_quiet(self.run.graph, v, sight);
        }
        Ok(None)
    }

    fn moment(&self, focus: Option<V>) -> Moment<'_> {
        let staged = self.handed_over.filter(|_| self.dag_is_stale);
        Moment {
            graph: self.run.graph,
            root: staged.unwrap_or(self.dag[self.dag.root].rel),
            dag: staged.is_none().then_some(&self.dag),
            focus: focus.map(|v| self.dag[v].rel),
            firings: &self.run.firings,
            ages: &self.run.ages,
            change: &self.run.change,
        }
    }

    fn watch_unless(&self, is_limited: bool) -> Option<Watch> {
        (!is_limited && self.run.budget.is_none()).then(|| Watch::new(&self.moment(None)))
    }

    fn check_for_loop(&mut self, watch: &mut Option<Watch>, focus: Option<V>) -> Result<()> {
        let Some(found) = watch.as_mut().and_then(|watch| watch.check(&self.moment(focus))) else {
            return Ok(());
        };
        self.run.observer.0.looped(&found);
        Err(found.to_error())
    }

    fn check_budget(&self) -> Result<()> {
        let (firings, budget) = (&self.run.firings, self.run.budget.unwrap_or(MAX_FIRINGS));
        if firings.len() <= budget {
            return Ok(());
        }
        let recent = firings.iter().rev().take(100).map(|firing| firing.rule.spec().name());
        let message = format!(
            "the program has not ended after {budget} firings; the last were by {}",
            recent.sorted().dedup().format(", ")
        );
        Err(Error::new(ErrorKind::Endless, message).with_help(
            "put a `limit` before the instruction, or raise the budget if it is just long",
        ))
    }
}

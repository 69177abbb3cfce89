//! Running a program: its instructions, and the rounds, order and limit of each.

use itertools::Itertools;

use super::attempt::{Planner, Run};
use super::dag::V;
use super::walk::Walk;
use super::{Observer, Outcome};
use crate::plan::Rel;
use crate::program::{self, Instruction, MatchOrder, Placed, Program, Selection, Version};
use crate::rule::{Role, SharedRule};
use crate::{Error, ErrorKind, Plan, Result};

const BASE_BUDGET: usize = 10_000;
const BUDGET_PER_OPERATOR: usize = 100;
const MOST_BUDGET_FROM_LIMITS: usize = 1_000_000;

pub(super) fn run(
    program: &Program,
    budget: Option<usize>,
    mut plan: Plan,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let (mut exact, mut limits) = (true, 0usize);
    program::visit(&program.instructions, &mut |instruction| match instruction {
        Instruction::Extern(_) => exact = false,
        // DEPTH_FIRST can fire nearly twice its limit.
        Instruction::Limit(limit @ Some(_)) => limits += 2 * firings_allowed(*limit).min(1 << 30),
        _ => {}
    });
    let (input, input_root) = (plan.graph.id(plan.root), plan.root);
    let mut run = Run {
        graph: &mut plan.graph,
        observer,
        firings: Vec::new(),
        respellings: Vec::new(),
        budget: 0,
        any_one_way: false,
    };
    let mut planner = Planner::new(&mut run, plan.root, &program.planner, Version::default())?;
    let for_size = BUDGET_PER_OPERATOR * planner.dag.len();
    planner.run.budget =
        budget.unwrap_or(BASE_BUDGET + for_size + limits.min(MOST_BUDGET_FROM_LIMITS));
    planner.execute(&program.instructions)?;
    plan.root = planner.extract();
    let Run { firings, respellings, .. } = run;
    Ok(Outcome { plan, firings, exact, input, input_root, respellings })
}

/// Calcite checks the limit after a firing, so there is always one.
fn firings_allowed(limit: Option<i64>) -> usize {
    limit.map_or(usize::MAX, |limit| limit.max(1) as usize)
}

/// One instruction's rules, and how far it has come.
struct Pass<'a> {
    rules: &'a [SharedRule],
    gate_optional: bool,
    /// How long a failed attempt is known to fail again.
    memory: Memory,
    limit: usize,
    count: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Memory {
    UntilChangeBeneath,
    /// For rules that look at parents.
    UntilAnyFiring,
    /// For an observer that wants every attempt.
    None,
}

impl Pass<'_> {
    fn is_spent(&self) -> bool {
        self.count >= self.limit
    }
}

impl<'r> Planner<'r, '_> {
    /// The Hep extractor: the plan under the root, with operators from the nodes and inputs from
    /// the vertices. Its handles are no longer opaque.
    fn extract(mut self) -> Rel {
        self.run.respellings.append(&mut self.dag.respellings);
        for v in self.dag.since(0).filter(|&v| self.dag[v].alive) {
            self.run.graph.strip_inputs(self.dag[v].rel);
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
                    for _ in 0..rounds.unwrap_or(usize::MAX) {
                        let before = self.run.firings.len();
                        self.execute(body)?;
                        if self.run.firings.len() == before {
                            break;
                        }
                    }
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

    fn run_rules(&mut self, selection: &Selection, order: MatchOrder, limit: usize) -> Result<()> {
        self.take_over()?;
        let rules = selection.rules(&self.setup.registered);
        let memory = if self.run.observer.wants_every_attempt() {
            Memory::None
        } else if rules.iter().any(|rule| *rule.spec().role() != Role::Plain) {
            Memory::UntilAnyFiring
        } else {
            Memory::UntilChangeBeneath
        };
        let gate_optional = matches!(selection, Selection::Converters { .. });
        let mut pass = Pass { rules: &rules, gate_optional, memory, limit, count: 0 };
        self.dag.generation += 1;
        loop {
            let before = pass.count;
            match order {
                MatchOrder::Arbitrary => self.arbitrary_round(&mut pass)?,
                MatchOrder::DepthFirst => self.depth_first_round(&mut pass)?,
                MatchOrder::TopDown | MatchOrder::BottomUp => {
                    self.ordered_round(&mut pass, order)?
                }
            }
            if pass.count == before || pass.is_spent() {
                return Ok(());
            }
        }
    }

    /// TOP_DOWN and BOTTOM_UP start again after the first firing.
    fn ordered_round(&mut self, pass: &mut Pass, order: MatchOrder) -> Result<()> {
        let vertices = match (order, self.version) {
            (MatchOrder::TopDown, _) => self.dag.top_down(),
            (_, Version::V1_35) => self.dag.top_down().into_iter().rev().collect(),
            (_, Version::V1_42) => self.dag.bottom_up(),
        };
        for v in vertices {
            if self.try_rules(pass, v)?.is_some() {
                break;
            }
        }
        Ok(())
    }

    fn arbitrary_round(&mut self, pass: &mut Pass) -> Result<()> {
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
    fn depth_first_round(&mut self, pass: &mut Pass) -> Result<()> {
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
    fn next_firing(&mut self, pass: &mut Pass, walk: &mut Walk) -> Result<Option<V>> {
        while let Some(v) = walk.next(&mut self.dag, self.run.graph) {
            if let Some(new) = self.try_rules(pass, v)? {
                return Ok(Some(new));
            }
        }
        Ok(None)
    }

    /// Tries the rules in order, and returns the new vertex of the first firing that counts.
    fn try_rules(&mut self, pass: &mut Pass, v: V) -> Result<Option<V>> {
        self.dag.generation += u32::from(pass.memory == Memory::None);
        if !self.dag[v].alive || self.dag.is_quiet(self.run.graph, v) {
            return Ok(None);
        }
        let kind = self.run.graph.kind(self.dag[v].rel);
        for rule in pass.rules.iter().filter(|rule| rule.spec().operand().admits(kind)) {
            if let Some(new) = self.attempt(rule, v, pass.gate_optional)? {
                pass.count += 1;
                self.dag.generation += u32::from(pass.memory == Memory::UntilAnyFiring);
                return self.check_budget().map(|()| Some(new));
            }
        }
        if pass.memory != Memory::None {
            self.dag.mark_quiet(self.run.graph, v);
        }
        Ok(None)
    }

    fn check_budget(&self) -> Result<()> {
        let Run { firings, budget, .. } = &*self.run;
        if firings.len() <= *budget {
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

//! Searching for a program whose plans cost less.
//!
//! Saturation shows which rules, in which succession, lead to cheaper plans than Hep's, and which of
//! Hep's own firings play no part. Those suggest edits; a climb keeps the edits that pay.

use std::cmp::Reverse;

use itertools::{Itertools, iproduct};

use crate::hep::HepPlanner;
use crate::plan::{Contents, Convention};
use crate::program::write::lines;
use crate::program::{Instruction, MatchOrder, Placed, Program, Selection};
use crate::rule::SharedRule;
use crate::saturate::{CostModel, Search};
use crate::util::{HashSet, IndexMap};
use crate::{Plan, Result};

/// How many plans are saturated in each round.
const SATURATED_PLANS: usize = 6;
/// The longest succession of rules that is taken over from a derivation, and how many are tried.
const LONGEST_CHAIN: usize = 3;
const CHAINS: usize = 6;
const LIMITS: [Option<i64>; 4] = [None, Some(1), Some(2), Some(4)];
/// An edit must lower the mean logarithm of the costs by this much.
const LEAST_GAIN: f64 = 1e-3;
/// An edit may make a run this much longer, as a factor and as a number of firings.
const MOST_SLOWDOWN: (usize, usize) = (10, 200);

/// A search for a cheaper program with the rules that a program names or registers.
pub struct Tuner<'p> {
    program: &'p Program,
    model: Box<dyn CostModel>,
    search: Search<'p>,
    tries: usize,
}

/// The best program that a [`Tuner`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// The program, which is the one given if there are no edits.
    pub program: Program,
    /// What was changed, in order.
    pub edits: Vec<String>,
    /// How many programs were tried.
    pub tried: usize,
    /// For how many of the plans that were saturated a cheaper one than the first program's exists,
    /// and how many those were.
    pub room: (usize, usize),
}

/// What a program makes of one plan.
#[derive(Clone, PartialEq)]
struct Measure {
    cost: f64,
    firings: usize,
    /// A plan that keeps a sub-query or loses its convention may be cheap, and yet cannot be run.
    sub_queries: bool,
    convention: Convention,
}

impl<'p> Tuner<'p> {
    /// How many programs are tried unless another number is set.
    pub const TRIES: usize = 1_000;

    /// A tuner of `program`, for the costs of `model`.
    pub fn new(program: &'p Program, model: impl CostModel + Clone + 'static) -> Self {
        let search = Search::new(program).with_cost(model.clone());
        Self { program, model: Box::new(model), search, tries: Self::TRIES }
    }

    /// Sets how many programs may be tried.
    #[must_use]
    pub fn with_tries(self, tries: usize) -> Self {
        Self { tries, ..self }
    }

    /// The cost of the plan that `program` makes of `plan`.
    pub fn cost(&self, program: &Program, plan: &Plan) -> Result<f64> {
        Ok(self.measure(HepPlanner::new(program), plan)?.cost)
    }

    /// Lowers the geometric mean of the costs over `plans`. Fails if the first program does.
    pub fn run(&self, plans: &[Plan]) -> Result<Tuned> {
        let planner = HepPlanner::new(self.program);
        let first: Vec<_> = plans.iter().map(|plan| self.measure(planner, plan)).try_collect()?;
        let mut best = mean_logarithm(first.iter().map(|measure| measure.cost));
        let (program, edits) = (self.program.clone(), Vec::new());
        let mut tuned = Tuned { program, edits, tried: 0, room: (0, 0) };
        let mut seen = HashSet::default();
        while tuned.tried < self.tries {
            let advice = self.advice(&tuned.program, plans, tuned.edits.len())?;
            if tuned.edits.is_empty() {
                tuned.room = advice.room;
            }
            let mut winner = None;
            let is_new =
                |(_, program): &(_, Program)| seen.insert(program.text().map(String::from));
            let candidates = advice.edits(&tuned.program).into_iter().filter(is_new);
            for (edit, program) in candidates.take(self.tries - tuned.tried) {
                tuned.tried += 1;
                if let Some(score) = self.score(&program, plans, &first)
                    && score < best - LEAST_GAIN
                {
                    (best, winner) = (score, Some((edit, program)));
                }
            }
            let Some((edit, program)) = winner else { break };
            tuned.edits.push(edit);
            tuned.program = program;
        }
        Ok(tuned)
    }

    fn measure(&self, planner: HepPlanner<'_>, plan: &Plan) -> Result<Measure> {
        let mut outcome = planner.run(plan.clone())?;
        let Plan { graph, root, .. } = &mut outcome.plan;
        let has_sub_query = |&rel| graph.own_contents(rel).contains(Contents::SUB_QUERY);
        Ok(Measure {
            sub_queries: graph.operators([*root]).iter().any(has_sub_query),
            convention: graph.convention(*root).clone(),
            cost: self.model.plan_cost(graph, *root),
            firings: outcome.firings.len(),
        })
    }

    /// The mean logarithm of the costs, if `program` does every job that the `first` one did.
    fn score(&self, program: &Program, plans: &[Plan], first: &[Measure]) -> Option<f64> {
        let cost = |(plan, first): (&Plan, &Measure)| {
            let budget = MOST_SLOWDOWN.0 * first.firings + MOST_SLOWDOWN.1;
            let new = self.measure(HepPlanner::new(program).with_budget(budget), plan).ok()?;
            let serves = new.convention == first.convention && new.sub_queries <= first.sub_queries;
            serves.then_some(new.cost)
        };
        Some(mean_logarithm(plans.iter().zip(first).map(cost).collect::<Option<Vec<_>>>()?))
    }

    /// Saturates some of the plans, other ones in each round.
    fn advice(&self, program: &Program, plans: &[Plan], round: usize) -> Result<Advice> {
        let (mut advice, stride) =
            (Advice::default(), plans.len().div_ceil(SATURATED_PLANS).max(1));
        for plan in plans.iter().skip(round % stride).step_by(stride) {
            let outcome = HepPlanner::new(program).run(plan.clone())?;
            let by_hep = outcome.firings.iter().map(|f| f.rule.spec().name().to_owned()).counts();
            let found = self.search.run(outcome);
            advice.room.1 += 1;
            if found.beats_hep() {
                advice.room.0 += 1;
                advice.learn(self.program, &found.steps(), &by_hep);
            }
        }
        Ok(advice)
    }
}

fn mean_logarithm(costs: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms = costs.into_iter().map(|cost| cost.max(f64::MIN_POSITIVE).ln()).collect_vec();
    logarithms.iter().sum::<f64>() / logarithms.len().max(1) as f64
}

/// What the derivations of cheaper plans suggest.
#[derive(Default)]
struct Advice {
    /// Successions of rules, each with how often it occurs.
    chains: IndexMap<String, (Vec<SharedRule>, usize)>,
    /// The rules that Hep fired more often than a derivation needs.
    overused: HashSet<String>,
    room: (usize, usize),
}

impl Advice {
    fn learn(
        &mut self,
        program: &Program,
        steps: &[crate::saturate::Step],
        by_hep: &std::collections::HashMap<String, usize>,
    ) {
        for (rule, &fired) in by_hep {
            let uses = steps.iter().filter(|step| step.rule == *rule);
            if uses.map(|step| if step.reversed { -1 } else { 1 }).sum::<isize>() < fired as isize {
                self.overused.insert(rule.clone());
            }
        }
        let forward = steps.iter().filter(|step| !step.reversed).map(|step| &step.rule).dedup();
        let rules = forward.filter_map(|name| program.find_rule(name).ok()).collect_vec();
        for chain in (1..=LONGEST_CHAIN).flat_map(|length| rules.windows(length)) {
            self.chains.entry(format!("{chain:?}")).or_insert((chain.to_vec(), 0)).1 += 1;
        }
    }

    /// Programs that are one edit away, each with the edit in words.
    fn edits(&self, program: &Program) -> Vec<(String, Program)> {
        let list = &program.instructions;
        let mut edits = Vec::new();
        let mut add = |words: String, edit: &dyn Fn(&mut Vec<Placed>)| {
            edits.push((words, program.edited(|instructions, _| edit(instructions))));
        };
        let runs =
            list.iter().enumerate().filter_map(|(index, placed)| match &placed.instruction {
                Instruction::Run(Selection::Converters { .. }) => None,
                Instruction::Run(selection) => {
                    Some((index, selection.rules(&program.planner.registered)))
                }
                _ => None,
            });
        let runs = runs.collect_vec();
        let run =
            |rules: &[SharedRule]| Placed::from(Instruction::Run(Selection::Rules(rules.to_vec())));
        for (number, (index, rules)) in (1..).zip(&runs) {
            for (position, rule) in rules.iter().enumerate() {
                let rest = [&rules[..position], &rules[position + 1..]].concat();
                if self.overused.contains(rule.spec().name()) {
                    add(format!("leave {rule:?} out of instruction {number}"), &|l| {
                        l[*index] = run(&rest)
                    });
                }
                if position > 0 && self.chains.contains_key(&format!("[{rule:?}]")) {
                    let first = [std::slice::from_ref(rule), &rest].concat();
                    add(format!("try {rule:?} first in instruction {number}"), &|l| {
                        l[*index] = run(&first)
                    });
                }
            }
            let is_order = |placed: &&Placed| matches!(placed.instruction, Instruction::Order(_));
            let usual = list[..*index].iter().rfind(is_order).cloned();
            let usual = usual.unwrap_or(Instruction::Order(MatchOrder::default()).into());
            for order in MatchOrder::ALL {
                let around =
                    [Instruction::Order(order).into(), list[*index].clone(), usual.clone()];
                let is_last = list[index + 1..].iter().all(Placed::is_setting);
                let around = &around[..3 - usize::from(is_last)];
                add(format!("run instruction {number} {order}"), &|l| {
                    l.splice(*index..=*index, around.iter().cloned());
                });
            }
            add(format!("run instruction {number} again at the end"), &|l| l.push(run(rules)));
        }
        let by_use = self.chains.values().sorted_by_key(|(_, count)| Reverse(*count));
        let (single, longer): (Vec<_>, Vec<_>) = by_use.map(|c| &c.0).partition(|c| c.len() == 1);
        let chains = single.into_iter().take(CHAINS).chain(longer.into_iter().take(CHAINS));
        // A block goes before the last instruction too, so that that can tidy up after it.
        let places = runs.last().map(|(index, _)| *index).into_iter().chain([list.len()]);
        for (chain, limit, order, at) in
            iproduct!(chains, LIMITS, [MatchOrder::TopDown, MatchOrder::BottomUp], places)
        {
            let settings =
                [Some(Instruction::Order(order)), limit.map(|_| Instruction::Limit(limit))];
            let settings = settings.into_iter().flatten().map(Placed::from);
            let body = settings.chain(chain.chunks(1).map(run)).collect_vec();
            let place = if at == list.len() { "at the end" } else { "before the last instruction" };
            let words = format!("add `{}` {place}", lines(&body).join("; "));
            add(words, &|l| {
                l.insert(at, Instruction::Repeat { body: body.clone(), rounds: Some(1) }.into())
            });
        }
        edits
    }
}

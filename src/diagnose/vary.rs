//! How much a program's result depends on its match order and on the order of its rules.

use std::fmt;

use itertools::Itertools;

use crate::hep::HepPlanner;
use crate::program::{Instruction, MatchOrder, Placed, Program, Selection, visit_lists};
use crate::rule::SharedRule;
use crate::saturate::CostModel;
use crate::util::IndexMap;
use crate::{Plan, Result};

/// A change to a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Variation {
    /// None.
    AsWritten,
    /// Every instruction runs in this order.
    Order(MatchOrder),
    /// With this seed, the rules of each instruction are shuffled, and so is each series of
    /// instructions that have one rule.
    Permutation(u64),
}

impl Variation {
    /// The program so changed.
    pub fn apply(self, program: &Program) -> Program {
        match self {
            Self::AsWritten => program.clone(),
            Self::Order(order) => program.edited(|instructions, planner| {
                visit_lists(instructions, planner, &mut |list, _| {
                    list.retain(|placed| !matches!(placed.instruction, Instruction::Order(_)));
                    list.insert(0, Instruction::Order(order).into());
                });
            }),
            Self::Permutation(seed) => {
                let swaps = Swaps::new(program, seed);
                swaps.after(swaps.steps.len())
            }
        }
    }
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AsWritten => f.write_str("as written"),
            Self::Order(order) => write!(f, "order {order}"),
            Self::Permutation(seed) => write!(f, "permutation {seed}"),
        }
    }
}

/// A result that some variations of a program lead to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FixedPoint {
    /// The plan's text and its cost, or else why the run did not give one.
    pub result: Result<(String, f64), String>,
    /// The variations that lead to it.
    pub variations: Vec<Variation>,
    /// If a permutation leads to it: two rules whose exchange, on the way from the written order to
    /// that one, turns another result into this. They are in the order that gives this one.
    pub pair: Option<[SharedRule; 2]>,
}

/// Runs `program` on `plan` as written, in each match order, and with its rules permuted by each of
/// `seeds`. Gives the distinct results: that as written first, then the cheapest first.
pub fn vary(
    program: &Program,
    plan: &Plan,
    model: &dyn CostModel,
    seeds: impl IntoIterator<Item = u64>,
) -> Vec<FixedPoint> {
    let run = |program: &Program| {
        let result = HepPlanner::new(program).run(plan.clone()).and_then(|mut outcome| {
            let Plan { graph, root, .. } = &mut outcome.plan;
            Ok((graph.plan_text(*root)?, model.plan_cost(graph, *root)))
        });
        result.map_err(|error| error.message().to_owned())
    };
    let identity = |result: &Result<(String, f64), String>| result.clone().map(|(text, _)| text);
    let variations =
        ([Variation::AsWritten].into_iter().chain(MatchOrder::ALL.map(Variation::Order)))
            .chain(seeds.into_iter().map(Variation::Permutation));
    let mut points = IndexMap::<_, FixedPoint>::default();
    for variation in variations {
        let result = run(&variation.apply(program));
        let (key, variations, pair) = (identity(&result), Vec::new(), None);
        let point = points.entry(key.clone()).or_insert(FixedPoint { result, variations, pair });
        point.variations.push(variation);
        if let Variation::Permutation(seed) = variation
            && point.pair.is_none()
            && point.variations[0] != Variation::AsWritten
        {
            point.pair =
                Swaps::new(program, seed).decisive(|program| identity(&run(program)) == key);
        }
    }
    let mut points = points.into_values().collect_vec();
    let cost = |point: &FixedPoint| point.result.as_ref().map_or(f64::INFINITY, |result| result.1);
    points[1..].sort_by(|a, b| cost(a).total_cmp(&cost(b)));
    points
}

/// The way from a program to a permutation of it, by exchanges of neighbours.
struct Swaps<'p> {
    program: &'p Program,
    /// The index of a sequence of rules, and that of the first of two neighbours in it.
    steps: Vec<(usize, usize)>,
}

impl<'p> Swaps<'p> {
    fn new(program: &'p Program, seed: u64) -> Self {
        let (mut rng, mut steps) = (fastrand::Rng::with_seed(seed), Vec::new());
        rearranged(program, |sequence, rules| {
            // Moving each rule forward by a random distance makes every order equally likely.
            for moved in 1..rules.len() {
                steps.extend((rng.usize(..=moved)..moved).rev().map(|index| (sequence, index)));
            }
        });
        Self { program, steps }
    }

    fn after(&self, count: usize) -> Program {
        rearranged(self.program, |sequence, rules| self.exchange(count, sequence, rules))
    }

    fn exchange(&self, count: usize, sequence: usize, rules: &mut [SharedRule]) {
        let own = self.steps[..count].iter().filter(|step| step.0 == sequence);
        own.for_each(|&(_, index)| rules.swap(index, index + 1));
    }

    /// By bisection, an exchange that makes `holds` true, as it is at the end and not at the start.
    fn decisive(&self, holds: impl Fn(&Program) -> bool) -> Option<[SharedRule; 2]> {
        let (mut without, mut with) = (0, self.steps.len());
        while with - without > 1 {
            let middle = without.midpoint(with);
            *if holds(&self.after(middle)) { &mut with } else { &mut without } = middle;
        }
        let (&(wanted, index), mut pair) = (self.steps.get(without)?, None);
        rearranged(self.program, |sequence, rules| {
            if sequence == wanted {
                self.exchange(with, sequence, rules);
                pair = Some([rules[index].clone(), rules[index + 1].clone()]);
            }
        });
        pair
    }
}

/// The program with each of its sequences of rules passed through `arrange`, along with its index.
fn rearranged(program: &Program, mut arrange: impl FnMut(usize, &mut [SharedRule])) -> Program {
    let mut sequences = 0..;
    program.edited(|instructions, planner| {
        visit_lists(instructions, planner, &mut |list, setup| {
            let rules = |placed: &Placed| match &placed.instruction {
                Instruction::Run(Selection::Converters { .. }) => Vec::new(),
                Instruction::Run(selection) => selection.rules(&setup.registered).into_owned(),
                _ => Vec::new(),
            };
            for series in list.chunk_by_mut(|a, b| rules(a).len() == 1 && rules(b).len() == 1) {
                let mut sequence = series.iter().flat_map(rules).collect_vec();
                if sequence.len() > 1 {
                    arrange(sequences.next().unwrap_or_default(), &mut sequence);
                    let each = sequence.chunks(sequence.len() / series.len());
                    for (placed, rules) in series.iter_mut().zip(each) {
                        placed.instruction = Instruction::Run(Selection::Rules(rules.to_vec()));
                    }
                }
            }
        });
    })
}

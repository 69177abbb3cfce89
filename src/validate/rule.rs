//! Checking a rule on plans that are generated around its operands.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;

use super::firings::FiringJudge;
use super::report::counted;
use super::search::DIFFER_IF;
use super::{Checker, Difference, Report, Verdict, Witness};
use crate::format::read_schema;
use crate::generate::{Example, Examples, Generator, Recipe, SCHEMA};
use crate::plan::{Catalog, Graph, Rel};
use crate::rule::{Meaning, Rule};
use crate::util::{HashSet, deep};

/// The generator's tables, and those with what rules most often overlook.
static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| {
    let schema = [SCHEMA, include_str!("hazards.sql")].concat();
    read_schema(schema).expect("the built-in schema is valid").into()
});

/// How many more plans are tried after a refutation, in search of a smaller one.
const SHRINKING_ATTEMPTS: usize = 400;
/// A rule is tested only if no more than one in so many firings could not be checked.
const FIRINGS_PER_GAP: usize = 20;

impl Checker {
    /// Runs `rule` on generated plans, and checks every firing. A firing must keep the column types.
    ///
    /// A rule that never fires is `unsupported`, and so is one that is marked as no equivalence.
    /// So is one with a firing that may well be wrong, or with many that cannot be checked.
    pub fn rule(&self, rule: &dyn Rule) -> Report {
        self.with_rule_proof(rule, self.on_generated_plans(rule))
    }

    fn on_generated_plans(&self, rule: &dyn Rule) -> Report {
        let catalog = self.catalog.clone().unwrap_or_else(|| CATALOG.clone());
        let generator = Generator::new(catalog, self.seed).settings(self.settings.clone());
        let generator = generator.classes(self.classes.clone()).exotic(self.catalog.is_none());
        let mut trial = Trial {
            examples: generator.examples(rule),
            meaning: rule.spec().meaning(),
            rng: Rng::with_seed(self.seed),
            judge: FiringJudge::new(self),
            fired: 0,
            databases: 0,
            unchecked: Vec::new(),
            doubt: None,
        };
        while trial.fired < self.firings.unwrap_or(500)
            && let Some(mut example) = trial.examples.next_example()
        {
            if let Some(witness) = trial.check(&mut example) {
                let report = trial.report(Verdict::Tested);
                let verdict = Verdict::Refuted(trial.smallest(example.recipe, witness));
                return Report { verdict, ..report };
            }
        }
        let Some(reason) = trial.unchecked.first() else {
            return trial.report(match trial.fired {
                0 => Verdict::Unsupported(trial.examples.excuse()),
                _ => Verdict::Tested,
            });
        };
        let (gaps, fired) = (trial.unchecked.len(), trial.fired);
        let gap = format!("{gaps} of {} could not be checked", counted(fired, "firing"));
        let verdict = match &trial.doubt {
            None if gaps == fired => Verdict::Unsupported(reason.clone()),
            Some(doubt) => Verdict::Unsupported(format!("{gap}; in one, {doubt}")),
            None if gaps * FIRINGS_PER_GAP > fired => {
                Verdict::Unsupported(format!("{gap}; in the first, {reason}"))
            }
            None => {
                let mut report = trial.report(Verdict::Tested);
                report.note(format!("{gap}; in the first, {reason}"));
                return report;
            }
        };
        trial.report(verdict)
    }
}

struct Trial<'a> {
    examples: Examples<'a>,
    meaning: Meaning,
    rng: Rng,
    judge: FiringJudge,
    fired: usize,
    databases: usize,
    /// For each firing that could not be checked, why not.
    unchecked: Vec<String>,
    /// What is said of the first firing whose sides differ under an assumption.
    doubt: Option<String>,
}

impl Trial<'_> {
    fn report(&self, verdict: Verdict) -> Report {
        let report =
            Report { databases: self.databases, fired: Some(self.fired), ..Report::new(verdict) };
        self.judge.account(report)
    }

    fn check(&mut self, example: &mut Example) -> Option<Box<Witness>> {
        let Example { plan, text, operators, results, .. } = example;
        self.fired += 1;
        if self.meaning == Meaning::NoEquivalence {
            self.unchecked.push("it is marked as no equivalence".into());
            return None;
        }
        for &mut result in results {
            if let Err(fault) = check_operators(&plan.graph, result, &mut HashSet::default()) {
                return Some(Witness::of_malformed([text.clone(), String::new()], fault).into());
            }
            let seed = self.rng.u64(..);
            let report = self.judge.firing(&mut plan.graph, operators, result, seed, 40);
            self.databases += report.databases;
            match report.verdict {
                Verdict::Refuted(witness) => return Some(witness),
                Verdict::Unsupported(reason) => {
                    if reason.starts_with(DIFFER_IF) && !reason.contains("volatile") {
                        self.doubt.get_or_insert(
                            format!("{reason}; the original is\n{text}").trim_end().into(),
                        );
                    }
                    self.unchecked.push(reason);
                    break;
                }
                _ => {}
            }
        }
        None
    }

    /// Varies a refuted plan for as long as that gives shorter ones.
    fn smallest(&mut self, mut recipe: Recipe, mut witness: Box<Witness>) -> Box<Witness> {
        self.judge.only_test();
        for _ in 0..SHRINKING_ATTEMPTS {
            if let Some(mut example) = self.examples.varied(&recipe)
                && example.text.len() < witness.plans[0].len()
                && let Some(smaller) = self.check(&mut example)
                && [witness.kind, Difference::Rows].contains(&smaller.kind)
            {
                (recipe, witness) = (example.recipe, smaller);
            }
        }
        witness
    }
}

fn check_operators(graph: &Graph, rel: Rel, seen: &mut HashSet<Rel>) -> Result<(), String> {
    if seen.insert(rel) {
        graph
            .check(rel)
            .map_err(|fault| format!("the rule built a bad {}: {fault}", graph.class_name(rel)))?;
        deep(|| {
            graph.inputs(rel).iter().try_for_each(|&input| check_operators(graph, input, seen))
        })?;
    }
    Ok(())
}

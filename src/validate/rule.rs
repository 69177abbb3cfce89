//! Checking a rule on plans that are generated around its operands.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use itertools::Itertools;

use super::report::counted;
use super::{Checker, Difference, Report, Verdict, Witness};
use crate::format::read_schema;
use crate::generate::{Generator, Recipe, SCHEMA};
use crate::plan::{Catalog, Graph, Plan, Rel, Types};
use crate::rule::{Call, Meaning, Rule};
use crate::util::{HashMap, HashSet, deep};

static CATALOG: LazyLock<Arc<Catalog>> =
    LazyLock::new(|| read_schema(SCHEMA).expect("the built-in schema is valid").into());

const ATTEMPTS_PER_FIRING: usize = 100;
const ATTEMPTS_TO_MATCH: usize = 2000;
/// How many more plans are tried after a refutation, in search of a smaller one.
const SHRINKING_ATTEMPTS: usize = 400;

impl Checker {
    /// Runs `rule` on generated plans, and checks every firing. A firing must keep the column types.
    ///
    /// A rule that never fires is `unsupported`, and so is one that is marked as no equivalence.
    pub fn rule(&self, rule: &dyn Rule) -> Report {
        let catalog = self.catalog.clone().unwrap_or_else(|| CATALOG.clone());
        let generator = Generator::new(catalog, self.seed).settings(self.settings.clone());
        let mut trial = Trial {
            rule,
            generator: generator.classes(self.classes.clone()).exotic(self.catalog.is_none()),
            rng: Rng::with_seed(self.seed),
            checker: self,
            fruitful: Vec::new(),
            seen: HashSet::default(),
            databases: 0,
            unchecked: Vec::new(),
            matched: false,
            declined: None,
        };
        let wanted = self.firings.unwrap_or(500);
        let mut attempts = 0;
        while trial.fruitful.len() < wanted && attempts < wanted.saturating_mul(ATTEMPTS_PER_FIRING)
        {
            if attempts == ATTEMPTS_TO_MATCH && !trial.matched {
                trial.declined = Some(format!("none matched `{}`", rule.spec().operand()));
                break;
            }
            attempts += 1;
            let mut recipe = trial.next_recipe(attempts);
            if let Some(witness) = trial.attempt(&mut recipe, usize::MAX) {
                let report = trial.report(Verdict::Tested);
                return Report {
                    verdict: Verdict::Refuted(trial.smallest(recipe, witness)),
                    notes: Vec::new(),
                    ..report
                };
            }
        }
        let reason = match (trial.unchecked.first(), trial.declined.as_ref()) {
            _ if trial.unchecked.len() < trial.fruitful.len() => {
                return trial.report(Verdict::Tested);
            }
            (Some(reason), _) => reason.clone(),
            (None, Some(reason)) => {
                format!("it never fired on {attempts} generated plans; {reason}")
            }
            (None, None) => format!("it never fired on {attempts} generated plans"),
        };
        Report { notes: Vec::new(), ..trial.report(Verdict::Unsupported(reason)) }
    }
}

struct Trial<'a> {
    rule: &'a dyn Rule,
    generator: Generator,
    rng: Rng,
    checker: &'a Checker,
    /// The recipe of each plan on which the rule fired.
    fruitful: Vec<Recipe>,
    /// The texts and column types of those plans.
    seen: HashSet<(String, Types)>,
    databases: usize,
    /// For each firing that could not be checked, why not.
    unchecked: Vec<String>,
    /// Whether its operands ever matched.
    matched: bool,
    /// Why the rule last declined, if it said.
    declined: Option<String>,
}

impl Trial<'_> {
    fn report(&self, verdict: Verdict) -> Report {
        let mut report = Report {
            databases: self.databases,
            fired: Some(self.fruitful.len()),
            ..Report::new(verdict)
        };
        if let Some(reason) = self.unchecked.first() {
            let count = counted(self.unchecked.len(), "firing");
            report.note(format!("{count} could not be checked; in the first, {reason}"));
        }
        report
    }

    /// The more seldom the rule fires, the more often a plan on which it did is varied.
    fn next_recipe(&mut self, attempts: usize) -> Recipe {
        let seldom = self.fruitful.len() * 5 < attempts;
        match self.rng.choice(&self.fruitful) {
            Some(model) if self.rng.u8(..10) < if seldom { 7 } else { 3 } => {
                self.generator.vary(model)
            }
            _ => Recipe::default(),
        }
    }

    /// Tries the rule on one plan, unless the plan's text is `longest` or more.
    fn attempt(&mut self, recipe: &mut Recipe, longest: usize) -> Option<Box<Witness>> {
        let Plan { mut graph, root, .. } =
            self.generator.follow(self.rule.spec().operand(), recipe);
        let root = graph.snapshot(root);
        let call = self.fire(&mut graph, root)?;
        let results = call.results.iter().filter(|&&result| graph.snapshot(result) != root);
        let results = results.copied().collect_vec();
        let text = graph.plan_text(root).ok().filter(|text| text.len() < longest)?;
        // Plan text does not tell the columns of a table.
        if results.is_empty() || !self.seen.insert((text.clone(), graph.types(root).clone())) {
            return None;
        }
        self.fruitful.push(recipe.clone());
        if self.rule.spec().meaning() == Meaning::NoEquivalence {
            self.unchecked.push("it is marked as no equivalence".into());
            return None;
        }
        for result in results {
            if let Err(fault) = check_operators(&graph, result, &mut HashSet::default()) {
                return Some(Witness::of_malformed([text, String::new()], fault).into());
            }
            let report =
                self.checker.firing(&mut graph, call.operators(), result, self.rng.u64(..), 40);
            self.databases += report.databases;
            match report.verdict {
                Verdict::Refuted(witness) => return Some(witness),
                Verdict::Unsupported(reason) => {
                    self.unchecked.push(reason);
                    break;
                }
                _ => {}
            }
        }
        None
    }

    /// Calls the rule on `root` as Hep does.
    fn fire(&mut self, graph: &mut Graph, root: Rel) -> Option<Call> {
        let (root, mut call) = (as_vertex(graph, root, &mut HashMap::default()), Call::default());
        if !self.rule.spec().operand().bind(graph, root, &mut call.bound) {
            return None;
        }
        self.matched = true;
        if self.rule.matches(graph, &mut call) {
            self.rule.apply(graph, &mut call);
        }
        match (&call.error, call.unmet) {
            (Some(error), _) => self.declined = Some(format!("it failed: {error}")),
            (_, Some(unmet)) if call.results.is_empty() => {
                self.declined = Some(format!("it requires that {unmet}"))
            }
            _ => return Some(call).filter(|call| !call.results.is_empty()),
        }
        None
    }

    /// Varies a refuted plan for as long as that gives shorter ones.
    fn smallest(&mut self, mut recipe: Recipe, mut witness: Box<Witness>) -> Box<Witness> {
        for _ in 0..SHRINKING_ATTEMPTS {
            let mut varied = self.generator.vary(&recipe);
            let smaller = self.attempt(&mut varied, witness.plans[0].len());
            if let Some(smaller) =
                smaller.filter(|new| new.kind == witness.kind || new.kind == Difference::Rows)
            {
                (recipe, witness) = (varied, smaller);
            }
        }
        witness
    }
}

/// The same plan with every input opaque, as under Hep.
fn as_vertex(graph: &mut Graph, rel: Rel, done: &mut HashMap<Rel, Rel>) -> Rel {
    if !done.contains_key(&rel) {
        let inputs = graph.inputs(rel).to_vec();
        let inputs = inputs
            .into_iter()
            .map(|input| deep(|| as_vertex(graph, input, done)).opaque())
            .collect_vec();
        done.insert(rel, graph.with_inputs(rel, &inputs));
    }
    done[&rel]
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

//! Searching for plans on which a rule fires.

use std::fmt;

use itertools::Itertools;

use super::{Generator, Recipe};
use crate::plan::{Graph, Plan, Rel, Types};
use crate::rule::{Call, Rule};
use crate::util::{HashMap, HashSet, IndexMap, deep};

/// How many plans are tried for the first example, and how many more each example allows.
const FIRST_ATTEMPTS: usize = 5000;
const ATTEMPTS_PER_EXAMPLE: usize = 100;
/// After this many plans without an example, rare operators and scalars are tried too.
const COMMON_ATTEMPTS: usize = 500;

/// Different plans, at whose root a rule fires. It ends when they get too hard to find.
///
/// Plans on which the rule fired are varied, and so are those on which it named an unusual
/// [requirement](Call::require), since it has passed the usual ones there.
#[must_use]
pub struct Examples<'a> {
    generator: Generator,
    rule: &'a dyn Rule,
    attempts: usize,
    /// The recipe of each example so far.
    fruitful: Vec<Recipe>,
    /// Their texts, and their column types, which the text of a scan does not tell.
    seen: HashSet<(String, Types)>,
    /// For each reason to decline, how often the rule gave it, and the last plan on which it did.
    refusals: IndexMap<String, (usize, Recipe)>,
}

/// A plan, and what the rule made of it.
pub(crate) struct Example {
    pub plan: Plan,
    pub text: String,
    pub recipe: Recipe,
    /// The matched operators.
    pub operators: Vec<Rel>,
    pub results: Vec<Rel>,
}

impl<'a> Examples<'a> {
    pub(super) fn new(generator: Generator, rule: &'a dyn Rule) -> Self {
        let (fruitful, seen, refusals) = Default::default();
        Self { generator, rule, attempts: 0, fruitful, seen, refusals }
    }

    pub(crate) fn next_example(&mut self) -> Option<Example> {
        while self.attempts < FIRST_ATTEMPTS + ATTEMPTS_PER_EXAMPLE * self.fruitful.len() {
            let recipe = self.next_recipe();
            if let Some(example) = self.attempt(recipe) {
                return Some(example);
            }
        }
        None
    }

    /// One attempt at an example that differs from `recipe` in a part or two.
    pub(crate) fn varied(&mut self, recipe: &Recipe) -> Option<Example> {
        let recipe = self.generator.vary(recipe);
        self.attempt(recipe)
    }

    /// Why there has been no example.
    pub(crate) fn excuse(&self) -> String {
        let nearest = self.refusals.iter().min_by_key(|(_, (count, _))| count);
        let reason = nearest.map_or_else(
            || format!("none matched `{}`", self.rule.spec().operand()),
            |(reason, _)| reason.clone(),
        );
        format!("it never fired on {} generated plans; {reason}", self.attempts)
    }

    /// The more seldom the rule fires, the more often an earlier plan is varied.
    fn next_recipe(&mut self) -> Recipe {
        let rng = &mut self.generator.rng;
        let seldom = self.fruitful.len() * 5 < self.attempts;
        let near_miss = self.refusals.values().min_by_key(|(count, _)| count).map(|miss| &miss.1);
        let model = match rng.u8(..10) {
            0..=2 => rng.choice(&self.fruitful).or(near_miss),
            3..=5 if seldom => rng.choice(&self.fruitful),
            6 if seldom => near_miss,
            _ => None,
        };
        let rare = match self.fruitful.first() {
            Some(first) => first.rare,
            None => self.attempts > COMMON_ATTEMPTS && rng.bool(),
        };
        model.map_or(Recipe { seeds: Vec::new(), rare }, |model| self.generator.vary(model))
    }

    fn attempt(&mut self, mut recipe: Recipe) -> Option<Example> {
        self.attempts += 1;
        let Plan { mut graph, root, .. } =
            self.generator.follow(self.rule.spec().operand(), &mut recipe);
        let root = graph.snapshot(root);
        let call = call_as_hep(self.rule, &mut graph, root)?;
        let results = call.results.iter().filter(|&&result| graph.snapshot(result) != root);
        let results = results.copied().collect_vec();
        if results.is_empty() || call.error.is_some() {
            let refusal = self.refusals.entry(refusal(&call)).or_default();
            *refusal = (refusal.0 + 1, recipe);
            return None;
        }
        let text = graph.plan_text(root).ok()?;
        self.seen.insert((text.clone(), graph.types(root).clone())).then(|| {
            self.fruitful.push(recipe.clone());
            let operators = call.operators().to_vec();
            Example { plan: Plan::new(graph, root), text, recipe, operators, results }
        })
    }
}

impl fmt::Debug for Examples<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Examples").field(&self.rule.spec().name()).finish()
    }
}

impl Iterator for Examples<'_> {
    type Item = Plan;

    fn next(&mut self) -> Option<Plan> {
        self.next_example().map(|example| example.plan)
    }
}

/// `None` unless the operands match.
fn call_as_hep(rule: &dyn Rule, graph: &mut Graph, root: Rel) -> Option<Call> {
    let (root, mut call) = (as_vertex(graph, root, &mut HashMap::default()), Call::default());
    if !rule.spec().operand().bind(graph, root, &mut call.bound) {
        return None;
    }
    if rule.matches(graph, &mut call) {
        rule.apply(graph, &mut call);
    }
    Some(call)
}

fn refusal(call: &Call) -> String {
    match (&call.error, &call.failed_guard, call.unmet) {
        (Some(error), ..) => format!("it failed: {error}"),
        (_, Some(guard), _) => format!("it is stopped by `{guard}`"),
        (_, _, Some(unmet)) => format!("it requires that {unmet}"),
        _ => "its operands match, but it gives no other plan".into(),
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

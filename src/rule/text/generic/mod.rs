//! Finitely many pairs of plans that stand for all the matches of a text rule.
//!
//! The rule is run on a model of a plan, in which a variable is an unknown relation or function,
//! and a run of columns of any width is one value. Whatever has finitely many forms, such as a join
//! type or a guard's answer, is tried in each. A helper does what its contract says.
//!
//! | file | job |
//! |---|---|
//! | `model` | plans and scalars with unknown parts |
//! | `matching`, `result` | the two sides of a rule, on such plans |
//! | `contracts` | what each built-in helper promises |
//! | `instance` | a model as a real plan, for the prover |

mod contracts;
mod instance;
mod matching;
mod model;
mod result;

use std::collections::BTreeSet;

use self::model::{Model, Modelled, PlanId, Value};
use super::rewrite::{Guard, Outcome, Rewrite};
use crate::eval::Choices;
use crate::plan::{Graph, Rel};

/// The most ways in which a rule is run.
const MAX_RUNS: usize = 3000;

/// What the model takes for granted.
const ASSUMPTIONS: [&str; 4] = [
    "a sub-query in a matched expression has one result for each row",
    "an operator's variables are read only in its sub-queries, and are not bound again around it",
    "a set operation converts its inputs to its own types without changing a value",
    "no operator has an attribute whose meaning is unknown",
];

/// Pairs of plans such that a rule is right on every match if it is right on these.
#[derive(Debug, Default)]
pub struct GenericMatches {
    pub(crate) cases: Vec<Case>,
    /// What that rests on, with the contracts of the helpers that the rule calls.
    pub(crate) assumptions: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Case {
    pub graph: Graph,
    pub original: Rel,
    pub rewritten: Rel,
    /// Whether the order of the rows counts.
    pub ordered: bool,
    /// If the original is a volatile filter: the rows that it must keep, and those that it may.
    /// It allows every result in between.
    pub bounds: Option<[Rel; 2]>,
}

impl Rewrite {
    /// Its cases, or what in it has no model.
    pub(super) fn generic(&self) -> Result<GenericMatches, String> {
        let (mut choices, mut contracts) = (Choices::default(), BTreeSet::new());
        let mut cases = Vec::new();
        for _ in 0..MAX_RUNS {
            let mut model = Model::new(&mut choices, self.calls("is-identity"));
            let root = model.plan_for(&self.pattern, None)?;
            for result in self.results(&mut model, root)? {
                cases.push(model.case(root, result)?);
            }
            for [whole, parts] in model.inductions.clone() {
                cases.push(model.case(whole, parts)?);
            }
            contracts.extend(model.contracts);
            if !choices.advance() {
                let contracts =
                    contracts.into_iter().map(|(name, says)| format!("`{name}` {says}"));
                let assumptions = ASSUMPTIONS.map(String::from).into_iter().chain(contracts);
                return Ok(GenericMatches { cases, assumptions: assumptions.collect() });
            }
        }
        Err(format!("over {MAX_RUNS} forms of match"))
    }

    fn calls(&self, helper: &str) -> bool {
        let guards = self.guards.iter().map(|(guard, _)| match guard {
            Guard::Test { condition: template, .. } | Guard::Let(template) => template,
        });
        let conditions = self.outcomes.iter().flat_map(|outcome| &outcome.condition);
        guards.chain(conditions).any(|template| template.calls(helper))
    }

    fn results(&self, model: &mut Model, root: PlanId) -> Modelled<Vec<PlanId>> {
        model.slots[0] = Value::Plan(root);
        for (guard, _) in &self.guards {
            let (Guard::Test { condition: template, .. } | Guard::Let(template)) = guard;
            match (guard, model.value(template)?) {
                (Guard::Let(_), Some(value)) => model.slots.push(value),
                (Guard::Test { wanted, .. }, Some(Value::Truth(truth))) if truth == *wanted => {}
                _ => return Ok(Vec::new()),
            }
        }
        for Outcome { results, condition } in &self.outcomes {
            let condition = condition.as_ref().map(|it| model.value(it)).transpose()?;
            let mut plans = Vec::new();
            if condition.is_none_or(|it| it == Some(Value::Truth(true))) {
                for result in results {
                    plans.extend(model.value(result)?.map(Value::into_plans).unwrap_or_default());
                }
            }
            if !plans.is_empty() {
                return Ok(plans);
            }
        }
        Ok(Vec::new())
    }
}

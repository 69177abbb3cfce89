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
//! | `lists` | going through lists of unknown length |
//! | `contracts`, `answers`, `columns` | what each built-in helper promises, and does on a model |
//! | `instance` | a model as a real plan, for the prover |

mod answers;
mod columns;
mod contracts;
mod instance;
mod lists;
mod matching;
mod model;
mod result;

use std::collections::BTreeSet;

use self::model::{Model, Value};
use super::body::Body;
use super::pattern::Pattern;
use crate::eval::Choices;
use crate::plan::{Graph, Rel};
use crate::util::HashSet;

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

impl GenericMatches {
    /// The cases of a rule, or what in it has no model.
    pub(super) fn of(pattern: &Pattern, body: &Body) -> Result<Self, String> {
        let (mut choices, mut contracts) = (Choices::default(), BTreeSet::new());
        let (mut cases, mut seen, mut tries_identity) = (Vec::new(), HashSet::default(), false);
        for _ in 0..MAX_RUNS {
            let mut model = Model::new(choices, tries_identity);
            let root = model.plan_for(pattern)?;
            let results = model.results(body)?.into_iter().flat_map(Value::into_plans);
            if model.tries_identity != tries_identity {
                (choices, tries_identity) = (Choices::default(), true);
                continue;
            }
            for [original, rewritten] in
                results.map(|it| [root, it]).chain(model.inductions.clone())
            {
                let case = model.case(original, rewritten)?;
                cases.extend(seen.insert(case.text()).then_some(case));
            }
            contracts.extend(model.contracts);
            choices = model.choices;
            if !choices.advance() {
                let contracts =
                    contracts.into_iter().map(|(name, says)| format!("`{name}` {says}"));
                let assumptions = ASSUMPTIONS.map(String::from).into_iter().chain(contracts);
                return Ok(Self { cases, assumptions: assumptions.collect() });
            }
        }
        Err(format!("over {MAX_RUNS} forms of match"))
    }
}

impl Case {
    /// Many runs differ only in answers that change neither plan.
    fn text(&self) -> (bool, Vec<String>) {
        let roots =
            [self.original, self.rewritten].into_iter().chain(self.bounds.into_iter().flatten());
        let text =
            |root| self.graph.plan_text(root).unwrap_or_else(|_| format!("{:?}", self.graph));
        (self.ordered, roots.map(text).collect())
    }
}

//! Stepping. A state is known by its number.

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

use hepegg::step::{State, explanation};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::cost::{Cost, Raised};
use crate::error::{Result, bad_input};
use crate::plan::{Plan, lock, to_sql};
use crate::program::Program;

struct Walk {
    stepper: hepegg::step::Stepper,
    raised: Raised,
    states: Vec<State>,
    numbers: HashMap<State, usize>,
}

#[pyclass(frozen, module = "hepegg._native")]
pub struct Stepper {
    walk: Mutex<Option<Walk>>,
    cost: Py<Cost>,
    /// The thread that holds the walk.
    user: Mutex<Option<ThreadId>>,
}

impl Stepper {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        state: usize,
        work: impl FnOnce(&mut Walk, State) -> hepegg::Result<T> + Send,
    ) -> Result<T> {
        py.detach(|| {
            let this = Some(thread::current().id());
            let unusable =
                |why| PyRuntimeError::new_err(format!("this state cannot be used {why}"));
            if *lock(&self.user) == this {
                return Err(unusable("inside its own cost or cardinality function").into());
            }
            let mut slot = lock(&self.walk);
            let state = slot.as_ref().and_then(|walk| walk.states.get(state).copied());
            let state = state.ok_or_else(|| bad_input("there is no such state"))?;
            let mut walk = slot.take().ok_or_else(|| unusable("after an internal error"))?;
            *lock(&self.user) = this;
            let (answer, raised) = (work(&mut walk, state), walk.raised.check());
            *lock(&self.user) = None;
            if raised.is_err() {
                // What was remembered after the exception is not the function's.
                let (model, raised) = self.cost.get().model();
                walk = Walk { stepper: walk.stepper.with_cost(model), raised, ..walk };
            }
            *slot = Some(walk);
            raised?;
            Ok(answer?)
        })
    }
}

#[pymethods]
impl Stepper {
    /// Its start is state 0.
    #[new]
    fn new(py: Python<'_>, plan: &Plan, program: &Program, cost: Py<Cost>) -> Self {
        py.detach(|| {
            let (model, raised) = cost.get().model();
            let stepper = hepegg::step::Stepper::new(plan.copy(), program.all_rules());
            let start = stepper.start();
            let (states, numbers) = (vec![start], HashMap::from([(start, 0)]));
            let walk = Walk { stepper: stepper.with_cost(model), raised, states, numbers };
            Self { walk: Some(walk).into(), cost, user: None.into() }
        })
    }

    /// Each as the rule's position, the place and the alternative.
    fn matches(&self, py: Python<'_>, state: usize) -> Result<Vec<(usize, String, usize)>> {
        self.with(py, state, |walk, state| {
            let matches = walk.stepper.matches(state)?.into_iter();
            Ok(matches.map(|it| (it.rule_index, it.path.to_string(), it.alternative)).collect())
        })
    }

    fn apply(
        &self,
        py: Python<'_>,
        state: usize,
        rule: &str,
        at: &str,
        alternative: usize,
    ) -> Result<usize> {
        self.with(py, state, |Walk { stepper, states, numbers, .. }, state| {
            let found = stepper.find(state, rule, &at.parse()?, alternative)?;
            let next = stepper.apply(&found)?;
            Ok(*numbers.entry(next).or_insert_with(|| {
                states.push(next);
                states.len() - 1
            }))
        })
    }

    fn cost(&self, py: Python<'_>, state: usize) -> Result<f64> {
        self.with(py, state, |walk, state| Ok(walk.stepper.cost(state)))
    }

    fn operators(&self, py: Python<'_>, state: usize) -> Result<String> {
        self.with(py, state, |walk, state| {
            Ok(serde_json::json!(walk.stepper.operators(state)?).to_string())
        })
    }

    fn explain(&self, py: Python<'_>, state: usize) -> Result<String> {
        self.with(py, state, |walk, state| Ok(explanation(&walk.stepper.operators(state)?)))
    }

    fn to_text(&self, py: Python<'_>, state: usize) -> Result<String> {
        self.with(py, state, |walk, state| walk.stepper.with_plan(state, hepegg::Plan::to_text))
    }

    fn to_sql(&self, py: Python<'_>, state: usize, dialect: Option<&str>) -> Result<String> {
        self.with(py, state, |walk, state| {
            Ok(walk.stepper.with_plan(state, |plan| to_sql(plan, dialect)))
        })?
    }

    fn plan(&self, py: Python<'_>, state: usize, at: &str) -> Result<Plan> {
        self.with(py, state, |Walk { stepper, .. }, state| {
            let rel = stepper.at(state, &at.parse()?)?;
            let plan = stepper.with_plan(state, Clone::clone);
            Ok(if rel == plan.root { plan } else { hepegg::Plan::new(plan.graph, rel) }.into())
        })
    }

    fn warnings(&self, py: Python<'_>, state: usize) -> Result<Vec<String>> {
        self.with(py, state, |Walk { stepper, .. }, state| {
            stepper.matches(state).map(|_| stepper.warnings(state))
        })
    }
}

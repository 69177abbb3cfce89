//! Answering lines.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hepegg::format::read_statistics;
use hepegg::plan::Catalog;
use hepegg::program::Program;
use hepegg::saturate::CostModel;
use hepegg::step::{Match, State, Stepper};
use hepegg::{Plan, Result, Source};
use serde_json::{Value, json};

use super::Args;
use super::case::{Case, Line, Setting, Step, read_object};
use crate::cost::Costs;
use crate::input::{bad_input, reader};

/// A stepper keeps all that it has seen, so it starts afresh at so many e-nodes.
const MOST_NODES: usize = 500_000;

/// Successive lines mostly repeat their schema and program, and in stepping their plan.
pub struct Worker {
    args: Args,
    statistics: Vec<Source>,
    schema: Last<(String, Vec<String>), Arc<Catalog>>,
    program: Last<String, Arc<Program>>,
    model: Last<Setting, Arc<dyn CostModel>>,
    stepper: Last<(Setting, String), Stepper>,
}

impl Worker {
    pub fn new(args: Args, statistics: Vec<Source>) -> Self {
        let (schema, program, model, stepper) = (Last(None), Last(None), Last(None), Last(None));
        Self { args, statistics, schema, program, model, stepper }
    }

    pub fn answer(&mut self, number: usize, line: Line) -> Value {
        let mut object = read_object(line).map_err(|what| format!("line {number} {what}"));
        let name = object.as_mut().ok().and_then(|it| it.remove("name")).unwrap_or_default();
        let answer = object.and_then(|mut object| {
            let mut case = Case::of(&mut object).map_err(|it| format!("line {number}: {it}"))?;
            let plan = case.plan.take().ok_or_else(|| format!("line {number} has no `plan`"))?;
            // A defect that one line meets must not cost the other lines their answers.
            let attempt = catch_unwind(AssertUnwindSafe(|| self.work(&name, case, plan)));
            let attempt = attempt.inspect_err(|_| self.stepper = Last(None));
            attempt.map_err(|_| "internal error")?.map_err(|error| error.to_string())
        });
        answer.unwrap_or_else(|error| json!({"name": name, "error": error}))
    }

    fn work(&mut self, name: &Value, case: Case, plan: String) -> Result<Value> {
        let (Case { setting, steps, explains, .. }, args) = (case, &self.args);
        let Setting { schema, statistics, program, cardinalities, cost } = &setting;
        let catalog = self.schema.get((schema.clone(), statistics.clone()), |_| {
            let mut catalog = args.dialects.read_schema(Source::new("schema", schema))?;
            let own = statistics.iter().map(|text| Source::new("stats", text));
            let mut all = self.statistics.iter().cloned().chain(own);
            all.try_for_each(|source| read_statistics(source, &mut catalog))?;
            Ok(catalog.into())
        })?;
        let parse = |text: &String| Program::parse(Source::new("program", text)).map(Arc::new);
        let program = self.program.get(program.clone(), parse)?;
        let reader = reader(catalog.clone(), program);
        let has_statistics = !statistics.is_empty() || !self.statistics.is_empty();
        let is_costed = has_statistics || cardinalities.is_some() || cost.is_some() || explains;
        let mut model = || {
            let load = |_: &Setting| {
                let known = cardinalities.as_ref().map(|text| Source::new("cardinalities", text));
                Costs::new(*cost, has_statistics, known, &reader).map(|costs| costs.model)
            };
            self.model.get(setting.clone(), load).cloned()
        };

        let (mut answer, mut warnings) = (json!({"name": name}), catalog.warnings.clone());
        if let Some(steps) = steps {
            let is_full = |it: &mut Stepper| it.graph().egraph().total_size() > MOST_NODES;
            self.stepper.0.take_if(|(_, it)| is_full(it));
            let stepper = self.stepper.get((setting.clone(), plan), |(_, plan)| {
                let plan = reader.read(Source::new("plan", plan))?;
                Ok(Stepper::new(plan, program.rules()).with_cost(model()?))
            })?;
            let state = step(args, stepper, &steps, explains, &mut answer)?;
            warnings.extend(stepper.warnings(state));
        } else {
            let plan = reader.read(Source::new("plan", plan))?;
            let outcome = args.budget.planner(program).run(plan)?;
            answer["plan"] = args.form.render(&outcome.plan, args.dialects)?.into();
            answer["firings"] = outcome.firings.iter().map(|it| it.rule.spec().name()).collect();
            if !outcome.departures.is_empty() {
                answer["departures"] = outcome.departures.iter().map(ToString::to_string).collect();
            }
            if !outcome.exact {
                answer["exact"] = false.into();
            }
            warnings.extend_from_slice(&outcome.plan.warnings);
            if is_costed {
                estimate(outcome.plan, model()?, explains, &mut answer)?;
            }
        }
        if !warnings.is_empty() {
            answer["warnings"] = warnings.into();
        }
        Ok(answer)
    }
}

fn estimate(
    plan: Plan,
    model: Arc<dyn CostModel>,
    explains: bool,
    answer: &mut Value,
) -> Result<()> {
    let mut stepper = Stepper::new(plan, []).with_cost(model);
    answer["cost"] = stepper.cost(stepper.start()).into();
    if explains {
        answer["operators"] = json!(stepper.operators(stepper.start())?);
    }
    Ok(())
}

fn step(
    args: &Args,
    stepper: &mut Stepper,
    steps: &[Step],
    explains: bool,
    answer: &mut Value,
) -> Result<State> {
    let (mut state, mut firings) = (stepper.start(), Vec::new());
    for (Step { rule, path, alternative }, number) in steps.iter().zip(1..) {
        let found = stepper.find(state, rule, path, *alternative);
        let found = found.map_err(|error| bad_input(format!("step {number}: {error}")))?;
        state = stepper.apply(&found)?;
        firings.push(found.rule.spec().name().to_owned());
    }
    answer["plan"] = stepper.with_plan(state, |plan| args.form.render(plan, args.dialects))?.into();
    answer["firings"] = firings.into();
    answer["cost"] = stepper.cost(state).into();
    let as_step = |found: &Match| {
        let mut step = json!({"rule": found.rule.spec().name(), "at": found.path.to_string()});
        if found.alternative > 0 {
            step["alternative"] = found.alternative.into();
        }
        step
    };
    answer["matches"] = stepper.matches(state)?.iter().map(as_step).collect();
    if explains {
        answer["operators"] = json!(stepper.operators(state)?);
    }
    Ok(state)
}

/// The last thing that was asked for, and what was made of it.
struct Last<K, T>(Option<(K, T)>);

impl<K: PartialEq, T> Last<K, T> {
    fn get(&mut self, key: K, make: impl FnOnce(&K) -> Result<T>) -> Result<&mut T> {
        let value = match self.0.take().filter(|(last, _)| *last == key) {
            Some((_, value)) => value,
            None => make(&key)?,
        };
        Ok(&mut self.0.insert((key, value)).1)
    }
}

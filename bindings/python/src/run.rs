//! Running Hep, tracing it, and searching on from it.

use hepegg::diagnose::{Report, Trace};
use hepegg::hep::{HepPlanner, Outcome};
use hepegg::saturate::{Budget, Search, Start, Strategy};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::cost::Cost;
use crate::error::{Result, bad_input, exception};
use crate::plan::Plan;
use crate::program::Program;

fn planner(program: &hepegg::program::Program, budget: Option<usize>) -> HepPlanner<'_> {
    budget.into_iter().fold(HepPlanner::new(program), HepPlanner::with_budget)
}

fn summary(outcome: &Outcome) -> Value {
    json!({
        "firings": Value::from_iter(outcome.firings.iter().map(|it| it.rule.spec().name())),
        "departures": Value::from_iter(outcome.departures.iter().map(ToString::to_string)),
        "exact": outcome.exact,
    })
}

#[pyfunction]
pub fn optimize(
    py: Python<'_>,
    plan: &Plan,
    program: &Program,
    budget: Option<usize>,
) -> Result<(Plan, String)> {
    py.detach(|| {
        let outcome = planner(&program.0, budget).run(plan.copy())?;
        let summary = summary(&outcome).to_string();
        Ok((outcome.plan.into(), summary))
    })
}

/// The steps as JSON, the report's page, and what cut the run short.
#[pyfunction]
pub fn trace<'py>(
    py: Python<'py>,
    plan: &Plan,
    program: &Program,
    cost: &Cost,
    budget: Option<usize>,
) -> Result<(String, String, Option<Bound<'py, PyAny>>)> {
    let record = || -> Result<_> {
        let (model, raised) = cost.model();
        let mut trace = Trace::record(&planner(&program.0, budget), plan.copy());
        let page = Report::new("a query", &mut trace, &model).to_html();
        let mut steps = Vec::new();
        for step in &trace.steps {
            let [matched, result] = trace.change(step);
            steps.push(json!({
                "rule": step.rule.spec().name(),
                "at": step.path.to_string(),
                "instruction": step.instruction.as_ref().map(ToString::to_string),
                "matched": matched,
                "result": result,
                "plan": trace.graph.plan_text(step.after)?,
                "cost": model.plan_cost(&mut trace.graph, step.after),
            }));
        }
        raised.check()?;
        Ok((Value::from(steps).to_string(), page, trace.error))
    };
    let (steps, page, error) = py.detach(record)?;
    Ok((steps, page, error.map(|error| exception(py, &error)).transpose()?))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    search: String,
    start: String,
    max_matches: Option<usize>,
    max_nodes: Option<usize>,
    max_iterations: Option<usize>,
    curve: bool,
    ablate: bool,
}

impl Options {
    fn search<'p>(&self, program: &'p Program) -> Result<Search<'p>> {
        let strategies = [Strategy::Saturation, Strategy::Staged, Strategy::Volcano];
        let strategy = strategies.into_iter().find(|it| it.to_string() == self.search);
        let strategy = strategy
            .ok_or_else(|| bad_input("`search` must be `saturation`, `staged` or `volcano`"))?;
        let start = match &*self.start {
            "hep" => Start::Hep,
            "input" => Start::Input,
            _ => return Err(bad_input("`start` must be `hep` or `input`")),
        };
        let budget = self.max_matches.into_iter().fold(Budget::default(), Budget::with_matches);
        let budget = self.max_nodes.into_iter().fold(budget, Budget::with_nodes);
        let budget = self.max_iterations.into_iter().fold(budget, Budget::with_iterations);
        Ok(Search::new(&program.0).with_strategy(strategy).with_start(start).with_budget(budget))
    }
}

/// Hep's plan and the search's, each with its figures as JSON.
#[pyfunction]
pub fn compare(
    py: Python<'_>,
    plan: &Plan,
    program: &Program,
    baseline: Option<&Program>,
    cost: &Cost,
    options: Options,
) -> Result<[(Plan, String); 2]> {
    py.detach(|| {
        let (model, raised) = cost.model();
        let search = options.search(program)?.with_cost(model);
        let hep = HepPlanner::new(&baseline.unwrap_or(program).0).run(plan.copy())?;
        let found = search.run(hep.clone());
        let curve = if options.curve { search.curve(&hep) } else { Vec::new() };
        let run_hep = |less: &hepegg::program::Program| match baseline {
            Some(_) => Ok(hep.clone()),
            None => HepPlanner::new(less).run(plan.copy()),
        };
        let without = if options.ablate { search.ablations(run_hep)? } else { Vec::new() };
        raised.check()?;
        let without = without.iter().map(|it| (it.rule.spec().name(), it.cost));
        let figures = json!({
            "hep_cost": found.hep_cost,
            "cost": found.cost,
            "stop": found.stop.to_string(),
            "nodes": found.spent.nodes,
            "matches": found.spent.matches,
            "steps": Value::from_iter(found.steps().iter().map(ToString::to_string)),
            "curve": Value::from_iter(curve.iter().map(|it| json!([it.matches, it.cost]))),
            "without": Value::from_iter(without),
        });
        let summary = summary(&hep).to_string();
        Ok([(hep.plan.into(), summary), (found.plan.into(), figures.to_string())])
    })
}

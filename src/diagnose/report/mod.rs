//! A run as one web page, which needs no other file and no network.

use serde_json::{Value, json};

use super::trace::Trace;
use crate::plan::{Graph, Rel};
use crate::saturate::{CostModel, Found, plan_costs};
use crate::util::IndexSet;

/// A page on which to step through a [`Trace`], and to set its plan beside a search's.
#[derive(Clone, Debug)]
pub struct Report(Value);

impl Report {
    /// The report of `trace`, with the cost of each plan under `model`.
    pub fn new(title: &str, trace: &mut Trace, model: &dyn CostModel) -> Self {
        let plans: Vec<Rel> = (0..=trace.steps.len()).map(|done| trace.plan_after(done)).collect();
        let costs = plan_costs(model, &mut trace.graph, &plans);
        let mut operators = IndexSet::default();
        let mut number = |rel: Rel| operators.insert_full(rel).0;
        let input = number(trace.input);
        let step = |step: &super::Step| {
            json!({
                "rule": step.rule.spec().name(),
                "instruction": step.instruction.as_ref().map(ToString::to_string),
                "path": step.path.positions(),
                "before": number(step.before),
                "after": number(step.after),
            })
        };
        let steps: Vec<Value> = trace.steps.iter().map(step).collect();
        let total = |total: &super::Total| {
            let (name, doc) = (total.rule.spec().name(), total.rule.spec().doc());
            let (attempts, firings, no_ops) = (total.attempts, total.firings, total.no_ops);
            json!({"name": name, "doc": doc, "attempts": attempts, "firings": firings, "noOps": no_ops})
        };
        let departures = trace.totals.iter().flat_map(|it| &it.departures).map(ToString::to_string);
        Self(json!({
            "title": title,
            "operators": table(&trace.graph, operators),
            "input": input,
            "steps": steps,
            "costs": costs,
            "rules": trace.totals.iter().map(total).collect::<Vec<_>>(),
            "error": trace.error.as_ref().map(ToString::to_string),
            "turn": trace.turn.as_ref().map(|(_, turn)| turn.start),
            "stopped": false,
            "warnings": trace.warnings.iter().cloned().chain(departures).collect::<Vec<_>>(),
            "settings": [],
            "search": null,
        }))
    }

    /// Says that the run was stopped before its end, so that its last plan is not Hep's result.
    #[must_use]
    pub fn stopped(mut self) -> Self {
        self.0["stopped"] = true.into();
        self
    }

    /// Lists one of the settings that the run was made with.
    #[must_use]
    pub fn with_setting(mut self, name: &str, value: &str) -> Self {
        self.0["settings"]
            .as_array_mut()
            .into_iter()
            .for_each(|all| all.push(json!([name, value])));
        self
    }

    /// Adds the plan that a search found.
    #[must_use]
    pub fn with_search(mut self, found: &Found) -> Self {
        let steps = if found.beats_hep() { found.steps() } else { Vec::new() };
        self.0["search"] = json!({
            "operators": table(&found.plan.graph, IndexSet::from_iter([found.plan.root.stripped()])),
            "cost": found.cost,
            "cheaper": found.beats_hep(),
            "stop": found.stop.to_string(),
            "steps": steps.iter().map(ToString::to_string).collect::<Vec<_>>(),
        });
        self
    }

    /// The page.
    pub fn to_html(&self) -> String {
        // Without `<`, nothing in the data can end its element.
        let data = self.0.to_string().replace('<', "\\u003c");
        let script = [
            include_str!("text.js"),
            include_str!("tree.js"),
            include_str!("list.js"),
            include_str!("chart.js"),
            include_str!("page.js"),
        ];
        (include_str!("page.html").replace("/* style */", include_str!("page.css")))
            .replace("/* script */", &script.concat())
            .replace("\"data\"</script>", &format!("{data}</script>"))
    }
}

/// The text and the inputs of `operators` and of all beneath them, which are numbered in that order.
fn table(graph: &Graph, mut operators: IndexSet<Rel>) -> Vec<Value> {
    let mut rows = Vec::new();
    while let Some(&rel) = operators.get_index(rows.len()) {
        let inputs =
            graph.inputs(rel).iter().map(|input| operators.insert_full(input.stripped()).0);
        rows.push(json!([graph.operator_text(rel), inputs.collect::<Vec<_>>()]));
    }
    rows
}

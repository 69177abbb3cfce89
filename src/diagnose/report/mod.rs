//! A run as one web page, which needs no other file and no network.

mod costs;
mod history;
mod texts;

use serde::Serialize;
use serde_json::{Value, json};

use self::history::{Historian, History};
use self::texts::Texts;
use super::totals::{Counted, Total, count};
use super::trace::{Trace, warnings};
use crate::hep::HepPlanner;
use crate::saturate::{CostModel, Found};
use crate::{Error, Plan};

/// A page on which to step through a run, and to set its plan beside a search's.
#[derive(Clone, Debug)]
pub struct Report {
    page: Page,
    error: Option<Error>,
}

/// The page's data, which `page.js` describes.
#[derive(Clone, Debug, Default, Serialize)]
struct Page {
    title: String,
    #[serde(flatten)]
    history: History,
    costs: Vec<Option<f64>>,
    rules: Vec<Value>,
    error: Option<String>,
    turn: Option<usize>,
    stopped: bool,
    warnings: Vec<String>,
    settings: Vec<[String; 2]>,
    search: Value,
}

impl Report {
    /// Runs `planner` on `plan`, and reports that with the costs of `model`. A run that fails is
    /// reported as far as it went.
    ///
    /// Unlike a [`Trace`], this keeps only what each firing changes, so it suits large plans.
    pub fn record(
        title: &str,
        planner: &HepPlanner<'_>,
        plan: &Plan,
        model: &dyn CostModel,
    ) -> Self {
        let mut graph = plan.graph.clone();
        let mut historian = Historian::new(&graph, plan.root, Texts::default());
        let Counted { totals, error, found } =
            count(planner, &mut graph, plan.root, &mut historian);
        if found.is_some() {
            // Finding the turn of a loop takes whole plans.
            drop((graph, historian));
            return Self::new(title, &mut Trace::record(planner, plan.clone()), model);
        }
        let costs = costs::by_step(model, &mut graph, &historian);
        let (title, warnings) = (title.into(), warnings(planner, plan));
        let page = Page { title, history: historian.history, costs, warnings, ..Page::default() };
        Self::of(page, &totals, error)
    }

    /// The report of `trace`, with the costs of `model`.
    pub fn new(title: &str, trace: &mut Trace, model: &dyn CostModel) -> Self {
        let mut historian = Historian::new(&trace.graph, trace.input, Texts::default());
        let excess = trace.steps.iter().find_map(|step| historian.add(&trace.graph, step).err());
        let page = Page {
            title: title.into(),
            costs: costs::by_step(model, &mut trace.graph, &historian),
            history: historian.history,
            turn: trace.turn.as_ref().filter(|_| excess.is_none()).map(|(_, turn)| turn.start),
            warnings: trace.warnings.clone(),
            ..Page::default()
        };
        Self::of(page, &trace.totals, trace.error.clone().or(excess))
    }

    fn of(mut page: Page, totals: &[Total], error: Option<Error>) -> Self {
        for Total { rule, attempts, firings, no_ops, departures, .. } in totals {
            let (name, doc) = (rule.spec().name(), rule.spec().doc());
            page.rules.push(
                json!({"name": name, "doc": doc, "attempts": attempts, "firings": firings, "noOps": no_ops}),
            );
            page.warnings.extend(departures.iter().map(ToString::to_string));
        }
        page.error = error.as_ref().map(ToString::to_string);
        Self { page, error }
    }

    /// What cut the run or the page short, if anything did.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Says that the run was stopped before its end, so that its last plan is not Hep's result.
    #[must_use]
    pub fn stopped(mut self) -> Self {
        self.page.stopped = true;
        self
    }

    /// Lists one of the settings that the run was made with.
    #[must_use]
    pub fn with_setting(mut self, name: &str, value: &str) -> Self {
        self.page.settings.push([name.into(), value.into()]);
        self
    }

    /// Adds the plan that a search found.
    #[must_use]
    pub fn with_search(mut self, found: &Found) -> Self {
        let steps = if found.beats_hep() { found.steps() } else { Vec::new() };
        let texts = std::mem::take(&mut self.page.history.texts);
        let plan = Historian::new(&found.plan.graph, found.plan.root, texts).history;
        self.page.history.texts = plan.texts;
        self.page.search = json!({
            "operators": plan.operators,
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
        let data = serde_json::to_string(&self.page).map(|data| data.replace('<', "\\u003c"));
        let data = data.expect("all its keys are strings");
        let script = [
            include_str!("text.js"),
            include_str!("replay.js"),
            include_str!("tree.js"),
            include_str!("list.js"),
            include_str!("chart.js"),
            include_str!("page.js"),
        ];
        (include_str!("page.html").replace("/* style */", include_str!("page.css")))
            .replace("/* script */", &script.concat())
            .replace("\"data\"</script>", &(data + "</script>"))
    }
}

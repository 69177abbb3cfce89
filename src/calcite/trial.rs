//! One plan and one program, run and timed on either engine.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Driver;
use crate::hep::{Departure, Firing, HepPlanner, Observer};
use crate::plan::{Graph, Rel};
use crate::program::Program;
use crate::{Error, ErrorKind, Plan, Result, format};

const DEFAULT_BUDGET: usize = 10_000;
/// Our own times settle at once, so a few runs are enough.
const TIMED_RUNS: usize = 5;
const TIMED_FOR: Duration = Duration::from_millis(30);

/// A plan and a program to give to both engines. Calcite gets the plan as JSON.
#[derive(Clone, Copy, Debug)]
pub struct Trial<'a> {
    schema: &'a str,
    plan: &'a Plan,
    program: &'a Program,
    budget: usize,
    traced: bool,
}

/// What one engine made of a [`Trial`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// How it ended.
    pub end: End,
    /// The rule of each firing that counted.
    pub firings: Vec<String>,
    /// The plan after each firing, if the trial is [traced](Trial::traced).
    pub plans: Vec<String>,
    /// Where hepegg departed from Calcite on purpose, each as a sentence.
    pub departures: Vec<String>,
}

/// How a [`Run`] ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// With this plan.
    Plan(String),
    /// With the firing budget used up.
    Endless,
    /// With this error.
    Failed(String),
}

/// How long a warm run takes, from a built plan to a built plan, with a new planner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The median.
    pub median: Duration,
    /// False if the JVM was still getting faster when the time allowed ran out.
    pub settled: bool,
}

impl<'a> Trial<'a> {
    /// A trial of `program`, which must have been read from text, on `plan` over `schema`.
    pub fn new(schema: &'a str, plan: &'a Plan, program: &'a Program) -> Self {
        Self { schema, plan, program, budget: DEFAULT_BUDGET, traced: false }
    }

    /// Sets how many firings either engine may make. The default is 10,000.
    #[must_use]
    pub fn with_budget(self, budget: usize) -> Self {
        Self { budget, ..self }
    }

    /// Keeps the plan after each firing.
    #[must_use]
    pub fn traced(self) -> Self {
        Self { traced: true, ..self }
    }

    fn planner(&self) -> HepPlanner<'a> {
        HepPlanner::new(self.program).with_budget(self.budget)
    }

    /// Runs hepegg's planner.
    pub fn on_hepegg(&self) -> Run {
        let mut log = Log { traced: self.traced, ..Log::default() };
        let outcome = self.planner().run_observed(self.plan.clone(), &mut log);
        let end = match outcome.and_then(|outcome| outcome.plan.to_text()) {
            Ok(text) => End::Plan(text),
            Err(error) if error.kind() == ErrorKind::Endless => End::Endless,
            Err(error) => End::Failed(error.to_string()),
        };
        Run { end, firings: log.firings, plans: log.plans, departures: log.departures }
            .cut_to(self.budget)
    }

    /// Runs Calcite's planner, with BOTTOM_UP's leaves pinned to the order of creation.
    pub fn on_calcite(&self, driver: &mut Driver) -> Result<Run> {
        let answer = self.ask(driver, json!({"trace": self.traced}))?;
        let strings = |key: &str| {
            let items = answer[key].as_array().into_iter().flatten();
            items.filter_map(Value::as_str).map(String::from).collect()
        };
        let end = match (answer["error"].as_str(), answer["plan"].as_str()) {
            (None, Some(plan)) => End::Plan(plan.into()),
            _ if answer["kind"] == "budget" => End::Endless,
            (error, _) => End::Failed(error.unwrap_or("no plan").into()),
        };
        let (firings, plans) = (strings("firings"), strings("trace"));
        Ok(Run { end, firings, plans, departures: Vec::new() }.cut_to(self.budget))
    }

    /// Calcite's final plan as JSON, which has the types that plan text leaves out.
    pub fn calcite_json(&self, driver: &mut Driver) -> Result<Option<String>> {
        Ok(self.ask(driver, json!({"json": true}))?["plan_json"].as_str().map(String::from))
    }

    /// Times hepegg's planner. Each run gets its own copy of the plan, made before the clock starts.
    pub fn time_hepegg(&self) -> Result<Timing> {
        let (begun, mut times) = (Instant::now(), Vec::new());
        while times.len() < TIMED_RUNS || begun.elapsed() < TIMED_FOR {
            let plan = self.plan.clone();
            let start = Instant::now();
            // Freeing the graph is timed too, as Calcite's times include its garbage collector.
            drop(black_box(HepPlanner::new(self.program).run(plan)?));
            times.push(start.elapsed());
        }
        times.sort();
        Ok(Timing { median: times[times.len() / 2], settled: true })
    }

    /// Times unmodified Calcite, after warming the JVM for at most `seconds`.
    pub fn time_calcite(&self, driver: &mut Driver, seconds: u32) -> Result<Timing> {
        // Pinning the leaves for the recorded run would make the JVM discard compiled code.
        let request = json!({"time": true, "text": false, "pin": false, "warm_seconds": seconds});
        let answer = self.ask(driver, request)?;
        match answer["nanos"].as_u64().filter(|_| answer["error"].is_null()) {
            Some(nanos) => Ok(Timing {
                median: Duration::from_nanos(nanos),
                settled: answer["settled"] == true,
            }),
            None => Err(Error::input(format!("Calcite could not be timed: {}", answer["error"]))),
        }
    }

    fn ask(&self, driver: &mut Driver, mut request: Value) -> Result<Value> {
        let no_text =
            || Error::input("Calcite can only be given a program that was read from text");
        request["program"] = self.program.text().ok_or_else(no_text)?.into();
        request["schema"] = self.schema.into();
        request["plan"] = format::to_json(self.plan)?.into();
        request["budget"] = self.budget.min(i32::MAX as usize).into();
        request["emulate"] = true.into();
        let answer = driver.ask(&request)?;
        match answer["error"].as_str().filter(|_| answer["kind"] == "request") {
            Some(error) => Err(Error::input(format!("Calcite cannot run this: {error}"))),
            None => Ok(answer),
        }
    }
}

impl Run {
    /// The engines notice a spent budget at different moments, so compare only what it allows.
    fn cut_to(mut self, budget: usize) -> Self {
        self.firings.truncate(budget);
        self.plans.truncate(budget);
        self
    }

    /// Whether the two have the same firings and end alike. Two failures do not agree.
    pub fn agrees_with(&self, other: &Self) -> bool {
        !matches!(self.end, End::Failed(_))
            && self.end == other.end
            && self.parts_from(other).is_none()
    }

    /// The index of the first firing that only one of them made, or that differs in its rule or,
    /// if they were traced, in its plan.
    pub fn parts_from(&self, other: &Self) -> Option<usize> {
        (0..self.firings.len().max(other.firings.len())).find(|&index| {
            let plans = self.plans.get(index).zip(other.plans.get(index));
            self.firings.get(index) != other.firings.get(index)
                || plans.is_some_and(|(a, b)| a != b)
        })
    }
}

#[derive(Default)]
struct Log {
    departures: Vec<String>,
    traced: bool,
    firings: Vec<String>,
    plans: Vec<String>,
}

impl Observer for Log {
    fn departed(&mut self, departure: &Departure) {
        self.departures.push(departure.to_string());
    }

    fn fired(&mut self, graph: &mut Graph, firing: &Firing, root: Rel) -> Result<()> {
        self.firings.push(firing.rule.spec().name().into());
        if self.traced {
            let plan = graph.snapshot(root);
            self.plans.push(graph.plan_text(plan)?);
        }
        Ok(())
    }
}

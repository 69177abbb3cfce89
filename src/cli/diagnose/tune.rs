//! `hepegg tune`

use std::path::PathBuf;

use hepegg::calcite::{Driver, Trial};
use hepegg::diagnose::{Tuned, Tuner};
use hepegg::program::Program;
use hepegg::{Plan, Result};
use itertools::Itertools;
use serde_json::{Value, json};

use super::workload::Workload;
use crate::cost::CostArgs;
use crate::input::{PlanArgs, ProgramArgs};
use crate::output::{Done, Status, print, save};
use crate::table::{header, number, table};

const EXAMPLES: &str = "Examples:
  hepegg tune queries/ --schema schema.sql --stats rows.csv --program my.hep --output better.hep
  hepegg tune queries/ --schema schema.sql --confirm";

/// Search for a Hep program whose plans cost less, with the same rules; PLAN is best a folder
///
/// The status is 1 if --confirm finds that Calcite gives another plan.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    cost: CostArgs,
    /// The share of the queries, the last by name, that only judge the result
    #[arg(long, value_name = "PERCENT", default_value_t = 50, value_parser = clap::value_parser!(u8).range(..100))]
    hold_out: u8,
    /// How many programs to try at most
    #[arg(long, value_name = "COUNT", default_value_t = Tuner::TRIES)]
    tries: usize,
    /// Run the program that is found on the real HepPlanner too, and compare the plans
    #[arg(long)]
    confirm: bool,
    /// The Calcite driver's jar, as for `hepegg calcite`
    #[arg(long, value_name = "JAR", requires = "confirm")]
    driver: Option<PathBuf>,
    /// Write the program that is found to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// For each query of a set, its new cost over its old one; `None` if the new program fails on it.
struct Ratios(Vec<Option<f64>>);

impl Ratios {
    fn new(tuner: &Tuner, [old, new]: [&Program; 2], plans: &[Plan]) -> Result<Self> {
        let ratio = |plan| {
            let (old, new) = (tuner.cost(old, plan)?, tuner.cost(new, plan).ok());
            Ok(new.map(|new| if new == old { 1.0 } else { new / old }))
        };
        plans.iter().map(ratio).try_collect().map(Self)
    }

    fn mean(&self) -> f64 {
        let logarithms = self.0.iter().flatten().map(|ratio| ratio.ln()).collect_vec();
        (logarithms.iter().sum::<f64>() / logarithms.len().max(1) as f64).exp()
    }

    /// How many are cheaper, the same, dearer and failed.
    fn counts(&self) -> [usize; 4] {
        let count = |which: fn(f64) -> bool| self.0.iter().flatten().filter(|&&r| which(r)).count();
        let failed = self.0.iter().filter(|ratio| ratio.is_none()).count();
        [count(|r| r < 1.0), count(|r| r == 1.0), count(|r| r > 1.0), failed]
    }

    fn to_json(&self) -> Value {
        let ([cheaper, same, dearer, failed], ratio) = (self.counts(), self.mean());
        json!({"ratio": ratio, "cheaper": cheaper, "same": same, "dearer": dearer, "failed": failed})
    }
}

pub fn run(args: &Args) -> Done {
    let program = args.program.load()?;
    let workload = Workload::load(&args.plan, &program)?;
    let mut driver = args.confirm.then(|| Driver::start(args.driver.as_deref())).transpose()?;
    let held = workload.plans.len() * usize::from(args.hold_out) / 100;
    let (searched, held_out) = workload.plans.split_at(workload.plans.len() - held);
    let costs = args.cost.load(&args.plan.schema, &workload.reader(&program))?;
    let tuner = Tuner::new(&program, costs.model).with_tries(args.tries);
    let tuned = tuner.run(searched)?;
    let ratios = |plans| Ratios::new(&tuner, [&program, &tuned.program], plans);
    let sets = [("searched", ratios(searched)?), ("held out", ratios(held_out)?)];
    let disputed = driver.as_mut().map(|driver| disputed(&workload, &tuned.program, driver));
    let disputed = disputed.transpose()?;
    let text = tuned.program.text().unwrap_or_default();
    if args.json {
        let object = json!({
            "edits": tuned.edits,
            "tried": tuned.tried,
            "searched": sets[0].1.to_json(),
            "held_out": (held > 0).then(|| sets[1].1.to_json()),
            "calcite_differs_on": disputed,
            "program": text,
            "java": tuned.program.to_java(),
        });
        print(&format!("{object}\n"))?;
    } else {
        print(&as_text(&tuned, &sets, disputed.as_deref()))?;
    }
    args.output.iter().try_for_each(|path| save(path, text))?;
    Ok(if disputed.is_some_and(|names| !names.is_empty()) { Status::Finding } else { Status::Done })
}

/// The queries on which Calcite's plan or firings are not ours.
fn disputed(workload: &Workload, program: &Program, driver: &mut Driver) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (name, plan) in workload.names.iter().zip(&workload.plans) {
        let trial = Trial::new(&workload.schema, plan, program);
        if !trial.on_hepegg().agrees_with(&trial.on_calcite(driver)?) {
            names.push(name.clone());
        }
    }
    Ok(names)
}

fn as_text(tuned: &Tuned, sets: &[(&str, Ratios); 2], disputed: Option<&[String]>) -> String {
    let Tuned { program, edits, tried, room: (cheaper, saturated), .. } = tuned;
    if edits.is_empty() {
        let why = if *cheaper == 0 {
            "these rules seem to allow none"
        } else {
            "no single edit to the program pays"
        };
        return format!(
            "No cheaper program was found among {tried}. Saturation finds a cheaper plan for \
             {cheaper} of the {saturated} queries that it was run on: {why}.\n"
        );
    }
    let numbered = (1..).zip(edits).map(|(number, edit)| format!("  {number}. {edit}\n")).join("");
    let mut parts = vec![format!("The best of {tried} programs has these edits:\n{numbered}")];
    let row = |(name, ratios): &(&str, Ratios)| {
        let counts = ratios.counts().map(|count| count.to_string());
        let mean = if ratios.mean() < 0.01 {
            format!("{:.2e}", ratios.mean())
        } else {
            number(ratios.mean())
        };
        [name.to_string(), mean].into_iter().chain(counts).collect()
    };
    let head = header(["queries", "new/old cost", "cheaper", "same", "dearer", "failed"]);
    let rows = sets.iter().filter(|(_, ratios)| !ratios.0.is_empty()).map(row);
    parts.push(table([head].into_iter().chain(rows)) + "The ratio is a geometric mean.\n");
    let held_out = &sets[1].1;
    if held_out.0.is_empty() {
        parts.push("No query was held out, so the gain may not carry over to others.\n".into());
    } else if held_out.mean() >= 1.0 || held_out.0.contains(&None) {
        parts.push("The gain does not carry over to the queries that were held out.\n".into());
    }
    parts.extend(disputed.map(|names| match names {
        [] => "Calcite gives the same plans, by the same firings.\n".into(),
        _ => format!("Calcite gives other plans or firings for: {}\n", names.join(", ")),
    }));
    parts.push(format!("As program text:\n\n{}", program.text().unwrap_or_default()));
    parts.push(format!("In Java:\n\n{}", program.to_java()));
    parts.join("\n")
}

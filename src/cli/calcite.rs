//! `hepegg calcite`

use std::fmt::Write;

use hepegg::calcite::{End, Run, Timing, Trial};
use hepegg::validate::{Checker, Report};
use serde_json::{Value, json};

use crate::input::{PlanArgs, ProgramArgs, reader};
use crate::java::JavaArgs;
use crate::output::Done;
use crate::output::{Status, print};
use crate::verdict;

/// Run a plan and a program through hepegg and the real HepPlanner, and compare
///
/// Shows whether they agree, the first firing at which they part, and both times. If their plans
/// differ, it looks for a database on which Calcite's is wrong. The status is 1 if they differ.
/// It needs Java 17, and Maven to build the driver on first use.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hepegg calcite query.sql --schema schema.sql --program my.hep")]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    java: JavaArgs,
    /// Stop either engine after this many firings
    #[arg(long, value_name = "FIRINGS", default_value_t = 10_000)]
    budget: usize,
    /// The longest that the JVM is warmed before it is timed
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u32).range(..=3600))]
    warm: u32,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// One engine's part of the report.
struct Side {
    engine: &'static str,
    run: Run,
    time: Option<Timing>,
}

pub fn run(args: &Args) -> Done {
    let program = args.java.program(&args.program)?;
    let (schema, plan) = args.plan.load_with_schema(&program)?;
    let (java, program) = args.java.bind(&program, &schema)?;
    let trial = Trial::new(&schema, &plan, &program).with_budget(args.budget);
    let mut ours = trial.on_hepegg();
    let mut theirs = trial.on_calcite(&mut java.driver())?;
    let agree = ours.agrees_with(&theirs);
    if !agree {
        // Plans can part while the rules still agree, but never after the rules have parted.
        let steps = ours.parts_from(&theirs).map_or(args.budget, |index| index + 1);
        let traced = trial.with_budget(steps).traced();
        ours.plans = traced.on_hepegg().plans;
        theirs.plans = traced.on_calcite(&mut java.driver())?.plans;
    }
    let mut verdict = None;
    if ours.end != theirs.end
        && matches!(theirs.end, End::Plan(_))
        && let Some(json) = trial.calcite_json(&mut java.driver())?
        && let Ok(mut result) = reader(plan.graph.catalog().clone(), &program).read(json.as_str())
    {
        result.sort_columns = plan.sort_columns;
        let dialect = args.plan.schema.dialects.output(plan.graph.catalog());
        verdict = Some(Checker::new().dialect(dialect).plans(&plan, &result));
    }
    let ended = |run: &Run| matches!(run.end, End::Plan(_));
    // With Java rules, our time would be that of talking to the JVM.
    let is_timed = ended(&ours) && args.java.class_path.is_none();
    let our_time = is_timed.then(|| trial.time_hepegg()).transpose()?;
    let their_time =
        ended(&theirs).then(|| trial.time_calcite(&mut java.driver(), args.warm)).transpose()?;

    let parting = ours.parts_from(&theirs);
    let sides = [
        Side { engine: "hepegg", run: ours, time: our_time },
        Side { engine: "Calcite", run: theirs, time: their_time },
    ];
    print(&if args.json {
        as_json(agree, parting, &sides, verdict.as_ref())
    } else {
        as_text(agree, parting, &sides) + &reasons(&sides[0].run, verdict.as_ref())
    })?;
    Ok(if agree { Status::Done } else { Status::Finding })
}

fn as_json(
    agree: bool,
    parting: Option<usize>,
    [ours, theirs]: &[Side; 2],
    verdict: Option<&Report>,
) -> String {
    let side = |Side { run, time, .. }: &Side| -> Value {
        let (plan, error) = match &run.end {
            End::Plan(plan) => (Some(plan), None),
            other => (None, Some(ending(other))),
        };
        let (nanos, settled) =
            time.map(|time| (time.median.as_nanos() as u64, time.settled)).unzip();
        json!({"plan": plan, "error": error, "firings": run.firings, "nanos": nanos, "settled": settled})
    };
    let parting = parting.map(|index| index + 1);
    let object = json!({
        "agree": agree, "parting": parting, "hepegg": side(ours), "calcite": side(theirs),
        "departures": ours.run.departures,
        "check": verdict.map(|report| verdict::to_json(json!({}), report)),
    });
    format!("{object}\n")
}

/// Where hepegg departed on purpose, and what became of testing Calcite's plan against the input.
fn reasons(ours: &Run, verdict: Option<&Report>) -> String {
    let departures =
        ours.departures.iter().map(|departure| format!("\nOn purpose: {departure}.\n"));
    let verdict =
        verdict.map(|report| format!("\nCalcite's plan, checked against the input:\n{report}"));
    departures.chain(verdict).collect()
}

fn ending(end: &End) -> String {
    match end {
        End::Plan(_) => "gives a plan".into(),
        End::Failed(error) => format!("fails: {error}"),
        _ => "does not end within the budget".into(),
    }
}

fn as_text(agree: bool, parting: Option<usize>, sides: &[Side; 2]) -> String {
    let mut text =
        String::from(if agree { "The engines agree.\n" } else { "The engines differ.\n" });
    for Side { engine, run, time } in sides {
        _ = write!(text, "  {engine:7} {}, after {} firings", ending(&run.end), run.firings.len());
        if let Some(time) = time {
            let caveat = if time.settled { "" } else { " (still warming; raise --warm)" };
            _ = write!(text, ", in {:.1?}{caveat}", time.median);
        }
        text.push('\n');
    }
    let [ours, theirs] = sides.each_ref().map(|side| &side.run);
    let plans = match (parting, &ours.end, &theirs.end) {
        (Some(index), ..) => {
            let rule = |run: &Run| run.firings.get(index).map_or("nothing".into(), String::clone);
            let (number, a, b) = (index + 1, rule(ours), rule(theirs));
            _ = writeln!(text, "\nThey part at firing {number}: hepegg fires {a}, Calcite {b}.");
            let after = |run: &'_ Run| match &run.end {
                End::Plan(last) => Some(run.plans.get(index).unwrap_or(last).clone()),
                _ => run.plans.get(index).cloned(),
            };
            after(ours).zip(after(theirs))
        }
        (None, End::Plan(a), End::Plan(b)) if !agree => Some((a.clone(), b.clone())),
        _ => None,
    };
    if let Some((a, b)) = plans {
        let diff = similar::TextDiff::from_lines(&b, &a);
        _ = write!(text, "{}", diff.unified_diff().header("Calcite", "hepegg"));
    }
    text
}

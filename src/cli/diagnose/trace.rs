//! `hepegg trace`

use std::collections::BTreeMap;

use hepegg::diagnose::{Total, Trace};
use serde_json::{Value, json};

use super::logged::{LogArgs, Logged};
use super::run::RunArgs;
use super::steps::{diff, loop_json, step_json, step_text};
use crate::output::{Done, Status, print, warn};
use crate::table::{header, table};

const EXAMPLES: &str = "Examples:
  hepegg trace query.sql --schema schema.sql --program my.hep
  hepegg trace plan.txt --without PROJECT_MERGE --stop-after 20 --json
  hepegg trace planner.log --only MyRule";

/// Show each firing with its instruction, rule, place and change, and totals for each rule
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    log: LogArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Leave out the times, which differ from run to run
    #[arg(long)]
    no_times: bool,
}

pub fn run(args: &Args) -> Done {
    if let Some(logged) = args.log.open(&args.run)? {
        return trace_log(args, logged);
    }
    let (program, plan) = args.run.load()?;
    let is_cut = args.run.cuts_short(&program, &plan);
    let trace = Trace::record(&args.run.planner(&program), plan);
    let last = trace.plan_after(trace.steps.len());
    let plan = trace.error.is_none().then(|| trace.graph.plan_text(last)).transpose()?;
    let show = if args.json { as_json } else { as_text };
    print(&show(args, &trace, plan, is_cut && trace.error.is_none()))?;
    trace.error.map_or(Ok(Status::Done), |error| Err(error.into()))
}

/// Prints each firing as it is read, since a log may be of any length.
fn trace_log(args: &Args, mut logged: Logged) -> Done {
    let (mut totals, mut number) = (BTreeMap::<String, usize>::new(), 0);
    print(if args.json { "{\"firings\":[" } else { "" })?;
    while let Some(firing) = logged.next()? {
        let Ok(trace) = logged.auditor.trace([&firing]).inspect_err(|error| warn(error)) else {
            continue;
        };
        let (rule, line, diff) = (firing.rule, firing.line, diff(&trace, &trace.steps[0]));
        number += 1;
        print(&if args.json {
            let object = json!({"number": number, "rule": rule, "line": line, "diff": diff});
            format!("{}{object}", if number > 1 { "," } else { "" })
        } else {
            format!("{number}. {rule}, at line {line}\n{diff}\n")
        })?;
        *totals.entry(rule).or_default() += 1;
    }
    print(&if args.json {
        let totals = totals.iter().map(|(rule, count)| json!({"rule": rule, "firings": count}));
        let error = json!(logged.error().map(|error| error.to_string()));
        format!("],\"totals\":{},\"error\":{error}}}\n", totals.collect::<Value>())
    } else {
        let rows = totals.into_iter().map(|(rule, count)| vec![rule, count.to_string()]);
        table([header(["rule", "firings"])].into_iter().chain(rows))
    })?;
    logged.error().map_or(Ok(Status::Done), |error| Err(error.into()))
}

fn as_json(args: &Args, trace: &Trace, plan: Option<String>, is_cut: bool) -> String {
    let total = |&Total { ref rule, attempts, firings, no_ops, time, .. }: &Total| {
        let mut total = json!({"rule": rule.spec().name(), "attempts": attempts, "firings": firings, "no_ops": no_ops});
        if !args.no_times {
            total["nanos"] = (time.as_nanos() as u64).into();
        }
        total
    };
    let object = json!({
        "firings": (0..trace.steps.len()).map(|index| step_json(trace, index)).collect::<Value>(),
        "totals": trace.totals.iter().map(total).collect::<Value>(),
        "plan": plan,
        "stopped": is_cut,
        "error": trace.error.as_ref().map(ToString::to_string),
        "loop": loop_json(trace),
        "departures": trace.departures().map(ToString::to_string).collect::<Value>(),
    });
    format!("{object}\n")
}

fn as_text(args: &Args, trace: &Trace, plan: Option<String>, is_cut: bool) -> String {
    let count = trace.steps.len();
    let mut parts: Vec<String> = (0..count).map(|index| step_text(trace, index)).collect();
    parts.extend(trace.turn.iter().map(|(_, turn)| match turn.len() {
        1 => format!("Firing {} is one turn of a loop.\n", turn.end),
        _ => format!("Firings {} to {} are one turn of a loop.\n", turn.start + 1, turn.end),
    }));
    parts.extend(plan.map(|plan| match count {
        _ if is_cut => format!("Stopped, with this plan:\n{plan}"),
        0 => format!("No rule fired. The plan stays:\n{plan}"),
        _ => format!("The final plan:\n{plan}"),
    }));
    let row = |total: &Total| {
        let counts = [total.attempts, total.firings, total.no_ops].map(|count| count.to_string());
        let time = format!("{:.3} ms", total.time.as_secs_f64() * 1e3);
        [format!("{:?}", total.rule)].into_iter().chain(counts).chain([time]).collect()
    };
    let rows = [header(["rule", "attempts", "firings", "no-ops", "time"])].into_iter();
    let rows = rows.chain(trace.totals.iter().map(row)).map(|mut row| {
        row.truncate(row.len() - usize::from(args.no_times));
        row
    });
    parts.extend((!trace.totals.is_empty()).then(|| table(rows)));
    parts.extend(trace.departures().map(|departure| format!("On purpose: {departure}.\n")));
    parts.join("\n")
}

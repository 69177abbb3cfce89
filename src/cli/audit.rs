//! `hepegg audit`

use std::io::{self, Write};
use std::path::PathBuf;

use hepegg::audit::{Auditor, Firing, Loop, RuleSummary, Summary};
use hepegg::validate::Verdict;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::findings::{Case, FindingArgs};
use crate::input::{SchemaArgs, reader};
use crate::log;
use crate::operators::{self, OperatorArgs};
use crate::output::{Done, Status, print};
use crate::table::{header, table};
use crate::verdict::{self, SeedArgs};

/// The most firings, and bytes of their plans, that are checked side by side.
const BATCH: (usize, usize) = (512, 16 << 20);

const EXAMPLES: &str = "Examples:
  hepegg audit planner.log --schema schema.sql
  zcat planner.log.gz | hepegg audit - --declare \"operator MyScan is scan\" --json

The log is that of the logger org.apache.calcite.plan.RelOptPlanner, at DEBUG.";

/// Check every firing in a log of Calcite's planners, and name the wrong rules and the loops
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The log; `-` is standard input
    log: PathBuf,
    #[command(flatten)]
    schema: SchemaArgs,
    #[command(flatten)]
    operators: OperatorArgs,
    #[command(flatten)]
    seed: SeedArgs,
    /// The number of databases for each firing [default: 150, and 1000 on a suspicion]
    #[arg(long, value_name = "DATABASES")]
    budget: Option<usize>,
    #[command(flatten)]
    findings: FindingArgs,
    /// Print one JSON object for each rule, and one for each loop
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Done {
    let (declared, baseline) = (args.operators.load()?, args.findings.load()?);
    let catalog = args.schema.load()?;
    let checker = verdict::checker(&args.seed, args.budget, args.schema.dialects.output(&catalog));
    let mut auditor = Auditor::new(reader(catalog, &declared)).checker(checker);
    let summary = summarize(args, &mut auditor)?;
    let (mut rules, loops) = (summary.rules(), summary.loops());
    rules.iter_mut().for_each(|rule| operators::advise(&mut rule.report));
    let cases = rules.iter().map(rule_case).chain(loops.iter().map(loop_case)).collect_vec();
    if args.json {
        let objects = rules.iter().map(rule_json).chain(loops.iter().map(loop_json));
        for (mut object, case) in objects.zip(&cases) {
            object["text"] = json!(case.detail);
            if baseline.accepts(case) {
                object["accepted"] = true.into();
            }
            print(&format!("{object}\n"))?;
        }
    } else {
        let new = cases.iter().filter(|it| it.status != Status::Done && !baseline.accepts(it));
        let details = new.map(|case| format!("{}\n", case.detail));
        print(&details.chain([overview(&rules)]).join(""))?;
    }
    let fired: usize = rules.iter().filter_map(|rule| rule.report.fired).sum();
    let checked = fired - rules.iter().map(|rule| rule.unchecked).sum::<usize>();
    let accepted = cases.iter().filter(|case| baseline.accepts(case)).count();
    let accepted = (accepted > 0).then(|| format!("; findings in the baseline: {accepted}"));
    let accepted = accepted.unwrap_or_default();
    _ = writeln!(io::stderr(), "{checked} of {fired} firings got a verdict{accepted}");
    Ok(baseline.finish("audit", &cases)?)
}

fn summarize(args: &Args, auditor: &mut Auditor) -> hepegg::Result<Summary> {
    let (mut summary, mut has_plans) = (Summary::default(), false);
    let mut firings = log::firings(&args.log)?.peekable();
    while firings.peek().is_some() {
        let (mut batch, mut bytes) = (Vec::<Firing>::new(), 0);
        while batch.len() < BATCH.0
            && bytes < BATCH.1
            && let Some(firing) = firings.next().transpose()?
        {
            bytes += firing.before.len() + firing.after.len();
            has_plans |= firing.lost.is_none();
            auditor.learn(&firing);
            batch.push(firing);
        }
        let judgements: Vec<_> = batch.par_iter().map(|firing| auditor.judge(firing)).collect();
        batch.iter().zip(judgements).for_each(|(firing, it)| summary.add(firing, &it));
    }
    if has_plans { Ok(summary) } else { Err(log::without_plans(&args.log)) }
}

fn rule_case(summary: &RuleSummary) -> Case {
    let RuleSummary { rule, report, suspicion, line, wrong, .. } = summary;
    let fired = report.fired.unwrap_or(0);
    let mut detail = match report.verdict {
        Verdict::Refuted(_) => {
            format!("{rule}, wrong in {wrong} of {fired} firings, as at line {line}: {report}")
        }
        Verdict::Unsupported(_) => format!("{rule}, at line {line}: {report}"),
        _ => format!("{rule}: {report}"),
    };
    detail.extend(suspicion.iter().map(|witness| format!("\n{witness}")));
    Case {
        name: rule.clone(),
        word: report.verdict.name(),
        status: verdict::status(report),
        detail,
    }
}

fn loop_case(found: &Loop) -> Case {
    let plan = found.plan.lines().filter(|_| !found.plan.starts_with('{')).take(20);
    let plan = plan.map(|line| format!("  {line}\n")).join("");
    let detail = format!("{}\n{plan}", log::loop_heading(found));
    Case { name: found.rules.join(", "), word: "loop", status: Status::Finding, detail }
}

fn rule_json(rule: &RuleSummary) -> Value {
    let mut object = verdict::to_json(json!({"rule": rule.rule}), &rule.report);
    object["wrong"] = rule.wrong.into();
    object["unchecked"] = rule.unchecked.into();
    object["line"] = rule.line.into();
    if let Some(it) = &rule.suspicion {
        object["suspicion"] = json!({"witness": it.inserts, "schema": it.schema, "plans": it.plans, "script": it.script});
    }
    object
}

fn loop_json(found: &Loop) -> Value {
    json!({"loop": found.rules, "certain": found.is_certain, "line": found.line})
}

/// A row for each rule, and then what limits the verdicts that were not shown in full.
fn overview(rules: &[RuleSummary]) -> String {
    let row = |it: &RuleSummary| {
        let counts = [it.report.fired.unwrap_or(0), it.wrong, it.unchecked].map(|n| n.to_string());
        [it.rule.clone(), it.report.verdict.name().into()].into_iter().chain(counts).collect()
    };
    let heading = header(["rule", "verdict", "fired", "wrong", "unchecked"]);
    let passed = rules.iter().filter(|it| verdict::status(&it.report) == Status::Done);
    let notes = passed.flat_map(|it| it.report.notes.iter().map(|note| (note, &it.rule)));
    let notes = notes.sorted().chunk_by(|it| it.0);
    let notes = notes
        .into_iter()
        .map(|(note, rules)| format!("note: {note} ({})\n", rules.map(|it| it.1).format(", ")));
    table([heading].into_iter().chain(rules.iter().map(row))) + &notes.collect::<String>()
}

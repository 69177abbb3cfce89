//! `hepegg report`

use std::path::PathBuf;

use hepegg::diagnose::{Report, Trace};
use hepegg::plan::Graph;
use hepegg::program::Program;
use hepegg::saturate::Search;

use super::logged::{LogArgs, Logged};
use super::run::RunArgs;
use crate::cost::{CostArgs, Costs};
use crate::input::reader;
use crate::output::{Done, Status, print, save, warn};

/// The most firings of a log that go on one page.
const MAX_LOGGED: usize = 500;

/// Write a web page on which to step through the firings, and to see what saturation finds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hepegg report query.sql --schema schema.sql -o report.html")]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    log: LogArgs,
    #[command(flatten)]
    cost: CostArgs,
    /// The HTML file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Leave out saturation
    #[arg(long)]
    no_search: bool,
}

/// The arguments as a shell takes them, but for where the page goes.
fn command_line() -> String {
    let (mut words, mut args) = (vec!["hepegg".to_owned()], crate::ARGUMENTS.wait().iter().skip(1));
    while let Some(arg) = args.next() {
        let is_plain = |c: char| c.is_alphanumeric() || "-_./=:".contains(c);
        match &*arg.to_string_lossy() {
            "-o" | "--output" => _ = args.next(),
            word if word.starts_with("--output=") || word.starts_with("-o") => {}
            word if word.chars().all(is_plain) => words.push(word.into()),
            word => words.push(format!("'{}'", word.replace('\'', "'\\''"))),
        }
    }
    words.join(" ")
}

pub fn run(args: &Args) -> Done {
    let costs = |graph: &Graph, program: &Program| {
        args.cost.load(&args.run.plan.schema, &reader(graph.catalog().clone(), program))
    };
    let file = args.run.plan.plan.file_name().filter(|&name| name != "-");
    let title = file.map_or("a query".into(), |name| name.to_string_lossy());
    if let Some(logged) = args.log.open(&args.run)? {
        let mut trace = trace_of(logged)?;
        let model = costs(&trace.graph, &Program::default())?.model;
        return write(args, &Report::new(&title, &mut trace, &model));
    }
    let (program, plan) = args.run.load()?;
    let Costs { name, model } = costs(&plan.graph, &program)?;
    let planner = args.run.planner(&program);
    let mut report = Report::record(&title, &planner, &plan, &model);
    let settings = [
        ("command", Some(command_line())),
        ("cost", Some(name.into())),
        ("program", program.text().map(Into::into)),
    ];
    for (name, value) in settings.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        report = report.with_setting(name, value.trim_end());
    }
    if report.error().is_none() && args.run.cuts_short(&program, &plan) {
        report = report.stopped();
    } else if report.error().is_none() && !args.no_search {
        report =
            report.with_search(&Search::new(&program).with_cost(model).run(planner.run(plan)?));
    }
    write(args, &report)
}

fn trace_of(mut logged: Logged) -> hepegg::Result<Trace> {
    let firings = std::iter::from_fn(|| logged.next().transpose()).take(MAX_LOGGED + 1);
    let firings: Vec<_> = firings.collect::<Result<_, _>>()?;
    if firings.len() > MAX_LOGGED {
        warn(format!("the page has the first {MAX_LOGGED} firings; `--only RULE` chooses others"));
    }
    let mut trace = logged.auditor.trace(firings.iter().take(MAX_LOGGED))?;
    trace.error = trace.error.or(logged.error());
    Ok(trace)
}

fn write(args: &Args, report: &Report) -> Done {
    match &args.output {
        Some(path) => save(path, &report.to_html())?,
        None => print(&report.to_html())?,
    }
    report.error().map_or(Ok(Status::Done), |error| Err(error.clone().into()))
}

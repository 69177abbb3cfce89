//! `hepegg report`

use std::path::PathBuf;

use hepegg::diagnose::{Report, Trace};
use hepegg::saturate::Search;

use super::logged::{LogArgs, Logged};
use super::run::RunArgs;
use crate::cost::CostArgs;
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

pub fn run(args: &Args) -> Done {
    let model = args.cost.model(&args.run.plan.schema);
    let file = args.run.plan.plan.file_name().filter(|&name| name != "-");
    let title = file.map_or("a query".into(), |name| name.to_string_lossy());
    if let Some(logged) = args.log.open(&args.run)? {
        let mut trace = trace_of(logged)?;
        return write(args, &Report::new(&title, &mut trace, &model), trace);
    }
    let (program, plan) = args.run.load()?;
    let planner = args.run.planner(&program);
    let mut trace = Trace::record(&planner, plan.clone());
    let mut report = Report::new(&title, &mut trace, &model);
    if trace.error.is_none() && !args.no_search {
        report =
            report.with_search(&Search::new(&program).with_cost(model).run(planner.run(plan)?));
    }
    write(args, &report, trace)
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

fn write(args: &Args, report: &Report, trace: Trace) -> Done {
    match &args.output {
        Some(path) => save(path, &report.to_html())?,
        None => print(&report.to_html())?,
    }
    trace.error.map_or(Ok(Status::Done), |error| Err(error.into()))
}

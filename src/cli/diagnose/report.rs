//! `hepegg report`

use std::path::PathBuf;

use hepegg::diagnose::{Report, Trace};
use hepegg::saturate::Search;

use super::run::RunArgs;
use crate::cost::CostArgs;
use crate::output::{Done, Status, print, save};

/// Write a web page on which to step through the firings, and to see what saturation finds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hepegg report query.sql --schema schema.sql -o report.html")]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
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
    let (program, plan) = args.run.load()?;
    let (planner, model) = (args.run.planner(&program), args.cost.model(&args.run.plan.schema));
    let mut trace = Trace::record(&planner, plan.clone());
    let file = args.run.plan.plan.file_name().filter(|&name| name != "-");
    let title = file.map_or("a query".into(), |name| name.to_string_lossy());
    let mut report = Report::new(&title, &mut trace, &model);
    if trace.error.is_none() && !args.no_search {
        report =
            report.with_search(&Search::new(&program).with_cost(model).run(planner.run(plan)?));
    }
    match &args.output {
        Some(path) => save(path, &report.to_html())?,
        None => print(&report.to_html())?,
    }
    trace.error.map_or(Ok(Status::Done), |error| Err(error.into()))
}

//! The commands that explain a program. `run`, `steps` and `workload` serve them all.

mod lint;
mod logged;
mod report;
mod run;
mod steps;
mod trace;
mod tune;
mod vary;
mod why;
mod workload;

pub use steps::report_loop;

use crate::output::Done;

#[derive(clap::Subcommand)]
pub enum Command {
    Trace(trace::Args),
    Why(why::Args),
    Report(report::Args),
    Lint(lint::Args),
    Vary(vary::Args),
    Tune(tune::Args),
}

impl Command {
    pub fn run(&self) -> Done {
        match self {
            Self::Trace(args) => trace::run(args),
            Self::Why(args) => why::run(args),
            Self::Report(args) => report::run(args),
            Self::Lint(args) => lint::run(args),
            Self::Vary(args) => vary::run(args),
            Self::Tune(args) => tune::run(args),
        }
    }
}

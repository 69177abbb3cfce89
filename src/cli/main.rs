//! The `hepegg` command. Each subcommand has a file; `input` and `output` serve them all.

mod audit;
mod batch;
mod calcite;
mod check;
mod compare;
mod completions;
mod convert;
mod cost;
mod diagnose;
mod dialects;
mod diff;
mod explain;
mod findings;
mod folder;
mod input;
mod java;
mod log;
mod operators;
mod optimize;
mod output;
mod pipeline;
mod rules;
mod table;
mod validate;
mod verdict;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::{CommandFactory, Parser, Subcommand};

use output::Failure;

// egg makes two small vectors for each node, so allocation is a good part of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Apache Calcite's HepPlanner, modelled exactly on an e-graph.
#[derive(Parser)]
#[command(name = "hepegg", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "Examples:
  hepegg optimize --query \"SELECT ename FROM emp JOIN dept USING (deptno) WHERE sal > 1000\"
  hepegg optimize plan.txt --schema schema.sql --program my.hep --to sql
  hepegg help optimize

Exit status: 0 done; 1 a finding, such as a program that does not end; 2 bad input or usage;
3 could not decide.";

#[derive(Subcommand)]
enum Command {
    Optimize(optimize::Args),
    Convert(convert::Args),
    Explain(explain::Args),
    Batch(batch::Args),
    #[command(flatten)]
    Diagnose(diagnose::Command),
    Compare(compare::Args),
    Check(check::Args),
    Validate(validate::Args),
    Audit(audit::Args),
    Diff(diff::Args),
    Calcite(calcite::Args),
    Rules(rules::Args),
    Completions(completions::Args),
}

/// The command line. In the Python package, it is not that of the process.
static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

#[allow(dead_code, reason = "the Python package builds this file as a library")]
fn main() -> ExitCode {
    run(std::env::args_os().collect()).into()
}

/// Runs the command, once in a process, and gives its exit status. `arguments` start with its name.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let done = match Cli::parse_from(ARGUMENTS.get_or_init(|| arguments)).command {
        Command::Optimize(args) => optimize::run(&args),
        Command::Convert(args) => convert::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Batch(args) => batch::run(&args),
        Command::Diagnose(command) => command.run(),
        Command::Compare(args) => compare::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Validate(args) => validate::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Calcite(args) => calcite::run(&args),
        Command::Rules(args) => rules::run(&args),
        Command::Completions(args) => completions::run(&args, Cli::command()),
    };
    done.unwrap_or_else(Failure::report) as u8
}

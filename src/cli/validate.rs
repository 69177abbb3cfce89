//! `hepegg validate`

use std::path::{Path, PathBuf};

use hepegg::program::Program;
use hepegg::rule::SharedRule;
use hepegg::validate::Checker;
use hepegg::{Result, rules};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use crate::input::{SchemaArgs, bad_input, load_program};
use crate::output::Done;
use crate::output::{Status, print, warn};
use crate::verdict::{self, SeedArgs};

/// Fire rules on generated plans, and look for a small database on which a firing is wrong
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hepegg validate my-rules.hep\n  \
                        hepegg validate FILTER_INTO_JOIN\n  hepegg validate --stock")]
pub struct Args {
    /// Files of rules, built-in programs, or stock rules by name
    #[arg(required_unless_present = "stock")]
    rules: Vec<PathBuf>,
    /// Validate every stock rule
    #[arg(long)]
    stock: bool,
    #[command(flatten)]
    schema: SchemaArgs,
    #[command(flatten)]
    seed: SeedArgs,
    /// The number of different plans that each rule should fire on [default: 500]
    #[arg(long, value_name = "PLANS", value_parser = clap::value_parser!(u32).range(1..))]
    firings: Option<u32>,
    /// The number of databases to generate for each firing [default: 40]
    #[arg(long, value_name = "DATABASES")]
    budget: Option<usize>,
    /// Print one JSON object for each rule
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Done {
    let catalog = args.schema.load()?;
    let dialect = args.schema.dialects.output(&catalog);
    let mut checker = verdict::checker(&args.seed, args.budget, dialect);
    if let Some(firings) = args.firings {
        checker = checker.firings(firings as usize);
    }
    if !catalog.tables.is_empty() {
        checker = checker.catalog(catalog);
    }
    let stock = rules::all().iter().filter(|_| args.stock);
    let mut jobs: Vec<_> = stock.map(|rule| (checker.clone(), rule.clone())).collect();
    for path in &args.rules {
        jobs.extend(jobs_of(path, &checker)?);
    }
    let mut status = Status::Done;
    for batch in jobs.chunks(4 * rayon::current_num_threads()) {
        let reports: Vec<_> =
            batch.par_iter().map(|(checker, rule)| checker.rule(&**rule)).collect();
        for ((_, rule), report) in batch.iter().zip(reports) {
            let name = rule.spec().name();
            status = verdict::worse(status, verdict::status(&report));
            print(&match args.json {
                true => format!("{}\n", verdict::to_json(json!({"rule": name}), &report)),
                false => format!(
                    "{name}: {report}{}",
                    if report.witness().is_some() { "\n" } else { "" }
                ),
            })?;
        }
    }
    Ok(status)
}

fn jobs_of(path: &Path, checker: &Checker) -> Result<Vec<(Checker, SharedRule)>> {
    let name = path.to_string_lossy();
    let is_program =
        path.exists() || name == "-" || Program::built_in_names().any(|own| own == name);
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "_.:".contains(c))
        && name.starts_with(char::is_uppercase);
    match rules::find(&name) {
        Ok(rule) if !is_program => return Ok(vec![(checker.clone(), rule)]),
        Err(error) if !is_program && is_name && !name.ends_with(".hep") => return Err(error),
        _ => {}
    }
    let program = load_program(path)?;
    program
        .externs()
        .iter()
        .for_each(|name| warn(format!("{name} exists only in Java, and is not checked")));
    let rules = program.defined_rules().iter().cloned().chain(program.rules());
    let rules = rules.unique_by(|rule| rule.spec().name().to_owned());
    let jobs = rules.map(|rule| (checker.clone().like(&program), rule)).collect_vec();
    if jobs.is_empty() { Err(bad_input(format!("{name} has no rules"))) } else { Ok(jobs) }
}

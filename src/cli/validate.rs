//! `hepegg validate`

use std::path::{Path, PathBuf};

use hepegg::calcite::{Driver, JavaRules};
use hepegg::format::read_schema;
use hepegg::program::Program;
use hepegg::rule::SharedRule;
use hepegg::validate::Checker;
use hepegg::{Result, generate, rules};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use crate::input::{SchemaArgs, bad_input};
use crate::java::JavaArgs;
use crate::operators::OperatorArgs;
use crate::output::Done;
use crate::output::{Status, print, warn};
use crate::verdict::{self, SeedArgs};

/// Fire rules on generated plans, and look for a small database on which a firing is wrong
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hepegg validate my-rules.hep\n  \
                        hepegg validate FILTER_INTO_JOIN\n  hepegg validate --stock\n  \
                        hepegg validate com.acme.Rules.PUSH --class-path target/classes")]
pub struct Args {
    /// Files of rules, built-in programs, stock rules by name, or Java rules by class or constant
    #[arg(required_unless_present = "stock")]
    rules: Vec<PathBuf>,
    /// Validate every stock rule
    #[arg(long)]
    stock: bool,
    #[command(flatten)]
    schema: SchemaArgs,
    #[command(flatten)]
    operators: OperatorArgs,
    #[command(flatten)]
    java: JavaArgs,
    /// Ask the process that started this one to run `extern` rules, as the Java library does
    #[arg(long, hide = true, conflicts_with = "class_path")]
    hosted: bool,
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
    let ((schema, catalog), declared) = (args.schema.load_with_text()?, args.operators.load()?);
    let dialect = args.schema.dialects.output(&catalog);
    let mut checker = verdict::checker(&args.seed, args.budget, dialect);
    if let Some(firings) = args.firings {
        checker = checker.firings(firings as usize);
    }
    let schema = if catalog.tables.is_empty() { generate::SCHEMA } else { schema.text() };
    let driver = args.java.class_path.as_ref().map(|_| args.java.start()).transpose()?;
    let driver = driver.or_else(|| args.hosted.then(Driver::host));
    let java = driver.map(|driver| JavaRules::new(driver, schema));
    if !catalog.tables.is_empty() {
        checker = checker.catalog(catalog);
    } else if java.is_some() {
        // With no catalog the generator makes up tables, which Java would not know.
        checker = checker.catalog(read_schema(schema)?);
    }
    let checker = checker.like(&declared);
    let stock = rules::all().iter().filter(|_| args.stock);
    let mut jobs: Vec<_> = stock.map(|rule| (checker.clone(), rule.clone())).collect();
    for path in &args.rules {
        jobs.extend(jobs_of(path, &checker, &args.operators, java.as_ref())?);
    }
    let mut status = Status::Done;
    for batch in jobs.chunks(4 * rayon::current_num_threads()) {
        let reports: Vec<_> =
            batch.par_iter().map(|(checker, rule)| checker.rule(&**rule)).collect();
        for ((_, rule), mut report) in batch.iter().zip(reports) {
            let name = rule.spec().name();
            if let Some((count, first)) = java.as_ref().and_then(|java| java.failures_of(name)) {
                report.notes.push(format!(
                    "{count} of the plans gave no firing to check; at first, {first}"
                ));
            }
            status = verdict::worse(status, verdict::status(&report));
            print(&match args.json {
                true => format!("{}\n", {
                    let mut object = verdict::to_json(json!({"rule": name}), &report);
                    if args.hosted {
                        let rule = rule.spec().description();
                        (object["rule"], object["text"]) =
                            (rule.into(), format!("{rule}: {report}").into());
                    }
                    object
                }),
                false => format!(
                    "{name}: {report}{}",
                    if report.witness().is_some() { "\n" } else { "" }
                ),
            })?;
        }
    }
    Ok(status)
}

fn jobs_of(
    path: &Path,
    checker: &Checker,
    operators: &OperatorArgs,
    java: Option<&JavaRules>,
) -> Result<Vec<(Checker, SharedRule)>> {
    let name = path.to_string_lossy();
    let is_program =
        path.exists() || name == "-" || Program::built_in_names().any(|own| own == name);
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "_.:".contains(c))
        && name.starts_with(char::is_uppercase);
    let stock = rules::find(&name);
    let in_java = java.filter(|_| !is_program && stock.is_err()).map(|java| java.named(&name));
    let program = match (stock, in_java.transpose()?.flatten()) {
        (_, Some(program)) => program,
        (Ok(rule), _) if !is_program => return Ok(vec![(checker.clone(), rule)]),
        (Err(error), _) if !is_program && is_name && !name.ends_with(".hep") => return Err(error),
        (Err(_), _) if !is_program && java.is_some() && !name.ends_with(".hep") => {
            return Err(bad_input(format!(
                "{name} is neither a file nor a rule on the class path"
            )));
        }
        _ => {
            let program = operators.before(path)?;
            java.map_or(Ok(program.clone()), |java| java.bind(&program))?
        }
    };
    let skipped = |name| {
        warn(format!(
            "{name} exists only in Java, and is not checked without its class on `--class-path`"
        ))
    };
    program.externs().into_iter().for_each(skipped);
    let rules = program.defined_rules().iter().cloned().chain(program.rules());
    let rules = rules.unique_by(|rule| rule.spec().name().to_owned());
    let jobs = rules.map(|rule| (checker.clone().like(&program), rule)).collect_vec();
    if jobs.is_empty() { Err(bad_input(format!("{name} has no rules"))) } else { Ok(jobs) }
}

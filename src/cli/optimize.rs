//! `hepegg optimize`

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use hepegg::Plan;
use hepegg::diagnose::{self, Ending};
use hepegg::program::Program;

use crate::diagnose::report_loop;
use crate::folder;
use crate::input::{BudgetArgs, PlanArgs, ProgramArgs, bad_input, load, reader};
use crate::output::Done;
use crate::output::{Failure, FormArgs, Status, note, print, protect, save, warn};
use crate::verdict::{self, SeedArgs};

/// Run a Hep program on a plan, and print the plan that Calcite's HepPlanner would give
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hepegg optimize -q \"SELECT ename FROM emp, dept WHERE loc = 'Ghent'\" --to sql\n  hepegg optimize plan.txt --schema schema.sql --program my.hep\n  hepegg optimize queries --schema schema.sql --output plans"
)]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    budget: BudgetArgs,
    #[command(flatten)]
    form: FormArgs,
    /// Test each firing on generated data, and name the first wrong one on standard error
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    seed: SeedArgs,
    /// With a folder as PLAN, write each result into this folder, under the name of its query
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Done {
    let program = args.program.load()?;
    if args.plan.plan.is_dir() {
        return optimize_folder(args, &program);
    } else if args.output.is_some() {
        let error = bad_input("`--output` is for a folder of queries");
        return Err(error.with_help("redirect the plan of one query with `>`").into());
    }
    optimize(args, &program, args.plan.load(&program)?, |text| Ok(print(text)?))
}

/// A bad query fails alone, and counts as a finding.
fn optimize_folder(args: &Args, program: &Program) -> Done {
    let reader = reader(args.plan.schema.load()?, program);
    let (queries, mut status) = (folder::by_name(&args.plan.plan)?, Status::Done);
    queries.values().for_each(|path| _ = protect(path));
    if let Some(folder) = &args.output {
        let unwritable = |error| bad_input(format!("cannot write {}: {error}", folder.display()));
        fs::create_dir_all(folder).map_err(unwritable)?;
    }
    for (name, path) in queries {
        let give = |text: &str| match &args.output {
            Some(folder) => {
                Ok(save(&folder.join(format!("{name}.{}", args.form.extension())), text)?)
            }
            None => Ok(print(&format!("-- {name}\n{text}\n"))?),
        };
        if args.check {
            write!(io::stderr(), "{name}: ")?;
        }
        let done = load(&path)
            .and_then(|query| reader.read(query))
            .map_err(Failure::from)
            .and_then(|plan| {
                plan.warnings.iter().for_each(|warning| warn(format!("{name}: {warning}")));
                optimize(args, program, plan, give)
            });
        let own = match done {
            Err(failure @ Failure::Output(_)) => return Err(failure),
            done => done.unwrap_or_else(|failure| {
                failure.report();
                Status::Finding
            }),
        };
        if own == Status::Finding && !args.check {
            warn(format!("{} has no result", path.display()));
        }
        status = verdict::worse(status, own);
    }
    Ok(status)
}

fn optimize(
    args: &Args,
    program: &Program,
    plan: Plan,
    give: impl Fn(&str) -> Result<(), Failure>,
) -> Done {
    let (planner, dialects) = (args.budget.planner(program), args.plan.schema.dialects);
    if !args.check {
        return match diagnose::run(&planner, plan)? {
            Ending::Done(outcome) => {
                outcome.departures.iter().for_each(note);
                give(&args.form.render(&outcome.plan, dialects)?).map(|()| Status::Done)
            }
            Ending::Endless(error, example) => Ok(report_loop(error, &example)),
        };
    }
    let witness_dialect = dialects.output(plan.graph.catalog());
    let mut observer = verdict::checker(&args.seed, None, witness_dialect).observer();
    let outcome = planner.run_observed(plan, &mut observer);
    let report = observer.finish();
    // A wrong firing may be why the run went on to fail.
    if outcome.is_ok() || report.witness().is_some() {
        write!(io::stderr(), "{report}")?;
    }
    let outcome = outcome?;
    outcome.departures.iter().for_each(note);
    give(&args.form.render(&outcome.plan, dialects)?)?;
    Ok(verdict::status(&report))
}

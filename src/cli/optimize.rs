//! `hepegg optimize`

use std::io::{self, Write};

use hepegg::diagnose::{self, Ending};

use crate::diagnose::report_loop;
use crate::input::{BudgetArgs, PlanArgs, ProgramArgs};
use crate::output::Done;
use crate::output::{FormArgs, Status, print};
use crate::verdict::{self, SeedArgs};

/// Run a Hep program on a plan, and print the plan that Calcite's HepPlanner would give
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hepegg optimize -q \"SELECT ename FROM emp, dept WHERE loc = 'Ghent'\" --to sql\n  hepegg optimize plan.txt --schema schema.sql --program my.hep"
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
}

pub fn run(args: &Args) -> Done {
    let program = args.program.load()?;
    let (planner, plan) = (args.budget.planner(&program), args.plan.load(&program)?);
    let dialects = args.plan.schema.dialects;
    if !args.check {
        return match diagnose::run(&planner, plan)? {
            Ending::Done(outcome) => {
                Ok(print(&args.form.render(&outcome.plan, dialects)?).map(|()| Status::Done)?)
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
    print(&args.form.render(&outcome?.plan, dialects)?)?;
    Ok(verdict::status(&report))
}

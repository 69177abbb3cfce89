//! `hepegg optimize`

use crate::Done;
use crate::input::{BudgetArgs, PlanArgs, ProgramArgs};
use crate::output::{FormArgs, Status, print};

/// Run a Hep program on a plan, and print the plan that Calcite's HepPlanner would give
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hepegg optimize plan.txt --schema schema.sql --program my.hep")]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    budget: BudgetArgs,
    #[command(flatten)]
    form: FormArgs,
}

pub fn run(args: &Args) -> Done {
    let program = args.program.load()?;
    let outcome = args.budget.planner(&program).run(args.plan.load(&program)?)?;
    print(&args.form.render(&outcome.plan)?)?;
    Ok(Status::Done)
}

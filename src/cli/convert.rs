//! `hepegg convert`

use std::path::PathBuf;

use crate::input::{PlanArgs, load_program};
use crate::output::{Done, FormArgs, Status, print};

const EXAMPLES: &str = "Examples:
  hepegg convert query.sql --schema schema.sql
  hepegg convert plan.txt --schema schema.sql --to sql --dialect postgres
  hepegg convert pasted.log --program hive-operators --to json";

/// Print a plan in another form
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    /// A program whose operator declarations and settings the plan needs; it is not run
    #[arg(short, long, value_name = "PROGRAM")]
    program: Option<PathBuf>,
    #[command(flatten)]
    form: FormArgs,
}

pub fn run(args: &Args) -> Done {
    let program = args.program.as_deref().map(load_program).transpose()?.unwrap_or_default();
    print(&args.form.render(&args.plan.load(&program)?, args.plan.schema.dialects)?)?;
    Ok(Status::Done)
}

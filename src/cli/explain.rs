//! `hepegg explain`

use std::path::PathBuf;

use hepegg::step::{Stepper, explanation};
use serde_json::json;

use crate::cost::CostArgs;
use crate::input::{BudgetArgs, PlanArgs, load_program, reader};
use crate::output::{Done, Status, print};

const EXAMPLES: &str = "Examples:
  hepegg explain query.sql --schema schema.sql --stats statistics.csv
  hepegg explain query.sql --schema schema.sql --program standard --json";

/// Print a plan with each operator's estimated rows, cost and keys
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    /// A program to run on the plan first
    #[arg(short, long, value_name = "PROGRAM")]
    program: Option<PathBuf>,
    #[command(flatten)]
    budget: BudgetArgs,
    #[command(flatten)]
    cost: CostArgs,
    /// Print one JSON object, which also has each operator's place, names and types
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Done {
    let program = args.program.as_deref().map(load_program).transpose()?.unwrap_or_default();
    let mut plan = args.plan.load(&program)?;
    let costs =
        args.cost.load(&args.plan.schema, &reader(plan.graph.catalog().clone(), &program))?;
    if args.program.is_some() {
        plan = args.budget.planner(&program).run(plan)?.plan;
    }
    let mut stepper = Stepper::new(plan, []).with_cost(costs.model);
    let operators = stepper.operators(stepper.start())?;
    print(&if args.json {
        let cost = stepper.cost(stepper.start());
        format!("{}\n", json!({"cost": cost, "cost_model": costs.name, "operators": operators}))
    } else {
        explanation(&operators)
    })?;
    Ok(Status::Done)
}

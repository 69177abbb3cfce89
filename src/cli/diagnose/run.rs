//! The options that say which run is to be explained.

use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::{Plan, Result};

use crate::input::{BudgetArgs, PlanArgs, ProgramArgs, bad_input};

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub plan: PlanArgs,
    #[command(flatten)]
    pub program: ProgramArgs,
    #[command(flatten)]
    budget: BudgetArgs,
    /// End the run after this many firings
    #[arg(long, value_name = "FIRINGS")]
    pub stop_after: Option<usize>,
    /// Leave this rule out of the program; may repeat
    #[arg(long, value_name = "RULE")]
    pub without: Vec<String>,
}

impl RunArgs {
    pub fn load(&self) -> Result<(Program, Plan)> {
        let program = self.reduced(self.program.load()?)?;
        let plan = self.plan.load(&program)?;
        Ok((program, plan))
    }

    /// The program without the rules that are to be left out.
    pub fn reduced(&self, mut program: Program) -> Result<Program> {
        let had = program.rules();
        for name in &self.without {
            let rule = program.find_rule(name)?;
            if !had.iter().any(|own| own.spec().name() == rule.spec().name()) {
                return Err(bad_input(format!("the program does not have {rule:?} to leave out")));
            }
            program = program.without(&rule);
        }
        Ok(program)
    }

    /// Whether `--stop-after` ends the run on `plan` before its last firing.
    pub fn cuts_short(&self, program: &Program, plan: &Plan) -> bool {
        self.stop_after.is_some_and(|most| {
            let further = self.planner(program).stop_after(most.saturating_add(1));
            further.run(plan.clone()).map_or(true, |outcome| outcome.firings.len() > most)
        })
    }

    pub fn planner<'p>(&self, program: &'p Program) -> HepPlanner<'p> {
        self.budget.planner(program).stop_after(self.stop_after.unwrap_or(usize::MAX))
    }
}

//! Programs and the rules that they define. One that is read is run on a small plan.
#![no_main]

use hepegg::{Result, hep::HepPlanner, program::Program};
use hepegg_fuzz::SHOP;

const PLAN: &str = "\
LogicalSort(sort0=[$0], dir0=[ASC], fetch=[2])
  LogicalAggregate(group=[{0}], n=[COUNT()])
    LogicalProject(id=[$0])
      LogicalFilter(condition=[AND(>($0, 1), IS NULL($3))])
        LogicalJoin(condition=[=($0, $2)], joinType=[left])
          LogicalUnion(all=[true])
            LogicalTableScan(table=[[coupons]])
            LogicalValues(tuples=[[]])
          LogicalTableScan(table=[[refunds]])
";

fn run(text: &str) -> Result<String> {
    let program = Program::parse(text)?;
    let plan = SHOP.clone().settings(program.settings().clone()).read(PLAN)?;
    HepPlanner::new(&program).with_budget(20).run(plan)?.plan.to_text()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = run(text).map_err(|error| error.to_string());
});

//! A rule written in Rust, run from program text beside a stock rule.

use hepegg::builder::Builder;
use hepegg::format::{Reader, read_schema};
use hepegg::hep::HepPlanner;
use hepegg::metadata::Metadata;
use hepegg::plan::{Aggregate, Graph, Kind, Rel};
use hepegg::program::ProgramReader;
use hepegg::rule::{Call, Operand, RuleSpec};

const PLAN: &str = "\
LogicalAggregate(group=[{0, 1}])
  LogicalFilter(condition=[=($2, 'Ghent')])
    LogicalTableScan(table=[[customers]])
";

/// DISTINCT over columns that hold a key is a projection.
fn distinct_on_key(graph: &mut Graph, call: &mut Call) -> Option<Rel> {
    let aggregate: Aggregate = graph.get(call[0])?;
    let input = graph.input(call[0]);
    let is_distinct =
        aggregate.calls.is_empty() && aggregate.is_simple() && !aggregate.group.is_empty();
    call.require(is_distinct, "it only removes duplicates")?;
    call.require(graph.columns_unique(input, &aggregate.group), "its columns hold a key")?;
    Some(Builder::on(graph, input).select(aggregate.group.iter()).build())
}

fn main() -> hepegg::Result<()> {
    let rule =
        RuleSpec::new("DISTINCT_ON_KEY", Operand::kind(Kind::Aggregate)).with(distinct_on_key);
    let program = ProgramReader::new().rule(rule).read("rules DISTINCT_ON_KEY PROJECT_REMOVE")?;
    let plan = Reader::new().catalog(read_schema(include_str!("shop.sql"))?).read(PLAN)?;

    let text = HepPlanner::new(&program).run(plan)?.plan.to_text()?;
    assert!(text.starts_with("LogicalProject(id=[$0], name=[$1])"));
    print!("{text}");
    Ok(())
}

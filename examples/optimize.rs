//! Optimizes a plan that Calcite printed, with a program put together as in Calcite.

use hepegg::format::{Reader, read_schema};
use hepegg::hep::HepPlanner;
use hepegg::program::{MatchOrder, Program};
use hepegg::rules;

fn main() -> hepegg::Result<()> {
    let catalog = read_schema(include_str!("shop.sql"))?;
    let plan = Reader::new().catalog(catalog).read(include_str!("plan.txt"))?;
    let program = Program::builder()
        .add_rule_instance(rules::find("FILTER_INTO_JOIN")?)
        .add_match_order(MatchOrder::TopDown)
        .add_rule_collection([
            rules::find("PROJECT_JOIN_TRANSPOSE")?,
            rules::find("PROJECT_MERGE")?,
        ])
        .build()?;

    let outcome = HepPlanner::new(&program).run(plan)?;
    for firing in &outcome.firings {
        println!("fired {}", firing.rule.spec().name());
    }
    print!("{}", outcome.plan.to_text()?);

    // The e-graph has kept every plan on the way. Closing it makes them one class.
    let closed = outcome.close();
    let egraph = closed.egraph();
    assert_eq!(egraph.find(closed.input), egraph.find(closed.result));
    println!(
        "{} e-nodes in {} classes",
        egraph.total_number_of_nodes(),
        egraph.number_of_classes()
    );
    Ok(())
}

//! Finds a better order of joins than Hep's, and the steps that lead to it.

use hepegg::format::{Reader, read_schema};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::saturate::{Search, StatisticsCost};

const SCHEMA: &str = "
    CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR) WITH (row_count = 1000);
    CREATE TABLE products (id INT PRIMARY KEY, title VARCHAR) WITH (row_count = 200);
    CREATE TABLE orders (customer INT, product INT) WITH (row_count = 20000)";

const QUERY: &str = "
    SELECT name FROM customers, products, orders
    WHERE customer = customers.id AND product = products.id AND title = 'Kite'";

fn main() -> hepegg::Result<()> {
    let program = Program::parse(include_str!("join-order.hep"))?;
    let plan = Reader::new().catalog(read_schema(SCHEMA)?).read(QUERY)?;
    let hep = HepPlanner::new(&program).run(plan)?;
    let hep_text = hep.plan.to_text()?;

    let found = Search::new(&program).with_cost(StatisticsCost).run(hep);
    println!("Hep, at a cost of {:.0}:\n{hep_text}", found.hep_cost);
    println!("Saturation ({}), at {:.0}:\n{}", found.stop, found.cost, found.plan.to_text()?);
    for step in found.steps() {
        println!("{step}");
    }
    Ok(())
}

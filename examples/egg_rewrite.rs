//! A `rewrite!` of your own beside stock rules, in egg's `Runner`, with your own cost function.

use hepegg::egg::{CostFunction, Extractor, Id, Language, rewrite};
use hepegg::format::{Dialect, Reader, read_schema, to_sql};
use hepegg::plan::Kind;
use hepegg::program::Program;
use hepegg::terms::{self, EGraph, Runner, Term};

const SCHEMA: &str = "
    CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR) WITH (row_count = 1000);
    CREATE TABLE orders (customer INT, total INT) WITH (row_count = 20000)";

const QUERY: &str = "
    SELECT name FROM customers, orders
    WHERE (customer = id AND total > 900) OR (customer = id AND total < 0)";

/// Each operator costs the rows that it reads; a join reads every pair.
struct RowsRead<'a>(&'a EGraph);

impl CostFunction<Term> for RowsRead<'_> {
    type Cost = f64;

    fn cost<C: FnMut(Id) -> f64>(&mut self, node: &Term, mut cost_of: C) -> f64 {
        let rows = node.inputs().iter().filter_map(|&input| terms::row_count(self.0, input));
        let own: f64 = if node.kind() == Some(Kind::Join) { rows.product() } else { rows.sum() };
        node.fold(1.0 + own, |sum, child| sum + cost_of(child))
    }
}

fn main() -> hepegg::Result<()> {
    let plan = Reader::new().catalog(read_schema(SCHEMA)?).read(QUERY)?;
    let (context, start) = terms::from_plan(&plan);
    println!("{}\n", start.pretty(80));

    let mut rewrites = terms::rewrites(&Program::parse("register FILTER_INTO_JOIN")?);
    rewrites.push(rewrite!("factor";
        "(filter (or (and ?p ?a) (and ?p ?b)) ?input)" => "(filter (and ?p (or ?a ?b)) ?input)"));
    let runner = Runner::new(context).with_expr(&start).run(&rewrites);

    let (egraph, root) = (&runner.egraph, runner.roots[0]);
    let (cost, best) = Extractor::new(egraph, RowsRead(egraph)).find_best(root);
    let best = egraph.analysis.to_plan(&best)?;
    println!("At a cost of {cost:.0}:\n{}", best.to_text()?);
    println!("{}", to_sql(&best, Dialect::Standard)?);
    println!("{}", egraph.dot());
    assert!(best.to_text()?.contains("LogicalJoin(condition=[=($2, $0)]"));
    Ok(())
}

//! The `statistics` estimates and costs, and row counts from outside.

use hepegg::format::{Dialect, Reader, read_schema, read_statistics, to_sql};
use hepegg::hep::HepPlanner;
use hepegg::plan::{Graph, Kind, Rel};
use hepegg::program::Program;
use hepegg::saturate::{Cardinalities, CostModel, Search, StatisticsCost};

const SCHEMA: &str = "
    CREATE TABLE days (id INT NOT NULL PRIMARY KEY, y INT NOT NULL, m INT NOT NULL);
    CREATE TABLE stock (item INT NOT NULL, shop INT NOT NULL, PRIMARY KEY (item, shop));
    CREATE TABLE sales (item INT NOT NULL, shop INT NOT NULL, sold INT NOT NULL,
                        placed DATE NOT NULL, paid VARCHAR(9), note VARCHAR(99), n INT NOT NULL)";
const STATISTICS: &str = "table,column,rows,distinct,nulls,min,max,width,value,count
days,,36000,,,,,,,\ndays,id,,36000,0,1,36000,,,\ndays,y,,100,0,1950,2049,,,\ndays,m,,12,0,1,12,,,
stock,,4000,,,,,,,\nstock,item,,1000,0,,,,,\nstock,shop,,100,0,,,,,
sales,,100000,,,,,,,\nsales,item,,1000,0,1,1000,,,\nsales,shop,,100,0,,,,,
sales,sold,,1800,0,18000,19800,,,\nsales,placed,,1000,0,2000-01-01,2002-09-26,,,
sales,paid,,12,20000,,,,,\nsales,paid,,,,,,,card,60000\nsales,paid,,,,,,,'=cash,10000
sales,note,,,,,,90,,\nsales,n,,10,0,1,10,,,";

fn reader() -> Reader {
    let mut catalog = read_schema(SCHEMA).unwrap();
    read_statistics(STATISTICS, &mut catalog).unwrap();
    assert_eq!(catalog.warnings, [""; 0]);
    Reader::new().catalog(catalog)
}

/// The rows of the query as it is written, which the standard program must not change.
fn rows(model: &dyn CostModel, query: &str) -> f64 {
    let mut plan = reader().read(query).unwrap();
    let rows = model.rows(&mut plan.graph, plan.root).round();
    let program =
        "rule FILTER_REDUCE_EXPRESSIONS\nrule EXPAND_FILTER_DISJUNCTION_GLOBAL\ninclude standard";
    let mut plan = HepPlanner::new(&Program::parse(program).unwrap()).run(plan).unwrap().plan;
    let after = model.rows(&mut plan.graph, plan.root).round();
    assert_eq!(after, rows, "{query}\n{}", plan.to_text().unwrap());
    rows
}

#[test]
fn estimates_follow_the_statistics() {
    for (from, expected) in [
        ("sales WHERE placed < DATE '1900-01-01'", 1),
        ("sales WHERE placed < DATE '2100-01-01'", 100_000),
        ("sales WHERE placed < DATE '2000-01-11'", 1_000),
        ("sales WHERE n >= 3 AND n <= 2 + 2", 20_000),
        ("sales WHERE 8 < n", 20_000),
        ("sales WHERE n = 11", 1),
        ("sales WHERE n IN (1, 2, 3)", 30_000),
        ("sales WHERE paid = 'card'", 60_000),
        ("sales WHERE paid = '=cash'", 10_000),
        ("sales WHERE paid = 'cheque'", 1_000),
        ("sales WHERE paid <> 'card'", 20_000),
        ("sales WHERE paid IS NULL", 20_000),
        // A key of two columns.
        ("sales s, stock k WHERE s.item = k.item AND s.shop = k.shop", 100_000),
        // Sales use five years of the calendar, and every month.
        ("sales, days WHERE sold = id AND y = 2000", 19_999),
        ("sales, days WHERE sold = id AND m = 5", 8_333),
        // The terms that the OR implies must not count again.
        (
            "sales a, sales b WHERE a.item = b.item AND (a.n = 1 AND b.n = 2 OR a.n = 2 AND b.n = 1)",
            199_000,
        ),
        ("(SELECT DISTINCT n, shop FROM sales WHERE n = 5)", 100),
        ("(SELECT DISTINCT n, shop FROM sales WHERE n <= 5)", 500),
    ] {
        let query = format!("SELECT 1 FROM {from}");
        assert_eq!(rows(&StatisticsCost, &query), f64::from(expected), "{from}");
    }
}

#[test]
fn wider_rows_cost_more() {
    let cost = |column| {
        let query =
            format!("SELECT * FROM stock JOIN (SELECT item, {column} FROM sales) USING (item)");
        let mut plan = reader().read(query).unwrap();
        StatisticsCost.plan_cost(&mut plan.graph, plan.root)
    };
    let costs = ["n", "n, shop", "paid", "note"].map(cost);
    assert!(costs.is_sorted_by(|a, b| a < b), "{costs:?}");
}

#[test]
fn a_join_pays_for_the_pairs_that_its_other_terms_drop() {
    let cost = |key| {
        let on = format!("a.{key} = b.{key} AND (a.sold = b.sold + 1 OR a.sold = b.sold - 1)");
        let mut plan =
            reader().read(format!("SELECT * FROM sales a JOIN sales b ON {on}")).unwrap();
        StatisticsCost.plan_cost(&mut plan.graph, plan.root)
    };
    assert!(cost("n") > 10.0 * cost("item"));
}

#[test]
fn a_value_that_does_not_fit_is_left_out_with_a_warning() {
    let mut catalog = read_schema(SCHEMA).unwrap();
    read_statistics("table,column,distinct,min\nsales,placed,7,01/02/2000", &mut catalog).unwrap();
    let known = &catalog.tables[2].column_statistics[3];
    assert_eq!((known.distinct, &known.min), (Some(7.0), &None));
    assert_eq!(catalog.warnings, ["<text> looks wrong: `01/02/2000` in line 2 is no DATE"]);
}

#[test]
fn a_true_count_holds_in_any_order_and_for_no_other_rows() {
    let line = r#"{"rows": 77, "plan": "SELECT COUNT(*) FROM sales a, sales b, days
        WHERE a.item = b.item AND a.sold = id AND a.n BETWEEN 2 AND 4 AND b.n IN (5, 6)"}"#;
    let known = Cardinalities::read(line.replace('\n', ""), &reader()).unwrap();
    let model = StatisticsCost.with_cardinality(known);
    let query = |joined| {
        format!(
            "SELECT y FROM days, sales x, sales z WHERE (x.n = 6 OR x.n = 5) AND id = {joined}.sold
               AND 2 <= z.n AND x.item = z.item AND z.n <= 4"
        )
    };
    assert_eq!(rows(&model, &query("z")), 77.0);
    assert_eq!(rows(&model, &query("x")), rows(&StatisticsCost, &query("x")));
}

#[test]
fn bad_cardinalities_are_placed() {
    let good = r#"{"plan": "SELECT * FROM days", "rows": 1}"#;
    for (line, message) in [
        (r#"{"plan": "SELECT y FROM days", "rows": 2}"#, "an earlier line has given 1"),
        (r#"{"plan": "SELECT y FROM days", "rows": -2}"#, "-2 is not a count"),
        (r#"{"plan": "SELECT z FROM days", "rows": 2}"#, "plan:1:8: unknown column"),
        (r#"{"plan": "SELECT y FROM days"}"#, "missing field `rows`"),
    ] {
        let error = Cardinalities::read(format!("{good}\r\n\r\n{line}"), &reader()).unwrap_err();
        assert!(error.to_string().starts_with(&format!("<text>:3:1: {message}")), "{error}");
    }
}

#[test]
fn row_counts_from_outside_decide_the_search() {
    let program = Program::parse("register JOIN_COMMUTE").unwrap();
    let plan = reader().read("SELECT * FROM sales JOIN days ON sold = id").unwrap();
    let hep = HepPlanner::new(&program).run(plan).unwrap();
    assert!(!Search::new(&program).with_cost(StatisticsCost).run(hep.clone()).beats_hep());
    let few_sales = |graph: &mut Graph, rel: Rel, rows: f64| {
        (graph.kind(rel) == Kind::Scan && rows == 100_000.0).then_some(5.0)
    };
    let model = StatisticsCost.with_cardinality(few_sales);
    assert!(Search::new(&program).with_cost(model).run(hep).beats_hep());
}

#[test]
fn fences_keep_a_filter_beneath_its_join() {
    let query = "SELECT y FROM (SELECT * FROM days WHERE m = 5) JOIN sales ON sold = id";
    let plan = reader().read(query).unwrap();
    let filters_first = |sql: String| sql.find("WHERE") < sql.find("JOIN");
    assert!(!filters_first(to_sql(&plan, Dialect::DuckDb).unwrap()));
    assert!(filters_first(to_sql(&plan.fenced(), Dialect::DuckDb).unwrap()));
}

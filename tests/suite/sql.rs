//! Reading SQL queries.

use hepegg::format::{InputDialect, Reader, read_schema};
use hepegg::{Plan, Result};
use itertools::Itertools;
use serde_json::json;

use crate::case_file::{CaseFile, all_cases, assert_none, tests_dir};
use crate::driver::ask_calcite;

const SHOP: &str = include_str!("../schemas/shop.sql");

fn read(dialect: InputDialect, query: &str) -> Result<Plan> {
    Reader::new().catalog(read_schema(SHOP)?).dialect(dialect).read(query)
}

fn plan_text(dialect: InputDialect, query: &str) -> String {
    read(dialect, query).and_then(|plan| plan.to_text()).unwrap_or_else(|e| panic!("{query}: {e}"))
}

fn plans() -> CaseFile {
    CaseFile::read(tests_dir().join("sql/plans.case"))
}

#[test]
fn every_query_gives_the_plan_that_calcite_made_of_it() {
    // Some rules' cases need measures or a table argument, which only Calcite's SQL has.
    let is_read = |query: &str| !query.contains("AS MEASURE") && !query.contains("(TABLE ");
    let with_rules = all_cases().into_iter().filter(|case| case.get("query").is_some_and(is_read));
    assert_none(plans().cases.into_iter().chain(with_rules).filter_map(|case| {
        let mut reader = Reader::new().catalog(read_schema(case.schema()).unwrap());
        if case.get("program").is_some() {
            reader = reader.settings(case.program().unwrap().settings().clone());
        }
        let found = reader.read(case.text("query")).and_then(|plan| plan.to_text());
        let found = found.unwrap_or_else(|error| error.to_string());
        (found != case.text("before")).then(|| format!("== {}\n{found}", case.name))
    }));
}

/// With `RECORD=1` in the environment, this writes Calcite's plans into the file.
#[test]
#[ignore = "needs Java and the Calcite driver"]
fn calcite_gives_the_recorded_plans_of_queries() {
    let mut file = plans();
    let recorded = file.to_string();
    let queries = file.cases.iter().map(|case| case.text("query"));
    let requests = queries.map(|plan| json!({"schema": SHOP, "plan": plan, "program": ""}));
    let answers = ask_calcite(&requests.collect_vec());
    for (case, answer) in file.cases.iter_mut().zip(answers) {
        case.set("before", answer["before"].as_str().unwrap_or_else(|| panic!("{answer}")));
    }
    match std::env::var_os("RECORD") {
        Some(_) => std::fs::write(&file.path, file.to_string()).unwrap(),
        None => assert_eq!(file.to_string(), recorded),
    }
}

#[test]
fn mistakes_are_pointed_at() {
    let lines = include_str!("../sql/mistakes.txt").lines().filter(|line| !line.is_empty());
    assert_none(lines.tuples().filter_map(|(query, message)| {
        let found = read(InputDialect::Standard, query).err().map(|error| error.to_string());
        (found != Some(format!("<text>:{message}"))).then(|| format!("{query}\n{found:?}"))
    }));
}

#[test]
fn other_spellings_give_the_plan_of_the_standard_one() {
    use InputDialect::{DuckDb, Sqlite, Standard};
    let spellings = [
        (Standard, "/* a */ select `id` -- b\r\nfrom \"orders\";;", "SELECT id FROM orders"),
        (
            Standard,
            "EXPLAIN ANALYZE SELECT id::bigint FROM orders",
            "SELECT CAST(id AS BIGINT) FROM orders",
        ),
        (Standard, "-- a\rSELECT id\rFROM orders\r", "SELECT id FROM orders"),
        (Standard, "SELECT INTERVAL '1 year 2 months'", "SELECT INTERVAL '1-2' YEAR TO MONTH"),
        (
            Standard,
            "SELECT date_trunc('month', shipped) FROM orders",
            "SELECT FLOOR(shipped TO MONTH) FROM orders",
        ),
        (
            Standard,
            "SELECT placed - placed FROM orders",
            "SELECT TIMESTAMPDIFF(DAY, placed, placed) FROM orders",
        ),
        (Standard, "SELECT * EXCLUDE (page) FROM visits", "SELECT customer, seconds FROM visits"),
        (
            Standard,
            "SELECT page, COUNT(*) FROM visits GROUP BY ALL",
            "SELECT page, COUNT(*) FROM visits GROUP BY page",
        ),
        (Standard, "SELECT id FROM orders WHERE id = $1", "SELECT id FROM orders WHERE id = ?"),
        (
            DuckDb,
            "SELECT id + 1 AS k FROM orders WHERE k > 1",
            "SELECT id + 1 AS k FROM orders WHERE id + 1 > 1",
        ),
        (
            DuckDb,
            "FROM visits ORDER BY page DESC",
            "SELECT * FROM visits ORDER BY page DESC NULLS LAST",
        ),
        (
            Sqlite,
            "SELECT [page] FROM visits ORDER BY 1",
            "SELECT page FROM visits ORDER BY 1 NULLS FIRST",
        ),
    ];
    assert_none(spellings.into_iter().filter_map(|(dialect, query, standard)| {
        let found = read(dialect, query).and_then(|plan| plan.to_text());
        let found = found.unwrap_or_else(|error| error.to_string());
        (found != plan_text(Standard, standard)).then(|| format!("{query}\n{found}"))
    }));
}

/// Calcite's own plans for these give other rows than the standard asks for.
#[test]
fn where_calcite_misreads_a_query_it_keeps_its_meaning() {
    let same_meanings = [
        (
            "SELECT a.id FROM coupons a, refunds b RIGHT JOIN visits ON b.id = seconds",
            "SELECT a.id FROM coupons a, (refunds b RIGHT JOIN visits ON b.id = seconds)",
        ),
        (
            "SELECT MAX(id) OVER (w ROWS 1 PRECEDING), RANK() OVER w FROM orders WINDOW w AS (ORDER BY id)",
            "SELECT MAX(id) OVER (ORDER BY id ROWS 1 PRECEDING), RANK() OVER (ORDER BY id) FROM orders",
        ),
    ];
    for (query, plain) in same_meanings {
        assert_eq!(
            plan_text(InputDialect::Standard, query),
            plan_text(InputDialect::Standard, plain)
        );
    }
}

#[test]
fn columns_that_are_only_sorted_by_can_be_dropped() {
    let plan = read(InputDialect::Standard, "SELECT page FROM visits ORDER BY seconds").unwrap();
    assert_eq!((plan.graph.width(plan.root), plan.sort_columns), (2, 1));
    let text = plan.without_sort_columns().to_text().unwrap();
    assert!(text.starts_with("LogicalProject(page=[$0])\n  LogicalSort("), "{text}");
}

#[test]
fn without_a_schema_there_are_sample_tables() {
    let text = Reader::new().read("SELECT dname FROM dept").unwrap().to_text().unwrap();
    assert_eq!(text, "LogicalProject(dname=[$1])\n  LogicalTableScan(table=[[dept]])\n");
    let error = Reader::new().read("SELECT * FROM orders").unwrap_err();
    assert!(error.help().unwrap().contains("--schema"), "{error}");
}

#[test]
fn long_queries_are_read_and_explosive_ones_refused() {
    let terms = (0..20_000).map(|number| format!("id = {number}")).join(" OR ");
    let text = plan_text(InputDialect::Standard, &format!("SELECT id FROM orders WHERE {terms}"));
    assert!(text.contains("=($0, 19998), =($0, 19999))])"));
    let rows = (0..2000).map(|number| format!("SELECT {number}")).join(" UNION ALL ");
    assert!(plan_text(InputDialect::Standard, &rows).ends_with("{ 1998 }, { 1999 }]])\n"));

    let refusal = |query: String| read(InputDialect::Standard, &query).unwrap_err().to_string();
    let nested = |open: &str, close: &str, depth| {
        format!("SELECT {}discount{} FROM orders", open.repeat(depth), close.repeat(depth))
    };
    assert!(refusal(nested("(", ")", 5000)).contains("more than 1000 levels"));
    assert!(refusal(nested("COALESCE(", ", product)", 40)).contains("more than 5000000 parts"));
    let keys = (0..13).map(|number| format!("id + {number}")).join(", ");
    assert!(refusal(format!("SELECT 1 FROM orders GROUP BY CUBE ({keys})")).contains("4096"));
}

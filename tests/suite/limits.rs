//! Very large input is read and written, or refused by name. A test's thread has 2 MB of stack.

use hepegg::Plan;
use hepegg::format::{Dialect, Reader, read_schema, to_json, to_sql};
use hepegg::plan::{Filter, Func, Graph, Project, Rel, SetKind, SetOp};
use itertools::Itertools;

const SHOP: &str = include_str!("../schemas/shop.sql");

fn shop() -> Reader {
    Reader::new().catalog(read_schema(SHOP).unwrap())
}

/// A scan with `step` applied to it so many times.
fn stacked(count: usize, step: impl Fn(&mut Graph, Rel) -> Rel) -> Plan {
    let mut plan = shop().read("LogicalTableScan(table=[[visits]])").unwrap();
    plan.root = (0..count).fold(plan.root, |rel, _| step(&mut plan.graph, rel));
    plan
}

#[test]
fn a_deep_chain_has_json_and_sql_but_no_text() {
    let plan = stacked(20_000, |graph, rel| {
        let column = graph.column_of(rel, 0);
        let condition = graph.call(Func::IsNull, [column]);
        graph.add(Filter::new(condition), &[rel])
    });
    assert!(plan.to_text().unwrap_err().message().contains("over 256 MiB"));
    let json = to_json(&plan).unwrap();
    assert_eq!(to_json(&shop().read(&json).unwrap()).unwrap(), json);
    assert_eq!(to_sql(&plan, Dialect::DuckDb).unwrap().matches("IS NULL").count(), 20_000);
}

#[test]
fn shared_operators_are_written_once_in_json_and_refused_as_text_and_sql() {
    let plan = stacked(40, |graph, rel| graph.add(SetOp::new(SetKind::Union, true), &[rel, rel]));
    assert!(plan.to_text().unwrap_err().message().contains("over 256 MiB"));
    assert!(to_sql(&plan, Dialect::Standard).unwrap_err().message().contains("over 32 MiB"));
    assert_eq!(to_json(&plan).unwrap().matches("relOp").count(), 41);
}

#[test]
fn an_expression_that_doubles_is_refused() {
    let plan = stacked(1, |graph, rel| {
        let doubled =
            (0..60).fold(graph.column_of(rel, 0), |sum, _| graph.call(Func::Add, [sum, sum]));
        graph.add(Project::new([doubled], [graph.name("x")]), &[rel])
    });
    assert!(plan.to_text().unwrap_err().message().contains("over 256 MiB"));
    assert!(to_json(&plan).unwrap_err().message().contains("over 256 MiB"));
    assert!(to_sql(&plan, Dialect::Standard).unwrap_err().message().contains("over 32 MiB"));
}

#[test]
fn deep_expressions_are_read_up_to_the_limit() {
    let nested = |depth| {
        let (open, close) = ("NOT(".repeat(depth), ")".repeat(depth));
        format!(
            "LogicalFilter(condition=[{open}$4{close}])\n  LogicalTableScan(table=[[customers]])\n"
        )
    };
    let plan = shop().read(nested(20_000)).unwrap();
    assert_eq!(shop().read(to_json(&plan).unwrap()).unwrap().to_text().unwrap(), nested(20_000));
    assert!(to_sql(&plan, Dialect::Standard).unwrap_err().message().contains("over 5000 deep"));
    assert!(shop().read(nested(200_000)).unwrap_err().message().contains("over 120000 deep"));
}

fn refusal(text: &str) -> String {
    shop().read(text).map(drop).expect_err("it is refused").message().to_owned()
}

#[test]
fn long_chains_in_a_query_are_read_and_their_mistakes_placed() {
    let sum = format!("seconds{}", " + 1".repeat(20_000));
    let plan = shop().read(format!("SELECT (SELECT MAX({sum}) FROM visits)")).unwrap();
    assert_eq!(plan.to_text().unwrap().matches(", 1)").count(), 20_000);
    let union = (0..5_000).map(|n| format!("SELECT {n} FROM visits")).join(" UNION ALL ");
    let plan = shop().read(&union).unwrap();
    assert_eq!(to_sql(&plan, Dialect::DuckDb).unwrap().matches("UNION ALL").count(), 4_999);

    let (open, close) = ("(".repeat(300), ")".repeat(300));
    for (query, message) in [
        (format!("SELECT {open}{sum} +{close} FROM visits"), "expected an expression"),
        (format!("SELECT 1 FROM visits WHERE {sum}"), "WHERE"),
        (format!("SELECT 1 FROM visits WHERE COUNT(*) > {sum}"), "an aggregate cannot stand"),
        (format!("SELECT 1, 2 UNION ({union})"), "has 1 columns"),
    ] {
        assert!(refusal(&query).contains(message), "{}", refusal(&query));
    }
}

#[test]
fn a_query_may_nest_up_to_the_limit() {
    for (start, open, middle, close) in [
        ("", "SELECT * FROM (", "TABLE visits", ")"),
        ("", "WITH w AS (", "TABLE visits", ") TABLE w"),
        ("SELECT ", "(SELECT ", "1", ")"),
        ("SELECT ", "NOT (", "TRUE", ")"),
        ("SELECT ", "ABS(", "1", ")"),
        ("SELECT ", "CASE WHEN RAND() > 0 THEN ", "1", " END"),
    ] {
        let query = format!("{start}{}{middle}{}", open.repeat(999), close.repeat(999));
        let json = shop().read(&query).and_then(|plan| to_json(&plan));
        assert!(json.is_ok(), "{open}: {}", json.unwrap_err());
    }
}

#[test]
fn a_query_past_a_limit_is_refused() {
    let doubling = (0..40).map(|n| format!("w{} AS (SELECT * FROM w{n} x, w{n} y)", n + 1));
    for (query, message) in [
        (format!("SELECT {}", "(".repeat(2_000)), "more than 1000 levels"),
        (format!("SELECT {}TRUE", "NOT ".repeat(2_000)), "more than 1000 levels"),
        (format!("SELECT 1{}", "+1".repeat(500_001)), "can chain 500000 operators"),
        (
            format!("WITH w0 AS (TABLE visits), {} TABLE w40", { doubling }.join(", ")),
            "100000 columns",
        ),
    ] {
        assert!(refusal(&query).contains(message), "{}", refusal(&query));
    }
}

#[test]
fn types_that_nest_or_double_are_refused() {
    let project = |scalar: String| {
        format!("LogicalProject(x=[{scalar}])\n  LogicalTableScan(table=[[visits]])")
    };
    let steps =
        |item| (0..99).map(move |n| format!("w{} AS (SELECT {item} AS x FROM w{n})", n + 1));
    let query =
        |item| format!("WITH w0 AS (SELECT 1 AS x), {} TABLE w99", steps(item).format(", "));
    for text in [
        project(format!("null:INTEGER{}", " ARRAY".repeat(50_000))),
        project(format!("{}$0{}", "ARRAY(".repeat(20_000), ")".repeat(20_000))),
        query("ARRAY[x]"),
        query("ROW(x, x)"),
    ] {
        assert_eq!(refusal(&text), "a type can have 64 levels and 200000 parts at most");
    }
    let domains = (0..99).map(|n| format!("CREATE DOMAIN d{} AS d{n} ARRAY;", n + 1)).join("\n");
    assert!(read_schema(domains).unwrap_err().message().contains("64 levels"));
}

#[test]
fn joins_that_double_a_row_are_refused() {
    let join = |id: usize| {
        serde_json::json!({
            "id": (id + 1).to_string(), "relOp": "LogicalJoin", "joinType": "inner",
            "condition": {"literal": true, "type": {"type": "BOOLEAN", "nullable": false}},
            "inputs": [id.to_string(), id.to_string()],
        })
    };
    let scan = r#"{"id": "0", "relOp": "LogicalTableScan", "table": ["visits"], "inputs": []}"#;
    let plan = format!(r#"{{"rels": [{scan}, {}]}}"#, (0..40).map(join).format(", "));
    assert_eq!(refusal(&plan), "a row can have 100000 columns at most");
}

#[test]
fn a_query_has_parameters_up_to_the_limit() {
    let query = |number| format!("SELECT * FROM products WHERE id = ${number}");
    assert!(shop().read(query(1_000_000)).unwrap().to_text().unwrap().contains("?999999"));
    assert!(refusal(&query(1_000_001)).contains("1000000 parameters at most"));
}

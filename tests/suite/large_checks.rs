//! Checking large plans and long runs.

use hepegg::Plan;
use hepegg::format::{Reader, read_schema};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::validate::{Checker, Method, Report};
use itertools::Itertools;

fn read(query: &str) -> Plan {
    let schema = read_schema("CREATE TABLE t (k INTEGER, v INTEGER NOT NULL)").unwrap();
    Reader::new().catalog(schema).read(query).unwrap()
}

/// `depth` queries, each of which filters the one inside it.
fn nested(depth: usize) -> String {
    let wrap = |inner, level| format!("SELECT k, v + 1 AS v FROM ({inner}) WHERE k <> {level}");
    (0..depth).fold("TABLE t".into(), wrap)
}

fn checked_run(program: &str, query: &str) -> Report {
    let (program, mut observer) = (Program::parse(program).unwrap(), Checker::new().observer());
    HepPlanner::new(&program).run_observed(read(query), &mut observer).unwrap();
    observer.finish()
}

#[test]
fn a_firing_is_checked_without_the_large_plan_beneath_it() {
    let report = checked_run("rule FILTER_TO_CALC", &nested(60));
    assert_eq!((report.verdict.name(), report.fired), ("proved", Some(60)));
    // Over a table in the place of its input, a proved firing gets 30 databases and not 300.
    assert!(report.databases < 60 * 70, "{}", report.databases);
}

#[test]
fn a_firing_that_needs_its_large_input_is_checked_with_it() {
    let program = "rewrite KNOWN: (filter (= ?x ?x) ?input) => ?input\nrule KNOWN";
    let verdict = |column: &str| {
        let inner = nested(10).replace("k <>", &format!("{column} <>"));
        checked_run(program, &format!("SELECT * FROM ({inner}) WHERE k = k")).verdict.name()
    };
    assert_eq!([verdict("k"), verdict("v")], ["proved", "refuted"]);
}

#[test]
fn wide_rows_get_fewer_databases() {
    let databases = |query: &str| {
        let checker = Checker::new().method(Method::Test).budget(200);
        checker.plans(&read(query), &read(query)).databases
    };
    let wide = |width| {
        let columns = (0..width).map(|number| format!("k AS c{number}")).join(", ");
        format!("SELECT a.c0 FROM (SELECT {columns} FROM t) a, t b, t c, t d")
    };
    assert_eq!(databases(&wide(10)), 200);
    assert!((1..100).contains(&databases(&wide(2_000))));
}

#[test]
fn a_long_chain_of_inequalities_has_the_normal_form_of_its_sarg() {
    let query = |last| {
        let terms = (1..=last).map(|number| format!("k <> {}", 2 * number)).join(" AND ");
        read(&format!("SELECT v FROM t WHERE {terms}"))
    };
    let program = Program::parse("rule FILTER_REDUCE_EXPRESSIONS").unwrap();
    let merged = HepPlanner::new(&program).run(query(100)).unwrap().plan;
    assert!(merged.to_text().unwrap().contains("Sarg"));
    let prover = Checker::new().method(Method::Proof);
    let verdicts = [100, 99].map(|last| prover.plans(&query(last), &merged).verdict.name());
    assert_eq!(verdicts, ["proved", "unsupported"]);
}

#[test]
fn a_long_case_is_proved_within_the_budget() {
    let query = |arms: usize, filter: &str| {
        let arms = (0..arms).map(|number| format!("WHEN k = {number} THEN {number}")).join(" ");
        read(&format!("SELECT c FROM (SELECT CASE {arms} END AS c FROM t {filter}) GROUP BY c"))
    };
    let prover = Checker::new().method(Method::Proof);
    let verdict =
        |arms| prover.plans(&query(3_000, ""), &query(arms, "WHERE v = v")).verdict.name();
    assert_eq!([3_000, 2_999].map(verdict), ["proved", "unsupported"]);
}

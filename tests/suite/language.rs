//! What the rule language can say, and the rules that Calcite lacks.
//!
//! The cases are in `tests/language.txt`. `RECORD=1` writes their results anew.

use std::fs;

use hepegg::format::{Reader, read_schema};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::rule::Rule;
use hepegg::validate::{Checker, Method, Verdict};
use hepegg::{Result, rules};
use itertools::Itertools;
use rayon::prelude::*;

use crate::case_file::{all_cases, assert_none, tests_dir};

const SCHEMA: &str = concat!(
    include_str!("../schemas/shop.sql"),
    "CREATE TABLE stock (shop INTEGER NOT NULL, product INTEGER NOT NULL, amount INTEGER,
       PRIMARY KEY (shop, product));
     CREATE FUNCTION net(price INTEGER) RETURNS INTEGER;
     CREATE FUNCTION gross(price INTEGER) RETURNS INTEGER;"
);

/// The rules that fired and the plan. No database tells that from the query, unless a rule says so.
fn result(program: &str, query: &str) -> Result<String> {
    let program = Program::parse(program)?;
    let plan = Reader::new().catalog(read_schema(SCHEMA)?).read(query)?;
    let outcome = HepPlanner::new(&program).with_budget(50).run(plan.clone())?;
    if outcome.firings.is_empty() {
        return Ok("nothing fires\n".into());
    }
    let report = Checker::new().method(Method::Test).budget(30).plans(&plan, &outcome.plan);
    let fired = outcome.firings.iter().map(|firing| firing.rule.spec().name()).join(", ");
    Ok(format!("{fired}: {}\n{}", report.verdict.name(), outcome.plan.to_text()?))
}

#[test]
fn each_case_gives_its_recorded_result() {
    let path = tests_dir().join("language.txt");
    let old = fs::read_to_string(&path).unwrap();
    let (preamble, cases) = old.split_once("\n== ").unwrap();
    let renewed = |case: &str| {
        let (input, _) = case.split_once("-- result\n").unwrap();
        let (program, query) = input.split_once('\n').unwrap().1.split_once("-- query\n").unwrap();
        let found = result(program, query).unwrap_or_else(|error| format!("error: {error}\n"));
        format!("{input}-- result\n{found}")
    };
    let cases = cases.split("\n== ").collect_vec();
    let new: Vec<_> = cases.par_iter().map(|case| renewed(case)).collect();
    match std::env::var_os("RECORD") {
        Some(_) => fs::write(path, format!("{preamble}\n== {}", new.join("\n== "))).unwrap(),
        None => assert_none(new.into_iter().zip(cases).filter(|(a, b)| a != b).map(|it| it.0)),
    }
}

#[test]
fn most_stock_rules_are_wholly_text() {
    let is_text = |rule: &dyn Rule| !rule.text().unwrap().contains("=> (rust ");
    assert!(rules::all().iter().filter(|&rule| is_text(&**rule)).count() >= 110);
}

#[test]
fn the_rules_that_calcite_lacks_are_not_refuted() {
    let program = Program::built_in("beyond-calcite").unwrap();
    assert_eq!(program.defined_rules().len(), 9);
    let checker = Checker::new().method(Method::Test).firings(20).budget(10);
    let faults = program.defined_rules().par_iter().filter_map(|rule| {
        let report = checker.rule(&**rule);
        (!matches!(report.verdict, Verdict::Tested) || report.fired != Some(20))
            .then(|| format!("{rule:?}: {report}"))
    });
    assert_none(faults.collect::<Vec<_>>());
}

#[test]
fn the_rules_that_calcite_lacks_end_together() {
    let program = Program::built_in("beyond-calcite").unwrap();
    let mut firings = 0;
    for case in all_cases() {
        let plan = case.plan("before", &case.program().unwrap()).unwrap();
        let outcome = HepPlanner::new(&program).with_budget(200).run(plan);
        firings += outcome.unwrap_or_else(|error| panic!("{}: {error}", case.name)).firings.len();
    }
    assert!(firings > 50, "{firings}");
}

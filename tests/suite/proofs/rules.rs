//! Proofs of text rules for all their matches.

use std::fs;
use std::ops::Range;

use hepegg::plan::{Graph, Rel};
use hepegg::program::{Program, ProgramReader};
use hepegg::rule::{Helpers, Rule, SharedRule};
use hepegg::rules;
use hepegg::validate::{Checker, Method, Proof};
use itertools::Itertools;
use rayon::prelude::*;

use super::prover;
use crate::case_file::{assert_none, tests_dir};
use crate::guards::text_guards;

const RIGHT_RULES: &str = include_str!("../../right-rules.hep");

fn proof(rule: &dyn Rule) -> Result<Proof, String> {
    prover().prove_rule(rule)
}

#[test]
#[ignore = "needs the z3 program"]
fn the_manual_lists_just_the_stock_rules_that_are_proved() {
    let manual = include_str!("../../../notes/standing.md");
    let faults = rules::all().par_iter().filter_map(|rule| {
        let start = format!("| {} |", rule.spec().name());
        let row = manual.lines().find(|line| line.starts_with(&start));
        let is_proved = proof(&**rule).is_ok();
        (row.map(|row| row.contains("| proved |")) != Some(is_proved))
            .then(|| format!("{rule:?}: {row:?}"))
    });
    assert_none(faults.collect::<Vec<_>>());
}

/// Each guard of a rule, with the rule as it is without that.
fn mutants(rule: &SharedRule) -> Vec<(String, SharedRule)> {
    let text = rule.text().unwrap();
    let mutant = |at: Range<usize>| {
        let guard = text[at.clone()].split_whitespace().join(" ");
        let holds = if guard.starts_with("when") { "when true" } else { "if true" };
        let program = Program::parse([&text[..at.start], holds, &text[at.end..]].concat());
        (format!("{rule:?}: {guard}"), program.unwrap().defined_rules()[0].clone())
    };
    text_guards(&text).into_iter().map(mutant).collect()
}

/// `RECORD=1` writes `tests/needless-guards.txt` anew.
#[test]
#[ignore = "needs the z3 program"]
fn a_rule_without_a_guard_that_it_needs_is_not_proved() {
    let proved = rules::all().par_iter().filter(|&rule| proof(&**rule).is_ok());
    let mutants: Vec<_> = proved.flat_map_iter(mutants).collect();
    let still_proved: Vec<_> =
        mutants.par_iter().filter(|(_, rule)| proof(&**rule).is_ok()).collect();
    println!("{} of {} are still proved", still_proved.len(), mutants.len());
    let tester = Checker::new().method(Method::Test).firings(12).budget(8);
    let refuted =
        still_proved.par_iter().filter(|(_, rule)| tester.rule(&**rule).witness().is_some());
    assert_none(
        refuted.map(|(guard, _)| format!("proved, but refuted: {guard}")).collect::<Vec<_>>(),
    );

    let path = tests_dir().join("needless-guards.txt");
    let old = fs::read_to_string(&path).unwrap();
    let (preamble, _) = old.split_once("\n\n").unwrap();
    let new = format!("{preamble}\n\n{}\n", still_proved.iter().map(|it| &it.0).join("\n"));
    match std::env::var_os("RECORD") {
        Some(_) => fs::write(path, new).unwrap(),
        None => assert_eq!(new, old),
    }
}

#[test]
#[ignore = "needs the z3 program"]
fn no_wrong_rule_is_proved() {
    let program = Program::parse(include_str!("../../wrong-rules.hep")).unwrap();
    let proved = program.defined_rules().par_iter().filter(|&rule| proof(&**rule).is_ok());
    assert_none(proved.map(|rule| format!("{rule:?}")).collect::<Vec<_>>());
}

/// A proof takes a helper's contract on trust, and a firing runs the helper itself.
#[test]
#[ignore = "needs the z3 program"]
fn each_contract_proves_a_rule_whose_firings_are_right() {
    let program = Program::parse(RIGHT_RULES).unwrap();
    let tester = Checker::new().method(Method::Test).firings(25).budget(15);
    let faults = program.defined_rules().par_iter().filter_map(|rule| {
        let (proof, report) = (proof(&**rule), tester.rule(&**rule));
        (proof.is_err() || report.verdict.name() != "tested")
            .then(|| format!("{rule:?}: {:?}, {report}", proof.err()))
    });
    assert_none(faults.collect::<Vec<_>>());

    let all = program.defined_rules().iter().chain(rules::all());
    let used = all.filter_map(|rule| proof(&**rule).ok()).flat_map(|it| it.assumptions).join("\n");
    let contracts = include_str!("../../../src/rule/text/generic/contracts.rs").lines();
    let helpers = contracts.filter_map(|line| line.strip_prefix("    (\"")?.split('"').next());
    assert_none(helpers.filter(|name| !used.contains(&format!("`{name}`"))).map(String::from));
}

#[test]
fn a_helper_that_takes_the_name_of_a_built_in_one_has_no_contract() {
    let text = "rewrite SAME: (sort none none none ?x) => (opaque ?x)";
    let prove = |helpers| {
        let program = ProgramReader::new().helpers(helpers).read(text).unwrap();
        Checker::new().prove_rule(&*program.defined_rules()[0])
    };
    assert!(prove(Helpers::default()).is_ok());
    let mut helpers = Helpers::default();
    helpers.add("opaque", |graph: &mut Graph, plan: Rel| graph.inputs(plan).first().copied());
    assert_eq!(
        prove(helpers).unwrap_err(),
        "no proof covers a helper of your own, which has no contract"
    );
}

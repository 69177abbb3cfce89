//! Proofs of text rules for all their matches.

use std::fs;

use hepegg::plan::{Graph, Rel};
use hepegg::program::{Program, ProgramReader};
use hepegg::rule::{Helpers, Rule};
use hepegg::rules;
use hepegg::validate::{Checker, Method, Proof};
use itertools::Itertools;
use rayon::prelude::*;

use super::prover;
use crate::case_file::{assert_none, tests_dir};
use crate::validation::{SURVIVORS, mutants};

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

#[test]
#[ignore = "needs the z3 program"]
fn a_rule_without_a_guard_that_it_needs_is_not_proved() {
    let files = fs::read_dir(tests_dir().join("../rulesets/rules")).unwrap();
    let texts = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    let mutants = texts.flat_map(|text| mutants(&text)).collect_vec();
    let proved = mutants.par_iter().filter_map(|(name, guard, text)| {
        let program = Program::parse(text).unwrap();
        let rule = program.defined_rules().iter().find(|rule| rule.spec().name() == name).unwrap();
        proof(&**rule).is_ok().then(|| format!("{name}: {guard}"))
    });
    let proved: Vec<_> = proved.collect();
    let is_proved_whole = |survivor: &&&str| {
        let mut all = rules::all().iter();
        let rule = all.find(|rule| survivor.starts_with(&format!("{}:", rule.spec().name())));
        proof(&**rule.unwrap()).is_ok()
    };
    let expected = SURVIVORS.iter().filter(is_proved_whole);
    assert_eq!(proved.iter().sorted().collect_vec(), expected.sorted().collect_vec());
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

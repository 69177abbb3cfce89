use hepegg::diagnose::{Cause, why};
use hepegg::hep::HepPlanner;

use super::read;
use crate::command::hepegg;

const TWO_FILTERS: &str = "SELECT * FROM (SELECT sal FROM emp WHERE sal > 1) WHERE sal < 9";
const SCAN_UNDER_FILTER: &str = "operator scan 0\noperator f 1\n";

#[test]
fn the_nearest_reason_comes_first() {
    let into_scan = format!("{SCAN_UNDER_FILTER}rewrite PUSH: (f scan) => (f scan)\nrule PUSH");
    let two_merges = "SELECT a + 1 FROM (SELECT b + 1 AS a FROM (SELECT sal + 1 AS b FROM emp) WHERE b > 1) WHERE a > 2";
    let twins = "SELECT * FROM (SELECT * FROM emp WHERE sal > 1 LIMIT 5) WHERE sal > 1";
    let cases = [
        (
            "rule FILTER_MERGE",
            TWO_FILTERS,
            "FILTER_MERGE",
            Cause::Operand,
            "the input of LogicalFilter is LogicalProject, where the operand wants Filter",
        ),
        (
            "rule UNION_MERGE",
            TWO_FILTERS,
            "UNION_MERGE",
            Cause::Operand,
            "which the plan never has",
        ),
        (
            "rule FILTER_MERGE\nrule FILTER_PROJECT_TRANSPOSE",
            TWO_FILTERS,
            "FILTER_MERGE",
            Cause::TooLate,
            "firing 1 (FILTER_PROJECT_TRANSPOSE at p:2:1) made this after its instruction at p:1:1",
        ),
        (
            "rule FILTER_TO_CALC\nrule FILTER_PROJECT_TRANSPOSE",
            TWO_FILTERS,
            "FILTER_PROJECT_TRANSPOSE",
            Cause::Preempted,
            "(FILTER_TO_CALC at p:1:1) changed this before its instruction at p:2:1",
        ),
        (
            "rules FILTER_TO_CALC FILTER_PROJECT_TRANSPOSE",
            TWO_FILTERS,
            "FILTER_PROJECT_TRANSPOSE",
            Cause::Preempted,
            "firing 1 (FILTER_TO_CALC at p:1:1) came first",
        ),
        (
            "limit 1\nrule FILTER_TO_CALC",
            two_merges,
            "FILTER_TO_CALC",
            Cause::Limit,
            "at p:2:1 had reached the limit",
        ),
        (
            "rule FILTER_PROJECT_TRANSPOSE",
            "SELECT * FROM (SELECT rank() OVER (ORDER BY sal) AS r FROM emp) WHERE r < 3",
            "FILTER_PROJECT_TRANSPOSE",
            Cause::Guard,
            "the guard `unless (has-over ?exprs)` stops it",
        ),
        (
            "rule PROJECT_FILTER_TRANSPOSE",
            "SELECT rank() OVER (ORDER BY sal) FROM emp WHERE sal > 1",
            "PROJECT_FILTER_TRANSPOSE",
            Cause::Guard,
            "does not hold: the Project has no window",
        ),
        (
            "rewrite R: (filter (> (column _) (+ _ 1)) ?x) => ?x\nrule R",
            "SELECT * FROM emp WHERE sal > deptno + 2",
            "R",
            Cause::Guard,
            "does not hold: the part `1` of the pattern fits",
        ),
        (
            "define (is-sane ?c ?x): if (is-deterministic ?c) if (is-identity ?c ?x)
             rewrite R: (filter (= ?a ?b) ?x) if (is-sane ?a ?x) => ?x\nrule R",
            "SELECT * FROM emp WHERE sal = 2",
            "R",
            Cause::Guard,
            "the guard `if (is-identity ?c ?x)` stops it",
        ),
        (
            "rule SEMI_JOIN_REMOVE",
            "SELECT 1 FROM emp, dept",
            "SEMI_JOIN_REMOVE",
            Cause::Operand,
            "refuses it: it asks for the type `semi`",
        ),
        (&into_scan, "f\n  scan", "PUSH", Cause::SameResult, "the old scan comes back"),
        (
            "rule FILTER_TO_CALC",
            "SELECT (SELECT max(sal) FROM emp WHERE sal > 1) FROM dept",
            "FILTER_TO_CALC",
            Cause::InSubQuery,
            "does not enter",
        ),
        (
            "register FILTER_TO_CALC",
            TWO_FILTERS,
            "FILTER_TO_CALC",
            Cause::NotRun,
            "registering is not running",
        ),
        ("limit 1\nrule FILTER_TO_CALC", twins, "FILTER_TO_CALC", Cause::Limit, "had reached"),
        (
            "rule JOIN_COMMUTE\nrule FILTER_MERGE",
            "SELECT 1 FROM emp, dept",
            "FILTER_MERGE",
            Cause::NotRun,
            "cut short",
        ),
        ("", TWO_FILTERS, "FILTER_TO_CALC", Cause::NotRun, "add `rule FILTER_TO_CALC`"),
        (
            "operator a 0\noperator A 0 convention P\nconverter C guaranteed NONE P: a => A\nrule C",
            "a",
            "C",
            Cause::Guard,
            "asks for its convention",
        ),
    ];
    for (text, query, rule, cause, words) in cases {
        let (program, plan) = read(text, query);
        let answer =
            why(&HepPlanner::new(&program), plan, &program.find_rule(rule).unwrap()).unwrap();
        let first = answer.reasons.first().unwrap_or_else(|| panic!("{text}: no reason"));
        assert!(first.cause == cause && first.message.contains(words), "{text}: {answer:#?}");
    }
}

#[test]
fn a_rule_that_fired_everywhere_has_no_reason() {
    let (program, plan) = read("rule FILTER_TO_CALC", TWO_FILTERS);
    let answer = why(&HepPlanner::new(&program), plan, &program.rules()[0]).unwrap();
    assert_eq!((answer.firings, answer.reasons.len()), (2, 0));
}

#[test]
fn the_command_shows_the_place() {
    let ran = hepegg("why filter_merge plan.txt -s schema.sql --json --places 1", &[]);
    let answer: serde_json::Value = ran.out.parse().unwrap();
    assert_eq!(
        (ran.status, &answer["fired"], &answer["reasons"][0]["cause"]),
        (0, &0.into(), &"operand".into())
    );
    assert!(answer["reasons"][0]["operators"].as_str().unwrap().starts_with("LogicalFilter"));
    assert_eq!(hepegg("why FILTER_MERG plan.txt -s schema.sql", &[]).status, 2);
}

use hepegg::diagnose::Trace;
use hepegg::hep::HepPlanner;
use serde_json::{Value, json};

use crate::case_file::{all_cases, firings_text};
use crate::command::hepegg;

#[test]
fn a_trace_has_the_recorded_firings_and_ends_with_the_recorded_plan() {
    for case in all_cases().iter().step_by(5) {
        let program = case.program().unwrap();
        let trace =
            Trace::record(&HepPlanner::new(&program), case.plan("before", &program).unwrap());
        let rules = firings_text(trace.steps.iter().map(|step| step.rule.spec().name()));
        let plan = trace.graph.plan_text(trace.plan_after(trace.steps.len())).unwrap();
        assert_eq!((&*rules, &*plan), (case.text("firings"), case.text("after")), "{}", case.name);
        let leads_to_match =
            |s: &hepegg::diagnose::Step| s.path.follow(&trace.graph, s.before) == Some(s.matched);
        assert!(trace.steps.iter().all(leads_to_match), "{}", case.name);
    }
}

fn trace(options: &str) -> Value {
    let program = b"rule FILTER_INTO_JOIN\nrules JOIN_CONDITION_PUSH FILTER_TO_CALC";
    let args = format!("trace plan.txt -s schema.sql -p my.hep --json {options}");
    hepegg(args.trim_end(), &[("my.hep", program)]).out.parse().unwrap()
}

#[test]
fn each_firing_has_its_instruction_place_and_change() {
    let trace = trace("--no-times");
    let calc = &trace["firings"][1];
    assert_eq!(calc["instruction"], json!({"file": "my.hep", "line": 2}));
    assert_eq!((&calc["rule"], &calc["path"]), (&json!("FILTER_TO_CALC"), &json!([0, 0])));
    let signs: String = calc["diff"].as_str().unwrap().lines().map(|line| &line[..1]).collect();
    assert_eq!(signs, "-+ ");
    let total = json!({"rule": "FILTER_TO_CALC", "attempts": 2, "firings": 2, "no_ops": 0});
    assert_eq!(trace["totals"][2], total);
}

#[test]
fn a_run_can_be_stopped_and_a_rule_left_out() {
    let count = |options| trace(options)["firings"].as_array().unwrap().len();
    assert_eq!([count(""), count("--stop-after 2"), count("--stop-after 0")], [3, 2, 0]);
    assert_eq!(trace("--without filter_to_calc")["plan"], trace("--stop-after 1")["plan"]);
    assert!(trace("")["totals"][0]["nanos"].as_u64() > Some(0));
    assert_eq!(hepegg("trace plan.txt -s schema.sql --without JOIN_COMMUTE", &[]).status, 2);
}

#[test]
fn the_trace_of_a_loop_ends_with_its_first_turn() {
    let ran = hepegg("trace plan.txt -s schema.sql -p my.hep", &[("my.hep", b"rule JOIN_COMMUTE")]);
    assert_eq!(ran.status, 1);
    assert!(ran.out.contains("Firing 1 is one turn of a loop."), "{}", ran.out);
}

//! Applying rules one at a time, in the library and in `batch`; and `explain`.

use hepegg::Plan;
use hepegg::diagnose::Trace;
use hepegg::format::{Reader, read_schema};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::step::{State, Stepper};
use hepegg::validate::{Checker, Method};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::command::hepegg;

const SHOP: &str = include_str!("../schemas/shop.sql");
const JOINS: &str = "SELECT name, title FROM customers c, orders o, products p
    WHERE o.customer = c.id AND o.product = p.id AND quantity > 1 AND city = 'Ghent'";
const NESTED: &str = "SELECT name FROM customers c
    WHERE EXISTS (SELECT 1 FROM orders o, products p WHERE o.product = p.id AND o.customer = c.id)";

fn read(query: &str) -> Plan {
    Reader::new().catalog(read_schema(SHOP).unwrap()).read(query).unwrap()
}

fn stepper(query: &str, program: &str) -> Stepper {
    Stepper::new(read(query), Program::parse(program).unwrap().rules())
}

fn text(stepper: &mut Stepper, state: State) -> String {
    stepper.with_plan(state, Plan::to_text).unwrap()
}

fn step(stepper: &mut Stepper, state: State, rule: &str, at: &str) -> State {
    let found = stepper.find(state, rule, &at.parse().unwrap(), 0).unwrap();
    stepper.apply(&found).unwrap()
}

#[test]
fn heps_firings_can_be_followed_step_by_step() {
    let program = Program::built_in("standard").unwrap();
    let trace = Trace::record(&HepPlanner::new(&program), read(JOINS));
    let mut stepper = Stepper::new(read(JOINS), program.rules());
    let mut state = stepper.start();
    assert!(trace.steps.len() > 2);
    for firing in &trace.steps {
        state = step(&mut stepper, state, firing.rule.spec().name(), &firing.path.to_string());
        assert_eq!(text(&mut stepper, state), trace.graph.plan_text(firing.after).unwrap());
    }
}

#[test]
fn two_ways_to_one_plan_give_one_state_and_leave_the_start_alone() {
    let query = "SELECT * FROM (SELECT * FROM coupons) UNION ALL SELECT * FROM refunds";
    let mut stepper = stepper(query, "register PROJECT_REMOVE");
    let start = stepper.start();
    let before = text(&mut stepper, start);
    let places = stepper.matches(start).unwrap().iter().map(|it| it.path.to_string()).collect_vec();
    assert_eq!(places, ["root.0", "root.1"]);
    let ends = [["root.0", "root.1"], ["root.1", "root.0"]].map(|places| {
        places.iter().fold(start, |state, at| step(&mut stepper, state, "PROJECT_REMOVE", at))
    });
    assert_eq!(ends[0], ends[1]);
    assert!(stepper.matches(ends[0]).unwrap().is_empty());
    assert_eq!(text(&mut stepper, start), before);
}

#[test]
fn random_walks_keep_the_rows() {
    let rules = "include standard\nregister JOIN_COMMUTE JOIN_ASSOCIATE JOIN_TO_CORRELATE \
                 FILTER_SUB_QUERY_TO_CORRELATE FILTER_CORRELATE JOIN_EXTRACT_FILTER";
    let mut chance = fastrand::Rng::with_seed(1);
    for query in [JOINS, NESTED, NESTED, NESTED] {
        let mut stepper = stepper(query, rules);
        let mut state = stepper.start();
        for _ in 0..8 {
            let Some(found) = chance.choice(stepper.matches(state).unwrap()) else { break };
            state = stepper.apply(&found).unwrap();
        }
        assert_ne!(state, stepper.start());
        let checker = Checker::new().method(Method::Test).budget(100);
        let report = stepper.with_plan(state, |plan| checker.plans(&read(query), plan));
        assert_eq!(report.verdict.name(), "tested", "{}", text(&mut stepper, state));
    }
}

#[test]
fn a_result_of_another_type_is_left_out_with_a_warning() {
    let mut stepper = stepper(JOINS, "rewrite DROP: (project _ ?x) => ?x\nregister DROP");
    assert!(stepper.matches(stepper.start()).unwrap().is_empty());
    let warning = "a match was skipped: rule DROP changed the row type from 2 columns to 17";
    assert_eq!(stepper.warnings(stepper.start()), [warning]);
}

#[test]
fn a_sub_querys_plan_comes_after_the_inputs() {
    let mut stepper = stepper(NESTED, "register FILTER_INTO_JOIN");
    let matches = stepper.matches(stepper.start()).unwrap();
    assert_eq!(matches.iter().join(", "), "FILTER_INTO_JOIN at root.0.1");
    let state = stepper.apply(&matches[0]).unwrap();
    assert!(!text(&mut stepper, state).contains("condition=[true]"));
    assert!(stepper.operators(state).unwrap()[1].text.contains("EXISTS(…)"));
}

#[test]
fn variables_are_numbered_whatever_was_tried_before() {
    let [direct, roundabout] = [0, 3].map(|detours| {
        let mut stepper = stepper(JOINS, "register JOIN_TO_CORRELATE JOIN_COMMUTE");
        let mut state = stepper.start();
        for _ in 0..detours {
            let found = stepper.matches(state).unwrap().pop().unwrap();
            state = stepper.apply(&found).unwrap();
        }
        let state = ["root.0.0.0", "root.0.0"]
            .iter()
            .fold(stepper.start(), |state, at| step(&mut stepper, state, "JOIN_TO_CORRELATE", at));
        text(&mut stepper, state)
    });
    assert!(
        direct == roundabout && direct.contains("$cor0") && direct.contains("$cor1"),
        "{direct}"
    );
}

#[test]
fn a_batch_steps_and_takes_statistics() {
    let line = |more: Value| {
        let mut line = json!({"schema": SHOP, "plan": JOINS, "stats": "table,rows\norders,7"});
        line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        format!("{line}\n")
    };
    let push = json!({"rule": "FILTER_INTO_JOIN", "at": "root.0"});
    let lines = [
        json!({"steps": []}),
        json!({"steps": [push], "explain": true}),
        json!({"steps": []}),
        json!({"explain": true}),
        json!({"steps": [push, push]}),
        json!({"steps": [{"rule": "FILTER_INTO_JOIN", "at": "root.7"}]}),
        json!({"steps": [{"rule": "FILTER_INTO_JOYN", "at": "root"}]}),
        json!({"steps": ["FILTER_INTO_JOIN"]}),
        json!({"stats": ["table,rows\norders,many"]}),
    ];
    let ran = hepegg("batch cases -j1", &[("cases", lines.map(line).concat().as_bytes())]);
    let answers: Vec<Value> = ran.out.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert!(answers[0]["matches"].as_array().unwrap().contains(&push));
    assert!(answers[1]["cost"].as_f64() < answers[0]["cost"].as_f64());
    assert_eq!(answers[1]["firings"], json!(["FILTER_INTO_JOIN"]));
    assert_eq!(answers[2], answers[0]);
    for answer in [&answers[1], &answers[3]] {
        let operators = answer["operators"].as_array().unwrap();
        let scan = operators.iter().find(|it| it["text"] == "LogicalTableScan(table=[[orders]])");
        let scan = ["rows", "keys", "types"].map(|key| &scan.unwrap()[key]);
        assert_eq!(
            (scan[0], scan[1], &scan[2][5]),
            (&json!(7.0), &json!([[0]]), &json!("DATE NOT NULL"))
        );
    }
    let errors = [
        "step 2: FILTER_INTO_JOIN does not change the LogicalJoin at root.0",
        "step 1: the plan has no operator at root.7",
        "did you mean `FILTER_INTO_JOIN`?",
        "line 8: step 1: it must be like",
        "stats:2:1: `many` is not a count",
    ];
    for (answer, message) in answers[4..].iter().zip_eq(errors) {
        assert!(answer["error"].as_str().unwrap().contains(message), "{answer}");
    }
}

#[test]
fn explain_shows_true_rows_where_they_are_given() {
    let known = br#"{"plan": "SELECT * FROM orders WHERE 10 < quantity", "rows": 3}"#;
    let ran =
        hepegg("explain plan.txt -s schema.sql -p standard --cardinalities c", &[("c", known)]);
    assert!(
        ran.out.contains("LogicalFilter(condition=[>($2, 10)]): rows=3 cost=600 keys=[{0}]\n"),
        "{}",
        ran.out
    );
}

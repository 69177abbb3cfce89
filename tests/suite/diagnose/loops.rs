use fastrand::Rng;
use hepegg::diagnose::{self, Ending, Trace};
use hepegg::hep::{HepPlanner, Symptom};
use hepegg::program::MatchOrder;
use hepegg::{ErrorKind, Plan};
use itertools::Itertools;

use super::read;
use crate::command::hepegg;
use crate::toys;

const THREE_TABLES: &str = "SELECT ename FROM emp JOIN dept USING (deptno), salgrade \
                            WHERE sal > losal AND loc = 'Ghent' ORDER BY 1";

fn example((program, plan): (hepegg::program::Program, Plan)) -> Trace {
    match diagnose::run(&HepPlanner::new(&program), plan).unwrap() {
        Ending::Endless(error, example) if error.kind() == ErrorKind::Endless => example,
        other => panic!("{other:?}"),
    }
}

fn turn(example: &Trace) -> (Symptom, String) {
    let (found, turn) = example.turn.clone().unwrap();
    (
        found.symptom,
        example.steps[turn].iter().map(|step| step.rule.spec().name()).sorted().join(" "),
    )
}

#[test]
fn a_growing_plan_is_shown_on_one_join() {
    for order in MatchOrder::ALL {
        let example = example(read(&format!("order {order}\nrule JOIN_COMMUTE"), THREE_TABLES));
        assert_eq!(turn(&example), (Symptom::Growth, "JOIN_COMMUTE".into()));
        let plan = example.graph.plan_text(example.input).unwrap();
        assert!(
            plan.starts_with("LogicalJoin(condition=[true]") && plan.lines().count() == 3,
            "{plan}"
        );
    }
}

#[test]
fn a_repeating_plan_is_certain_and_shown_on_the_operators_that_take_part() {
    let rewrites = "rewrite FG: (f (g ?x)) => (g (f ?x))\nrewrite GF: (g (f ?x)) => (f (g ?x))\n";
    let programs = ["rules FG GF", "order top_down\nrules FG GF", "repeat {\nrule FG\nrule GF\n}"];
    let staged = "repeat {\nstage {\nrule FG\n}\nstage {\nrule GF\n}\n}";
    for program in programs.into_iter().chain([staged]) {
        let plan = "j\n  b\n  f\n    g\n      j\n        a\n        b\n";
        let example = example(toys::read(&format!("{rewrites}{program}"), plan));
        assert_eq!(turn(&example), (Symptom::Repetition, "FG GF".into()), "{program}");
        assert_eq!(example.graph.plan_text(example.input).unwrap().lines().count(), 3);
    }
}

#[test]
fn a_long_run_is_not_taken_for_a_loop() {
    let chain = |operator: &str, length: usize, from: usize| {
        (from..from + length).map(|depth| format!("{}{operator}\n", " ".repeat(depth))).join("")
    };
    let runs = [
        // Each of 60 operators passes 60 others.
        (
            "rewrite R: (f (g ?x)) => (g (f ?x))",
            chain("f", 60, 0) + &chain("g", 60, 60) + &chain("a", 1, 120),
            3_600,
        ),
        // Every level doubles the work beneath it, and the plan grows all along.
        (
            "option no_dag\nrewrite R: (f (g ?x)) => (j (f ?x) (f (f ?x)))",
            chain("f", 1, 0) + &chain("g", 11, 1) + &chain("a", 1, 12),
            11,
        ),
        (
            "rewrite R: (f (g ?x)) => (g (g (f ?x)))",
            chain("f", 10, 0) + &chain("g", 1, 10) + &chain("a", 1, 11),
            1_023,
        ),
        ("limit 3000\nrewrite R: (j ?x ?y) => (j ?y ?x)", "j\n a\n b\n".into(), 3_000),
    ];
    for ((rewrite, plan, least), order) in runs.iter().cartesian_product(MatchOrder::ALL) {
        let (program, plan) = toys::read(&format!("order {order}\n{rewrite}\nrule R"), plan);
        let outcome = HepPlanner::new(&program).run(plan);
        assert!(
            outcome.unwrap_or_else(|e| panic!("{rewrite}, {order}: {e}")).firings.len() >= *least
        );
    }
}

#[test]
fn a_rule_that_works_through_a_long_expression_is_not_taken_for_a_loop() {
    let terms =
        (0..300).map(|n| format!("sal > (SELECT max(losal) + {n} FROM salgrade)")).join(" AND ");
    let query = format!("SELECT 1 FROM emp WHERE {terms}");
    let (program, plan) = read("rule FILTER_SUB_QUERY_TO_CORRELATE", &query);
    assert!(!HepPlanner::new(&program).run(plan).unwrap().firings.is_empty());
}

#[test]
fn a_generated_program_that_is_said_to_loop_outlasts_a_budget() {
    let (trials, mut loops) = (std::env::var("TRIALS").map_or(100, |n| n.parse().unwrap()), 0);
    for seed in 0..trials {
        let mut rng = Rng::with_seed(seed);
        let order = format!("order {}", rng.choice(MatchOrder::ALL).unwrap());
        let (text, plan_text) = (toys::program(&mut rng, &order), toys::plan(&mut rng, 6));
        let (program, plan) = toys::read(&text, &plan_text);
        let planner = HepPlanner::new(&program);
        if planner
            .stop_after(2_500)
            .run(plan.clone())
            .is_err_and(|e| e.kind() == ErrorKind::Endless)
        {
            assert!(planner.with_budget(5_000).run(plan).is_err(), "{text}\n{plan_text}");
            loops += 1;
        }
    }
    assert!(loops > trials / 20, "only {loops} loops");
}

#[test]
fn optimize_names_the_rules_and_shows_a_turn() {
    let program = b"rules PROJECT_FILTER_TRANSPOSE FILTER_PROJECT_TRANSPOSE";
    let ran = hepegg("optimize plan.txt -s schema.sql -p loop.hep", &[("loop.hep", program)]);
    assert_eq!((ran.status, &*ran.out), (1, ""));
    for words in
        ["under FILTER_PROJECT_TRANSPOSE, PROJECT_FILTER_TRANSPOSE", "loop.hep:1:1", "One turn"]
    {
        assert!(ran.err.contains(words), "{}", ran.err);
    }
}

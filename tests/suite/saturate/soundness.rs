//! The ways in which merging classes could go wrong.

use hepegg::format::read_schema;
use hepegg::generate::{Generator, SCHEMA};
use hepegg::program::Program;
use hepegg::saturate::{StatisticsCost, Stop};
use hepegg::validate::{Checker, Method};

use super::{Case, SHOP, STRATEGIES, at_most, steps, text};

const SORTED: &str =
    "CREATE TABLE t (x INTEGER NOT NULL, y INTEGER NOT NULL) WITH (row_count = 1000)";

/// If `Sort(t)` joined the class of `t`, congruence would equate the least row with the greatest.
#[test]
fn a_sort_never_joins_the_class_of_its_input() {
    let plan = "\
LogicalUnion(all=[true])
  LogicalSort(fetch=[1])
    LogicalSort(sort0=[$0], dir0=[ASC])
      LogicalTableScan(table=[[t]])
  LogicalSort(fetch=[1])
    LogicalSort(sort0=[$0], dir0=[DESC])
      LogicalTableScan(table=[[t]])
";
    let program = "rewrite RESORT: (sort ?keys _ _ (as ?x (scan))) => ?x\nregister RESORT";
    let found = Case::new(SORTED, program, plan).search(|search| search);
    let graph: serde_json::Value = serde_json::from_str(&found.to_serialized()).unwrap();
    let mut classes: Vec<_> =
        graph["nodes"].as_object().unwrap().values().map(|node| node["eclass"].as_str()).collect();
    classes.sort_unstable();
    classes.dedup();
    assert_eq!((classes.len(), found.spent.matches), (6, 2));
}

#[test]
fn a_one_way_step_is_followed_forwards_only() {
    let rewrites = "operator a 0\noperator f 1\n";
    let shrinking = format!("{rewrites}rewrite STEP narrowing: (f ?x) => ?x\nregister STEP");
    let found = Case::new("", &shrinking, "f\n  a\n").search(|search| search);
    assert_eq!((&*text(&found), &*steps(&found)), ("a\n", &["STEP".to_owned()][..]));
    assert_eq!(found.egraph().number_of_classes(), 2);

    let growing =
        format!("{rewrites}operator j 2\nrewrite STEP narrowing: a => (f (f @))\nregister STEP");
    let found = Case::new("", &growing, "f\n  f\n    a\n").search(|search| search);
    assert_eq!((found.beats_hep(), found.spent.matches), (false, 1));
}

#[test]
fn a_rule_that_is_no_equivalence_takes_no_part() {
    let query = "SELECT name FROM customers c WHERE id IN (SELECT customer FROM orders)";
    let plan = "\
LogicalJoin(condition=[=($0, $6)], joinType=[semi])
  LogicalTableScan(table=[[customers]])
  LogicalTableScan(table=[[orders]])
";
    for input in [plan, query] {
        let found = Case::new(SHOP, "register SEMI_JOIN_REMOVE", input).search(|search| search);
        assert_eq!((found.beats_hep(), found.spent.matches), (false, 0));
    }
    let found = Case::new(SHOP, "rule SEMI_JOIN_REMOVE", plan).search(|search| search);
    assert_eq!(text(&found), "LogicalTableScan(table=[[customers]])\n");
}

/// A filter that changes nothing is its own input, and must not shrink the estimate forever.
#[test]
fn estimates_do_not_shrink_on_a_cycle() {
    let program = "rewrite AGAIN: (filter ?c ?x) => (filter ?c @)\nregister AGAIN";
    let found = Case::new(SORTED, program, "SELECT x FROM t WHERE x > y").search(|search| search);
    assert_eq!((found.stop, found.cost, found.hep_cost), (Stop::Saturated, 2000.0, 2000.0));
}

#[test]
fn a_result_that_changes_types_is_refused_with_a_warning() {
    let program = "rewrite BARE: (project ?es ?x) => ?x\nregister BARE";
    let found = Case::new(SORTED, program, "SELECT x + y FROM t").search(|search| search);
    assert!(!found.beats_hep());
    assert!(
        found.plan.warnings[0].contains("rule BARE changed the row type"),
        "{:?}",
        found.plan.warnings
    );
}

#[test]
fn random_calls_and_correlation_survive() {
    let program =
        "register FILTER_MERGE FILTER_PROJECT_TRANSPOSE FILTER_SET_OP_TRANSPOSE PROJECT_MERGE
                   register PROJECT_REMOVE FILTER_INTO_JOIN JOIN_COMMUTE";
    let search = |query| Case::new(SHOP, program, query).search(|s| s.with_cost(StatisticsCost));
    let found = search("SELECT r + r FROM (SELECT RAND() AS r FROM orders) WHERE r < 0.5");
    assert_eq!(found.to_dot().matches("RAND").count(), 1, "{}", found.to_dot());

    let query = "SELECT * FROM (SELECT p.title, o.customer FROM products p, orders o
                                WHERE o.product = p.id) AS s
                 WHERE EXISTS (SELECT 1 FROM visits v WHERE v.customer = s.customer)";
    let (found, input) = (search(query), Case::new(SHOP, "", query).input);
    assert!(found.beats_hep());
    // Reading the text back resolves the variable's fields by name.
    let read_back = Case::new(SHOP, "", &text(&found)).input;
    assert_eq!(
        Checker::new().method(Method::Test).budget(200).plans(&input, &read_back).verdict.name(),
        "tested"
    );
}

#[test]
fn extracted_plans_give_the_rows_of_generated_ones() {
    let program = "include standard
        register JOIN_COMMUTE_OUTER JOIN_ASSOCIATE FILTER_REDUCE_EXPRESSIONS SORT_REMOVE_REDUNDANT
        register JOIN_PUSH_TRANSITIVE_PREDICATES FILTER_CORRELATE PROJECT_TO_SEMI_JOIN";
    let program = Program::parse(program).unwrap();
    let mut plans = Generator::new(read_schema(SCHEMA).unwrap(), 5);
    let mut checked = 0;
    for strategy in STRATEGIES.into_iter().cycle().take(60) {
        let case = Case { program: program.clone(), input: plans.plan(4) };
        let found = case.search(|search| search.with_strategy(strategy).with_budget(at_most(300)));
        assert!(
            found.cost <= found.hep_cost && found.plan.warnings.is_empty(),
            "{:?}",
            found.plan.warnings
        );
        if found.beats_hep() {
            let verdict = Checker::new()
                .method(Method::Test)
                .budget(50)
                .plans(&case.input, &found.plan)
                .verdict;
            assert_ne!(
                verdict.name(),
                "refuted",
                "{}{}",
                case.input.to_text().unwrap(),
                text(&found)
            );
            checked += usize::from(verdict.name() == "tested");
        }
    }
    assert!(checked >= 10, "{checked}");
}

//! Searches that go on from a large run of Hep.

use hepegg::Plan;
use hepegg::plan::{Filter, Func};
use hepegg::saturate::Stop;
use itertools::Itertools;
use serde_json::Value;

use super::{Case, SHOP, at_most};
use crate::command::hepegg;

/// So many filters, one over the other, which the program merges.
fn stacked_filters(count: usize) -> Case {
    let mut case = Case::new(SHOP, "rule FILTER_MERGE", "LogicalTableScan(table=[[visits]])");
    let Plan { graph, root, .. } = &mut case.input;
    for number in 0..count {
        let operands = [graph.column_of(*root, 0), graph.integer(number as i64)];
        let condition = graph.call(Func::Gt, operands);
        *root = graph.add(Filter::new(condition), &[*root]);
    }
    case
}

#[test]
fn a_large_graph_is_searched_in_fewer_rounds() {
    let rounds = |values: usize| {
        let mut case = stacked_filters(40);
        (0..values).for_each(|value| _ = case.input.graph.integer(value as i64));
        let found = case.search(|search| search.with_budget(at_most(600)));
        assert_eq!(found.stop, Stop::MatchLimit);
        found.spent.iterations
    };
    assert!(2 * rounds(150_000) < rounds(0));
}

#[test]
fn the_plans_of_a_run_that_has_outgrown_the_budget_are_not_indexed() {
    let mut case = stacked_filters(40);
    let members = |case: &Case| {
        let found = case.search(|search| search.with_budget(at_most(0)));
        assert_eq!(found.cost, found.hep_cost);
        found.to_serialized().matches("LogicalFilter").count()
    };
    assert_eq!(members(&case), 40 + 39);
    (0..200_000).for_each(|value| _ = case.input.graph.integer(value));
    assert_eq!(members(&case), 40 + 1);
}

#[test]
fn a_plan_that_has_no_text_is_compared_as_json() {
    let step = |n: usize| format!("w{} AS (TABLE w{n} UNION ALL TABLE w{n})", n + 1);
    let query = format!("WITH w0 AS (TABLE orders), {} TABLE w30", (0..30).map(step).join(", "));
    let files = [("q.sql", query.as_bytes()), ("my.hep", b"rule PROJECT_REMOVE")];
    let ran = hepegg("compare q.sql -s schema.sql -p my.hep --json --to json", &files);
    let answer: Value = ran.out.parse().expect(&ran.err);
    assert_eq!(answer["hep"]["operators"], (1u64 << 31) - 1);
}

//! Orders of joins, against the dynamic program.

use hepegg::saturate::{CostModel, StatisticsCost, Stop};
use hepegg::validate::{Checker, Method};

use super::optimum::optimum;
use super::{Case, SHOP, STRATEGIES, at_most, steps, text};

pub const JOIN_ORDER: &str = include_str!("../../../examples/join-order.hep");

pub const QUERIES: [&str; 4] = [
    // Written with a cross product first.
    "SELECT MIN(c.name) FROM customers c, products p, orders o
     WHERE o.customer = c.id AND o.product = p.id AND p.category = 'TOYS'",
    // Three equal columns, of which two are never compared.
    "SELECT MIN(v.page), MIN(p.title) FROM visits v, orders o, products p, customers c
     WHERE v.customer = c.id AND o.customer = c.id AND o.product = p.id AND c.city = 'Ghent'",
    // One table twice, and a term over two tables that is no equality.
    "SELECT MIN(a.name), MIN(b.name) FROM orders o, products p, customers a, customers b
     WHERE o.customer = a.id AND a.referrer = b.id AND o.product = p.id AND b.city = 'Ghent'
       AND o.quantity > p.weight",
    // A cycle, with every column in the result.
    "SELECT * FROM orders x, orders y, visits v, customers c, products p
     WHERE x.product = y.product AND y.product = p.id AND x.customer = c.id
       AND v.customer = y.customer AND v.customer = c.referrer AND p.title = 'Kite'",
];

#[test]
fn saturation_reaches_the_optimum() {
    for query in QUERIES {
        let case = Case::new(SHOP, JOIN_ORDER, query);
        let best = optimum(case.input.clone(), &StatisticsCost, false).unwrap();
        let mut found = case.search(|s| s.with_cost(StatisticsCost).with_budget(at_most(20_000)));
        assert_eq!(found.stop, Stop::Saturated, "{query}");
        assert!(best.fixed < found.cost && found.cost <= best.cost * 1.000_001, "{query}");
        assert!(found.beats_hep(), "{query}");
        assert_eq!(text(&found).matches("TableScan").count(), best.tables);

        assert_eq!(StatisticsCost.plan_cost(&mut found.plan.graph, found.plan.root), found.cost);
        let verdict =
            Checker::new().method(Method::Test).budget(200).plans(&case.input, &found.plan).verdict;
        assert_eq!(verdict.name(), "tested", "{}", text(&found));
        let chain = steps(&found);
        for rule in ["FILTER_INTO_JOIN", "JOIN_ASSOCIATE"] {
            assert!(chain.iter().any(|step| step.starts_with(rule)), "{chain:?}");
        }
    }
}

#[test]
fn rules_that_move_projections_leave_enough_of_the_budget_for_joins() {
    let query = "SELECT MIN(o0.placed), MIN(c1.id)
        FROM orders o9, customers c5, customers c3, orders o0, customers c2, orders o7,
             orders o8, orders o6, customers c1, customers c4
        WHERE o0.customer = c1.id AND o0.customer = c2.id AND o0.customer = c3.id
          AND o0.customer = c4.id AND o0.customer = c5.id AND c2.id = o6.customer
          AND c5.id = o7.customer AND c5.id = o8.customer AND c2.id = o9.customer
          AND c1.city = 'Ghent' AND c4.city = 'Ghent'";
    let case = Case::new(SHOP, include_str!("../../../examples/explore.hep"), query);
    let best = optimum(case.input.clone(), &StatisticsCost, true).unwrap();
    let found = case.search(|s| s.with_cost(StatisticsCost).with_budget(at_most(2_000)));
    assert_eq!(found.stop, Stop::MatchLimit);
    assert!(found.cost <= best.cost * 1.01, "{} against {}", found.cost, best.cost);
}

#[test]
fn reordered_joins_need_no_projections_between_them() {
    let found = Case::new(SHOP, JOIN_ORDER, QUERIES[1]).search(|s| s.with_cost(StatisticsCost));
    assert_eq!(text(&found).matches("Project").count(), 1, "{}", text(&found));
}

#[test]
fn two_runs_give_the_same_plan_steps_and_graph() {
    for strategy in STRATEGIES {
        let [first, second] = [(); 2].map(|()| {
            let found = Case::new(SHOP, JOIN_ORDER, QUERIES[3]).search(|search| {
                search.with_cost(StatisticsCost).with_strategy(strategy).with_budget(at_most(400))
            });
            (text(&found), steps(&found), found.spent, found.to_serialized())
        });
        assert!(first == second, "{strategy:?}");
    }
}

#[test]
fn an_estimate_ignores_the_order_of_joins_and_implied_equalities() {
    let rows = |query: &str| {
        let mut plan = Case::new(SHOP, "", query).input;
        StatisticsCost.row_count(&mut plan.graph, plan.root).round()
    };
    // Each of 1,000 customers has 20 orders and 50 visits.
    for from in [
        "customers c JOIN orders o ON o.customer = c.id JOIN visits v ON v.customer = c.id",
        "visits v JOIN orders o ON o.customer = v.customer JOIN customers c ON v.customer = c.id",
        "visits v, orders o, customers c
         WHERE o.customer = c.id AND v.customer = c.id AND o.customer = v.customer",
    ] {
        assert_eq!(rows(&format!("SELECT * FROM {from}")), 1_000_000.0, "{from}");
    }
    assert_eq!(rows("SELECT * FROM orders WHERE customer = 7"), 20.0);
    assert_eq!(rows("SELECT customer FROM orders GROUP BY customer"), 1000.0);
}

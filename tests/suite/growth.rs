//! Runs that grow: a loop is named early, and a run that is only large ends or is refused.

use hepegg::format::{Reader, read_schema};
use hepegg::hep::{Firing, HepPlanner, Observer};
use hepegg::plan::{Graph, Rel};
use hepegg::program::{MatchOrder, Program};
use hepegg::{ErrorKind, Result};
use itertools::Itertools;

const SCHEMA: &str = "CREATE FUNCTION home_code() RETURNS VARCHAR;
    CREATE TABLE parcel (id INTEGER, weight INTEGER, label VARCHAR);
    CREATE TABLE depot (zone INTEGER);
    CREATE TABLE tariff (zone INTEGER, fee INTEGER);";

struct Count(usize);

impl Observer for Count {
    fn fired(&mut self, _: &mut Graph, _: &Firing, _: Rel) -> Result<()> {
        self.0 += 1;
        Ok(())
    }
}

/// How the run ends, and after how many firings.
fn run(program: &str, query: &str) -> (Result<()>, usize) {
    let (program, mut count) = (Program::parse(program).unwrap(), Count(0));
    let reader = Reader::new().catalog(read_schema(SCHEMA).unwrap());
    let outcome = HepPlanner::new(&program).run_observed(reader.read(query).unwrap(), &mut count);
    (outcome.map(drop), count.0)
}

#[test]
fn growth_of_any_part_of_a_plan_is_named_early() {
    let filter = "SELECT * FROM parcel WHERE weight > 1";
    let loops = [
        // A scan's filters.
        (
            "include shardingsphere",
            "SELECT * FROM depot JOIN (SELECT 10 AS id) v ON zone = v.id",
            600,
        ),
        // Conditions that double.
        (
            "rules JOIN_PUSH_TRANSITIVE_PREDICATES FILTER_PROJECT_TRANSPOSE FILTER_SET_OP_TRANSPOSE \
             FILTER_MERGE FILTER_REDUCE_EXPRESSIONS JOIN_DERIVE_IS_NOT_NULL_FILTER_RULE",
            "SELECT z.zone, t.fee FROM (SELECT CAST(home_code() AS INTEGER) AS zone FROM parcel \
             UNION ALL SELECT zone FROM depot WHERE zone = 7) z JOIN tariff t ON z.zone = t.zone",
            150,
        ),
        // An expression that doubles, though it shares its halves.
        ("rewrite R: (filter (> ?a ?b) ?x) => (filter (> (+ ?a ?a) ?b) ?x)\nrule R", filter, 20),
        (
            "rewrite R: (filter (> ?a ?b) ?x) => (filter (> (+ ?a ?a) ?b) ?x)\nrepeat {\nlimit 1\nrule R\n}",
            filter,
            20,
        ),
        // A list of equal items.
        (
            "rewrite R: (filter (> ?a ?b) ?x) => (filter (> (coalesce ?a ?a) ?b) ?x)\n\
             rewrite S: (filter (> (coalesce ?a ?r...) ?b) ?x) => (filter (> (coalesce ?a ?a ?r) ?b) ?x)\n\
             rules S R",
            filter,
            600,
        ),
        // A string.
        (
            "rewrite R: (filter (= ?a ?b) ?x) => (filter (= ?a (|| ?b 'abcdefgh')) ?x)\n\
             rules FILTER_REDUCE_EXPRESSIONS R",
            "SELECT * FROM parcel WHERE label = 'a'",
            1_100,
        ),
    ];
    for (program, query, most) in loops {
        let (ending, firings) = run(program, query);
        let error = ending.expect_err(program);
        assert!(error.message().contains("loop: the plan keeps growing"), "{program}: {error}");
        assert!(firings <= most, "{program}: {firings} firings");
    }
}

#[test]
fn a_run_that_copies_a_shared_part_for_each_use_ends() {
    let step = |level: usize| {
        let from = format!("SELECT * FROM c{}", level - 1);
        format!("c{level} AS ({from} WHERE id > {level} UNION ALL {from} WHERE weight > {level})")
    };
    let query = format!("WITH c0 AS (TABLE parcel), {} TABLE c10", (1..=10).map(step).join(", "));
    for order in MatchOrder::ALL {
        let rules = "rules FILTER_PROJECT_TRANSPOSE FILTER_SET_OP_TRANSPOSE FILTER_MERGE";
        let (ending, firings) = run(&format!("order {order}\n{rules}"), &query);
        assert!(ending.is_ok() && firings > 500, "{order}: {ending:?} after {firings}");
    }
}

#[test]
fn an_expression_that_doubles_at_each_operator_that_it_passes_is_no_loop() {
    let wrap = |inner: String, _| format!("SELECT id + id AS id FROM ({inner})");
    let nested = (0..13).fold("TABLE parcel".into(), wrap);
    let program = "rewrite R: (filter ?c (as ?p (project ?es ?x))) => (copy ?p (filter (substitute ?c ?es) ?x))\nrule R";
    let (ending, firings) = run(program, &format!("SELECT * FROM ({nested}) WHERE id > 0"));
    assert!(ending.is_ok() && firings >= 2, "{ending:?} after {firings}");
}

#[test]
fn a_limit_does_not_let_a_run_take_all_memory() {
    let query = "SELECT * FROM parcel WHERE label = 'a'";
    let doubling = "rewrite R: (filter (= ?a ?b) ?x) => (filter (= (|| ?a ?a) ?b) ?x)";
    let error = run(&format!("{doubling}\nlimit 1000\nrule R"), query).0.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert!(error.message().starts_with("the run is too large: with R"), "{error}");
}

#[test]
fn a_long_chain_of_unions_is_merged_with_its_branches_in_order() {
    // Each branch comes twice, so that one link stands for several inputs.
    let weights = (0..1_000).map(|branch| branch % 500);
    let branch = |weight| format!("SELECT * FROM parcel WHERE weight = {weight}");
    let query = weights.clone().map(branch).join(" UNION ALL ");
    let reader = Reader::new().catalog(read_schema(SCHEMA).unwrap());
    let expected = weights.map(|weight| {
        format!(
            "  LogicalFilter(condition=[=($1, {weight})])\n    LogicalTableScan(table=[[parcel]])\n"
        )
    });
    let expected = format!("LogicalUnion(all=[true])\n{}", { expected }.join(""));
    for order in MatchOrder::ALL {
        let program = Program::parse(format!("order {order}\nrules UNION_MERGE PROJECT_REMOVE"));
        let outcome = HepPlanner::new(&program.unwrap()).run(reader.read(&query).unwrap());
        assert!(outcome.unwrap().plan.to_text().unwrap() == expected, "{order}");
    }
}

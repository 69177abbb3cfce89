//! Other systems' operators and spellings, and rules that exist only in Java.

use crate::command::hepegg;

const QUERY: &str = "SELECT customer, SUM(quantity), COUNT(*) FROM orders \
                     WHERE quantity NOT BETWEEN 2 AND 4 AND customer IN (1, 3) GROUP BY customer";

/// The query's plan in each system's words. `LOW` stands for its 2.
const PLANS: [(&str, &str); 5] = [
    (
        "",
        "CBO PLAN:
HiveAggregate(group=[{1}], agg#0=[sum($2)], agg#1=[count()])
  HiveFilter(condition=[AND(BETWEEN(true, $2, LOW, 4), IN($1, 1, 3))])
    HiveTableScan(table=[[default, orders]], table:alias=[o])",
    ),
    (
        "",
        "Execution Plan
PinotLogicalAggregate(group=[{0}], agg#0=[SUM($1)], agg#1=[COUNT($2)], aggType=[FINAL])
  PinotLogicalExchange(distribution=[hash[0]])
    PinotLogicalAggregate(group=[{1}], agg#0=[SUM($2)], agg#1=[COUNT()], aggType=[LEAF])
      LogicalFilter(condition=[AND(OR(<($2, LOW), >($2, 4)), IN($1, 1, 3))])
        PinotLogicalTableScan(table=[[default, orders]])",
    ),
    (
        "",
        "LogicalAggregate(group=[{1}], s=[SUM($2)], n=[COUNT()])
+- LogicalFilter(condition=[AND(OR(<($2, LOW), >($2, 4)), SEARCH($1, Sarg[1, 3]))])
   +- LogicalWatermarkAssigner(rowtime=[placed], watermark=[-($3, 5000:INTERVAL SECOND)])
      +- LogicalTableScan(table=[[default_catalog, default_database, orders]])",
    ),
    (
        "",
        "EnumerableAggregate(group=[{1}], s=[SUM($2)], n=[COUNT()])
  EnumerableFilter(condition=[AND(OR(<($2, LOW), >($2, 4)), SEARCH($1, Sarg[1, 3]))])
    EnumerableInterpreter
      BindableTableScan(table=[[orders]])",
    ),
    (
        " --operators own.hep --declare operator\tSieve\tis\tfilter",
        "LogicalAggregate(group=[{1}], s=[SUM($2)], n=[COUNT()])
  Sieve(condition=[AND(OR(<($2, LOW), >($2, 4)), SEARCH($1, Sarg[1, 3]))])
    Reader(table=[[orders]], splits=[4])",
    ),
];

#[test]
fn plans_of_other_systems_get_verdicts() {
    for (options, plan) in PLANS {
        for (low, status) in [("2", 0), ("3", 1)] {
            let plan = plan.replace("LOW", low);
            let files = [
                ("query.sql", QUERY.as_bytes()),
                ("own.txt", plan.as_bytes()),
                ("own.hep", b"operator Reader is scan ignoring splits"),
            ];
            let args =
                format!("check query.sql own.txt -s schema.sql --bound 0 --budget 300{options}");
            let ran = hepegg(&args, &files);
            assert_eq!((ran.status, &*ran.err), (status, ""), "{plan}\n{}", ran.out);
        }
    }
}

#[test]
fn why_explains_a_java_rule_by_its_operands() {
    let program = "extern Push \"PushRule\" java a.Rules.PUSH: (filter (union some values))\n\
                   extern Swap: (LogicalFilter (join))\n\
                   group {\nrules Push PROJECT_MERGE\nrule Swap\n}";
    let run = |args| hepegg(args, &[("own.hep", program.as_bytes())]);
    let ran = run("why Push plan.txt -s schema.sql -p own.hep");
    assert!(ran.out.contains("operand: ") && ran.out.contains("LogicalJoin"), "{}", ran.out);
    assert!(ran.err.contains("these exist only in Java: Push, Swap"), "{}", ran.err);
    let ran = run("why Swap plan.txt -s schema.sql -p own.hep");
    assert!(ran.out.contains("the operands match"), "{}", ran.out);
    let ran = run("validate own.hep --firings 1 --json");
    assert_eq!(
        (ran.status, super::rules_with("unsupported", &ran.out)),
        (3, vec!["Push".into(), "Swap".into()])
    );
}

//! Bad programs and rules, and the message that each gets.

use hepegg::format::{Reader, read_schema};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::{Error, ErrorKind, Source};

use crate::case_file::assert_none;

const SCHEMA: &str = "CREATE TABLE t (a INTEGER NOT NULL, b INTEGER)";
const FILTER: &str = "LogicalFilter(condition=[>($0, 1)])\n  LogicalTableScan(table=[[t]])\n";
const TOYS: &str = "operator a 0\noperator f 1\noperator g 1\n";

fn run(schema: &str, plan: &str, program: &str) -> Result<String, Error> {
    let program = Program::parse(Source::new("p", program))?;
    let reader = Reader::new().catalog(read_schema(schema)?).classes(program.classes().to_vec());
    HepPlanner::new(&program).run(reader.read(plan)?)?.plan.to_text()
}

fn complaint(found: Result<String, Error>, kind: ErrorKind, expected: &str) -> Option<String> {
    match found {
        Err(error) if error.kind() == kind && error.to_string() == expected => None,
        Err(error) => Some(format!("expected {expected}\n   found {error} ({:?})", error.kind())),
        Ok(plan) => Some(format!("expected {expected}\n   found {plan}")),
    }
}

#[test]
fn a_bad_program_is_refused_at_its_place() {
    #[rustfmt::skip]
    let cases = [
        ("rule FILTER_MERG", "p:1:6: unknown rule `FILTER_MERG`; did you mean `FILTER_MERGE`?"),
        ("FILTER_MERGE", "p:1:1: unknown instruction `FILTER_MERGE`; to run this rule, write `rule FILTER_MERGE`"),
        ("rule FILTER_MERGE PROJECT_MERGE", "p:1:19: `rule` takes one rule; write `rules` to run several together"),
        ("rules", "p:1:6: expected the name of a rule, found the end of the text"),
        ("group {\n  order top_down\n}", "p:2:3: an order cannot be inside a group; move it before the group"),
        ("group {\n  limit 1\n}", "p:2:3: a limit cannot be inside a group; move it before the group"),
        ("group {\n group {\n}\n}", "p:2:2: a group cannot be inside a group; close the first one before it"),
        ("repeat {\nrule FILTER_MERGE", "p:1:8: this `{` is never closed"),
        ("}", "p:1:1: this `}` closes nothing"),
        ("order botom_up", "p:1:7: expected a match order, found `botom_up`; did you mean `bottom_up`?"),
        ("limit many", "p:1:7: expected a whole number or `none`, found `many`"),
        ("limit 3 4", "p:1:9: expected the end of the line, found `4`"),
        ("lookup \"Filter", "p:1:8: this quote is never closed"),
        ("include standrad", "p:1:9: there is no file or built-in program `standrad`; did you mean `standard`?"),
        ("operator f 1\noperator f 2", "p:2:10: the operator `f` is declared twice"),
        ("rewrite R: (scan) => @\nrewrite R: (scan) => @", "p:2:9: `R` is defined twice"),
        ("rewrite A \"d\": (scan) => @\nrewrite B \"d\": (values) => @\nregister A B",
         "p:3:1: B and A are both described as `d`; registered rules need different descriptions"),
        ("variant V of FILTER_MERGE operand LogicalJoin", "p:1:35: the rule has no operand for a join"),
        ("rewrite R: (filtr _ ?x) => ?x", "p:1:12: unknown operator `filtr`; did you mean `filter`?"),
        ("rewrite R: (filter ?x) => ?x", "p:1:12: write this as `(filter condition input)`"),
        ("rewrite R: (filter ?c ?x => ?x", "p:1:12: this `(` is never closed"),
        ("rewrite R: (filter ?c ?x)", "p:1:26: expected `=>`, `if`, `unless` or `let`, found the end of the text"),
        ("rewrite R: ?x => ?x", "p:1:12: a pattern starts with an operator; `(any)` matches every operator"),
        ("rewrite R: (filter ?c ?in) => ?im", "p:1:31: `?im` is not bound; did you mean `?in`?"),
        ("rewrite R: (filter ?c ?x) => ?c", "p:1:30: expected a plan, found a scalar"),
        ("rewrite R: (filter ?x ?x) => ?x", "p:1:23: expected a plan, found a scalar"),
        ("rewrite R: (filter ?c ?x) if (is-absent ?x) => ?x", "p:1:41: expected a list of scalars, found a plan"),
        ("rewrite R: (filter ?c ?x) if (has-over) => ?x", "p:1:30: `has-over` takes a list of scalars, or a plan"),
        ("rewrite R: (filter ?c ?x) => (b.fitler ?c ?x)", "p:1:30: unknown operator or helper `b.fitler`; did you mean `b.filter`?"),
        ("rewrite R: (sort _ _ _ ?x) => (copy @ :key none)", "p:1:39: this operator is not known to have `:key`; did you mean `keys`?"),
    ];
    let check =
        |(program, message)| complaint(run(SCHEMA, FILTER, program), ErrorKind::Input, message);
    assert_none(cases.into_iter().filter_map(check));
}

#[test]
fn deep_nesting_is_refused() {
    for program in [format!("rewrite R: {}", "(".repeat(100_000)), "repeat {\n".repeat(100_000)] {
        assert!(
            run(SCHEMA, FILTER, &program).unwrap_err().message().contains("more than 100 deep")
        );
    }
}

#[test]
fn a_rule_that_breaks_the_plan_is_named() {
    let correlated = "LogicalFilter(condition=[EXISTS({\nLogicalFilter(condition=[=($0, $cor0.a)])\n  \
                      LogicalTableScan(table=[[t]])\n})], variablesSet=[[$cor0]])\n  LogicalTableScan(table=[[t]])\n";
    #[rustfmt::skip]
    let cases = [
        (FILTER, "(filter ?c ?x) => (project ?c ?x)", "p:5:1: rule R changed the row type from 2 columns to 1"),
        (FILTER, "(filter ?c ?x) => (project (list ?c ?c) ?x)", "p:5:1: rule R changed the row type: $0 was INTEGER NOT NULL and is BOOLEAN NOT NULL"),
        (FILTER, "(filter ?c ?x) => (filter (shift-past ?c ?x) ?x)", "p:4:30: rule R built a bad LogicalFilter: column $2 is out of range: the input has 2"),
        (FILTER, "(filter ?c ?x) => (filter 1 ?x)", "p:4:30: rule R built a bad LogicalFilter: the condition is INTEGER, not BOOLEAN"),
        (correlated, "(filter ?c ?x) => (filter ?c ?x)", "p:5:1: rule R left $cor0 unbound"),
        ("g\n  f\n    a\n", "a => (g (f @))", "p:5:1: rule R made a cycle: its result holds an operator above its match"),
    ];
    assert_none(cases.into_iter().filter_map(|(plan, rule, message)| {
        complaint(
            run(SCHEMA, plan, &format!("{TOYS}rewrite R: {rule}\nrule R")),
            ErrorKind::Rule,
            message,
        )
    }));
}

#[test]
fn an_endless_program_is_stopped_unless_a_limit_ends_it() {
    let swaps = format!("{TOYS}rewrite F: (f ?x) => (g ?x)\nrewrite G: (g ?x) => (f ?x)\n");
    let error = run("", "f\n  a\n", &format!("{swaps}rules F G")).unwrap_err();
    assert_eq!((error.kind(), error.place().unwrap().line()), (ErrorKind::Endless, 6));
    assert!(error.message().contains("F, G"), "{error}");
    assert_eq!(
        run("", "f\n  a\n", &format!("{swaps}order top_down\nlimit 20001\nrules F G")).unwrap(),
        "g\n  a\n"
    );
}

#[test]
fn a_schema_is_asked_for_only_when_a_width_is_needed() {
    let filters =
        format!("LogicalFilter(condition=[IS NULL($3)])\n  {}", FILTER.replace("\n  ", "\n    "));
    assert_eq!(run("", &filters, "rule FILTER_MERGE").unwrap().lines().count(), 2);
    let join = "LogicalFilter(condition=[>($4, 1)])\n  LogicalJoin(condition=[true], joinType=[inner])\n    \
                LogicalTableScan(table=[[t]])\n    LogicalTableScan(table=[[u]])\n";
    assert_eq!(run("", join, "rule FILTER_MERGE").unwrap(), join);
    let message = "p:1:1: rule FILTER_INTO_JOIN needs to know the columns of a LogicalTableScan; \
                   supply a schema with its table";
    assert_none(complaint(run("", join, "rule FILTER_INTO_JOIN"), ErrorKind::Input, message));
}

//! Program text and the rule language, where Calcite has nothing to compare with.

use std::collections::{HashMap, HashSet};

use hepegg::format::{Reader, read_schema};
use hepegg::hep::{Attempt, AttemptResult, HepPlanner, Observer, OneWay, Outcome};
use hepegg::plan::{Filter, Graph, Kind, Rel};
use hepegg::program::{Program, ProgramReader};
use hepegg::rule::{Call, Helpers, Operand, Rule, RuleSpec, SharedRule};
use hepegg::{Plan, Result};

use crate::case_file::{all_cases, assert_none};

const SCAN: &str = "LogicalTableScan(table=[[t]])";

/// Reads a chain of operators, written on one line with ` > ` between them, over the table `t`.
fn chain(operators: &str, program: &Program) -> Plan {
    let schema = read_schema("CREATE TABLE t (a INTEGER NOT NULL, b INTEGER)").unwrap();
    let reader = Reader::new().catalog(schema).settings(program.settings().clone());
    reader.classes(program.classes().to_vec()).read(chain_text(operators)).unwrap()
}

fn chain_text(operators: &str) -> String {
    let lines = operators.split(" > ").filter(|line| !line.is_empty()).chain([SCAN]);
    lines.enumerate().map(|(depth, line)| format!("{}{line}\n", "  ".repeat(depth))).collect()
}

fn run(operators: &str, program: &Program) -> Outcome {
    HepPlanner::new(program).run(chain(operators, program)).unwrap()
}

#[test]
fn rewrites_and_declarations_do_what_the_manual_says() {
    let rule = |text: &str| format!("rewrite R: {text}\nlimit 1\nrule R");
    let two_filters = "HiveFilter(condition=[>($0, 1)]) > HiveFilter(condition=[IS NULL($1)])";
    let sums = "LogicalProject(x=[+($0, $0)]) > LogicalProject(y=[+($0, 1)])";
    #[rustfmt::skip]
    let cases = [
        (rule("(filter (= ?e ?e) ?x) => (filter (is-not-null ?e) ?x)"), "LogicalFilter(condition=[=($1, $1)])", "LogicalFilter(condition=[IS NOT NULL($1)])"),
        (rule("(filter (= ?e ?e) ?x) => ?x"), "LogicalFilter(condition=[=($0, $1)])", "LogicalFilter(condition=[=($0, $1)])"),
        (rule("(filter true ?x) => ?x"), "LogicalFilter(condition=[true])", ""),
        (rule("(filter (and ?first ?rest...) ?x) => (filter (and ?rest...) (filter ?first ?x))"),
         "LogicalFilter(condition=[AND(>($0, 1), <($0, 5), IS NULL($1))])", "LogicalFilter(condition=[AND(<($0, 5), IS NULL($1))]) > LogicalFilter(condition=[>($0, 1)])"),
        (rule("(project (list (* ?e 1) ?rest...) ?x) => (copy @ :exprs (list ?e ?rest...))"), "LogicalProject(x=[*($0, 1)], y=[$1])", "LogicalProject(x=[$0], y=[$1])"),
        (rule("(project ?es ?x) => (project (for ?e ?es (- ?e)) ?x)"), "LogicalProject(x=[$0], y=[$1])", "LogicalProject($f0=[-($0)], $f1=[-($1)])"),
        (rule("(sort ?keys none ?n ?x) unless (is-absent ?n) => (sort none none ?n (sort ?keys none none ?x))"),
         "LogicalSort(sort0=[$0], dir0=[ASC], fetch=[3])", "LogicalSort(fetch=[3]) > LogicalSort(sort0=[$0], dir0=[ASC])"),
        (rule("(filter ?c ?x) => ?x when (is-nullable ?c) => (filter (not ?c) ?x)"), "LogicalFilter(condition=[>($0, 1)])", "LogicalFilter(condition=[NOT(>($0, 1))])"),
        (rule("(filter ?c ?x) => (filter ?c (filter ?c ?x)) | ?x"), "LogicalFilter(condition=[>($0, 1)])", ""),
        ("rule FILTER_MERGE".into(), two_filters, two_filters),
        ("operator HiveFilter is filter\nrule FILTER_MERGE".into(), two_filters, "LogicalFilter(condition=[AND(IS NULL($1), >($0, 1))])"),
        ("operator HiveFilter is filter\nvariant V of FILTER_MERGE operand LogicalFilter\nrule V".into(), two_filters, two_filters),
        (format!("operator HiveFilter is filter\n{}", rule("(logical-filter ?c ?x) => (HiveFilter ?c ?x)")), "LogicalFilter(condition=[>($0, 1)])", "HiveFilter(condition=[>($0, 1)])"),
        ("variant V of LIMIT_MERGE simplify_limit false\nrule V".into(), "LogicalSort(fetch=[0]) > LogicalSort(fetch=[3])", "LogicalSort(fetch=[0])"),
        ("set simplify_limit false\nrule LIMIT_MERGE".into(), "LogicalSort(fetch=[0]) > LogicalSort(fetch=[3])", "LogicalSort(fetch=[0])"),
        ("rule PROJECT_MERGE".into(), sums, "LogicalProject(x=[+(+($0, 1), +($0, 1))])"),
        ("variant V of PROJECT_MERGE \"Lean\" bloat 0\nregister V\nlookup \"Lean\"".into(), sums, sums),
        ("\u{feff}RULE\tprojectMergeRule  # any case\r\n\r\n".into(), sums, "LogicalProject(x=[+(+($0, 1), +($0, 1))])"),
    ];
    assert_none(cases.into_iter().filter_map(|(text, before, after)| {
        let program = Program::parse(&text).unwrap_or_else(|error| panic!("{text}: {error}"));
        let found = run(before, &program).plan.to_text().unwrap();
        (found != chain_text(after)).then(|| format!("{text}\n{found}"))
    }));
}

#[test]
fn a_variable_stays_with_a_sub_query_that_is_not_simplified_away() {
    let title = "a variable goes with the sub-query that simplifying removes";
    let case = all_cases().into_iter().find(|case| case.name.ends_with(title)).unwrap();
    let program = Program::parse(format!("set simplify false\n{}", case.text("program"))).unwrap();
    let outcome = HepPlanner::new(&program).run(case.plan("before", &program).unwrap()).unwrap();
    let text = outcome.plan.to_text().unwrap();
    assert_eq!(outcome.firings.len(), 1);
    assert!(text.contains("variablesSet=[[$cor0]]") && text.contains("$cor0.customer"), "{text}");
}

#[test]
fn the_text_of_each_stock_rule_is_a_program_that_does_the_same() {
    let copy = |rule: &SharedRule| {
        let (name, text) = (rule.spec().name(), rule.text().unwrap());
        let renamed = text.replace(&format!(" {name}\n"), &format!(" MY_{name}\n"));
        let program =
            Program::parse(renamed.replace(&format!(" {name} \""), &format!(" MY_{name} \"")));
        (name.to_owned(), program.unwrap().defined_rules()[0].clone())
    };
    let copies: HashMap<_, _> = hepegg::rules::all().iter().map(copy).collect();
    let mut fired = HashSet::new();
    // A variant's settings belong to stock rules, and the order in a class goes by names.
    let is_plain = |text: &str| ["variant", "class"].iter().all(|word| !text.contains(word));
    for case in all_cases().iter().filter(|case| is_plain(case.text("program"))) {
        let mut reader = ProgramReader::new();
        let mut renamed = String::new();
        for word in case.text("program").split_inclusive([' ', '\n']) {
            if let Some(copy) = copies.get(word.trim()) {
                (reader, renamed) = (reader.rule(copy.clone()), renamed + "MY_");
            }
            renamed += word;
        }
        if renamed.contains("MY_") {
            let program = reader.read(renamed).unwrap();
            let outcome =
                HepPlanner::new(&program).run(case.plan("before", &program).unwrap()).unwrap();
            assert_eq!(outcome.plan.to_text().unwrap(), case.text("after"), "{}", case.name);
            fired.extend(outcome.firings.iter().map(|firing| firing.rule.spec().name().to_owned()));
        }
    }
    assert!(fired.iter().filter(|name| name.starts_with("MY_")).count() > 180, "{fired:?}");
}

#[test]
fn every_stock_rule_is_documented_and_every_built_in_program_reads() {
    let bare = hepegg::rules::all().iter().filter(|rule| rule.spec().doc().is_empty());
    assert_none(bare.map(|rule| format!("{rule:?} has no documentation")));
    assert_none(
        Program::built_in_names()
            .filter_map(|name| Some(Program::built_in(name).err()?.to_string())),
    );
}

#[test]
fn a_users_helper_is_called() {
    let mut helpers = Helpers::default();
    helpers.add("is-narrow", |graph: &mut Graph, plan: Rel| graph.width(plan) < 2);
    let text = "rewrite R: (filter _ ?x) if (is-narrow ?x) => ?x\nrule R";
    let program = ProgramReader::new().helpers(helpers).read(text).unwrap();
    let filter = "LogicalFilter(condition=[true])";
    let outcome = run(&format!("{filter} > LogicalProject(a=[$0]) > {filter}"), &program);
    assert_eq!(
        outcome.plan.to_text().unwrap(),
        chain_text(&format!("LogicalProject(a=[$0]) > {filter}"))
    );
}

#[test]
fn the_cheapest_of_several_results_wins_and_the_first_on_a_tie() {
    struct Offers(RuleSpec);

    impl Rule for Offers {
        fn spec(&self) -> &RuleSpec {
            &self.0
        }

        fn apply(&self, graph: &mut Graph, call: &mut Call) {
            let [yes, no] = [true, false].map(|value| Filter::new(graph.boolean(value)));
            let (input, costly) = (graph.input(call[0]), graph.add(no.clone(), &[call[0]]));
            let (exact, equal) = (
                graph.add(yes.clone(), &[input]),
                graph.add_as(None, vec![("tie".into(), "1".into())], yes, &[input]),
            );
            [costly, exact, equal].into_iter().for_each(|result| call.offer(result));
        }
    }

    let rule = std::sync::Arc::new(Offers(RuleSpec::new("OFFERS", Operand::kind(Kind::Sort))));
    let program = Program::builder().add_rule_instance(rule).build().unwrap();
    let plan = run("LogicalSort(sort0=[$0], dir0=[ASC])", &program).plan;
    assert_eq!(plan.to_text().unwrap(), chain_text("LogicalFilter(condition=[true])"));
}

#[test]
fn an_observer_learns_what_came_of_each_attempt() {
    struct Log(Vec<String>);

    impl Observer for Log {
        fn attempted(&mut self, _: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
            let result = match attempt.result {
                AttemptResult::Replaced(_) => "Replaced".into(),
                other => format!("{other:?}"),
            };
            self.0.push(format!("{:?} {result} {}", attempt.rule, attempt.unmet.unwrap_or("-")));
            Ok(())
        }
    }

    let text = "rewrite A: (filter ?c ?x) if (has-over ?c) => ?x\nrewrite B: (filter _ _) => @\n\
                rewrite C: (filter _ ?x) => ?x\nrules A B C";
    let (program, mut log) = (Program::parse(text).unwrap(), Log(Vec::new()));
    HepPlanner::new(&program)
        .run_observed(chain("LogicalFilter(condition=[true])", &program), &mut log)
        .unwrap();
    assert_eq!(log.0, ["A Declined if (has-over ?c)", "B NoOp -", "C Replaced -"]);
}

#[test]
fn a_one_way_step_is_not_merged_and_makes_no_later_step_false() {
    // Dropping the sort changes which row LIMIT gives. Merging the filters above must not then
    // equate the first plan with the last.
    let text = "rewrite UNSORT: (sort _ none none ?x) => ?x\nrule UNSORT\nrule FILTER_MERGE";
    let program = Program::parse(text).unwrap();
    let before = "LogicalFilter(condition=[>($0, 1)]) > LogicalFilter(condition=[IS NULL($1)]) > \
                  LogicalAggregate(group=[{0, 1}]) > LogicalSort(fetch=[1]) > LogicalSort(sort0=[$0], dir0=[ASC])";
    let outcome = run(before, &program);
    assert_eq!(
        outcome.firings.iter().map(|firing| firing.one_way).collect::<Vec<_>>(),
        [Some(OneWay::Order), None]
    );
    let closed = outcome.close();
    assert_ne!(closed.egraph().find(closed.input), closed.egraph().find(closed.result));
}

#[test]
fn an_extern_rule_marks_the_result_inexact() {
    assert!(run("", &Program::parse("rule FILTER_MERGE").unwrap()).exact);
    assert!(!run("", &Program::parse("group {\nextern PinotRule\n}").unwrap()).exact);
}

#[test]
fn a_graph_can_move_between_threads() {
    let plan = chain("", &Program::default());
    assert_eq!(std::thread::spawn(move || plan.to_text().unwrap()).join().unwrap(), chain_text(""));
}

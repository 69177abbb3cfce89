//! The stock rules as a whole: each is tested both ways, has an example, and is what notes say.
//!
//! `RECORD=1 cargo test --test suite catalogue` renews the examples that no case shows any more.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use hepegg::format::{Reader, SAMPLE_SCHEMA, read_schema};
use hepegg::hep::{Attempt, AttemptResult, Firing, HepPlanner, Observer};
use hepegg::plan::{Filter, Func, Graph, Rel, TableFunction};
use hepegg::program::Program;
use hepegg::{Plan, Result, rules};

use crate::case_file::{all_cases, assert_none, tests_dir};
use crate::guards::some_guard;

/// No plan that can be written down makes these fire, in Calcite or here. Their docs say why.
const NEVER_FIRED: [&str; 4] =
    ["AGGREGATE_JOIN_TRANSPOSE", "COERCE_INPUTS", "FILTER_TABLE_FUNCTION_TRANSPOSE", "SORT_REMOVE"];

fn text_of(graph: &mut Graph, rel: Rel) -> Result<String> {
    let plan = graph.snapshot(rel);
    graph.plan_text(plan)
}

/// What the recorded cases show of each rule.
#[derive(Default)]
struct Shown {
    /// Each match with what replaced it.
    rewrites: BTreeMap<String, BTreeSet<String>>,
    /// The rules that a guard stopped, though their operands matched.
    declines: BTreeSet<String>,
}

impl Observer for Shown {
    fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
        let rule = attempt.rule.spec().name().to_owned();
        if let AttemptResult::Replaced(result) = attempt.result {
            let (before, after) = (text_of(graph, attempt.operators[0])?, text_of(graph, result)?);
            self.rewrites.entry(rule).or_default().insert(format!("{before}-- becomes\n{after}"));
        } else if attempt.result == AttemptResult::Declined && attempt.unmet.is_some() {
            self.declines.insert(rule);
        }
        Ok(())
    }
}

fn shown_by_cases() -> Shown {
    let mut shown = Shown::default();
    for case in all_cases() {
        let program = case.program().unwrap();
        let plan = case.plan("before", &program).unwrap();
        HepPlanner::new(&program).run_observed(plan, &mut shown).unwrap();
    }
    // Calcite cannot be given enumerable operators, and converts none that has a sub-query.
    for (class, attribute) in [("Filter", "condition"), ("Project", "e")] {
        let rule = format!("EnumerableRules.ENUMERABLE_{}_TO_CALC_RULE", class.to_uppercase());
        let program = Program::parse(format!("include enumerable-operators\nrule {rule}")).unwrap();
        let plan = format!(
            "Enumerable{class}(variablesSet=[[$cor0]], {attribute}=[EXISTS({{\n\
             LogicalFilter(condition=[=($0, $cor0.deptno)])\n  LogicalTableScan(table=[[dept]])\n\
             }})])\n  LogicalTableScan(table=[[emp]])"
        );
        let reader = Reader::new().catalog(read_schema(SAMPLE_SCHEMA).unwrap());
        let plan = reader.classes(program.classes().to_vec()).read(plan).unwrap();
        HepPlanner::new(&program).run_observed(plan, &mut shown).unwrap();
    }
    shown
}

#[test]
fn every_stock_rule_has_a_case_that_fires_and_one_that_declines() {
    let shown = shown_by_cases();
    assert_none(rules::all().iter().filter_map(|rule| {
        let name = rule.spec().name();
        match (shown.rewrites.contains_key(name), NEVER_FIRED.contains(&name)) {
            (false, false) => Some(format!("{name} fires in no case")),
            (true, true) => Some(format!("{name} fires after all")),
            _ if shown.declines.contains(name) => None,
            // Some rules rewrite all that their operands match.
            _ => some_guard(rule)
                .map(|guard| format!("{name} declines in no case, but it has the guard `{guard}`")),
        }
    }));
}

#[test]
fn every_example_is_a_firing_of_a_recorded_case() {
    let path = tests_dir().join("../rulesets/examples.txt");
    let old = fs::read_to_string(&path).unwrap();
    let mut new = String::from("A firing of each stock rule, from the cases in tests/cases/.\n");
    let mut stale = Vec::new();
    for (rule, rewrites) in shown_by_cases().rewrites {
        if !rules::all().iter().any(|stock| stock.spec().name() == rule) {
            continue;
        }
        let heading = format!("{rule}\n");
        let kept = old.split("\n== ").find_map(|entry| entry.strip_prefix(&heading));
        let example = kept.and_then(|kept| rewrites.get(kept)).or_else(|| {
            stale.push(format!("no case shows the example of {rule}"));
            // One that leaves no rows says little about a rule that can do more.
            rewrites.iter().min_by_key(|text| (text.contains("tuples=[[]]"), text.len()))
        });
        new += &format!("\n== {heading}{}", example.unwrap());
    }
    match std::env::var_os("RECORD") {
        Some(_) => fs::write(path, new).unwrap(),
        None => assert_none(stale),
    }
}

#[test]
fn a_constant_that_is_left_out_says_why() {
    let error = Program::parse("rule AGGREGATE_STAR_TABLE").unwrap_err().to_string();
    assert!(error.contains("it needs a lattice's star table"), "{error}");
}

#[test]
fn a_filter_goes_beneath_a_table_function_that_passes_its_columns_on() {
    let schema = read_schema("CREATE TABLE t (a BOOLEAN)").unwrap();
    let Plan { mut graph, root: scan, .. } =
        Reader::new().catalog(schema).read("LogicalTableScan(table=[[t]])").unwrap();
    let call = graph.call(Func::Named(graph.name("DEDUP")), []);
    let mut function = TableFunction::new(call, graph.row(scan));
    function.passes_columns = true;
    let (function, condition) = (graph.add(function, &[scan]), graph.column_of(scan, 0));
    let root = graph.add(Filter::new(condition), &[function]);

    let program = Program::parse("rule FILTER_TABLE_FUNCTION_TRANSPOSE").unwrap();
    let outcome = HepPlanner::new(&program).run(Plan::new(graph, root)).unwrap();
    let text = outcome.plan.to_text().unwrap();
    let beneath = "\n  LogicalFilter(condition=[$0])\n    LogicalTableScan(table=[[t]])\n";
    assert!(text.starts_with("LogicalTableFunctionScan(") && text.ends_with(beneath), "{text}");
}

/// Each firing's rule, and the whole plan after it.
struct Steps(Vec<(String, String)>);

impl Observer for Steps {
    fn fired(&mut self, graph: &mut Graph, firing: &Firing, root: Rel) -> Result<()> {
        self.0.push((firing.rule.spec().name().to_owned(), text_of(graph, root)?));
        Ok(())
    }
}

/// The blocks of `text` that are fenced as `language`, each with the prose before it.
fn blocks<'t>(text: &'t str, language: &str) -> Vec<(&'t str, &'t str)> {
    let parts: Vec<_> = text.split("```").collect();
    let block =
        |pair: &[&'t str]| Some((pair[0], pair.get(1)?.strip_prefix(language)?.trim_start()));
    parts.chunks(2).filter_map(block).collect()
}

#[test]
fn the_worked_example_shows_every_firing() {
    let note = fs::read_to_string(tests_dir().join("../notes/shardingsphere.md")).unwrap();
    let program = Program::built_in("shardingsphere").unwrap();
    let walks: Vec<_> = note.split("\n## ").map(|section| blocks(section, "text")).collect();
    let walks: Vec<_> = walks.iter().filter_map(|plans| plans.split_first()).collect();
    assert_eq!(walks.len(), 2);
    for ((_, start), written) in walks {
        let schema = read_schema(blocks(&note, "sql")[0].1).unwrap();
        let plan = Reader::new().catalog(schema).read(*start).unwrap();
        let mut steps = Steps(Vec::new());
        HepPlanner::new(&program).run_observed(plan, &mut steps).unwrap();
        assert_eq!(steps.0.len(), written.len(), "{:#?}", steps.0);
        for ((rule, plan), (prose, written)) in steps.0.iter().zip(written) {
            assert!(prose.contains(&format!("**{rule}**")), "{rule} fired at:{prose}");
            assert_eq!(plan, written);
        }
    }
}

#[test]
fn reducing_a_negated_decimal_without_a_limit_is_stopped() {
    let catalog = read_schema("CREATE TABLE t (price DECIMAL(9, 2));").unwrap();
    let text = "LogicalProject(refund=[-($0)])\n  LogicalTableScan(table=[[t]])\n";
    let plan = Reader::new().catalog(catalog).read(text).unwrap();
    let program = Program::parse("rule PROJECT_TO_CALC\nrule CALC_REDUCE_DECIMALS").unwrap();
    let error = HepPlanner::new(&program).with_budget(1_000).run(plan).err().unwrap();
    assert!(error.message().starts_with("CALC_REDUCE_DECIMALS never stops"), "{error}");
}

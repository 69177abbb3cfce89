//! Runs the recorded cases, and keeps them in step with live Calcite.
//!
//! `RECORD=1 cargo test --test suite calcite_gives -- --ignored` writes Calcite's answers into the
//! files. With `CASES=filter`, any of these tests reads only the files with that in their names.

use hepegg::Result;
use hepegg::hep::{Attempt, HepPlanner, Observer};
use hepegg::plan::{Graph, Rel};
use serde_json::{Value, json};

use crate::case_file::{Case, all_cases, assert_none, case_files, firings_text};
use crate::driver::ask_calcite;

fn complaints(check: impl Fn(&Case) -> Result<Option<String>>) -> Vec<String> {
    let complain = |case: &Case| {
        let complaint = check(case).unwrap_or_else(|error| Some(format!("error: {error}")))?;
        Some(format!("== {}\n{complaint}\n", case.name))
    };
    all_cases().iter().filter_map(complain).collect()
}

fn difference(case: &Case, section: &str, found: &str) -> Option<String> {
    let expected = case.get(section).unwrap_or("(not recorded)\n");
    (found != expected).then(|| format!("-- {section}, expected\n{expected}-- found\n{found}"))
}

fn run(case: &Case, observer: &mut dyn Observer) -> Result<Option<String>> {
    let program = case.program()?;
    let outcome =
        HepPlanner::new(&program).run_observed(case.plan("before", &program)?, observer)?;
    let firings = firings_text(outcome.firings.iter().map(|firing| firing.rule.spec().name()));
    Ok(difference(case, "after", &outcome.plan.to_text()?)
        .or(difference(case, "firings", &firings)))
}

#[test]
fn every_case_gives_the_recorded_plan_and_firings() {
    assert_none(complaints(|case| run(case, &mut ())));
}

#[test]
fn skipping_attempts_that_must_fail_changes_nothing() {
    struct EveryAttempt;

    impl Observer for EveryAttempt {
        fn wants_every_attempt(&self) -> bool {
            true
        }
    }

    assert_none(complaints(|case| run(case, &mut EveryAttempt)));
}

fn request(case: &Case) -> Value {
    let program = case.program().unwrap_or_else(|error| panic!("{}: {error}", case.name));
    let plan = match case.get("query") {
        Some(query) => query.to_owned(),
        None => hepegg::format::to_json(&case.plan("before", &program).unwrap()).unwrap(),
    };
    json!({"schema": case.schema(), "plan": plan, "program": program.text(), "emulate": true})
}

/// Puts Calcite's answer into `case`, and says what that changed or why it could not.
fn record(case: &mut Case, answer: &Value) -> Option<String> {
    let rules = answer["firings"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let firings = firings_text(rules);
    let mut sections = vec![("before", answer["before"].as_str().unwrap_or_default())];
    match (answer["plan"].as_str(), case.get("differs")) {
        (None, Some(_)) if answer["error"].to_string().contains("ShardingSphere.") => return None,
        _ if answer["kind"] == "request" => return Some(answer["error"].to_string()),
        (None, None) => return Some(answer["error"].to_string()),
        (Some(plan), None) => sections.extend([("after", plan), ("firings", &firings)]),
        (plan, Some(_)) if plan == case.get("after") && Some(&*firings) == case.get("firings") => {
            return Some("it does not differ from Calcite".into());
        }
        (_, Some(_)) => {}
    }
    let change = sections.iter().find_map(|(section, text)| difference(case, section, text));
    sections.iter().for_each(|(section, text)| case.set(section, text));
    change.filter(|_| std::env::var_os("RECORD").is_none())
}

#[test]
#[ignore = "needs Java and the Calcite driver"]
fn calcite_gives_the_recorded_answers() {
    let mut files = case_files();
    let requests: Vec<_> = files.iter().flat_map(|file| &file.cases).map(request).collect();
    let cases = files.iter_mut().flat_map(|file| &mut file.cases).zip(ask_calcite(&requests));
    let complaints: Vec<_> = cases
        .filter_map(|(case, answer)| {
            record(case, &answer).map(|why| format!("== {}\n{why}\n", case.name))
        })
        .collect();
    if std::env::var_os("RECORD").is_some() {
        files.iter().for_each(|file| std::fs::write(&file.path, file.to_string()).unwrap());
    }
    assert_none(complaints);
}

#[test]
fn an_observer_that_reads_every_row_type_changes_nothing() {
    struct Nosy;

    fn read_all(graph: &Graph, rel: Rel) {
        assert_eq!(graph.names(rel).len(), graph.width(rel));
        graph.inputs(rel).iter().for_each(|&input| read_all(graph, input));
    }

    impl Observer for Nosy {
        fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
            read_all(graph, attempt.root);
            Ok(())
        }
    }

    assert_none(complaints(|case| run(case, &mut Nosy)));
}

//! The invariant: after closing, successive plans share a class, unless a one-way step parts them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use hepegg::egg::Id;
use hepegg::format::{Reader, read_schema};
use hepegg::hep::{Firing, HepPlanner, Observer};
use hepegg::plan::{Graph, Rel};
use hepegg::program::Program;
use hepegg::{Plan, Result};
use serde_json::Value;

use crate::case_file::all_cases;

/// Keeps the exact term of each successive plan, and whether a one-way step led to it.
struct Plans(Vec<(Id, bool)>);

impl Observer for Plans {
    fn fired(&mut self, graph: &mut Graph, firing: &Firing, root: Rel) -> Result<()> {
        let plan = graph.snapshot(root);
        self.0.push((graph.id(plan), firing.one_way.is_some()));
        Ok(())
    }
}

/// Checks the invariant on one run, and returns its firings.
fn close(name: &str, mut plan: Plan, program: &Program) -> Result<Vec<Firing>> {
    let mut plans = Plans(vec![(plan.graph.id(plan.root), false)]);
    let outcome = HepPlanner::new(program).run_observed(plan, &mut plans)?;
    let (firings, closed) = (outcome.firings.clone(), outcome.close());
    plans.0.push((closed.result, false));
    for (step, pair) in plans.0.windows(2).enumerate() {
        let [before, after] = [pair[0].0, pair[1].0].map(|id| closed.egraph().find(id));
        assert!(pair[1].1 || before == after, "{name}: step {step} left the class");
    }
    Ok(firings)
}

#[test]
fn successive_plans_of_every_case_share_a_class() {
    for case in all_cases() {
        let program = case.program().unwrap();
        close(&case.name, case.plan("before", &program).unwrap(), &program).unwrap();
    }
}

/// Also prints the one-way steps, by reason and rule.
#[test]
#[ignore = "needs CONFORMANCE: files of JSON lines with a schema's path, `before` and `program`"]
fn successive_plans_of_conformance_cases_share_a_class() {
    for file in std::env::split_paths(&std::env::var_os("CONFORMANCE").expect("CONFORMANCE is set"))
    {
        let (mut runs, mut firings, mut one_way) = (0, 0, BTreeMap::<_, BTreeMap<_, usize>>::new());
        let text = fs::read_to_string(&file).unwrap();
        for case in text.lines().map(|line| line.parse::<Value>().unwrap()) {
            let field = |key: &str| case[key].as_str().unwrap_or_default();
            let schema =
                case["schema"].as_str().map(|name| file.with_file_name("").join(Path::new(name)));
            let schema = schema.map_or(String::new(), |path| fs::read_to_string(path).unwrap());
            let run = || {
                let program = Program::parse(field("program"))?;
                let reader = Reader::new()
                    .catalog(read_schema(&schema)?)
                    .classes(program.classes().to_vec());
                close(field("name"), reader.read(field("before"))?, &program)
            };
            let Ok(steps) =
                run().inspect_err(|error| println!("not run: {}: {error}", field("name")))
            else {
                continue;
            };
            (runs, firings) = (runs + 1, firings + steps.len());
            for (reason, step) in steps.iter().filter_map(|step| Some((step.one_way?, step))) {
                *one_way
                    .entry(reason)
                    .or_default()
                    .entry(step.rule.spec().name().to_owned())
                    .or_default() += 1;
            }
        }
        assert!(runs > 0);
        println!("{}: {runs} runs, {firings} firings", file.display());
        one_way.iter().for_each(|(reason, rules)| println!("  one-way, as {reason}: {rules:?}"));
    }
}

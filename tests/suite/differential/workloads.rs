//! Whole workloads under the programs of real systems.
//!
//! `WORKLOADS` lists folders with `schema.sql` and `queries/`, and `PROGRAMS` lists program files
//! or built-in names, each separated by colons. `a+b` runs one built-in program after another.
//! Calcite makes the plans.

use std::fs;
use std::path::Path;

use hepegg::calcite::{Driver, End, Trial};
use hepegg::format::{Reader, read_schema};
use hepegg::program::Program;
use hepegg::{Plan, rules};
use itertools::Itertools;
use serde_json::json;

use super::{Parting, calcite_has};

/// More than any query needs that has an end.
const BUDGET: usize = 1_000;

struct Query {
    name: String,
    schema: String,
    plan: Plan,
}

fn listed(variable: &str, default: &str) -> Vec<String> {
    let list = std::env::var(variable).unwrap_or_else(|_| default.into());
    list.split(':').map(String::from).collect()
}

fn queries(folder: &Path, driver: &mut Driver) -> Vec<Query> {
    let schema = fs::read_to_string(folder.join("schema.sql")).unwrap();
    let reader = Reader::new().catalog(read_schema(schema.as_str()).unwrap());
    let files = fs::read_dir(folder.join("queries")).unwrap().map(|file| file.unwrap().path());
    let convert = |file: std::path::PathBuf| {
        let (name, sql) = (file.display().to_string(), fs::read_to_string(&file).unwrap());
        let request = json!({"schema": schema, "plan": sql, "program": "", "json": true});
        let answer = driver.ask(&request).unwrap();
        let plan = answer["before_json"].as_str().unwrap_or_else(|| panic!("{name}: {answer}"));
        Query { name, schema: schema.clone(), plan: reader.read(plan).unwrap() }
    };
    files.sorted().map(convert).collect()
}

/// The program as `calcite 1.42`, without another system's own types, operators and rules.
fn stock_part(name: &str, driver: &mut Driver) -> Program {
    let includes = name.split('+').map(|part| format!("include {part}\n")).join("");
    let program = Program::parse(fs::read_to_string(name).unwrap_or(includes).as_str());
    let is_kept = |line: &&str| match line.trim().split_once(' ') {
        Some(("calcite" | "set" | "operator", _)) => false,
        Some(("rule", rule)) => rules::find(rule).ok().is_none_or(|it| calcite_has(&it, driver)),
        _ => true,
    };
    Program::parse(program.unwrap().text().unwrap().lines().filter(is_kept).join("\n").as_str())
        .unwrap()
}

#[test]
#[ignore = "needs Java and the Calcite driver"]
fn real_programs_rewrite_workloads_as_in_calcite() {
    let mut driver = Driver::start(None).unwrap();
    let folders = listed("WORKLOADS", "benches/workload");
    let queries = folders.iter().flat_map(|it| queries(it.as_ref(), &mut driver)).collect_vec();
    let mut short = Vec::new();
    for name in listed("PROGRAMS", "shardingsphere:pinot:flink") {
        let (program, mut identical) = (stock_part(&name, &mut driver), 0);
        for Query { name: query, schema, plan } in &queries {
            let trial = Trial::new(schema, plan, &program).with_budget(BUDGET);
            let (ours, theirs) = (trial.on_hepegg(), trial.on_calcite(&mut driver).unwrap());
            if !ours.agrees_with(&theirs) {
                println!("  {query} parts at {:?}", Parting::of(trial, &mut driver).rules);
            } else if ours.end == End::Endless {
                println!("  {query} has no end in either engine");
            } else {
                identical += 1;
            }
        }
        println!("{name}: {identical} of {} identical", queries.len());
        short.extend((identical * 100 < queries.len() * 95).then_some(name));
    }
    assert!(short.is_empty(), "under 95% identical: {short:?}");
}

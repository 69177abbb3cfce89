//! Auditing another engine: its log, its operators, its Java rules, and its plans before and after.

mod diff;
mod firings;
mod java;
mod logs;
mod systems;

use serde_json::Value;

/// The DEBUG log of `depot.Depot`, the sample engine, on Calcite 1.42.
const LOG: &str = include_str!("../../logs/depot.log");
const SCHEMA: &str = include_str!("../../../bindings/java/sample/schema.sql");

fn objects(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| line.parse().unwrap_or_else(|_| panic!("{lines}"))).collect()
}

/// The rules, in `audit --json` or `validate --json`, that have this verdict.
fn rules_with(verdict: &str, lines: &str) -> Vec<String> {
    let found = objects(lines).into_iter().filter(|it| it["verdict"] == verdict);
    found.map(|it| it["rule"].as_str().unwrap().into()).collect()
}

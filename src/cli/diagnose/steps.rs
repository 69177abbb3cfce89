//! Firings and loops, as text and as JSON.

use std::io::{self, Write};

use hepegg::Error;
use hepegg::diagnose::{Step, Trace};
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use crate::output::{Failure, Status};

pub fn indented(text: &str) -> String {
    textwrap::indent(text, "    ")
}

/// The lines of the match and the result, each after `-`, `+` or a blank.
pub fn diff(trace: &Trace, step: &Step) -> String {
    let [old, new] = trace.change(step);
    let line = |change: similar::Change<&str>| match change.tag() {
        ChangeTag::Delete => format!("- {change}"),
        ChangeTag::Insert => format!("+ {change}"),
        ChangeTag::Equal => format!("  {change}"),
    };
    TextDiff::from_lines(&old, &new).iter_all_changes().map(line).collect()
}

pub fn step_text(trace: &Trace, index: usize) -> String {
    let step = &trace.steps[index];
    let instruction = step.instruction.as_ref().map_or(String::new(), |p| format!(", by {p}"));
    format!("{}. {:?} at {}{instruction}\n{}", index + 1, step.rule, step.path, diff(trace, step))
}

pub fn step_json(trace: &Trace, index: usize) -> Value {
    let step = &trace.steps[index];
    let instruction = (step.instruction.as_ref())
        .map(|place| json!({"file": place.source().name(), "line": place.line()}));
    json!({
        "number": index + 1,
        "rule": step.rule.spec().name(),
        "instruction": instruction,
        "path": step.path.positions(),
        "diff": diff(trace, step),
    })
}

fn plan_text(trace: &Trace, steps: usize) -> String {
    trace.graph.plan_text(trace.plan_after(steps)).unwrap_or_else(|error| format!("({error})\n"))
}

/// The plan of a trace that loops, and one turn of the loop.
pub fn loop_text(example: &Trace) -> String {
    let Some((_, turn)) = &example.turn else { return String::new() };
    let steps = turn.clone().map(|index| indented(&step_text(example, index)));
    format!(
        "It loops on this plan:\n\n{}\nOne turn of the loop:\n\n{}",
        indented(&plan_text(example, 0)),
        itertools::join(steps, "\n")
    )
}

pub fn loop_json(example: &Trace) -> Value {
    let Some((found, turn)) = &example.turn else { return Value::Null };
    json!({
        "certain": found.is_certain(),
        "rules": found.rules.iter().map(|rule| rule.spec().name()).collect::<Vec<_>>(),
        "plan": plan_text(example, 0),
        "turn": turn.clone().map(|index| step_json(example, index)).collect::<Vec<_>>(),
    })
}

/// Tells the user of a loop, with its example.
pub fn report_loop(error: Error, example: &Trace) -> Status {
    let status = Failure::from(error).report();
    _ = io::stderr().write_all(loop_text(example).as_bytes());
    status
}

//! Writing a program as text.

use itertools::Itertools;

use super::words::{OPTIONS, ORDERS, VERSIONS, word_for};
use super::{Instruction, Placed, PlannerSetup, Program, Selection};
use crate::rule::SharedRule;

impl Program {
    /// The declarations as they were read, then the settings and instructions.
    pub(super) fn to_text(&self) -> String {
        let lines = setup_lines(&self.planner).into_iter().chain(lines(&self.instructions));
        lines.fold(self.declarations.clone(), |text, line| text + &line + "\n")
    }
}

/// A name, in quotes unless it is one word.
fn name(text: &str) -> String {
    let is_word = text.chars().all(|c| c.is_alphanumeric() || "_.-$".contains(c));
    if is_word && !text.is_empty() { text.into() } else { format!("\"{text}\"") }
}

/// The rules as an instruction names them.
pub(crate) fn rule_names(rules: &[SharedRule]) -> String {
    rules.iter().map(|rule| name(rule.spec().name())).join(" ")
}

fn setup_lines(setup: &PlannerSetup) -> Vec<String> {
    let PlannerSetup { version, options, registered, requested } = setup;
    (version.iter().map(|version| format!("calcite {}", word_for(version, VERSIONS))))
        .chain(options.iter().map(|option| format!("option {}", word_for(option, OPTIONS))))
        .chain((!registered.is_empty()).then(|| format!("register {}", rule_names(registered))))
        .chain(requested.iter().map(|convention| format!("request {}", name(convention.name()))))
        .collect()
}

fn block(head: &str, body: impl IntoIterator<Item = String>) -> Vec<String> {
    let body = body.into_iter().map(|line| format!("  {line}"));
    [format!("{head} {{")].into_iter().chain(body).chain(["}".into()]).collect()
}

pub(crate) fn lines(instructions: &[Placed]) -> Vec<String> {
    let written = |placed: &Placed| match &placed.instruction {
        Instruction::Run(selection) => selection_lines(selection),
        Instruction::Order(order) => vec![format!("order {}", word_for(order, ORDERS))],
        Instruction::Limit(None) => vec!["limit none".into()],
        Instruction::Limit(Some(limit)) => vec![format!("limit {limit}")],
        Instruction::Pass(pass) => vec![pass.to_string()],
        Instruction::Extern(rule) => vec![format!("extern {}", name(rule))],
        Instruction::Repeat { body, rounds: None } => block("repeat", lines(body)),
        Instruction::Repeat { body, rounds: Some(n) } => block(&format!("repeat {n}"), lines(body)),
        Instruction::Stage { body, planner } => {
            block("stage", setup_lines(planner).into_iter().chain(lines(body)))
        }
    };
    instructions.iter().flat_map(written).collect()
}

fn selection_lines(selection: &Selection) -> Vec<String> {
    vec![match selection {
        Selection::Rules(rules) if rules.is_empty() => return Vec::new(),
        Selection::Rules(rules) if rules.len() == 1 => format!("rule {}", rule_names(rules)),
        Selection::Rules(rules) => format!("rules {}", rule_names(rules)),
        Selection::Class(class) => format!("class {}", name(class)),
        Selection::Lookup(description) => format!("lookup \"{description}\""),
        Selection::Converters { guaranteed: true } => "converters guaranteed".into(),
        Selection::Converters { guaranteed: false } => "converters optional".into(),
        Selection::CommonSubexpressions => "common_subexpressions".into(),
        Selection::Group(members) => {
            return block("group", members.iter().flat_map(|(member, _)| selection_lines(member)));
        }
    }]
}

//! Writing a program: as text, and as calls of Calcite's `HepProgramBuilder`.

use itertools::Itertools;

use super::words::{OPTIONS, ORDERS, VERSIONS, word_for};
use super::{Instruction, Placed, PlannerOption, PlannerSetup, Program, Selection};
use crate::passes::PlanPass;
use crate::rule::SharedRule;
use crate::rules;

impl Program {
    /// The declarations as they were read, then the settings and instructions.
    pub(super) fn to_text(&self) -> String {
        let lines = setup_lines(&self.planner).into_iter().chain(lines(&self.instructions));
        lines.fold(self.declarations.clone(), |text, line| text + &line + "\n")
    }

    /// Java statements that build the program and run it on the plan in the variable `rel`.
    ///
    /// A rule that is not one of Calcite's stands by its name. What Calcite has no instruction
    /// for, such as `repeat` without a count, gets a comment.
    pub fn to_java(&self) -> String {
        let (mut parts, mut planners) = (Vec::new(), 0);
        java_planners(&self.instructions, &self.planner, &mut parts);
        let statements = |part: &JavaPart| match part {
            JavaPart::Pass(pass) => format!("rel = {};\n", java_pass(*pass)),
            JavaPart::Planner(calls, setup) => {
                planners += 1;
                java_run(planners, calls, setup)
            }
        };
        parts.iter().map(statements).join("\n")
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

enum JavaPart<'p> {
    Planner(Vec<String>, &'p PlannerSetup),
    Pass(PlanPass),
}

fn java_pass(pass: PlanPass) -> String {
    let builder = "RelFactories.LOGICAL_BUILDER.create(rel.getCluster(), null)";
    match pass {
        PlanPass::Decorrelate => format!("RelDecorrelator.decorrelateQuery(rel,\n    {builder})"),
        PlanPass::DecorrelateTopDown => {
            format!("TopDownGeneralDecorrelator.decorrelateQuery(rel,\n    {builder})")
        }
        PlanPass::Trim => format!("new RelFieldTrimmer(null,\n    {builder}).trim(rel)"),
    }
}

/// Splits instructions at their passes and stages, each of which Calcite runs with a planner of its own.
fn java_planners<'p>(
    instructions: &'p [Placed],
    setup: &'p PlannerSetup,
    planners: &mut Vec<JavaPart<'p>>,
) {
    let (mut calls, mut has_rules) = (Vec::new(), false);
    for (index, placed) in instructions.iter().enumerate() {
        if matches!(placed.instruction, Instruction::Stage { .. } | Instruction::Pass(_)) {
            planners
                .extend(std::mem::take(&mut has_rules).then_some(JavaPart::Planner(calls, setup)));
            match &placed.instruction {
                Instruction::Stage { body, planner } => java_planners(body, planner, planners),
                Instruction::Pass(pass) => planners.push(JavaPart::Pass(*pass)),
                _ => {}
            }
            // The order and the limit last beyond a stage.
            let earlier = instructions[..index].iter().filter(|placed| placed.is_setting());
            calls = earlier.flat_map(java_calls).collect();
        } else {
            has_rules |= !placed.is_setting();
            calls.extend(java_calls(placed));
        }
    }
    planners.extend(has_rules.then_some(JavaPart::Planner(calls, setup)));
}

fn java_run(count: usize, calls: &[String], setup: &PlannerSetup) -> String {
    let number = if count == 1 { String::new() } else { count.to_string() };
    let (program, planner) = (format!("program{number}"), format!("planner{number}"));
    let has = |option| setup.options.contains(&option);
    let mut lines = vec![format!("HepProgram {program} = HepProgram.builder()")];
    lines.extend(calls.iter().map(|call| format!("    {call}")));
    lines.push("    .build();".into());
    let no_dag = has(PlannerOption::NoDag);
    let rest = if no_dag { ", null, true, null, RelOptCostImpl.FACTORY" } else { "" };
    lines.push(format!("HepPlanner {planner} = new HepPlanner({program}{rest});"));
    let mut on_planner = Vec::new();
    on_planner.extend(has(PlannerOption::LargePlan).then(|| "setLargePlanMode(true)".into()));
    let caches = has(PlannerOption::FiredRulesCache);
    on_planner.extend(caches.then(|| "setEnableFiredRulesCache(true)".into()));
    on_planner.extend(setup.registered.iter().map(|rule| format!("addRule({})", java_rule(rule))));
    on_planner.push("setRoot(rel)".into());
    on_planner.extend(setup.requested.iter().map(|convention| {
        let convention = match convention.name() {
            "ENUMERABLE" => "EnumerableConvention.INSTANCE",
            other => other,
        };
        format!("changeTraits({planner}.getRoot(), rel.getTraitSet().replace({convention}))")
    }));
    lines.extend(on_planner.iter().map(|call| format!("{planner}.{call};")));
    lines.join("\n") + &format!("\nrel = {planner}.findBestExp();\n")
}

fn java_calls(placed: &Placed) -> Vec<String> {
    let subprogram = |body: &[Placed], remark: &str| {
        let calls = body.iter().flat_map(java_calls).chain([".build())".into()]);
        let head = format!(".addSubprogram(HepProgram.builder(){remark}");
        [head].into_iter().chain(calls.map(|call| format!("    {call}"))).collect()
    };
    vec![match &placed.instruction {
        Instruction::Run(selection) => return java_selection(selection),
        Instruction::Order(order) => {
            format!(".addMatchOrder(HepMatchOrder.{})", word_for(order, ORDERS).to_uppercase())
        }
        Instruction::Limit(None) => ".addMatchLimit(HepProgram.MATCH_UNTIL_FIXPOINT)".into(),
        Instruction::Limit(Some(limit)) => {
            format!(".addMatchLimit({})", limit.clamp(&i32::MIN.into(), &i32::MAX.into()))
        }
        Instruction::Pass(pass) => format!("// `{pass}` cannot run inside a subprogram"),
        Instruction::Extern(rule) => format!(".addRuleInstance({rule})"),
        Instruction::Repeat { body, rounds: Some(1) } => return subprogram(body, ""),
        Instruction::Repeat { body, rounds: Some(rounds) } => {
            return subprogram(body, &format!(" // runs once: add it {rounds} times"));
        }
        Instruction::Repeat { body, rounds: None } => {
            return subprogram(body, " // runs once: add it as often as it still fires");
        }
        Instruction::Stage { body, .. } => {
            return subprogram(body, " // a stage: it needs a planner of its own");
        }
    }]
}

fn java_selection(selection: &Selection) -> Vec<String> {
    vec![match selection {
        Selection::Rules(rules) => match &rules[..] {
            [] => return Vec::new(),
            [rule] => format!(".addRuleInstance({})", java_rule(rule)),
            [first @ .., last] => {
                let first = first.iter().map(|rule| format!("    {},", java_rule(rule)));
                let last = format!("    {}))", java_rule(last));
                let head = ".addRuleCollection(List.of(".to_owned();
                return [head].into_iter().chain(first).chain([last]).collect();
            }
        },
        Selection::Class(class) => format!(".addRuleClass({class}.class)"),
        Selection::Lookup(description) => format!(".addRuleByDescription({description:?})"),
        Selection::Converters { guaranteed } => format!(".addConverters({guaranteed})"),
        Selection::CommonSubexpressions => ".addCommonRelSubExprInstruction()".into(),
        Selection::Group(members) => {
            let calls = members.iter().flat_map(|(member, _)| java_selection(member));
            let (begin, end) = (".addGroupBegin()".to_owned(), ".addGroupEnd()".to_owned());
            return [begin].into_iter().chain(calls).chain([end]).collect();
        }
    }]
}

fn java_rule(rule: &SharedRule) -> String {
    let name = rule.spec().name();
    let is_stock = rules::find(name).is_ok_and(|stock| std::sync::Arc::ptr_eq(&stock, rule));
    match name.split_once('.').filter(|_| is_stock) {
        None if is_stock => format!("CoreRules.{name}"),
        Some((class, "DEFAULT")) => format!("{class}.Config.DEFAULT.toRule()"),
        // Calcite has no constants for these.
        Some((class @ "CoerceInputsRule", _)) => {
            let operand = rule.spec().operand().class_alone();
            format!("{class}.Config.DEFAULT.withOperandFor({operand}.class).toRule()")
        }
        _ => name.into(),
    }
}

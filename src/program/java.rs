//! Writing a program as calls of Calcite's `HepProgramBuilder`.

use itertools::Itertools;

use super::java_rule::OPERANDS;
use super::words::{ORDERS, word_for};
use super::{Instruction, Placed, PlannerOption, PlannerSetup, Program, Selection};
use crate::passes::PlanPass;

impl Program {
    /// Java statements that build the program and run it on the plan in the variable `rel`.
    ///
    /// A rule that is not one of Calcite's stands by its name. What Calcite has no instruction
    /// for, such as `repeat` without a count, gets a comment.
    pub fn to_java(&self) -> String {
        let (mut parts, mut planners) = (Vec::new(), 0);
        java_planners(self, &self.instructions, &self.planner, &mut parts);
        let statements = |part: &JavaPart| match part {
            JavaPart::Pass(pass) => format!("rel = {};\n", java_pass(*pass)),
            JavaPart::Planner(calls, setup) => {
                planners += 1;
                java_run(self, planners, calls, setup)
            }
        };
        let helper = self.changes_operands().then(|| OPERANDS.to_owned());
        helper.into_iter().chain(parts.iter().map(statements)).join("\n")
    }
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
    owner: &Program,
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
                Instruction::Stage { body, planner } => {
                    java_planners(owner, body, planner, planners)
                }
                Instruction::Pass(pass) => planners.push(JavaPart::Pass(*pass)),
                _ => {}
            }
            // The order and the limit last beyond a stage.
            let earlier = instructions[..index].iter().filter(|placed| placed.is_setting());
            calls = earlier.flat_map(|it| java_calls(owner, it)).collect();
        } else {
            has_rules |= !placed.is_setting();
            calls.extend(java_calls(owner, placed));
        }
    }
    planners.extend(has_rules.then_some(JavaPart::Planner(calls, setup)));
}

fn java_run(owner: &Program, count: usize, calls: &[String], setup: &PlannerSetup) -> String {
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
    on_planner
        .extend(setup.registered.iter().map(|rule| format!("addRule({})", owner.java_rule(rule))));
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

fn java_calls(owner: &Program, placed: &Placed) -> Vec<String> {
    let subprogram = |body: &[Placed], remark: &str| {
        let calls = body.iter().flat_map(|it| java_calls(owner, it)).chain([".build())".into()]);
        let head = format!(".addSubprogram(HepProgram.builder(){remark}");
        [head].into_iter().chain(calls.map(|call| format!("    {call}"))).collect()
    };
    vec![match &placed.instruction {
        Instruction::Run(selection) => return java_selection(owner, selection),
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

fn java_selection(owner: &Program, selection: &Selection) -> Vec<String> {
    vec![match selection {
        Selection::Rules(rules) => match &rules[..] {
            [] => return Vec::new(),
            [rule] => format!(".addRuleInstance({})", owner.java_rule(rule)),
            [first @ .., last] => {
                let first = first.iter().map(|rule| format!("    {},", owner.java_rule(rule)));
                let last = format!("    {}))", owner.java_rule(last));
                let head = ".addRuleCollection(List.of(".to_owned();
                return [head].into_iter().chain(first).chain([last]).collect();
            }
        },
        Selection::Class(class) => format!(".addRuleClass({class}.class)"),
        Selection::Lookup(description) => format!(".addRuleByDescription({description:?})"),
        Selection::Converters { guaranteed } => format!(".addConverters({guaranteed})"),
        Selection::CommonSubexpressions => ".addCommonRelSubExprInstruction()".into(),
        Selection::Group(members) => {
            let calls = members.iter().flat_map(|(member, _)| java_selection(owner, member));
            let (begin, end) = (".addGroupBegin()".to_owned(), ".addGroupEnd()".to_owned());
            return [begin].into_iter().chain(calls).chain([end]).collect();
        }
    }]
}

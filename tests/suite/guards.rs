//! Every guard of the stock rules is dropped in turn, where it stops a rule in a recorded case or
//! on a generated plan.
//!
//! `tests/guards.txt` says what then happens. `RECORD=1 cargo test --test suite guards -- --ignored`
//! writes it anew.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Mutex;

use hepegg::hep::{Attempt, AttemptResult, HepPlanner, Observer};
use hepegg::plan::{Graph, Rel};
use hepegg::program::Program;
use hepegg::rule::{Call, Rule, RuleSpec, SharedRule, without_guard};
use hepegg::validate::Checker;
use hepegg::{Plan, Result, rules};
use itertools::Itertools;
use rayon::prelude::*;

use crate::case_file::{all_cases, assert_none, tests_dir};

const PREAMBLE: &str = "\
Each guard of a stock rule, and what its rule does without it: in the recorded cases, and then on
generated plans. Guards that are worded alike count as one.

Refuted     it gives a plan that validation refutes
Fails       it builds a bad operator, or panics
Fires       it gives a plan with the same rows, where Calcite or termination asks for none
Inert       it has nothing to build, or a later guard stops it
Unreached   the guard never stops it
";

/// On how many matches a guard is dropped, for each rule.
const TRIES: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    #[default]
    Unreached,
    Inert,
    Fires,
    Fails,
    Refuted,
}

/// The requirement of each `call.require` and `call.insist` in the Rust files under `folder`.
fn written_guards(folder: &Path) -> BTreeSet<String> {
    let in_file = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        let calls = [".require(", ".insist("].map(|call| text.split(call).skip(1));
        calls.into_iter().flatten().filter_map(first_string).collect()
    };
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { written_guards(&path) } else { in_file(&path) })
        .collect()
}

/// The first of the arguments that `text` starts with that is a string.
fn first_string(text: &str) -> Option<String> {
    let mut depth = 1;
    for (index, part) in text.split('"').enumerate() {
        if index % 2 == 1 && depth == 1 {
            return Some(part.split("\\\n").map(str::trim_start).collect());
        } else if index % 2 == 1 {
            continue;
        }
        for c in part.chars() {
            depth += i32::from(c == '(') - i32::from(c == ')');
            if depth == 0 {
                return None;
            }
        }
    }
    None
}

/// The matches that a guard has stopped, by the guard and the rule's name.
#[derive(Default)]
struct Stops(BTreeMap<(String, String), Vec<(SharedRule, Plan)>>);

impl Stops {
    fn note(&mut self, guard: &str, rule: &SharedRule, graph: &mut Graph, matched: Rel) {
        let stops = self.0.entry((guard.into(), rule.spec().name().into())).or_default();
        if stops.len() < TRIES {
            let root = graph.snapshot(matched);
            stops.push((rule.clone(), Plan::new(graph.clone(), root)));
        }
    }

    fn of_cases() -> Self {
        let mut stops = Self::default();
        for case in all_cases() {
            let program = case.program().unwrap();
            let plan = case.plan("before", &program).unwrap();
            HepPlanner::new(&program).run_observed(plan, &mut stops).unwrap();
        }
        stops
    }

    /// Those on the plans that `validate` makes on its way to so many firings.
    fn generated(rule: &SharedRule, firings: usize) -> Self {
        let noting = Noting(rule.clone(), Mutex::default());
        _ = Checker::new().firings(firings).budget(0).rule(&noting);
        noting.1.into_inner().unwrap()
    }

    /// The strongest effect of dropping each guard, with so many databases for each firing.
    fn effects(self, databases: usize) -> BTreeMap<String, Effect> {
        let mut effects = BTreeMap::<_, Effect>::new();
        for ((guard, _), stops) in self.0 {
            let strongest = effects.entry(guard.clone()).or_default();
            for (rule, plan) in stops {
                if *strongest < Effect::Refuted {
                    *strongest =
                        effect(without_guard(rule, &guard), plan, databases).max(*strongest);
                }
            }
        }
        effects
    }
}

impl Observer for Stops {
    fn attempted(&mut self, graph: &mut Graph, attempt: &Attempt<'_>) -> Result<()> {
        if let Some(guard) = attempt.unmet.filter(|_| attempt.result == AttemptResult::Declined) {
            self.note(guard, attempt.rule, graph, attempt.operators[0]);
        }
        Ok(())
    }
}

struct Noting(SharedRule, Mutex<Stops>);

impl Rule for Noting {
    fn spec(&self) -> &RuleSpec {
        self.0.spec()
    }

    fn apply(&self, graph: &mut Graph, call: &mut Call) {
        if self.0.matches(graph, call) {
            self.0.apply(graph, call);
        }
        if let Some(guard) = call.unmet() {
            self.1.lock().unwrap().note(guard, &self.0, graph, call[0]);
        }
    }
}

/// A guard that stops `rule` on one of a few generated plans.
pub fn some_guard(rule: &SharedRule) -> Option<String> {
    Stops::generated(rule, 8).0.into_keys().next().map(|(guard, _)| guard)
}

fn effect(mutant: SharedRule, plan: Plan, databases: usize) -> Effect {
    let program = Program::builder().add_rule_instance(mutant).build().unwrap();
    let mut checker = Checker::new().budget(databases).observer();
    let run = || HepPlanner::new(&program).stop_after(1).run_observed(plan, &mut checker);
    match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(_)) if checker.finish().witness().is_some() => Effect::Refuted,
        Ok(Ok(outcome)) if outcome.firings.is_empty() => Effect::Inert,
        Ok(Ok(_)) => Effect::Fires,
        _ => Effect::Fails,
    }
}

/// Where each `if`, `unless` and `when` in rule text stands with its test, apart from those notes
/// of Calcite's faults that have a `when`.
pub fn text_guards(text: &str) -> Vec<Range<usize>> {
    let (mut guards, mut start, mut in_note) = (Vec::new(), 0, false);
    for line in text.split_inclusive('\n') {
        let first = line.split_whitespace().next().unwrap_or("#");
        in_note = first == "corrects" || in_note && first == "when";
        let keywords =
            [" if ", " unless ", " when "].into_iter().filter(|_| first != "#" && !in_note);
        for (at, keyword) in keywords.filter_map(|it| Some((start + line.find(it)?, it))) {
            let (test, mut depth) = (at + keyword.len(), 0);
            let length = text[test..].find(|c: char| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0 && c.is_whitespace()
            });
            guards.push(at + 1..length.map_or(text.len(), |length| test + length));
        }
        start += line.len();
    }
    guards
}

fn written() -> BTreeSet<String> {
    let mut guards = written_guards(&tests_dir().join("../src/stock"));
    for file in fs::read_dir(tests_dir().join("../rulesets/rules")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let worded = text_guards(&text).into_iter().map(|at| text[at].split_whitespace().join(" "));
        guards.extend(worded.filter(|guard| !guard.starts_with("when")));
    }
    guards
}

/// Each recorded guard that is still written, with its two effects.
fn recorded() -> BTreeMap<String, (String, String)> {
    let (text, written) = (fs::read_to_string(tests_dir().join("guards.txt")).unwrap(), written());
    let rows = text.lines().filter_map(|line| line.split('|').map(str::trim).collect_tuple());
    let rows = rows.map(|(a, b, guard)| (guard.to_owned(), (a.to_owned(), b.to_owned())));
    rows.filter(|(guard, _)| written.contains(guard)).collect()
}

#[test]
fn dropping_a_guard_changes_the_cases_that_need_it() {
    let (effects, mut needed) = (Stops::of_cases().effects(0), recorded());
    needed.retain(|_, (in_cases, _)| !["Inert", "Unreached"].contains(&in_cases.as_str()));
    assert!(needed.len() > 50);
    let idle = needed.keys().filter(|guard| effects.get(*guard) < Some(&Effect::Fires));
    assert_none(idle.map(|guard| format!("no case needs the guard `{guard}` any more")));
}

#[test]
#[ignore = "is slow in a debug build"]
fn every_guard_is_dropped_in_turn() {
    let in_cases = Stops::of_cases().effects(40);
    let by_rule =
        rules::all().par_iter().flat_map_iter(|rule| Stops::generated(rule, 40).effects(40));
    let generated = by_rule.collect::<Vec<_>>().into_iter().into_grouping_map().max();
    let effects = |guard: String| {
        let both = [in_cases.get(&guard), generated.get(&guard)];
        (both.map(|effect| effect.copied().unwrap_or_default()), guard)
    };
    let found = written().into_iter().map(effects).collect_vec();
    if std::env::var_os("RECORD").is_some() {
        let line = |([a, b], guard): &([Effect; 2], String)| {
            format!("{:9} | {:9} | {guard}\n", format!("{a:?}"), format!("{b:?}"))
        };
        let text = format!("{PREAMBLE}\n{}", found.iter().map(line).join(""));
        return fs::write(tests_dir().join("guards.txt"), text).unwrap();
    }
    let recorded = recorded();
    // Which rare plans are drawn changes with the generator, so a few may come and go.
    let was_refuted = recorded.values().filter(|(a, b)| a == "Refuted" || b == "Refuted").count();
    let refuted = found.iter().filter(|(both, _)| both.contains(&Effect::Refuted)).count();
    assert!(10 * refuted >= 9 * was_refuted, "{refuted} are refuted, of {was_refuted} before");
    let idle = found.iter().filter(|(both, _)| both.iter().all(|&effect| effect < Effect::Fires));
    let unknown = idle.filter(|(_, guard)| !recorded.contains_key(guard));
    assert_none(
        unknown.map(|(_, guard)| format!("nothing needs `{guard}`; add a case, or record it")),
    );
}

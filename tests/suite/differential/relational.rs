//! Random typed plans, and random programs over every stock rule that Calcite has too.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use hepegg::calcite::Driver;
use hepegg::format::read_schema;
use hepegg::generate::{Generator, SCHEMA};
use hepegg::hep::HepPlanner;
use hepegg::plan::Catalog;
use hepegg::program::Program;
use hepegg::rule::SharedRule;
use itertools::Itertools;
use serde_json::json;

use super::Input;

/// How many plans are drawn in search of one on which a trial's main rule fires.
const DRAWS: usize = 60;

static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| read_schema(SCHEMA).unwrap().into());

/// Calcite stacks the first up without end, and the second declines the driver's tables, which
/// hold no rows to enumerate. Either fires on any plan, and would hide every other rule's result.
const INCOMPARABLE: [&str; 2] =
    ["Bindables.FROM_NONE_RULE", "EnumerableRules.ENUMERABLE_TABLE_SCAN_RULE"];

/// The rules that model another system's own are left out too.
static RULES: LazyLock<Vec<SharedRule>> = LazyLock::new(|| {
    let mut driver = Driver::start(None).unwrap();
    let known = |rule: &&SharedRule| {
        let request = json!({"schema": SCHEMA, "plan": "VALUES 1", "program": format!("rule {}", rule.spec().name())});
        driver.ask(&request).unwrap()["kind"] != "request"
    };
    hepegg::rules::all()
        .iter()
        .filter(|rule| !INCOMPARABLE.contains(&rule.spec().name()))
        .filter(known)
        .cloned()
        .collect()
});

/// `None` if the plan is in classes that Calcite cannot be given.
pub fn generate(seed: u64) -> Option<Input> {
    let mut rng = Rng::with_seed(seed);
    // The rules take turns, so that none is left to chance.
    let wanted = std::env::var("RULES").unwrap_or_default();
    let is_wanted =
        |rule: &&SharedRule| wanted.split(',').any(|part| rule.spec().name().contains(part));
    let mains = RULES.iter().filter(is_wanted).collect_vec();
    let main = mains[seed as usize % mains.len()];
    let alone =
        Program::builder().add_match_limit(1).add_rule_instance(main.clone()).build().unwrap();
    let mut generator = Generator::new(CATALOG.clone(), seed);
    let draw = |_| {
        if rng.u8(..5) == 0 { generator.plan(4) } else { generator.around(main.spec().operand()) }
    };
    let fires = |plan: &hepegg::Plan| {
        HepPlanner::new(&alone)
            .run(plan.clone())
            .map_or(true, |outcome| !outcome.firings.is_empty())
    };
    // Some plans are taken unseen, or a rule that we fire too seldom would never be caught.
    let draws = if seed / mains.len() as u64 % 4 == 3 { 1 } else { DRAWS };
    let plan = (0..draws).map(draw).find_or_last(fires).unwrap();
    Input::new(&plan, program(&mut rng, main.spec().name()))
}

fn program(rng: &mut Rng, main: &str) -> String {
    let options = ["no_dag", "large_plan", "fired_rules_cache"];
    let mut lines = options
        .iter()
        .filter(|_| rng.u8(..12) == 0)
        .map(|name| format!("option {name}"))
        .collect_vec();
    for instruction in 0..rng.usize(1..=3) {
        if rng.bool() {
            lines.push(format!(
                "order {}",
                rng.choice(["arbitrary", "bottom_up", "top_down", "depth_first"]).unwrap()
            ));
        }
        if instruction == 0 || rng.bool() {
            lines.push(format!("limit {}", rng.usize(1..=6)));
        }
        let mut rules =
            (0..rng.usize(..5)).map(|_| rng.choice(&*RULES).unwrap().spec().name()).collect_vec();
        if instruction == 0 || rules.is_empty() {
            rules.insert(rng.usize(..=rules.len()), main);
        }
        let collection = format!("rules {}", rules.join(" "));
        lines.push(if rng.u8(..5) == 0 {
            format!("group {{\n{collection}\n}}")
        } else {
            collection
        });
    }
    lines.join("\n") + "\n"
}

//! Random typed plans, and random programs over every stock rule that Calcite has too.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex};

use fastrand::Rng;
use hepegg::Plan;
use hepegg::calcite::Driver;
use hepegg::format::read_schema;
use hepegg::generate::{Generator, SCHEMA};
use hepegg::plan::Catalog;
use hepegg::rule::SharedRule;
use itertools::Itertools;

use super::{Input, calcite_has};

static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| read_schema(SCHEMA).unwrap().into());

/// Calcite stacks the first up without end, and the second declines the driver's tables, which
/// hold no rows to enumerate. Either fires on any plan, and would hide every other rule's result.
const INCOMPARABLE: [&str; 2] =
    ["Bindables.FROM_NONE_RULE", "EnumerableRules.ENUMERABLE_TABLE_SCAN_RULE"];

/// The rules that model another system's own are left out too.
static RULES: LazyLock<Vec<SharedRule>> = LazyLock::new(|| {
    let mut driver = Driver::start(None).unwrap();
    hepegg::rules::all()
        .iter()
        .filter(|rule| !INCOMPARABLE.contains(&rule.spec().name()))
        .filter(|rule| calcite_has(rule, &mut driver))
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
    let mut generator = Generator::new(CATALOG.clone(), seed);
    // Some plans are taken unseen, or a rule that we fire too seldom would never be caught.
    let plan = match seed / mains.len() as u64 % 8 {
        3 => generator.around(main.spec().operand()),
        7 => generator.plan(4),
        _ => example(&generator, main).unwrap_or_else(|| generator.around(main.spec().operand())),
    };
    Input::new(&plan, program(&mut rng, main.spec().name()))
}

/// A plan on which `rule` fires. A search that fails is slow, so it is not made twice.
fn example(generator: &Generator, rule: &SharedRule) -> Option<Plan> {
    static BARREN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let (mut barren, name) = (BARREN.lock().unwrap(), rule.spec().name());
    if barren.contains(name) {
        return None;
    }
    let plan = generator.clone().examples(&**rule).next();
    barren.extend(plan.is_none().then(|| name.to_owned()));
    plan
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

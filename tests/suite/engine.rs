//! The planner's shortcuts change nothing, and spare it the work that they are meant to.

use fastrand::Rng;
use hepegg::hep::{Attempt, HepPlanner, Observer};
use hepegg::plan::Graph;
use hepegg::{Result, egg};
use itertools::iproduct;

use crate::toys;

const ORDERS: [&str; 5] = [
    "order top_down",
    "order bottom_up",
    "calcite 1.35\norder bottom_up",
    "order depth_first",
    "order arbitrary",
];

/// With `is_thorough`, the planner remembers nothing and sorts the plan anew after each firing.
struct Attempts {
    is_thorough: bool,
    count: usize,
}

impl Observer for Attempts {
    fn wants_every_attempt(&self) -> bool {
        self.is_thorough
    }

    fn attempted(&mut self, _: &mut Graph, _: &Attempt<'_>) -> Result<()> {
        self.count += 1;
        Ok(())
    }
}

type Firings = Vec<(String, egg::Id, egg::Id)>;

fn firings(program: &str, plan: &str, is_thorough: bool) -> (Result<Firings, String>, usize) {
    let ((program, plan), mut attempts) =
        (toys::read(program, plan), Attempts { is_thorough, count: 0 });
    let outcome = HepPlanner::new(&program).run_observed(plan, &mut attempts);
    let firings = outcome.map_err(|error| error.to_string()).map(|outcome| {
        outcome.firings.iter().map(|f| (f.rule.spec().name().to_owned(), f.old, f.new)).collect()
    });
    (firings, attempts.count)
}

#[test]
fn mending_the_order_gives_the_firings_of_sorting_again() {
    let seeds = std::env::var("TRIALS").map_or(40, |trials| trials.parse().unwrap());
    let options = ["", "option large_plan", "option no_dag", "option fired_rules_cache"];
    let mut fired = 0;
    for (seed, (index, order), option) in iproduct!(0..seeds, ORDERS.iter().enumerate(), options) {
        let mut rng = Rng::with_seed(seed * 8 + index as u64);
        // A thorough walk of the last two orders follows every path.
        let limit = if index < 3 { 40 } else { 10 };
        let program = toys::program(&mut rng, &format!("{option}\n{order}\nlimit {limit}"));
        let plan = toys::plan(&mut rng, 14);
        let (quick, _) = firings(&program, &plan, false);
        assert_eq!(quick, firings(&program, &plan, true).0, "{program}\n{plan}");
        fired += quick.map_or(0, |firings| firings.len());
    }
    assert!(fired as u64 > 100 * seeds, "only {fired} firings were compared");
}

#[test]
fn a_declined_match_is_not_tried_again_for_a_change_far_beneath() {
    let levels = 200;
    let line = |depth: usize| {
        let operator = ["LogicalProject(a=[+($0, 1)])", "LogicalFilter(condition=[>($0, 1)])"];
        format!("{}{}\n", " ".repeat(depth), operator[depth % 2])
    };
    let leaf = format!("{}LogicalValues(tuples=[[{{ 1 }}]])\n", " ".repeat(levels));
    let plan = (0..levels).map(line).collect::<String>() + &leaf;
    for order in ORDERS {
        let program = format!("{order}\nrules PROJECT_REMOVE FILTER_TO_CALC");
        let (firings, attempts) = firings(&program, &plan, false);
        assert_eq!(firings.unwrap().len(), levels / 2);
        assert!(attempts <= 2 * levels, "{order}: {attempts} attempts");
    }
}

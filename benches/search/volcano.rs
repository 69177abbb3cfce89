//! The Volcano search beside the real VolcanoPlanner, on generated plans and sets of rules.

use std::time::Instant;

use hepegg::Result;
use hepegg::calcite::Driver;
use hepegg::format::{read_schema, to_json};
use hepegg::generate::{Generator, SCHEMA};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::saturate::{Found, Search, Stop, Strategy};
use itertools::Itertools;
use serde_json::json;

const CASES: usize = 200;
/// A case that VolcanoPlanner has not finished after so many matches is left out.
const CALCITE_MATCHES: usize = 2_000;
/// Each side's time is the least of so many runs, taken in rounds over all the cases.
const ROUNDS: usize = 5;

/// Each case takes each of these with probability one half.
const RULES: &str = "FILTER_INTO_JOIN JOIN_CONDITION_PUSH FILTER_MERGE FILTER_PROJECT_TRANSPOSE
    FILTER_AGGREGATE_TRANSPOSE FILTER_SET_OP_TRANSPOSE FILTER_CORRELATE PROJECT_MERGE PROJECT_REMOVE
    PROJECT_JOIN_TRANSPOSE PROJECT_SET_OP_TRANSPOSE AGGREGATE_PROJECT_MERGE AGGREGATE_REMOVE
    UNION_MERGE UNION_TO_DISTINCT SORT_PROJECT_TRANSPOSE JOIN_COMMUTE JOIN_ASSOCIATE
    PruneEmptyRules.FILTER_INSTANCE PruneEmptyRules.PROJECT_INSTANCE
    PruneEmptyRules.JOIN_LEFT_INSTANCE PruneEmptyRules.UNION_INSTANCE";

pub fn compare(seed: u64) -> Result<()> {
    let mut driver = Driver::start(None)?;
    let (mut plans, mut random) =
        (Generator::new(read_schema(SCHEMA)?, seed), fastrand::Rng::with_seed(seed));
    let (mut cases, mut unchanged, mut unfinished) = (Vec::new(), 0, 0);
    while cases.len() < CASES {
        let plan = plans.plan(5);
        let program =
            format!("register {}", RULES.split_whitespace().filter(|_| random.bool()).join(" "));
        let request = json!({
            "schema": SCHEMA, "plan": to_json(&plan)?, "program": program,
            "volcano": true, "budget": CALCITE_MATCHES,
        });
        let answer = driver.ask(&request)?;
        match answer.get("error") {
            Some(_) => unfinished += 1,
            // Any search passes where the input is already the best.
            None if answer["plan"] == answer["before"] => unchanged += 1,
            None => cases.push((plan, Program::parse(&program)?, request, answer)),
        }
        assert!(unfinished < 10 * CASES, "VolcanoPlanner finishes next to nothing");
    }

    let (mut reached, mut lower, mut reached_recorded, mut saturated) = (0, 0, 0, 0);
    let mut reached_with_names = 0;
    for (plan, program, request, answer) in &cases {
        let hep = HepPlanner::new(program).run(plan.clone())?;
        let search = Search::new(program).with_strategy(Strategy::Volcano);
        let (named, found) = (search.run(hep.clone()), search.with_any_names().run(hep));
        let [cost, recorded] = ["cost", "best_cost"].map(|key| answer[key].as_f64().unwrap_or(0.0));
        let reaches = |found: &Found, cost: f64| found.cost <= cost * (1.0 + 1e-6);
        reached += usize::from(reaches(&found, cost));
        reached_with_names += usize::from(reaches(&named, cost));
        reached_recorded += usize::from(reaches(&found, recorded));
        lower += usize::from(found.cost < cost * (1.0 - 1e-6));
        saturated += usize::from(found.stop == Stop::Saturated);
        if !reaches(&found, cost) {
            let [before, best] =
                ["before", "plan"].map(|key| answer[key].as_str().unwrap_or_default());
            println!("\n{}\n{before}Calcite, {cost}:\n{best}", request["program"]);
            println!("hepegg, {} ({}):\n{}", found.cost, found.stop, found.plan.to_text()?);
        }
    }

    let mut times = vec![[f64::INFINITY; 2]; CASES];
    for _ in 0..ROUNDS {
        for ((plan, program, request, _), times) in cases.iter().zip(&mut times) {
            let hep = HepPlanner::new(program).run(plan.clone())?;
            let start = Instant::now();
            Search::new(program).with_strategy(Strategy::Volcano).with_any_names().run(hep);
            times[0] = times[0].min(start.elapsed().as_secs_f64() * 1e3);
            times[1] =
                times[1].min(driver.ask(request)?["nanos"].as_f64().unwrap_or(f64::NAN) / 1e6);
        }
    }
    println!(
        "\n{CASES} cases; left out: {unfinished} that Calcite did not finish, {unchanged} that it left as they were"
    );
    println!("the cost of Calcite's plan is reached on {reached}, and beaten on {lower} of those");
    println!("if the search alone must keep the column names, on {reached_with_names}");
    println!("the best cost that Calcite records is reached on {reached_recorded}");
    println!("the queue empties on {saturated}");
    for (side, name) in ["hepegg", "Calcite"].into_iter().enumerate() {
        let times = times.iter().map(|pair| pair[side]).collect_vec();
        println!("{name}, ms: in all {:.1}; {}", times.iter().sum::<f64>(), super::spread(times));
    }
    Ok(())
}

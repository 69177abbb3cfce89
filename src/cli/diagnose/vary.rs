//! `hepegg vary`

use hepegg::diagnose::{FixedPoint, Variation, vary};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::steps::indented;
use super::workload::Workload;
use crate::cost::CostArgs;
use crate::input::{PlanArgs, ProgramArgs};
use crate::output::{Done, Status, print};
use crate::table::{header, number, table};

const EXAMPLES: &str = "Examples:
  hepegg vary query.sql --schema schema.sql --program my.hep
  hepegg vary queries/ --schema schema.sql --permutations 100 --json
  hepegg vary query.sql --program my.hep --show 7 > permuted.hep";

/// Try other match orders and orders of the rules, and list the distinct results; PLAN may be a folder
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    cost: CostArgs,
    /// How many permutations of the rules to try
    #[arg(long, value_name = "COUNT", default_value_t = 32, value_parser = clap::value_parser!(u64).range(..=100_000))]
    permutations: u64,
    /// The number of the first permutation, which is its seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Just print the program under this permutation
    #[arg(long, value_name = "PERMUTATION", conflicts_with = "json")]
    show: Option<u64>,
    /// Print one line of JSON for each plan
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Done {
    let program = args.program.load()?;
    if let Some(seed) = args.show {
        print(Variation::Permutation(seed).apply(&program).text().unwrap_or_default())?;
        return Ok(Status::Done);
    }
    let workload = Workload::load(&args.plan, &program)?;
    let model = args.cost.load(&args.plan.schema, &workload.reader(&program))?.model;
    let Workload { names, plans, .. } = workload;
    let seeds = || (0..args.permutations).map(|index| args.seed.wrapping_add(index));
    let results: Vec<_> =
        plans.into_par_iter().map(|plan| vary(&program, &plan, &model, seeds())).collect();
    print(&match &results[..] {
        _ if args.json => names.iter().zip(&results).map(as_json).collect(),
        [points] if !args.plan.plan.is_dir() => one_plan(points),
        _ => many_plans(&names, &results),
    })?;
    Ok(Status::Done)
}

fn cost(point: &FixedPoint) -> Option<f64> {
    point.result.as_ref().ok().map(|(_, cost)| *cost)
}

fn pair(point: &FixedPoint) -> Option<String> {
    point.pair.as_ref().map(|[first, second]| format!("{first:?} before {second:?}"))
}

fn as_json((name, points): (&String, &Vec<FixedPoint>)) -> String {
    let point = |point: &FixedPoint| {
        json!({
            "cost": cost(point),
            "plan": point.result.as_ref().ok().map(|(plan, _)| plan),
            "error": point.result.as_ref().err(),
            "variations": point.variations.iter().map(ToString::to_string).collect::<Value>(),
            "pair": point.pair.as_ref().map(|pair| pair.each_ref().map(|rule| rule.spec().name())),
        })
    };
    format!(
        "{}\n",
        json!({"name": name, "fixed_points": points.iter().map(point).collect::<Value>()})
    )
}

fn one_plan(points: &[FixedPoint]) -> String {
    let tried: usize = points.iter().map(|point| point.variations.len()).sum();
    let describe = |(index, point): (usize, &FixedPoint)| {
        let seed = |variation: &Variation| match variation {
            Variation::Permutation(seed) => itertools::Either::Right(*seed),
            other => itertools::Either::Left(other.to_string()),
        };
        let (mut ways, seeds): (Vec<_>, Vec<_>) = point.variations.iter().partition_map(seed);
        ways.extend(match seeds[..] {
            [] => None,
            [seed] => Some(format!("permutation {seed}")),
            [first, ..] => Some(format!("{} permutations, such as {first}", seeds.len())),
        });
        let (head, plan) = match &point.result {
            Ok((plan, cost)) => (format!("cost {}", number(*cost)), indented(plan)),
            Err(error) => (error.clone(), String::new()),
        };
        let decider = pair(point).map_or(String::new(), |pair| format!("  decided by: {pair}\n"));
        format!("{}. {head}\n  from: {}\n{decider}{plan}", index + 1, ways.join("; "))
    };
    let head = match points.len() {
        1 => format!("All {tried} variations of the program give the same result.\n"),
        count => format!("{tried} variations of the program give {count} different results.\n"),
    };
    [head].into_iter().chain(points.iter().enumerate().map(describe)).join("\n")
}

fn many_plans(names: &[String], results: &[Vec<FixedPoint>]) -> String {
    let row = |(name, points): (&String, &Vec<FixedPoint>)| {
        let costs = points.iter().filter_map(cost).sorted_by(f64::total_cmp).collect_vec();
        let figures = [cost(&points[0]), costs.first().copied(), costs.last().copied()];
        let counts = [points.len(), points.len() - costs.len()].map(|count| count.to_string());
        let figures = figures.map(|cost| cost.map_or("-".into(), number));
        [name.clone()].into_iter().chain(counts).chain(figures).collect()
    };
    let head = header(["query", "results", "failures", "as written", "cheapest", "dearest"]);
    let mut text = table([head].into_iter().chain(names.iter().zip(results).map(row)));
    let sensitive = results.iter().filter(|points| points.len() > 1).count();
    text += &format!("\n{sensitive} of {} queries have more than one result.\n", results.len());
    let pairs = results.iter().flat_map(|points| points.iter().filter_map(pair).unique()).counts();
    let pairs = pairs.into_iter().sorted_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
    let rows = pairs.map(|(pair, count)| vec![pair, count.to_string()]).collect_vec();
    if !rows.is_empty() {
        text += "\n";
        text += &table([header(["what decides", "queries"])].into_iter().chain(rows));
    }
    text
}

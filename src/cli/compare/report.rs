//! The comparison of one query, as text and as JSON.

use hepegg::saturate::{Ablation, Stop};
use itertools::{EitherOrBoth, Itertools};
use serde_json::{Map, Value, json};

use super::{Args, Entry};
use crate::cost::Costs;
use crate::table::{header, number, table};

/// Plans that are wider than this together go one under the other.
const MAX_WIDTH: usize = 160;
const TEXT_WIDTH: usize = 100;

impl Entry {
    pub(super) fn milliseconds(&self) -> f64 {
        self.time.as_micros() as f64 / 1000.0
    }
}

pub fn json(args: &Args, costs: &Costs, entries: &[Entry]) -> Value {
    let mut all = Map::new();
    for entry in entries {
        let mut one = json!({"cost": entry.cost, "plan": entry.plan.text});
        if let Some((stop, spent)) = entry.ending {
            one["stop"] = stop.to_string().into();
            one["nodes"] = spent.nodes.into();
            one["matches"] = spent.matches.into();
            one["iterations"] = spent.iterations.into();
            one["ratio"] = entry.ratio.into();
        }
        one["operators"] = entry.plan.operators.into();
        if let Some(steps) = &entry.steps {
            one["steps"] = json!(steps);
        }
        if args.curve && entry.ending.is_some() {
            let points = entry.curve.iter();
            one["curve"] =
                points.map(|it| json!({"matches": it.matches, "cost": it.cost})).collect();
        }
        if args.ablate && entry.ending.is_some() {
            let without = |it: &Ablation| json!({"rule": it.rule.spec().name(), "cost": it.cost, "hep_cost": it.hep_cost});
            one["without"] = entry.ablations.iter().map(without).collect();
        }
        if args.timings {
            one["milliseconds"] = entry.milliseconds().into();
        }
        all.insert(entry.planner.clone(), one);
    }
    all.insert("cost_model".into(), costs.name.into());
    all.into()
}

pub fn text(costs: &Costs, entries: &[Entry]) -> String {
    let header = header(["", "cost", "hep/cost", "operators", "time", "nodes", "matches", "stop"]);
    let row = |entry: &Entry| {
        let mut cells = vec![entry.planner.clone(), number(entry.cost), number(entry.ratio)];
        cells.extend([entry.plan.operators.to_string(), format!("{:.1} ms", entry.milliseconds())]);
        if let Some((stop, spent)) = entry.ending {
            cells.extend([spent.nodes.to_string(), spent.matches.to_string(), stop.to_string()]);
        }
        cells
    };
    let mut text = table([header].into_iter().chain(entries.iter().map(row)));
    text += &format!("\nCosts are those of `--cost {}`.\n", costs.name);
    let stops = entries.iter().filter_map(|entry| Some(entry.ending?.0));
    text.extend(stops.filter_map(option_that_lifts).unique().map(|option| {
        format!("A search that was cut short may find more with a higher `{option}`.\n")
    }));
    let (hep, cheaper) =
        (&entries[0], entries.iter().filter(|entry| entry.ratio > 1.0).collect_vec());
    if cheaper.is_empty() {
        return text + "No search found a cheaper plan than Hep's:\n\n" + &hep.plan.text;
    }
    if hep.plan.has_sub_queries {
        text += "A search also rewrites the plans of sub-queries, which Hep does not enter.\n";
    }
    let distinct = cheaper.iter().copied().unique_by(|entry| &entry.plan.text).collect_vec();
    text += &plans(&[&[hep], &distinct[..]].concat());
    for entry in distinct {
        let steps = entry.steps.as_deref().unwrap_or_default();
        let (name, count) = (&entry.planner, steps.len());
        text +=
            &format!("\nSteps from the input to the plan of {name}: {count}\n{}\n", chain(steps));
    }
    text
}

fn option_that_lifts(stop: Stop) -> Option<&'static str> {
    match stop {
        Stop::NodeLimit => Some("--max-nodes"),
        Stop::MatchLimit => Some("--max-matches"),
        Stop::IterationLimit => Some("--max-iterations"),
        _ => None,
    }
}

/// The steps as a paragraph, in which a line ends only between two.
fn chain(steps: &[String]) -> String {
    const NO_BREAK: &str = "\u{a0}";
    let run = |(count, step): (usize, &String)| {
        let run = if count == 1 { step.clone() } else { format!("{step} ×{count}") };
        run.replace(' ', NO_BREAK)
    };
    let options = textwrap::Options::new(TEXT_WIDTH).initial_indent("  ").subsequent_indent("  ");
    textwrap::fill(&steps.iter().dedup_with_count().map(run).join(", "), options)
        .replace(NO_BREAK, " ")
}

fn plans(entries: &[&Entry]) -> String {
    let titled = |entry: &&Entry| format!("{}:\n{}", entry.planner, entry.plan.text);
    let width = |text: &str| text.lines().map(|line| line.chars().count()).max().unwrap_or(0);
    let plans = entries.iter().map(titled).collect_vec();
    if plans.iter().map(|plan| width(plan) + 3).sum::<usize>() > MAX_WIDTH {
        return format!("\n{}", plans.join("\n"));
    }
    let beside = |left: String, right: String| {
        let width = width(&left);
        let lines = left.lines().zip_longest(right.lines()).map(EitherOrBoth::or_default);
        lines.map(|(a, b)| format!("{a:width$} | {b}").trim_end().to_owned() + "\n").collect()
    };
    format!("\n{}", plans.into_iter().reduce(beside).unwrap_or_default())
}

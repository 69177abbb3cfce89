//! What `--curve` and `--ablate` add, for one query or many.

use itertools::Itertools;

use super::{Args, Entry, Row};
use crate::table::{header, number, table};

/// Costs that differ by a smaller factor are the same.
const SAME: f64 = 1.000_001;

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn ratio(cost: f64, other: f64) -> f64 {
    if cost == other { 1.0 } else { (cost / other).clamp(f64::MIN_POSITIVE, f64::MAX) }
}

/// For each search and each of its trials, a label and a ratio for each query that was compared.
type Trials<'a, L> = Vec<(&'a str, Vec<(L, Vec<f64>)>)>;

fn gather<L>(rows: &[Row], each: impl Fn(&Entry, &Entry) -> Vec<(L, f64)>) -> Trials<'_, L> {
    let mut searches: Trials<L> = Vec::new();
    for entries in rows.iter().filter_map(|row| row.1.as_ref().ok()) {
        for (index, entry) in entries[1..].iter().enumerate() {
            let trials = each(&entries[0], entry).into_iter();
            match searches.get_mut(index) {
                Some((_, known)) => known.iter_mut().zip(trials).for_each(|(a, b)| a.1.push(b.1)),
                None => {
                    searches.push((&entry.planner, trials.map(|it| (it.0, vec![it.1])).collect()))
                }
            }
        }
    }
    searches.retain(|search| !search.1.is_empty());
    searches
}

/// Hep's cost over the search's, by budget.
pub fn curves(rows: &[Row]) -> Trials<'_, usize> {
    gather(rows, |hep, it| it.curve.iter().map(|p| (p.matches, ratio(hep.cost, p.cost))).collect())
}

/// The cost without a rule over that with all, by rule.
fn ablations(rows: &[Row]) -> Trials<'_, String> {
    gather(rows, |_, entry| {
        let without = entry.ablations.iter();
        without.map(|it| (it.rule.spec().name().into(), ratio(it.cost, entry.cost))).collect()
    })
}

pub fn text(rows: &[Row]) -> String {
    let line = |label: String, ratios: &[f64]| {
        let above = ratios.iter().filter(|&&ratio| ratio > SAME).count();
        let figures = [geometric_mean(ratios), ratios.iter().copied().fold(0.0, f64::max)];
        let above = format!("{above} of {}", ratios.len());
        [label, above].into_iter().chain(figures.map(number)).collect_vec()
    };
    let mut text = String::new();
    for (search, points) in curves(rows) {
        let lines = points.iter().map(|(matches, ratios)| line(matches.to_string(), ratios));
        text += &format!("\nHep's cost over that of {search}, by budget:\n");
        text += &table(
            [header(["matches", "cheaper", "geometric mean", "most"])].into_iter().chain(lines),
        );
    }
    for (search, mut rules) in ablations(rows) {
        rules.sort_by(|a, b| geometric_mean(&b.1).total_cmp(&geometric_mean(&a.1)));
        let lines = rules.into_iter().map(|(rule, ratios)| line(rule, &ratios));
        text += &format!("\nThe cost of {search} without a rule, over its cost with all:\n");
        text += &table(
            [header(["without", "costlier", "geometric mean", "most"])].into_iter().chain(lines),
        );
    }
    text
}

/// A line for each query, search and trial. The ratios are those of [`text`].
pub fn records(args: &Args, rows: &[Row]) -> Vec<Vec<String>> {
    let trial = if args.curve { "matches" } else { "without" };
    let mut records = vec![header(["query", "planner", trial, "cost", "ratio", "error"])];
    for (name, entries) in rows {
        records.extend(entries.as_ref().err().map(|error| header([name, "", "", "", "", error])));
        let Ok([hep, searches @ ..]) = entries.as_deref() else { continue };
        for entry in searches {
            let curve = entry.curve.iter();
            let curve =
                curve.map(|it| (it.matches.to_string(), [it.cost, ratio(hep.cost, it.cost)]));
            let without = (entry.ablations.iter())
                .map(|it| (it.rule.spec().name().into(), [it.cost, ratio(it.cost, entry.cost)]));
            for (trial, figures) in curve.chain(without) {
                let [cost, ratio] = figures.map(|figure| format!("{figure:?}"));
                records.push(header([name, &entry.planner, &trial, &cost, &ratio, ""]));
            }
        }
    }
    records
}

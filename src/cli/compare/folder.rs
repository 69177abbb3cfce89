//! Comparing every query in a folder.

use std::path::PathBuf;

use hepegg::format::Reader;
use hepegg::saturate::Stop;
use indicatif::ProgressBar;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use super::{Args, Programs, Row, plot, progress_bar, report, save, trials};
use crate::cost::Costs;
use crate::input::{bad_input, files_in, load};
use crate::output::Done;
use crate::output::{Status, print, warn};
use crate::table::{number, table};

pub fn run(args: &Args, programs: &Programs, reader: &Reader, costs: &Costs) -> Done {
    if args.best || args.dot.is_some() || args.egraph.is_some() {
        return Err(bad_input("--best, --dot and --egraph take one query, not a folder").into());
    }
    let files = files_in(&args.plan.plan)?;
    let bar = progress_bar(files.len(), "{wide_bar} {pos}/{len} queries, {elapsed}");
    let compare = |path: &PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut warnings = Vec::new();
        let entries = load(path).and_then(|source| reader.read(source));
        let entries = entries.and_then(|plan| {
            warnings.extend_from_slice(&plan.warnings);
            args.compare(programs, costs, plan, &ProgressBar::hidden(), |entry, mut found| {
                let steps = || found.steps().iter().map(ToString::to_string).collect();
                entry.steps = args.json.then(steps);
                warnings.append(&mut found.plan.warnings);
            })
        });
        bar.inc(1);
        ((name, entries.map_err(|error| error.to_string())), warnings)
    };
    let (rows, warnings): (Vec<Row>, Vec<Vec<String>>) = files.par_iter().map(compare).unzip();
    bar.finish_and_clear();
    for ((name, entries), warnings) in rows.iter().zip(warnings) {
        let failure = entries.as_ref().err().map(|error| format!("not compared: {error}"));
        warnings
            .into_iter()
            .unique()
            .chain(failure)
            .for_each(|text| warn(format!("{name}: {text}")));
    }
    print(&match () {
        _ if args.json => rows.iter().map(|row| json_line(args, costs, row)).collect(),
        _ if args.csv => csv(args, &rows),
        _ => text(args, costs, &rows) + &trials::text(&rows),
    })?;
    save(args.svg.as_deref(), || plot::svg(args, &rows))?;
    Ok(if rows.iter().all(|row| row.1.is_ok()) { Status::Done } else { Status::Finding })
}

fn json_line(args: &Args, costs: &Costs, (name, entries): &Row) -> String {
    let mut line = match entries {
        Ok(entries) => report::json(args, costs, entries),
        Err(error) => json!({"error": error}),
    };
    line["name"] = json!(name);
    format!("{line}\n")
}

pub fn csv(args: &Args, rows: &[Row]) -> String {
    let records =
        if args.curve || args.ablate { trials::records(args, rows) } else { records(args, rows) };
    let mut bytes = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut bytes);
    for mut record in records {
        record.iter_mut().for_each(|cell| *cell = as_text(cell));
        writer.write_record(record).expect("memory takes it all");
    }
    drop(writer);
    String::from_utf8_lossy(&bytes).into_owned()
}

fn records(args: &Args, rows: &[Row]) -> Vec<Vec<String>> {
    let header =
        "query,planner,cost,ratio,operators,stop,nodes,matches,iterations,error,milliseconds";
    let header =
        header.split(',').dropping_back(usize::from(!args.timings)).map(Into::into).collect_vec();
    let mut records: Vec<Vec<String>> = vec![header];
    for (name, entries) in rows {
        let Ok(entries) = entries else {
            let mut record = vec![String::new(); records[0].len()];
            (record[0], record[9]) =
                (name.clone(), entries.as_ref().err().cloned().unwrap_or_default());
            records.push(record);
            continue;
        };
        for entry in entries {
            let mut record = vec![name.clone(), entry.planner.clone()];
            record.extend([entry.cost, entry.ratio].map(|number| format!("{number:?}")));
            record.push(entry.plan.operators.to_string());
            if let Some((stop, spent)) = entry.ending {
                record.push(stop.to_string());
                record
                    .extend([spent.nodes, spent.matches, spent.iterations].map(|n| n.to_string()));
            }
            record.resize(10, String::new());
            record.extend(args.timings.then(|| entry.milliseconds().to_string()));
            records.push(record);
        }
    }
    records
}

/// Keeps a spreadsheet from taking text for a formula.
fn as_text(text: &str) -> String {
    let looks_like_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']);
    if looks_like_formula { format!("'{text}") } else { text.into() }
}

fn text(args: &Args, costs: &Costs, rows: &[Row]) -> String {
    let searches = args.searches().iter().map(ToString::to_string).collect_vec();
    let mut header = vec!["query".to_owned(), "hep".into()];
    header.extend(searches.iter().flat_map(|s| [s, "hep/cost", "time", "stop"]).map(Into::into));
    let line = |(name, entries): &Row| {
        let mut cells = vec![name.clone()];
        for entry in entries.iter().flatten() {
            cells.push(number(entry.cost));
            if let Some((stop, _)) = entry.ending {
                let time = format!("{:.0} ms", entry.milliseconds());
                cells.extend([number(entry.ratio), time, stop.to_string()]);
            }
        }
        cells.extend(entries.is_err().then(|| "failed".into()));
        cells
    };
    let mut text = table([header].into_iter().chain(rows.iter().map(line)));
    let compared = rows.iter().filter_map(|row| row.1.as_ref().ok()).collect_vec();
    if compared.is_empty() {
        return text;
    }
    let header = ["", "cheaper", "saturated", "median", "geometric mean", "most"];
    let summary = |(index, search): (usize, &String)| {
        let entries = || compared.iter().map(|entries| &entries[index + 1]);
        let ratios = entries().map(|entry| entry.ratio).sorted_by(f64::total_cmp).collect_vec();
        let (count, ends) = (ratios.len(), entries().filter_map(|entry| entry.ending));
        let saturated = ends.filter(|end| end.0 == Stop::Saturated).count();
        let cheaper = ratios.iter().filter(|&&ratio| ratio > 1.0).count();
        let mean = trials::geometric_mean(&ratios);
        let median = f64::midpoint(ratios[(count - 1) / 2], ratios[count / 2]);
        let mut cells =
            vec![search.clone(), format!("{cheaper} of {count}"), saturated.to_string()];
        cells.extend([median, mean, ratios[count - 1]].map(number));
        cells
    };
    text += &format!("\nHep's cost over each search's, under `--cost {}`:\n", costs.name);
    text += &table(
        [header.map(Into::into).into()].into_iter().chain(searches.iter().enumerate().map(summary)),
    );
    if compared.iter().any(|entries| entries[0].plan.has_sub_queries) {
        text += "Unlike Hep, a search also rewrites the plans of sub-queries.\n";
    }
    text
}

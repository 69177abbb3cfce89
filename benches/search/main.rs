//! The searches beside the best join order, and beside the real VolcanoPlanner.
//! `notes/saturation.md` gives the method.
//!
//! `cargo bench --bench search -- [--only PART] [WORKLOAD_FOLDER]`

#[path = "../../tests/suite/saturate/optimum.rs"]
mod optimum;
#[path = "../shared/mod.rs"]
mod shared;
mod volcano;

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Parser, ValueEnum};
use hepegg::Result;
use hepegg::format::{Reader, read_schema, read_statistics};
use hepegg::hep::HepPlanner;
use hepegg::program::Program;
use hepegg::saturate::{Budget, Search, StatisticsCost, Stop};

use shared::Workload;

#[derive(Parser)]
struct Args {
    /// A folder with `schema.sql`, `row_counts.csv` and `queries/`; by default `benches/workload`
    workload: Option<PathBuf>,
    /// The program for the workload
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/join-order.hep"))]
    program: PathBuf,
    /// Run only these parts
    #[arg(long)]
    only: Vec<Part>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Every query under the default budget
    Budgeted,
    /// Queries of up to 8 tables, under a budget that lets them saturate
    Saturated,
    /// Generated cases beside VolcanoPlanner; needs the driver's jar
    Volcano,
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let args = Args::parse();
    let wanted = |part| args.only.is_empty() || args.only.contains(&part);
    let folder = args.workload.clone().unwrap_or_else(Workload::own_folder);
    let program = Program::parse(&std::fs::read_to_string(&args.program)?)?;
    if wanted(Part::Budgeted) {
        join_orders(&folder, &program, Budget::default(), usize::MAX)?;
    }
    if wanted(Part::Saturated) {
        let mut budget = Budget::default();
        (budget.nodes, budget.matches) = (5_000_000, 5_000_000);
        join_orders(&folder, &program, budget, 8)?;
    }
    if wanted(Part::Volcano) {
        volcano::compare()?;
    }
    Ok(())
}

/// Saturates each query that is one block of at most so many joined tables.
fn join_orders(folder: &Path, program: &Program, budget: Budget, most_tables: usize) -> Result<()> {
    let workload = Workload::read(folder);
    let mut catalog = read_schema(&workload.schema)?;
    let row_counts = std::fs::read_to_string(folder.join("row_counts.csv"));
    read_statistics(&row_counts.expect("a workload has `row_counts.csv`"), &mut catalog)?;
    let reader = Reader::new().catalog(catalog);
    let search = Search::new(program).with_cost(StatisticsCost).with_budget(budget);

    println!("\n{} under {budget:?}", workload.name);
    println!("query  tables  hep/found  found/optimum  joins alone  seconds  matches  stop");
    let [mut ratios, mut excesses, mut join_excesses, mut times] = [const { Vec::new() }; 4];
    let (mut saturated, mut peak) = (0, None);
    for (name, query) in &workload.queries {
        let plan = reader.read(query)?;
        if plan.to_text()?.matches("TableScan").count() > most_tables {
            continue;
        }
        let Some(best) = optimum::optimum(plan, &StatisticsCost) else { continue };
        forget_peak_memory();
        let start = Instant::now();
        let found = search.run(HepPlanner::new(program).run(reader.read(query)?)?);
        std::hint::black_box((found.steps(), found.plan.to_text()?));
        let (ratio, excess) = (found.hep_cost / found.cost, found.cost / best.cost);
        let joins = (found.cost - best.fixed) / (best.cost - best.fixed);
        let (matches, stop) = (found.spent.matches, found.stop);
        drop(found);
        let (seconds, tables) = (start.elapsed().as_secs_f64(), best.tables);
        println!(
            "{name:6} {tables:6} {ratio:10.3e} {excess:14.4} {joins:12.4} {seconds:8.3} {matches:8}  {stop}"
        );
        saturated += usize::from(stop == Stop::Saturated);
        peak = peak.max(peak_megabytes());
        ratios.push(ratio);
        excesses.push(excess);
        join_excesses.push(joins);
        times.push(seconds);
    }
    let count =
        |values: &[f64], holds: fn(f64) -> bool| values.iter().filter(|&&v| holds(v)).count();
    println!("{} queries, of which {saturated} saturate", ratios.len());
    let (cheaper, costlier) = (count(&ratios, |r| r > 1.0), count(&ratios, |r| r < 1.0));
    println!("cheaper than Hep on {cheaper}, costlier on {costlier}");
    for (what, values) in [("found/optimum", excesses), ("joins alone", join_excesses)] {
        println!("{what}: within 1% on {}; {}", count(&values, |e| e <= 1.01), spread(values));
    }
    println!("seconds: {}", spread(times));
    println!("peak memory: {}", peak.map_or("not known".into(), |peak| format!("{peak} MB")));
    Ok(())
}

fn spread(mut values: Vec<f64>) -> String {
    values.sort_by(f64::total_cmp);
    let at = |percent: usize| {
        values.get(values.len().saturating_sub(1) * percent / 100).unwrap_or(&f64::NAN)
    };
    format!(
        "least {:.4}, median {:.4}, 90th percentile {:.4}, most {:.4}",
        at(0),
        at(50),
        at(90),
        at(100)
    )
}

/// So that the dynamic program's own peak does not count. Only Linux keeps either.
fn forget_peak_memory() {
    _ = std::fs::write("/proc/self/clear_refs", "5");
}

fn peak_megabytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? / 1024)
}

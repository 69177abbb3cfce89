//! The searches beside the best join order, and beside the real VolcanoPlanner.
//! `notes/study.md` gives the method.
//!
//! `cargo bench --bench search -- [--only PART] [--program FILE] [WORKLOAD_FOLDER]`

mod joins;
#[path = "../../tests/suite/saturate/optimum.rs"]
mod optimum;
#[path = "../shared/mod.rs"]
mod shared;
mod volcano;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use hepegg::program::Program;
use hepegg::saturate::Budget;

use joins::Queries;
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
    /// The match limit of the parts `time` and `budgeted`
    #[arg(long, default_value_t = Budget::default().matches)]
    max_matches: usize,
    /// The seed of the part `volcano`
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Time and memory of every query under the default budget, twice
    Time,
    /// Every query under the default budget, against the best join order
    Budgeted,
    /// Queries of up to 8 tables under a budget that lets them saturate, against the same
    Saturated,
    /// Generated cases beside VolcanoPlanner; needs the driver's jar
    Volcano,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args = Args::parse();
    let wanted = |part| args.only.is_empty() || args.only.contains(&part);
    let folder = args.workload.clone().unwrap_or_else(Workload::own_folder);
    let queries =
        Queries::read(&folder, Program::parse(&std::fs::read_to_string(&args.program)?)?)?;
    let budget = Budget::default().with_matches(args.max_matches);
    if wanted(Part::Time) {
        queries.time(budget)?;
    }
    if wanted(Part::Budgeted) {
        queries.against_optimum(budget, usize::MAX)?;
    }
    if wanted(Part::Saturated) {
        queries.against_optimum(budget.with_nodes(5_000_000).with_matches(5_000_000), 8)?;
    }
    if wanted(Part::Volcano) {
        volcano::compare(args.seed)?;
    }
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

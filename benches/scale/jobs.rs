//! Each shape of query at its usual size N, at 10N and at 100N, under each job.

use std::fs;
use std::path::Path;

use hepegg::program::Program;
use itertools::Itertools;

use crate::child::{self, Ending, Run};
use crate::queries::{SHAPES, Shape};
use crate::{Args, written};

const GIGABYTES: u64 = 2;
const OTHER_JOBS: [&str; 3] = ["compare", "check", "report"];

/// One job on one shape. It has no run after one that was refused or stopped.
struct Series {
    job: String,
    runs: Vec<Run>,
}

impl Series {
    /// How many times the time of N that of 10N is. It is a lower bound unless that run ended.
    fn growth(&self) -> f64 {
        self.runs.get(1).map_or(f64::NAN, |large| large.seconds / self.runs[0].seconds)
    }

    fn last(&self) -> &Run {
        self.runs.last().expect("there is a run at N")
    }
}

/// Prints a table, and each run on standard error. Says whether all ran at N and none aborted.
pub fn measure(args: &Args) -> bool {
    // The others only declare operators.
    let has_rules = |name: &&str| !name.ends_with("-operators");
    let jobs = Program::built_in_names().filter(has_rules).chain(OTHER_JOBS);
    let jobs = jobs.filter(|job| args.job.is_empty() || args.job.iter().any(|it| it == job));
    let (jobs, mut passed) = (jobs.collect_vec(), true);
    let mut table = String::new();
    for shape in SHAPES.iter().filter(|shape| args.wants("queries", shape.name)) {
        let folders = [1, 10, 100].map(|times| written(shape.name, times * shape.usual));
        let series = |job: &&str| {
            let mut runs: Vec<Run> = Vec::new();
            for folder in &folders {
                if runs.last().is_none_or(|run| run.ending <= Ending::Finding) {
                    runs.push(run(args, shape, job, folder.path()));
                }
            }
            let series = Series { job: job.to_string(), runs };
            let (runs, growth) = (series.runs.iter().join(" | "), series.growth());
            eprintln!("{} | {job} | {growth:.1}× | {runs}", shape.name);
            series
        };
        let all = jobs.iter().map(series).collect_vec();
        passed &= (all.iter())
            .all(|it| it.runs[0].ending <= Ending::Finding && it.last().ending != Ending::Aborted);
        table += &row(shape, &all);
    }
    if !table.is_empty() {
        let titles = "`optimize` | its worst program | `compare` | `check` | `report`";
        println!("| shape | N | {titles} | runs that 100N or 10N ends early | peak MB |");
        println!("|---|---|---|---|---|---|---|---|---|\n{table}");
    }
    passed
}

fn run(args: &Args, shape: &Shape, job: &str, folder: &Path) -> Run {
    let run = |words: &str| child::run(args, folder, words, GIGABYTES);
    // Text is too long for a deep plan, but ShardingSphere's own operators have no JSON.
    let form = if job.starts_with("shardingsphere") { "text" } else { "json" };
    let optimize = |program| run(&format!("optimize input --program {program} --to {form}"));
    match job {
        "compare" => run(&format!("compare input --program {} --to json", shape.program)),
        "report" => run(&format!("report input --program {}", shape.program)),
        "check" => match optimize(shape.program) {
            Run { ending: Ending::Done, .. } => {
                fs::rename(folder.join("output"), folder.join("rewritten")).unwrap();
                run("check input rewritten")
            }
            unfinished => unfinished,
        },
        program => optimize(program),
    }
}

fn row(shape: &Shape, all: &[Series]) -> String {
    let growth = |series: &Series| match series.runs.get(1) {
        Some(large) if large.ending > Ending::Finding => large.ending.to_string(),
        _ => format!("{:.1}×", series.growth()),
    };
    let of = |job: &str| all.iter().find(|it| it.job == job).map_or_else(String::new, growth);
    let programs = all.iter().filter(|it| !OTHER_JOBS.contains(&&*it.job));
    let worst = programs.max_by(|a, b| a.growth().total_cmp(&b.growth()));
    let worst = worst.map_or_else(String::new, |it| format!("{}, `{}`", growth(it), it.job));
    let early = all.iter().map(|it| it.last().ending).filter(|&it| it > Ending::Finding).sorted();
    let early = early.dedup_with_count().map(|(count, it)| format!("{count} {it}")).join(", ");
    let peak = all.iter().flat_map(|it| &it.runs).map(|run| run.megabytes).fold(0.0, f64::max);
    let (own, others) = (of(shape.program), OTHER_JOBS.map(of).join(" | "));
    format!(
        "| `{}` | {} | {own} | {worst} | {others} | {early} | {peak:.0} |\n",
        shape.name, shape.usual
    )
}

//! hepegg alone: the cost of a firing, and of watching for loops.
//!
//! `cargo bench --bench hep`. `WORKLOAD` names another folder of queries, and `PROGRAM` another
//! built-in program.

mod shared;

use std::time::{Duration, Instant};

use hepegg::Plan;
use hepegg::hep::HepPlanner;
use hepegg::program::Program;

use shared::{MERGE_RULES, SHAPE_SCHEMA, Workload, median};

const TIMED_FOR: Duration = Duration::from_secs(10);

fn main() {
    println!("| plans | firings | time | a firing | watching for loops |\n|---|---|---|---|---|");
    let folder = std::env::var_os("WORKLOAD").map_or_else(Workload::own_folder, Into::into);
    let (workload, name) = (Workload::read(&folder), std::env::var("PROGRAM"));
    let program = Program::built_in(name.as_deref().unwrap_or("standard")).unwrap();
    let reader = shared::reader(&workload.schema);
    let plans: Vec<Plan> =
        workload.queries.iter().map(|(_, query)| reader.read(query).unwrap()).collect();
    print_row(&workload.name, &program, &plans);

    let program = Program::parse(MERGE_RULES).unwrap();
    let union = shared::reader(SHAPE_SCHEMA).read(shared::union_all(2_000)).unwrap();
    print_row("union of 2000", &program, &[union]);
    print_row("diamond chain of 40", &program, &[shared::diamond_chain(40)]);
}

/// The two planners take turns, since a machine's speed drifts by more than they differ.
fn print_row(name: &str, program: &Program, plans: &[Plan]) {
    let watched = HepPlanner::new(program);
    let unwatched = watched.with_budget(usize::MAX);
    let (begun, mut times, mut ratios) = (Instant::now(), Vec::new(), Vec::new());
    while begun.elapsed() < TIMED_FOR {
        let [a, b, c, d] = [watched, unwatched, unwatched, watched].map(|it| run(it, plans).0);
        times.extend([a, d]);
        ratios.push((a + d) / (b + c));
    }
    let (time, firings) = (median(times), run(watched, plans).1);
    println!(
        "| {name} | {firings} | {:.2} ms | {:.1} µs | {:+.1}% |",
        1e3 * time,
        1e6 * time / firings as f64,
        100.0 * (median(ratios) - 1.0),
    );
}

/// The seconds and the firings, from built plans to built plans.
fn run(planner: HepPlanner, plans: &[Plan]) -> (f64, usize) {
    let (copies, start) = (Vec::from(plans), Instant::now());
    let firings = copies.into_iter().map(|plan| planner.run(plan).unwrap().firings.len()).sum();
    (start.elapsed().as_secs_f64(), firings)
}

//! hepegg alone: the cost of a firing, and of watching for loops.

#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

mod shared;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use hepegg::Plan;
use hepegg::hep::HepPlanner;
use hepegg::program::Program;

use shared::{MERGE_RULES, SHAPE_SCHEMA, Workload};

/// From built plans to built plans, with and without watching for loops. An element is a firing.
fn compare(criterion: &mut Criterion, name: &str, program: &Program, plans: &[Plan]) {
    let watching = HepPlanner::new(program);
    let firings = |planner: HepPlanner, plans: Vec<Plan>| -> usize {
        plans.into_iter().map(|plan| planner.run(plan).unwrap().firings.len()).sum()
    };
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(firings(watching, plans.to_vec()) as u64));
    for (mode, planner) in [("watched", watching), ("unwatched", watching.with_budget(usize::MAX))]
    {
        group.bench_function(mode, |bencher| {
            let run = |plans| firings(planner, plans);
            bencher.iter_batched(|| plans.to_vec(), run, BatchSize::PerIteration);
        });
    }
}

fn ordinary_plans(criterion: &mut Criterion) {
    let folder = std::env::var_os("WORKLOAD").map_or_else(Workload::own_folder, Into::into);
    let (workload, name) = (Workload::read(&folder), std::env::var("PROGRAM"));
    let program = Program::built_in(name.as_deref().unwrap_or("standard")).unwrap();
    let reader = shared::reader(&workload.schema);
    let plans: Vec<Plan> =
        workload.queries.iter().map(|(_, query)| reader.read(query).unwrap()).collect();
    compare(criterion, &workload.name, &program, &plans);
}

fn shapes(criterion: &mut Criterion) {
    let program = Program::parse(MERGE_RULES).unwrap();
    let union = shared::reader(SHAPE_SCHEMA).read(shared::union_all(2_000)).unwrap();
    compare(criterion, "union of 2000", &program, &[union]);
    compare(criterion, "diamond chain of 40", &program, &[shared::diamond_chain(40)]);
}

criterion_group!(benches, ordinary_plans, shapes);
criterion_main!(benches);

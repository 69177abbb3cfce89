//! hepegg alone: the cost of a firing on ordinary plans, and growth with the size of a plan.

#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

mod shared;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use hepegg::Plan;
use hepegg::hep::HepPlanner;
use hepegg::program::Program;

use shared::{MERGE_RULES, SHAPE_SCHEMA, Workload};

/// From a built plan to a built plan, under the standard program. An element is a firing.
fn ordinary_plans(criterion: &mut Criterion) {
    let folder = std::env::var_os("WORKLOAD").map_or_else(Workload::own_folder, Into::into);
    let (workload, program) = (Workload::read(&folder), Program::built_in("standard").unwrap());
    let reader = shared::reader(&workload.schema);
    let plans: Vec<Plan> =
        workload.queries.iter().map(|(_, query)| reader.read(query).unwrap()).collect();
    let firings = |plan: Plan| HepPlanner::new(&program).run(plan).unwrap().firings.len();

    let mut group = criterion.benchmark_group("ordinary");
    group
        .throughput(Throughput::Elements(plans.iter().cloned().map(firings).sum::<usize>() as u64));
    group.bench_function(&workload.name, |bencher| {
        let run_all = |plans: Vec<Plan>| plans.into_iter().map(firings).sum::<usize>();
        bencher.iter_batched(|| plans.clone(), run_all, BatchSize::PerIteration);
    });
}

/// From text to text. An element is a branch.
fn union_all(criterion: &mut Criterion) {
    let (reader, program) = (shared::reader(SHAPE_SCHEMA), Program::parse(MERGE_RULES).unwrap());
    let mut group = criterion.benchmark_group("union_all");
    for branches in [2_000, 20_000] {
        let text = shared::union_all(branches);
        let optimize = || HepPlanner::new(&program).run(reader.read(&text)?)?.plan.to_text();
        group.sample_size(10).throughput(Throughput::Elements(branches as u64));
        group.bench_function(BenchmarkId::from_parameter(branches), |b| {
            b.iter(|| optimize().unwrap())
        });
    }
}

fn diamond_chain(criterion: &mut Criterion) {
    let (plan, program) = (shared::diamond_chain(40), Program::parse(MERGE_RULES).unwrap());
    criterion.bench_function("diamond_chain/40", |bencher| {
        let run = |plan| HepPlanner::new(&program).run(plan).unwrap().firings.len();
        bencher.iter_batched(|| plan.clone(), run, BatchSize::PerIteration);
    });
}

criterion_group!(benches, ordinary_plans, union_all, diamond_chain);
criterion_main!(benches);

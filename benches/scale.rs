//! How time and memory grow with the size of a plan, in each match order.
//!
//! `cargo bench --bench scale -- [SHAPE...]`

mod shared;

use std::process::Command;
use std::time::Instant;

use hepegg::format::to_json;
use hepegg::hep::HepPlanner;
use hepegg::program::{MatchOrder, Program};
use itertools::Itertools;

use shared::{MERGE_RULES, SHAPE_SCHEMA};

/// Each measurement is made by a process of its own, which this argument starts.
const MEASURE: &str = "--measure";
const RUNS: usize = 3;

struct Shape {
    name: &'static str,
    size: usize,
    program: &'static str,
    text: fn(usize) -> String,
}

const STANDARD: &str = "include standard";
const SHAPES: [Shape; 4] = [
    Shape { name: "union", size: 100_000, program: MERGE_RULES, text: shared::union_all },
    Shape { name: "chain", size: 100_000, program: MERGE_RULES, text: chain },
    Shape { name: "columns", size: 10_000, program: STANDARD, text: wide_projection },
    Shape { name: "in-list", size: 100_000, program: STANDARD, text: in_list },
];

fn chain(operators: usize) -> String {
    to_json(&shared::chain(operators)).unwrap()
}

/// Two projections of so many columns, with a filter between them, over a join.
fn wide_projection(columns: usize) -> String {
    let outer = (0..columns).rev().map(|n| format!("d{n}=[${n}]")).join(", ");
    let inner = (0..columns).map(|n| format!("c{n}=[+(${}, {n})]", n % 5)).join(", ");
    format!(
        "LogicalProject({outer})
           LogicalFilter(condition=[>($1, 7)])
             LogicalProject({inner})
               LogicalJoin(condition=[=($0, $4)], joinType=[inner])
                 LogicalTableScan(table=[[t]])
                 LogicalTableScan(table=[[t]])"
    )
    .replace("\n         ", "\n")
}

/// A list of so many values, which is pushed through a projection and merged with a range.
fn in_list(values: usize) -> String {
    let list = (0..values).map(|n| 3 * n).join(", ");
    format!("SELECT * FROM (SELECT b, a FROM t WHERE a > 10) WHERE a IN ({list})")
}

fn main() {
    let args = std::env::args().skip(1).filter(|arg| arg != "--bench").collect_vec();
    if let [flag, program, file] = &args[..]
        && flag == MEASURE
    {
        return measure(program, file);
    }
    println!(
        "| shape | order | firings | time | a tenth of it | growth | memory | a tenth of it | growth |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for shape in
        SHAPES.iter().filter(|shape| args.is_empty() || args.iter().any(|a| a == shape.name))
    {
        let files = [shape.size, shape.size / 10].map(|size| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, (shape.text)(size)).unwrap();
            file
        });
        let orders = MatchOrder::ALL.map(|order| (order.to_string(), format!("order {order}")));
        let old = ("bottom_up, 1.35".into(), "calcite 1.35\norder bottom_up".into());
        for (order, setting) in orders.into_iter().chain([old]) {
            let program = format!("{setting}\n{}", shape.program);
            let [[time, memory, firings], [small_time, small_memory, _]] =
                files.each_ref().map(|file| median_run(&program, file.path()));
            println!(
                "| {} of {} | {order} | {firings} | {time:.0} ms | {small_time:.1} ms | {:.1}× | {memory:.0} MB | {small_memory:.0} MB | {:.1}× |",
                shape.name,
                shape.size,
                time / small_time,
                memory / small_memory,
            );
        }
    }
}

/// The milliseconds, peak megabytes and firings of the run with the median time.
fn median_run(program: &str, file: &std::path::Path) -> [f64; 3] {
    let run = |_| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command.args([MEASURE, program]).arg(file).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice::<[f64; 3]>(&output.stdout).unwrap()
    };
    (0..RUNS).map(run).sorted_by(|a, b| a[0].total_cmp(&b[0])).nth(RUNS / 2).unwrap()
}

/// From text to text, or from JSON to JSON.
fn measure(program: &str, file: &str) {
    let (program, reader) = (Program::parse(program).unwrap(), shared::reader(SHAPE_SCHEMA));
    let (text, start) = (std::fs::read_to_string(file).unwrap(), Instant::now());
    let outcome = HepPlanner::new(&program).run(reader.read(&text).unwrap()).unwrap();
    let output =
        if text.starts_with('{') { to_json(&outcome.plan) } else { outcome.plan.to_text() };
    std::hint::black_box(output.unwrap());
    let (time, firings) = (start.elapsed().as_secs_f64() * 1e3, outcome.firings.len());
    println!("[{time}, {}, {firings}]", shared::peak_megabytes(std::process::id()).unwrap_or(0.0));
}

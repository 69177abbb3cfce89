//! Very large plans under `optimize`, in each match order.

use hepegg::format::to_json;
use hepegg::program::MatchOrder;
use itertools::Itertools;

use crate::child::{self, Ending};
use crate::shared::{self, MERGE_RULES, SHAPE_SCHEMA};
use crate::{Args, written};

const GIGABYTES: u64 = 8;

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

/// The schema and the plan of the shape called `name`, if there is one.
pub fn texts(name: &str, size: usize) -> Option<[String; 2]> {
    let shape = SHAPES.iter().find(|shape| shape.name == name)?;
    Some([SHAPE_SCHEMA.into(), (shape.text)(size)])
}

/// Prints a table, and says whether every run ended with a plan.
pub fn measure(args: &Args) -> bool {
    let shapes = SHAPES.iter().filter(|shape| args.wants("plans", shape.name)).collect_vec();
    if !shapes.is_empty() {
        println!("| shape | order | at full size | at a tenth | growth of time | of memory |");
        println!("|---|---|---|---|---|---|");
    }
    let mut passed = true;
    for Shape { name, size, program, .. } in shapes {
        let folders = [*size, size / 10].map(|size| written(name, size));
        // A long chain has no text.
        let form = if *name == "chain" { "json" } else { "text" };
        let words = format!("optimize input --program my.hep --to {form}");
        let orders = MatchOrder::ALL.map(|order| (order.to_string(), format!("order {order}")));
        let old = ("bottom_up, 1.35".into(), "calcite 1.35\norder bottom_up".into());
        for (order, setting) in orders.into_iter().chain([old]) {
            let [large, small] = folders.each_ref().map(|folder| {
                std::fs::write(folder.path().join("my.hep"), format!("{setting}\n{program}"))
                    .unwrap();
                child::run(args, folder.path(), &words, GIGABYTES)
            });
            passed &= large.ending == Ending::Done && small.ending == Ending::Done;
            let (time, memory) = (large.seconds / small.seconds, large.megabytes / small.megabytes);
            println!(
                "| {name} of {size} | {order} | {large} | {small} | {time:.1}× | {memory:.1}× |"
            );
        }
    }
    passed
}

//! The workloads and the plan shapes that the benchmarks use.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use hepegg::Plan;
use hepegg::format::{Reader, read_schema};
use hepegg::plan::{Filter, Func, Graph, Project, Rel, SetKind, SetOp};

// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A folder with `schema.sql` and `queries/*.sql`.
pub struct Workload {
    pub name: String,
    pub schema: String,
    /// Each query's name and text.
    pub queries: Vec<(String, String)>,
}

impl Workload {
    pub fn own_folder() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/workload")
    }

    pub fn read(folder: &Path) -> Self {
        let text = |path: &Path| {
            fs::read_to_string(path).unwrap_or_else(|e| panic!("{}: {e}", path.display()))
        };
        let stem =
            |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let schema = text(&folder.join("schema.sql"));
        let files =
            fs::read_dir(folder.join("queries")).expect("a workload has a folder `queries`");
        let mut queries: Vec<_> =
            files.flatten().map(|file| (stem(&file.path()), text(&file.path()))).collect();
        queries.sort();
        Self { name: stem(folder), schema, queries }
    }
}

pub fn reader(schema: &str) -> Reader {
    Reader::new().catalog(read_schema(schema).unwrap())
}

pub const SHAPE_SCHEMA: &str = "CREATE TABLE t (a INTEGER NOT NULL, b INTEGER NOT NULL, c INTEGER)";
pub const MERGE_RULES: &str = "rules FILTER_MERGE PROJECT_MERGE UNION_MERGE\n";

/// The text of a UNION ALL of distinct branches, each two projections over two filters over a scan.
pub fn union_all(branches: usize) -> String {
    (0..branches).fold(String::from("LogicalUnion(all=[true])\n"), |mut text, branch| {
        writeln!(text, "  LogicalProject(x=[$1], y=[+($0, 1)])").unwrap();
        writeln!(text, "    LogicalProject(b=[$1], a=[$0])").unwrap();
        writeln!(text, "      LogicalFilter(condition=[>($1, {branch})])").unwrap();
        writeln!(text, "        LogicalFilter(condition=[=($0, {branch})])").unwrap();
        writeln!(text, "          LogicalTableScan(table=[[t]])").unwrap();
        text
    })
}

/// A plan in which each level is a union of two filters of the level beneath, which they share.
pub fn diamond_chain(depth: usize) -> Plan {
    let mut plan = reader(SHAPE_SCHEMA).read("LogicalTableScan(table=[[t]])").unwrap();
    for level in 0..depth {
        let sides = [0, 1].map(|column| {
            let inner = above(&mut plan.graph, plan.root, column, level);
            above(&mut plan.graph, inner, 2, level)
        });
        plan.root = plan.graph.add(SetOp::new(SetKind::Union, true), &sides);
    }
    plan
}

/// So many operators, one over the other: two projections over two filters, again and again.
pub fn chain(operators: usize) -> Plan {
    let mut plan = reader(SHAPE_SCHEMA).read("LogicalTableScan(table=[[t]])").unwrap();
    let (graph, names) = (&mut plan.graph, ["a", "b", "c"]);
    for level in 0..operators {
        let columns = graph.columns_of(plan.root);
        plan.root = if level % 4 < 2 {
            above(graph, plan.root, level % 2, level)
        } else {
            let args = [columns[0], graph.integer(1)];
            let exprs = [columns[1], graph.call(Func::Add, args), columns[2]];
            graph.add(Project::new(exprs, names.map(|name| graph.name(name))), &[plan.root])
        };
    }
    plan
}

/// The most memory that a running process has held. It is known on Linux only.
pub fn peak_megabytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<f64>().ok()? * 1.024e-3)
}

/// The rows of `input` in which `column` is above `bound`.
fn above(graph: &mut Graph, input: Rel, column: usize, bound: usize) -> Rel {
    let args = [graph.column_of(input, column), graph.integer(bound as i64)];
    let condition = graph.call(Func::Gt, args);
    graph.add(Filter::new(condition), &[input])
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

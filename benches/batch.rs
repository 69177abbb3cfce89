//! How `hepegg batch` scales: its speed on one core and on two, and its memory over many lines.
//!
//! `cargo bench --bench batch -- [speed|memory]`. It needs Linux, for `taskset` and `/proc`.

mod shared;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;

use shared::Workload;

const COMMAND: &str = env!("CARGO_BIN_EXE_hepegg");
const TIMED_LINES: usize = 12_000;
const ROUNDS: usize = 3;
const MANY_LINES: usize = 1_000_000;

fn main() {
    let part = std::env::args().skip(1).find(|arg| !arg.starts_with('-'));
    if part.as_deref() != Some("memory") {
        speed();
    }
    if part.as_deref() != Some("speed") {
        memory();
    }
}

/// Optimizes the workload's queries again and again, with the process held to one core or two.
fn speed() {
    let Workload { schema, queries, .. } = Workload::read(&Workload::own_folder());
    let folder = tempfile::tempdir().unwrap();
    let cases = folder.path().join("cases.jsonl");
    let mut file = BufWriter::new(File::create(&cases).unwrap());
    for (name, query) in queries.iter().cycle().take(TIMED_LINES) {
        writeln!(file, "{}", json!({"name": name, "schema": schema, "plan": query})).unwrap();
    }
    file.flush().unwrap();

    let answers = ["one.jsonl", "two.jsonl"].map(|name| folder.path().join(name));
    let (one, two): (Vec<f64>, Vec<f64>) = (0..ROUNDS)
        .map(|_| (time("0", &cases, &answers[0]), time("0,1", &cases, &answers[1])))
        .unzip();
    assert!(fs::read(&answers[0]).unwrap() == fs::read(&answers[1]).unwrap(), "the answers differ");
    let [one, two] = [one, two].map(shared::median);
    println!("{TIMED_LINES} queries under the standard program, median of {ROUNDS} runs");
    for (cores, seconds) in [("one core", one), ("two cores", two)] {
        println!("  {cores:9}  {seconds:5.2} s  {:6.0} lines/s", TIMED_LINES as f64 / seconds);
    }
    println!("  speed-up   {:5.2}", one / two);
}

fn time(cores: &str, cases: &Path, answers: &Path) -> f64 {
    let mut batch = Command::new("taskset");
    batch.args(["-c", cores, COMMAND, "batch"]).arg(cases).stderr(Stdio::null());
    batch.stdout(File::create(answers).unwrap());
    let start = Instant::now();
    assert!(batch.status().expect("taskset runs").success(), "a line failed");
    start.elapsed().as_secs_f64()
}

/// A case whose table, columns, function, rule and literals no other line has.
fn unique_case(n: usize) -> serde_json::Value {
    let query =
        format!("SELECT f{n}(a{n}) AS x{n} FROM (TABLE t{n}) WHERE a{n} > {n} AND b{n} = 's{n}'");
    let text = format!(
        "LogicalFilter(condition=[>($0, {n})])\n  LogicalFilter(condition=[=(g{n}($1), 's{n}')])\n    \
         Op{n}(k{n}=[{n}])\n      LogicalTableScan(table=[[t{n}]])"
    );
    json!({
        "name": format!("case {n}"),
        "schema": format!(
            "CREATE TABLE t{n} (a{n} INTEGER, b{n} VARCHAR); CREATE FUNCTION f{n}(INTEGER) RETURNS DATE"
        ),
        "plan": if n.is_multiple_of(2) { query } else { text },
        "program": format!(
            "rewrite R{n}: (filter true ?v{n}) => ?v{n}\nrules R{n} FILTER_MERGE PROJECT_REMOVE"
        ),
    })
}

/// Reads the peak memory of one open process as its answers come.
fn memory() {
    let mut batch = Command::new(COMMAND);
    batch.args(["batch", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut batch = batch.spawn().unwrap();
    let mut input = BufWriter::new(batch.stdin.take().unwrap());
    // The thread hands the pipe back open, so that the process outlives the last reading.
    let feeding = std::thread::spawn(move || {
        (0..MANY_LINES).for_each(|n| writeln!(input, "{}", unique_case(n)).unwrap());
        input.into_inner().unwrap()
    });
    println!("peak resident memory, over lines that share no name or literal");
    let answers = BufReader::new(batch.stdout.take().unwrap()).lines();
    for (count, answer) in (1..=MANY_LINES).zip(answers.map(Result::unwrap)) {
        assert!(answer.contains(r#""firings":[""#), "{answer}");
        if [MANY_LINES / 100, MANY_LINES / 10, MANY_LINES].contains(&count) {
            let status = fs::read_to_string(format!("/proc/{}/status", batch.id())).unwrap();
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
            println!("  after {count:9} lines  {}", peak.trim());
        }
    }
    drop(feeding.join().unwrap());
    assert!(batch.wait().unwrap().success());
}

//! hepegg beside the real HepPlanner, in one run. `notes/benchmarks.md` gives the method.
//!
//! `cargo bench --bench calcite -- [--program PROGRAM] [--only PART] [WORKLOAD_FOLDER...]`

mod shared;

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use hepegg::calcite::{Driver, End, Timing, Trial};
use hepegg::program::Program;
use hepegg::{Plan, Result};
use serde_json::{Value, json};

use shared::{MERGE_RULES, SHAPE_SCHEMA, Workload};

/// The most time that one plan gets to settle, once the JVM is warm from the whole workload.
const SETTLE_SECONDS: u32 = 2;
const WARM_UP: Duration = Duration::from_secs(30);
const COLD_STARTS: usize = 5;

#[derive(Parser)]
struct Args {
    /// Folders with `schema.sql` and `queries/`; by default `benches/workload`
    workloads: Vec<PathBuf>,
    /// The program for the workloads: a file, or a built-in one such as `calcite-standard`
    #[arg(long, default_value = "standard")]
    program: String,
    /// Run only these parts
    #[arg(long)]
    only: Vec<Part>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Workloads,
    Shapes,
    Cold,
}

/// A program, and the same in large-plan mode.
struct Modes([Program; 2]);

impl Modes {
    fn new(text: &str) -> Result<Self> {
        Ok(Self([Program::parse(text)?, Program::parse(format!("option large_plan\n{text}"))?]))
    }
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let args = Args::parse();
    let wanted = |part| args.only.is_empty() || args.only.contains(&part);
    let folders = if args.workloads.is_empty() {
        vec![Workload::own_folder()]
    } else {
        args.workloads.clone()
    };
    let workloads: Vec<_> = folders.iter().map(|folder| Workload::read(folder)).collect();
    let program = match std::path::Path::new(&args.program).is_file() {
        true => Program::parse(&std::fs::read_to_string(&args.program)?)?,
        false => Program::built_in(&args.program)?,
    };
    let program = program.text().unwrap_or_default();
    if wanted(Part::Workloads) {
        time_workloads(&workloads, &Modes::new(program)?)?;
    }
    if wanted(Part::Shapes) {
        time_shapes()?;
    }
    if wanted(Part::Cold) {
        time_cold_starts(&workloads[0], program)?;
    }
    Ok(())
}

/// One query's times in seconds: hepegg, Calcite, and Calcite's large-plan mode if its plan is the same.
struct Times {
    query: String,
    firings: usize,
    ours: f64,
    theirs: f64,
    large_plan: Option<f64>,
    settled: bool,
}

impl Times {
    fn of_faster_mode(&self) -> f64 {
        self.large_plan.unwrap_or(self.theirs).min(self.theirs)
    }
}

/// Prints a table, and each query's times on standard error.
fn time_workloads(workloads: &[Workload], modes: &Modes) -> Result<()> {
    let mut driver = Driver::start(None)?;
    // All comparing comes first, since it changes one of Calcite's classes while it lasts.
    let plans: Vec<_> =
        workloads.iter().map(|w| identical_plans(w, modes, &mut driver)).collect::<Result<_>>()?;
    let (begun, all) = (Instant::now(), workloads.iter().zip(&plans));
    let each = all.flat_map(|(workload, plans)| plans.iter().map(move |plan| (workload, plan)));
    for (workload, case) in each.cycle().take_while(|_| begun.elapsed() < WARM_UP) {
        for program in &modes.0 {
            Trial::new(&workload.schema, &case.plan, program).time_calcite(&mut driver, 0)?;
        }
    }
    println!(
        "| workload | identical | hepegg | Calcite | speed-up | over its faster mode | least | a firing |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let mut all = Vec::new();
    for (workload, plans) in workloads.iter().zip(&plans) {
        let time = |case| time_plan(case, &workload.schema, modes, &mut driver);
        let mut times = plans.iter().map(time).collect::<Result<Vec<_>>>()?;
        print_row(&workload.name, &times, workload.queries.len());
        all.append(&mut times);
    }
    if workloads.len() > 1 {
        print_row("all", &all, workloads.iter().map(|workload| workload.queries.len()).sum());
    }
    let unsettled = all.iter().filter(|times| !times.settled).count();
    println!("\nCalcite's time had not settled for {unsettled} plans.");
    Ok(())
}

/// A plan of which both engines make the same, by the same firings.
struct Case {
    query: String,
    plan: Plan,
    firings: usize,
    is_same_in_large_plan_mode: bool,
}

/// The plans that Calcite makes of a workload's queries. Those that are left out are named.
fn identical_plans(workload: &Workload, modes: &Modes, driver: &mut Driver) -> Result<Vec<Case>> {
    let (schema, reader, mut cases) = (&workload.schema, shared::reader(&workload.schema), vec![]);
    for (name, text) in &workload.queries {
        let query = format!("{}/{name}", workload.name);
        let answer =
            driver.ask(&json!({"schema": schema, "plan": text, "program": "", "json": true}))?;
        let Some(plan) =
            answer["before_json"].as_str().map(|plan| reader.read(plan)).transpose()?
        else {
            println!("Calcite refuses {query}: {}", answer["error"]);
            continue;
        };
        let [usual, large] = modes.0.each_ref().map(|program| Trial::new(schema, &plan, program));
        let ours = usual.on_hepegg();
        if !matches!(ours.end, End::Plan(_)) || !ours.agrees_with(&usual.on_calcite(driver)?) {
            println!("Not identical, so not timed: {query}");
            continue;
        }
        let is_same_in_large_plan_mode = large.on_calcite(driver)?.end == ours.end;
        cases.push(Case { query, plan, firings: ours.firings.len(), is_same_in_large_plan_mode });
    }
    Ok(cases)
}

fn time_plan(case: &Case, schema: &str, modes: &Modes, driver: &mut Driver) -> Result<Times> {
    let [usual, large] = modes.0.each_ref().map(|program| Trial::new(schema, &case.plan, program));
    let theirs = settled_time(&usual, driver)?;
    let large_plan =
        case.is_same_in_large_plan_mode.then(|| settled_time(&large, driver)).transpose()?;
    let times = Times {
        query: case.query.clone(),
        firings: case.firings,
        ours: usual.time_hepegg()?.median.as_secs_f64(),
        theirs: theirs.median.as_secs_f64(),
        large_plan: large_plan.map(|time| time.median.as_secs_f64()),
        settled: theirs.settled && large_plan.is_none_or(|time| time.settled),
    };
    let [ours, theirs] = [times.ours, times.of_faster_mode()].map(|seconds| 1e6 * seconds);
    eprintln!("{}: {} firings, {ours:.1} µs against {theirs:.1}", case.query, case.firings);
    Ok(times)
}

fn settled_time(trial: &Trial, driver: &mut Driver) -> Result<Timing> {
    let first = trial.time_calcite(driver, SETTLE_SECONDS)?;
    if first.settled { Ok(first) } else { trial.time_calcite(driver, SETTLE_SECONDS) }
}

fn print_row(name: &str, times: &[Times], of: usize) {
    let mean = |figure: &dyn Fn(&Times) -> f64| {
        (times.iter().map(|times| figure(times).ln()).sum::<f64>() / times.len() as f64).exp()
    };
    let over_faster = |t: &Times| t.of_faster_mode() / t.ours;
    let least = times.iter().min_by(|a, b| over_faster(a).total_cmp(&over_faster(b)));
    let least = least.map_or(String::new(), |t| format!("{:.1}× ({})", over_faster(t), t.query));
    let firings: usize = times.iter().map(|t| t.firings).sum();
    let per_firing =
        |time: fn(&Times) -> f64| 1e6 * times.iter().map(time).sum::<f64>() / firings as f64;
    println!(
        "| {name} | {} of {of} | {:.0} µs | {:.0} µs | {:.1}× | {:.1}× | {least} | {:.1} µs against {:.0} |",
        times.len(),
        1e6 * mean(&|t| t.ours),
        1e6 * mean(&|t| t.theirs),
        mean(&|t| t.theirs / t.ours),
        mean(&over_faster),
        per_firing(|t| t.ours),
        per_firing(|t| t.theirs),
    );
}

fn time_shapes() -> Result<()> {
    let (mut driver, modes) = (Driver::start(None)?, Modes::new(MERGE_RULES)?);
    let union = |n| shared::reader(SHAPE_SCHEMA).read(shared::union_all(n));
    let mut shapes = vec![
        ("UNION ALL of 100".to_owned(), union(100)?),
        ("UNION ALL of 1000".into(), union(1_000)?),
    ];
    shapes.extend(
        [8, 12].map(|depth| (format!("diamond chain of {depth}"), shared::diamond_chain(depth))),
    );
    println!(
        "\n| shape | hepegg | Calcite | hepegg, large-plan mode | Calcite, large-plan mode |\n|---|---|---|---|---|"
    );
    for (name, plan) in &shapes {
        print!("| {name} |");
        for program in &modes.0 {
            let trial = Trial::new(SHAPE_SCHEMA, plan, program);
            if trial.on_hepegg().agrees_with(&trial.on_calcite(&mut driver)?) {
                let theirs = trial.time_calcite(&mut driver, 10)?;
                let mark = if theirs.settled { "" } else { " (not settled)" };
                print!(" {:.1?} | {:.1?}{mark} |", trial.time_hepegg()?.median, theirs.median);
            } else {
                print!(" not identical | |");
            }
        }
        println!();
    }
    Ok(())
}

/// From starting a process to its answer for one query, and its peak memory after all of them.
fn time_cold_starts(workload: &Workload, program: &str) -> std::io::Result<()> {
    let request = |(name, query): &(String, String)| json!({"name": name, "schema": workload.schema, "plan": query, "program": program, "emulate": true});
    let requests: Vec<_> = workload.queries.iter().map(request).collect();
    let mut ours = Command::new(env!("CARGO_BIN_EXE_hepegg"));
    ours.args(["batch", "-", "--to", "sql"]);
    println!(
        "\n| engine, on {} | cold start, median | peak memory |\n|---|---|---|",
        workload.name
    );
    for (engine, mut command) in
        [("hepegg", ours), ("Calcite", Driver::command(None).map_err(std::io::Error::other)?)]
    {
        let starts =
            requests.chunks(1).take(COLD_STARTS).map(|one| Ok(converse(&mut command, one)?.0));
        let mut starts = starts.collect::<std::io::Result<Vec<_>>>()?;
        starts.sort();
        println!(
            "| {engine} | {:.1?} | {} |",
            starts[starts.len() / 2],
            converse(&mut command, &requests)?.1
        );
    }
    Ok(())
}

/// The time until a new process has answered all the requests, and its peak memory by then.
fn converse(command: &mut Command, requests: &[Value]) -> std::io::Result<(Duration, String)> {
    let start = Instant::now();
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) =
        process.stdin.take().zip(process.stdout.take()).expect("both are piped");
    let mut answers = BufReader::new(output).lines();
    for request in requests {
        input.write_all(format!("{request}\n").as_bytes())?;
        let answer: Value = answers.next().expect("every line is answered")?.parse()?;
        assert!(answer["plan"].is_string(), "{answer}");
    }
    let time = start.elapsed();
    let peak = shared::peak_megabytes(process.id());
    drop(input);
    process.wait()?;
    Ok((time, peak.map_or("unknown".into(), |peak| format!("{peak:.0} MB"))))
}

//! `hepegg batch`

mod case;
mod worker;

use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use hepegg::Result;
use indicatif::{ProgressBar, ProgressStyle};

use crate::dialects::DialectArgs;
use crate::input::{self, BudgetArgs, MAX_BYTES};
use crate::output::{Done, FormArgs, Status, print};
use crate::pipeline;
use case::Line;
use worker::Worker;

const EXAMPLES: &str = r#"Examples:
  hepegg batch cases.jsonl > answers.jsonl
  echo '{"name": "a", "plan": "SELECT ename FROM emp WHERE sal > 1000"}' | hepegg batch - --to sql
  echo '{"plan": "SELECT ename FROM emp JOIN dept USING (deptno) WHERE sal > 9", "steps": []}' | hepegg batch -"#;

/// Optimize many plans: one JSON line out for each line in, in order
///
/// A line is {"name", "schema", "plan", "program"}, each as text. The schema may be null, and
/// without a program the standard one runs. The answer is {"name", "plan", "firings"} or
/// {"name", "error"}. Each line is answered before the next is needed, so a script can keep
/// `hepegg batch -` open.
///
/// A line may also have "stats", "cardinalities" and "cost", as `compare` has, and "explain": true
/// for each operator's estimates. With "steps", a list of {"rule", "at"}, Hep does not run: those
/// steps are applied, and the answer lists the "matches" of the program's rules that could come next.
#[derive(Clone, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file of JSON lines; `-` is standard input
    cases: PathBuf,
    /// How many lines to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// A CSV file of statistics for every line's schema; may repeat
    #[arg(long, value_name = "FILE")]
    stats: Vec<PathBuf>,
    #[command(flatten)]
    budget: BudgetArgs,
    #[command(flatten)]
    dialects: DialectArgs,
    #[command(flatten)]
    form: FormArgs,
}

/// What the threads tell the command.
#[derive(Default)]
struct Trouble {
    a_line_failed: AtomicBool,
    unreadable: OnceLock<io::Error>,
}

pub fn run(args: &Args) -> Done {
    let statistics: Vec<_> =
        args.stats.iter().map(|path| input::load(path)).collect::<Result<_>>()?;
    let trouble = Arc::new(Trouble::default());
    let (mut input, shared) =
        (BufReader::with_capacity(1 << 16, input::open(&args.cases)?), trouble.clone());
    let lines = (1..)
        .map_while(move |number| {
            let line = next_line(&mut input).map_err(|error| shared.unreadable.set(error));
            Some((number, line.ok()??))
        })
        .filter(|(_, line)| line.as_ref().is_none_or(|line| !line.trim_ascii().is_empty()));
    let new_worker = || {
        let (mut worker, trouble) =
            (Worker::new(args.clone(), statistics.clone()), trouble.clone());
        move |(number, line)| {
            let answer = worker.answer(number, line);
            if answer.get("error").is_some() {
                trouble.a_line_failed.store(true, Ordering::Relaxed);
            }
            serde_json::to_string(&answer).expect("its keys are strings") + "\n"
        }
    };
    let (progress, cores) = (progress_bar(), std::thread::available_parallelism());
    let threads = args.jobs.map_or(cores.map_or(1, NonZero::get), usize::from);
    let counter = progress.clone();
    let done = pipeline::run(threads, lines, new_worker, move |answer| {
        print(answer).inspect(|()| counter.inc(1))
    });
    progress.finish_and_clear();
    done?;
    match trouble.unreadable.get() {
        Some(error) => Err(input::cannot_read(&args.cases, error).into()),
        None if trouble.a_line_failed.load(Ordering::Relaxed) => Ok(Status::Finding),
        None => Ok(Status::Done),
    }
}

fn next_line(input: &mut impl BufRead) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    let length = input.by_ref().take(MAX_BYTES).read_until(b'\n', &mut line)?;
    if length as u64 == MAX_BYTES && !line.ends_with(b"\n") {
        return input.skip_until(b'\n').map(|_| Some(None));
    }
    Ok((length > 0).then_some(Some(line)))
}

fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {human_pos} lines, {per_sec}");
    // Answers that scroll by are their own progress.
    let bar =
        if io::stdout().is_terminal() { ProgressBar::hidden() } else { ProgressBar::no_length() };
    bar.with_style(style.expect("the template is fixed"))
}

//! `hepegg batch`

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use hepegg::format::read_schema;
use hepegg::plan::Catalog;
use hepegg::program::Program;
use hepegg::{Result, Source};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Done;
use crate::input::{self, BudgetArgs, MAX_BYTES, ReaderArgs, bad_input};
use crate::output::{FormArgs, Status};

/// How far reading may run ahead of writing. It keeps memory flat however long the input is.
const LINES_IN_FLIGHT: usize = 128;

/// Optimize many plans: one JSON line out for each line in, in order
///
/// A line is {"name", "schema", "plan", "program"}, each as text. The schema may be null, and
/// without a program the standard one runs. The answer is {"name", "plan", "firings"} or
/// {"name", "error"}. Each line is answered before the next is needed, so a script can keep
/// `hepegg batch -` open.
#[derive(Clone, clap::Args)]
pub struct Args {
    /// A file of JSON lines; `-` is standard input
    cases: PathBuf,
    /// How many lines to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    #[command(flatten)]
    budget: BudgetArgs,
    #[command(flatten)]
    reader: ReaderArgs,
    #[command(flatten)]
    form: FormArgs,
}

#[derive(Deserialize)]
struct Case {
    schema: Option<String>,
    plan: String,
    program: Option<String>,
}

struct Answer {
    line: String,
    failed: bool,
}

pub fn run(args: &Args) -> Done {
    let lines = BufReader::new(input::open(&args.cases)?);
    let workers = rayon::ThreadPoolBuilder::new().num_threads(args.jobs.unwrap_or(0).into());
    let workers =
        workers.build().map_err(|error| bad_input(format!("cannot start threads: {error}")))?;
    let (queue, answers) = sync_channel(LINES_IN_FLIGHT);
    let shared = Arc::new(args.clone());
    let reading = std::thread::spawn(move || dispatch(lines, &workers, &shared, &queue));
    let status = write_in_order(&answers)?;
    let read = reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    read.map_err(|error| input::cannot_read(&args.cases, &error))?;
    Ok(status)
}

/// Hands each line to a worker, and queues the place where its answer will arrive.
fn dispatch(
    mut lines: impl BufRead,
    workers: &rayon::ThreadPool,
    args: &Arc<Args>,
    queue: &SyncSender<Receiver<Answer>>,
) -> io::Result<()> {
    for number in 1.. {
        let mut line = Vec::new();
        if lines.by_ref().take(MAX_BYTES).read_until(b'\n', &mut line)? == 0 {
            break;
        } else if line.len() as u64 == MAX_BYTES && !line.ends_with(b"\n") {
            lines.skip_until(b'\n')?;
        } else if line.trim_ascii().is_empty() {
            continue;
        }
        let ((sender, receiver), args) = (sync_channel(1), args.clone());
        workers.spawn_fifo(move || _ = sender.send(answer(&line, number, &args)));
        if queue.send(receiver).is_err() {
            break;
        }
    }
    Ok(())
}

fn write_in_order(answers: &Receiver<Receiver<Answer>>) -> io::Result<Status> {
    // Answers that scroll by are their own progress.
    let progress =
        if io::stdout().is_terminal() { ProgressBar::hidden() } else { ProgressBar::no_length() };
    let style = ProgressStyle::with_template("{spinner} {human_pos} lines, {per_sec}");
    progress.set_style(style.map_err(io::Error::other)?);
    let (mut out, mut status) = (BufWriter::new(io::stdout().lock()), Status::Done);
    while let Some(pending) = receive(answers, &mut out)? {
        let Some(Answer { line, failed }) = receive(&pending, &mut out)? else { break };
        writeln!(out, "{line}")?;
        status = if failed { Status::Finding } else { status };
        progress.inc(1);
    }
    progress.finish_and_clear();
    out.flush().map(|()| status)
}

/// Flushes before any wait, so that a script that waits for an answer gets it.
fn receive<T>(from: &Receiver<T>, out: &mut impl Write) -> io::Result<Option<T>> {
    from.try_recv().map(Some).or_else(|_| out.flush().map(|()| from.recv().ok()))
}

fn answer(line: &[u8], number: usize, args: &Args) -> Answer {
    let parsed = if line.len() as u64 >= MAX_BYTES {
        Err(format!("line {number} is longer than {} MiB", MAX_BYTES >> 20))
    } else {
        serde_json::from_slice::<Value>(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line))
            .map_err(|error| format!("line {number} is not JSON, at column {}", error.column()))
    };
    let name = parsed.as_ref().ok().and_then(|case| case.get("name")).cloned().unwrap_or_default();
    let result = parsed.and_then(|case| {
        let case = Case::deserialize(case).map_err(|error| format!("line {number}: {error}"))?;
        // A defect that one line meets must not cost the other lines their answers.
        let attempt = std::panic::AssertUnwindSafe(|| optimize(&name, &case, args));
        let result = std::panic::catch_unwind(attempt).map_err(|_| "internal error".to_owned())?;
        result.map_err(|error| error.to_string())
    });
    let failed = result.is_err();
    Answer {
        line: result.unwrap_or_else(|error| json!({"name": name, "error": error})).to_string(),
        failed,
    }
}

fn optimize(name: &Value, case: &Case, args: &Args) -> Result<Value> {
    thread_local! {
        static SCHEMA: Last<Catalog> = const { Last(RefCell::new(None)) };
        static PROGRAM: Last<Program> = const { Last(RefCell::new(None)) };
    }
    let schema = case.schema.as_deref().unwrap_or_default();
    let catalog =
        SCHEMA.with(|last| last.read(schema, |text| read_schema(Source::new("schema", text))))?;
    let program = case.program.as_deref().unwrap_or("include standard");
    let program = PROGRAM
        .with(|last| last.read(program, |text| Program::parse(Source::new("program", text))))?;
    let plan =
        args.reader.reader(catalog.clone(), &program).read(Source::new("plan", &*case.plan))?;
    let outcome = args.budget.planner(&program).run(plan)?;

    let firings: Vec<_> = outcome.firings.iter().map(|firing| firing.rule.spec().name()).collect();
    let mut answer =
        json!({"name": name, "plan": args.form.render(&outcome.plan)?, "firings": firings});
    if !outcome.exact {
        answer["exact"] = false.into();
    }
    if !catalog.warnings.is_empty() || !outcome.plan.warnings.is_empty() {
        answer["warnings"] = [&catalog.warnings[..], &outcome.plan.warnings].concat().into();
    }
    Ok(answer)
}

/// What a worker last made of a text. Successive lines mostly repeat their schema and program.
struct Last<T>(RefCell<Option<(String, Arc<T>)>>);

impl<T> Last<T> {
    fn read(&self, text: &str, read: impl FnOnce(&str) -> Result<T>) -> Result<Arc<T>> {
        let (text, value) = match self.0.take().filter(|(last, _)| last == text) {
            Some(same) => same,
            None => (text.to_owned(), Arc::new(read(text)?)),
        };
        self.0.replace(Some((text, value.clone())));
        Ok(value)
    }
}

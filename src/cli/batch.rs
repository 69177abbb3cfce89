//! `hepegg batch`

use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use hepegg::plan::Catalog;
use hepegg::program::Program;
use hepegg::{Result, Source};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Map, Value, json};

use crate::dialects::DialectArgs;
use crate::input::{self, BudgetArgs, MAX_BYTES};
use crate::output::{Done, FormArgs, Status, print};
use crate::pipeline;

const EXAMPLES: &str = r#"Examples:
  hepegg batch cases.jsonl > answers.jsonl
  echo '{"name": "a", "plan": "SELECT ename FROM emp WHERE sal > 1000"}' | hepegg batch - --to sql"#;

/// Optimize many plans: one JSON line out for each line in, in order
///
/// A line is {"name", "schema", "plan", "program"}, each as text. The schema may be null, and
/// without a program the standard one runs. The answer is {"name", "plan", "firings"} or
/// {"name", "error"}. Each line is answered before the next is needed, so a script can keep
/// `hepegg batch -` open.
#[derive(Clone, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file of JSON lines; `-` is standard input
    cases: PathBuf,
    /// How many lines to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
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
        let (mut worker, trouble) = (Worker::new(args.clone()), trouble.clone());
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

/// The bytes of a line, unless there are too many.
type Line = Option<Vec<u8>>;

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

type Case = Map<String, Value>;

/// The case on a line, or else what is wrong with the line.
fn read_case(line: Line) -> Result<Case, String> {
    let line = line.ok_or_else(|| format!("is longer than {} MiB", MAX_BYTES >> 20))?;
    let text = str::from_utf8(&line).map_err(|_| "is not UTF-8; save it as UTF-8")?;
    // Files that were joined keep their byte-order marks.
    let text = text.trim_start_matches('\u{feff}').trim_end();
    serde_json::from_str(text).map_err(|error| {
        let cause = match text.trim_start() {
            _ if text.contains("}\r{") => "lines end in a bare carriage return; use LF or CRLF",
            _ if text.contains('\0') => {
                "it has NUL characters, as UTF-16 with no byte-order mark does"
            }
            text if text.ends_with("},") => "a comma follows the object",
            text if !text.starts_with('{') || error.is_eof() => {
                "each line must be one whole object"
            }
            _ => return format!("is not JSON: {error}").replace(" at line 1 ", " at "),
        };
        format!("is not JSON: {cause}")
    })
}

/// Takes the text under `key` out of a case.
fn take_text(case: &mut Case, key: &str) -> Result<Option<String>, String> {
    match case.swap_remove(key) {
        Some(Value::String(text)) => Ok(Some(text)),
        Some(Value::Null) => Ok(None),
        Some(_) => Err(format!("`{key}` must be a string")),
        // Other keys are ignored, so this one would be too.
        None => match case.keys().find(|other| other.trim().eq_ignore_ascii_case(key)) {
            Some(other) => Err(format!("the key `{other}` must be spelt `{key}`")),
            None => Ok(None),
        },
    }
}

/// Answers lines. Successive ones mostly repeat their schema and program.
struct Worker {
    args: Args,
    schema: Last<Catalog>,
    program: Last<Program>,
}

impl Worker {
    fn new(args: Args) -> Self {
        Self { args, schema: Last(None), program: Last(None) }
    }

    fn answer(&mut self, number: usize, line: Line) -> Value {
        let mut case = read_case(line).map_err(|what| format!("line {number} {what}"));
        let name = case.as_mut().ok().and_then(|case| case.swap_remove("name")).unwrap_or_default();
        let answer = case.and_then(|mut case| {
            let mut take =
                |key| take_text(&mut case, key).map_err(|what| format!("line {number}: {what}"));
            let plan = take("plan")?.ok_or_else(|| format!("line {number} has no `plan`"))?;
            let schema = take("schema")?.unwrap_or_default();
            let program = take("program")?.unwrap_or_else(|| "include standard".into());
            // A defect that one line meets must not cost the other lines their answers.
            let attempt = AssertUnwindSafe(|| self.optimize(&name, schema, plan, program));
            catch_unwind(attempt).map_err(|_| "internal error")?.map_err(|error| error.to_string())
        });
        answer.unwrap_or_else(|error| json!({"name": name, "error": error}))
    }

    fn optimize(
        &mut self,
        name: &Value,
        schema: String,
        plan: String,
        program: String,
    ) -> Result<Value> {
        let catalog = self
            .schema
            .read(schema, |text| self.args.dialects.read_schema(Source::new("schema", text)))?;
        let program =
            self.program.read(program, |text| Program::parse(Source::new("program", text)))?;
        let Args { dialects, budget, form, .. } = &self.args;
        let plan = input::reader(catalog.clone(), &program).read(Source::new("plan", plan))?;
        let outcome = budget.planner(&program).run(plan)?;

        let firings: Vec<_> =
            outcome.firings.iter().map(|firing| firing.rule.spec().name()).collect();
        let mut answer = json!({"name": name, "plan": form.render(&outcome.plan, *dialects)?, "firings": firings});
        if !outcome.departures.is_empty() {
            answer["departures"] = outcome.departures.iter().map(ToString::to_string).collect();
        }
        if !outcome.exact {
            answer["exact"] = false.into();
        }
        if !catalog.warnings.is_empty() || !outcome.plan.warnings.is_empty() {
            answer["warnings"] = [&catalog.warnings[..], &outcome.plan.warnings].concat().into();
        }
        Ok(answer)
    }
}

/// The last text that was read, and what was made of it.
struct Last<T>(Option<(String, Arc<T>)>);

impl<T> Last<T> {
    fn read(&mut self, text: String, read: impl FnOnce(&str) -> Result<T>) -> Result<Arc<T>> {
        let value = match self.0.take().filter(|(last, _)| *last == text) {
            Some((_, value)) => value,
            None => Arc::new(read(&text)?),
        };
        Ok(self.0.insert((text, value)).1.clone())
    }
}

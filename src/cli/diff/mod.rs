//! `hepegg diff`

mod side;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hepegg::Plan;
use hepegg::audit::with_known_systems;
use hepegg::format::Dialect;
use hepegg::validate::{Checker, Difference, Verdict};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use self::side::{Inputs, Made, Side};
use crate::findings::{Case, FindingArgs};
use crate::folder;
use crate::input::{SchemaArgs, load, load_program};
use crate::operators::OperatorArgs;
use crate::output::{Done, Status, print};
use crate::verdict::{self, SeedArgs};

const DATABASES: usize = 2000;

const EXAMPLES: &str = "Examples:
  hepegg diff queries old.hep new.hep --schema schema.sql
  hepegg diff queries 1.36 1.42 --schema schema.sql --program my.hep
  hepegg diff queries plans-before plans-after --schema schema.sql --baseline known.txt";

/// Judge each query of a folder against its old and its new plan: same, equivalent, fixed or broken
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A folder of queries, or one query
    queries: PathBuf,
    /// What made the old plans: a program, a version of Calcite, or a folder that holds them
    old: PathBuf,
    /// The same for the new plans
    new: PathBuf,
    /// The program that a version of Calcite runs
    #[arg(short, long, value_name = "PROGRAM", default_value = "calcite-standard")]
    program: PathBuf,
    /// Your engine's classes and jars, for the `extern` rules
    #[arg(long, visible_alias = "classpath", value_name = "PATH")]
    class_path: Option<OsString>,
    #[command(flatten)]
    schema: SchemaArgs,
    #[command(flatten)]
    operators: OperatorArgs,
    #[command(flatten)]
    seed: SeedArgs,
    /// The number of databases to generate for each plan
    #[arg(long, value_name = "DATABASES", default_value_t = DATABASES)]
    budget: usize,
    #[command(flatten)]
    findings: FindingArgs,
    /// Print one JSON object for each query
    #[arg(long)]
    json: bool,
}

/// How one plan stands to its query.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Right,
    /// It gives the right rows, but can fail where the query does not.
    Eager,
    Wrong,
    /// There is none, because the planner failed.
    Failed,
    Unknown,
}

#[derive(Clone)]
struct Judged {
    standing: Standing,
    text: String,
    json: Value,
}

pub fn run(args: &Args) -> Done {
    let (baseline, (schema, catalog)) = (args.findings.load()?, args.schema.load_with_text()?);
    let inputs = Inputs {
        schema: if catalog.tables.is_empty() {
            hepegg::format::SAMPLE_SCHEMA
        } else {
            schema.text()
        },
        catalog,
        declared: args.operators.load()?,
        program: load_program(&args.program)?,
        class_path: args.class_path.clone(),
    };
    let queries = folder::by_name(&args.queries)?;
    let mut sides = [Side::open(&args.old, &inputs)?, Side::open(&args.new, &inputs)?];
    let checker = verdict::checker(
        &args.seed,
        Some(args.budget),
        args.schema.dialects.output(&inputs.catalog),
    );
    let mut cases = Vec::new();
    for batch in &queries.iter().chunks(8 * rayon::current_num_threads()) {
        let made = batch.map(|(name, path)| plans_of(name, path, &mut sides, &inputs));
        let made: Vec<_> = made.try_collect()?;
        let judge = |(name, query, plans)| compare(&checker, name, query, plans);
        for (case, mut object) in made.into_par_iter().map(judge).collect::<Vec<_>>() {
            let is_accepted = baseline.accepts(&case);
            if is_accepted {
                object["accepted"] = true.into();
            }
            print(&match () {
                () if args.json => format!("{object}\n"),
                () if is_accepted => {
                    format!("{}: {}, as the baseline accepts\n", case.name, case.word)
                }
                () if case.word == "same" => String::new(),
                () => format!("{}: {}\n{}", case.name, case.word, case.detail),
            })?;
            cases.push(case);
        }
    }
    if !args.json {
        let counts: BTreeMap<_, _> =
            cases.iter().map(|case| case.word).counts().into_iter().collect();
        print(&(counts.iter().map(|(word, count)| format!("{count} {word}")).join(", ") + "\n"))?;
    }
    Ok(baseline.finish("diff", &cases)?)
}

/// The query as a plan, or why it is none, and what each side makes of it.
type Plans = (String, Result<Plan, String>, [Made; 2]);

fn plans_of(
    name: &str,
    path: &Path,
    sides: &mut [Side; 2],
    inputs: &Inputs,
) -> hepegg::Result<Plans> {
    let query = load(path)?;
    let made = [sides[0].make(name, &query, inputs)?, sides[1].make(name, &query, inputs)?];
    let mut reader = with_known_systems(&inputs.reader_for(&inputs.declared), &[query.text()]);
    // Calcite gives a query its own meaning, whoever dumped the schema.
    if !sides.iter().all(|side| matches!(side, Side::Program(_))) {
        reader = reader.dialect(Dialect::Standard);
    }
    let plan = reader.read(query).map_err(|error| format!("the query cannot be read: {error}"));
    Ok((name.into(), plan, made))
}

fn compare(
    checker: &Checker,
    name: String,
    query: Result<Plan, String>,
    made: [Made; 2],
) -> (Case, Value) {
    use Standing::*;
    let texts = made.each_ref().map(Made::text);
    let is_same = texts[0].is_some() && texts[0] == texts[1];
    let [old, new] = made;
    let old = judge(checker, &query, old);
    let new = if is_same { old.clone() } else { judge(checker, &query, new) };
    let (word, status) = match (old.standing, new.standing) {
        (Wrong | Failed, Wrong) => ("wrong", Status::Finding),
        _ if is_same => ("same", Status::Done),
        (Right | Eager, Right) | (Eager, Eager) => ("equivalent", Status::Done),
        (Wrong | Failed, Right | Eager) => ("fixed", Status::Done),
        (Failed, Failed) | (Unknown, Right | Eager) | (_, Unknown) => {
            ("unchecked", Status::Undecided)
        }
        (_, Wrong | Failed | Eager) => ("broken", Status::Finding),
    };
    let shown = [("the old plan", &old), ("the new plan", &new)];
    let shown = if is_same { &[("both plans", &old)][..] } else { &shown };
    let shown = shown.iter().filter(|(_, it)| it.standing != Right && word != "equivalent");
    let detail =
        shown.map(|(side, it)| textwrap::indent(&format!("{side}: {}\n", it.text), "  ")).join("");
    let object = json!({"query": name, "status": word, "old": old.json, "new": new.json});
    (Case { name, word, status, detail }, object)
}

fn judge(checker: &Checker, query: &Result<Plan, String>, made: Made) -> Judged {
    let without_verdict = |standing, error: &str| Judged {
        standing,
        text: format!("{error}\n"),
        json: json!({"error": error}),
    };
    let (query, mut plan, text) = match (query, made) {
        (Err(error), _) => return without_verdict(Standing::Unknown, error),
        (_, Made::Failed(error)) => return without_verdict(Standing::Failed, &error),
        (_, Made::Unread(_, error)) => return without_verdict(Standing::Unknown, &error),
        (Ok(query), Made::Plan(text, plan)) => (query, *plan, text),
    };
    // Calcite's plan has the columns that only ORDER BY needs, unless its caller dropped them.
    if plan.graph.width(plan.root) == query.graph.width(query.root) {
        plan.sort_columns = query.sort_columns;
    }
    let report = checker.plans(query, &plan);
    let standing = match &report.verdict {
        Verdict::Refuted(witness) if witness.kind == Difference::Error => Standing::Eager,
        Verdict::Refuted(_) => Standing::Wrong,
        Verdict::Unsupported(_) => Standing::Unknown,
        _ => Standing::Right,
    };
    Judged {
        standing,
        text: report.to_string(),
        json: verdict::to_json(json!({"plan": text}), &report),
    }
}

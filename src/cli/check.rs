//! `hepegg check`

use std::path::{Path, PathBuf};

use hepegg::audit::with_known_systems;
use hepegg::format::Reader;
use hepegg::validate::{Checker, Report};
use hepegg::{Result, Source};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use crate::dialects::DialectArgs;
use crate::folder;
use crate::input::{SchemaArgs, load, reader};
use crate::operators::{self, OperatorArgs};
use crate::output::Done;
use crate::output::{Status, print, warn};
use crate::verdict::{self, SeedArgs};

/// Look for a small database on which a rewritten plan or query differs from the original
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hepegg check before.sql after.sql --schema schema.sql\n  \
                        hepegg check --pairs pairs.jsonl --json")]
pub struct Args {
    /// The original: a file with plan text, plan JSON or a SQL query, or a folder of such files
    #[arg(required_unless_present = "pairs")]
    original: Option<PathBuf>,
    /// The plan or query that should give only results that the original allows
    #[arg(required_unless_present = "pairs")]
    rewritten: Option<PathBuf>,
    /// Check each line of a file instead: {"name", "schema", "original", "rewritten"}, as text
    #[arg(long, value_name = "FILE", conflicts_with_all = ["original", "rewritten"])]
    pairs: Option<PathBuf>,
    #[command(flatten)]
    schema: SchemaArgs,
    #[command(flatten)]
    operators: OperatorArgs,
    #[command(flatten)]
    seed: SeedArgs,
    /// The number of databases to generate; 0 leaves it to the solver [default: 20,000]
    #[arg(long, value_name = "DATABASES")]
    budget: Option<usize>,
    /// Then ask the solver about every database with up to this many rows in each table; 0 does not
    #[arg(long, value_name = "ROWS", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=8))]
    bound: u8,
    /// The z3 program
    #[arg(long, value_name = "PROGRAM", default_value = "z3")]
    solver: PathBuf,
    /// Print one JSON object for each pair
    #[arg(long)]
    json: bool,
}

#[derive(Deserialize)]
struct Line {
    name: Option<String>,
    schema: Option<String>,
    #[serde(alias = "before")]
    original: String,
    #[serde(alias = "after")]
    rewritten: String,
}

pub fn run(args: &Args) -> Done {
    let catalog = args.schema.load()?;
    let dialect = args.schema.dialects.output(&catalog);
    let checker = verdict::checker(&args.seed, args.budget, dialect);
    let checker = checker.solver(&args.solver, args.bound.into());
    let reader = reader(catalog, &args.operators.load()?);
    let (Some(original), Some(rewritten)) = (&args.original, &args.rewritten) else {
        return check_pairs(args, &checker, &reader);
    };
    if original.is_dir() || rewritten.is_dir() {
        return check_folders(args, &checker, &reader, [original, rewritten]);
    }
    let report = check(&checker, &reader, [load(original)?, load(rewritten)?])?;
    print(&if args.json {
        format!("{}\n", verdict::to_json(json!({}), &report))
    } else {
        report.to_string()
    })?;
    Ok(verdict::status(&report))
}

fn check(checker: &Checker, reader: &Reader, [original, rewritten]: [Source; 2]) -> Result<Report> {
    let reader = with_known_systems(reader, &[original.text(), rewritten.text()]);
    let (original, rewritten) = (reader.read(original)?, reader.read(rewritten)?);
    original.warnings.iter().chain(&rewritten.warnings).for_each(warn);
    let mut report =
        checker.plans(&original.without_sort_columns(), &rewritten.without_sort_columns());
    operators::advise(&mut report);
    Ok(report)
}

/// A bad line fails alone, and counts as a finding.
fn check_pairs(args: &Args, checker: &Checker, reader: &Reader) -> Done {
    let file = load(args.pairs.as_deref().unwrap_or(Path::new("-")))?;
    let mut status = Status::Done;
    for (number, text) in (1..).zip(file.text().lines()).filter(|(_, text)| !text.trim().is_empty())
    {
        let line =
            serde_json::from_str::<Line>(text).map_err(|error| format!("line {number}: {error}"));
        let name = line
            .as_ref()
            .ok()
            .and_then(|line| line.name.clone())
            .unwrap_or(format!("line {number}"));
        let report = line.and_then(|line| {
            check_line(checker, reader, args.schema.dialects, line)
                .map_err(|error| error.to_string())
        });
        status = verdict::worse(status, show(args, &name, report)?);
    }
    Ok(status)
}

/// Files are paired by name, whatever their extensions. One without a partner is a finding.
fn check_folders(args: &Args, checker: &Checker, reader: &Reader, folders: [&Path; 2]) -> Done {
    let [originals, rewrites] = [folder::by_name(folders[0])?, folder::by_name(folders[1])?];
    let mut status = Status::Done;
    for name in originals.keys().merge(rewrites.keys()).dedup() {
        let report = match [originals.get(name), rewrites.get(name)] {
            [Some(original), Some(rewritten)] => (load(original))
                .and_then(|original| check(checker, reader, [original, load(rewritten)?]))
                .map_err(|error| error.to_string()),
            [original, _] => {
                let folder = folders[usize::from(original.is_some())];
                Err(format!("{} has no file of this name", folder.display()))
            }
        };
        status = verdict::worse(status, show(args, name, report)?);
    }
    Ok(status)
}

fn show(args: &Args, name: &str, report: Result<Report, String>) -> Done {
    let status = report.as_ref().map_or(Status::Finding, verdict::status);
    print(&match (report, args.json) {
        (Ok(report), true) => format!("{}\n", verdict::to_json(json!({"name": name}), &report)),
        (Ok(report), false) => format!("{name}: {report}"),
        (Err(error), true) => format!("{}\n", json!({"name": name, "error": error})),
        (Err(error), false) => format!("{name}: error: {error}\n"),
    })?;
    Ok(status)
}

fn check_line(
    checker: &Checker,
    reader: &Reader,
    dialects: DialectArgs,
    line: Line,
) -> Result<Report> {
    let catalog = line
        .schema
        .map(|schema| dialects.read_schema(Source::new("schema", schema)))
        .transpose()?;
    let own = catalog.map(|catalog| reader.clone().catalog(catalog));
    let sources =
        [Source::new("original", line.original), Source::new("rewritten", line.rewritten)];
    check(checker, own.as_ref().unwrap_or(reader), sources)
}

//! `hepegg lint`

use std::path::PathBuf;

use hepegg::Place;
use hepegg::diagnose::{Finding, lint};
use itertools::Itertools;
use serde_json::json;

use super::steps::{loop_json, loop_text};
use crate::input::load_program;
use crate::output::{Done, Status, print};

/// Find what in a program does nothing, runs otherwise than written, or loops
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hepegg lint my.hep\n  hepegg lint shardingsphere --json")]
pub struct Args {
    /// A file with a Hep program, or the name of a built-in one
    program: PathBuf,
    /// Chooses the plans on which loops are looked for
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print one line of JSON for each finding
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Done {
    let findings = lint(&load_program(&args.program)?, args.seed)?;
    print(&match args.json {
        true => findings.iter().map(as_json).collect(),
        false => findings.iter().map(as_text).join("\n"),
    })?;
    Ok(if findings.is_empty() { Status::Done } else { Status::Finding })
}

fn as_json(finding: &Finding) -> String {
    let line = json!({
        "line": finding.place.as_ref().map(Place::line),
        "message": format!("{}; {}", finding.message, finding.help),
        "file": finding.place.as_ref().map(|place| place.source().name()),
        "kind": finding.kind.to_string(),
        "loop": finding.example.as_ref().map(loop_json),
    });
    format!("{line}\n")
}

fn as_text(Finding { kind, place, message, help, example, .. }: &Finding) -> String {
    let place = place.as_ref().map_or(String::new(), |place| format!("{place}: "));
    let example = textwrap::indent(&example.as_ref().map_or(String::new(), loop_text), "  ");
    format!("{place}{kind}: {message}\n  help: {help}\n{example}")
}

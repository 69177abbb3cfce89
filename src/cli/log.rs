//! Reading a planner's log, for the commands that take one.

use std::io::{BufReader, Read};
use std::path::Path;

use hepegg::audit::{Firing, Log, Loop};
use hepegg::{Error, Result};

use crate::input::{bad_input, cannot_read, open};

/// How much of a file is looked at to tell a log from a plan.
const HEAD_BYTES: u64 = 64 << 20;

pub fn firings(path: &Path) -> Result<impl Iterator<Item = Result<Firing>> + Send + use<>> {
    let (log, path) = (Log::new(BufReader::with_capacity(1 << 16, open(path)?)), path.to_owned());
    Ok(log.map(move |firing| firing.map_err(|error| cannot_read(&path, &error))))
}

/// Whether a file tells of a firing. Standard input cannot be looked at twice.
pub fn is_log(path: &Path) -> bool {
    let head = path.is_file().then(|| open(path).ok()).flatten().map(|it| it.take(HEAD_BYTES));
    head.is_some_and(|head| Log::new(BufReader::new(head)).next().is_some_and(|it| it.is_ok()))
}

pub fn without_plans(path: &Path) -> Error {
    let compressed = path
        .extension()
        .is_some_and(|it| ["gz", "zst", "bz2", "xz", "zip"].map(Some).contains(&it.to_str()));
    bad_input(format!("{} holds no firing with its plans", path.display())).with_help(
        match compressed {
            true => "unpack it first, as in `zcat planner.log.gz | hepegg audit -`",
            false => {
                "set the logger org.apache.calcite.plan.RelOptPlanner to DEBUG, let the marker \
             FULL_PLAN pass, and keep the line breaks of messages"
            }
        },
    )
}

pub fn loop_heading(found: &Loop) -> String {
    let (rules, line) = (found.rules.join(", "), found.line);
    match found.is_certain {
        true => format!("certain loop: the plan repeats under {rules}, by line {line}"),
        false => format!("suspected loop: the plan does not settle under {rules}, by line {line}"),
    }
}

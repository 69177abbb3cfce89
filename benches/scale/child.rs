//! Measuring one run of the command, under caps.

use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use wait4::Wait4;

use crate::Args;

/// A run is made up to so often, until they have taken so many seconds together.
const REPEATS: (usize, f64) = (3, 0.3);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Done,
    /// It named a loop, or a wrong rewrite.
    Finding,
    /// It named a limit.
    Refused,
    /// It reached the cap on time.
    Stopped,
    Aborted,
}

pub struct Run {
    pub ending: Ending,
    /// Processor time, the system's included.
    pub seconds: f64,
    pub megabytes: f64,
    /// Its first error.
    pub message: String,
}

/// The quickest of a few runs of `hepegg WORDS` in `folder`, with so much address space.
/// What it prints is left in the file `output`.
pub fn run(args: &Args, folder: &Path, words: &str, gigabytes: u64) -> Run {
    let mut best = once(args, folder, words, gigabytes);
    let mut spent = best.seconds;
    for _ in 1..REPEATS.0 {
        if spent < REPEATS.1 && best.ending != Ending::Aborted {
            let next = once(args, folder, words, gigabytes);
            spent += next.seconds;
            best =
                if next.seconds < best.seconds || next.ending > best.ending { next } else { best };
        }
    }
    best
}

fn once(args: &Args, folder: &Path, words: &str, gigabytes: u64) -> Run {
    let (kibibytes, seconds) = (gigabytes * 1_000_000_000 / 1024, args.seconds);
    let caps = format!("ulimit -c 0 && ulimit -v {kibibytes} && ulimit -t {seconds}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{caps} && exec \"$0\" {words} --schema schema.sql")]);
    let [output, errors] = ["output", "errors"].map(|it| File::create(folder.join(it)).unwrap());
    shell.arg(&args.bin).current_dir(folder).stdout(output).stderr(errors);
    let used = shell.spawn().and_then(Wait4::wait4).unwrap();
    let spent = (used.rusage.utime + used.rusage.stime).as_secs_f64();
    let errors = fs::read_to_string(folder.join("errors")).unwrap();
    let message =
        errors.lines().find(|line| !line.starts_with("warning:") && !line.starts_with("note:"));
    let ending = match used.status.code() {
        Some(0 | 3) => Ending::Done,
        Some(1) => Ending::Finding,
        Some(2) if errors.contains("error: ") => Ending::Refused,
        None if message.is_none() && spent > 0.95 * f64::from(seconds) => Ending::Stopped,
        _ => Ending::Aborted,
    };
    let message = message.unwrap_or_default().chars().take(120).collect();
    Run { ending, seconds: spent, megabytes: used.rusage.maxrss as f64 / 1e6, message }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Done => "done",
            Self::Finding => "finding",
            Self::Refused => "refused",
            Self::Stopped => "stopped",
            Self::Aborted => "ABORTED",
        })
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3} s, {:.0} MB", self.seconds, self.megabytes)?;
        match self.ending {
            Ending::Done => Ok(()),
            ending => write!(f, ", {ending} {}", self.message),
        }
    }
}

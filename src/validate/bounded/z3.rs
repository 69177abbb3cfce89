//! Running the `z3` program.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use bigdecimal::num_bigint::BigInt;
use itertools::Itertools;

use super::term::{Term, Terms};
use crate::util::HashMap;

/// z3's own count of work, so that an answer does not depend on the machine. It is a few seconds.
const RESOURCES: u64 = 15_000_000;
/// Some of z3's arithmetic is not counted, so there is a limit in seconds as well.
const LAST_RESORT: &str = "-T:20";

pub(super) enum Answer {
    Impossible,
    Model(Model),
}

/// The values of unknowns, with TRUE as 1. Any that the goal does not mention is 0.
pub(super) struct Model(HashMap<Term, BigInt>);

impl Model {
    pub fn number(&self, unknown: Term) -> BigInt {
        self.0.get(&unknown).cloned().unwrap_or_default()
    }

    pub fn holds(&self, unknown: Term) -> bool {
        self.number(unknown) != BigInt::ZERO
    }
}

/// Whether `goal` can hold, or why that is not known.
pub(super) fn solve(program: &Path, terms: &Terms, goal: Term) -> Result<Answer, String> {
    let (assertion, unknowns) = terms.script(goal);
    let names = unknowns.iter().map(|unknown| unknown.name()).join(" ");
    let script = format!(
        "(set-option :rlimit {RESOURCES})\n{assertion}(check-sat-using (then simplify solve-eqs smt))\n(get-value ({names}))\n"
    );
    let output = run(program, &script).map_err(|error| match error.kind() {
        ErrorKind::NotFound => format!("the solver `{}` was not found", program.display()),
        _ => format!("the solver `{}` did not run: {error}", program.display()),
    })?;
    let (answer, values) = output.split_once('\n').unwrap_or((&output, ""));
    match answer.trim() {
        "unsat" => Ok(Answer::Impossible),
        "sat" => Ok(Answer::Model(Model(unknowns.into_iter().zip(numbers(values)).collect()))),
        "unknown" | "timeout" => Err("the solver gave up".into()),
        other => Err(format!("the solver answered `{other}`")),
    }
}

fn run(program: &Path, script: &str) -> std::io::Result<String> {
    let mut command = Command::new(program);
    command.args(["-in", LAST_RESORT]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::null()).spawn()?;
    let input = child.stdin.take();
    // It may answer before it has read everything. If it stops reading, its answer says why.
    let output = std::thread::scope(|scope| {
        scope.spawn(|| input.map(|mut input| input.write_all(script.as_bytes())));
        child.wait_with_output()
    })?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The values in `((t4 true) (t5 (- 2)))`.
fn numbers(text: &str) -> Vec<BigInt> {
    let text = text.replace("(- ", "-").replace("true", "1").replace("false", "0");
    text.split(['(', ')', ' ', '\r', '\n']).flat_map(str::parse).collect()
}

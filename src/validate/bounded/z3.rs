//! Asking z3 for a model.

use std::path::Path;

use bigdecimal::num_bigint::BigInt;
use itertools::Itertools;

use super::term::{Term, Terms};
use crate::util::HashMap;

/// z3's own count of work, so that an answer does not depend on the machine. It is a few seconds.
const RESOURCES: u64 = 15_000_000;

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
        "(reset)\n(set-option :rlimit {RESOURCES})\n{assertion}(check-sat-using (then simplify solve-eqs smt))\n(get-value ({names}))\n"
    );
    let output = crate::smt::ask(program, &script)?;
    let (answer, values) = output.split_once('\n').unwrap_or((&output, ""));
    match answer.trim() {
        "unsat" => Ok(Answer::Impossible),
        "sat" => Ok(Answer::Model(Model(unknowns.into_iter().zip(numbers(values)).collect()))),
        "unknown" | "timeout" => Err("the solver gave up".into()),
        other => Err(format!("the solver answered `{other}`")),
    }
}

/// The values in `((t4 true) (t5 (- 2)))`.
fn numbers(text: &str) -> Vec<BigInt> {
    let text = text.replace("(- ", "-").replace("true", "1").replace("false", "0");
    text.split(['(', ')', ' ', '\r', '\n']).flat_map(str::parse).collect()
}

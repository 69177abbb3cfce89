//! Showing that a formula with binders cannot hold, with a solver that knows of none.
//!
//! To the solver a binder is an uninterpreted function. What it means is told by lemmas, each of
//! them true on every database, so the obligation is free of quantifiers and `unsat` is a proof.
//!
//! | files | job |
//! |---|---|
//! | `lemma` | witnesses and instances of quantifiers, in rounds |
//! | `sums` | lemmas that compare sums term by term |
//! | `script` | the obligation in SMT-LIB |

mod lemma;
mod script;
mod sums;

use std::path::Path;

use self::lemma::Lemmas;
use super::algebra::{Term, Terms};
use crate::smt;

/// How many times lemmas are added, and the solver asked again.
const ROUNDS: usize = 5;
/// Each round multiplies the lemmas, so none follows an obligation of more lines than this.
const MAX_LINES: usize = 1200;
/// z3's own count of work for one question, so that an answer does not depend on the machine.
const RESOURCES: u64 = 1_000_000;

/// z3's default takes longer to choose a method than to answer.
const TACTIC: &str = "(then simplify propagate-values solve-eqs smt)";

/// The obligation that the solver found unsatisfiable, or why there is none.
pub(super) fn refute(terms: &mut Terms, goal: Term, solver: &Path) -> Result<String, String> {
    let mut lemmas = Lemmas::new(terms, goal);
    for round in 0..ROUNDS {
        if !lemmas.extend(round) && round > 0 {
            break;
        }
        let script = script::write(lemmas.terms, &lemmas.facts);
        if lemmas.terms.is_exhausted() {
            return Err("the lemmas outgrew their budget".into());
        }
        let start = if round == 0 { "(reset)\n" } else { "" };
        let question = format!(
            "{start}(set-option :rlimit {RESOURCES})\n(push)\n{script}(check-sat-using {TACTIC})\n(pop)"
        );
        match smt::ask(solver, &question)?.trim() {
            "unsat" => return Ok(format!("(set-logic ALL)\n{script}(check-sat)\n")),
            "sat" if script.lines().count() > MAX_LINES => break,
            "sat" => {}
            "unknown" | "timeout" => return Err("the solver gave up".into()),
            other => return Err(format!("the solver answered `{other}`")),
        }
    }
    Err("the normal forms differ, and no lemma bridges them".into())
}

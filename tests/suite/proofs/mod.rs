//! The verdict `proved`: what gets it, what must not, and what can be seen of a proof.

mod mutants;
mod mutation;
mod rules;

use std::io::Write;
use std::process::{Command, Stdio};

use hepegg::Plan;
use hepegg::format::{Reader, read_schema};
use hepegg::validate::{Checker, Method};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use crate::case_file::assert_none;
use crate::command::hepegg;

const SCHEMA: &str = include_str!("../../schemas/mistakes.sql");
const PAIRS: &str = include_str!("../../proofs.txt");

struct Pair {
    /// `normal form`, `solver` or `no proof`.
    expected: &'static str,
    title: &'static str,
    plans: [Plan; 2],
}

fn prover() -> Checker {
    Checker::new().method(Method::Proof).solver("z3", 0)
}

fn read_pairs(text: &'static str) -> Vec<Pair> {
    let reader = Reader::new().catalog(read_schema(SCHEMA).unwrap());
    let pair = |block: &'static str| {
        let (heading, original, rewritten) = block.lines().take(3).collect_tuple().unwrap();
        let (expected, title) = heading.split_once(": ").unwrap();
        Pair { expected, title, plans: [original, rewritten].map(|sql| reader.read(sql).unwrap()) }
    };
    text.split("\n\n").skip(1).map(pair).collect()
}

fn assert_proved(checker: &Checker, pairs: Vec<Pair>, is_expected: fn(&Pair) -> bool) {
    let faults = pairs.into_par_iter().filter_map(|pair| {
        let report = checker.plans(&pair.plans[0], &pair.plans[1]);
        (report.proof().is_some() != is_expected(&pair))
            .then(|| format!("{}: {report}", pair.title))
    });
    assert_none(faults.collect::<Vec<_>>());
}

#[test]
fn pairs_with_one_normal_form_need_no_solver() {
    let checker = Checker::new().method(Method::Proof);
    assert_proved(&checker, read_pairs(PAIRS), |pair| pair.expected == "normal form");
}

#[test]
#[ignore = "needs the z3 program"]
fn the_solver_proves_the_others() {
    assert_proved(&prover(), read_pairs(PAIRS), |pair| pair.expected != "no proof");
}

#[test]
#[ignore = "needs the z3 program"]
fn no_mistake_is_proved_but_those_that_only_overflow() {
    let mistakes = read_pairs(include_str!("../../mistakes.txt"));
    let wrong = mistakes.into_iter().filter(|pair| !pair.expected.starts_with("overflow"));
    assert_proved(&prover(), wrong.collect(), |_| false);
}

fn check(queries: [&str; 2], options: &str, solver: &str) -> (i32, Value) {
    let files = [("s.sql", SCHEMA), ("a.sql", queries[0]), ("b.sql", queries[1])];
    let files = files.map(|(name, text)| (name, text.as_bytes()));
    let ran =
        hepegg(&format!("check a.sql b.sql -s s.sql --json --solver {solver} {options}"), &files);
    (ran.status, serde_json::from_str(&ran.out).expect(&ran.err))
}

const NEEDS_SOLVER: [&str; 2] = ["SELECT k FROM r WHERE v > 0", "SELECT k FROM r WHERE v >= 1"];

#[cfg(unix)]
#[test]
fn a_solver_that_is_missing_or_unsure_proves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let answering = |answer: &str| {
        let path = folder.path().join(answer.len().to_string());
        let each = format!("case $line in *echo*) printf '{answer}\\nend of answer\\n';; esac");
        let script = format!("#!/bin/sh\nwhile read -r line; do {each}; done");
        // A file that this process wrote could still be open in another test's child.
        let write = ["-c", "printf %s \"$1\" >\"$0\"; chmod +x \"$0\""];
        assert!(Command::new("sh").args(write).arg(&path).arg(script).status().unwrap().success());
        path.display().to_string()
    };
    assert_eq!(check(NEEDS_SOLVER, "--method proof", &answering("unsat")).1["verdict"], "proved");
    for (solver, reason) in [
        ("no-such-z3".into(), "was not found"),
        ("true".into(), "stopped"),
        (answering("unknown"), "gave up"),
        (answering("(error line 1)\\nunsat"), "answered `(error"),
    ] {
        let (status, report) = check(NEEDS_SOLVER, "--method proof", &solver);
        assert_eq!((status, &report["verdict"]), (3, &"unsupported".into()));
        assert!(report["reason"].as_str().unwrap().contains(reason), "{report}");
    }
}

#[test]
fn a_proof_shows_just_the_constraints_that_it_needs() {
    let joined = "SELECT c.v FROM child c JOIN parent p ON c.pid = p.id";
    let (status, report) = check([joined, "SELECT v FROM child"], "--show-proof", "no-such-z3");
    assert_eq!((status, &report["verdict"]), (0, &"proved".into()));
    let needed =
        ["parent is unique on (id)", "child (pid) references parent", "child.pid is NOT NULL"];
    assert_eq!(report["proof"]["constraints"], serde_json::json!(needed));
    assert_eq!(report["proof"]["normal_forms"][0], "Σ{x0_0 ∈ child | (out0 ≡ x0_0.v)}");
}

#[test]
#[ignore = "needs the z3 program"]
fn an_obligation_can_be_checked_again() {
    let (_, report) = check(NEEDS_SOLVER, "--method proof --show-proof", "z3");
    let mut z3 = Command::new("z3");
    let mut z3 = z3.arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let script = report["proof"]["obligations"][0].as_str().unwrap();
    z3.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    assert_eq!(z3.wait_with_output().unwrap().stdout, b"unsat\n");
}

#[test]
fn a_refutation_outranks_a_proof_and_says_whether_rows_differ() {
    let guarded = "SELECT k FROM r WHERE CASE WHEN v <> 0 THEN 10 / v > 1 ELSE FALSE END";
    let hoisted = "SELECT k FROM (SELECT k, v, 10 / v AS q FROM r) x \
                   WHERE CASE WHEN v <> 0 THEN q > 1 ELSE FALSE END";
    assert_eq!(check([guarded, hoisted], "--method proof", "z3").1["verdict"], "proved");
    for (queries, kind, rows_differ) in [
        ([guarded, hoisted], "error", false),
        (["SELECT k FROM r WHERE FALSE", "SELECT x FROM words WHERE FALSE"], "type", false),
        (["SELECT k FROM r", "SELECT v FROM r"], "rows", true),
    ] {
        let (status, report) = check(queries, "--bound 0", "z3");
        assert_eq!(
            (status, &report["kind"], &report["rows_differ"]),
            (1, &kind.into(), &rows_differ.into())
        );
    }
}

/// Each pair is equal under Calcite's meaning, and differs on the engine.
#[test]
#[ignore = "needs the z3 program"]
fn a_proof_follows_the_dialect() {
    let numbers = "CREATE TABLE n (x NUMERIC, y NUMERIC, i INTEGER, a VARCHAR(9), b VARCHAR(9))";
    for (dialect, original, rewritten) in [
        (
            "postgres",
            "CAST(x AS VARCHAR(30)) FROM n WHERE x = y",
            "CAST(y AS VARCHAR(30)) FROM n WHERE x = y",
        ),
        ("postgres", "i FROM n WHERE a < 'B' AND a < 'a'", "i FROM n WHERE a < 'B'"),
        ("postgres", "i FROM n WHERE x + 1 > x", "i FROM n WHERE x IS NOT NULL"),
        ("duckdb", "i FROM n WHERE i / 2 = 1", "i FROM n WHERE i IN (2, 3)"),
        ("mysql", "a FROM n WHERE a = b", "b FROM n WHERE a = b"),
        ("mysql", "i FROM n WHERE a = 'x' AND a = 'X'", "i FROM n WHERE FALSE"),
        ("sqlite", "i FROM n WHERE 1 / i IS NULL", "i FROM n WHERE i IS NULL"),
    ] {
        let queries = [original, rewritten].map(|rest| format!("SELECT {rest}"));
        let files = [("s.sql", numbers), ("a.sql", &queries[0]), ("b.sql", &queries[1])];
        let files = files.map(|(name, text)| (name, text.as_bytes()));
        let status = |dialect: &str| {
            hepegg(
                &format!("check a.sql b.sql -s s.sql --method proof --input-dialect {dialect}"),
                &files,
            )
            .status
        };
        assert_eq!((status("standard"), status(dialect)), (0, 3), "{dialect}: {original}");
    }
}

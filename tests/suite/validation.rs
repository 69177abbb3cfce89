//! `check`, `validate` and `optimize --check`: what they refute, and what they must not.

use hepegg::builder::Builder;
use hepegg::format::{Reader, read_schema};
use hepegg::generate::{Generator, SCHEMA};
use hepegg::plan::Func;
use hepegg::program::Program;
use hepegg::rule::Meaning;
use hepegg::validate::{Checker, Method, Report, Verdict};
use hepegg::{Plan, rules};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use crate::case_file::assert_none;
use crate::command::hepegg;

/// Stock rules that Hep fires on no plan, in Calcite either.
pub const NEVER_FIRE: &[&str] = &["AGGREGATE_JOIN_TRANSPOSE", "COERCE_INPUTS", "SORT_REMOVE"];

/// Stock rules that fire only on plans that cannot be evaluated.
const UNCHECKED: &[&str] = &[
    "FILTER_TABLE_FUNCTION_TRANSPOSE",
    "MeasureRules.AGGREGATE",
    "MeasureRules.AGGREGATE2",
    "MeasureRules.PROJECT",
    "MeasureRules.PROJECT_SORT",
];

/// The expected difference, the title and the two plans of each pair in `rewrites.txt`.
fn rewrites() -> Vec<(&'static str, &'static str, [Plan; 2])> {
    let reader = Reader::new().catalog(read_schema(include_str!("../schemas/shop.sql")).unwrap());
    let pair = |block: &'static str| {
        let (heading, original, rewritten) = block.lines().collect_tuple().unwrap();
        let (expected, title) = heading.split_once(": ").unwrap();
        (expected, title, [original, rewritten].map(|sql| reader.read(sql).unwrap()))
    };
    include_str!("../rewrites.txt").split("\n\n").skip(1).map(pair).collect()
}

fn difference(report: &Report) -> &'static str {
    match &report.verdict {
        Verdict::Refuted(witness) => witness.kind.name(),
        Verdict::Tested | Verdict::Bounded(_) | Verdict::Proved(_) => "same",
        other => other.name(),
    }
}

/// The most rows that a table of the witness has.
fn witness_size(report: &Report) -> Option<usize> {
    let tables = report.witness()?.inserts.lines().map(|line| line.split(' ').nth(2));
    Some(tables.counts().into_values().max().unwrap_or(0))
}

#[test]
fn generated_data_tells_wrong_rewrites_from_right_ones() {
    assert_none(rewrites().iter().filter_map(|(expected, title, [original, rewritten])| {
        let checker = if *expected == "same" { Checker::new().budget(150) } else { Checker::new() };
        let report = checker.plans(original, rewritten);
        (difference(&report) != *expected).then(|| format!("{title}: {report}"))
    }));
}

#[test]
fn each_kind_of_mistake_is_refuted_and_its_correction_is_not() {
    let schema = read_schema(include_str!("../schemas/mistakes.sql")).unwrap();
    let reader = Reader::new().catalog(schema);
    let entries = include_str!("../mistakes.txt").split("\n\n").skip(1).collect_vec();
    let faults = entries.par_iter().filter_map(|entry| {
        let (title, original, wrong, right) = entry.lines().collect_tuple().unwrap();
        let [original, wrong, right] =
            [original, wrong, right].map(|sql| reader.read(sql).unwrap());
        let is_overflow = title.starts_with("overflow alone");
        let few = Checker::new().budget(300);
        let wrong = if is_overflow { few.clone() } else { Checker::new() }.plans(&original, &wrong);
        let right = few.plans(&original, &right);
        let is_found = match is_overflow {
            true => wrong.notes.iter().any(|note| note.contains("overflow")),
            false => wrong.witness().is_some(),
        };
        (!is_found || difference(&right) != "same").then(|| format!("{title}: {wrong}{right}"))
    });
    assert_none(faults.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs the z3 program"]
fn the_solver_alone_tells_wrong_rewrites_from_right_ones() {
    let mut decided = 0;
    assert_none(rewrites().iter().filter_map(|(expected, title, [original, rewritten])| {
        let report =
            Checker::new().method(Method::Bound).solver("z3", 2).plans(original, rewritten);
        let is_right = match report.verdict {
            Verdict::Bounded(_) => {
                witness_size(&Checker::new().plans(original, rewritten)).is_none_or(|rows| rows > 2)
            }
            Verdict::Refuted(_) => difference(&report) == *expected,
            _ => return None,
        };
        decided += 1;
        (!is_right).then(|| format!("{title}: {report}"))
    }));
    assert!(decided >= 22, "the solver decided only {decided} pairs");
}

#[test]
#[ignore = "needs the z3 program"]
fn the_solver_misses_no_small_witness_on_generated_plans() {
    let mut generator = Generator::new(read_schema(SCHEMA).unwrap(), 3);
    let (mut refuted, mut bounded) = (0, 0);
    for round in 0..150 {
        let original = generator.plan(2);
        let mut changed = original.clone();
        let mut builder = Builder::on(&mut changed.graph, original.root);
        let last = builder.column(builder.width() - 1);
        let test = builder.graph().call(Func::IsNotNull, [last]);
        changed.root = match round % 3 {
            0 => builder.distinct().build(),
            1 => builder.filter([test]).build(),
            _ => builder.empty().build(),
        };
        match Checker::new()
            .method(Method::Bound)
            .solver("z3", 2)
            .plans(&original, &changed)
            .verdict
        {
            Verdict::Bounded(_) => {
                let report = Checker::new().budget(200).plans(&original, &changed);
                assert!(witness_size(&report).is_none_or(|rows| rows > 2), "{report}");
                bounded += 1;
            }
            verdict => refuted += usize::from(verdict.name() == "refuted"),
        }
    }
    assert!(refuted >= 30 && bounded >= 30, "{refuted} refuted and {bounded} bounded");
}

#[test]
fn wrong_rules_are_refuted() {
    let texts = [include_str!("../wrong-rules.hep"), include_str!("../hazardous-rules.hep")];
    let program = Program::parse(texts.concat()).unwrap();
    assert_eq!(program.defined_rules().len(), 43);
    let faults = program.defined_rules().par_iter().filter_map(|rule| {
        let report = Checker::new().method(Method::Test).rule(&**rule);
        report.witness().is_none().then(|| format!("{rule:?}: {report}"))
    });
    assert_none(faults.collect::<Vec<_>>());
}

#[test]
fn a_few_firings_refute_no_stock_rule() {
    let checker = Checker::new().firings(4).budget(6);
    let faults = rules::all().par_iter().filter_map(|rule| {
        let report = checker.rule(&**rule);
        report.witness().map(|_| format!("{rule:?}: {report}"))
    });
    assert_none(faults.collect::<Vec<_>>());
}

#[test]
#[ignore = "takes a minute of CPU in a debug build"]
fn every_stock_rule_fires_a_hundred_times_and_is_not_refuted() {
    let checker = Checker::new().method(Method::Test).firings(100).budget(5);
    let faults = rules::all().par_iter().filter_map(|rule| {
        let report = checker.rule(&**rule);
        let is_right = match (rule.spec().meaning(), &report.verdict) {
            _ if NEVER_FIRE.contains(&rule.spec().name()) => report.fired == Some(0),
            (_, Verdict::Unsupported(_)) if UNCHECKED.contains(&rule.spec().name()) => {
                report.fired == Some(100)
            }
            (Meaning::NoEquivalence, _) | (_, Verdict::Tested) => report.fired == Some(100),
            _ => false,
        };
        (!is_right).then(|| format!("{rule:?}: {report}"))
    });
    assert_none(faults.collect::<Vec<_>>());
}

const TABLE: (&str, &[u8]) = ("t.sql", b"CREATE TABLE t (k INTEGER, note VARCHAR(9))");

fn check(original: &str, rewritten: &str, options: &str) -> (i32, Value) {
    let files = [TABLE, ("a.sql", original.as_bytes()), ("b.sql", rewritten.as_bytes())];
    let ran = hepegg(&format!("check a.sql b.sql --schema t.sql --json {options}"), &files);
    (ran.status, serde_json::from_str(&ran.out).unwrap())
}

#[test]
fn a_witness_is_small_and_keeps_text_as_text() {
    let (status, report) = check(
        "SELECT k FROM t",
        "SELECT k FROM t WHERE COALESCE(note, '') <> 'it''s'",
        "--bound 0",
    );
    assert_eq!((status, &report["verdict"]), (1, &"refuted".into()));
    assert_eq!(report["witness"], "INSERT INTO t VALUES (0, 'it''s');\n");
    let script = report["script"].as_str().unwrap();
    assert!(script.starts_with("CREATE TABLE \"t\" (\"k\" INTEGER, \"note\" VARCHAR(9));\nINSERT"));
    assert_eq!(script.matches("SELECT").count(), 2);
}

#[test]
fn without_the_solver_the_verdict_stays_tested_and_says_why() {
    let (status, report) = check(
        "SELECT k * k > 1 FROM t",
        "SELECT ABS(k) >= 2 FROM t",
        "--budget 20 --solver no-such-z3",
    );
    assert_eq!(
        (status, &report["verdict"], &report["witness"]),
        (0, &"tested".into(), &Value::Null)
    );
    assert_eq!(report["notes"][0], "not bounded: the solver `no-such-z3` was not found");
}

#[test]
fn a_difference_that_rests_on_an_unknown_function_is_undecided() {
    let (status, report) =
        check("SELECT MD5(note) FROM t", "SELECT SHA1(note) FROM t", "--budget 50");
    assert_eq!((status, &report["verdict"]), (3, &"unsupported".into()));
}

#[test]
fn each_pair_of_a_file_gets_a_line() {
    let pairs = br#"{"name": "a", "original": "SELECT k FROM t", "rewritten": "SELECT k FROM t"}
        not json
        {"schema": "CREATE TABLE u (x INT)", "original": "SELECT x FROM u", "rewritten": "SELECT -x FROM u"}"#;
    let ran = hepegg(
        "check --pairs p --schema t.sql --bound 0 --budget 20 --json",
        &[TABLE, ("p", pairs)],
    );
    let lines = ran.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let verdicts =
        lines.map(|line| line["verdict"].as_str().unwrap_or("error").to_owned()).collect_vec();
    assert_eq!((ran.status, verdicts.join(" ").as_str()), (1, "proved error refuted"));
}

#[test]
fn a_rule_that_never_fires_is_unsupported() {
    let rules = b"operator j 2\nrewrite SWAP: (j ?x ?y) => (j ?y ?x)\n";
    let ran = hepegg("validate rules.hep --firings 2 --json", &[("rules.hep", rules)]);
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(
        (ran.status, &report["verdict"], &report["fired"]),
        (3, &"unsupported".into(), &0.into())
    );
}

#[test]
fn a_rule_that_is_wrong_for_a_function_that_cannot_be_evaluated_does_not_pass() {
    for (condition, result) in [("(= (md5 ?a) ?b)", "?x"), ("(= (md5 ?a) 'c0ffee')", "(b.empty @)")]
    {
        let program = Program::parse(format!("rewrite T: (filter {condition} ?x) => {result}"));
        let report = Checker::new().firings(40).rule(&*program.unwrap().defined_rules()[0]);
        assert!(["refuted", "unsupported"].contains(&report.verdict.name()), "{report}");
    }
}

#[test]
fn a_volatile_function_disagrees_with_itself_around_any_constant() {
    let schema = "CREATE TABLE t (id INTEGER);
        CREATE FUNCTION roll(x INTEGER) RETURNS INTEGER NOT DETERMINISTIC";
    let reader = Reader::new().catalog(read_schema(schema).unwrap());
    for test in ["> 20", "= 4711", "BETWEEN -90 AND -80"] {
        let once = format!("SELECT r FROM (SELECT roll(id) AS r FROM t) WHERE r {test}");
        let twice = format!("SELECT roll(id) FROM t WHERE roll(id) {test}");
        let report =
            Checker::new().plans(&reader.read(once).unwrap(), &reader.read(twice).unwrap());
        assert_eq!(difference(&report), "volatile", "{test}: {report}");
    }
}

#[test]
fn a_checked_run_names_its_first_wrong_firing() {
    let program = "rewrite CARELESS: (filter (= ?x ?x) ?input) => ?input\nrule PROJECT_REMOVE\n";
    let run = |program: &str| {
        let files =
            [TABLE, ("q.sql", b"SELECT * FROM t WHERE k = k"), ("p.hep", program.as_bytes())];
        hepegg("optimize q.sql --schema t.sql --program p.hep --check", &files)
    };
    let (right, wrong) = (run(program), run(&format!("{program}rule CARELESS\n")));
    assert!(
        right.status == 0 && right.err.starts_with("proved: no difference in 1 firing"),
        "{}",
        right.err
    );
    assert!(
        wrong.status == 1 && wrong.err.starts_with("refuted: firing 2, of CARELESS"),
        "{}",
        wrong.err
    );
}

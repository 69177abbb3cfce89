//! Logs as they are found, and the commands that take them.

use hepegg::audit::{Firing, Log, Summary};
use itertools::Itertools;
use serde_json::json;

use super::{LOG, SCHEMA, objects, rules_with};
use crate::command::{Ran, hepegg};

const PREFIX: &str = "[main] DEBUG org.apache.calcite.plan.RelOptPlanner - ";
const WRONG: [&str; 3] = ["CountRows", "FilterRightInput", "SumFromZero"];

fn on_log(args: &str, log: &str) -> Ran {
    hepegg(args, &[("engine.log", log.as_bytes()), ("depot.sql", SCHEMA.as_bytes())])
}

fn firings(log: &[u8]) -> Vec<Firing> {
    Log::new(log).try_collect().unwrap()
}

fn gist(log: &str) -> Vec<(String, String, String)> {
    firings(log.as_bytes()).into_iter().map(|it| (it.rule, it.before, it.after)).collect()
}

/// Each message, without the line break that a layout adds.
fn messages() -> impl Iterator<Item = &'static str> + Clone {
    LOG.split(PREFIX).skip(1).map(|message| message.strip_suffix('\n').unwrap())
}

#[test]
fn the_sample_engines_log_names_its_wrong_rules_and_its_loop() {
    for args in ["audit engine.log --json -s depot.sql", "audit engine.log --json"] {
        let ran = on_log(args, LOG);
        assert_eq!(rules_with("refuted", &ran.out), WRONG, "{args}");
        assert_eq!(rules_with("unsupported", &ran.out), [""; 0], "{args}");
        let loops = objects(&ran.out).into_iter().filter_map(|it| it.get("loop").cloned());
        assert_eq!((ran.status, loops.collect_vec()), (1, vec![json!(["NarrowInputRight"])]));
    }
}

#[test]
fn every_layout_gives_the_same_firings() {
    let each_line = |prefix: fn(usize) -> String| {
        LOG.lines().enumerate().map(|(at, line)| format!("{}{line}\n", prefix(at))).join("")
    };
    let each = |layout: fn(&str) -> String| messages().map(|it| layout(it) + "\n").join("");
    let layouts = [
        ("bare", each(|it| it.into())),
        ("a source after", each(|it| format!("12:00:01 DEBUG {it} (RuleEventLogger.java:60)"))),
        ("two lines", each(|it| format!("Jan 02, 2026 1:00:00 PM a.B log\nFINE: {it}"))),
        ("colour", each(|it| format!("\x1b[34mDEBUG\x1b[0m \x1b[2m{it}\x1b[0m"))),
        ("JSON", each(|it| json!({"thread_name": "w-1", "message": it}).to_string())),
        ("logfmt", each(|it| format!("level=debug msg={it:?} thread=main"))),
        ("syslog", each(|it| format!("Jan  2 13:00:00 db app[7]: {}", it.replace('\n', "#012")))),
        ("XML", each(|it| format!("<message><![CDATA[{it}]]></message>\n</event>"))),
        ("CRLF", LOG.replace('\n', "\r\n")),
        ("no blank lines", LOG.replace("\n\n", "\n")),
        ("indented", each_line(|_| "    ".into())),
        ("a time on each line", each_line(|at| format!("db-1  | 2026-01-02T13:00:00.{at}Z "))),
        ("a container", LOG.lines().map(|it| json!({"log": format!("{it}\n")})).join("\n")),
        (
            "noise within",
            LOG.replace("\n    L", "\nWARN slow disk (sda)\n\tat a.B.c(B.java:1)\n    L"),
        ),
    ];
    let expected = gist(LOG);
    assert_eq!(expected.len(), LOG.matches("] produced [").count());
    for (name, log) in layouts {
        assert_eq!(gist(&log), expected, "{name}");
    }
}

#[test]
fn threads_that_draw_the_same_ids_stay_apart() {
    let of = |thread| messages().map(move |it| format!("[worker-{thread}] DEBUG {it}\n"));
    let other = of(2).map(|it| it.replace("parcel", "crate"));
    let log = of(1).interleave(other).join("");
    let (mut summary, mut own) = (Summary::default(), Vec::new());
    for firing in firings(log.as_bytes()) {
        assert_eq!(firing.before.contains("crate"), firing.after.contains("crate"));
        summary.watch_for_loop(&firing);
        own.extend((!firing.before.contains("crate")).then_some((
            firing.rule,
            firing.before,
            firing.after,
        )));
    }
    assert_eq!(own, gist(LOG));
    assert_eq!(summary.loops().iter().map(|it| &it.rules).collect_vec(), [&["NarrowInputRight"]]);
}

#[test]
fn a_log_that_is_cut_off_blames_no_right_rule() {
    let union = LOG.find("Apply rule [FilterBranches]").unwrap();
    let end = union + LOG[union..].find("For final plan").unwrap();
    let reader =
        hepegg::format::Reader::new().catalog(hepegg::format::read_schema(SCHEMA).unwrap());
    let auditor = hepegg::audit::Auditor::new(reader);
    let lines = LOG[..end].match_indices('\n').map(|(at, _)| at).filter(|&at| at > union);
    for at in lines.flat_map(|at| [at - 9, at, at + 1]) {
        for part in [&LOG[union..at], &LOG[at..end]] {
            for firing in firings(part.as_bytes()) {
                assert!(auditor.judge(&firing).report.witness().is_none(), "{part}");
            }
        }
    }
}

#[test]
fn a_log_without_plans_says_which_logger_to_turn_on() {
    let filtered = messages().filter(|it| !it.contains("Full plan")).join("\n");
    for log in [&*filtered, "INFO started\n", ""] {
        let ran = on_log("audit engine.log", log);
        assert_eq!((ran.status, &*ran.out), (2, ""));
        assert!(ran.err.contains("org.apache.calcite.plan.RelOptPlanner to DEBUG"), "{}", ran.err);
    }
}

#[test]
fn a_baseline_accepts_what_is_known_and_nothing_else() {
    let known = "refuted CountRows\nrefuted FilterRightInput\nloop NarrowInputRight\n";
    let run = |known: &str| {
        let files = [("e.log", LOG), ("s.sql", SCHEMA), ("known.txt", known)];
        hepegg(
            "audit e.log -s s.sql --baseline known.txt",
            &files.map(|it| (it.0, it.1.as_bytes())),
        )
    };
    let ran = run(known);
    assert_eq!((ran.status, ran.out.matches("To reproduce it").count()), (1, 1));
    assert_eq!(run(&format!("{known}refuted SumFromZero\n")).status, 0);
}

#[test]
fn trace_and_report_take_a_log_and_end_at_its_loop() {
    let ran = on_log("trace engine.log --only FilterBranches --stop-after 1 -s depot.sql", LOG);
    assert!(ran.out.starts_with("1. FilterBranches, at line "), "{}", ran.out);
    assert!(ran.out.contains("\n- DepotFilter(condition=[>($0, 3)])\n"), "{}", ran.out);
    for command in
        ["trace engine.log --json", "report engine.log", "report engine.log -s depot.sql"]
    {
        let ran = on_log(command, LOG);
        assert!(ran.out.contains("\"rule\":\"MergeFilters\""), "{command}: {}", ran.err);
        assert!(ran.status == 1 && ran.err.contains("under NarrowInputRight"), "{}", ran.err);
    }
}

/// A rule, the ids of its match and result, and its plans.
type Logged = (&'static str, [usize; 2], [String; 2]);

fn log_of(firings: impl IntoIterator<Item = Logged>) -> String {
    let one = |(call, (rule, [old, new], [before, after])): (usize, Logged)| {
        format!(
            "call#{call}: Apply rule [{rule}] to [rel#{old}:X]\n\
             call#{call}: Full plan for rule input [rel#{old}:X]: \n{before}\n\
             call#{call}: Rule [{rule}] produced [rel#{new}:X]\n\
             call#{call}: Full plan for [rel#{new}:X]:\n{after}\n"
        )
    };
    firings.into_iter().enumerate().map(one).join("")
}

#[test]
fn a_loop_is_told_from_a_long_run() {
    let stack = |count: usize| {
        let filters =
            (0..count).map(|at| format!("{}LogicalFilter(condition=[true])\n", "  ".repeat(at)));
        filters.chain([format!("{}LogicalTableScan(table=[[t]])\n", "  ".repeat(count))]).join("")
    };
    let fresh = |at: usize| [1000 + 10 * at, 1009 + 10 * at];
    let swap =
        |at: usize| (["Add", "Drop"][at % 2], fresh(at), [1 + at % 2, 2 - at % 2].map(stack));
    let one_query = log_of((0..2).map(swap)) + "For final plan, using rel#1:X\n";
    let cases = [
        (log_of((0..40).map(|at| ("Grow", fresh(at), [at + 1, at + 2].map(stack)))), "Grow"),
        (log_of((0..20).map(swap)), "Add, Drop"),
        (log_of((0..90).map(|at| ("Down", fresh(at), [99 - at, 98 - at].map(stack)))), ""),
        (log_of((0..90).map(|at| ("Up", [2 * at, 1000 + at], [2, 1].map(stack)))), ""),
        (log_of((0..20).map(|_| ("Same", [5, 5], [1, 1].map(stack)))), ""),
        (one_query.repeat(20), ""),
    ];
    for (log, expected) in cases {
        let mut summary = Summary::default();
        firings(log.as_bytes()).iter().for_each(|firing| summary.watch_for_loop(firing));
        let found = summary.loops().iter().map(|it| it.rules.join(", ")).join("; ");
        assert_eq!(found, expected, "{}", &log[..200]);
    }
}

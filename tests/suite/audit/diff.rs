//! `diff`, and the other commands that take folders.

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use super::objects;
use crate::command::hepegg;

const SCAN: &str = "LogicalTableScan(table=[[orders]])\n";

fn filter(condition: &str) -> String {
    format!("LogicalFilter(condition=[{condition}])\n  {SCAN}")
}

fn run(folder: &Path, args: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hepegg"));
    let output = command.args(args.split(' ')).current_dir(folder).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

fn field(lines: &str, key: &str) -> Vec<String> {
    objects(lines).iter().map(|it| it[key].as_str().unwrap_or("none").into()).collect()
}

/// Queries that are each named as their old and new plans should be judged.
fn dumped_plans() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let (right, other, wrong) = (filter(">($2, 1)"), filter(">=($2, 2)"), filter(">=($2, 1)"));
    let cases = [
        ("broken", &right, Some(&wrong)),
        ("equivalent", &right, Some(&other)),
        ("fixed", &wrong, Some(&right)),
        ("same", &right, Some(&right)),
        ("unchecked", &right, None),
        ("wrong", &wrong, Some(&wrong)),
    ];
    let write = |name: String, text: &str| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write("s.sql".into(), include_str!("../../../examples/shop.sql"));
    for (name, old, new) in cases {
        write(format!("queries/{name}.sql"), "SELECT * FROM orders WHERE quantity > 1");
        write(format!("old/{name}.txt"), old);
        new.inspect(|new| write(format!("new/{name}.txt"), new));
    }
    folder
}

#[test]
fn each_query_is_judged_against_both_plans() {
    let folder = dumped_plans();
    let diff = |more: &str| {
        run(folder.path(), &format!("diff queries old new -s s.sql --budget 50 {more}"))
    };
    let (status, out) = diff("--json");
    assert_eq!((status, field(&out, "status")), (Some(1), field(&out, "query")));

    assert_eq!(diff("--baseline known.txt --accept").0, Some(0));
    let known = folder.path().join("known.txt");
    assert_eq!(
        fs::read_to_string(&known).unwrap(),
        "broken broken\nunchecked unchecked\nwrong wrong\n"
    );
    assert_eq!(diff("--baseline known.txt").0, Some(0));
    fs::write(known, "wrong wrong\n").unwrap();
    assert_eq!(diff("--baseline known.txt --junit out.xml").0, Some(1));
    let xml = fs::read_to_string(folder.path().join("out.xml")).unwrap();
    assert!(xml.contains("tests=\"6\" failures=\"1\" errors=\"0\" skipped=\"2\""), "{xml}");
    assert!(xml.contains("name=\"broken\"><failure") && xml.contains("[&#62;=($2, 1)]"), "{xml}");
}

#[test]
fn a_program_that_breaks_a_query_is_found() {
    let files: [(&str, &[u8]); 3] = [
        ("queries/filtered.sql", b"SELECT id FROM orders WHERE quantity > 1"),
        ("queries/whole.sql", b"SELECT id FROM orders"),
        ("new.hep", b"rewrite DROP: (filter ?c ?x) => ?x\nrule DROP"),
    ];
    let ran = hepegg("diff queries standard new.hep -s schema.sql --budget 50", &files);
    assert!(ran.out.starts_with("filtered: broken\n  the new plan: refuted"), "{}", ran.out);
    assert!(ran.status == 1 && ran.out.ends_with("1 broken, 1 same\n"), "{}", ran.out);
}

#[test]
fn optimize_and_check_take_folders() {
    let folder = dumped_plans();
    let run = |args| run(folder.path(), args);
    assert_eq!(run("optimize queries -s s.sql -o made").0, Some(0));
    assert_eq!(
        fs::read_to_string(folder.path().join("made/same.txt")).unwrap(),
        filter(">($2, 1)")
    );
    // A result never takes the place of a query.
    assert_eq!(run("optimize queries -s s.sql --to sql -o queries").0, Some(1));
    let (status, out) = run("check queries new -s s.sql --bound 0 --budget 50 --json");
    let is_refuted = field(&out, "verdict").iter().map(|it| it == "refuted").collect_vec();
    assert_eq!((status, is_refuted), (Some(1), vec![true, false, false, false, false, true]));
    assert_eq!(field(&out, "error")[4], "new has no file of this name");
}

#[test]
#[ignore = "needs Java and Maven"]
fn calcite_has_fixed_the_count_bug_since_1_36() {
    let files: [(&str, &[u8]); 2] = [
        ("s.sql", b"CREATE TABLE customer (name VARCHAR(9), tier INTEGER); CREATE TABLE orders (cust INTEGER)"),
        ("queries/none.sql", b"SELECT name FROM customer c WHERE EXISTS \
            (SELECT COUNT(*) FROM orders o WHERE o.cust = c.tier HAVING COUNT(*) < 1)"),
    ];
    let ran = hepegg("diff queries 1.36 1.42 -s s.sql --json", &files);
    assert_eq!((ran.status, field(&ran.out, "status")), (0, vec!["fixed".into()]), "{}", ran.err);
    assert_eq!(objects(&ran.out)[0]["old"]["results"][1], "no rows\n");
}

//! The command: its streams, its files and its exit status.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const SCHEMA: &str = include_str!("../../examples/shop.sql");
const PLAN: &str = include_str!("../../examples/plan.txt");
const PUSHED: &str = "\
LogicalProject(name=[$1], quantity=[$5])
  LogicalJoin(condition=[=($0, $4)], joinType=[inner])
    LogicalFilter(condition=[=($2, 'Ghent')])
      LogicalTableScan(table=[[customers]])
    LogicalFilter(condition=[>($2, 10)])
      LogicalTableScan(table=[[orders]])
";

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

/// Runs the command in a new folder that holds `schema.sql`, `plan.txt` and `files`.
pub fn hepegg(args: &str, files: &[(&str, &[u8])]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in
        [("schema.sql", SCHEMA.as_bytes()), ("plan.txt", PLAN.as_bytes())].iter().chain(files)
    {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_hepegg"));
    let output = command.args(args.split(' ')).current_dir(&folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

/// The Calcite driver, by a path that holds in any folder.
pub fn driver_jar() -> std::path::PathBuf {
    let command = hepegg::calcite::Driver::command(None).unwrap();
    fs::canonicalize(command.get_args().last().unwrap()).unwrap()
}

#[test]
fn a_program_includes_files_beside_itself() {
    let files: [(&str, &[u8]); 2] =
        [("p/main.hep", b"include push.hep"), ("p/push.hep", b"rule FILTER_INTO_JOIN")];
    let ran = hepegg("optimize plan.txt --schema schema.sql --program p/main.hep", &files);
    assert_eq!((ran.status, &*ran.out, &*ran.err), (0, PUSHED, ""));
}

#[test]
fn without_a_program_the_standard_one_runs() {
    let ran = hepegg("optimize plan.txt -s schema.sql", &[]);
    assert_eq!(ran.out, hepegg("optimize plan.txt -s schema.sql -p standard", &[]).out);
    assert!(ran.out.contains("LogicalProject(customer=[$1], quantity=[$2])"), "{}", ran.out);
}

#[test]
fn failures_have_their_status_and_place() {
    let typo = PLAN.replace("[orders]", "[odrers]");
    let files: [(&str, &[u8]); 5] = [
        ("typo.txt", typo.as_bytes()),
        ("loop.hep", b"rule FILTER_INTO_JOIN\nrule JOIN_COMMUTE"),
        ("self.hep", b"\ninclude self.hep"),
        ("latin.hep", b"# caf\xe9"),
        ("push.hep", b"rule FILTER_INTO_JOIN"),
    ];
    for (args, status, words) in [
        ("optimize typo.txt -s schema.sql", 2, "typo.txt:5:"),
        ("optimize absent.txt", 2, "cannot read absent.txt"),
        ("optimize plan.txt -p standrd", 2, "did you mean `standard`?"),
        ("optimize plan.txt -p self.hep", 2, "self.hep:2:9"),
        ("optimize plan.txt -p latin.hep", 2, "latin.hep:1:6"),
        ("optimize plan.txt -s schema.sql -p loop.hep", 1, "JOIN_COMMUTE"),
        ("optimize plan.txt -s schema.sql -p push.hep --budget 0", 1, "FILTER_INTO_JOIN"),
        ("rules FILTER_MERG", 2, "did you mean `FILTER_MERGE`?"),
        (
            "calcite plan.txt -s schema.sql --driver absent.jar",
            2,
            "no Calcite driver at absent.jar",
        ),
    ] {
        let ran = hepegg(args, &files);
        assert_eq!((ran.status, &*ran.out), (status, ""), "{args}");
        assert!(ran.err.contains(words), "{args}: {}", ran.err);
    }
}

#[test]
fn a_query_on_the_command_line_reads_the_sample_schema() {
    let ran = hepegg("convert --query TABLE\tdept", &[]);
    assert!(ran.out.ends_with("LogicalTableScan(table=[[dept]])\n"), "{}", ran.err);
    assert_eq!(hepegg("convert plan.txt --query TABLE\tdept", &[]).status, 2);
    assert_eq!(hepegg("convert", &[]).status, 2);
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = hepegg(&format!("completions {shell}"), &[]).out;
        assert!(script.contains("optimize") && script.contains("input-dialect"), "{shell}");
    }
}

#[test]
fn every_command_has_examples_in_its_help() {
    let help = hepegg("--help", &[]).out;
    let listed = help
        .split_once("Commands:\n")
        .unwrap()
        .1
        .lines()
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|&command| command != "help").collect();
    assert!(commands.contains(&"batch"), "{help}");
    for command in commands {
        let help = hepegg(&format!("{command} --help"), &[]).out;
        let examples = help.split_once("Example").unwrap_or_default().1;
        assert!(examples.contains(&format!("hepegg {command}")), "{command}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for args in ["rules", "completions bash", "convert --query TABLE\tdept", "batch -"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_hepegg"));
        command.args(args.split(' ')).stdin(Stdio::piped()).stdout(writer).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // The input stays open, so a batch must not wait for its end.
        let mut input = child.stdin.take().unwrap();
        _ = writeln!(input, "{}", case(0));
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &[][..]), "{args}");
    }
}

#[test]
#[cfg(unix)]
fn a_file_that_cannot_be_written_whole_is_left_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let (path, command) = (folder.path().join("graph.dot"), env!("CARGO_BIN_EXE_hepegg"));
    let run = |limit| {
        let script =
            format!("trap '' XFSZ; ulimit -f {limit}; \"$0\" compare -q 'TABLE emp' --dot \"$1\"");
        Command::new("sh").args(["-c", &script, command]).arg(&path).output().unwrap().status.code()
    };
    fs::write(&path, "old").unwrap();
    assert_eq!((run("0"), &*fs::read_to_string(&path).unwrap()), (Some(2), "old"));
    assert_eq!(run("unlimited"), Some(0));
    assert!(fs::read_to_string(&path).unwrap().starts_with("digraph"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn rules_lists_and_describes() {
    assert_eq!(hepegg("rules", &[]).out.lines().count(), hepegg::rules::all().len());
    assert!(hepegg("rules filter_merge", &[]).out.contains("Makes one filter of two."));
}

fn case(name: usize) -> Value {
    json!({"name": name, "schema": SCHEMA, "plan": PLAN, "program": "rule FILTER_INTO_JOIN"})
}

#[test]
fn a_bad_line_of_a_batch_fails_alone_and_order_is_kept() {
    let mut lines: Vec<_> = (0..300).map(|name| case(name).to_string()).collect();
    lines[7] = "{\"name\": 7, \"plan\": ".into();
    lines[8] = json!({"name": 8}).to_string();
    lines[9] = lines[9].replace("FILTER_INTO_JOIN", "JOIN_COMMUTE");
    let ran = hepegg("batch in.jsonl --budget 50", &[("in.jsonl", lines.join("\r\n").as_bytes())]);
    assert_eq!((ran.status, ran.out.lines().count()), (1, 300));
    for (name, line) in ran.out.lines().enumerate() {
        let answer: Value = line.parse().unwrap();
        match name {
            7 => assert!(answer["error"].as_str().unwrap().starts_with("line 8 is not JSON")),
            8 | 9 => assert!(answer["name"] == name && answer["error"].is_string(), "{answer}"),
            _ => assert_eq!(
                answer,
                json!({"name": name, "plan": PUSHED, "firings": ["FILTER_INTO_JOIN"]})
            ),
        }
    }
}

#[test]
fn batch_answers_each_line_before_it_needs_the_next() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hepegg"));
    let mut batch =
        command.args(["batch", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = batch.stdin.take().zip(batch.stdout.take()).unwrap();
    let mut answers = BufReader::new(output).lines();
    for name in 0..3 {
        writeln!(input, "{}", case(name)).unwrap();
        assert_eq!(answers.next().unwrap().unwrap().parse::<Value>().unwrap()["name"], name);
    }
    drop(input);
    assert!(batch.wait().unwrap().success());
}

#[test]
#[ignore = "needs Java and the Calcite driver"]
fn calcite_shows_agreement_and_where_the_engines_part() {
    let jar = driver_jar();
    let compare =
        |args| format!("calcite {args} -s schema.sql --warm 1 --driver {}", jar.display());
    let ran = hepegg(&compare("plan.txt --json"), &[]);
    let report: Value = ran.out.parse().unwrap();
    assert!(
        ran.status == 0 && report["agree"] == true && report["calcite"]["nanos"].as_u64() > Some(0)
    );

    // Calcite makes one draw of these two, and hepegg declines to.
    let random = "LogicalFilter(condition=[>(RAND(), 0.5E0)])";
    let plan = format!("{random}\n  {random}\n    LogicalTableScan(table=[[orders]])");
    let ran = hepegg(&compare("random.txt"), &[("random.txt", plan.as_bytes())]);
    assert_eq!(ran.status, 1);
    assert!(
        ran.out.contains("They part at firing 1: hepegg fires nothing, Calcite FILTER_MERGE."),
        "{}",
        ran.out
    );
    assert!(ran.out.contains("On purpose: at firing 1, FILTER_MERGE declines"), "{}", ran.out);

    let query = "SELECT c.name, t.n FROM customers c,
                 LATERAL (SELECT MAX(seconds) n FROM visits v WHERE v.customer = c.id) t";
    let files = [("q.sql", query.as_bytes()), ("shop.sql", include_bytes!("../schemas/shop.sql"))];
    let driver = driver_jar();
    let args = "calcite q.sql -s shop.sql -p calcite-standard --warm 0 --json --driver";
    let ran = hepegg(&format!("{args} {}", driver.display()), &files);
    let report: serde_json::Value = ran.out.parse().expect(&ran.err);
    assert_eq!(report["check"]["verdict"], "refuted");
    assert!(report["check"]["witness"].to_string().contains("INSERT INTO customers"));
}

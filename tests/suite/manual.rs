//! What the README and the notes show is what the product does.

use std::fs;
use std::path::Path;
use std::process::Command;

use hepegg::program::Program;
use itertools::Itertools;
use tempfile::TempDir;

use crate::case_file::{assert_none, tests_dir};

pub fn page(path: &str) -> String {
    fs::read_to_string(tests_dir().join("..").join(path)).unwrap()
}

/// The code blocks of a page that are marked as `language`.
pub fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_readmes_first_command_prints_the_plan_shown() {
    let readme = page("README.md");
    let first = blocks(&readme, "sh")[0].lines().next().unwrap();
    let (args, query) = first.split_once(" -- ").unwrap().1.split_once(" \"").unwrap();
    let mut hepegg = Command::new(env!("CARGO_BIN_EXE_hepegg"));
    let output = hepegg.args(args.split(' ')).arg(query.trim_end_matches('"')).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), blocks(&readme, "text")[0]);
}

/// The README and the notes.
fn pages() -> Vec<String> {
    let notes = fs::read_dir(tests_dir().join("../notes")).unwrap();
    let names = notes.map(|note| format!("notes/{}", note.unwrap().file_name().display()));
    names.filter(|name| name.ends_with(".md")).chain(["README.md".into()]).collect()
}

/// A folder with the examples, and a file for each name that stands for one of the reader's own.
fn readers_folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    for example in fs::read_dir(tests_dir().join("../examples")).unwrap() {
        let name = format!("examples/{}", example.unwrap().file_name().display());
        write(&name, &page(&name));
    }
    let query = "SELECT name FROM customers c, orders o WHERE c.id = customer AND quantity > 10";
    let rule = "rewrite MINE: (filter true ?x) => ?x";
    for name in ["query.sql", "before.sql", "after.sql", "queries/one.sql"] {
        write(name, query);
    }
    ["schema.sql", "dump.sql"].iter().for_each(|name| write(name, &page("examples/shop.sql")));
    write("plan.txt", &page("examples/plan.txt"));
    write("rows.csv", "table,rows\ncustomers,100\norders,10000\n");
    write("my.hep", "rule FILTER_INTO_JOIN");
    write("my-rules.hep", rule);
    folder
}

/// The status and both streams of a command line.
fn shell(line: &str, folder: &Path) -> (Option<i32>, String) {
    let script = format!("hepegg() {{ \"$0\" \"$@\"; }}; exec 2>&1; {line}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_hepegg")]).current_dir(folder);
    let output = shell.output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

/// Those that need Java, Python or a workload are left to the tests and benchmarks that have them.
#[test]
#[cfg(unix)]
fn the_commands_in_the_manual_run() {
    let (folder, pages) = (readers_folder(), pages().iter().map(|path| page(path)).join("\n"));
    let script = blocks(&pages, "sh").concat().replace("\\\n", " ");
    let needs_more = |line: &&str| {
        [
            "hepegg calcite",
            "--class-path",
            "hepegg audit",
            "1.36",
            "--confirm",
            "python3",
            "WORKLOAD",
        ]
        .iter()
        .any(|word| line.contains(word))
    };
    let lines = script
        .lines()
        .filter(|line| line.starts_with("hepegg ") && !needs_more(line))
        .collect_vec();
    assert!(lines.len() > 10);
    assert_none(lines.iter().filter_map(|line| match shell(line, folder.path()) {
        (Some(0), _) => None,
        (status, output) => Some(format!("{line}: status {status:?}\n{output}")),
    }));
}

/// `RECORD=1` writes what the commands print into the pages.
#[test]
#[cfg(unix)]
fn the_transcripts_in_the_manual_are_what_the_commands_print() {
    let (folder, mut compared) = (readers_folder(), 0);
    for path in pages() {
        let old = page(&path);
        let new = blocks(&old, "console").into_iter().fold(old.clone(), |page, transcript| {
            let prompt = transcript.lines().next().unwrap();
            compared += 1;
            let (_, output) = shell(prompt.strip_prefix("$ ").unwrap(), folder.path());
            page.replace(&format!("{transcript}```"), &format!("{prompt}\n{output}```"))
        });
        if std::env::var_os("RECORD").is_some() {
            fs::write(tests_dir().join("..").join(&path), new).unwrap();
        } else {
            assert!(old == new, "{path} should read:\n{new}");
        }
    }
    assert!(compared > 0);
}

#[test]
fn the_programs_in_the_manual_can_be_read() {
    for path in ["notes/programs.md", "notes/rules.md"] {
        let page = page(path);
        let programs = blocks(&page, "hep");
        assert!(!programs.is_empty());
        for program in programs {
            Program::parse(program).unwrap_or_else(|error| panic!("{path}: {error}"));
        }
    }
}

#[test]
fn the_tutorial_shows_the_files_that_it_runs() {
    let files =
        ["first", "first-rule", "mended-rule"].map(|it| page(&format!("examples/{it}.hep")));
    assert_eq!(blocks(&page("notes/tutorial.md"), "hep"), files);
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    let mut broken = Vec::new();
    for path in pages().into_iter().chain(["CHANGELOG.md".into()]) {
        let (text, file) = (page(&path), tests_dir().join("..").join(&path));
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains([':', ' ', '"'])) {
            let (name, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if name.is_empty() { file.clone() } else { file.with_file_name(name) };
            let has_part =
                |text: String| text.lines().any(|it| it.starts_with('#') && anchor(it) == part);
            if !target.exists()
                || !part.is_empty() && !fs::read_to_string(target).is_ok_and(has_part)
            {
                broken.push(format!("{path}: {link}"));
            }
        }
    }
    assert_none(broken);
}

#[test]
#[ignore = "needs Python"]
fn the_python_example_keeps_a_batch_open() {
    let script = blocks(&page("notes/command.md"), "python")[0].to_owned();
    assert_eq!(script, page("examples/batch.py"));
    let output = Command::new("python3")
        .args(["-c", &script, env!("CARGO_BIN_EXE_hepegg")])
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(text.matches("SELECT").count(), 2, "{text}");
    assert!(text.contains("> 1 AND") && text.contains("> 2 AND"), "{text}");
}

//! What the README and the notes show is what the product does.

use std::fs;
use std::process::Command;

use hepegg::program::Program;

use crate::case_file::tests_dir;

fn page(path: &str) -> String {
    fs::read_to_string(tests_dir().join("..").join(path)).unwrap()
}

/// The code blocks of a page that are marked as `language`.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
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

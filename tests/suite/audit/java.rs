//! The steps of `notes/java.md`, on the sample engine.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use super::{objects, rules_with};
use crate::case_file::tests_dir;
use crate::manual::{blocks, page};

/// The status and both streams of a script, which finds hepegg on its PATH.
fn shell(script: &str, folder: &Path) -> (Option<i32>, String, String) {
    let own = Path::new(env!("CARGO_BIN_EXE_hepegg")).parent().unwrap().to_owned();
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths([own].into_iter().chain(env::split_paths(&path))).unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-ec", script]).current_dir(folder).env("PATH", path).env_remove("HEPEGG_BIN");
    // These JVMs are short-lived.
    let output = shell.env("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1").output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code(), text(output.stdout), text(output.stderr))
}

#[test]
#[ignore = "needs Java and Maven"]
fn the_manual_leads_from_nothing_to_a_failing_test() {
    let (page, folder) = (page("notes/java.md"), tempfile::tempdir().unwrap());
    let copy = format!(
        "tar -C '{}' --exclude target -c bindings/java | tar -x",
        tests_dir().join("..").display()
    );
    assert_eq!(shell(&copy, folder.path()).0, Some(0));
    let sample = folder.path().join("bindings/java/sample");
    let [install, test, own_rules, log] = blocks(&page, "sh")[..] else { panic!("other steps") };

    // The command under test stands for the installed one.
    let ran = shell(install.strip_prefix("cargo install --path .\n").unwrap(), folder.path());
    assert_eq!(ran.0, Some(0), "{ran:?}");
    let pom = fs::read_to_string(sample.join("pom.xml")).unwrap();
    assert!(pom.contains(&textwrap::indent(blocks(&page, "xml")[0], "    ")));
    fs::write(sample.join("src/test/java/depot/RulesTest.java"), blocks(&page, "java")[0]).unwrap();
    let (status, out, _) = shell(test, folder.path());
    // The sample's own tests pass, and the page's two fail.
    assert!(status == Some(1) && out.contains("Tests run: 8, Failures: 2, Errors: 0"), "{out}");
    for line in blocks(&page, "text")[0].lines().filter(|line| !line.contains('…')) {
        assert!(out.contains(line), "{line}\n{out}");
    }

    let (status, out, err) = shell(own_rules, &sample);
    assert!(out.starts_with("The engines agree.\n"), "{out}{err}");
    assert!(
        status == Some(1) && out.contains("\ndepot.DepotRules.COUNT_ROWS: refuted"),
        "{out}{err}"
    );

    let variables = own_rules.lines().next().unwrap();
    let (_, out, err) = shell(&format!("{variables}\n{} --json", log.trim_end()), &sample);
    assert_eq!(
        rules_with("refuted", &out),
        ["CountRows", "FilterRightInput", "SumFromZero"],
        "{err}"
    );
    assert_eq!(objects(&out).last().unwrap()["loop"][0], "NarrowInputRight");
}

//! Asking live Calcite, through the driver in `tests/calcite/`.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::case_file::tests_dir;

/// The driver's answer to each request. `HEPEGG_CALCITE_DRIVER` names a jar to use instead.
pub fn ask_calcite(requests: &[Value]) -> Vec<Value> {
    let built = tests_dir().join("calcite/target/calcite-driver-1.42.0.jar");
    let jar = std::env::var_os("HEPEGG_CALCITE_DRIVER").map_or(built, PathBuf::from);
    assert!(jar.exists(), "build the driver first: mvn -q -f tests/calcite package");
    let mut java = Command::new("java");
    let mut driver =
        java.arg("-jar").arg(jar).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (driver.stdin.take().unwrap(), driver.stdout.take().unwrap());
    let answers: Vec<Value> = std::thread::scope(|scope| {
        scope.spawn(move || {
            requests.iter().for_each(|request| writeln!(input, "{request}").unwrap())
        });
        BufReader::new(output).lines().map(|line| line.unwrap().parse().unwrap()).collect()
    });
    assert!(driver.wait().unwrap().success());
    assert_eq!(answers.len(), requests.len());
    answers
}

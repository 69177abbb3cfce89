//! The Java process, and its JSON lines.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

use crate::{Error, Result};

const JAR_VARIABLE: &str = "HEPEGG_CALCITE_DRIVER";
const BUILT_JAR: &str = "tests/calcite/target/calcite-driver-1.42.0.jar";

/// A running Calcite driver. `notes/calcite-driver.md` gives its protocol.
#[derive(Debug)]
pub struct Driver {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Driver {
    /// Starts the driver in `jar`. Without one, it takes the jar that the environment's
    /// `HEPEGG_CALCITE_DRIVER` names, or else the one built under the current directory.
    pub fn start(jar: Option<&Path>) -> Result<Self> {
        let mut java = Self::command(jar)?;
        let mut process =
            java.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(|error| {
                Error::input(format!("cannot start `java`: {error}"))
                    .with_help("install Java 17 or later, such as OpenJDK, and put it on the PATH")
            })?;
        let answers = BufReader::new(process.stdout.take().expect("its output is piped"));
        Ok(Self { process, answers })
    }

    /// The command that [`start`](Self::start) runs.
    pub fn command(jar: Option<&Path>) -> Result<Command> {
        let named = || std::env::var_os(JAR_VARIABLE).map_or(BUILT_JAR.into(), PathBuf::from);
        let jar = jar.map_or_else(named, Path::to_owned);
        if !jar.is_file() {
            let error = Error::input(format!("there is no Calcite driver at {}", jar.display()));
            return Err(error.with_help(format!(
                "with Java 17 and Maven installed, run `mvn -q -f tests/calcite package` in a \
                 checkout of hepegg; from elsewhere, set {JAR_VARIABLE} to the jar that it builds"
            )));
        }
        let mut java = Command::new("java");
        java.arg("-jar").arg(jar);
        Ok(java)
    }

    /// Sends one request and waits for its answer, which may be an `error`.
    pub fn ask(&mut self, request: &Value) -> Result<Value> {
        let mut exchange = || -> std::io::Result<Value> {
            let requests = self.process.stdin.as_mut().expect("its input is piped");
            requests.write_all(format!("{request}\n").as_bytes())?;
            let mut line = String::new();
            self.answers.read_line(&mut line)?;
            Ok(line.parse()?)
        };
        exchange().map_err(|error| {
            Error::input(format!("the Calcite driver gave no answer: {error}"))
                .with_help("it needs Java 17 or later")
        })
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

//! The Java process, and its JSON lines.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

use super::Setup;
use crate::{Error, Result};

/// A running Calcite driver. `notes/calcite-driver.md` gives its protocol.
#[derive(Debug)]
pub struct Driver {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Driver {
    /// Starts the driver in `jar`. Without one, it takes the jar that the environment's
    /// `HEPEGG_CALCITE_DRIVER` names, or else builds one for Calcite 1.42 with Maven, once.
    pub fn start(jar: Option<&Path>) -> Result<Self> {
        Self::start_with(&Setup { jar: jar.map(Path::to_owned), ..Setup::default() })
    }

    /// Starts a driver for another version of Calcite, or with your classes.
    pub fn start_with(setup: &Setup) -> Result<Self> {
        let mut java = setup.command()?;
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
        Setup { jar: jar.map(Path::to_owned), ..Setup::default() }.command()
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

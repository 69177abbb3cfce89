//! The Java process, and its JSON lines.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::Setup;
use crate::{Error, Result};

/// A running Calcite driver. `notes/calcite-driver.md` gives its protocol.
pub struct Driver {
    process: Option<Child>,
    requests: Box<dyn Write + Send>,
    answers: BufReader<Box<dyn Read + Send>>,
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
        let requests = Box::new(process.stdin.take().expect("its input is piped"));
        let answers: Box<dyn Read + Send> =
            Box::new(process.stdout.take().expect("its output is piped"));
        Ok(Self { process: Some(process), requests, answers: BufReader::new(answers) })
    }

    /// The JVM that started this process, and that answers on its standard streams.
    pub fn host() -> Self {
        let answers: Box<dyn Read + Send> = Box::new(std::io::stdin());
        let requests = Box::new(std::io::stdout());
        Self { process: None, requests, answers: BufReader::new(answers) }
    }

    /// The command that [`start`](Self::start) runs.
    pub fn command(jar: Option<&Path>) -> Result<Command> {
        Setup { jar: jar.map(Path::to_owned), ..Setup::default() }.command()
    }

    /// Sends one request and waits for its answer, which may be an `error`.
    pub fn ask(&mut self, request: &Value) -> Result<Value> {
        let mut exchange = || -> std::io::Result<Value> {
            self.requests.write_all(format!("{request}\n").as_bytes())?;
            self.requests.flush()?;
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
        if let Some(process) = &mut self.process {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

impl std::fmt::Debug for Driver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Driver").field("process", &self.process).finish_non_exhaustive()
    }
}

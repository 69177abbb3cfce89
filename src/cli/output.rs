//! Results on standard output, messages on standard error, and the exit status.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term::termcolor::{ColorChoice, StandardStream};
use codespan_reporting::term::{self, Config};
use hepegg::format::{to_json, to_sql};
use hepegg::{Error, ErrorKind, Plan};

use crate::dialects::DialectArgs;

/// A longer line is not worth showing under its error.
const MAX_QUOTED_LINE: usize = 500;
const MAX_QUOTED_TEXT: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Finding = 1,
    BadInput = 2,
    Undecided = 3,
}

/// What a subcommand gives.
pub type Done = Result<Status, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] Error),
    #[error("cannot write the result: {0}")]
    Output(#[from] io::Error),
}

impl Failure {
    /// Tells the user, and gives the exit status.
    pub fn report(self) -> Status {
        match self {
            // Whoever reads the output has seen enough.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => Status::Done,
            Self::Output(_) => {
                _ = writeln!(io::stderr(), "error: {self}");
                Status::BadInput
            }
            Self::Library(error) => {
                show(&error);
                if error.kind() == ErrorKind::Endless { Status::Finding } else { Status::BadInput }
            }
        }
    }
}

/// Prints an error with the line that it points at.
fn show(error: &Error) {
    let mut diagnostic = (Diagnostic::error().with_message(error.message()))
        .with_notes_iter(error.help().map(|help| format!("help: {help}")));
    let (mut file, config) = (SimpleFile::new("", ""), Config::default());
    if let Some(place) = error.place() {
        let text = place.source().text();
        // Quoting indexes every line of the text.
        let is_long = |line: &str| line.len() > MAX_QUOTED_LINE;
        if text.len() > MAX_QUOTED_TEXT
            || text.split('\n').nth(place.line() - 1).is_some_and(is_long)
        {
            _ = writeln!(io::stderr(), "error: {error}");
            return;
        }
        diagnostic = diagnostic.with_label(Label::primary((), place.span()));
        file = SimpleFile::new(place.source().name(), text);
    }
    let color = if io::stderr().is_terminal() { ColorChoice::Auto } else { ColorChoice::Never };
    _ = term::emit_to_write_style(&mut StandardStream::stderr(color), &config, &file, &diagnostic);
}

pub fn note(message: impl Display) {
    _ = writeln!(io::stderr(), "note: {message}");
}

pub fn warn(message: impl Display) {
    _ = writeln!(io::stderr(), "warning: {message}");
}

pub fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// The files that this command has read or written, without links in their paths.
static IN_USE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Keeps [`save`] from replacing a file, and tells whether that was so already.
pub fn protect(path: &Path) -> bool {
    let Some(file) = path.canonicalize().ok().filter(|file| file.is_file()) else { return false };
    let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    let is_known = in_use.contains(&file);
    in_use.extend((!is_known).then_some(file));
    is_known
}

/// Writes a file whole or not at all: the text goes into another beside it, which then replaces it.
pub fn save(path: &Path, text: &str) -> hepegg::Result<()> {
    if protect(path) {
        let message = format!("{} is an input or another output of this command", path.display());
        return Err(Error::new(ErrorKind::Input, message).with_help("write to another file"));
    }
    let replace = || {
        let old = path.metadata().ok();
        // A device or a pipe cannot be replaced.
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return fs::write(path, text);
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        let mut new = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        old.map_or(Ok(()), |old| new.as_file().set_permissions(old.permissions()))?;
        new.as_file_mut().write_all(text.as_bytes())?;
        new.as_file().sync_all()?;
        new.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    replace().map(|()| _ = protect(path)).map_err(|error| {
        Error::new(ErrorKind::Input, format!("cannot write {}: {error}", path.display()))
    })
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// Calcite's plan text, as `RelOptUtil.toString` prints it
    Text,
    /// Calcite's plan JSON, which keeps every type
    Json,
    /// One SQL query
    Sql,
}

#[derive(Clone, clap::Args)]
pub struct FormArgs {
    /// The form in which plans are printed
    #[arg(long, value_name = "FORM", default_value = "text")]
    to: Form,
}

impl FormArgs {
    pub fn extension(&self) -> &'static str {
        match self.to {
            Form::Text => "txt",
            Form::Json => "json",
            Form::Sql => "sql",
        }
    }

    pub fn render(&self, plan: &Plan, dialects: DialectArgs) -> hepegg::Result<String> {
        match self.to {
            Form::Text => plan.to_text(),
            Form::Json => to_json(plan),
            Form::Sql => to_sql(plan, dialects.output(plan.graph.catalog())),
        }
    }
}

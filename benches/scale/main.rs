//! How the command's time and memory grow with the size of its input. It needs a Unix shell.
//!
//! `cargo bench --bench scale -- [queries|plans] [SHAPE...] [--job JOB] [--seconds CAP]`

mod child;
mod jobs;
mod plans;
mod queries;
#[path = "../shared/mod.rs"]
mod shared;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;

#[derive(Parser)]
struct Args {
    /// `queries`, `plans` or the names of shapes [default: all]
    shapes: Vec<String>,
    /// Give queries only to these jobs: compare, check, report, or the program of `optimize`
    #[arg(long, value_delimiter = ',')]
    job: Vec<String>,
    /// Stop a run after so much processor time
    #[arg(long, default_value_t = 60)]
    seconds: u32,
    /// Measure this build of the command
    #[arg(long, default_value = env!("CARGO_BIN_EXE_hepegg"))]
    bin: PathBuf,
    /// Only write the one shape, in this size, into the current folder
    #[arg(long, value_name = "SIZE")]
    write: Option<usize>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Args {
    fn wants(&self, table: &str, shape: &str) -> bool {
        self.shapes.is_empty() || self.shapes.iter().any(|it| it == table || it == shape)
    }
}

/// A folder with a shape's `schema.sql` and `input`. Another process makes them, since a child's
/// peak memory starts from its parent's.
fn written(shape: &str, size: usize) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([shape, "--write", &size.to_string()]).current_dir(&folder);
    assert!(command.status().unwrap().success());
    folder
}

fn main() -> ExitCode {
    let mut args = Args::parse();
    if let (Some(size), [shape]) = (args.write, &args.shapes[..]) {
        let texts = plans::texts(shape, size).or_else(|| queries::texts(shape, size));
        for (name, text) in ["schema.sql", "input"].into_iter().zip(texts.expect("no such shape")) {
            std::fs::write(Path::new(name), text).unwrap();
        }
        return ExitCode::SUCCESS;
    }
    args.bin = args.bin.canonicalize().expect("the command exists");
    let passed = [plans::measure(&args), jobs::measure(&args)];
    if passed == [true; 2] { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

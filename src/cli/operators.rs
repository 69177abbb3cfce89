//! The options that declare another system's operators and types.

use std::path::PathBuf;

use hepegg::program::Program;
use hepegg::{Result, Source};

use crate::input::load_program;

#[derive(clap::Args)]
pub struct OperatorArgs {
    /// A program, or a built-in one, whose `operator` and `set` lines apply; may repeat
    #[arg(long, value_name = "PROGRAM")]
    operators: Vec<PathBuf>,
    /// One such line, as "operator MyFilter is filter" or "set decimal_precision 38"; may repeat
    #[arg(long, value_name = "LINE")]
    declare: Vec<String>,
}

impl OperatorArgs {
    /// A program that has all the declarations.
    pub fn load(&self) -> Result<Program> {
        let mut text = self.declare.join("\n");
        for path in &self.operators {
            text.extend(["\n", load_program(path)?.text().unwrap_or_default()]);
        }
        Program::parse(Source::new("<declarations>", text))
    }
}

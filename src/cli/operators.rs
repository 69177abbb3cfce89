//! The options that declare another system's operators and types.

use std::path::{Path, PathBuf};

use hepegg::program::{Program, ProgramReader};
use hepegg::validate::{Report, Verdict};
use hepegg::{Result, Source};

use crate::input::{load_program, load_program_with};

#[derive(clap::Args)]
pub struct OperatorArgs {
    /// A program, or a built-in one, whose `operator` and `set` lines apply; may repeat
    #[arg(long, value_name = "PROGRAM")]
    operators: Vec<PathBuf>,
    /// One such line, as "operator MyFilter is filter" or "set decimal_precision 38"; may repeat
    #[arg(long, value_name = "LINE")]
    declare: Vec<String>,
}

/// Says which option helps, if the verdict is for want of a declaration.
pub fn advise(report: &mut Report) {
    let Verdict::Unsupported(reason) = &report.verdict else { return };
    let line = match () {
        () if reason.contains("the attribute `") => "operator NAME is KIND ignoring ATTRIBUTE",
        () if reason.contains("the operator ") => "operator NAME is KIND",
        () => return,
    };
    report
        .notes
        .push(format!("if it means what one of Calcite's does, give `--declare \"{line}\"`"));
}

impl OperatorArgs {
    /// A program that has all the declarations.
    pub fn load(&self) -> Result<Program> {
        Program::parse(Source::new("<declarations>", self.text()?))
    }

    /// The program at `path`, with the declarations before it.
    pub fn before(&self, path: &Path) -> Result<Program> {
        if self.operators.is_empty() && self.declare.is_empty() {
            return load_program(path);
        }
        let reader =
            self.load()?.classes().iter().cloned().fold(ProgramReader::new(), ProgramReader::class);
        let program = load_program_with(reader, path)?;
        let text = format!("{}\n{}", self.text()?, program.text().unwrap_or_default());
        Program::parse(Source::new("<declarations>", text))
    }

    fn text(&self) -> Result<String> {
        let mut text = self.declare.join("\n");
        for path in &self.operators {
            text.extend(["\n", load_program(path)?.text().unwrap_or_default()]);
        }
        Ok(text)
    }
}

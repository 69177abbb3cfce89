//! The options that choose a real Calcite.

use std::ffi::OsString;
use std::path::PathBuf;

use hepegg::Result;
use hepegg::calcite::{Driver, JavaRules, Setup};
use hepegg::program::Program;

use crate::input::{ProgramArgs, load_program};
use crate::output::warn;

#[derive(clap::Args)]
pub struct JavaArgs {
    /// The version of Calcite, from 1.35 on [default: that on the class path, or 1.42]
    #[arg(long, value_name = "VERSION")]
    pub calcite: Option<String>,
    /// Your engine's classes and jars, as for `java -cp`
    #[arg(long, visible_alias = "classpath", value_name = "PATH")]
    pub class_path: Option<OsString>,
    /// A driver that is already built [default: $HEPEGG_CALCITE_DRIVER, or one that Maven builds]
    #[arg(long, value_name = "JAR", conflicts_with = "calcite")]
    pub driver: Option<PathBuf>,
}

impl JavaArgs {
    pub fn start(&self) -> Result<Driver> {
        let mut setup = Setup::default();
        (setup.jar, setup.version) = (self.driver.clone(), self.calcite.clone());
        setup.class_path = self.class_path.clone();
        if setup.needs_build() {
            eprintln!("Building the Calcite driver with Maven, once for this version.");
        }
        Driver::start_with(&setup)
    }

    /// Starts the driver. If there is a class path, the program's `extern` rules then run there.
    pub fn bind(&self, program: &Program, schema: &str) -> Result<(JavaRules, Program)> {
        let rules = JavaRules::new(self.start()?, schema);
        if self.class_path.is_none() {
            return Ok((rules, program.clone()));
        }
        let program = rules.bind(program)?;
        if let externs @ [_, ..] = &program.externs()[..] {
            warn(format!(
                "these are not on the class path, and are skipped: {}",
                externs.join(", ")
            ));
        }
        Ok((rules, program))
    }

    /// The program that an option names. It warns of the rules that no class path will supply.
    pub fn program(&self, args: &ProgramArgs) -> Result<Program> {
        if self.class_path.is_some() { load_program(&args.program) } else { args.load() }
    }
}

//! `hepegg._native`: handles on the library's objects. The package's Python source gives them their
//! public form. Reports cross over as JSON, and all work is done without the GIL.

mod check;
mod cost;
mod error;
mod plan;
mod program;
mod run;
mod step;

use std::ffi::OsString;

use pyo3::prelude::*;

/// A text's name, and the text.
type Named = (String, String);

fn source((name, text): Named) -> hepegg::Source {
    hepegg::Source::new(name, text)
}

/// Runs the command, and gives its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| hepegg_command::run(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        check::{check, validate},
        command,
        cost::{Cost, SubPlan},
        plan::{Catalog, Plan},
        program::{Program, built_in_programs, stock_rules},
        run::{compare, optimize, trace},
        step::Stepper,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

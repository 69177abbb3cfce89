//! Explaining programs, through the library and the commands.

mod lint;
mod loops;
mod report;
mod trace;
mod tune;
mod vary;
mod why;

use hepegg::format::Reader;
use hepegg::program::Program;
use hepegg::{Plan, Source};

/// A program, and a query over the sample tables.
fn read(program: &str, query: &str) -> (Program, Plan) {
    let program = Program::parse(Source::new("p", program)).unwrap();
    let plan = Reader::new().classes(program.classes().to_vec()).read(query).unwrap();
    (program, plan)
}

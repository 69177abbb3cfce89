//! The passes between stages, and the departures from Calcite that a run announces.

use hepegg::hep::HepPlanner;
use hepegg::program::Program;

use crate::case_file::{assert_none, case_files};
use crate::command::hepegg;

const SHOP: &[u8] = include_bytes!("../schemas/shop.sql");
const LATERAL: &[u8] = b"SELECT c.name, t.n FROM customers c,
    LATERAL (SELECT MAX(seconds) n FROM visits v WHERE v.customer = c.id) t";

#[test]
fn a_pass_announces_a_departure_just_where_it_differs_from_calcite() {
    let files = case_files().into_iter().filter(|file| {
        let name = file.path.file_name().unwrap().to_string_lossy();
        name.starts_with("decorrelate") || name.starts_with("trim")
    });
    assert_none(files.flat_map(|file| file.cases).filter_map(|case| {
        let program = case.program().unwrap();
        let outcome = HepPlanner::new(&program).run(case.plan("before", &program).unwrap());
        let departures = outcome.unwrap().departures;
        (departures.is_empty() == case.get("differs").is_some())
            .then(|| format!("{}: {departures:?}", case.name))
    }));
}

#[test]
fn the_commands_say_where_a_run_departs() {
    let files = [("q.sql", LATERAL), ("shop.sql", SHOP)];
    let said = "at firing 1, decorrelate departs from Calcite: Calcite loses the row";
    let ran = hepegg("optimize q.sql -s shop.sql -p calcite-standard", &files);
    assert!(ran.status == 0 && ran.err.starts_with(&format!("note: {said}")), "{}", ran.err);
    assert!(!ran.out.contains("Correlate"));
    let ran = hepegg("trace q.sql -s shop.sql -p calcite-standard", &files);
    assert!(ran.out.contains(said), "{}", ran.out);
}

#[test]
fn trimming_asks_for_a_schema() {
    let plan = "LogicalProject(a=[$0])\n  LogicalTableScan(table=[[t]])";
    let program = Program::parse("trim").unwrap();
    let error = HepPlanner::new(&program).run(hepegg::format::Reader::new().read(plan).unwrap());
    let message = error.unwrap_err().to_string();
    assert!(
        message.contains("`trim` needs to know the columns of a LogicalTableScan"),
        "{message}"
    );
}

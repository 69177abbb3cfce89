//! The verdicts on the single firings of `tests/logs/firings.txt`.

use hepegg::audit::{Auditor, Firing};
use hepegg::format::{Reader, read_schema};

use super::SCHEMA;
use crate::case_file::assert_none;

#[test]
fn a_difference_is_a_refutation_only_if_it_rests_on_no_guess() {
    let cases = include_str!("../../logs/firings.txt").split("\n== ").skip(1);
    let faults = cases.filter_map(|case| {
        let (heading, plans) = case.split_once('\n').unwrap();
        let ((kind, words), (before, after)) =
            (heading.split_once(": ").unwrap(), plans.split_once("-- becomes\n").unwrap());
        let schema = if kind.ends_with("no schema") { "" } else { SCHEMA };
        let auditor = Auditor::new(Reader::new().catalog(read_schema(schema).unwrap()));
        let report = &auditor.judge(&Firing::new("Rule", before, after)).report;
        let verdict = match report.verdict.name() {
            name @ ("refuted" | "unsupported") => name,
            _ => "right",
        };
        let is_told = report.to_string().contains(words);
        (!kind.starts_with(verdict) || !is_told).then(|| format!("{heading}\n{report}"))
    });
    assert_none(faults);
}

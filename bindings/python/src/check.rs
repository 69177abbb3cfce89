//! Checking plans and rules.

use hepegg::validate::{Checker, Method, Report};
use pyo3::prelude::*;
use serde_json::json;

use crate::error::{Result, bad_input};
use crate::plan::{Catalog, Plan};
use crate::program::Program;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    seed: u64,
    method: Option<String>,
    databases: Option<usize>,
    bound: u8,
}

impl Options {
    fn checker(&self, catalog: &Catalog) -> Result<Checker> {
        if self.bound > 8 {
            return Err(bad_input("`bound` may be 8 at most"));
        }
        let method = self.method.as_deref().map(str::parse::<Method>).transpose();
        let method = method.map_err(|error| bad_input(error.to_string()))?;
        let checker = Checker::new().seed(self.seed).dialect(catalog.catalog.dialect);
        let checker = checker.solver("z3", self.bound.into());
        let checker = method.into_iter().fold(checker, Checker::method);
        Ok(self.databases.into_iter().fold(checker, Checker::budget))
    }
}

fn to_json(report: &Report, rule: Option<&str>) -> String {
    let report = json!({
        "verdict": report.verdict.name(),
        "witness": report.witness().map(|witness| &witness.inserts),
        "script": report.witness().map(|witness| &witness.script),
        "databases": report.databases,
        "notes": report.notes,
        "text": report.to_string(),
        "rule": rule,
        "fired": report.fired,
    });
    report.to_string()
}

#[pyfunction]
pub fn check(
    py: Python<'_>,
    original: &Plan,
    rewritten: &Plan,
    catalog: &Catalog,
    options: Options,
) -> Result<String> {
    py.detach(|| {
        let [original, rewritten] =
            [original, rewritten].map(|it| it.copy().without_sort_columns());
        Ok(to_json(&options.checker(catalog)?.plans(&original, &rewritten), None))
    })
}

/// Checks the program's rule at `index`.
#[pyfunction]
pub fn validate(
    py: Python<'_>,
    program: &Program,
    index: usize,
    catalog: &Catalog,
    firings: Option<usize>,
    options: Options,
) -> Result<String> {
    py.detach(|| {
        let mut checker = firings.into_iter().fold(options.checker(catalog)?, Checker::firings);
        if !catalog.catalog.tables.is_empty() {
            checker = checker.catalog(catalog.catalog.clone());
        }
        let rules = program.all_rules();
        let rule = rules.get(index).ok_or_else(|| bad_input("there is no such rule"))?;
        Ok(to_json(&checker.like(&program.0).rule(&**rule), Some(rule.spec().name())))
    })
}

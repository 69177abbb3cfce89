//! Programs and their rules.

use hepegg::program::ProgramReader;
use hepegg::rule::SharedRule;
use hepegg::{Error, ErrorKind, Source};
use pyo3::prelude::*;

use crate::error::{Result, bad_input};
use crate::{Named, source};

#[pyclass(frozen, module = "hepegg._native")]
pub struct Program(pub hepegg::program::Program);

fn described(rules: &[SharedRule]) -> Vec<(String, String, String)> {
    let specs = rules.iter().map(|rule| rule.spec());
    specs.map(|it| (it.name().into(), it.operand().to_string(), it.doc().into())).collect()
}

impl Program {
    /// The rules that it names or registers, and then those that it only defines.
    pub fn all_rules(&self) -> Vec<SharedRule> {
        let mut rules = self.0.rules();
        for rule in self.0.defined_rules() {
            if !rules.iter().any(|known| known.spec().name() == rule.spec().name()) {
                rules.push(rule.clone());
            }
        }
        rules
    }
}

#[pymethods]
impl Program {
    /// `beside(name, includer)` gives the file that an `include` names, if there is one.
    #[new]
    fn new(py: Python<'_>, text: Named, beside: Py<PyAny>) -> Result<Self> {
        let include = |name: &str, includer: &Source| {
            let found = Python::attach(|py| {
                beside.call1(py, (name, includer.name()))?.extract::<Option<Named>>(py)
            });
            let found = found.map_err(|error| Error::new(ErrorKind::Input, error.to_string()))?;
            Ok(found.map(source))
        };
        py.detach(|| Ok(Self(ProgramReader::new().includes(include).read(source(text))?)))
    }

    #[staticmethod]
    fn built_in(py: Python<'_>, name: &str) -> Result<Self> {
        py.detach(|| Ok(Self(hepegg::program::Program::built_in(name)?)))
    }

    fn text(&self) -> &str {
        self.0.text().unwrap_or_default()
    }

    fn rules(&self) -> Vec<(String, String, String)> {
        described(&self.all_rules())
    }

    /// Equal for two programs if a plan that was read for one suits the other.
    fn declarations(&self) -> String {
        format!("{:?}", (self.0.settings(), self.0.classes()))
    }

    fn without(&self, name: &str) -> Result<Self> {
        let rule = self.0.find_rule(name)?;
        if !self.0.rules().iter().any(|it| it.spec().name() == rule.spec().name()) {
            return Err(bad_input(format!("the program has no {name} to leave out")));
        }
        Ok(Self(self.0.without(&rule)))
    }
}

#[pyfunction]
pub fn built_in_programs() -> Vec<&'static str> {
    hepegg::program::Program::built_in_names().collect()
}

#[pyfunction]
pub fn stock_rules() -> Vec<(String, String, String)> {
    described(hepegg::rules::all())
}

//! Schemas and plans.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hepegg::format::{self, Dialect, Reader};
use pyo3::prelude::*;

use crate::error::{Result, bad_input};
use crate::program::Program;
use crate::{Named, source};

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn dialect(name: &str) -> Result<Dialect> {
    name.parse::<Dialect>().map_err(|error| bad_input(error.to_string()))
}

pub fn to_sql(plan: &hepegg::Plan, name: Option<&str>) -> Result<String> {
    let dialect = name.map_or(Ok(plan.graph.catalog().dialect), dialect)?;
    Ok(format::to_sql(plan, dialect)?)
}

#[pyclass(frozen, module = "hepegg._native")]
pub struct Catalog {
    pub catalog: Arc<hepegg::plan::Catalog>,
    /// It keeps what it has worked out of the catalog for an engine.
    reader: Reader,
}

#[pymethods]
impl Catalog {
    #[new]
    fn new(py: Python<'_>, text: Named, whose: Option<&str>, stats: Vec<Named>) -> Result<Self> {
        py.detach(|| {
            let mut catalog = match whose {
                Some(name) => format::read_schema_as(source(text), dialect(name)?)?,
                None => format::read_schema(source(text))?,
            };
            for text in stats {
                format::read_statistics(source(text), &mut catalog)?;
            }
            let catalog = Arc::new(catalog);
            Ok(Self { reader: Reader::new().catalog(catalog.clone()), catalog })
        })
    }

    fn warnings(&self) -> Vec<String> {
        self.catalog.warnings.clone()
    }

    fn tables(&self) -> Vec<(String, Vec<String>)> {
        let describe = |table: &Arc<hepegg::plan::Table>| {
            (table.name.join("."), table.columns.iter().map(|it| it.name.to_string()).collect())
        };
        self.catalog.tables.iter().map(describe).collect()
    }

    #[staticmethod]
    fn sample() -> &'static str {
        format::SAMPLE_SCHEMA
    }
}

impl Catalog {
    /// Plans get the settings of the first program, and the operator classes of all.
    pub fn reader(&self, programs: &[Py<Program>]) -> Reader {
        let settings = programs.first().map(|program| program.get().0.settings().clone());
        let classes = programs.iter().flat_map(|program| program.get().0.classes()).cloned();
        self.reader.clone().settings(settings.unwrap_or_default()).classes(classes)
    }
}

/// A graph may move between threads, but only one may read it at a time.
#[pyclass(frozen, module = "hepegg._native")]
pub struct Plan(Mutex<hepegg::Plan>);

impl From<hepegg::Plan> for Plan {
    fn from(plan: hepegg::Plan) -> Self {
        Self(plan.into())
    }
}

impl Plan {
    pub fn copy(&self) -> hepegg::Plan {
        lock(&self.0).clone()
    }
}

#[pymethods]
impl Plan {
    #[new]
    fn new(
        py: Python<'_>,
        text: Named,
        catalog: &Catalog,
        programs: Vec<Py<Program>>,
        sort_columns: usize,
    ) -> Result<Self> {
        py.detach(|| {
            let mut plan = catalog.reader(&programs).read(source(text))?;
            plan.sort_columns = plan.sort_columns.max(sort_columns);
            Ok(plan.into())
        })
    }

    fn to_text(&self, py: Python<'_>) -> Result<String> {
        py.detach(|| Ok(lock(&self.0).to_text()?))
    }

    fn to_json(&self, py: Python<'_>) -> Result<String> {
        py.detach(|| Ok(format::to_json(&lock(&self.0))?))
    }

    fn to_sql(&self, py: Python<'_>, dialect: Option<&str>, nested: bool) -> Result<String> {
        py.detach(|| match nested {
            true => to_sql(&self.copy().fenced(), dialect),
            false => to_sql(&lock(&self.0), dialect),
        })
    }

    fn warnings(&self, py: Python<'_>) -> Vec<String> {
        py.detach(|| lock(&self.0).warnings.clone())
    }

    fn has_tables(&self, py: Python<'_>) -> bool {
        py.detach(|| !lock(&self.0).graph.catalog().tables.is_empty())
    }

    fn sort_columns(&self, py: Python<'_>) -> usize {
        py.detach(|| lock(&self.0).sort_columns)
    }
}

//! The library's errors as the exceptions of `hepegg.errors`.

use hepegg::{Error, ErrorKind};
use pyo3::prelude::*;

pub enum Failure {
    Library(Error),
    Python(PyErr),
}

pub type Result<T> = std::result::Result<T, Failure>;

pub fn bad_input(message: impl Into<String>) -> Failure {
    Error::new(ErrorKind::Input, message).into()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Python(error) => error,
            Failure::Library(error) => {
                Python::attach(|py| exception(py, &error).map_or_else(|it| it, PyErr::from_value))
            }
        }
    }
}

pub fn exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let class = match error.kind() {
        ErrorKind::Rule => "RuleError",
        ErrorKind::Endless => "EndlessError",
        _ => "InputError",
    };
    let place = error.place().map(|place| {
        let text = &place.source().text()[place.span()];
        (place.source().name(), place.line(), place.column(), text)
    });
    py.import("hepegg.errors")?.getattr(class)?.call1((error.message(), error.help(), place))
}

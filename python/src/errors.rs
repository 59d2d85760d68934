//! Turns the library's errors into the exceptions of `lusine._errors`.

use lusine_interp::{Error, cli};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// Lets `?` raise one of the library's errors.
pub trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| raised(py, error))
    }
}

/// An error as an exception, with the command's text.
fn exception(py: Python<'_>, error: Error) -> PyResult<Bound<'_, PyAny>> {
    let error = error.with_names(&cli::OPTIONS);
    let class = match error {
        Error::Program(_) => "ProgramError",
        Error::Input(_) | Error::Data { .. } => "InputError",
        Error::Fault(_) => "Fault",
        Error::Difference(_) => "Difference",
        Error::Backend(_) => "BackendError",
        Error::Cancelled { .. } => "Error",
    };
    let (details, place) = (PyDict::new(py), error.place());
    details.set_item("file", place.map(|place| place.file))?;
    details.set_item("line", place.map(|place| place.line))?;
    details.set_item("column", place.map(|place| place.column))?;
    details.set_item("step", error.step())?;
    details.set_item("row", error.row())?;
    py.import("lusine._errors")?.getattr(class)?.call((error.to_string(),), Some(&details))
}

/// The exception for something wrong that the caller gave.
pub fn refusal(py: Python<'_>, message: impl Into<String>) -> PyErr {
    raised(py, Error::Input(message.into()))
}

fn raised(py: Python<'_>, error: Error) -> PyErr {
    exception(py, error).map_or_else(|failure| failure, PyErr::from_value)
}

//! From the library's errors to the exceptions of `errors.py`.

use std::error::Error as _;
use std::io;

use osmtide::{Error, ErrorKind};
use osmtide_model::redact;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

/// Lets `?` raise a failure of the library.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(&error))
    }
}

pub(crate) fn exception(error: &Error) -> PyErr {
    let system_error = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    let class = match error.kind() {
        ErrorKind::Io if system_error.is_some_and(|it| it.kind() == io::ErrorKind::NotFound) => "NotFound".to_owned(),
        kind => format!("{kind:?}"),
    };
    let raised = named(&format!("{class}Error"), &error.to_string(), error.hint());
    if let Some((number, cause)) = system_error.and_then(|cause| Some((cause.raw_os_error()?, cause))) {
        Python::attach(|py| raised.set_cause(py, Some(PyOSError::new_err((number, cause.to_string())))));
    }
    raised
}

/// An exception of a class in `errors.py`.
pub(crate) fn named(class: &str, message: &str, hint: Option<&str>) -> PyErr {
    Python::attach(|py| {
        let arguments = (redact(message), hint.map(redact));
        let made = py.import("osmtide.errors").and_then(|errors| errors.getattr(class)?.call1(arguments));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

pub(crate) fn usage(message: &str) -> PyErr {
    named("UsageError", message, None)
}

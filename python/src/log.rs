//! The library's warnings, on their way to Python's `logging`. Any thread may give one, and none needs the GIL for it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Mutex;

use osmtide_model::redact;
use pyo3::prelude::*;

use crate::process::lock;

/// Beyond this many that nobody has fetched, the oldest go.
const MOST_WAITING: usize = 10_000;

static WAITING: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());

pub(crate) fn start() {
    let format = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
    let _the_command_has_its_own = format.with_max_level(tracing::Level::WARN).with_writer(|| Queue).try_init();
}

/// Passes on the warnings that have been given since the last call.
#[pyfunction]
pub(crate) fn deliver_warnings(py: Python<'_>) -> PyResult<()> {
    let warnings = std::mem::take(&mut *lock(&WAITING));
    for warning in warnings {
        py.import("logging")?.call_method1("getLogger", ("osmtide",))?.call_method1("warning", ("%s", warning))?;
    }
    Ok(())
}

/// Each write is one whole warning.
struct Queue;

impl Write for Queue {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut waiting = lock(&WAITING);
        if waiting.len() == MOST_WAITING {
            waiting.pop_front();
        }
        waiting.push_back(redact(String::from_utf8_lossy(bytes).trim_end()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

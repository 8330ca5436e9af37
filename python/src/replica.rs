//! Importing, updating and looking at a replica. Results go to Python as JSON.

use std::path::PathBuf;
use std::time::Duration;

use osmtide::{Import, Replica, Update};
use pyo3::prelude::*;
use serde::Serialize;

use crate::choice::{Choice, parse_optional};
use crate::error::{OrRaise, usage};
use crate::task::{Callback, call};

#[pyfunction]
pub(crate) fn import_files(
    py: Python<'_>,
    files: Vec<PathBuf>,
    store: PathBuf,
    overwrite: bool,
    retain: Option<String>,
    progress: Callback,
) -> PyResult<()> {
    let import = Import::of_several(files).overwrite(overwrite).retain(parse_optional(retain)?.unwrap_or_default());
    call(py, progress, |progress| import.progress(progress).run(store).map(drop))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct UpdateOptions {
    server: Option<String>,
    start: Option<String>,
    until: Option<String>,
    catch_up: Vec<String>,
    source: Option<String>,
    choice: Choice,
    strict: bool,
    rebase: bool,
    retain: Option<String>,
    cookie_jar: Option<PathBuf>,
    timeout: f64,
    retries: u32,
}

impl UpdateOptions {
    fn apply_to(self, update: Update) -> PyResult<Update> {
        let timeout = Duration::try_from_secs_f64(self.timeout.min(1e9)).ok().filter(|timeout| !timeout.is_zero());
        let timeout = timeout.ok_or_else(|| usage("the timeout must be more than 0 seconds"))?;
        let mut update = update.strict(self.strict).rebase(self.rebase).timeout(timeout).retries(self.retries);
        update = self.server.into_iter().fold(update, Update::server);
        update = self.catch_up.into_iter().fold(update, Update::catch_up);
        update = self.source.into_iter().fold(update, Update::source);
        update = self.cookie_jar.into_iter().fold(update, Update::cookie_jar);
        update = parse_optional(self.retain)?.into_iter().fold(update, Update::retain);
        update = parse_optional(self.start)?.into_iter().try_fold(update, Update::start).or_raise()?;
        update = parse_optional(self.until)?.into_iter().try_fold(update, Update::until).or_raise()?;
        self.choice.region()?.iter().try_fold(update, |update, region| update.region(region, 0)).or_raise()
    }
}

#[pyfunction]
pub(crate) fn update(py: Python<'_>, path: PathBuf, options: UpdateOptions, progress: Callback) -> PyResult<String> {
    let update = options.apply_to(Update::of(path))?;
    call(py, progress, |progress| update.progress(progress).run().map(json))
}

#[pyfunction]
pub(crate) fn status(py: Python<'_>, path: PathBuf, server: Option<String>, offline: bool) -> PyResult<String> {
    call(py, None, move |_| {
        let replica = Replica::at(path);
        if offline { replica.position() } else { replica.status(server.as_deref()) }.map(json)
    })
}

#[pyfunction]
pub(crate) fn ledger(py: Python<'_>, path: PathBuf) -> PyResult<Vec<String>> {
    call(py, None, |progress| {
        let mut entries = Vec::new();
        Replica::at(path).ledger(|entry| {
            entries.push(json(entry));
            progress.cancellation().check()
        })?;
        Ok(entries)
    })
}

#[pyfunction]
pub(crate) fn verify(py: Python<'_>, path: PathBuf, progress: Callback) -> PyResult<u64> {
    call(py, progress, |progress| Replica::at(path).verify(&progress))
}

pub(crate) fn json(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("results are plain data")
}

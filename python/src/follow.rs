//! A follower that Python's own loop drives, and whose cursor is kept beside the store.

use std::path::PathBuf;
use std::sync::Mutex;

use osmtide::{Cursor, Error, ErrorKind, Holder, OutputFolder, RebuildReason, Result, Step, SyncOptions};
use pyo3::prelude::*;

use crate::error::{OrRaise, usage};
use crate::log::deliver_warnings;
use crate::process::{Local, enter, lock};
use crate::store::{Store, View};

#[pyclass(frozen, module = "osmtide._native")]
pub(crate) struct Follower {
    store: Store,
    holder: Holder,
    /// Until it is closed.
    folder: Local<Mutex<Option<OutputFolder<Cursor>>>>,
}

/// The old view, the new one, and why the follower has to rebuild.
type NextStep = (Option<View>, View, Option<String>);

/// Takes note of the first thing that the engine asks for, and stops it there.
struct Probe {
    cursor: Option<Cursor>,
    old: Option<osmtide::View>,
    new: Option<osmtide::View>,
    reason: Option<RebuildReason>,
}

#[pymethods]
impl Follower {
    #[new]
    fn new(store: &Store, name: String, folder: PathBuf) -> PyResult<Self> {
        enter()?;
        let store = store.clone();
        let folder = Local::new(Mutex::new(Some(OutputFolder::open(folder).or_raise()?)));
        Ok(Self { store, holder: Holder { output: format!("the program that follows as {name}"), name }, folder })
    }

    /// There is none if the follower is current.
    fn next_step(&self, py: Python<'_>, rebuild: bool) -> PyResult<Option<NextStep>> {
        let store = &self.store.open(py)?;
        // A rebuild must also mend a cursor that cannot be read.
        let cursor = if rebuild { None } else { self.with_folder(py, OutputFolder::load)? };
        let mut probe = Probe { cursor, old: None, new: None, reason: None };
        let mut options = SyncOptions::default();
        options.rebuild = rebuild;
        if rebuild {
            // What it has is about to go, so if it is cut short it must not go on from its old place.
            self.with_folder(py, |folder| folder.remove("state.json"))?;
        }
        let outcome = py.detach(|| store.follow(&self.holder, &mut probe, &options));
        deliver_warnings(py)?;
        let Some(new) = probe.new else { return outcome.map(|_| None).or_raise() };
        let reason = probe.reason.map(|reason| reason.to_string());
        Ok(Some((probe.old.map(|old| View::of(store, old)), View::of(store, new), reason)))
    }

    /// Saves that the follower has all of this view, and then lets the store forget what came before.
    fn reach(&self, py: Python<'_>, view: &View) -> PyResult<()> {
        let store = self.store.open(py)?;
        let cursor = view.view.read(py, |view| Ok(view.cursor()))?;
        self.with_folder(py, |folder| folder.save(&cursor).map(|()| store.hold(&self.holder, cursor)))?;
        deliver_warnings(py)
    }

    fn close(&self) -> PyResult<()> {
        lock(self.folder.get()?).take();
        Ok(())
    }
}

impl Follower {
    fn with_folder<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&OutputFolder<Cursor>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let folder = self.folder.get()?;
        py.detach(|| lock(folder).as_ref().map(work))
            .ok_or_else(|| usage("the loop of this step has ended"))?
            .or_raise()
    }
}

impl osmtide::Follower for Probe {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.cursor)
    }

    fn rebuild(&mut self, view: &osmtide::View, reason: RebuildReason) -> Result<()> {
        self.reason = Some(reason);
        self.stop_at(view)
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        self.old = Some(step.old.try_clone()?);
        self.stop_at(step.new)
    }
}

impl Probe {
    fn stop_at(&mut self, view: &osmtide::View) -> Result<()> {
        self.new = Some(view.try_clone()?);
        Err(Error::new(ErrorKind::Cancelled, "the step is Python's to take"))
    }
}

//! Loops over objects, and writing them.

use std::path::PathBuf;
use std::sync::Mutex;

use osmtide::{Header, ObjectList, Reader, StreamUrl};
use pyo3::prelude::*;
use serde_json::json;

use crate::choice::{Choice, parse_optional};
use crate::error::{OrRaise, usage};
use crate::log::deliver_warnings;
use crate::object::Object;
use crate::process::{Local, enter, lock};
use crate::store::SharedView;
use crate::task::{Callback, Task, call};

/// An iterator over objects, which are decoded ahead on other threads.
#[pyclass(module = "osmtide._native")]
pub(crate) struct Objects {
    lists: Task<ObjectList>,
    list: ObjectList,
    next: usize,
    view: Option<SharedView>,
}

impl Objects {
    pub fn new(lists: Task<ObjectList>, view: Option<SharedView>) -> Self {
        Self { lists, list: ObjectList::default(), next: 0, view }
    }
}

#[pymethods]
impl Objects {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Object>> {
        while self.next == self.list.len() {
            let Some(list) = self.lists.next(py)? else { return Ok(None) };
            self.list = list;
            self.next = 0;
        }
        self.next += 1;
        // A copy, so that one object which is kept does not keep the thousands around it.
        Ok(Some(Object::of(self.list.get(self.next - 1).to_object(), self.view.clone())))
    }
}

#[pyfunction]
pub(crate) fn read(py: Python<'_>, path: PathBuf, choice: Choice, progress: Callback) -> PyResult<Objects> {
    let sieve = choice.sieve()?;
    let reader = call(py, None, |_| Reader::open(path))?;
    let lists = Task::start(progress, move |give, progress| {
        reader.progress(&progress).try_for_each(|list| give(sieve.sift(list?)))
    })?;
    Ok(Objects::new(lists, None))
}

/// As JSON.
#[pyfunction]
pub(crate) fn file_header(py: Python<'_>, path: PathBuf) -> PyResult<String> {
    let Header { bounds, server, sequence, timestamp, .. } = call(py, None, |_| Ok(Reader::open(path)?.header()))?;
    let bbox = bounds.map(|bounds| [bounds.min.lon(), bounds.min.lat(), bounds.max.lon(), bounds.max.lat()]);
    Ok(json!({ "bbox": bbox, "server": server, "sequence": sequence, "timestamp": timestamp }).to_string())
}

#[pyclass(frozen, module = "osmtide._native")]
pub(crate) struct Writer(Local<Mutex<Option<osmtide::Writer>>>);

#[pymethods]
impl Writer {
    #[new]
    fn new(
        path: PathBuf,
        overwrite: bool,
        choice: Choice,
        server: Option<&str>,
        sequence: Option<String>,
        timestamp: Option<String>,
    ) -> PyResult<Self> {
        enter()?;
        let mut header = Header::default();
        header.bounds = choice.region()?.map(|region| region.bounds());
        header.server = server.map(StreamUrl::new);
        header.sequence = parse_optional(sequence)?;
        header.timestamp = parse_optional(timestamp)?;
        let writer = osmtide::Writer::create(path, &header, overwrite).or_raise()?;
        Ok(Self(Local::new(Mutex::new(Some(writer)))))
    }

    fn add(&self, py: Python<'_>, object: &Object) -> PyResult<()> {
        let object = object.current(py)?;
        let mut writer = lock(self.0.get()?);
        let written = writer.as_mut().map(|writer| writer.write_owned(&object));
        // A file that lacks an object must not be completed.
        writer.take_if(|_| matches!(written, Some(Err(_))));
        drop(writer);
        written.ok_or_else(closed)?.or_raise()
    }

    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        let writer = lock(self.0.get()?).take();
        let writer = writer.ok_or_else(closed)?;
        py.detach(|| writer.finish()).or_raise()?;
        deliver_warnings(py)
    }

    fn abandon(&self) -> PyResult<()> {
        lock(self.0.get()?).take();
        Ok(())
    }
}

fn closed() -> PyErr {
    usage("the writer has been closed, or has failed")
}

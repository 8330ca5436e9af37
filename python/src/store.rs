//! A store, its views, and the changes between two of them.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use osmtide::{Error, ObjectId, ObjectList, Point, Query, Result, Step};
use pyo3::prelude::*;
use serde_json::json;

use crate::choice::{Choice, parse, parse_optional};
use crate::error::OrRaise;
use crate::files::Objects;
use crate::object::Object;
use crate::process::{Local, enter, lock};
use crate::table::{Source, Table};
use crate::task::{Callback, Task, call};

/// The changes whose objects are fetched at one time.
const CHANGES_AT_ONCE: usize = 8000;

/// It is opened anew for each use, and so is whatever has its name by then.
#[pyclass(frozen, module = "osmtide._native")]
#[derive(Clone)]
pub(crate) struct Store(PathBuf);

impl Store {
    pub fn open(&self, py: Python<'_>) -> PyResult<Arc<osmtide::Store>> {
        enter()?;
        py.detach(|| osmtide::Store::open(&self.0)).map(Arc::new).or_raise()
    }
}

#[pymethods]
impl Store {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let store = Self(path);
        store.open(py).map(|_| store)
    }

    fn view(&self, py: Python<'_>, at: Option<String>) -> PyResult<View> {
        let store = self.open(py)?;
        let point: Option<Point> = parse_optional(at)?;
        let view = py.detach(|| point.map_or_else(|| store.latest(), |point| store.view(store.resolve(point)?)));
        Ok(View::of(&store, view.or_raise()?))
    }

    fn drop_hold(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        let store = self.open(py)?;
        py.detach(|| store.drop_hold(name)).map(drop).or_raise()
    }
}

/// A view that threads take turns at. Long work takes a clone of its own.
#[derive(Clone)]
pub(crate) struct SharedView(Arc<Local<Mutex<osmtide::View>>>);

impl SharedView {
    pub fn read<T: Send>(&self, py: Python<'_>, read: impl FnOnce(&osmtide::View) -> Result<T> + Send) -> PyResult<T> {
        let view = self.0.get()?;
        py.detach(|| read(&lock(view))).or_raise()
    }

    pub fn own_clone(&self, py: Python<'_>) -> PyResult<osmtide::View> {
        self.read(py, osmtide::View::try_clone)
    }
}

#[pyclass(frozen, module = "osmtide._native")]
pub(crate) struct View {
    store: Local<Arc<osmtide::Store>>,
    pub view: SharedView,
}

impl View {
    pub fn of(store: &Arc<osmtide::Store>, view: osmtide::View) -> Self {
        Self { store: Local::new(Arc::clone(store)), view: SharedView(Arc::new(Local::new(Mutex::new(view)))) }
    }
}

#[pymethods]
impl View {
    /// As JSON.
    fn info(&self, py: Python<'_>) -> PyResult<String> {
        let info = self.view.read(py, |view| Ok(view.info().clone()))?;
        Ok(json!({ "revision": info.revision, "sequence": info.sequence, "timestamp": info.timestamp }).to_string())
    }

    fn get(&self, py: Python<'_>, name: &str) -> PyResult<Option<Object>> {
        let id = parse(name)?;
        Ok(self.view.read(py, |view| view.get(id))?.map(|object| Object::of(object, Some(self.view.clone()))))
    }

    fn parents(&self, py: Python<'_>, name: &str) -> PyResult<Vec<Object>> {
        let id = parse(name)?;
        let lists = self.view.read(py, |view| view.fetch(&view.parents(id)?))?;
        let parents = lists.iter().flat_map(ObjectList::iter);
        Ok(parents.map(|parent| Object::of(parent.to_object(), Some(self.view.clone()))).collect())
    }

    fn objects(&self, py: Python<'_>, choice: Choice, progress: Callback) -> PyResult<Objects> {
        let sieve = choice.sieve()?;
        let view = self.view.own_clone(py)?;
        let lists = Task::start(progress, move |give, progress| {
            let mut count = 0;
            sieve.types.iter().flat_map(|&kind| view.scan_type(kind)).try_for_each(|list| {
                let list = list?;
                count += list.len() as u64;
                progress.report("reading", count, 0);
                progress.cancellation().check()?;
                give(sieve.sift(list))
            })
        })?;
        Ok(Objects::new(lists, Some(self.view.clone())))
    }

    fn features(&self, choice: Choice, keys: Vec<String>, metadata: bool, progress: Callback) -> PyResult<Table> {
        Table::of_features(Source::View(self.view.clone()), &choice, keys, metadata, progress)
    }

    /// With `as_json`, the query must not ask for another format.
    fn query(&self, py: Python<'_>, text: String, choice: Choice, as_json: bool) -> PyResult<String> {
        let bbox = choice.region()?.map(|region| region.bounds());
        let store = Arc::clone(self.store.get()?);
        let view = self.view.own_clone(py)?;
        call(py, None, move |progress| {
            let query = Query::parse(&text, bbox)?.cancelled_by(progress.cancellation());
            let query = if as_json { query.preferring_json() } else { query };
            if as_json && query.media_type() != "application/json" {
                return Err(Error::usage("the query asks for XML or CSV").with_hint("`query_text` gives those"));
            }
            let mut answer = Vec::new();
            query.write(&store, &view, &mut answer)?;
            String::from_utf8(answer).map_err(Error::input)
        })
    }

    fn changes_since(&self, py: Python<'_>, old: &Self, progress: Callback) -> PyResult<Changes> {
        let views = [old.view.own_clone(py)?, self.view.own_clone(py)?];
        Step::between(&views[0], &views[1]).or_raise()?;
        let chunks = Task::start(progress, move |give, progress| {
            let mut count = 0;
            for chunk in Step::between(&views[0], &views[1])?.chunks() {
                for changes in chunk?.chunks(CHANGES_AT_ONCE) {
                    count += changes.len() as u64;
                    progress.report("changes", count, 0);
                    progress.cancellation().check()?;
                    give(with_states(&views, changes)?)?;
                }
            }
            Ok(())
        })?;
        Ok(Changes { chunks, chunk: Vec::new().into_iter(), views: [old.view.clone(), self.view.clone()] })
    }
}

/// A change with the object before it and after it.
type Changed = (osmtide::Change, [Option<osmtide::Object>; 2]);

fn with_states(views: &[osmtide::View; 2], changes: &[osmtide::Change]) -> Result<Vec<Changed>> {
    let ids: Vec<ObjectId> = changes.iter().map(|change| change.id).collect();
    let lists = [views[0].fetch(&ids)?, views[1].fetch(&ids)?];
    let mut sides = lists.each_ref().map(|lists| lists.iter().flat_map(ObjectList::iter).peekable());
    let mut states = |id| sides.each_mut().map(|side| Some(side.next_if(|object| object.id() == id)?.to_object()));
    Ok(changes.iter().map(|change| (change.clone(), states(change.id))).collect())
}

/// An iterator over changes.
#[pyclass(module = "osmtide._native")]
pub(crate) struct Changes {
    chunks: Task<Vec<Changed>>,
    chunk: std::vec::IntoIter<Changed>,
    views: [SharedView; 2],
}

#[pymethods]
impl Changes {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Change>> {
        while self.chunk.len() == 0 {
            let Some(chunk) = self.chunks.next(py)? else { return Ok(None) };
            self.chunk = chunk.into_iter();
        }
        let Some((change, [old, new])) = self.chunk.next() else { return Ok(None) };
        let owned = |state: Option<osmtide::Object>, view: &SharedView| {
            state.map(|object| Py::new(py, Object::of(object, Some(view.clone())))).transpose()
        };
        Ok(Some(Change {
            r#ref: change.id.to_string(),
            action: change.action.name(),
            old: owned(old, &self.views[0])?,
            new: owned(new, &self.views[1])?,
            tags_changed: change.tags_changed,
            geometry_changed: change.geometry_changed,
        }))
    }
}

/// One object that differs between two views.
#[pyclass(frozen, get_all, module = "osmtide")]
pub(crate) struct Change {
    /// The object's type and id, like "w5".
    r#ref: String,
    /// "create", "modify", "delete", or "indirect" if only its nodes or members have moved.
    action: &'static str,
    /// The object before, unless it was created.
    old: Option<Py<Object>>,
    /// The object after, unless it was deleted.
    new: Option<Py<Object>>,
    /// Whether its tags differ.
    tags_changed: bool,
    /// Whether its geometry may differ.
    geometry_changed: bool,
}

#[pymethods]
impl Change {
    fn __repr__(&self) -> String {
        format!("<Change {} {}>", self.action, self.r#ref)
    }
}

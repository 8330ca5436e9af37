//! Features and edits as streams of the Arrow C interface.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::ThreadId;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::ffi::FFI_ArrowSchema;
use arrow_schema::{ArrowError, Field, Schema, SchemaRef};
use osmtide::{Edits, Feature, Features, Geometry, ObjectRef, Outcome};
use osmtide_edits::table::Layout;
use osmtide_export::Exported;
use osmtide_formats::parquet::{Column, Kind, Packer, Value};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::arrow::Batches;
use crate::choice::{Choice, parse_optional};
use crate::error::{OrRaise, usage};
use crate::store::SharedView;
use crate::task::{Callback, Task};

pub(crate) enum Source {
    View(SharedView),
    File(PathBuf),
}

enum Rows {
    Features(Source, Features, FeatureColumns),
    Edits(PathBuf, Edits),
}

/// A table that is made as it is read, by pyarrow, Polars, DuckDB, GeoPandas or any other taker of Arrow streams.
///
/// Its column `geometry` is GeoArrow's WKB. Each taker reads it anew.
///
/// >>> import pyarrow
/// >>> pyarrow.table(store.view().features(filter="n/amenity=cafe", keys=["name"]))["name"].to_pylist()
/// ['Café Ebb']
#[pyclass(frozen, module = "osmtide")]
pub(crate) struct Table {
    rows: Arc<Rows>,
    schema: SchemaRef,
    progress: Callback,
}

#[pyfunction]
pub(crate) fn features(
    path: PathBuf,
    choice: Choice,
    keys: Vec<String>,
    metadata: bool,
    progress: Callback,
) -> PyResult<Table> {
    Table::of_features(Source::File(path), &choice, keys, metadata, progress)
}

#[pyfunction]
pub(crate) fn edits(
    path: PathBuf,
    choice: Choice,
    since: Option<String>,
    until: Option<String>,
    progress: Callback,
) -> PyResult<Table> {
    let mut edits = Edits::new().types(choice.types()?);
    edits = choice.filter()?.into_iter().fold(edits, Edits::filter);
    edits = choice.region()?.into_iter().fold(edits, Edits::region);
    edits = parse_optional(since)?.into_iter().fold(edits, Edits::since);
    edits = parse_optional(until)?.into_iter().fold(edits, Edits::until);
    let table =
        Table { rows: Rows::Edits(path, edits).into(), schema: Batches::schema(&Layout::Whole.columns()), progress };
    table.refuse_bad_start()
}

impl Table {
    pub fn of_features(
        source: Source,
        choice: &Choice,
        keys: Vec<String>,
        metadata: bool,
        progress: Callback,
    ) -> PyResult<Self> {
        let mut features = Features::new();
        features = choice.filter()?.into_iter().fold(features, Features::filter);
        features = choice.region()?.into_iter().fold(features, Features::region);
        let layout = FeatureColumns { keys, metadata };
        let columns = layout.columns();
        let is_taken_twice = |key: &&String| columns.iter().filter(|column| column.name() == *key).count() > 1;
        if let Some(key) = layout.keys.iter().find(|key| is_taken_twice(key) || key.contains('\0')) {
            return Err(usage(&format!(
                "the key {key:?} is given twice, or is the name of a fixed column; `tags` has it too"
            )));
        }
        Self { rows: Rows::Features(source, features, layout).into(), schema: Batches::schema(&columns), progress }
            .refuse_bad_start()
    }

    /// An error loses its class on the way through Arrow, so those that show before the first row are raised here.
    fn refuse_bad_start(self) -> PyResult<Self> {
        let at_once = osmtide::Cancellation::default();
        at_once.cancel();
        let progress = osmtide::Progress::default().cancelled_by(&at_once);
        let outcome = match &*self.rows {
            Rows::Features(Source::View(_), ..) => Ok(()),
            Rows::Features(Source::File(path), features, _) => {
                features.clone().progress(progress).of_file(path, |_| Ok(()))
            }
            Rows::Edits(path, edits) => edits.clone().progress(progress).run(path, |_| Ok(())),
        };
        outcome
            .or_else(|error| if error.kind() == osmtide::ErrorKind::Cancelled { Ok(()) } else { Err(error) })
            .or_raise()?;
        Ok(self)
    }

    fn start(&self, py: Python<'_>) -> PyResult<Task<RecordBatch>> {
        let callback = self.progress.as_ref().map(|callback| callback.clone_ref(py));
        match &*self.rows {
            Rows::Edits(path, edits) => {
                let path = path.clone();
                let edits = edits.clone();
                Task::start(callback, move |give, progress| {
                    let mut batches = Batches::new(&Layout::Whole.columns());
                    edits.progress(progress).run(path, |edits| {
                        Layout::Whole.rows(&edits).iter().for_each(|row| batches.push(row));
                        give(batches.finish())
                    })
                })
            }
            Rows::Features(source, features, layout) => {
                let source = match source {
                    Source::View(view) => Ok(view.own_clone(py)?),
                    Source::File(path) => Err(path.clone()),
                };
                let features = features.clone();
                let layout = layout.clone();
                Task::start(callback, move |give, progress| {
                    let mut counts = Exported::default();
                    let each = |features: &[Feature<'_>]| {
                        features.iter().for_each(|feature| counts.count(feature));
                        give(layout.batch(features))
                    };
                    match source {
                        Ok(view) => features.progress(progress).of_view(&view, each)?,
                        Err(path) => features.progress(progress).of_file(path, each)?,
                    }
                    if let broken @ 1.. = counts.broken_total() {
                        tracing::warn!("objects that are left out, since their geometry is broken: {broken}");
                    }
                    Ok(())
                })
            }
        }
    }
}

#[pymethods]
impl Table {
    /// The names of its columns.
    #[getter]
    fn columns(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().clone()).collect()
    }

    /// The same table with `geometry` as plain bytes, for a taker that refuses GeoArrow's type, as Polars 1.34 does.
    fn plain(&self, py: Python<'_>) -> Self {
        let fields = self.schema.fields().iter().map(|field| Field::new(field.name(), field.data_type().clone(), true));
        let progress = self.progress.as_ref().map(|callback| callback.clone_ref(py));
        Self { rows: Arc::clone(&self.rows), schema: Arc::new(Schema::new(Vec::from_iter(fields))), progress }
    }

    /// A new stream of its rows. A taker that asks for other types gets these all the same, as Arrow allows.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let stream =
            Stream { batches: self.start(py)?, schema: self.schema.clone(), caller: std::thread::current().id() };
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(stream)), c"arrow_array_stream")
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&*self.schema).map_err(|error| usage(&error.to_string()))?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    fn __repr__(&self) -> String {
        let what = if let Rows::Edits(..) = *self.rows { "edits" } else { "features" };
        format!("<Table of {what}: {}>", self.columns().join(", "))
    }
}

struct Stream {
    batches: Task<RecordBatch>,
    schema: SchemaRef,
    /// The thread that asked for it, and so can have the GIL.
    caller: ThreadId,
}

impl Iterator for Stream {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = match std::thread::current().id() == self.caller {
            true => Python::attach(|py| self.batches.next(py).map_err(|error| error.to_string())),
            false => self.batches.next_without_python(),
        };
        // Only a C string gets through, even for Ctrl-C. To end quietly would pass for a whole table.
        next.map_err(|message| ArrowError::CDataInterface(message.replace('\0', " "))).transpose()
    }
}

impl RecordBatchReader for Stream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

#[derive(Clone)]
struct FeatureColumns {
    /// The keys that get a column of their own.
    keys: Vec<String>,
    metadata: bool,
}

impl FeatureColumns {
    fn columns(&self) -> Vec<Column> {
        let mut columns = vec![Column::new("type", Kind::Text), Column::new("id", Kind::Int64)];
        if self.metadata {
            columns.extend(["version", "changeset", "uid"].map(|name| Column::new(name, Kind::Int64)));
            columns.extend([Column::new("timestamp", Kind::Microseconds), Column::new("user", Kind::Text)]);
        }
        columns.extend(self.keys.iter().map(|key| Column::new(key, Kind::Text)));
        columns.extend([Column::map("tags"), Column::new("geometry", Kind::Binary)]);
        columns
    }

    fn batch(&self, features: &[Feature<'_>]) -> RecordBatch {
        let mut batches = Batches::new(&self.columns());
        let mut row = Vec::new();
        for Feature { object, outcome } in features {
            let Outcome::Valid(geometry) = outcome else { continue };
            row.clear();
            self.pack(*object, geometry, &mut Packer(&mut row));
            batches.push(&row);
        }
        batches.finish()
    }

    fn pack(&self, object: ObjectRef<'_>, geometry: &Geometry, row: &mut Packer<'_>) {
        row.value(object.id().kind.name()).value(object.id().id);
        if self.metadata {
            let meta = object.meta();
            for number in [meta.version, meta.changeset, meta.uid] {
                row.value(Some(number).filter(|&number| number != 0));
            }
            row.value(Value::microseconds(meta.timestamp)).value(Some(object.user()).filter(|user| !user.is_empty()));
        }
        for key in &self.keys {
            row.value(object.tag(key));
        }
        let mut wkb = Vec::with_capacity(256);
        geometry.write_wkb(&mut wkb);
        row.map(Some(object.tags())).value(&wkb[..]);
    }
}

//! Overpass QL.

mod save;

use std::io::Write;

use osmtide_query::{Options, Prepared};

use crate::{Answered, Bounds, Cancellation, Result, Store, View};

/// A query in Overpass QL that has been read and checked.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let town = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/town.osm");
/// # let store = osmtide::Import::of(town).run(folder.path().join("town.tide"))?;
/// let mut cafes = Vec::new();
/// osmtide::Query::parse("nwr[amenity=cafe]; out center;", None)?.each(&store, &store.latest()?, |cafe| {
///     cafes.push(cafe.id);
///     Ok(())
/// })?;
/// assert_eq!(cafes, [21]);
/// # Ok::<(), osmtide::Error>(())
/// ```
#[derive(Debug)]
pub struct Query {
    query: osmtide_query::Query,
    options: Options,
}

impl Query {
    /// Reads a query, in which `{{bbox}}` stands for `bbox`. An error gives the line and the column.
    pub fn parse(text: &str, bbox: Option<Bounds>) -> Result<Self> {
        Ok(Self { query: osmtide_query::Query::parse(text, bbox)?, options: Options::default() })
    }

    /// Has it answer in JSON, unless it names a format itself. Otherwise the default is XML, as in Overpass.
    #[must_use]
    pub fn preferring_json(self) -> Self {
        Self { query: self.query.preferring_json(), ..self }
    }

    /// Lets `cancellation` stop it.
    #[must_use]
    pub fn cancelled_by(mut self, cancellation: &Cancellation) -> Self {
        self.options.cancelled = cancellation.flag();
        self
    }

    /// The media type of what [`write`](Self::write) gives.
    pub fn media_type(&self) -> &'static str {
        self.query.media_type()
    }

    /// Writes what Overpass would answer. `view` is of `store`, and counts as the present.
    pub fn write(&self, store: &Store, view: &View, mut out: impl Write) -> Result<()> {
        self.run(store, view, |prepared| prepared.write(&mut out))
    }

    /// Gives `visit` each element of the answer, in order.
    pub fn each(&self, store: &Store, view: &View, visit: impl FnMut(Answered<'_>) -> Result<()>) -> Result<()> {
        self.run(store, view, |prepared| prepared.each(visit))
    }

    pub(crate) fn run(
        &self,
        store: &Store,
        view: &View,
        answer: impl FnOnce(Prepared<'_>) -> Result<()>,
    ) -> Result<()> {
        let is_cancelled = || self.options.cancelled.load(std::sync::atomic::Ordering::Relaxed);
        let answered = answer(self.query.prepare(store, view.try_clone()?, &self.options)?);
        answered.map_err(|error| if is_cancelled() { error.with_kind(crate::ErrorKind::Cancelled) } else { error })
    }
}

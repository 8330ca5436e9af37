//! Making a store.

use std::path::{Path, PathBuf};

use osmtide_formats::Format;
use osmtide_replication::StreamOptions;
use osmtide_sources::{Founding, Snapshot};
use osmtide_store::{ImportOptions, Imported};

use crate::{Error, Progress, Result, Retention, Store};

pub(crate) const EXAMPLE: &str =
    "give the file first and then the store, as in `osmtide import town.osm.pbf town.tide`";

/// Makes a [`Store`] from a snapshot in any order, as PBF, XML, OPL or o5m. The store appears whole or not at all.
#[derive(Clone, Debug)]
#[must_use]
pub struct Import {
    files: Vec<PathBuf>,
    pub(crate) options: ImportOptions,
    pub(crate) requests: StreamOptions,
}

impl Import {
    /// Of a file, or of a URL.
    pub fn of(file: impl AsRef<Path>) -> Self {
        Self::of_several([file])
    }

    /// Of several regions, each of which becomes a source with its own stream.
    pub fn of_several(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let files = files.into_iter().map(|file| file.as_ref().to_owned()).collect();
        Self { files, options: ImportOptions::default(), requests: StreamOptions::default() }
    }

    /// Whether the store may replace a file.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.options.overwrite = overwrite;
        self
    }

    /// How long past revisions stay readable. The default is a week.
    pub fn retain(mut self, retention: Retention) -> Self {
        self.options.retention = retention;
        self
    }

    /// Who is told how far it has come, and may stop it.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.requests.cancellation = progress.cancellation().clone();
        self.options.progress = progress;
        self
    }

    /// Makes the store at this path, and opens it.
    pub fn run(&self, store: impl AsRef<Path>) -> Result<Store> {
        self.run_for_counts(store.as_ref())?;
        Store::open(store)
    }

    pub(crate) fn run_for_counts(&self, store: &Path) -> Result<Imported> {
        if self.files.is_empty() {
            return Err(Error::usage("there is no file to import"));
        }
        if Format::of_path(store).is_some() {
            return Err(Error::usage(format_args!("{} is named like an OSM file, not a store", store.display()))
                .with_hints("give the store a name like town.tide", EXAMPLE));
        }
        let snapshots = self.files.iter().map(|file| Snapshot::given(file, &self.requests));
        Founding::plan(store, snapshots.collect::<Result<_>>()?)?.run(&self.options)
    }
}

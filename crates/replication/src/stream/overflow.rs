//! A diff that is too large to hold: checked as it arrives, and read again from a nameless file when it is applied.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{published_lists, rewound};
use osmtide_model::{Error, ObjectList, Result};

use super::FetchedDiff;

/// The bytes of a diff as published.
#[derive(Clone, Debug)]
pub struct Overflow(Arc<File>);

impl Overflow {
    pub(super) fn save(bytes: &[u8], folder: &Path) -> Result<Self> {
        let saved = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(bytes).map(|()| file));
        saved.map(|file| Self(Arc::new(file))).map_err(|error| Error::io("write a temporary file in", folder, error))
    }
}

impl FetchedDiff {
    /// All of its records, in the file's order.
    pub fn lists(&self) -> Result<Box<dyn Iterator<Item = Result<Arc<ObjectList>>> + '_>> {
        let Some(Overflow(file)) = &self.overflow else {
            return Ok(Box::new(self.diff.lists().iter().cloned().map(Ok)));
        };
        let lists = published_lists(BufReader::new(rewound(file)?))?;
        Ok(Box::new(lists.map(|list| list.map(Arc::new))))
    }
}

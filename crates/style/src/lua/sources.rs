//! The files that a style is made of, so that a change to any is noticed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{self, Path};

/// The digests of the files that a style has read.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// Those read while it was loaded. Their names do not count, so the style can be moved.
    at_start: BTreeSet<String>,
    is_closed: bool,
    /// Those that a callback read, by their paths from the style's folder.
    pub later: BTreeMap<String, String>,
}

impl Sources {
    /// One digest of all that it read while it was loaded.
    pub fn digest(&self) -> String {
        blake3::hash(String::from_iter(self.at_start.iter().map(String::as_str)).as_bytes()).to_string()
    }

    /// The digest of a file, if it is an ordinary one and can be read.
    pub(crate) fn digest_of(path: &Path) -> Option<String> {
        fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        Some(blake3::Hasher::new().update_reader(fs::File::open(path).ok()?).ok()?.finalize().to_string())
    }

    pub(super) fn note(&mut self, path: &Path, folder: &Path) {
        if !self.is_closed {
            self.at_start.extend(Self::digest_of(path));
        } else if let Ok(path) = path::absolute(path) {
            let name = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned();
            if !self.later.contains_key(&name) {
                self.later.extend(Self::digest_of(&path).map(|digest| (name, digest)));
            }
        }
    }

    /// Says that the style is loaded.
    pub(super) fn close(&mut self) {
        self.is_closed = true;
    }
}

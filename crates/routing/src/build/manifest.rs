//! The manifest: the one file that says what a build is. It follows from a view and the settings alone.

use std::path::Path;

use osmtide_formats::{Digest, StateFile, Stored};
use osmtide_model::{Error, ErrorKind, Result, Sequence, Timestamp};
use osmtide_store::Cursor;
use serde::{Deserialize, Serialize};

use super::artefact::{Artefact, is_table};
use super::totals::Totals;
use crate::partition::Scheme;
use crate::profile::Rules;

pub(crate) const NAME: &str = "manifest.json";
/// Raise it whenever the same data and profile come to give other tables, so that old builds are looked over.
pub(super) const BUILDER: u32 = 2;
/// This builder read a ferry's `duration` only as `MM`, `HH:MM` or `HH:MM:SS`. All else that it built still holds.
pub(super) const CLOCK_ONLY_BUILDER: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub builder: u32,
    pub cursor: Cursor,
    pub sequence: Option<Sequence>,
    pub timestamp: Option<Timestamp>,
    pub profile: Rules,
    pub profile_blake3: Digest,
    pub partitioning: Scheme,
    pub totals: Totals,
    /// Sorted by id.
    pub partitions: Vec<Artefact>,
}

impl Stored for Manifest {
    const FORMAT: u32 = 1;
    const WHAT: &str = "a routing manifest";
    const REMEDY: &str = "if this folder is a routing build, remove that file and build again";
}

impl Manifest {
    /// The manifest of the build in `folder`, if there is one.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(NAME);
        match StateFile::<Self>::read(&path)? {
            Some(manifest) if !manifest.is_sound() => {
                let message = format!("{} is not {}: its partitions contradict themselves", path.display(), Self::WHAT);
                Err(Error::new(ErrorKind::Damage, message).with_hint(Self::REMEDY))
            }
            manifest => Ok(manifest),
        }
    }

    fn is_sound(&self) -> bool {
        let is_sound = |artefact: &Artefact| artefact.summary.is_sound() && artefact.paths().all(is_table);
        self.partitions.is_sorted_by(|a, b| a.id < b.id) && self.partitions.iter().all(is_sound)
    }

    pub fn artefact(&self, id: &str) -> Option<&Artefact> {
        self.partitions.binary_search_by(|artefact| artefact.id.as_str().cmp(id)).ok().map(|at| &self.partitions[at])
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.partitions.iter().flat_map(Artefact::paths)
    }
}

//! The manifest: the one file that says what a build is. It follows from a view and the settings alone.

use std::path::Path;

use osmtide_formats::{Digest, StateFile, Stored};
use osmtide_model::{Error, ErrorKind, Result, Sequence, Timestamp};
use osmtide_store::{Cursor, Revision};
use serde::{Deserialize, Serialize};

use super::artefact::{Artefact, are_sound};
use super::shards::{Branches, are_sound_branches};
use super::totals::Totals;
use crate::Profile;
use crate::partition::Scheme;
use crate::profile::Rules;

pub(crate) const NAME: &str = "manifest.json";
/// Raise it whenever the same data and profile come to give other tables, so that old builds are made anew.
pub(super) const BUILDER: u32 = 3;
/// Earlier builders wrote no turns.
pub(super) const FIRST_BUILDER_OF_TURNS: u32 = 3;
/// How the hashes of the built-in profiles began before a manifest said that its profile is one.
const FIRST_BUILT_IN_PROFILES: [&str; 5] =
    ["57940645c98f7cd6", "b4166cca30c217bb", "78935e73ac1674f5", "2f7be9e0b0b7f7c4", "aad5a4bcbe7e7503"];

/// How a build lists its partitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ManifestForm {
    /// All in `manifest.json`, which each build reads and writes whole.
    #[default]
    Single,
    /// In a tree of small files, of which a build touches only those above the partitions that changed.
    Sharded,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub builder: u32,
    pub cursor: Cursor,
    pub sequence: Option<Sequence>,
    pub timestamp: Option<Timestamp>,
    pub profile: Rules,
    pub profile_blake3: Digest,
    #[serde(default)]
    pub profile_is_built_in: bool,
    pub partitioning: Scheme,
    pub totals: Totals,
    /// The revision at which the totals' nodes and largest component were counted, if that is an earlier one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub components_revision: Option<Revision>,
    /// Sorted by id. A manifest has either this or `shards`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partitions: Option<Vec<Artefact>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shards: Option<Branches>,
}

impl Stored for Manifest {
    const FORMAT: u32 = 2;
    const WHAT: &str = "a routing manifest";
    const REMEDY: &str = "if this folder is a routing build, remove that file and build again";

    fn format(&self) -> u32 {
        match self.form() {
            ManifestForm::Single => 1,
            ManifestForm::Sharded => 2,
        }
    }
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
        match (&self.partitions, &self.shards) {
            (Some(partitions), None) => are_sound(partitions),
            (None, Some(shards)) => are_sound_branches(shards),
            _ => false,
        }
    }

    pub fn form(&self) -> ManifestForm {
        if self.shards.is_some() { ManifestForm::Sharded } else { ManifestForm::Single }
    }

    pub fn has_built_in_profile(&self) -> bool {
        let hash = self.profile_blake3.to_string();
        self.profile_is_built_in || FIRST_BUILT_IN_PROFILES.iter().any(|start| hash.starts_with(start))
    }

    /// The profile to carry it on with: a built-in one as it is today, and any other as it was.
    pub fn profile(&self) -> Result<Profile> {
        match self.has_built_in_profile() {
            true => Profile::load(Path::new(&self.profile.name), Path::new("")),
            false => Profile::new(self.profile.clone(), false),
        }
    }
}

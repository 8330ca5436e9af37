//! The folder of a follower that is not osmtide's own.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{RealDisk, Stored};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Result;

/// A follower's folder, which is locked for as long as this lives, with a state of type `S` in `state.json`.
///
/// Saving the state is the one step that commits, so keep the [`Cursor`](crate::Cursor) in it. Write larger output
/// first, under names that the state then gives. After a crash or a power cut, the state is the old or the new one,
/// and all that was written before it is whole.
///
/// ```
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path().join("census");
/// let folder = osmtide::OutputFolder::<Vec<String>>::open(&path)?;
/// assert_eq!(folder.load()?, None);
/// folder.write("1.csv", b"cafe,1\n")?;
/// folder.save(&vec!["1.csv".to_owned()])?;
/// assert_eq!(folder.load()?.unwrap(), ["1.csv"]);
/// # Ok::<(), osmtide::Error>(())
/// ```
#[derive(Debug)]
pub struct OutputFolder<S> {
    files: osmtide_formats::OutputFolder<SavedState>,
    holds: std::marker::PhantomData<fn() -> S>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedState {
    state: serde_json::Value,
}

impl Stored for SavedState {
    const FORMAT: u32 = 1;
    const WHAT: &str = "a follower's state";
    const REMEDY: &str = "remove it, and the follower will rebuild";
}

impl<S: Serialize + DeserializeOwned> OutputFolder<S> {
    /// Locks the folder, which is created if need be. A second follower gets [`Locked`](crate::ErrorKind::Locked).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let files = osmtide_formats::OutputFolder::open(Arc::new(RealDisk), path.as_ref(), "state.json")?;
        files.remove_drafts("")?;
        Ok(Self { files, holds: std::marker::PhantomData })
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        self.files.path()
    }

    /// The saved state, if there is one.
    pub fn load(&self) -> Result<Option<S>> {
        let state = self.files.load()?.map(|saved| serde_json::from_value(saved.state)).transpose();
        state.map_err(|error| {
            let message = format_args!("{} has another follower's state: {error}", self.path().display());
            crate::Error::input(message).with_hint("give each follower a folder of its own").with_source(error)
        })
    }

    /// Replaces the state, durably.
    pub fn save(&self, state: &S) -> Result<()> {
        self.files.save(&SavedState { state: serde_json::to_value(state).map_err(std::io::Error::from)? })
    }

    /// Writes a file into the folder, durably. It has the old bytes or the new, and never a part.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let mut draft = self.files.draft(name)?;
        draft.write_all(bytes)?;
        draft.publish()
    }

    /// Removes a file that the saved state no longer names, if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.files.remove(name)
    }
}

//! What osmtide stores and reads back later: the check of a format's version, and the file that holds a state.

use std::fmt::Display;
use std::fs;
use std::io;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_model::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::disk::{folder_of, if_present};
use crate::{Disk, Draft};

/// Refuses `what`, which says that it has the format `found`, unless that is one from 1 to `newest`.
///
/// Call it before reading anything else, since a newer format may differ in any way.
pub fn check_format(what: impl Display, found: impl Into<i128>, newest: impl Into<i128>) -> Result<()> {
    let found = found.into();
    let newest = newest.into();
    if (1..=newest).contains(&found) {
        return Ok(());
    }
    let error = Error::input(format_args!("{what} has format {found}, and this osmtide reads up to {newest}"));
    Err(error.with_hint(if found > newest { "upgrade osmtide" } else { "formats count from 1" }))
}

/// What a [`StateFile`] holds: a JSON object. The file adds the field `format`, so the type has none.
pub trait Stored: Serialize + DeserializeOwned {
    /// The format that is written. The type must read all earlier ones too.
    const FORMAT: u32;
    /// What the file is, for the message "FILE is not …".
    const WHAT: &str;
    /// The hint for a file that cannot be read.
    const REMEDY: &str;
    /// The kind of that error.
    const UNREADABLE: ErrorKind = ErrorKind::Damage;

    /// The format of this state, for a type that still writes an earlier one where that will do.
    fn format(&self) -> u32 {
        Self::FORMAT
    }
}

/// One line of JSON with a format version, which is replaced in one durable step. A follower's cursor belongs in it.
#[derive(Debug)]
pub struct StateFile<S> {
    path: PathBuf,
    disk: Arc<dyn Disk>,
    holds: PhantomData<fn() -> S>,
}

#[derive(Serialize)]
struct Versioned<'a, S> {
    format: u32,
    #[serde(flatten)]
    state: &'a S,
}

#[derive(Deserialize)]
struct FormatField {
    format: u64,
}

impl<S: Stored> StateFile<S> {
    /// The file at `path`, which need not exist. Only one process may write it at a time.
    pub fn new(disk: Arc<dyn Disk>, path: PathBuf) -> Self {
        Self { path, disk, holds: PhantomData }
    }

    /// The state at `path`, if there is one. Reading takes no lock.
    pub fn read(path: &Path) -> Result<Option<S>> {
        let Some(bytes) = if_present(fs::read(path), "read", path)? else { return Ok(None) };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let unreadable = |error| {
            let message = format_args!("{} is not {}: {error}", path.display(), S::WHAT);
            Error::new(S::UNREADABLE, message).with_hint(S::REMEDY)
        };
        let FormatField { format } = serde_json::from_slice(bytes).map_err(unreadable)?;
        check_format(path.display(), format, S::FORMAT)?;
        serde_json::from_slice(bytes).map(Some).map_err(unreadable)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The saved state, if there is one.
    pub fn load(&self) -> Result<Option<S>> {
        Self::read(&self.path)
    }

    /// Replaces the state.
    pub fn save(&self, state: &S) -> Result<()> {
        let mut line = serde_json::to_vec(&Versioned { format: state.format(), state }).map_err(io::Error::from)?;
        line.push(b'\n');
        Draft::save(Arc::clone(&self.disk), &self.path, &line)
    }

    /// Removes what a process left that was killed while it saved.
    pub fn remove_leftovers(&self) -> Result<()> {
        if folder_of(&self.path).exists() { Draft::remove_leftovers(&self.path) } else { Ok(()) }
    }
}

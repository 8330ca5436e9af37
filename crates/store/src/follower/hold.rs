//! Holds: the followers' places in the feed, which every update respects.
//!
//! Each is a small file in a folder beside the store. So a follower takes one without the writer's lock, and without
//! changing the store. A hold only keeps the feed; the cursor that counts is the one saved with the follower's output.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use osmtide_formats::{Draft, RealDisk};
use osmtide_model::{Error, Result};
use osmtide_replication::beside;
use serde::{Deserialize, Serialize};

use crate::{Cursor, RebuildReason, Revision, Standing, Store};

const FORMAT: u32 = 1;
const ENDING: &str = "json";

/// The holds that could not be saved, so that each is reported once.
static UNSAVED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// A follower as the store knows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    /// What people call it.
    pub name: String,
    /// What it writes, in words that stay the same from run to run. One output has one hold, whoever runs it.
    pub output: String,
}

impl Holder {
    /// A follower whose output is a folder or a file, which need not exist yet.
    pub fn of_folder(name: &str, path: &Path) -> Self {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let resolved = absolute.ancestors().find_map(|ancestor| {
            let rest = absolute.strip_prefix(ancestor).ok()?;
            Some(PathBuf::from_iter(ancestor.canonicalize().ok()?.components().chain(rest.components())))
        });
        Self { name: name.to_owned(), output: resolved.unwrap_or(absolute).display().to_string() }
    }
}

/// A follower's place in the feed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hold {
    /// Whose it is.
    #[serde(flatten)]
    pub holder: Holder,
    /// The revision that the follower has reached.
    pub revision: Revision,
    /// The revisions that it lacks, unless it is lost.
    pub behind: Option<u64>,
    /// Why it cannot go on from there, if so. Then the hold keeps nothing.
    pub lost: Option<RebuildReason>,
}

/// A hold's file. Later formats keep these fields.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedHold {
    format: u32,
    #[serde(flatten)]
    holder: Holder,
    pub cursor: Cursor,
}

impl Store {
    /// Makes updates keep the feed from `cursor` on, up to the store's follower limit.
    ///
    /// Where that cannot be saved, as without write access, it warns once and the follower runs without a hold.
    pub fn hold(&self, holder: &Holder, cursor: Cursor) {
        let name = &blake3::hash(holder.output.as_bytes()).to_hex()[..16];
        let path = folder_of(self.path()).join(name).with_extension(ENDING);
        let Err(error) = save(&path, &SavedHold { format: FORMAT, holder: holder.clone(), cursor }) else { return };
        if UNSAVED.lock().unwrap_or_else(PoisonError::into_inner).insert(path) {
            let name = &holder.name;
            tracing::warn!("{name} runs without a hold, so updates keep the feed only for the retention: {error}");
        }
    }

    /// The followers that the store knows, by name.
    pub fn holds(&self) -> Result<Vec<Hold>> {
        let mut holds = Vec::new();
        for (_, SavedHold { holder, cursor, .. }) in read_all(self.path())? {
            let (behind, lost) = match self.standing(Some(cursor))? {
                Standing::Current => (Some(0), None),
                Standing::Behind(revisions) => (Some(revisions), None),
                Standing::Lost(reason) => (None, Some(reason)),
            };
            holds.push(Hold { holder, revision: cursor.revision(), behind, lost });
        }
        Ok(holds)
    }

    /// Forgets the follower with this name or output, and gives it. Its next run would take a hold again.
    pub fn drop_hold(&self, wanted: &str) -> Result<Holder> {
        let as_folder = Holder::of_folder("", Path::new(wanted)).output;
        let (named, others): (Vec<_>, Vec<_>) =
            read_all(self.path())?.into_iter().partition(|(_, saved)| saved.holder.name == wanted);
        let names = Vec::from_iter(others.iter().map(|(_, saved)| saved.holder.name.clone()));
        let writes_there = |(_, saved): &(PathBuf, SavedHold)| [wanted, &as_folder].contains(&&*saved.holder.output);
        let found = if named.is_empty() { others.into_iter().filter(writes_there).collect() } else { named };
        match &found[..] {
            [(path, saved)] => {
                fs::remove_file(path).map_err(|error| Error::io("remove", path, error))?;
                Ok(saved.holder.clone())
            }
            [] => {
                let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
                Err(Error::usage(format_args!("{} has no follower {wanted:?}", self.path().display()))
                    .with_hint(format_args!("it has {known}")))
            }
            several => {
                let outputs = Vec::from_iter(several.iter().map(|(_, saved)| &*saved.holder.output)).join(", ");
                Err(Error::usage(format_args!("{} followers are named {wanted:?}", several.len()))
                    .with_hint(format_args!("name one by its output: {outputs}")))
            }
        }
    }
}

/// The holds of the store at `store` with their files, by name.
pub(crate) fn read_all(store: &Path) -> Result<Vec<(PathBuf, SavedHold)>> {
    let folder = folder_of(store);
    let entries = match fs::read_dir(&folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(|error| Error::io("list", &folder, error))?,
    };
    let mut holds = Vec::new();
    for entry in entries {
        let path = entry.map_err(|error| Error::io("list", &folder, error))?.path();
        if path.extension().is_some_and(|ending| ending == ENDING)
            && let Some(saved) = read(&path)?
        {
            holds.push((path, saved));
        }
    }
    holds.sort_by_key(|(_, saved)| (saved.holder.name.clone(), saved.holder.output.clone()));
    Ok(holds)
}

fn read(path: &Path) -> Result<Option<SavedHold>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(|error| Error::io("read", path, error))?,
    };
    serde_json::from_slice(&bytes).map(Some).map_err(|error| {
        Error::input(format_args!("{} is not a follower's hold: {error}", path.display()))
            .with_hint("remove it; its follower takes a new one when it runs")
    })
}

fn save(path: &Path, hold: &SavedHold) -> Result<()> {
    if read(path).is_ok_and(|saved| saved.as_ref() == Some(hold)) {
        return Ok(());
    }
    if let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) {
        make_like_its_parent(folder).map_err(|error| Error::io("create the folder", folder, error))?;
    }
    Draft::remove_leftovers(path)?;
    let text = serde_json::to_string(hold).expect("a hold is plain data") + "\n";
    Draft::save(Arc::new(RealDisk), path, text.as_bytes())
}

/// Whoever may write beside the store may take a hold, whichever user takes the first.
fn make_like_its_parent(folder: &Path) -> io::Result<()> {
    let parent = folder.with_file_name(".").metadata()?;
    fs::create_dir_all(folder)?;
    // Only root may give a folder away, but any member may set its group.
    let _ = chown(folder, None, Some(parent.gid()));
    let _ = chown(folder, Some(parent.uid()), None);
    let _ = fs::set_permissions(folder, parent.permissions());
    Ok(())
}

fn folder_of(store: &Path) -> PathBuf {
    beside(&store.canonicalize().unwrap_or_else(|_| store.to_owned()), "holds")
}

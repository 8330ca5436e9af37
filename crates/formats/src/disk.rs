//! The file operations that durability rests on, and files that appear whole or not at all.

use std::ffi::OsString;
use std::fmt::Debug;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use osmtide_model::{Error, ErrorKind, Result};
use tempfile::TempPath;

const DRAFT_SUFFIX: &str = ".tmp";
const DRAFT_RANDOM_LENGTH: usize = 8;
/// A draft is synced on the side whenever it has grown by this much, so that the last sync has little left to do.
const SYNCED_EARLY: usize = 16 << 20;

/// Every operation whose order matters after a crash. Tests replace them to fail or to record.
///
/// The provided methods are the real thing. `path` says which file an operation is on.
pub trait Disk: Debug + Send + Sync {
    /// Appends to a file.
    fn write(&self, mut file: &File, _path: &Path, bytes: &[u8]) -> io::Result<()> {
        file.write_all(bytes)
    }

    /// Cuts a file to `length`.
    fn truncate(&self, file: &File, _path: &Path, length: u64) -> io::Result<()> {
        file.set_len(length)
    }

    /// Makes a file's content durable.
    fn sync(&self, file: &File, _path: &Path) -> io::Result<()> {
        file.sync_all()
    }

    /// Replaces `to` in one step.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    /// Makes the names in the folder of `path` durable.
    fn sync_folder_of(&self, path: &Path) -> io::Result<()> {
        File::open(folder_of(path))?.sync_all()
    }
}

/// The file system itself.
#[derive(Clone, Copy, Debug)]
pub struct RealDisk;

impl Disk for RealDisk {}

/// A file being written under a hidden name beside its target. Dropping it removes it.
#[derive(Debug)]
pub struct Draft {
    disk: Arc<dyn Disk>,
    file: Arc<File>,
    path: TempPath,
    target: PathBuf,
    synced: bool,
    early_sync: Option<JoinHandle<io::Result<()>>>,
    /// The bytes that were written since that began.
    unsynced: usize,
}

impl Draft {
    /// Starts a file that will become `target`, or the file that `target` links to.
    /// It gets the permissions of the file that it will replace and, if this process may, the owner.
    pub fn create(disk: Arc<dyn Disk>, target: &Path) -> Result<Self> {
        let target = fs::canonicalize(target).unwrap_or_else(|_| target.to_owned());
        let failed = |error| Error::io("write", &target, error);
        let replaced = fs::metadata(&target).ok();
        let (file, path) = tempfile::Builder::new()
            .prefix(&draft_prefix(&target))
            .rand_bytes(DRAFT_RANDOM_LENGTH)
            .suffix(DRAFT_SUFFIX)
            .permissions(Permissions::from_mode(if replaced.is_some() { 0o600 } else { 0o666 }))
            .tempfile_in(folder_of(&target))
            .map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => failed(io::Error::other("its folder does not exist")),
                kind => failed(kind.into()),
            })?
            .into_parts();
        if let Some(replaced) = replaced {
            // Only root may give a file away, but any member may keep its group.
            let _ = fchown(&file, None, Some(replaced.gid()));
            let _ = fchown(&file, Some(replaced.uid()), None);
            file.set_permissions(replaced.permissions()).map_err(failed)?;
        }
        Ok(Self { disk, file: Arc::new(file), path, target, synced: false, early_sync: None, unsynced: 0 })
    }

    /// Replaces `target` with `bytes`, durably and in one step.
    pub fn save(disk: Arc<dyn Disk>, target: &Path, bytes: &[u8]) -> Result<()> {
        let mut draft = Self::create(disk, target)?;
        draft.write_all(bytes)?;
        draft.publish()
    }

    /// Removes the drafts of `target` that killed processes left. The caller must hold the target's lock.
    pub fn remove_leftovers(target: &Path) -> Result<()> {
        let folder = folder_of(target);
        let prefix = draft_prefix(target);
        for entry in fs::read_dir(folder).map_err(|error| Error::io("list", folder, error))?.flatten() {
            let name = entry.file_name();
            let rest = name.as_encoded_bytes().strip_prefix(prefix.as_encoded_bytes());
            let random = rest.and_then(|rest| rest.strip_suffix(DRAFT_SUFFIX.as_bytes())).unwrap_or_default();
            if is_random_part(random) {
                fs::remove_file(entry.path()).map_err(|error| Error::io("remove", &entry.path(), error))?;
            }
        }
        Ok(())
    }

    /// The hidden name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The open file, to read back what was written.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Has the disk take what the file holds so far, without waiting for it. [`Self::sync`] is still needed.
    pub fn start_sync(&mut self) -> Result<()> {
        self.await_early_sync()?;
        let file = Arc::clone(&self.file);
        self.early_sync = Some(thread::Builder::new().spawn(move || file.sync_data())?);
        self.unsynced = 0;
        Ok(())
    }

    /// The system reports a failure only once, so a later sync would not tell of it.
    fn await_early_sync(&mut self) -> Result<()> {
        let synced = self.early_sync.take().map_or(Ok(()), |thread| thread.join().expect("a sync does not panic"));
        synced.map_err(|error| Error::io("sync", &self.target, error))
    }

    /// Makes what was written durable, still under the hidden name.
    pub fn sync(&mut self) -> Result<()> {
        self.await_early_sync()?;
        if !self.synced {
            self.disk.sync(&self.file, &self.path).map_err(|error| Error::io("sync", &self.target, error))?;
            self.synced = true;
        }
        Ok(())
    }

    /// Syncs the file, renames it to its target and syncs the folder.
    pub fn publish(self) -> Result<()> {
        let disk = Arc::clone(&self.disk);
        let target = self.target.clone();
        self.place()?;
        disk.sync_folder_of(&target).map_err(|error| Error::io("sync the folder of", &target, error))
    }

    /// Syncs the file and renames it, for a caller who syncs the folder once after many files.
    pub fn place(mut self) -> Result<()> {
        self.sync()?;
        self.disk.rename(&self.path, &self.target).map_err(|error| Error::io("replace", &self.target, error))?;
        self.path.disable_cleanup(true);
        Ok(())
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.synced = false;
        let written = self.disk.write(&self.file, &self.path, bytes);
        written.map_err(|error| io::Error::other(Error::io("write", &self.target, error)))?;
        self.unsynced += bytes.len();
        if self.unsynced >= SYNCED_EARLY && self.early_sync.as_ref().is_none_or(JoinHandle::is_finished) {
            self.start_sync().map_err(io::Error::other)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Creates the folder and those above it, durably.
pub fn make_folder(disk: &dyn Disk, path: &Path) -> Result<()> {
    let missing = Vec::from_iter(path.ancestors().take_while(|path| !path.as_os_str().is_empty() && !path.is_dir()));
    let made = missing
        .into_iter()
        .rev()
        .try_for_each(|path| fs::create_dir_all(path).and_then(|()| disk.sync_folder_of(path)));
    made.map_err(|error| Error::io("create the folder", path, error))
}

/// The bytes that an ordinary user may still write on the file system of `path`.
pub fn free_bytes(path: &Path) -> Result<u64> {
    let disk = rustix::fs::statvfs(path).map_err(|error| Error::io("measure the disk of", path, error.into()))?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Refuses work that needs more of a folder's disk than is free.
pub fn require_free_disk(folder: &Path, needed: u64) -> Result<()> {
    let free = free_bytes(folder)?;
    if free >= needed {
        return Ok(());
    }
    let message =
        format!("it needs {} MB of free disk, and there are {}", needed.div_ceil(1_000_000), free / 1_000_000);
    Err(Error::new(ErrorKind::Io, message).with_hint("make room, and run this again"))
}

/// Refuses an output that exists.
pub fn refuse_existing(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(Error::usage(format_args!("{} exists", path.display()))
            .with_hints("allow it to be overwritten, or choose another name", "give -O or --overwrite to replace it"));
    }
    Ok(())
}

/// The outcome of an attempt to `verb` a file that may be absent.
pub fn if_present<T>(result: io::Result<T>, verb: &str, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(|error| Error::io(verb, path, error)),
    }
}

/// Whether this is the name of some file's draft.
pub(crate) fn is_draft(name: &str) -> bool {
    let parts = name.strip_prefix('.').and_then(|name| name.strip_suffix(DRAFT_SUFFIX)?.rsplit_once('.'));
    parts.is_some_and(|(_, random)| is_random_part(random.as_bytes()))
}

fn is_random_part(part: &[u8]) -> bool {
    part.len() == DRAFT_RANDOM_LENGTH && part.iter().all(u8::is_ascii_alphanumeric)
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn draft_prefix(target: &Path) -> OsString {
    OsString::from_iter([".".as_ref(), target.file_name().unwrap_or_default(), ".".as_ref()])
}

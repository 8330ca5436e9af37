//! Connecting to a store with whatever access this process has.
//!
//! SQLite keeps a `-wal` and a `-shm` file beside a database that is in use, and the first to connect creates them as
//! its own. A **guest**, who is not the store's owner or cannot write there, must not: the owner could not write them.
//! So a guest joins those files where they exist. Where they do not, nobody is writing, and it reads the store as
//! `immutable`. A writer creates them before it changes a byte, so a look after each statement shows whether one has
//! begun. Then the statement's result is thrown away, and the guest connects again.

use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_model::{Error, ErrorKind, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags};
use rustix::fs::{Access, AtFlags, CWD, accessat};
use rustix::process::geteuid;

use super::fault::{explain, not_a_store};

/// Waits are for another process's recovery or last checkpoint. Writers are kept apart by the replica's lock.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// How often, and how far apart, something is tried again while another process is opening or closing the store.
pub(super) const ATTEMPTS: u32 = 100;
pub(super) const PAUSE: Duration = Duration::from_millis(10);

/// A store's file, and those that SQLite keeps beside it.
#[derive(Debug)]
pub(crate) struct Files {
    /// As the user named it.
    pub path: PathBuf,
    /// Absolute and past any link, so that SQLite cannot take it for `:memory:` or an address.
    file: PathBuf,
    pub log: PathBuf,
    log_index: PathBuf,
}

impl Files {
    /// The files of `file`, which messages call `path`.
    pub fn of(file: &Path, path: &Path) -> Result<Self> {
        let file = file.canonicalize().map_err(|error| Error::io("open", path, error))?;
        if !file.is_file() {
            return Err(not_a_store(path));
        }
        let with_ending = |ending: &str| {
            let mut name = file.clone().into_os_string();
            name.push(ending);
            PathBuf::from(name)
        };
        Ok(Self { path: path.to_owned(), log: with_ending("-wal"), log_index: with_ending("-shm"), file })
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    pub fn can_write_folder(&self) -> bool {
        can_write(self.folder())
    }

    fn metadata(&self) -> Result<Metadata> {
        self.file.metadata().map_err(|error| Error::io("open", &self.path, error))
    }

    /// Whether no connection can be writing, and no log holds part of the data.
    fn are_at_rest(&self) -> bool {
        !self.log_index.exists() && self.log.metadata().map_or(true, |log| log.len() == 0)
    }

    fn has_log_of_this_user(&self) -> bool {
        self.log.metadata().is_ok_and(|log| log.uid() == geteuid().as_raw())
    }
}

/// What changes when a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct FileStamp {
    file: (u64, u64),
    length: u64,
    modified: (i64, i64),
}

impl From<Metadata> for FileStamp {
    fn from(file: Metadata) -> Self {
        Self { file: (file.dev(), file.ino()), length: file.len(), modified: (file.mtime(), file.mtime_nsec()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    /// SQLite's own way.
    Ordinary,
    /// Through the log and index that another process made, without writing to them.
    Joined,
    /// As `immutable`, for as long as no writer begins.
    AtRest,
}

/// A connection, and how far its results can be trusted.
#[derive(Debug)]
pub(super) struct Link {
    pub connection: Connection,
    mode: Mode,
    /// The file just before the connection was made.
    stamp: FileStamp,
}

impl Link {
    pub fn to_write(files: &Files) -> Result<Self> {
        let refusal =
            |path: &Path| Error::new(ErrorKind::Io, format_args!("cannot write {}: permission denied", path.display()));
        // SQLite would connect to read, and leave files that the owner cannot write.
        if !can_write(&files.file) {
            return Err(refusal(&files.path).with_hint("run this as the store's owner, on a writable file system"));
        }
        let in_the_way = || [&files.log, &files.log_index].into_iter().find(|path| path.exists() && !can_write(path));
        // One that a guest made by accident is gone in a moment.
        for _ in (0..ATTEMPTS).take_while(|_| in_the_way().is_some()) {
            std::thread::sleep(PAUSE);
        }
        if let Some(path) = in_the_way() {
            return Err(refusal(path)
                .with_hint("another user's program left it; once that has ended, give the file to the store's owner"));
        }
        Self::connect(files, Mode::Ordinary, files.metadata()?.into())
    }

    pub fn to_read(files: &Files) -> Result<Self> {
        let file = files.metadata()?;
        let is_owner = geteuid().is_root() || geteuid().as_raw() == file.uid();
        if is_owner && can_write(&files.file) && files.can_write_folder() {
            return Self::connect(files, Mode::Ordinary, file.into());
        }
        for _ in 1..ATTEMPTS {
            match Self::as_guest(files) {
                Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Locked) => std::thread::sleep(PAUSE),
                link => return link,
            }
        }
        Self::as_guest(files)
    }

    fn as_guest(files: &Files) -> Result<Self> {
        let stamp = files.metadata()?.into();
        if files.are_at_rest() {
            return Self::connect(files, Mode::AtRest, stamp);
        }
        if can_write(&files.file) && can_write(&files.log_index) {
            return Self::connect(files, Mode::Ordinary, stamp);
        }
        // If the last process closes the store just now and takes the log away, SQLite makes one in this user's name.
        let had_log = files.has_log_of_this_user();
        let link = Self::connect(files, Mode::Joined, stamp);
        if !had_log && files.has_log_of_this_user() && !can_write(&files.file) {
            drop(link);
            fs::remove_file(&files.log).map_err(|error| Error::io("remove", &files.log, error))?;
            return Err(Error::new(ErrorKind::Locked, format_args!("{} was being closed", files.path.display())));
        }
        link
    }

    fn connect(files: &Files, mode: Mode, stamp: FileStamp) -> Result<Self> {
        let (flags, query) = match mode {
            Mode::Ordinary => (OpenFlags::SQLITE_OPEN_READ_WRITE, ""),
            Mode::Joined => (OpenFlags::SQLITE_OPEN_READ_ONLY, "?readonly_shm=1"),
            Mode::AtRest => (OpenFlags::SQLITE_OPEN_READ_ONLY, "?immutable=1"),
        };
        let address = format!("file:{}{query}", percent_encode(files.file.as_os_str().as_bytes(), NON_ALPHANUMERIC));
        let open = || {
            let flags = flags | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(address, flags)?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            connection.set_prepared_statement_cache_capacity(96);
            // On macOS a plain sync does not reach the disk. Readers need this too, since the last to close checkpoints.
            connection.pragma_update(None, "fullfsync", true)?;
            if mode == Mode::Joined {
                // The first read takes the lock that keeps the log in place.
                connection.execute_batch("PRAGMA schema_version")?;
            }
            Ok(connection)
        };
        let connection = open().map_err(|error| explain(&files.path, &error))?;
        Ok(Self { connection, mode, stamp })
    }

    /// Whether a statement that has just ended like this may have met a writer, and must be run on a new link.
    pub fn was_disturbed(&self, files: &Files, error: Option<&rusqlite::Error>) -> bool {
        match self.mode {
            Mode::Ordinary => false,
            // A writer that has reset the index of the log is about to build it again.
            Mode::Joined => error.and_then(rusqlite::Error::sqlite_error_code) == Some(ErrorCode::ReadOnly),
            // In this order: a writer that has already taken its files away has left its mark on the store.
            Mode::AtRest => !files.are_at_rest() || files.metadata().ok().map(FileStamp::from) != Some(self.stamp),
        }
    }

    pub fn is_to_same_file(&self, other: &Self) -> bool {
        self.stamp.file == other.stamp.file
    }
}

/// It is also false on a file system that is mounted read-only.
fn can_write(path: &Path) -> bool {
    accessat(CWD, path, Access::WRITE_OK, AtFlags::EACCESS).is_ok()
}

//! The SQLite file: its schema, its format version, and what its errors mean.
//!
//! Nothing else in a process may open and close a store's file, because POSIX would then drop SQLite's locks on it.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_model::{Error, ErrorKind, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row};

use crate::page::Table;

const FORMAT: i32 = 1;
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"tide");
/// Waits are for another process's recovery or last checkpoint. Writers are kept apart by the replica's lock.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

const SCHEMA: &str = "
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE ledger (entry INTEGER PRIMARY KEY, line TEXT NOT NULL);
    CREATE TABLE revisions (
        revision INTEGER PRIMARY KEY, server TEXT, sequence INTEGER, timestamp TEXT, applied_at TEXT NOT NULL,
        ledger_entry INTEGER NOT NULL, ledger_hash BLOB NOT NULL, feed_end INTEGER NOT NULL,
        checksum INTEGER NOT NULL, current_stream_sequence INTEGER);
    CREATE VIEW position AS
        SELECT revision, server, sequence, timestamp FROM revisions ORDER BY revision DESC LIMIT 1;
    CREATE TABLE feed (number INTEGER PRIMARY KEY, record BLOB NOT NULL);";

/// One connection to a store.
#[derive(Debug)]
pub(crate) struct Database {
    connection: Connection,
    /// The store as the user named it.
    path: PathBuf,
}

impl Database {
    /// Lays out a store in the empty file `draft`. Nothing is logged or synced: a draft that is cut off is discarded.
    pub fn create(draft: &Path, path: &Path) -> Result<Self> {
        let database = Self::connect(draft, path)?;
        database.run(&format!(
            "PRAGMA page_size = 4096; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; {SCHEMA}"
        ))?;
        for table in Table::all() {
            database.run(&format!("CREATE TABLE {} (first INTEGER PRIMARY KEY, page BLOB NOT NULL)", table.name()))?;
        }
        Ok(database)
    }

    /// Ends what [`Self::create`] began. Only now does the file say that it is a store.
    pub fn finish_draft(self) -> Result<()> {
        self.run(&format!(
            "COMMIT; PRAGMA user_version = {FORMAT}; PRAGMA application_id = {APPLICATION_ID};
             PRAGMA journal_mode = WAL"
        ))?;
        self.connection.close().map_err(|(_, error)| explain(&self.path, &error))
    }

    pub fn open_to_read(path: &Path) -> Result<Self> {
        let database = Self::open(path)?;
        database.run("PRAGMA query_only = ON")?;
        Ok(database)
    }

    pub fn open_to_write(path: &Path) -> Result<Self> {
        let database = Self::open(path)?;
        // A backup that `VACUUM INTO` made has lost the mode.
        database.run("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -6144")?;
        Ok(database)
    }

    fn open(path: &Path) -> Result<Self> {
        if !fs::metadata(path).map_err(|error| Error::io("open", path, error))?.is_file() {
            return Err(not_a_store(path));
        }
        let database = Self::connect(path, path)?;
        let pragma = |name| database.connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        match pragma("application_id").and_then(|id| Ok((id, pragma("user_version")?))) {
            Ok((APPLICATION_ID, FORMAT)) => Ok(database),
            Ok((APPLICATION_ID, format)) if format > FORMAT => Err(Error::input(format_args!(
                "{} is a store of format {format}, and this osmtide reads up to {FORMAT}",
                path.display()
            ))
            .with_hint("upgrade osmtide")),
            Ok((APPLICATION_ID, _)) => Err(database.damage("it has no format version")),
            Ok(_) => Err(not_a_store(path)),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) && is_other_file(path) => {
                Err(not_a_store(path))
            }
            Err(error) => Err(explain(path, &error)),
        }
    }

    fn connect(file: &Path, path: &Path) -> Result<Self> {
        // An absolute path cannot be taken for `:memory:` or a `file:` address.
        let file = std::path::absolute(file).map_err(|error| Error::io("open", path, error))?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(file, flags).map_err(|error| explain(path, &error))?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(|error| explain(path, &error))?;
        // On macOS a plain sync does not reach the disk. Readers need this too, since the last to close checkpoints.
        connection.pragma_update(None, "fullfsync", true).map_err(|error| explain(path, &error))?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Self { connection, path: path.to_owned() })
    }

    /// Whether the file says that it is a store, of any format.
    pub fn is_marked_as_store(path: &Path) -> bool {
        let id = || Self::connect(path, path)?.row("PRAGMA application_id", [], |row| row.get(0));
        path.is_file() && id().is_ok_and(|id| id == Some(APPLICATION_ID))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs statements that have no parameters.
    pub fn run(&self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).map_err(|error| explain(&self.path, &error))
    }

    pub fn execute(&self, sql: &str, parameters: impl Params) -> Result<()> {
        let done = self.connection.prepare_cached(sql).and_then(|mut statement| statement.execute(parameters));
        done.map(drop).map_err(|error| explain(&self.path, &error))
    }

    pub fn row<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let row = self.connection.prepare_cached(sql).and_then(|mut statement| statement.query_row(parameters, read));
        row.optional().map_err(|error| explain(&self.path, &error))
    }

    pub fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = || self.connection.prepare_cached(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>();
        rows().map_err(|error| explain(&self.path, &error))
    }

    pub fn in_transaction(&self) -> bool {
        !self.connection.is_autocommit()
    }

    /// Runs reads that see one state of the file, and take its lock once. Keep them short.
    pub fn snapshot<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.in_transaction() {
            return read();
        }
        self.execute("BEGIN", [])?;
        let result = read();
        let ended = self.roll_back();
        result.and_then(|value| ended.map(|()| value))
    }

    /// Ends the transaction, unless a failure already has.
    pub fn roll_back(&self) -> Result<()> {
        if self.in_transaction() { self.execute("ROLLBACK", []) } else { Ok(()) }
    }

    /// Moves the log into the file, unless a reader holds it for over a second.
    pub fn empty_log(&self) -> Result<()> {
        let timeout = BUSY_TIMEOUT.as_millis();
        self.run(&format!(
            "PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = {timeout}"
        ))
    }

    /// The size of the file without its free space.
    pub fn used_bytes(&self) -> Result<u64> {
        let sql = "SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(self.row(sql, [], |row| row.get::<_, i64>(0))?.unwrap_or_default() as u64)
    }

    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        self.row("SELECT value FROM settings WHERE name = ?", [name], |row| row.get(0))
    }

    /// A setting that osmtide wrote, so that one which cannot be read is damage.
    pub fn parsed_setting<T>(&self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let parsed = self.setting(name)?.map(|text| parse(&text));
        parsed.map(|value| value.ok_or_else(|| self.damage(format_args!("its {name} cannot be read")))).transpose()
    }

    pub fn set_setting(&self, name: &str, value: Option<&str>) -> Result<()> {
        match value {
            Some(value) => self.execute("REPLACE INTO settings VALUES (?, ?)", [name, value]),
            None => self.execute("DELETE FROM settings WHERE name = ?", [name]),
        }
    }

    pub fn damage(&self, what: impl Display) -> Error {
        damage(&self.path, what)
    }
}

pub(crate) fn damage(path: &Path, what: impl Display) -> Error {
    Error::new(ErrorKind::Damage, format_args!("{} is damaged: {what}", path.display()))
        .with_hint("restore it from a backup, or import a snapshot again")
}

fn not_a_store(path: &Path) -> Error {
    Error::input(format_args!("{} is not a store", path.display()))
        .with_hint("make one with `osmtide import FILE STORE`")
}

/// Tells text, gzip and PBF from a store whose first bytes are damaged.
fn is_other_file(path: &Path) -> bool {
    let mut start = Vec::new();
    let _unreadable_is_other = File::open(path).and_then(|file| file.take(100).read_to_end(&mut start));
    !start.contains(&0) || start.starts_with(b"\x1f\x8b") || start.windows(9).any(|bytes| bytes == b"OSMHeader")
}

fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    let failed = |kind| Error::new(kind, format_args!("cannot use {}: {error}", path.display()));
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed) => {
            failed(ErrorKind::Locked).with_hint("try again when the other program has finished")
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            failed(ErrorKind::Io).with_hint("even a reader must be able to write in the store's folder")
        }
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => {
            failed(ErrorKind::Io).with_hint("check the free space of its disk")
        }
        Some(ErrorCode::TooBig) => failed(ErrorKind::Limit),
        // The statements are fixed, so a missing table or a value of the wrong type is the file's fault too.
        _ => damage(path, error),
    }
}

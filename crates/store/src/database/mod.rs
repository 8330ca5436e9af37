//! The SQLite file: statements, transactions and settings.
//!
//! Nothing else in a process may open and close a store's file, because POSIX would then drop SQLite's locks on it.

mod access;
mod fault;
mod schema;

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use osmtide_model::{Error, ErrorKind, Result};
use rusqlite::{Connection, OptionalExtension, Params, Row};

use self::access::{ATTEMPTS, BUSY_TIMEOUT, Files, Link, PAUSE};
use self::fault::explain;
pub(crate) use self::fault::replaced;
pub(crate) use self::schema::FORMAT;
use crate::ledger::OpenBlock;

/// How long a commit waits for readers to let go of the log. Those of a view take some milliseconds.
const READERS_WAIT: Duration = Duration::from_millis(200);

/// One connection to a store.
#[derive(Debug)]
pub(crate) struct Database {
    files: Files,
    link: RefCell<Link>,
    /// How often the link has been made anew.
    reconnections: Cell<u32>,
    /// Whether a reader kept the last commit from emptying the log.
    is_log_held: Cell<bool>,
    pub ledger_block: RefCell<OpenBlock>,
}

impl Database {
    pub fn open_to_read(path: &Path) -> Result<Self> {
        let database = Self::connect(Files::of(path, path)?, Link::to_read)?;
        database.format()?;
        database.run("PRAGMA query_only = ON")?;
        Ok(database)
    }

    pub fn open_to_write(path: &Path) -> Result<Self> {
        let database = Self::connect(Files::of(path, path)?, Link::to_write)?;
        database.format()?;
        // A backup that `VACUUM INTO` made has lost the mode.
        database.run("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -6144")?;
        Ok(database)
    }

    fn connect(files: Files, link: fn(&Files) -> Result<Link>) -> Result<Self> {
        let link = RefCell::new(link(&files)?);
        Ok(Self {
            files,
            link,
            reconnections: Cell::new(0),
            is_log_held: Cell::new(false),
            ledger_block: RefCell::default(),
        })
    }

    /// The store as the user named it.
    pub fn path(&self) -> &Path {
        &self.files.path
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    /// Runs statements that have no parameters.
    pub fn run(&self, sql: &str) -> Result<()> {
        self.statement(|connection| connection.execute_batch(sql))
    }

    /// Runs a statement that reads nothing.
    pub fn execute(&self, sql: &str, parameters: impl Params) -> Result<()> {
        let connection = &self.link.borrow().connection;
        let done = connection.prepare_cached(sql).and_then(|mut statement| statement.execute(parameters));
        done.map(drop).map_err(|error| explain(self.path(), &error))
    }

    pub fn row<T>(
        &self,
        sql: &str,
        parameters: impl Params + Clone,
        read: impl Fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.statement(|connection| connection.prepare_cached(sql)?.query_row(parameters.clone(), &read).optional())
    }

    pub fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params + Clone,
        read: impl Fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.statement(|connection| connection.prepare_cached(sql)?.query_map(parameters.clone(), &read)?.collect())
    }

    /// Gives only a result that no writer can have disturbed. Within a snapshot, the whole of that has to start again.
    fn statement<T>(&self, run: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        for attempt in 0..ATTEMPTS {
            let is_in_snapshot = self.in_transaction();
            let outcome = run(&self.link.borrow().connection);
            if !self.link.borrow().was_disturbed(&self.files, outcome.as_ref().err()) {
                return outcome.map_err(|error| explain(self.path(), &error));
            }
            std::thread::sleep(PAUSE * attempt.min(1));
            self.reconnect()?;
            if is_in_snapshot {
                break;
            }
        }
        Err(self.unsettled())
    }

    fn reconnect(&self) -> Result<()> {
        let link = Link::to_read(&self.files)?;
        if !link.is_to_same_file(&self.link.borrow()) {
            return Err(replaced(self.path()));
        }
        self.link.replace(link);
        self.reconnections.update(|count| count.wrapping_add(1));
        Ok(())
    }

    fn unsettled(&self) -> Error {
        let message = format!("{} kept changing while it was read without write access", self.path().display());
        Error::new(ErrorKind::Locked, message).with_hint("try again")
    }

    pub fn in_transaction(&self) -> bool {
        !self.link.borrow().connection.is_autocommit()
    }

    /// Runs reads that see one state of the file, and take its lock once. Keep them short.
    ///
    /// If a writer gets in the way of a guest, a statement fails, and `read` is called again.
    pub fn snapshot<T>(&self, mut read: impl FnMut() -> Result<T>) -> Result<T> {
        if self.in_transaction() {
            return read();
        }
        for attempt in 0..ATTEMPTS {
            let reconnections = self.reconnections.get();
            self.execute("BEGIN", [])?;
            let result = read();
            let ended = self.roll_back();
            if self.reconnections.get() == reconnections {
                return result.and_then(|value| ended.map(|()| value));
            }
            std::thread::sleep(PAUSE * attempt.min(1));
        }
        Err(self.unsettled())
    }

    /// Ends the transaction, unless a failure already has.
    pub fn roll_back(&self) -> Result<()> {
        if self.in_transaction() { self.execute("ROLLBACK", []) } else { Ok(()) }
    }

    /// Moves the log into the file, and tells whether it could. A reader that holds the log is waited for only briefly.
    pub fn empty_log(&self) -> Result<bool> {
        let wait = if self.is_log_held.get() { Duration::ZERO } else { READERS_WAIT };
        self.statement(|connection| {
            connection.busy_timeout(wait)?;
            let is_held = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
            connection.busy_timeout(BUSY_TIMEOUT)?;
            Ok(!is_held?)
        })
    }

    /// SQLite would apply a log that is left to whatever file has the store's name, such as a restored backup.
    pub fn empty_log_after_commit(&self) {
        let log = self.files.log.display();
        match self.empty_log() {
            Ok(true) if self.is_log_held.replace(false) => tracing::info!("the reader has let go, and {log} is empty"),
            Ok(false) if self.log_bytes() > 0 && !self.is_log_held.replace(true) => tracing::warn!(
                "the checkpoint is blocked by a long reader, such as a backup or `verify`: commits are safe, \
                 but {log} grows until that reader ends"
            ),
            Ok(_) => {}
            Err(error) => tracing::warn!("the commit is safe, but its log could not be moved into the store: {error}"),
        }
    }

    /// The bytes of commits that have not been moved into the file yet, and of one that is under way.
    pub fn log_bytes(&self) -> u64 {
        self.files.log.metadata().map_or(0, |log| log.len())
    }

    /// Writes what one transaction sees into the empty file `copy`, without the free space.
    pub fn copy_into(&self, copy: &Path) -> Result<()> {
        let name = copy.to_str().ok_or_else(|| Error::usage("its path is not UTF-8"))?;
        self.statement(|connection| {
            // A guest may have to start again, and SQLite takes only an empty file.
            let _sqlite_tells = File::create(copy);
            connection.execute_batch("PRAGMA query_only = OFF")?;
            connection.execute("VACUUM INTO ?", [name])
        })?;
        Self::open_to_write(copy).map(drop)
    }

    /// Rewrites the file without its free space. The copy that this takes is made beside it.
    pub fn vacuum(&self) -> Result<()> {
        let folder = self.files.folder().to_string_lossy();
        self.statement(|connection| connection.pragma_update(None, "temp_store_directory", &*folder))?;
        self.run("VACUUM")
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
        fault::damage(self.path(), what)
    }
}

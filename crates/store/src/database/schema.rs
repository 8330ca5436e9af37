//! The tables of a store's file, and its format version.

use std::path::Path;

use osmtide_formats::check_format;
use osmtide_model::Result;

use super::Database;
use super::access::{Files, Link};
use super::fault::{explain, not_a_store};
use crate::page::Table;

/// The format that is written. Earlier ones are read as they are.
pub(crate) const FORMAT: i32 = 2;
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"tide");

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

impl Database {
    /// Lays out a store in the empty file `draft`. Nothing is logged or synced: a draft that is cut off is discarded.
    pub fn create(draft: &Path, path: &Path) -> Result<Self> {
        let database = Self::connect(Files::of(draft, path)?, Link::to_write)?;
        database.run(&format!(
            "PRAGMA page_size = 4096; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; {SCHEMA}"
        ))?;
        Table::all().try_for_each(|table| database.create_table(table))?;
        Ok(database)
    }

    pub fn create_table(&self, table: Table) -> Result<()> {
        self.run(&format!("CREATE TABLE {} (first INTEGER PRIMARY KEY, page BLOB NOT NULL)", table.name()))
    }

    /// Ends what [`Self::create`] began. Only now does the file say that it is a store.
    pub fn finish_draft(self) -> Result<()> {
        self.run("COMMIT")?;
        self.mark_as_current()?;
        self.run("PRAGMA journal_mode = WAL")?;
        self.link.into_inner().connection.close().map_err(|(_, error)| explain(&self.files.path, &error))
    }

    pub fn mark_as_current(&self) -> Result<()> {
        self.run(&format!("PRAGMA user_version = {FORMAT}; PRAGMA application_id = {APPLICATION_ID}"))
    }

    /// Whether the file says that it is a store, of any format.
    pub fn is_marked_as_store(path: &Path) -> bool {
        let id = || Self::connect(Files::of(path, path)?, Link::to_read)?.pragma("application_id");
        id().is_ok_and(|id| id == APPLICATION_ID)
    }

    /// The store's format. What is not a store, or is of a newer format, is refused.
    pub fn format(&self) -> Result<i32> {
        if self.pragma("application_id")? != APPLICATION_ID {
            return Err(not_a_store(self.path()));
        }
        match self.pragma("user_version")? {
            ..=0 => Err(self.damage("it has no format version")),
            format => {
                check_format(format_args!("the store {}", self.path().display()), format, FORMAT).map(|()| format)
            }
        }
    }

    fn pragma(&self, name: &str) -> Result<i32> {
        Ok(self.row(&format!("PRAGMA {name}"), [], |row| row.get(0))?.unwrap_or_default())
    }
}

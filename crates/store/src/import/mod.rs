//! Making a store from a file, in bounded memory.

mod fill;
mod objects;
mod source;

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{Disk, Draft, Reader, RealDisk, refuse_existing};
use osmtide_model::{Bounds, ByType, Error, ErrorKind, Progress, Result};
use osmtide_replication::ledger::{Base, BaseReason, Chain, Event};
use osmtide_replication::{Claim, Clock, SystemClock, lock};
use serde::Serialize;

pub(crate) use self::fill::NewIndexes;
use self::source::Source;
use crate::budget::Budget;
use crate::database::Database;
use crate::derive::{References, SORT_MEMORY, Scratch, derive};
use crate::page::Pages;
use crate::view::BOUNDS_SETTING;
use crate::write::Writer;
use crate::{Retention, Revision, RevisionInfo, StoreId, ledger};

/// The choices for an import.
#[derive(Clone, Debug)]
pub struct ImportOptions {
    /// The file's format, like `osm.gz`, where its name does not tell.
    pub format: Option<String>,
    /// Whether the store may replace a file.
    pub overwrite: bool,
    /// How long the feed will keep a revision.
    pub retention: Retention,
    /// The bytes that each sort holds in memory.
    pub sort_memory: usize,
    /// Told how far the work has come.
    pub progress: Progress,
    /// The durable file operations that publish the store.
    pub disk: Arc<dyn Disk>,
    /// The time for the ledger's entry.
    pub clock: Arc<dyn Clock>,
}

impl Default for ImportOptions {
    fn default() -> Self {
        Self {
            format: None,
            overwrite: false,
            retention: Retention::default(),
            sort_memory: SORT_MEMORY,
            progress: Progress::default(),
            disk: Arc::new(RealDisk),
            clock: Arc::new(SystemClock),
        }
    }
}

/// A new store.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// The position in the file's header.
    #[serde(flatten)]
    pub claim: Claim,
    /// The objects.
    #[serde(flatten)]
    pub counts: ByType,
    /// The size of the store.
    pub bytes: u64,
}

/// Makes a store from a snapshot, where `-` is standard input. It appears whole or not at all.
pub fn import(file: &Path, store: &Path, options: &ImportOptions) -> Result<Imported> {
    let target = fs::canonicalize(store).unwrap_or_else(|_| store.to_owned());
    if fs::canonicalize(file).is_ok_and(|file| file == target) {
        return Err(Error::usage(format_args!("{} cannot be both the file and the store", file.display())));
    }
    if !options.overwrite {
        refuse_existing(store)?;
    }
    let source = Source::open(file, options.format.as_deref(), &target, &options.progress)?;
    // Nearly all files are sorted, and those that are not mostly show it early.
    match import_sorted(&source, source.read()?, store, &target, options) {
        Err(error) if error.kind() == ErrorKind::Input && source.needs_sorting() => {
            import_sorted(&source, source.read_sorted()?, store, &target, options)
        }
        imported => imported,
    }
}

/// `target` is where `store` leads.
fn import_sorted(
    source: &Source,
    reader: Reader,
    store: &Path,
    target: &Path,
    options: &ImportOptions,
) -> Result<Imported> {
    let (claim, bounds) = (Claim::from(reader.header()), reader.header().bounds.map(Bounds::from));
    let _lock = lock(target)?;
    if !options.overwrite {
        refuse_existing(store)?;
    }
    Draft::remove_leftovers(target)?;
    let draft = Draft::create(Arc::clone(&options.disk), target)?;
    let pages = Pages::new(Database::create(draft.path(), store)?, None, Budget::default());

    let scratch = Scratch { folder: draft.path().parent().unwrap_or(Path::new(".")), memory: options.sort_memory };
    let mut references = References::new(scratch);
    let counts = objects::write(&pages, reader, &mut references)?;
    let progress = |done| options.progress.report("indexing", done, counts.total());
    derive(&pages, references, &NewIndexes(&pages), scratch, &progress)?;
    Writer::new(&pages, None).widen_all_relations()?;

    let (database, now, mut chain) = (pages.database, options.clock.now(), Chain::default());
    StoreId::assign(&database)?;
    database.set_setting(Retention::SETTING, Some(&options.retention.to_setting()))?;
    database.set_setting(BOUNDS_SETTING, bounds.map(|bounds| bounds.to_string()).as_deref())?;
    ledger::append(
        &database,
        &mut chain,
        Event::Base(Base::new(&source.name, source.digest, claim.clone(), BaseReason::First)),
        now,
    )?;
    RevisionInfo::new(Revision(0), claim.clone(), now, chain, 0).insert(&database)?;
    database.finish_draft()?;

    let bytes = draft.file().metadata()?.len();
    publish(draft, target)?;
    Ok(Imported { claim, counts, bytes })
}

/// SQLite would replay the log of the store that was here into the new one, so that has to go first.
fn publish(mut draft: Draft, target: &Path) -> Result<()> {
    draft.sync()?;
    // With its log moved into it, the old store stays whole if the rename is never reached.
    let _there_may_be_none = Database::open_to_write(target).and_then(|old| old.empty_log());
    for ending in ["-wal", "-shm", "-journal"] {
        let mut companion = target.to_owned();
        companion.as_mut_os_string().push(ending);
        match fs::remove_file(&companion) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Error::io("remove", &companion, error));
            }
            _ => {}
        }
    }
    draft.publish()
}

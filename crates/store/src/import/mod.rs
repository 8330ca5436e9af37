//! Making a store from a file, in bounded memory.

mod file;
mod fill;
mod objects;
mod several;

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{Disk, Draft, Reader, RealDisk, refuse_existing};
use osmtide_model::{Bounds, ByType, Error, ErrorKind, Progress, Result};
use osmtide_replication::ledger::{Base, BaseReason, Chain, Event};
use osmtide_replication::{ClaimedPosition, Clock, SystemClock, lock};
use serde::Serialize;

pub(crate) use self::file::SnapshotFile;
pub(crate) use self::fill::NewIndexes;
use crate::budget::Budget;
use crate::database::Database;
use crate::derive::{GatheredReferences, SORT_MEMORY, Scratch, derive};
use crate::page::Pages;
use crate::sources::Roster;
use crate::view::BOUNDS_SETTING;
use crate::write::PageWriter;
use crate::{NewSource, Retention, Revision, RevisionInfo, StoreId, ledger, revision};

/// From this size on, the objects go to the disk while the indexes are made.
const LARGE_DRAFT: u64 = 32 << 20;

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
    /// The position in the file's header, or the time of the oldest of several.
    #[serde(flatten)]
    pub claim: ClaimedPosition,
    /// The objects.
    #[serde(flatten)]
    pub counts: ByType,
    /// The size of the store.
    pub bytes: u64,
}

/// Makes a store from a snapshot, where `-` is standard input. It appears whole or not at all.
pub fn import(file: &Path, store: &Path, options: &ImportOptions) -> Result<Imported> {
    import_sources(&[NewSource { file: file.to_owned(), ..NewSource::default() }], store, options)
}

/// The same for one snapshot or several, each of which becomes a source.
pub fn import_sources(sources: &[NewSource], store: &Path, options: &ImportOptions) -> Result<Imported> {
    let target = fs::canonicalize(store).unwrap_or_else(|_| store.to_owned());
    if let Some(same) = sources.iter().find(|source| fs::canonicalize(&source.file).is_ok_and(|file| file == target)) {
        return Err(Error::usage(format_args!("{} cannot be both the file and the store", same.file.display())));
    }
    if !options.overwrite {
        refuse_existing(store)?;
    }
    let open =
        |source: &NewSource| SnapshotFile::open(&source.file, options.format.as_deref(), &target, &options.progress);
    let files = sources.iter().map(open).collect::<Result<Vec<_>>>()?;
    let readers = files.iter().map(SnapshotFile::read).collect::<Result<Vec<_>>>()?;
    let mut roster = Roster::default();
    for ((source, file), reader) in sources.iter().zip(&files).zip(&readers) {
        // Several sources are ordered by their times, so each needs one.
        let claim = if sources.len() > 1 { file.claim()? } else { reader.header().into() };
        roster.admit(source.info(claim), reader.header().bounds.map(Bounds::from))?;
    }
    // Nearly all files are sorted, and those that are not mostly show it early.
    match import_sorted(&files, readers, &roster, (store, &target), options) {
        Err(error) if error.kind() == ErrorKind::Input && files.iter().any(SnapshotFile::needs_sorting) => {
            let readers = files.iter().map(SnapshotFile::read_in_order).collect::<Result<_>>()?;
            import_sorted(&files, readers, &roster, (store, &target), options)
        }
        imported => imported,
    }
}

/// `target` is where `store` leads.
fn import_sorted(
    files: &[SnapshotFile],
    mut readers: Vec<Reader>,
    roster: &Roster,
    (store, target): (&Path, &Path),
    options: &ImportOptions,
) -> Result<Imported> {
    let _lock = lock(target)?;
    if !options.overwrite {
        refuse_existing(store)?;
    }
    Draft::remove_leftovers(target)?;
    let mut draft = Draft::create(Arc::clone(&options.disk), target)?;
    let pages = Pages::new(Database::create(draft.path(), store)?, None, Budget::default());

    let folder = draft.path().parent().unwrap_or(Path::new(".")).to_owned();
    let scratch = Scratch { folder: &folder, memory: options.sort_memory };
    let mut references = GatheredReferences::new(scratch);
    let name = Vec::from_iter(readers.iter().map(Reader::name)).join(", ");
    let counts = match readers.pop_if(|_| !roster.has_several()) {
        Some(only) => objects::write(&pages, only, &name, &mut references),
        None => objects::write(&pages, several::merged(&pages, readers)?, &name, &mut references),
    }?;
    let progress = |done| {
        options.progress.report("indexing", done, counts.total());
        options.progress.cancellation().check()
    };
    if draft.file().metadata()?.len() >= LARGE_DRAFT {
        draft.start_sync()?;
    }
    derive(&pages, references, &NewIndexes(&pages), scratch, &progress)?;
    PageWriter::new(&pages, None).widen_all_relations()?;

    let database = pages.database;
    write_first_revision(&database, files, roster, options)?;
    database.finish_draft()?;

    let bytes = draft.file().metadata()?.len();
    options.progress.cancellation().check()?;
    publish(draft, target)?;
    Ok(Imported { claim: roster.claim(), counts, bytes })
}

fn write_first_revision(
    database: &Database,
    files: &[SnapshotFile],
    roster: &Roster,
    options: &ImportOptions,
) -> Result<()> {
    StoreId::assign(database)?;
    database.set_setting(Retention::SETTING, Some(&options.retention.to_setting()))?;
    database.set_setting(BOUNDS_SETTING, roster.bounds().map(|bounds| bounds.to_string()).as_deref())?;
    roster.save(database)?;
    let now = options.clock.now();
    let mut chain = Chain::default();
    for (index, file) in files.iter().enumerate() {
        let base = Base::new(&file.name, file.digest, roster.members[index].info.claim.clone(), BaseReason::First);
        ledger::append(database, &mut chain, roster.name_in_ledger(index), Event::Base(base), now)?;
    }
    RevisionInfo::new(Revision(0), roster.claim(), now, chain, 0).insert(database)?;
    revision::set_latest(database, Revision(0), roster.latest())
}

/// SQLite would replay the log of the store that was here into the new one, so that has to go first.
pub(crate) fn publish(mut draft: Draft, target: &Path) -> Result<()> {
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

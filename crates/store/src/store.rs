//! Opening a store to read it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use osmtide_formats::Format;
use osmtide_model::Result;
use osmtide_replication::SourceInfo;
use osmtide_replication::ledger::Entry;

use crate::budget::{Budget, Work};
use crate::database::{Database, replaced};
use crate::sources::Roster;
use crate::{Change, Point, Retention, Revision, RevisionInfo, StoreId, View, ledger, retention, revision};

/// A store, open for reading. It needs no write access, takes no lock, and sees what other processes commit.
#[derive(Debug)]
pub struct Store {
    path: PathBuf,
    id: StoreId,
    database: Mutex<Database>,
    budget: Budget,
}

impl Store {
    /// Opens the store at `path`. A newer format is refused.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let database = Database::open_to_read(path.as_ref())?;
        database.snapshot(|| ledger::check_end(&database, revision::newest(&database)?.chain))?;
        let id = StoreId::of(&database)?;
        Ok(Self { path: path.as_ref().to_owned(), id, database: Mutex::new(database), budget: Budget::default() })
    }

    /// Gives each view a cache of this many bytes instead of 48 MB, and scales chunks and buffers with it.
    #[doc(hidden)]
    #[must_use]
    pub fn with_memory(self, bytes: usize) -> Self {
        Self { budget: Budget::new(bytes), ..self }
    }

    /// What all of its views have read so far.
    #[doc(hidden)]
    pub fn work(&self) -> Work {
        self.budget.work()
    }

    /// Whether the path names a store: by its `.tide` ending or, if no ending tells its format, by its first bytes.
    pub fn is_store(path: &Path) -> bool {
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("tide"))
            || (Format::of_path(path).is_none() && Database::is_marked_as_store(path))
    }

    /// The path that it was opened with.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its identity.
    pub fn id(&self) -> StoreId {
        self.id
    }

    /// The revision that `point` names.
    ///
    /// One before those retained is refused as [`ErrorKind::Expired`], and a number that the store has not reached
    /// as [`ErrorKind::Usage`].
    pub fn resolve(&self, point: Point) -> Result<Revision> {
        Ok(revision::resolve(&self.database(), point)?.revision)
    }

    /// The store as of a retained revision. Opening a view costs the same for any of them.
    pub fn view(&self, revision: Revision) -> Result<View> {
        self.open_view(Some(revision))
    }

    /// The store as of its newest revision.
    pub fn latest(&self) -> Result<View> {
        self.open_view(None)
    }

    fn open_view(&self, revision: Option<Revision>) -> Result<View> {
        let view = View::open(&self.path, revision, self.budget.clone())?;
        if view.cursor().store() == self.id { Ok(view) } else { Err(replaced(&self.path)) }
    }

    /// The newest revision.
    pub fn current(&self) -> Result<RevisionInfo> {
        revision::newest(&self.database())
    }

    /// The oldest revision that is retained.
    pub fn oldest(&self) -> Result<RevisionInfo> {
        revision::oldest(&self.database())
    }

    /// The retained revisions, oldest first.
    pub fn revisions(&self) -> Result<Vec<RevisionInfo>> {
        revision::select(&self.database(), "ORDER BY revision", [])
    }

    /// The retained revisions that are later than `revision`, oldest first.
    pub fn revisions_after(&self, revision: Revision) -> Result<Vec<RevisionInfo>> {
        revision::select(&self.database(), "WHERE revision > ? ORDER BY revision", [revision.row()])
    }

    /// What differs between two retained revisions, sorted by id. See [`View::changes_since`].
    pub fn changes(&self, from: Revision, to: Revision) -> Result<Vec<Change>> {
        self.view(to)?.changes_since(&self.view(from)?)
    }

    /// How long revisions are retained.
    pub fn retention(&self) -> Result<Retention> {
        Retention::of(&self.database())
    }

    /// How long a follower's hold may keep revisions past the retention.
    #[doc(hidden)]
    pub fn follower_limit(&self) -> Result<Retention> {
        retention::follower_limit(&self.database())
    }

    /// About how many bytes of the file the feed takes. It looks at a sample of the records.
    #[doc(hidden)]
    pub fn feed_bytes(&self) -> Result<u64> {
        retention::feed_bytes(&self.database())
    }

    /// Its sources, as of the newest revision.
    #[doc(hidden)]
    pub fn sources(&self) -> Result<Vec<SourceInfo>> {
        Ok(self.roster()?.1.infos())
    }

    /// The newest revision with its sources.
    pub(crate) fn roster(&self) -> Result<(Revision, Roster)> {
        let database = self.database();
        database.snapshot(|| {
            let newest = revision::newest(&database)?;
            Ok((newest.revision, Roster::read(&database, &newest)?))
        })
    }

    /// The format of its file.
    #[doc(hidden)]
    pub fn format(&self) -> Result<i32> {
        self.database().format()
    }

    /// The size of its write-ahead log, which is 0 between commits unless a long reader blocks the checkpoint.
    #[doc(hidden)]
    pub fn log_bytes(&self) -> u64 {
        self.database().log_bytes()
    }

    /// A named setting, as of the newest revision.
    #[doc(hidden)]
    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        self.database().setting(name)
    }

    /// The first revision after which the feed knows [every record](crate::Step::replaced_records) of every diff.
    /// It is 0 unless the store was migrated from format 1.
    pub fn first_complete_revision(&self) -> Result<Revision> {
        Ok(crate::migration::first_of_format_2(&self.database())?.unwrap_or(Revision(0)))
    }

    /// Checks the ledger's whole chain, and gives each entry to `visit`, oldest first.
    #[doc(hidden)]
    pub fn read_ledger(&self, visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        let view = self.latest()?;
        ledger::read(&view.pages.database, view.info().chain, u64::MAX, visit)
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }

    pub(crate) fn database(&self) -> MutexGuard<'_, Database> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

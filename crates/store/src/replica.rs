//! A store as a replica. What is staged is an open transaction; a commit adds the ledger, the revisions and settings.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_formats::Lock;
use osmtide_model::merge::Keep;
use osmtide_model::{Bounds, Error, ErrorKind, ObjectList, ObjectType, Position, Progress, Result, Tally, Timestamp};
use osmtide_replication::ledger::{Entry, Event, Origin, Start};
use osmtide_replication::{
    Batch, ClaimedPosition, Clock, FetchedDiff, Holdings, Moved, OpenOptions, PbfReplica, Replica, Settings,
    SourceInfo, SystemClock, find_source, lock,
};

use crate::budget::{Budget, Work};
use crate::database::Database;
use crate::page::{Pages, Table};
use crate::retention::FOLLOWER_LIMIT_SETTING;
use crate::sources::Roster;
use crate::view::{BOUNDS_SETTING, parse_bounds};
use crate::write::PageWriter;
use crate::{Retention, Revision, RevisionInfo, Store, View, ledger, migration, recovery, retention, revision};

/// A commit costs little, so batches stay small: readers see progress, and the write-ahead log stays short.
const BATCH_MEMORY: usize = 8 << 20;
/// The newest ledger entries, whose chain each run checks. `verify` checks them all.
const CHECKED_AT_START: u64 = 16;
/// A long ledger of format 1 is packed over many commits.
const BLOCKS_PACKED_BY_A_COMMIT: usize = 4;

/// Opens a PBF or a store for an update. `retention` is for a store, and is remembered by it.
pub fn open_replica(
    path: &Path,
    options: OpenOptions,
    retention: Option<Retention>,
) -> Result<Box<dyn Replica + Send>> {
    open_replica_with(path, options, ReplicaOptions { retention, ..ReplicaOptions::default() })
}

/// Opens a PBF or a store for an update. Of `for_store`, the clock and `read_only` give way to those of `options`.
pub fn open_replica_with(
    path: &Path,
    options: OpenOptions,
    for_store: ReplicaOptions,
) -> Result<Box<dyn Replica + Send>> {
    let name = path.display();
    if !Store::is_store(path) {
        if for_store.retention.is_some() {
            return Err(Error::usage(format_args!("a retention is for a store, and {name} is not one"))
                .with_hints("leave it out", "leave out --retain"));
        }
        return Ok(Box::new(PbfReplica::open(path, options)?));
    }
    if options.output.is_some() {
        return Err(Error::usage(format_args!("{name} is a store, which is updated in place"))
            .with_hint("leave out -o; `osmtide extract` writes a store to a file"));
    }
    if options.rebase {
        return Err(Error::usage(format_args!("a rebase is for a PBF, and {name} is a store"))
            .with_hints("leave it out", "leave out --rebase"));
    }
    let OpenOptions { read_only, clock, .. } = options;
    Ok(Box::new(StoreReplica::open(path, ReplicaOptions { read_only, clock, ..for_store })?))
}

/// How to open a store for writing.
#[derive(Clone, Debug)]
pub struct ReplicaOptions {
    /// A new retention, which the store remembers from the next commit on.
    pub retention: Option<Retention>,
    /// A new limit on how long followers' holds keep a revision. It is remembered too.
    pub follower_limit: Option<Retention>,
    /// Told how far a migration has come.
    pub progress: Progress,
    /// Take no lock and change nothing. Such a replica can only be planned for.
    pub read_only: bool,
    /// The time for ledger entries and retention.
    pub clock: Arc<dyn Clock>,
}

impl Default for ReplicaOptions {
    fn default() -> Self {
        Self {
            retention: None,
            follower_limit: None,
            progress: Progress::default(),
            read_only: false,
            clock: Arc::new(SystemClock),
        }
    }
}

/// A locked store.
pub struct StoreReplica {
    pub(crate) pages: Pages,
    path: PathBuf,
    /// The device and inode of the file that is open.
    file: Option<(u64, u64)>,
    clock: Arc<dyn Clock>,
    current: RevisionInfo,
    pub(crate) roster: Roster,
    /// Of several sources, the one that a repair is of.
    pub(crate) chosen: Option<usize>,
    /// The end of the feed after each staged diff or part of a repair.
    staged: Vec<i64>,
    /// What the next commit writes. A discard keeps them, since they are not of the data that it drops.
    settings: BTreeMap<String, Option<String>>,
    hold: Option<(Revision, Retention)>,
    /// Last, so that it outlasts the connection's final checkpoint.
    _lock: Option<Lock>,
}

impl StoreReplica {
    /// Takes the lock, checks the newest revision against the end of the ledger, and migrates an earlier format.
    pub fn open(path: impl AsRef<Path>, options: ReplicaOptions) -> Result<Self> {
        let path = path.as_ref();
        let target = fs::canonicalize(path).map_err(|error| Error::io("open", path, error))?;
        let lock = (!options.read_only).then(|| lock(&target)).transpose()?;
        let database = if options.read_only { Database::open_to_read(path) } else { Database::open_to_write(path) }?;
        let current = database.snapshot(|| {
            let current = revision::newest(&database)?;
            ledger::check_end(&database, current.chain)?;
            ledger::read(&database, current.chain, CHECKED_AT_START, |_| Ok(())).map(|()| current)
        })?;
        let limits = [(Retention::SETTING, options.retention), (FOLLOWER_LIMIT_SETTING, options.follower_limit)];
        let settings = limits.into_iter().filter_map(|(name, new)| Some((name.to_owned(), Some(new?.to_setting()))));
        let roster = Roster::read(&database, &current)?;
        let pages = Pages::new(database, None, Budget::default());
        if !options.read_only {
            migration::migrate(&pages, &options.progress)?;
        }
        Ok(Self {
            pages,
            path: path.to_owned(),
            file: identity(path),
            clock: options.clock,
            current,
            roster,
            chosen: None,
            staged: Vec::new(),
            settings: settings.collect(),
            hold: None,
            _lock: lock,
        })
    }

    /// Gives the writer a cache of this many bytes instead of 48 MB, and scales the parts of a diff with it.
    #[must_use]
    pub fn with_memory(mut self, bytes: usize) -> Self {
        self.pages.budget = Budget::new(bytes);
        self
    }

    /// What it has read so far.
    pub fn work(&self) -> Work {
        self.pages.budget.work()
    }

    /// The newest committed revision.
    pub fn current(&self) -> &RevisionInfo {
        &self.current
    }

    /// A named setting, as the next commit will leave it.
    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        self.settings.get(name).map_or_else(|| self.pages.database.setting(name), |value| Ok(value.clone()))
    }

    /// Sets or removes a named setting with the next commit, or when a run finds nothing to apply.
    pub fn set_setting(&mut self, name: &str, value: Option<&str>) {
        self.settings.insert(name.to_owned(), value.map(str::to_owned));
    }

    /// Keeps the oldest revision that followers still need past the store's retention, but not past `limit`.
    ///
    /// It lasts until the next call, and is not stored.
    pub fn keep_for_followers(&mut self, oldest_needed: Option<Revision>, limit: Retention) {
        self.hold = oldest_needed.map(|revision| (revision, limit));
    }

    /// Stages part of a repair: sets the objects outright, whatever their versions, and removes those not visible.
    pub fn stage_repair(&mut self, objects: &ObjectList) -> Result<()> {
        self.stage_with(|writer| writer.replace(objects).and_then(|()| writer.finish().map(drop)))
    }

    /// Commits all staged parts of a repair as one revision at `claim`. `events` must say what was done.
    pub fn commit_repair(&mut self, events: Vec<Event>, claim: ClaimedPosition) -> Result<()> {
        if events.is_empty() {
            return Err(Error::usage("a repair needs an entry in the ledger"));
        }
        self.commit_with(|replica, now| {
            if claim.server != replica.current.server {
                revision::renumber(&replica.pages.database, replica.current.revision, None)?;
            }
            replica.add_revision(&replica.current, events, claim, replica.feed_end(), now)
        })
    }

    /// Commits what is staged as one revision, after which these are the store's sources.
    pub(crate) fn commit_roster(&mut self, roster: Roster, entries: Vec<(Option<String>, Event)>) -> Result<()> {
        self.commit_with(|replica, now| {
            let database = &replica.pages.database;
            if roster.claim().server != replica.current.server {
                revision::renumber(database, replica.current.revision, None)?;
            }
            let mut chain = replica.current.chain;
            for (source, event) in entries {
                ledger::append(database, &mut chain, source, event, now)?;
            }
            let info =
                RevisionInfo::new(replica.current.revision.next(), roster.claim(), now, chain, replica.feed_end());
            info.insert(database)?;
            revision::set_latest(database, info.revision, roster.latest())?;
            roster.save(database)?;
            database.set_setting(BOUNDS_SETTING, roster.bounds().map(|bounds| bounds.to_string()).as_deref())?;
            Ok(info)
        })
    }

    /// A view has its own connection, so it does not see what is staged meanwhile.
    pub(crate) fn committed(&self) -> Result<View> {
        View::open(&self.path, Some(self.current.revision), self.pages.budget.clone())
    }

    fn stage_diff(&mut self, member: usize, published: &FetchedDiff, progress: &Progress) -> Result<Tally> {
        let source = self.roster.is_shared.then(|| self.roster.members[member].alone());
        self.stage_with(|writer| {
            writer.source = source;
            writer.merge_diff(published, progress)
        })
    }

    fn feed_end(&self) -> i64 {
        self.staged.last().copied().unwrap_or(self.current.feed_end)
    }

    fn begin(&self) -> Result<()> {
        // The lock binds only osmtide, and SQLite would go on writing to a file that has lost its name.
        if identity(&self.path) != self.file {
            let message = format!("another program replaced or removed {} during the update", self.path.display());
            return Err(Error::new(ErrorKind::Locked, message).with_hint("run the update again"));
        }
        let database = &self.pages.database;
        if database.in_transaction() { Ok(()) } else { database.run("BEGIN IMMEDIATE") }
    }

    /// A failure drops all that is staged, since half a diff must never be committed.
    pub(crate) fn stage_with<T>(&mut self, write: impl FnOnce(&mut PageWriter<'_>) -> Result<T>) -> Result<T> {
        let mut writer = PageWriter::new(&self.pages, Some(self.feed_end()));
        let written = self.begin().and_then(|()| write(&mut writer));
        self.staged.extend(writer.feed_end);
        written.inspect_err(|_| drop(self.discard()))
    }

    /// Commits what is staged with the revisions that `add` writes. It gives the newest of them.
    pub(crate) fn commit_with(&mut self, add: impl FnOnce(&Self, Timestamp) -> Result<RevisionInfo>) -> Result<()> {
        // The next diff will touch other pages.
        if !self.staged.is_empty() {
            self.pages.forget();
        }
        let database = &self.pages.database;
        let now = self.clock.now();
        let committed = self.begin().and_then(|()| {
            let current = add(self, now)?;
            self.settings.iter().try_for_each(|(name, value)| database.set_setting(name, value.as_deref()))?;
            retention::prune(database, self.hold, now)?;
            ledger::pack(database, current.chain, BLOCKS_PACKED_BY_A_COMMIT)?;
            let roster = Roster::read(database, &current)?;
            database.run("COMMIT").map(|()| (current, roster))
        });
        (self.current, self.roster) = committed.inspect_err(|_| drop(self.discard()))?;
        self.staged.clear();
        self.settings.clear();
        self.pages.database.empty_log_after_commit();
        Ok(())
    }

    fn add_revision(
        &self,
        previous: &RevisionInfo,
        events: Vec<Event>,
        claim: ClaimedPosition,
        feed_end: i64,
        now: Timestamp,
    ) -> Result<RevisionInfo> {
        let database = &self.pages.database;
        let mut chain = previous.chain;
        for event in events {
            if let Event::Start(start) = &event
                && changes_numbers(start, previous)
            {
                let sequence = (start.origin == Origin::FromSequence).then_some(start.sequence);
                revision::renumber(database, previous.revision, sequence)?;
            }
            if let Event::Settings(settings) = &event {
                recovery::save_settings(database, settings)?;
            }
            ledger::append(database, &mut chain, self.roster.name_in_ledger(0), event, now)?;
        }
        let info = RevisionInfo::new(previous.revision.next(), claim, now, chain, feed_end);
        info.insert(database).map(|()| info)
    }

    /// Each diff ends a revision, unless it is in an overlap. Whatever comes last ends one at `position`.
    fn add_revisions(&self, events: Vec<Event>, position: &Position, now: Timestamp) -> Result<RevisionInfo> {
        let mut newest = self.current.clone();
        let mut pending = Vec::new();
        let mut ends = self.staged.iter();
        for event in events {
            let mut finished = None;
            if let Event::Diff(diff) = &event {
                let feed_end = ends.next();
                let is_last = ends.len() == 0;
                let ends_a_revision = !diff.overlap && !is_last;
                let server = Some(diff.server.clone());
                let claim = ClaimedPosition { server, sequence: Some(diff.sequence), timestamp: diff.timestamp };
                finished = feed_end.filter(|_| ends_a_revision).map(|&end| (claim, end));
            }
            pending.push(event);
            if let Some((claim, end)) = finished {
                newest = self.add_revision(&newest, std::mem::take(&mut pending), claim, end, now)?;
            }
        }
        self.add_revision(&newest, pending, position.clone().into(), self.feed_end(), now)
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Whether a start is in a stream that is neither the store's own nor a mirror of it.
fn changes_numbers(start: &Start, previous: &RevisionInfo) -> bool {
    let is_same_place =
        matches!(start.origin, Origin::OwnSequence | Origin::FromSequence) && previous.sequence == Some(start.sequence);
    previous.sequence.is_none() || (previous.server.as_ref() != Some(&start.server) && !is_same_place)
}

impl Replica for StoreReplica {
    fn path(&self) -> &Path {
        &self.path
    }

    fn claim(&self) -> ClaimedPosition {
        self.chosen.map_or_else(|| self.current.claim(), |index| self.roster.members[index].info.claim.clone())
    }

    fn sources(&self) -> Vec<SourceInfo> {
        self.roster.infos()
    }

    fn stage_from(&mut self, source: &str, diff: &FetchedDiff, progress: &Progress) -> Result<Tally> {
        self.stage_diff(find_source(&self.path, &self.sources(), source)?, diff, progress)
    }

    fn commit_moves(&mut self, moves: Vec<Moved>) -> Result<()> {
        if moves.is_empty() {
            self.discard()?;
            return self.commit_with(|replica, _| Ok(replica.current.clone()));
        }
        let mut roster = self.roster.clone();
        let mut entries = Vec::new();
        for Moved { source, events, claim } in moves {
            roster.members[find_source(&self.path, &self.sources(), &source)?].info.claim = claim;
            entries.extend(events.into_iter().map(|event| (Some(source.clone()), event)));
        }
        self.commit_roster(roster, entries)
    }

    fn settings(&self) -> Result<Settings> {
        recovery::settings(&self.pages.database)
    }

    fn bounds(&self) -> Result<Option<Bounds>> {
        self.pages.database.parsed_setting(BOUNDS_SETTING, parse_bounds)
    }

    fn holdings(&self) -> Option<&dyn Holdings> {
        Some(&self.pages)
    }

    fn keep(&self) -> Keep {
        Keep::Current
    }

    fn batch_memory(&self) -> usize {
        BATCH_MEMORY
    }

    fn diff_memory(&self) -> Option<usize> {
        Some(2 * self.pages.budget.buffer())
    }

    fn wants_every_state(&self) -> bool {
        true
    }

    fn newest_object(&mut self, _progress: &Progress) -> Result<Option<Timestamp>> {
        let mut lists =
            ObjectType::ALL.into_iter().flat_map(|kind| self.pages.scan::<ObjectList>(Table::Objects(kind)));
        lists.try_fold(None, |newest, list| {
            Ok(list?.iter().map(|object| object.meta().timestamp).fold(newest, Ord::max))
        })
    }

    fn recent_entries(&self) -> Box<dyn Iterator<Item = Result<Entry>> + '_> {
        Box::new(ledger::recent(&self.pages.database, self.current.chain))
    }

    fn stage(&mut self, batch: Batch<'_>, progress: &Progress) -> Result<Vec<Tally>> {
        if self.roster.has_several() {
            return Err(Error::usage(format_args!(
                "{} has several sources, each with its own stream",
                self.path.display()
            )));
        }
        batch.diffs.iter().map(|published| self.stage_diff(0, published, progress)).collect()
    }

    fn discard(&mut self) -> Result<()> {
        if !self.staged.is_empty() {
            self.staged.clear();
            self.pages.forget();
        }
        self.pages.database.roll_back()
    }

    fn commit(&mut self, events: Vec<Event>, position: &Position) -> Result<()> {
        self.commit_with(|replica, now| replica.add_revisions(events, position, now))
    }

    /// Writes new settings, and drops the revisions that have run out. With neither, it syncs nothing.
    fn settle(&mut self, _position: &Position, _progress: &Progress) -> Result<()> {
        self.commit_moves(Vec::new())
    }
}

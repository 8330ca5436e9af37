//! A PBF file as a replica. Its position is in its header, so one rename commits data and position together.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_formats::{
    Content, Digest, Disk, Draft, Encoding, Format, Lock, PbfFile, RealDisk, Splice, refuse_existing,
};
use osmtide_model::merge::Keep;
use osmtide_model::{Bounds, Error, ErrorKind, Position, Progress, Result, Tally, Timestamp, compare};

use crate::ledger::{Base, BaseReason, Commit, Entry, Event, LedgerFile};
use crate::pbf_stage::{StagedPbf, batch_memory, changes_for, convert};
use crate::{
    Batch, ClaimedPosition, Clock, EachDifference, Holdings, Repairable, Replacement, Replica, Settings, SystemClock,
    beside, lock,
};

/// How to open a PBF replica.
#[derive(Clone, Debug)]
pub struct OpenOptions {
    /// Write the replica here, and leave the base alone.
    pub output: Option<PathBuf>,
    /// Whether `output` may replace a file.
    pub overwrite: bool,
    /// Accept a file whose bytes changed since the ledger saw it at this position.
    pub rebase: bool,
    /// Take no lock and change nothing. Such a replica can only be planned for.
    pub read_only: bool,
    /// The durable file operations.
    pub disk: Arc<dyn Disk>,
    /// The time for ledger entries.
    pub clock: Arc<dyn Clock>,
}

impl Default for OpenOptions {
    fn default() -> Self {
        let disk = Arc::new(RealDisk);
        let clock = Arc::new(SystemClock);
        Self { output: None, overwrite: false, rebase: false, read_only: false, disk, clock }
    }
}

/// A locked PBF with its ledger.
#[derive(Debug)]
pub struct PbfReplica {
    name: PathBuf,
    /// The file that commits replace, with links resolved.
    target: PathBuf,
    options: OpenOptions,
    ledger: LedgerFile,
    /// The ledger of a separate base, until the first commit.
    base_ledger: Option<LedgerFile>,
    /// The committed data, or the separate base.
    data: PbfFile,
    /// Whether `data` is known to be whole and sorted.
    trusted: bool,
    /// The entry for data that `ledger` does not know yet.
    new_base: Option<Base>,
    /// What is at `target`, if anything.
    on_disk: Option<HashedFile>,
    staged: Option<StagedPbf>,
    _lock: Option<Lock>,
}

/// A file as it was when its hash was taken.
#[derive(Debug)]
struct HashedFile {
    digest: Digest,
    metadata: Metadata,
}

impl PbfReplica {
    /// Takes the lock, removes what an interrupted run left, and checks the file against its ledger.
    ///
    /// It costs hashing the file. One that the ledger does not know is checked in full before the first commit.
    pub fn open(path: &Path, options: OpenOptions) -> Result<Self> {
        let source = fs::canonicalize(path).map_err(|error| Error::io("open", path, error))?;
        let target = match &options.output {
            Some(output) => output_target(output, &options)?,
            None => source.clone(),
        };
        let in_place = source == target;
        let is_text = Format::of_path(path).is_some_and(|format| format.encoding != Encoding::Pbf);
        if in_place && is_text {
            return Err(Error::usage(format_args!(
                "{} is not a PBF, so it cannot be updated in place",
                path.display()
            ))
            .with_hints("convert it to a sorted PBF, or import it into a store", "give -o OUT.osm.pbf"));
        }
        let lock = (!options.read_only).then(|| lock(&target)).transpose()?;

        let (file, seen) = open_and_hash(&source)?;
        let digest = seen.digest;
        let source_ledger = LedgerFile::open(&source, Some(digest))?;
        let known = source_ledger.last_commit().is_some_and(|commit| commit.new_blake3 == digest);
        let data = if is_text { convert(path, &target) } else { PbfFile::new(file, path) };
        let data =
            data.map_err(|error| if source_ledger.last_commit().is_some() { as_damage(error) } else { error })?;
        data.refuse_locations_on_ways()?;
        let claim = ClaimedPosition::from(data.header());
        let rebased = !known && is_changed_in_place(path, &claim, &source_ledger, options.rebase)?;

        let (ledger, base_ledger, on_disk) = if in_place {
            (source_ledger, None, Some(seen))
        } else {
            refuse_other_content(&target, &data)?;
            let on_disk = target.exists().then(|| open_and_hash(&target)).transpose()?.map(|(_, seen)| seen);
            let ledger = LedgerFile::open(&target, on_disk.as_ref().map(|seen| seen.digest))?;
            (ledger, Some(source_ledger), on_disk)
        };
        if lock.is_some() {
            Draft::remove_leftovers(&target)?;
            ledger.cut_unfinished(&*options.disk)?;
        }
        let reason = match ledger.last_commit() {
            _ if rebased => BaseReason::Rebase,
            Some(_) => BaseReason::Swapped,
            None => BaseReason::First,
        };
        if reason == BaseReason::Swapped && in_place && !known {
            tracing::warn!("{} is not the file that its ledger last saw; it becomes the new base", path.display());
        }
        let new_base = (!known || !in_place).then(|| Base::new(path, digest, claim, reason));
        let name = path.to_owned();
        let trusted = known || is_text;
        Ok(Self {
            name,
            target,
            options,
            ledger,
            base_ledger,
            data,
            trusted,
            new_base,
            on_disk,
            staged: None,
            _lock: lock,
        })
    }

    fn stage_from(&mut self, source: &PbfFile, splice: Splice<'_>) -> Result<Vec<Tally>> {
        let disk = Arc::clone(&self.options.disk);
        let name = self.options.output.as_ref().unwrap_or(&self.name);
        let (staged, tallies) = StagedPbf::splice(source, splice, disk, &self.target, name)?;
        self.staged = Some(staged);
        self.trusted = true;
        Ok(tallies)
    }

    /// The order is what makes a crash harmless: sync the file, sync the ledger, rename, sync the folder.
    fn commit_at(&mut self, events: Vec<Event>, claim: ClaimedPosition) -> Result<()> {
        let StagedPbf { mut draft, digest, data } = self.staged.take().expect("the loop stages before it commits");
        draft.sync()?;
        self.append(events, claim, digest)?;
        draft.publish()?;
        self.on_disk = Some(HashedFile { digest, metadata: data.file().metadata()? });
        self.data = data;
        self.base_ledger = None;
        Ok(())
    }

    fn append(&mut self, events: Vec<Event>, claim: ClaimedPosition, new_blake3: Digest) -> Result<()> {
        // The lock binds only osmtide. Whatever another program put there meanwhile must not be lost.
        let identity = |file: &Metadata| (file.dev(), file.ino(), file.len(), file.mtime(), file.mtime_nsec());
        if self.target.metadata().ok().as_ref().map(identity)
            != self.on_disk.as_ref().map(|seen| identity(&seen.metadata))
        {
            let message = format!("another program changed {} during the update", self.target.display());
            return Err(Error::new(ErrorKind::Locked, message).with_hint("nothing was committed; run the update again"));
        }
        // An output takes over what its base remembers.
        let settings = self.base_ledger.as_ref().map(LedgerFile::settings).transpose()?;
        let is_replaced = events.iter().any(|event| matches!(event, Event::Settings(_)));
        let inherited = match settings {
            Some(settings) if !is_replaced && settings != self.ledger.settings()? => Some(Event::Settings(settings)),
            _ => None,
        };
        let events = self.new_base.take().map(Event::Base).into_iter().chain(inherited).chain(events).collect();
        let old_blake3 = self.on_disk.as_ref().map(|seen| seen.digest);
        let commit = Commit { claim, old_blake3, new_blake3, settings: None };
        self.ledger.append(&*self.options.disk, events, commit, self.options.clock.now())
    }
}

impl Replica for PbfReplica {
    fn path(&self) -> &Path {
        &self.name
    }

    fn quarantine(&self) -> PathBuf {
        beside(&self.target, "quarantine")
    }

    fn claim(&self) -> ClaimedPosition {
        self.data.header().into()
    }

    fn keep(&self) -> Keep {
        self.data.keep()
    }

    fn batch_memory(&self) -> usize {
        batch_memory(&self.data)
    }

    fn wants_every_state(&self) -> bool {
        self.keep() == Keep::History
    }

    fn newest_object(&mut self, progress: &Progress) -> Result<Option<Timestamp>> {
        let survey = self.data.survey(progress)?;
        self.trusted = true;
        Ok(survey.newest)
    }

    fn recent_entries(&self) -> Box<dyn Iterator<Item = Result<Entry>> + '_> {
        Box::new(self.base_ledger.as_ref().unwrap_or(&self.ledger).recent())
    }

    fn settings(&self) -> Result<Settings> {
        self.base_ledger.as_ref().unwrap_or(&self.ledger).settings()
    }

    fn bounds(&self) -> Result<Option<Bounds>> {
        Ok(self.data.header().bounds.map(Bounds::from))
    }

    fn holdings(&self) -> Option<&dyn Holdings> {
        Some(self.staged.as_ref().map_or(&self.data, |staged| &staged.data))
    }

    fn stage(&mut self, batch: Batch<'_>, progress: &Progress) -> Result<Vec<Tally>> {
        let (source, trusted) = self.staged.as_ref().map_or((&self.data, self.trusted), |staged| (&staged.data, true));
        let changes = changes_for(source, batch.diffs);
        let header = source.header().derived().with_position(batch.position.clone());
        self.stage_from(&source.clone(), Splice { changes, header, trusted, progress })
    }

    fn discard(&mut self) -> Result<()> {
        self.staged = None;
        Ok(())
    }

    fn commit(&mut self, events: Vec<Event>, position: &Position) -> Result<()> {
        self.commit_at(events, position.clone().into())
    }

    fn settle(&mut self, position: &Position, progress: &Progress) -> Result<()> {
        let Some(digest) = self.new_base.as_ref().map(|base| base.source.blake3) else { return Ok(()) };
        if self.base_ledger.is_some() {
            self.stage(Batch { diffs: &[], position, overlap: false }, progress)?;
            return self.commit(Vec::new(), position);
        }
        self.newest_object(progress)?;
        self.append(Vec::new(), position.clone().into(), digest)
    }
}

impl Repairable for PbfReplica {
    fn compare_with(&self, snapshot: &PbfFile, progress: &Progress, each: &mut EachDifference<'_>) -> Result<()> {
        for range in PbfFile::unshared([&self.data, snapshot], progress)? {
            // The snapshot has been checked, so any fault is the file's.
            let [old, new] = range.map_err(|error| error.with_hint("put the snapshot in the file's place instead"))?;
            compare(old.iter().map(Ok), new.iter().map(Ok), Keep::Current, &mut *each)?;
        }
        Ok(())
    }

    /// The snapshot's blocks are the result, so they are copied under a new header.
    fn replace(&mut self, replacement: Replacement<'_>, entry: Event, progress: &Progress) -> Result<()> {
        let Replacement { snapshot, claim, .. } = replacement;
        let mut header = claim.in_header(snapshot.header().derived());
        header.bounds = header.bounds.or(self.data.header().bounds);
        self.stage_from(snapshot, Splice { changes: Arc::default(), header, trusted: true, progress })?;
        self.commit_at(vec![entry], claim.clone())
    }
}

fn open_and_hash(path: &Path) -> Result<(File, HashedFile)> {
    let read = || {
        let file = File::open(path)?;
        let seen = HashedFile { metadata: file.metadata()?, digest: Digest::of_file(&file)? };
        Ok((file, seen))
    };
    read().map_err(|error| Error::io("read", path, error))
}

fn output_target(output: &Path, options: &OpenOptions) -> Result<PathBuf> {
    if Format::of_path(output).is_none_or(|format| format.encoding != Encoding::Pbf) {
        return Err(Error::usage(format_args!(
            "{} is not named like a PBF, and only a PBF holds a position",
            output.display()
        ))
        .with_hint("name it .osm.pbf; `osmtide cat` converts it afterwards"));
    }
    if !options.overwrite {
        refuse_existing(output)?;
    }
    Ok(fs::canonicalize(output).unwrap_or_else(|_| output.to_owned()))
}

pub(crate) fn refuse_other_content(target: &Path, base: &PbfFile) -> Result<()> {
    let content = base.header().content;
    let named = Format::of_path(target).and_then(|format| format.content);
    if named.is_none_or(|named| named == content) {
        return Ok(());
    }
    let (what, ending) = if content == Content::History { ("a history", "osh") } else { ("a snapshot", "osm") };
    Err(Error::usage(format_args!("{} is {what}, and so will the output be", base.path().display()))
        .with_hint(format_args!("name it .{ending}.pbf")))
}

/// Whether a file that the ledger does not know stands where the ledger last saw it. Without `rebase` that is an error.
fn is_changed_in_place(path: &Path, claim: &ClaimedPosition, ledger: &LedgerFile, rebase: bool) -> Result<bool> {
    let last = ledger.last_commit().map(|commit| (commit.claim.sequence, commit.claim.timestamp));
    let what = if last == Some((claim.sequence, claim.timestamp)) {
        "its bytes changed since the ledger saw it at this position"
    } else if ledger.unclosed().is_some() && ledger.unclosed() == claim.sequence {
        "the entry that commits its last diff is missing"
    } else {
        return Ok(false);
    };
    if rebase {
        return Ok(true);
    }
    Err(Error::new(ErrorKind::Damage, format_args!("{} and its ledger disagree: {what}", path.display())).with_hints(
        "restore it from a backup or, if the change was meant, accept it with a rebase",
        "restore it from a backup or, if the change was meant, accept it with --rebase",
    ))
}

/// A malformed file that has a ledger was whole once.
pub(crate) fn as_damage(error: Error) -> Error {
    if matches!(error.kind(), ErrorKind::Input | ErrorKind::Limit) { error.with_kind(ErrorKind::Damage) } else { error }
}

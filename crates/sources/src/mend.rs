//! Mending a source from a fresh snapshot without a person, and measuring how far it has drifted from one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use osmtide_formats::{Reader, RealDisk, StateFile, Stored};
use osmtide_model::{Error, ErrorKind, Progress, Result, StreamUrl, Timestamp};
use osmtide_replication::ledger::Repair;
use osmtide_replication::{RepairOptions, SourceInfo, StreamOptions, repair};
use osmtide_store::{Against, Discrepancy, Point, Store, open_to_repair};
use serde::{Deserialize, Serialize};

use crate::{DownloadFolder, Snapshot};

/// A download costs the publisher much, so however it ends, the next comes no sooner than this.
const BETWEEN_REPAIRS: Duration = Duration::from_hours(24);

/// Repairs a replica, or one source of it, from a snapshot that is downloaded if need be.
///
/// Gives the ledger's entry, and the stream that was followed before.
pub fn repair_from(
    replica: &Path,
    source: Option<&str>,
    snapshot: &Snapshot,
    options: &RepairOptions,
) -> Result<(Repair, Option<StreamUrl>)> {
    replica.metadata().map_err(|error| Error::io("open", replica, error))?;
    let mut downloads = DownloadFolder::of(replica);
    let file = snapshot.fetch(&mut downloads, &options.progress)?.file;
    let mut opened = open_to_repair(replica, source, &file, options)?;
    let before = opened.final_stream()?;
    let repaired = repair(&mut *opened, &file, options);
    if !repaired.as_ref().is_err_and(|error| error.kind() == ErrorKind::Io) {
        downloads.clear();
    }
    Ok((repaired?, before))
}

/// When each source's snapshot was last asked for.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Attempts {
    repairs: BTreeMap<String, Timestamp>,
    comparisons: BTreeMap<String, Timestamp>,
}

impl Stored for Attempts {
    const FORMAT: u32 = 1;
    const WHAT: &str = "a record of downloads";
    const REMEDY: &str = "remove it";
}

/// How a source differs from a fresh snapshot.
#[derive(Clone, Debug)]
pub struct Drifted {
    /// The time of the snapshot.
    pub as_of: Timestamp,
    /// The objects of each kind of difference.
    pub counts: [(Discrepancy, u64); 5],
}

impl Drifted {
    /// All objects that differ.
    pub fn total(&self) -> u64 {
        self.counts.iter().map(|(_, count)| count).sum()
    }
}

/// Gets fresh snapshots for a service, and remembers across restarts when it did.
#[derive(Debug)]
pub struct Mender {
    replica: PathBuf,
    attempts: StateFile<Attempts>,
    options: StreamOptions,
}

impl Mender {
    /// A mender of `replica` that keeps its record in `folder`. Only one may use that at a time.
    pub fn new(replica: &Path, folder: &Path, options: &StreamOptions) -> Self {
        let attempts = StateFile::new(Arc::new(RealDisk), folder.join("snapshots.json"));
        Self { replica: replica.to_owned(), attempts, options: options.clone() }
    }

    /// Whether a fresh snapshot is the remedy: the diffs have expired, or the stream has begun anew.
    pub fn could_mend(error: &Error) -> bool {
        matches!(error.kind(), ErrorKind::Expired | ErrorKind::Position)
    }

    /// When the source may be repaired next, if that is later than `now`.
    pub fn next_repair(&self, source: &str, now: Timestamp) -> Result<Option<Timestamp>> {
        let last = self.attempts.load()?.and_then(|attempts| attempts.repairs.get(source).copied());
        let next = last.and_then(|last| Timestamp::from_seconds(last.seconds() + BETWEEN_REPAIRS.as_secs() as i64));
        Ok(next.filter(|&next| next > now))
    }

    /// Notes that this is the day's attempt at a repair.
    pub fn note_repair(&self, source: &str, now: Timestamp) -> Result<()> {
        let mut attempts = self.attempts.load()?.unwrap_or_default();
        attempts.repairs.insert(source.to_owned(), now);
        self.attempts.save(&attempts)
    }

    /// Downloads and checks a fresh snapshot of the source, and gives its file.
    pub fn fetch(&self, source: &SourceInfo, progress: &Progress) -> Result<(PathBuf, DownloadFolder)> {
        let mut downloads = DownloadFolder::of(&self.replica);
        Ok((self.snapshot_of(source)?.fetch(&mut downloads, progress)?.file, downloads))
    }

    /// Repairs the source from that file, with all guards. It stays on its stream, whichever the file names.
    pub fn repair(&self, source: &SourceInfo, file: &Path, progress: &Progress) -> Result<Repair> {
        let mut options = RepairOptions::default();
        options.progress = progress.clone();
        options.server.clone_from(&source.claim.server);
        options.is_automatic = true;
        repair(&mut *open_to_repair(&self.replica, Some(&source.name), file, &options)?, file, &options)
    }

    /// Whether a comparison of the source is due, and if so notes that it is made now. The first starts the count.
    pub fn claim_comparison(&self, source: &str, interval: Duration, now: Timestamp) -> Result<bool> {
        let mut attempts = self.attempts.load()?.unwrap_or_default();
        let last = attempts.comparisons.get(source).copied();
        if last.is_some_and(|last| now.since(last) < interval) {
            return Ok(false);
        }
        attempts.comparisons.insert(source.to_owned(), now);
        self.attempts.save(&attempts).map(|()| last.is_some())
    }

    /// Compares a fresh snapshot with the store as it was at the snapshot's time. It takes no lock on the store.
    pub fn compare(&self, source: &SourceInfo) -> Result<Drifted> {
        let mut downloads = DownloadFolder::of(&self.replica.with_added_extension("drift"));
        let file = self.snapshot_of(source)?.fetch(&mut downloads, &Progress::default())?.file;
        let compared = self.compare_with(source, &file);
        downloads.clear();
        compared
    }

    fn compare_with(&self, source: &SourceInfo, file: &Path) -> Result<Drifted> {
        let as_of = time_of(file).ok_or_else(|| Error::input("the snapshot's header has no time"))?;
        let store = Store::open(&self.replica)?;
        if store.current()?.timestamp < Some(as_of) {
            let message = format!("the snapshot is as of {as_of}, and the store has not got there yet");
            return Err(Error::new(ErrorKind::StreamBehind, message));
        }
        let view = store.view(store.resolve(Point::Time(as_of))?)?;
        let mut counts = Discrepancy::ALL.map(|drift| (drift, 0));
        Against::open(file, &Progress::default())?.compare_source(&view, &source.name, |found| {
            counts[found.difference as usize].1 += 1;
            Ok(())
        })?;
        Ok(Drifted { as_of, counts })
    }

    /// Where it came from, unless that is a file which has not been renewed. Then its stream may tell.
    fn snapshot_of(&self, source: &SourceInfo) -> Result<Snapshot> {
        let remembered = source.snapshot.as_deref().map(|address| Snapshot::at(address, &self.options)).transpose()?;
        let is_fresh = |snapshot: &Snapshot| snapshot.file().is_none_or(|file| time_of(file) >= source.claim.timestamp);
        let is_renewed =
            |snapshot: &Snapshot| snapshot.file().is_none_or(|file| time_of(file) > source.claim.timestamp);
        let beside_stream = source.claim.server.as_ref().and_then(snapshot_beside);
        let mut snapshot = match (remembered, beside_stream) {
            (Some(snapshot), _) if is_renewed(&snapshot) => snapshot,
            (_, Some(address)) => Snapshot::at(&address, &self.options)?,
            (Some(snapshot), None) if is_fresh(&snapshot) => snapshot,
            _ => {
                return Err(Error::usage(format_args!(
                    "no place is known that has a fresh snapshot of {}",
                    source.name
                ))
                .with_hint("get one, and run `osmtide repair`"));
            }
        };
        snapshot.name.clone_from(&source.name);
        Ok(snapshot)
    }
}

fn time_of(file: &Path) -> Option<Timestamp> {
    Reader::open_path(file).ok()?.header().timestamp
}

/// Where Geofabrik, and `osmtide publish`, keep the snapshot that goes with a stream.
fn snapshot_beside(stream: &StreamUrl) -> Option<String> {
    let start = stream.as_str().trim_end_matches('/').strip_suffix("updates")?;
    start.ends_with(['-', '/']).then(|| format!("{start}latest.osm.pbf"))
}

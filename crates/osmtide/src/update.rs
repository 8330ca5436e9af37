//! Bringing a replica up to date.

use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_model::Tally;
use osmtide_replication::{
    Clip, Ending, OpenOptions, RegionChoice, Replica, SourcesUpdate, Stream, StreamOptions, StreamPoint, Summary,
    UpdateOptions,
};
use osmtide_store::{ReplicaOptions, open_replica_with};
use serde::Serialize;

use crate::{Error, Point, Progress, Region, Result, Retention, Sequence, Timestamp};

/// Brings a store or a PBF file up to date from its replication stream.
///
/// It commits whole diffs as it goes. After an error or a cancellation the replica is sound at some earlier diff, and
/// another run goes on from there. A cancellation takes effect at the next request or commit.
#[derive(Clone, Debug)]
#[must_use]
pub struct Update {
    pub(crate) replica: PathBuf,
    pub(crate) server: Option<String>,
    pub(crate) options: UpdateOptions,
    pub(crate) requests: StreamOptions,
    pub(crate) for_file: OpenOptions,
    pub(crate) for_store: ReplicaOptions,
}

/// What an [`Update`] did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Updated {
    /// The replica's sequence now. A store with several sources has none.
    pub sequence: Option<Sequence>,
    /// The time of its data.
    pub timestamp: Option<Timestamp>,
    /// The diffs that were applied.
    pub diffs: u64,
    /// Their records.
    pub changes: u64,
    /// The objects that they created.
    pub created: u64,
    /// Those that they modified.
    pub modified: u64,
    /// Those that they deleted.
    pub deleted: u64,
    /// The records that skipped a version. That is normal in daily extracts; elsewhere edits may be lost.
    pub version_jumps: u64,
}

impl Update {
    /// Of the replica at this path, from the stream that it names, up to that stream's head.
    pub fn of(replica: impl AsRef<Path>) -> Self {
        Self {
            replica: replica.as_ref().to_owned(),
            server: None,
            options: UpdateOptions::default(),
            requests: StreamOptions::default(),
            for_file: OpenOptions::default(),
            for_store: ReplicaOptions::default(),
        }
    }

    /// The stream, as a URL or a folder. The replica remembers it.
    pub fn server(mut self, address: impl Into<String>) -> Self {
        self.server = Some(address.into());
        self
    }

    /// Where the data stands: the last sequence in it, or its time. This overrides what the replica says.
    pub fn start(mut self, point: Point) -> Result<Self> {
        self.options.from = Some(in_stream(point)?);
        Ok(self)
    }

    /// Stops at this sequence, or at the last one stamped at or before this time.
    pub fn until(mut self, point: Point) -> Result<Self> {
        self.options.until = Some(in_stream(point)?);
        Ok(self)
    }

    /// Adds a coarser stream of the same data, to use while far behind.
    pub fn catch_up(mut self, address: impl Into<String>) -> Self {
        self.options.catch_up.push(address.into());
        self
    }

    /// Of a store with several sources, updates only this one.
    pub fn source(mut self, name: impl Into<String>) -> Self {
        self.options.source = Some(name.into());
        self
    }

    /// Keeps the replica to a region from now on, with the nodes within `margin` metres of it.
    pub fn region(mut self, region: &Region, margin: u32) -> Result<Self> {
        self.options.region = RegionChoice::To(Clip::new(region, margin)?);
        Ok(self)
    }

    /// Whether to stop before a diff that skips a version.
    pub fn strict(mut self, strict: bool) -> Self {
        self.options.strict = strict;
        self
    }

    /// Whether to accept a PBF whose bytes have changed since its ledger saw it.
    pub fn rebase(mut self, rebase: bool) -> Self {
        self.for_file.rebase = rebase;
        self
    }

    /// How long a store keeps past revisions readable, from now on.
    pub fn retain(mut self, retention: Retention) -> Self {
        self.for_store.retention = Some(retention);
        self
    }

    /// A Netscape cookie jar, which is sent to the stream's host only.
    pub fn cookie_jar(mut self, path: impl Into<PathBuf>) -> Self {
        self.requests.cookie_jar = Some(path.into());
        self
    }

    /// How long one request may stall. The default is a minute.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.requests.timeout = timeout;
        self
    }

    /// The further attempts at one file. The default is five.
    pub fn retries(mut self, retries: u32) -> Self {
        self.requests.retries = retries;
        self
    }

    /// Who is told how far it has come, and may stop it.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.requests.cancellation = progress.cancellation().clone();
        self.for_store.progress = progress.clone();
        self.options.progress = progress;
        self
    }

    /// Does it. While another process updates the replica, it fails as [`Locked`](crate::ErrorKind::Locked).
    pub fn run(&self) -> Result<Updated> {
        let mut replica = self.open()?;
        let counts = match replica.sources().len() {
            1 => self.run_one_source(&mut *replica),
            _ => self.run_sources(&mut *replica),
        };
        // Whatever else failed on the way out, this is the cause.
        let (diffs, tally) = counts.or_else(|error| self.requests.cancellation.check().and(Err(error)))?;
        let claim = replica.claim();
        Ok(Updated {
            sequence: claim.sequence,
            timestamp: claim.timestamp,
            diffs,
            changes: tally.changes,
            created: tally.created.total(),
            modified: tally.modified.total(),
            deleted: tally.deleted.total(),
            version_jumps: tally.version_jumps,
        })
    }

    fn run_one_source(&self, replica: &mut dyn Replica) -> Result<(u64, Tally)> {
        let stream = self.stream_of(replica)?;
        let (summary, ending) = self.follow(replica, &stream);
        summary.nodes_outside.warning("a region").into_iter().for_each(|warning| tracing::warn!("{warning}"));
        ending.map(|_| (summary.diffs, summary.tally))
    }

    fn run_sources(&self, replica: &mut dyn Replica) -> Result<(u64, Tally)> {
        let mut update = self.of_sources(replica)?;
        update.run(replica, &mut drop)?;
        update.failure().map_or(Ok(()), Err)?;
        let reports = update.reports();
        let mut tally = Tally::default();
        reports.iter().for_each(|report| tally += report.tally);
        Ok((reports.iter().map(|report| report.diffs).sum(), tally))
    }

    pub(crate) fn open(&self) -> Result<Box<dyn Replica + Send>> {
        open_replica_with(&self.replica, self.for_file.clone(), self.for_store.clone())
    }

    pub(crate) fn of_sources(&self, replica: &dyn Replica) -> Result<SourcesUpdate> {
        SourcesUpdate::new(replica, self.server.as_deref(), &self.requests, &self.options, None)
    }

    /// The stream that was given, or else the replica's own.
    pub(crate) fn stream_of(&self, replica: &dyn Replica) -> Result<Stream> {
        let claim = replica.claim();
        let has_position = claim.sequence.is_some() || claim.timestamp.is_some() || self.options.from.is_some();
        let own = replica.final_stream()?.filter(|_| has_position && claim.server.is_some());
        let Some(address) = self.server.as_deref().or(own.as_ref().map(|url| url.as_str())) else {
            let lacks = if has_position { "names no stream" } else { "has no position" };
            return Err(Error::usage(format_args!("{} {lacks}", self.replica.display())).with_hints(
                "give the server of its stream; there is no default one",
                "name the stream with --server URL; there is no default one",
            ));
        };
        Stream::open(address, &self.requests)
    }

    /// Runs the update loop. The summary tells what was committed, even if it then failed.
    pub(crate) fn follow(&self, replica: &mut dyn Replica, stream: &Stream) -> (Summary, Result<Ending>) {
        let stream = stream.clone().with_quarantine(&replica.quarantine());
        let mut update = osmtide_replication::Update::new(replica, &stream, &self.options);
        let ending = update.run();
        let summary = update.summary().clone();
        if let Some(jump) = summary.tally.first_jump {
            let count = summary.tally.version_jumps;
            let jumps = if count == 1 { "version jump" } else { "version jumps" };
            tracing::warn!(
                "{count} {jumps}, such as: {jump}. That is normal in daily extracts; elsewhere edits may be lost"
            );
        }
        (summary, ending)
    }
}

fn in_stream(point: Point) -> Result<StreamPoint> {
    match point {
        Point::Sequence(sequence) => Ok(StreamPoint::Sequence(sequence)),
        Point::Time(time) => Ok(StreamPoint::Time(time)),
        other => {
            Err(Error::usage(format_args!("{other} is no place in a stream")).with_hint("give a sequence or a time"))
        }
    }
}

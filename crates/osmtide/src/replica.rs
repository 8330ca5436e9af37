//! Where a replica stands, and what went into it.

use std::path::Path;

use osmtide_replication::ledger::{Entry, Event};
use osmtide_replication::{Claim, Clock, Stream, StreamOptions, SystemClock};
use osmtide_store::AnyReplica;
use serde::Serialize;

use crate::{Error, Progress, Result, Sequence, StreamUrl, Timestamp};

/// A store or a PBF file, to look at. It takes no lock.
#[derive(Clone, Debug)]
pub struct Replica(AnyReplica);

/// A replica's position, beside its stream's head. What is not known is `None`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The stream that it follows.
    pub server: Option<StreamUrl>,
    /// Its sequence in that stream.
    pub sequence: Option<Sequence>,
    /// The time of its data.
    pub timestamp: Option<Timestamp>,
    /// The age of its data.
    pub lag_seconds: Option<u64>,
    /// The stream's newest sequence.
    pub head_sequence: Option<Sequence>,
    /// The diffs that it lacks. With several sources, the most that any lacks.
    pub behind: Option<u32>,
}

/// One line of a ledger. It serializes to all the fields that `osmtide ledger` gives as JSON.
#[derive(Clone, Debug, Serialize)]
pub struct LedgerEntry(pub(crate) Entry);

impl Replica {
    /// The replica at this path. Each question opens it anew.
    pub fn at(path: impl AsRef<Path>) -> Self {
        Self(AnyReplica::at(path.as_ref()))
    }

    /// What the replica says of itself. It asks no server.
    pub fn position(&self) -> Result<Status> {
        Ok(Status::of(&osmtide_replication::Status::new(self.0.claim()?, SystemClock.now())))
    }

    /// The same with what its stream says, or another `server`. It fails if the two do not fit.
    pub fn status(&self, server: Option<&str>) -> Result<Status> {
        let sources = self.0.sources()?;
        if let [only] = &sources[..] {
            return self.compare(only.claim.clone(), server);
        }
        if server.is_some() {
            return Err(Error::usage("the store has several sources, and a server fits only one of them"));
        }
        let mut status = self.position()?;
        for source in sources {
            let own =
                self.compare(source.claim, None).map_err(|error| error.at(format_args!("source {}", source.name)))?;
            status.behind = status.behind.max(own.behind);
        }
        Ok(status)
    }

    fn compare(&self, claim: Claim, server: Option<&str>) -> Result<Status> {
        let address = server.or(claim.server.as_ref().map(StreamUrl::as_str));
        let address = address.ok_or_else(|| Error::usage("no stream is known").with_hint("give its server"))?;
        let stream = Stream::open(address, &StreamOptions::default())?;
        let mut status = osmtide_replication::Status::new(claim, SystemClock.now());
        status.compare(self.0.path(), &stream)?;
        Ok(Status::of(&status))
    }

    /// Gives `visit` each entry of its ledger, oldest first, and checks their chain of hashes on the way.
    pub fn ledger(&self, mut visit: impl FnMut(LedgerEntry) -> Result<()>) -> Result<()> {
        self.0.read_ledger(|entry| visit(LedgerEntry(entry)))
    }

    /// Checks the replica and its ledger in full, and gives the number of its objects.
    pub fn verify(&self, progress: &Progress) -> Result<u64> {
        Ok(self.0.verify(progress)?.objects)
    }
}

impl Status {
    fn of(status: &osmtide_replication::Status) -> Self {
        Self {
            server: status.claim.server.clone(),
            sequence: status.claim.sequence,
            timestamp: status.claim.timestamp,
            lag_seconds: status.lag_seconds,
            head_sequence: status.head_sequence,
            behind: status.behind,
        }
    }
}

impl LedgerEntry {
    /// When it was written.
    pub fn applied_at(&self) -> Timestamp {
        self.0.applied_at
    }

    /// What it records, like `base`, `diff`, `repair` or `commit`.
    pub fn kind(&self) -> &'static str {
        match self.0.event {
            Event::Base(_) => "base",
            Event::Start(_) => "start",
            Event::Diff(_) => "diff",
            Event::Repair(_) => "repair",
            Event::SourceAdded(_) => "source_added",
            Event::SourceRemoved(_) => "source_removed",
            Event::Settings(_) => "settings",
            Event::Commit(_) => "commit",
        }
    }

    /// The sequence of the diff, if it records one.
    pub fn diff(&self) -> Option<Sequence> {
        if let Event::Diff(diff) = &self.0.event { Some(diff.sequence) } else { None }
    }
}

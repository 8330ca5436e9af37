//! What the update loop needs of a replica, and what all replicas share.

use std::path::{Path, PathBuf};

use osmtide_formats::{Header, Lock, StreamState};
use osmtide_model::merge::Keep;
use osmtide_model::{Bounds, Error, Position, Progress, Result, Sequence, StreamUrl, Tally, Timestamp};
use serde::{Deserialize, Serialize};

use crate::ledger::{Entry, Event};
use crate::{FetchedDiff, Holdings, Moved, Settings, SourceInfo, source_name};

/// As much of a position as some data knows of itself. It is checked against the stream before it is used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClaimedPosition {
    /// The stream.
    pub server: Option<StreamUrl>,
    /// The last diff in the data.
    pub sequence: Option<Sequence>,
    /// The time of the data.
    pub timestamp: Option<Timestamp>,
}

impl ClaimedPosition {
    /// The sequence and the timestamp, if both are known.
    pub fn state(&self) -> Option<StreamState> {
        Some(StreamState { sequence: self.sequence?, timestamp: self.timestamp? })
    }

    pub(crate) fn in_header(&self, header: Header) -> Header {
        Header { server: self.server.clone(), sequence: self.sequence, timestamp: self.timestamp, ..header }
    }
}

impl From<&Header> for ClaimedPosition {
    fn from(header: &Header) -> Self {
        Self { server: header.server.clone(), sequence: header.sequence, timestamp: header.timestamp }
    }
}

impl From<Position> for ClaimedPosition {
    fn from(Position { server, sequence, timestamp }: Position) -> Self {
        Self { server: Some(server), sequence: Some(sequence), timestamp: Some(timestamp) }
    }
}

/// Consecutive diffs to stage.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    /// The diffs in order. There are none when only the position changes.
    pub diffs: &'a [FetchedDiff],
    /// Where the commit will leave the replica.
    pub position: &'a Position,
    /// Whether the diffs are an overlap, or part of one. The states between them are not true states of the data.
    pub overlap: bool,
}

/// Data plus its position, which move in one atomic step.
///
/// The loop stages a batch, then commits or discards it. An overlap that is larger than a batch is staged in
/// several calls and committed once. After a failed commit the replica must be opened again.
pub trait Replica {
    /// The file that the user named, for messages.
    fn path(&self) -> &Path;

    /// The folder for this replica's unreadable diffs.
    fn quarantine(&self) -> PathBuf {
        beside(&self.path().canonicalize().unwrap_or_else(|_| self.path().to_owned()), "quarantine")
    }

    /// The committed position, as far as it is known.
    fn claim(&self) -> ClaimedPosition;

    /// What the replica remembers, as of its last commit.
    fn settings(&self) -> Result<Settings> {
        Ok(Settings::default())
    }

    /// The stream that it follows unless told otherwise: its own or, in the middle of a catch-up, the final one.
    fn final_stream(&self) -> Result<Option<StreamUrl>> {
        let claim = self.claim();
        Ok(self.settings()?.unfinished_catch_up(&claim).map(|catch_up| catch_up.server.clone()).or(claim.server))
    }

    /// The box in its header.
    fn bounds(&self) -> Result<Option<Bounds>> {
        Ok(None)
    }

    /// Its objects, with all that is staged, if it can be asked for them. Only then can it be kept to a region.
    fn holdings(&self) -> Option<&dyn Holdings> {
        None
    }

    /// What the replica keeps of each object.
    fn keep(&self) -> Keep;

    /// The bytes of memory that a batch should take.
    fn batch_memory(&self) -> usize;

    /// If it can apply a diff in parts, the bytes of records beyond which one comes with an overflow.
    fn diff_memory(&self) -> Option<usize> {
        None
    }

    /// Whether to read each diff's state, and not only that of a batch's last.
    fn wants_every_state(&self) -> bool {
        false
    }

    /// The latest timestamp of any object. It may cost a full read.
    fn newest_object(&mut self, progress: &Progress) -> Result<Option<Timestamp>>;

    /// The ledger's entries, newest first and read on demand.
    fn recent_entries(&self) -> Box<dyn Iterator<Item = Result<Entry>> + '_>;

    /// Applies diffs on top of what is staged, where no reader sees it yet. Gives what each diff did.
    fn stage(&mut self, batch: Batch<'_>, progress: &Progress) -> Result<Vec<Tally>>;

    /// Forgets all that is staged.
    fn discard(&mut self) -> Result<()>;

    /// Makes what is staged durable and visible, with its ledger entries: any settings and start, then each diff.
    fn commit(&mut self, events: Vec<Event>, position: &Position) -> Result<()>;

    /// Its sources. Only a store can have several, and then [`SourcesUpdate`](crate::SourcesUpdate) updates it.
    fn sources(&self) -> Vec<SourceInfo> {
        vec![SourceInfo { name: source_name(self.path()), claim: self.claim(), snapshot: None }]
    }

    /// Applies a diff of one of several sources on top of what is staged, and gives what it did.
    fn stage_from(&mut self, _source: &str, _diff: &FetchedDiff, _progress: &Progress) -> Result<Tally> {
        Err(Error::usage("only a store has several sources"))
    }

    /// Makes what is staged from several sources durable and visible as one revision. With none, it only tidies up.
    fn commit_moves(&mut self, _moves: Vec<Moved>) -> Result<()> {
        Err(Error::usage("only a store has several sources"))
    }

    /// Finishes a run that found the replica at `position` with nothing to apply.
    fn settle(&mut self, _position: &Position, _progress: &Progress) -> Result<()> {
        Ok(())
    }
}

/// The path of a replica's companion, such as `town.osm.pbf.lock`.
pub fn beside(replica: &Path, ending: &str) -> PathBuf {
    replica.with_added_extension(ending)
}

/// Takes the lock of `replica`.
///
/// The lock file stays in place: removing it would let two processes lock two different files.
pub fn lock(replica: &Path) -> Result<Lock> {
    Lock::file(&beside(replica, "lock"))
}

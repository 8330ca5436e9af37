//! All that the board knows.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use osmtide_formats::StreamState;
use osmtide_model::{Error, ErrorKind, StreamUrl, Tally, Timestamp};
use osmtide_replication::ledger::Entry;
use osmtide_replication::{ClaimedPosition, Clipped, Horizon};
use osmtide_store::{Retention, Revision};
use prometheus::{Histogram, HistogramOpts};

use super::alert::Alert;
use super::failure::{Failure, label};
use super::follower::{FollowerFacts, ReplicaState};
use super::series::{Aggregation, Series};
use super::source::SourceFacts;

const COMMIT_BUCKETS: [f64; 12] = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 300.0, 1800.0];
/// Counted from zero, since Prometheus cannot see the rise of a counter that appears at one.
const USUAL_ERRORS: [ErrorKind; 6] = {
    use ErrorKind::*;
    [Network, Missing, Unreadable, StreamBehind, Locked, Io]
};

/// How far the service is from its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Running,
    /// Work in hand is finished, and none is begun.
    Finishing,
    /// Work in hand is dropped.
    Ending,
}

/// What is on the disks, in bytes.
#[derive(Clone, Default)]
pub(crate) struct Sizes {
    pub(crate) replica: Option<u64>,
    pub(crate) feed: Option<u64>,
    /// The free space on the replica's disk.
    pub(crate) free: Option<u64>,
    /// The least free space under a follower's folder, and that folder.
    pub(crate) fullest: Option<(u64, PathBuf)>,
    /// The number of diffs in the quarantine.
    pub(crate) quarantined: usize,
}

#[derive(Clone)]
pub(crate) struct Facts {
    /// Counts calls of [`Board::change`].
    pub(crate) changes: u64,
    pub(crate) phase: Phase,
    /// Counts a person's requests to try again at once.
    pub(crate) nudges: u64,
    /// Counts the states that the replica has been seen in. Followers run when it moves.
    pub(crate) generation: u64,
    /// When the commit in hand began.
    pub(crate) committing: Option<Instant>,
    /// When the loop last showed that it is not stuck.
    pub(crate) heartbeat: Instant,
    pub(crate) started: Timestamp,

    pub(crate) claim: ClaimedPosition,
    pub(crate) revision: Option<Revision>,
    /// The stream that is polled. While the replica catches up on another, it is not the claim's.
    pub(crate) server: Option<StreamUrl>,
    pub(crate) head: Option<StreamState>,
    pub(crate) horizon: Option<(Horizon, Instant)>,
    pub(crate) last_poll: Option<Timestamp>,
    pub(crate) last_advance: Option<Timestamp>,
    /// When a request last got its answer.
    pub(crate) last_answer: Option<Timestamp>,
    pub(crate) failure: Option<Failure>,
    /// The requests that have failed and are being repeated, by URL.
    pub(crate) retries: BTreeMap<String, Failure>,
    pub(crate) holds_lock: bool,
    /// Whether the replica has reached the option `until`, and takes no more diffs.
    pub(crate) is_at_until: bool,
    pub(crate) sizes: Sizes,
    /// How long the store keeps its feed for a follower.
    pub(crate) follower_limit: Option<Retention>,

    pub(crate) diffs: u64,
    pub(crate) tally: Tally,
    /// The sums, without ids, for a replica that is kept to a region.
    pub(crate) clipped: Option<Clipped>,
    pub(crate) errors: BTreeMap<String, u64>,
    pub(crate) commit_seconds: Histogram,
    pub(crate) lag_series: Series,
    pub(crate) change_series: Series,
    /// The ledger's last entries, newest first.
    pub(crate) ledger: VecDeque<Entry>,

    /// The sources of a store that has several. Their heads and failures are here, and not above.
    pub(crate) sources: Vec<SourceFacts>,
    /// For each source, its automatic repairs since the start, and the objects that differed when it was last compared.
    pub(crate) repairs: BTreeMap<String, u64>,
    pub(crate) drift: BTreeMap<String, u64>,

    pub(crate) followers: Vec<FollowerFacts>,
    pub(crate) alerts: Vec<Alert>,
}

impl Facts {
    pub(crate) fn new(followers: Vec<FollowerFacts>) -> Self {
        let commit = HistogramOpts::new("osmtide_commit_duration_seconds", "Time to apply and commit one batch.");
        Self {
            changes: 0,
            phase: Phase::Running,
            nudges: 0,
            generation: 0,
            committing: None,
            heartbeat: Instant::now(),
            started: now(),
            claim: ClaimedPosition::default(),
            revision: None,
            server: None,
            head: None,
            horizon: None,
            last_poll: None,
            last_advance: None,
            last_answer: None,
            failure: None,
            retries: BTreeMap::new(),
            holds_lock: false,
            is_at_until: false,
            sizes: Sizes::default(),
            follower_limit: None,
            diffs: 0,
            tally: Tally::default(),
            clipped: None,
            errors: USUAL_ERRORS.map(|kind| (label(kind), 0)).into(),
            commit_seconds: Histogram::with_opts(commit.buckets(COMMIT_BUCKETS.into())).expect("a valid histogram"),
            lag_series: Series::new(Aggregation::Seconds),
            change_series: Series::new(Aggregation::Count),
            ledger: VecDeque::new(),
            sources: Vec::new(),
            repairs: BTreeMap::new(),
            drift: BTreeMap::new(),
            followers,
            alerts: Vec::new(),
        }
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.phase > Phase::Running
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.needs_person)
    }

    /// What holds the updates up: the loop's last failure, or else the request that has been failing longest.
    pub(crate) fn trouble(&self) -> Option<&Failure> {
        self.failure.as_ref().or_else(|| self.retries.values().min_by_key(|failure| failure.since))
    }

    /// Whether the stream has dropped the next diff.
    pub(crate) fn has_expired(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.error.kind() == ErrorKind::Expired)
    }

    pub(crate) fn place(&self) -> ReplicaState {
        ReplicaState { claim: self.claim.clone(), revision: self.revision }
    }

    /// The age of the data.
    pub(crate) fn lag(&self) -> Option<Duration> {
        Some(now().since(self.claim.timestamp?))
    }

    /// The diffs that the replica lacks, if it counts in the same stream as the head. Of several sources, the most.
    pub(crate) fn behind(&self) -> Option<u32> {
        if !self.sources.is_empty() {
            return self.sources.iter().map(SourceFacts::behind).max().flatten();
        }
        self.head?.sequence.0.checked_sub(self.claim.sequence?.0).filter(|_| self.claim.server == self.server)
    }

    /// Whether the stream has a diff that the replica lacks.
    pub(crate) fn lacks_diffs(&self) -> bool {
        if !self.sources.is_empty() {
            return !self.is_at_until && self.sources.iter().any(SourceFacts::lacks_diffs);
        }
        let is_later = || self.head.is_some_and(|head| Some(head.timestamp) > self.claim.timestamp);
        !self.is_at_until && self.behind().map_or_else(is_later, |behind| behind > 0)
    }

    /// How long the stream will keep the next diff. It runs down while the stream cannot be asked.
    pub(crate) fn time_to_expiry(&self) -> Option<Duration> {
        if self.has_expired() {
            return Some(Duration::ZERO);
        }
        let (horizon, seen) = self.horizon?;
        Some(horizon.time_left(self.claim.timestamp?)?.saturating_sub(seen.elapsed()))
    }

    pub(crate) fn count_error(&mut self, error: &Error) {
        *self.errors.entry(label(error.kind())).or_default() += 1;
    }

    /// Notes where the replica stands. If that is news, the followers have work.
    pub(crate) fn move_to(&mut self, claim: ClaimedPosition, revision: Option<Revision>) {
        if (&claim, revision) != (&self.claim, self.revision) {
            self.claim = claim;
            self.revision = revision;
            self.generation += 1;
            self.followers.iter_mut().for_each(FollowerFacts::note_commit);
        }
    }
}

pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}

//! What the threads of a service know of each other. Metrics, alerts and the page are all views of it.

mod follower;
mod series;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use osmtide_formats::State;
use osmtide_model::{Error, ErrorKind, StreamUrl, Tally, Timestamp, redact};
use osmtide_replication::ledger::Entry;
use osmtide_replication::{Claim, Clipped, Horizon};
use osmtide_store::Revision;
use prometheus::{Histogram, HistogramOpts};

pub(crate) use self::follower::{FollowerFacts, MetricType, OwnMetric};
pub(crate) use self::series::{Measure, Series};
use crate::alerts::Alert;

const COMMIT_BUCKETS: [f64; 12] = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 300.0, 1800.0];
/// Counted from zero, since Prometheus cannot see the rise of a counter that appears at one.
const USUAL_ERRORS: [ErrorKind; 6] = {
    use ErrorKind::*;
    [Network, Missing, Unreadable, StreamBehind, Locked, Io]
};

/// The facts behind a lock, which is never held during I/O.
pub(crate) struct Board {
    facts: Mutex<Facts>,
    changed: Condvar,
}

impl Board {
    pub(crate) fn new(followers: Vec<FollowerFacts>) -> Self {
        Self { facts: Mutex::new(Facts::new(followers)), changed: Condvar::new() }
    }

    /// The facts, to read them or to change what nobody waits for.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the facts, and wakes all who wait.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Facts) -> T) -> T {
        let mut facts = self.lock();
        facts.changes += 1;
        self.changed.notify_all();
        change(&mut facts)
    }

    /// Waits until `condition` holds, but no longer than `most`. Tells whether it holds.
    pub(crate) fn wait(&self, most: Duration, condition: impl Fn(&Facts) -> bool) -> bool {
        let waited = self.changed.wait_timeout_while(self.lock(), most, |facts| !condition(facts));
        condition(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}

/// How far the service is from its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Running,
    /// Work in hand is finished, and none is begun.
    Finishing,
    /// Work in hand is dropped.
    Ending,
}

/// Why the loop or a follower last failed.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    /// The error, without credentials.
    pub(crate) error: Error,
    /// The wait before the next attempt.
    pub(crate) back_off: Duration,
    pub(crate) at_cap: bool,
    pub(crate) needs_person: bool,
}

impl Failure {
    pub(crate) fn new(error: &Error, back_off: Duration, at_cap: bool, needs_person: bool) -> Self {
        let clean = Error::new(error.kind(), redact(&error.to_string()));
        let error = error.hint().into_iter().fold(clean, |clean, hint| clean.with_hint(redact(hint)));
        Self { error, back_off, at_cap, needs_person }
    }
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

    pub(crate) claim: Claim,
    pub(crate) revision: Option<Revision>,
    /// The stream that is polled. While the replica catches up on another, it is not the claim's.
    pub(crate) server: Option<StreamUrl>,
    pub(crate) head: Option<State>,
    pub(crate) horizon: Option<(Horizon, Instant)>,
    pub(crate) last_poll: Option<Timestamp>,
    pub(crate) last_advance: Option<Timestamp>,
    pub(crate) failure: Option<Failure>,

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
            claim: Claim::default(),
            revision: None,
            server: None,
            head: None,
            horizon: None,
            last_poll: None,
            last_advance: None,
            failure: None,
            diffs: 0,
            tally: Tally::default(),
            clipped: None,
            errors: USUAL_ERRORS.map(|kind| (label(kind), 0)).into(),
            commit_seconds: Histogram::with_opts(commit.buckets(COMMIT_BUCKETS.into())).expect("a valid histogram"),
            lag_series: Series::new(Measure::Seconds),
            change_series: Series::new(Measure::Count),
            ledger: VecDeque::new(),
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

    pub(crate) fn is_healthy(&self) -> bool {
        !self.alerts.iter().any(|alert| alert.kind.is_critical())
    }

    /// The age of the data.
    pub(crate) fn lag(&self) -> Option<Duration> {
        Some(now().since(self.claim.timestamp?))
    }

    /// The diffs that the replica lacks, if it counts in the same stream as the head.
    pub(crate) fn behind(&self) -> Option<u32> {
        self.head?.sequence.0.checked_sub(self.claim.sequence?.0).filter(|_| self.claim.server == self.server)
    }

    /// Whether the stream has a diff that the replica lacks.
    pub(crate) fn lacks_diffs(&self) -> bool {
        let is_later = || self.head.is_some_and(|head| Some(head.timestamp) > self.claim.timestamp);
        self.behind().map_or_else(is_later, |behind| behind > 0)
    }

    /// How long the stream will keep the next diff. It runs down while the stream cannot be asked.
    pub(crate) fn time_to_expiry(&self) -> Option<Duration> {
        let (horizon, seen) = self.horizon?;
        Some(horizon.time_left(self.claim.timestamp?)?.saturating_sub(seen.elapsed()))
    }

    pub(crate) fn count_error(&mut self, error: &Error) {
        *self.errors.entry(label(error.kind())).or_default() += 1;
    }

    /// Notes where the replica stands. If that is news, the followers have work.
    pub(crate) fn move_to(&mut self, claim: Claim, revision: Option<Revision>) {
        if (&claim, revision) != (&self.claim, self.revision) {
            (self.claim, self.revision, self.generation) = (claim, revision, self.generation + 1);
            self.followers.iter_mut().for_each(FollowerFacts::note_commit);
        }
    }
}

pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}

/// The kind as metrics and logs name it, such as `stream_behind`.
pub(crate) fn label(kind: ErrorKind) -> String {
    let name = format!("{kind:?}");
    let parted = name.chars().flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain([letter]));
    String::from_iter(parted.skip(1)).to_lowercase()
}

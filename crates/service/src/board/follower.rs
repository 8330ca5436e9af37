//! What the board knows of one follower.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use osmtide_model::Timestamp;
use osmtide_replication::ClaimedPosition;
use osmtide_store::Revision;

use super::failure::Failure;
use super::series::Series;
use crate::followers::watch::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MetricType {
    Gauge,
    Counter,
}

/// One of a follower's own metrics, with a value for each set of labels.
#[derive(Clone)]
pub(crate) struct OwnMetric {
    pub(crate) kind: MetricType,
    pub(crate) help: &'static str,
    pub(crate) values: BTreeMap<Vec<(&'static str, String)>, f64>,
}

/// A state of the replica. Only a store's has a revision.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ReplicaState {
    pub(crate) claim: ClaimedPosition,
    pub(crate) revision: Option<Revision>,
}

#[derive(Clone, Default)]
pub(crate) struct FollowerFacts {
    pub(crate) name: String,
    pub(crate) kind: String,
    /// The follower that it never passes.
    pub(crate) after: Option<String>,
    pub(crate) is_running: bool,
    /// The revision of its cursor, once a run has told.
    pub(crate) revision: Option<Revision>,
    /// How far its output is known to be whole, which is how far those after it may go.
    pub(crate) finished: Option<ReplicaState>,
    /// The changes that it has read, and keeps for a later run.
    pub(crate) waiting: u64,
    /// The time of the oldest commit that its output lacks.
    pub(crate) waiting_since: Option<Instant>,
    /// The time of the oldest commit since its latest run began.
    pub(crate) news_since: Option<Instant>,
    pub(crate) last_success: Option<Timestamp>,
    pub(crate) last_duration: Option<Duration>,
    pub(crate) runs: u64,
    pub(crate) errors: u64,
    pub(crate) failure: Option<Failure>,
    pub(crate) metrics: BTreeMap<&'static str, OwnMetric>,
    pub(crate) charts: BTreeMap<&'static str, Series>,
    /// The latest that a watch has taken.
    pub(crate) edits: Arc<[Entry]>,
}

impl FollowerFacts {
    pub(crate) fn new(name: &str, kind: &str, after: Option<String>) -> Self {
        Self { name: name.to_owned(), kind: kind.to_owned(), after, ..Self::default() }
    }

    pub(crate) fn begin_run(&mut self) {
        self.is_running = true;
        self.news_since = None;
    }

    /// A run that began with the replica at `newest` has ended well, and left `waiting` changes for a later one.
    pub(crate) fn end_run(&mut self, reached: ReplicaState, newest: &ReplicaState, waiting: u64) {
        self.is_running = false;
        self.failure = None;
        self.runs += 1;
        self.revision = reached.revision;
        self.waiting = waiting;
        if reached.revision >= newest.revision && (reached.revision.is_some() || reached.claim == newest.claim) {
            self.waiting_since = self.news_since;
        }
        if waiting == 0 {
            self.finished = Some(reached);
        }
    }

    pub(crate) fn record_success(&mut self, duration: Duration) {
        self.last_success = Some(SystemTime::now().into());
        self.last_duration = Some(duration);
    }

    pub(crate) fn record_failure(&mut self, failure: Failure) {
        self.is_running = false;
        self.failure = Some(failure);
        self.errors += 1;
    }

    pub(crate) fn note_commit(&mut self) {
        self.waiting_since.get_or_insert_with(Instant::now);
        self.news_since.get_or_insert_with(Instant::now);
    }

    /// How long the oldest commit that its output lacks has waited.
    pub(crate) fn lag(&self) -> Duration {
        self.waiting_since.map(|since| since.elapsed()).unwrap_or_default()
    }

    /// The revisions from its cursor up to `newest`.
    pub(crate) fn behind(&self, newest: Option<Revision>) -> Option<u64> {
        Some(newest?.0.saturating_sub(self.revision?.0))
    }
}

//! What the board knows of one follower.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use osmtide_model::Timestamp;
use osmtide_store::Revision;

use super::Failure;
use super::series::Series;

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

#[derive(Clone)]
pub(crate) struct FollowerFacts {
    pub(crate) name: String,
    pub(crate) kind: String,
    pub(crate) is_running: bool,
    /// The revision of its cursor, once a run has told.
    pub(crate) revision: Option<Revision>,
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
}

impl FollowerFacts {
    pub(crate) fn new(name: &str, kind: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind: kind.to_owned(),
            is_running: false,
            revision: None,
            waiting_since: None,
            news_since: None,
            last_success: None,
            last_duration: None,
            runs: 0,
            errors: 0,
            failure: None,
            metrics: BTreeMap::new(),
            charts: BTreeMap::new(),
        }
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

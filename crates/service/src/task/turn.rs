//! What a follower is given for one run, and what it gives back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use osmtide_formats::{RealDisk, StateFile, Stored};
use osmtide_model::{Result, redact};
use osmtide_replication::Claim;
use osmtide_store::{Revision, Store, SyncOptions};

use crate::board::{Board, Measure, MetricType, OwnMetric, Phase, Series, now};

/// How a run ended.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Done {
    pub(crate) revision: Option<Revision>,
    pub(crate) again_in: Option<Duration>,
}

impl Done {
    /// The follower's cursor is at this revision. The store keeps the feed from there on.
    pub(crate) fn at(revision: Revision) -> Self {
        Self { revision: Some(revision), again_in: None }
    }

    /// Asks for another run after `wait`, even if nothing is committed. With zero it overrides the `interval` too.
    #[must_use]
    pub(crate) fn again_in(self, wait: Duration) -> Self {
        Self { again_in: Some(wait), ..self }
    }
}

/// A follower's view of the service.
pub(crate) struct Turn {
    pub(crate) board: Arc<Board>,
    /// The follower's place on the board.
    pub(crate) index: usize,
    pub(crate) name: String,
    pub(crate) replica: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) until: Option<Revision>,
}

impl Turn {
    /// The follower's name.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The replica's path.
    pub(crate) fn replica(&self) -> &Path {
        &self.replica
    }

    /// Opens the store. Do not keep it between runs: a person may put another in its place.
    pub(crate) fn store(&self) -> Result<Store> {
        Store::open(&self.replica)
    }

    /// The revision that this run must not pass.
    pub(crate) fn until(&self) -> Option<Revision> {
        self.until
    }

    /// The choices for a sync that stops there.
    pub(crate) fn sync_options(&self) -> SyncOptions {
        let mut options = SyncOptions::default();
        options.until = self.until;
        options
    }

    /// The replica's position after the latest commit.
    pub(crate) fn claim(&self) -> Claim {
        self.board.lock().claim.clone()
    }

    /// A path beside the replica for something that this follower keeps, such as `own_file("cursor")`.
    pub(crate) fn own_file(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.name))
    }

    /// The file for the cursor of a follower that has no folder of its own.
    pub(crate) fn cursor_file<S: Stored>(&self) -> StateFile<S> {
        StateFile::new(Arc::new(RealDisk), self.own_file("cursor"))
    }

    /// Waits, unless the process is about to end. Then it gives `false`, and the run should return at once.
    pub(crate) fn pause(&self, duration: Duration) -> bool {
        !self.board.wait(duration, |facts| facts.phase == Phase::Ending)
    }

    /// Sets the gauge `osmtide_NAME`, which also gets the label `follower`. Keep label values to a small set.
    pub(crate) fn gauge(&self, name: &'static str, help: &'static str, labels: &[(&'static str, &str)], value: f64) {
        self.measure(MetricType::Gauge, name, help, labels, |held| *held = value);
    }

    /// Adds to the counter `osmtide_NAME`, which also gets the label `follower`. The name must end in `_total`.
    pub(crate) fn count(&self, name: &'static str, help: &'static str, labels: &[(&'static str, &str)], amount: u64) {
        self.measure(MetricType::Counter, name, help, labels, |held| *held += amount as f64);
    }

    /// Adds a count, as of now, to the status page's bar chart with this title.
    pub(crate) fn plot(&self, title: &'static str, count: u64) {
        let charts = &mut self.board.lock().followers[self.index].charts;
        charts.entry(title).or_insert_with(|| Series::new(Measure::Count)).add(now(), count as f64);
    }

    fn measure(
        &self,
        kind: MetricType,
        name: &'static str,
        help: &'static str,
        labels: &[(&'static str, &str)],
        change: impl FnOnce(&mut f64),
    ) {
        let labels = labels.iter().map(|(key, value)| (*key, redact(value))).collect();
        let metrics = &mut self.board.lock().followers[self.index].metrics;
        let metric = metrics.entry(name).or_insert_with(|| OwnMetric { kind, help, values: BTreeMap::new() });
        change(metric.values.entry(labels).or_default());
    }
}

//! What a follower is given for one run, and what it gives back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use osmtide_formats::{RealDisk, StateFile, Stored};
use osmtide_model::{Result, redact};
use osmtide_replication::ClaimedPosition;
use osmtide_store::{AnyReplica, Holder, Revision, Store, SyncOptions};

use crate::board::{Aggregation, Board, MetricType, OwnMetric, Phase, ReplicaState, Series, now};
use crate::followers::watch::Entry;

/// How a run ended.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Done {
    pub(crate) revision: Option<Revision>,
    pub(crate) again_in: Option<Duration>,
    pub(crate) is_idle: bool,
    pub(crate) waiting: u64,
}

impl Done {
    /// The follower's cursor is at this revision.
    pub(crate) fn at(revision: Revision) -> Self {
        Self { revision: Some(revision), ..Self::default() }
    }

    /// The run had no reason to do its work, so it does not show that the work can succeed.
    #[must_use]
    pub(crate) fn idle(self) -> Self {
        Self { is_idle: true, ..self }
    }

    /// The output lacks this many changes from before the cursor, which wait for a later run.
    #[must_use]
    pub(crate) fn with_waiting(self, changes: u64) -> Self {
        Self { waiting: changes, ..self }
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
    name: String,
    replica: AnyReplica,
    folder: PathBuf,
    /// Where this run is to end. Without a revision, a store's follower goes to the newest.
    pub(crate) goal: ReplicaState,
}

impl Turn {
    /// Logs a failure that is not the one with which the run ends.
    pub(crate) fn warn_of(&self, error: &osmtide_model::Error) {
        tracing::warn!(follower = self.name(), hint = error.command_hint(), "{error}");
    }

    /// `folder` is where followers keep their own files.
    pub(crate) fn new(board: Arc<Board>, index: usize, name: &str, replica: &Path, folder: &Path) -> Self {
        let replica = AnyReplica::at(&std::path::absolute(replica).unwrap_or_else(|_| replica.to_owned()));
        Self { board, index, name: name.to_owned(), replica, folder: folder.to_owned(), goal: ReplicaState::default() }
    }

    /// The follower's name.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The replica.
    pub(crate) fn replica(&self) -> &AnyReplica {
        &self.replica
    }

    /// Opens the store. Do not keep it between runs: a person may put another in its place.
    pub(crate) fn store(&self) -> Result<Store> {
        Store::open(self.replica.path())
    }

    /// The revision that this run must not pass.
    pub(crate) fn until(&self) -> Option<Revision> {
        self.goal.revision
    }

    /// The choices for a sync that stops there.
    pub(crate) fn sync_options(&self) -> SyncOptions {
        let mut options = SyncOptions::default();
        options.until = self.goal.revision;
        options
    }

    /// The position that this run is to reach, for a replica that has no revisions.
    pub(crate) fn claim(&self) -> ClaimedPosition {
        self.goal.claim.clone()
    }

    /// A path beside the replica for something that this follower keeps, such as `own_file("cursor")`.
    pub(crate) fn own_file(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.name))
    }

    /// A folder beside the replica for a follower that was given none.
    pub(crate) fn own_folder(&self) -> PathBuf {
        own_folder(&self.folder, &self.name)
    }

    /// How the store knows a follower that has no folder of its own.
    pub(crate) fn holder(&self) -> Holder {
        Holder::of_folder(&self.name, &self.own_file("cursor"))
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
        charts.entry(title).or_insert_with(|| Series::new(Aggregation::Count)).add(now(), count as f64);
    }

    /// Sets the edits that the status page lists for this follower.
    pub(crate) fn list_edits(&self, edits: Vec<Entry>) {
        self.board.lock().followers[self.index].edits = edits.into();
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

/// `folder` is where followers keep their own files.
pub(crate) fn own_folder(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.files"))
}

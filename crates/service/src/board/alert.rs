//! An alert. `docs/reference/runbook.md` has the remedy for each kind.

use std::time::SystemTime;

use osmtide_model::Timestamp;
use serde_json::{Value, json};

use super::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AlertKind {
    Halted,
    Failing,
    Stalled,
    Lag,
    Expiring,
    Quiet,
    Disk,
    FollowerFailing,
    FollowerBehind,
    // These tell of something that happened once, and so never resolve.
    Repaired,
    RepairFailed,
    Drift,
}

impl AlertKind {
    /// Those that last.
    pub(crate) const ALL: [Self; 9] = [
        Self::Halted,
        Self::Failing,
        Self::Stalled,
        Self::Lag,
        Self::Expiring,
        Self::Quiet,
        Self::Disk,
        Self::FollowerFailing,
        Self::FollowerBehind,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Halted => "halted",
            Self::Failing => "failing",
            Self::Stalled => "stalled",
            Self::Lag => "lag",
            Self::Expiring => "expiring",
            Self::Quiet => "quiet",
            Self::Disk => "disk",
            Self::FollowerFailing => "follower_failing",
            Self::FollowerBehind => "follower_behind",
            Self::Repaired => "repaired",
            Self::RepairFailed => "repair_failed",
            Self::Drift => "drift",
        }
    }

    /// Whether the replica is not being kept current, so that `/healthz` fails.
    pub(crate) fn is_critical(self) -> bool {
        matches!(self, Self::Halted | Self::Failing | Self::Stalled | Self::Lag)
    }

    pub(crate) fn severity(self) -> &'static str {
        if self.is_critical() { "critical" } else { "warning" }
    }

    /// Whether its reason is that of a failure.
    pub(crate) fn is_of_failure(self) -> bool {
        matches!(self, Self::Halted | Self::Failing | Self::FollowerFailing)
    }

    /// Whether the condition also holds in the ordinary course of things, for a while.
    pub(crate) fn must_last(self) -> bool {
        matches!(self, Self::Stalled | Self::Lag | Self::Expiring | Self::Quiet)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Alert {
    pub(crate) kind: AlertKind,
    pub(crate) follower: Option<String>,
    /// The source that it is about, where there is a choice.
    pub(crate) source: Option<String>,
    pub(crate) reason: String,
    pub(crate) hint: Option<String>,
    pub(crate) since: Timestamp,
}

impl Alert {
    pub(crate) fn new(kind: AlertKind, reason: String) -> Self {
        Self { kind, follower: None, source: None, reason, hint: None, since: SystemTime::now().into() }
    }

    pub(crate) fn of_failure(kind: AlertKind, Failure { error, .. }: &Failure) -> Self {
        Self { hint: error.command_hint().map(str::to_owned), ..Self::new(kind, error.to_string()) }
    }

    pub(crate) fn key(&self) -> (AlertKind, Option<String>) {
        (self.kind, self.follower.clone().or_else(|| self.source.clone()))
    }

    /// The alert as `/healthz` and the webhook give it.
    pub(crate) fn json(&self) -> Value {
        let Self { kind, follower, source, reason, hint, since } = self;
        json!({
            "alert": kind.name(),
            "severity": kind.severity(),
            "follower": follower,
            "source": source,
            "reason": reason,
            "hint": hint,
            "since": since,
        })
    }
}

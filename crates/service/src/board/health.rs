//! What the facts say of the service's health, for the page and for `/healthz` alike.

use std::time::{Duration, Instant};

use osmtide_formats::StreamState;
use osmtide_model::{ErrorKind, Timestamp};
use osmtide_replication::Horizon;

use super::alert::{Alert, AlertKind};
use super::facts::{Facts, now};
use super::failure::Failure;

/// A stream is quiet when its head is older than this, and than this many of its usual steps.
const QUIET: (Duration, u32) = (Duration::from_hours(1), 3);
/// The step of a stream that is too short to tell. No stream in use has a longer one.
const LONGEST_STEP: Duration = Duration::from_hours(24);
const LOCK_IS_HELD: &str = "The service holds the replica's lock, so stop it before a repair, or wait for the alert \
    `failing`, at which it lets go";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    Healthy,
    /// Something has failed, or a warning fires.
    Degraded,
    /// A critical alert fires.
    Unhealthy,
}

impl Health {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Healthy => "healthy",
            Self::Degraded => "degraded",
            Self::Unhealthy => "unhealthy",
        }
    }
}

/// One thing that is wrong, whether or not it has raised an alert yet.
pub(crate) struct Problem {
    pub(crate) alert: Option<AlertKind>,
    pub(crate) follower: Option<String>,
    pub(crate) reason: String,
    pub(crate) hint: Option<String>,
    pub(crate) since: Timestamp,
    pub(crate) next_attempt: Option<Timestamp>,
}

impl Facts {
    pub(crate) fn health(&self) -> Health {
        // The replica of a quiet stream is as current as it can be.
        let is_warned = self.alerts.iter().any(|alert| alert.kind != AlertKind::Quiet);
        let has_failed = self.trouble().is_some()
            || self.sources.iter().any(|source| source.failure.is_some())
            || self.followers.iter().any(|follower| follower.failure.is_some());
        if self.alerts.iter().any(|alert| alert.kind.is_critical()) {
            Health::Unhealthy
        } else if is_warned || has_failed {
            Health::Degraded
        } else {
            Health::Healthy
        }
    }

    /// Each failure, and each alert that is not about one of them. The replica's come first.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::from_iter(self.trouble().map(|failure| self.problem_of_updates(failure)));
        for source in &self.sources {
            problems.extend(source.failure.as_ref().map(|failure| self.problem(failure, None, Some(source.name()))));
        }
        problems.extend(self.alerts.iter().filter(|alert| !alert.kind.is_of_failure()).map(|alert| Problem {
            alert: Some(alert.kind),
            follower: alert.follower.clone(),
            reason: alert.reason.clone(),
            hint: alert.hint.clone(),
            since: alert.since,
            next_attempt: None,
        }));
        for follower in &self.followers {
            problems.extend(follower.failure.as_ref().map(|failure| self.problem(failure, Some(&follower.name), None)));
        }
        problems
    }

    /// The age of the stream's head, if that is far more than usual.
    pub(crate) fn quiet_for(&self) -> Option<Duration> {
        quiet_for(self.head?, self.last_poll?, self.horizon)
    }

    fn problem_of_updates(&self, failure: &Failure) -> Problem {
        let mut problem = self.problem(failure, None, None);
        if self.holds_lock && matches!(failure.error.kind(), ErrorKind::Missing | ErrorKind::Unreadable) {
            problem.hint = problem.hint.map(|hint| format!("{hint}. {LOCK_IS_HELD}"));
        }
        problem
    }

    fn problem(&self, failure: &Failure, follower: Option<&str>, source: Option<&str>) -> Problem {
        let is_about_it = |alert: &&Alert| alert.follower.as_deref() == follower && alert.source.as_deref() == source;
        let mut alerts = self.alerts.iter().filter(is_about_it);
        Problem {
            alert: alerts.find(|alert| alert.kind.is_of_failure()).map(|alert| alert.kind),
            follower: follower.map(str::to_owned),
            reason: failure.error.to_string(),
            hint: failure.error.command_hint().map(str::to_owned),
            since: now().saturating_sub(failure.since.elapsed()),
            next_attempt: failure.next_attempt,
        }
    }
}

/// The age of a stream's head when it was `seen`, if that is far more than usual.
pub(super) fn quiet_for(head: StreamState, seen: Timestamp, horizon: Option<(Horizon, Instant)>) -> Option<Duration> {
    let age = seen.since(head.timestamp);
    let step = horizon.and_then(|(horizon, _)| horizon.step()).unwrap_or(LONGEST_STEP);
    (age > QUIET.0.max(step * QUIET.1)).then_some(age)
}

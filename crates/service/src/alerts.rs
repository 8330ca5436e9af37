//! Which alerts the facts on the board amount to. `docs/runbook.md` has the remedy for each.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use osmtide_model::{Timestamp, format_duration};
use serde_json::{Value, json};

use crate::Config;
use crate::board::{Facts, Failure, now};

/// Without `max_lag`, a replica lags when its data is this much older than the stream's head.
const LAG_BEHIND_HEAD: Duration = Duration::from_hours(1);
/// A stream is quiet when its head is older than this, and than this many of its usual steps.
const QUIET: (Duration, u32) = (Duration::from_hours(1), 3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AlertKind {
    Halted,
    Failing,
    Stalled,
    Lag,
    Expiring,
    Quiet,
    FollowerFailing,
    FollowerBehind,
}

impl AlertKind {
    pub(crate) const ALL: [Self; 8] = [
        Self::Halted,
        Self::Failing,
        Self::Stalled,
        Self::Lag,
        Self::Expiring,
        Self::Quiet,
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
            Self::FollowerFailing => "follower_failing",
            Self::FollowerBehind => "follower_behind",
        }
    }

    /// Whether the replica is not being kept current, so that `/healthz` fails.
    pub(crate) fn is_critical(self) -> bool {
        matches!(self, Self::Halted | Self::Failing | Self::Stalled | Self::Lag)
    }

    pub(crate) fn severity(self) -> &'static str {
        if self.is_critical() { "critical" } else { "warning" }
    }

    /// Whether the condition also holds in the ordinary course of things, for a while.
    fn must_last(self) -> bool {
        matches!(self, Self::Stalled | Self::Lag | Self::Expiring | Self::Quiet)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Alert {
    pub(crate) kind: AlertKind,
    pub(crate) follower: Option<String>,
    pub(crate) reason: String,
    pub(crate) hint: Option<String>,
    pub(crate) since: Timestamp,
}

impl Alert {
    fn new(kind: AlertKind, reason: String) -> Self {
        Self { kind, follower: None, reason, hint: None, since: now() }
    }

    fn of_failure(kind: AlertKind, Failure { error, .. }: &Failure) -> Self {
        Self { hint: error.hint().map(str::to_owned), ..Self::new(kind, error.to_string()) }
    }

    pub(crate) fn key(&self) -> (AlertKind, Option<String>) {
        (self.kind, self.follower.clone())
    }

    /// The alert as `/healthz` and the webhook give it.
    pub(crate) fn json(&self) -> Value {
        let Self { kind, follower, reason, hint, since } = self;
        json!({
            "alert": kind.name(),
            "severity": kind.severity(),
            "follower": follower,
            "reason": reason,
            "hint": hint,
            "since": since,
        })
    }
}

/// The thresholds, and how long each condition has held.
pub(crate) struct Rules {
    max_lag: Option<Duration>,
    alert_after: Duration,
    expiry_warning: Duration,
    follower_limit: Duration,
    held_since: HashMap<(AlertKind, Option<String>), (Instant, Timestamp)>,
    generation: u64,
}

impl Rules {
    pub(crate) fn new(config: &Config) -> Self {
        let crate::ServiceArguments { max_lag, alert_after, expiry_warning, .. } = config.arguments;
        let follower_limit = match config.arguments.update.follower_limit {
            Some(osmtide_store::Retention::For(limit)) => limit,
            Some(_) => Duration::MAX,
            None => Duration::from_hours(30 * 24),
        };
        Self { max_lag, alert_after, expiry_warning, follower_limit, held_since: HashMap::new(), generation: 0 }
    }

    /// The alerts that are firing, the gravest first.
    pub(crate) fn firing(&mut self, facts: &Facts, at: Instant) -> Vec<Alert> {
        let mut alerts = self.conditions(facts);
        let has_advanced = std::mem::replace(&mut self.generation, facts.generation) != facts.generation;
        self.held_since.retain(|key, _| {
            alerts.iter().any(|alert| alert.key() == *key) && !(has_advanced && key.0 == AlertKind::Stalled)
        });
        alerts.retain_mut(|alert| {
            let (began, since) = *self.held_since.entry(alert.key()).or_insert((at, alert.since));
            alert.since = since;
            !alert.kind.must_last() || at - began > self.alert_after
        });
        alerts
    }

    fn conditions(&self, facts: &Facts) -> Vec<Alert> {
        let failure = facts.failure.as_ref().and_then(|failure| match failure {
            Failure { needs_person: true, .. } => Some(Alert::of_failure(AlertKind::Halted, failure)),
            Failure { at_cap: true, .. } => Some(Alert::of_failure(AlertKind::Failing, failure)),
            _ => None,
        });
        let stalled = facts.lacks_diffs().then(|| "the stream has new diffs, and none is being committed".to_owned());
        let reasons = [
            (AlertKind::Stalled, stalled),
            (AlertKind::Lag, self.lag(facts)),
            (AlertKind::Expiring, self.expiring(facts)),
            (AlertKind::Quiet, quiet(facts)),
        ];
        let mut alerts = Vec::from_iter(failure);
        alerts.extend(reasons.into_iter().filter_map(|(kind, reason)| Some(Alert::new(kind, reason?))));
        for follower in &facts.followers {
            let failure = follower.failure.as_ref().filter(|failure| failure.at_cap || failure.needs_person);
            let failing = failure.map(|failure| Alert::of_failure(AlertKind::FollowerFailing, failure));
            let behind = (facts.revision.is_some() && follower.lag() > self.follower_limit / 2).then(|| {
                let (lag, limit) = (format_duration(follower.lag()), format_duration(self.follower_limit));
                Alert::new(AlertKind::FollowerBehind, format!("it is {lag} behind, and the feed is held for {limit}"))
            });
            alerts.extend(
                failing.into_iter().chain(behind).map(|alert| Alert { follower: Some(follower.name.clone()), ..alert }),
            );
        }
        alerts
    }

    fn lag(&self, facts: &Facts) -> Option<String> {
        let (lag, most, than) = match self.max_lag {
            Some(most) => (facts.lag()?, most, "the present"),
            None => (facts.head?.timestamp.since(facts.claim.timestamp?), LAG_BEHIND_HEAD, "the stream's head"),
        };
        (lag > most)
            .then(|| format!("the data is {} behind {than}, over {}", format_duration(lag), format_duration(most)))
    }

    /// A stream that keeps less than the warning time would otherwise raise this for a replica that is current.
    fn expiring(&self, facts: &Facts) -> Option<String> {
        let (left, retention) = (facts.time_to_expiry()?, facts.horizon?.0.retention()?);
        let is_at_risk = facts.lacks_diffs() || facts.failure.is_some();
        (is_at_risk && left < self.expiry_warning.min(retention / 2))
            .then(|| format!("the stream will drop the next diff in about {}", format_duration(left)))
    }
}

fn quiet(facts: &Facts) -> Option<String> {
    let (age, step) = (facts.last_poll?.since(facts.head?.timestamp), facts.horizon?.0.step()?);
    (age > QUIET.0.max(step * QUIET.1)).then(|| format!("the stream's newest state is {} old", format_duration(age)))
}

#[cfg(test)]
mod tests {
    use osmtide_formats::State;
    use osmtide_model::Sequence;
    use osmtide_replication::{Claim, Horizon};

    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    fn rules() -> Rules {
        let (alert_after, expiry_warning, follower_limit) = (HOUR / 4, HOUR * 24 * 14, HOUR * 24 * 30);
        Rules { max_lag: None, alert_after, expiry_warning, follower_limit, held_since: HashMap::new(), generation: 0 }
    }

    /// A state of a daily stream whose head, 500, is of this moment.
    fn daily(sequence: u32) -> State {
        State { sequence: Sequence(sequence), timestamp: now().saturating_sub(HOUR * 24 * (500 - sequence)) }
    }

    /// The alerts at each hour, for a replica that is at these sequences of a stream that keeps 90 days.
    fn alerts_each_hour(sequences: &[u32]) -> Vec<String> {
        let (mut rules, mut facts) = (rules(), Facts::new(Vec::new()));
        let (start, states) = (Instant::now(), Vec::from_iter((0..=500).map(daily)));
        (facts.head, facts.last_poll) = (Some(states[500]), Some(now()));
        facts.horizon = Some((Horizon { oldest: states[410], head: states[500] }, start));
        let at_hour = |(hour, &sequence)| {
            let State { sequence, timestamp } = states[sequence as usize];
            facts.move_to(Claim { server: None, sequence: Some(sequence), timestamp: Some(timestamp) }, None);
            Vec::from_iter(rules.firing(&facts, start + HOUR * hour).iter().map(|alert| alert.kind.name())).join(" ")
        };
        (0..).zip(sequences).map(at_hour).collect()
    }

    #[test]
    fn a_fresh_daily_diff_raises_nothing_unless_it_is_left_waiting() {
        assert_eq!(alerts_each_hour(&[499, 500, 500]), ["", "", ""]);
        assert_eq!(alerts_each_hour(&[499, 499, 500]), ["", "stalled lag", ""]);
    }

    #[test]
    fn a_slow_catch_up_lags_without_stalling_and_warns_two_weeks_before_expiry() {
        assert_eq!(alerts_each_hour(&[420, 423, 425, 500]), ["", "lag expiring", "lag", ""]);
    }
}

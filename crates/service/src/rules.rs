//! Which alerts the facts on the board amount to.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use osmtide_model::{Timestamp, format_duration};
use osmtide_store::Retention;

use crate::board::{Alert, AlertKind, Facts, Failure, FollowerFacts, SourceFacts};
use crate::config::{Config, ServiceArguments};
use crate::sizes::format_bytes;

/// Without `max_lag`, a replica lags when its data is this much older than the stream's head.
const LAG_BEHIND_HEAD: Duration = Duration::from_hours(1);

/// The thresholds, and how long each condition has held.
pub(crate) struct Rules {
    max_lag: Option<Duration>,
    alert_after: Duration,
    expiry_warning: Duration,
    max_back_off: Duration,
    disk_warning: u64,
    held_since: HashMap<(AlertKind, Option<String>), (Instant, Timestamp)>,
    generation: u64,
}

impl Rules {
    pub(crate) fn new(config: &Config) -> Self {
        let ServiceArguments { max_lag, alert_after, expiry_warning, max_back_off, disk_warning, .. } =
            config.arguments;
        Self {
            max_lag,
            alert_after,
            expiry_warning,
            max_back_off,
            disk_warning,
            held_since: HashMap::new(),
            generation: 0,
        }
    }

    /// The alerts that are firing, the gravest first.
    pub(crate) fn firing(&mut self, facts: &Facts, at: Instant) -> Vec<Alert> {
        let mut alerts = self.conditions(facts, at);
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

    fn conditions(&self, facts: &Facts, at: Instant) -> Vec<Alert> {
        let is_lasting = |failure: &Failure| failure.at_cap || at.duration_since(failure.since) >= self.max_back_off;
        let alert_of = |failure: &Failure| match failure {
            Failure { needs_person: true, .. } => Some(Alert::of_failure(AlertKind::Halted, failure)),
            _ => is_lasting(failure).then(|| Alert::of_failure(AlertKind::Failing, failure)),
        };
        let stalled = facts.lacks_diffs().then(|| "the stream has new diffs, and none is being committed".to_owned());
        let reasons = [
            (AlertKind::Stalled, stalled),
            (AlertKind::Lag, self.lag(facts)),
            (AlertKind::Expiring, self.expiring(facts)),
            (AlertKind::Quiet, quiet(facts)),
        ];
        let mut alerts = Vec::from_iter(facts.trouble().and_then(alert_of));
        for source in &facts.sources {
            let own = source.failure.as_ref().and_then(alert_of).into_iter().chain(self.of_source(source));
            alerts.extend(own.map(|alert| Alert { source: Some(source.name().to_owned()), ..alert }));
        }
        alerts.extend(reasons.into_iter().filter_map(|(kind, reason)| Some(Alert::new(kind, reason?))));
        alerts.extend(self.disk(facts));
        for follower in &facts.followers {
            let failure = follower.failure.as_ref().filter(|failure| is_lasting(failure) || failure.needs_person);
            let failing = failure.map(|failure| Alert::of_failure(AlertKind::FollowerFailing, failure));
            let behind = falling_behind(follower, facts);
            alerts.extend(
                failing.into_iter().chain(behind).map(|alert| Alert { follower: Some(follower.name.clone()), ..alert }),
            );
        }
        alerts
    }

    /// What [`Self::lag`], [`Self::expiring`] and [`quiet`] say of a replica with one stream.
    fn of_source(&self, source: &SourceFacts) -> Vec<Alert> {
        let behind_head =
            source.report.head.zip(source.report.info.claim.timestamp).map(|(head, own)| head.timestamp.since(own));
        let lag = behind_head.filter(|&lag| self.max_lag.is_none() && source.lacks_diffs() && lag > LAG_BEHIND_HEAD);
        let warning =
            source.horizon.and_then(|(horizon, _)| horizon.retention()).map(|kept| self.expiry_warning.min(kept / 2));
        let is_at_risk = source.lacks_diffs() || source.failure.is_some();
        let left = source.time_to_expiry().filter(|&left| is_at_risk && Some(left) < warning);
        let reasons = [
            (AlertKind::Lag, lag, "its data is behind its stream's head by"),
            (AlertKind::Expiring, left, "its stream will drop the next diff in about"),
            (AlertKind::Quiet, source.quiet_for(), "its stream has published nothing for"),
        ];
        let alert = |(kind, time, words): (_, Option<Duration>, _)| {
            Some(Alert::new(kind, format!("source {}: {words} {}", source.name(), format_duration(time?))))
        };
        reasons.into_iter().filter_map(alert).collect()
    }

    fn disk(&self, Facts { sizes, revision, .. }: &Facts) -> Option<Alert> {
        // Each update of a PBF writes a second copy of it.
        let copy = sizes.replica.filter(|_| revision.is_none()).unwrap_or(0);
        let own = sizes.free.filter(|free| free.saturating_sub(copy) < self.disk_warning);
        let (reason, hint) = match (own, &sizes.fullest) {
            (Some(free), _) => (
                format!("the replica's disk has {} free", format_bytes(free)),
                if revision.is_some() {
                    "free some; a shorter `retain` lets the store grow less"
                } else {
                    "free some; an update needs room for a second copy of the file"
                },
            ),
            (None, Some((free, folder))) if *free < self.disk_warning => {
                (format!("the disk of {} has {} free", folder.display(), format_bytes(*free)), "free some")
            }
            _ => return None,
        };
        Some(Alert { hint: Some(hint.to_owned()), ..Alert::new(AlertKind::Disk, reason) })
    }

    fn lag(&self, facts: &Facts) -> Option<String> {
        let (lag, most, than) = match self.max_lag {
            Some(most) => (facts.lag()?, most, "the present"),
            None => (facts.head?.timestamp.since(facts.claim.timestamp?), LAG_BEHIND_HEAD, "the stream's head"),
        };
        (lag > most && !facts.is_at_until)
            .then(|| format!("the data is {} behind {than}, over {}", format_duration(lag), format_duration(most)))
    }

    /// A stream that keeps less than the warning time would otherwise raise this for a replica that is current.
    fn expiring(&self, facts: &Facts) -> Option<String> {
        let left = facts.time_to_expiry()?;
        let retention = facts.horizon?.0.retention()?;
        let is_at_risk = (facts.lacks_diffs() || facts.trouble().is_some()) && !facts.has_expired();
        (is_at_risk && left < self.expiry_warning.min(retention / 2))
            .then(|| format!("the stream will drop the next diff in about {}", format_duration(left)))
    }
}

fn quiet(facts: &Facts) -> Option<String> {
    facts.quiet_for().map(|age| format!("the stream's newest state is {} old", format_duration(age)))
}

fn falling_behind(follower: &FollowerFacts, facts: &Facts) -> Option<Alert> {
    let Retention::For(limit) = facts.follower_limit? else { return None };
    let lag = Some(follower.lag()).filter(|lag| *lag > limit / 2)?;
    let reason = format!("it is {} behind, and the feed is held for {}", format_duration(lag), format_duration(limit));
    Some(Alert::new(AlertKind::FollowerBehind, reason))
}

#[cfg(test)]
mod tests {
    use osmtide_formats::StreamState;
    use osmtide_model::Sequence;
    use osmtide_replication::{ClaimedPosition, Horizon};

    use super::*;
    use crate::board::now;

    const HOUR: Duration = Duration::from_hours(1);

    fn rules() -> Rules {
        Rules {
            max_lag: None,
            alert_after: HOUR / 4,
            expiry_warning: HOUR * 24 * 14,
            max_back_off: HOUR / 6,
            disk_warning: 1000,
            held_since: HashMap::new(),
            generation: 0,
        }
    }

    /// A state of a daily stream whose head, 500, is of this moment.
    fn daily(sequence: u32) -> StreamState {
        StreamState { sequence: Sequence(sequence), timestamp: now().saturating_sub(HOUR * 24 * (500 - sequence)) }
    }

    /// The alerts at each hour, for a replica that is at these sequences of a stream that keeps 90 days.
    fn alerts_each_hour(sequences: &[u32]) -> Vec<String> {
        let mut rules = rules();
        let mut facts = Facts::new(Vec::new());
        let start = Instant::now();
        let states = Vec::from_iter((0..=500).map(daily));
        facts.head = Some(states[500]);
        facts.last_poll = Some(now());
        facts.horizon = Some((Horizon { oldest: states[410], head: states[500] }, start));
        let at_hour = |(hour, &sequence)| {
            let StreamState { sequence, timestamp } = states[sequence as usize];
            facts.move_to(ClaimedPosition { server: None, sequence: Some(sequence), timestamp: Some(timestamp) }, None);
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
    fn a_request_that_hangs_is_failing_after_the_longest_back_off_and_a_pbf_needs_room_for_its_copy() {
        let mut facts = Facts::new(Vec::new());
        let failure = Failure::new(&osmtide_model::Error::new(osmtide_model::ErrorKind::Network, "stalled"), None);
        let start = failure.since;
        facts.retries.insert("state.txt".to_owned(), failure);
        let firing = |facts: &Facts, minutes| {
            Vec::from_iter(rules().firing(facts, start + Duration::from_mins(minutes)).iter().map(|it| it.kind.name()))
        };
        assert!(firing(&facts, 9).is_empty());
        assert_eq!(firing(&facts, 10), ["failing"]);
        facts.sizes.free = Some(1500);
        assert!(firing(&facts, 0).is_empty());
        facts.sizes.replica = Some(600);
        assert_eq!(firing(&facts, 0), ["disk"]);
    }

    #[test]
    fn a_slow_catch_up_lags_without_stalling_and_warns_two_weeks_before_expiry() {
        assert_eq!(alerts_each_hour(&[420, 423, 425, 500]), ["", "lag expiring", "lag", ""]);
    }
}

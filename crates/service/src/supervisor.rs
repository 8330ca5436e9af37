//! Watching the board: raising and resolving alerts, sampling the lag, and keeping systemd informed.

use std::time::{Duration, Instant};

use osmtide_model::Sequence;
use sd_notify::NotifyState;

use crate::board::{Alert, AlertKind, Board, Facts, now};
use crate::config::Config;
use crate::rules::Rules;
use crate::webhook::{AlertMessage, Webhook};

/// The loop is stuck when it has neither waited, fetched nor applied anything for this long.
const STUCK: Duration = Duration::from_hours(2);

pub(crate) struct Supervisor {
    replica: String,
    rules: Rules,
    webhook: Option<Webhook>,
    /// Half of systemd's watchdog time, and when it was last fed.
    watchdog: Option<(Duration, Option<Instant>)>,
    status: String,
}

impl Supervisor {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            replica: config.replica.display().to_string(),
            rules: Rules::new(config),
            webhook: config.webhook.clone().map(|url| Webhook::start(url, config.arguments.webhook_format)),
            watchdog: sd_notify::watchdog_enabled().map(|timeout| (timeout / 2, None)),
            status: String::new(),
        }
    }

    /// The longest that may pass between two calls of [`Self::look`].
    pub(crate) fn tick(&self) -> Duration {
        let most = Duration::from_millis(500);
        self.watchdog.map_or(most, |(half, _)| most.min(half / 2))
    }

    pub(crate) fn look(&mut self, board: &Board) {
        let mut facts = board.lock();
        let alerts = self.rules.firing(&facts, Instant::now());
        let before = std::mem::replace(&mut facts.alerts, alerts.clone());
        if let Some(lag) = facts.lag() {
            facts.lag_series.add(now(), lag.as_secs_f64());
        }
        let status = status(&facts);
        let is_stuck = facts.heartbeat.elapsed() > STUCK;
        let sequence = facts.claim.sequence;
        drop(facts);

        for (these, others, is_firing) in [(&before, &alerts, false), (&alerts, &before, true)] {
            for alert in these.iter().filter(|alert| !others.iter().any(|other| other.key() == alert.key())) {
                self.announce(alert, is_firing, sequence);
            }
        }
        if status != self.status {
            notify(NotifyState::Status(&status));
            self.status = status;
        }
        if let Some((half, fed)) = &mut self.watchdog
            && !is_stuck
            && fed.is_none_or(|fed| fed.elapsed() >= *half / 2)
        {
            notify(NotifyState::Watchdog);
            *fed = Some(Instant::now());
        }
    }

    fn announce(&self, alert: &Alert, is_firing: bool, sequence: Option<Sequence>) {
        let name = alert.kind.name();
        let follower = alert.follower.as_deref();
        let hint = alert.hint.as_deref();
        match (is_firing, alert.kind.is_critical()) {
            (true, true) => tracing::error!(alert = name, follower, hint, "{}", alert.reason),
            (true, false) => tracing::warn!(alert = name, follower, hint, "{}", alert.reason),
            (false, _) => tracing::info!(alert = name, follower, "resolved"),
        }
        if let Some(webhook) = &self.webhook {
            webhook.send(&AlertMessage { alert, is_firing, replica: &self.replica, sequence, time: now() });
        }
    }
}

/// The line that `systemctl status` shows. A line break in it would start another message.
fn status(facts: &Facts) -> String {
    let place = match facts.claim.state() {
        Some(state) => format!("At sequence {} ({})", state.sequence, state.timestamp),
        None => "At no sequence yet".to_owned(),
    };
    let problem = facts.problems().into_iter().next().map(|problem| {
        format!("; {}: {}", problem.alert.map_or(facts.health().name(), AlertKind::name), problem.reason)
    });
    (place + &problem.unwrap_or_default()).replace(char::is_control, " ")
}

/// Does nothing unless systemd started this process.
pub(crate) fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::debug!("cannot notify systemd: {error}");
    }
}

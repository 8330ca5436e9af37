//! What the threads of a service know of each other. Metrics, alerts and the page are all views of it.

mod alert;
mod facts;
mod failure;
mod follower;
mod health;
mod series;
mod source;

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) use self::alert::{Alert, AlertKind};
pub(crate) use self::facts::{Facts, Phase, Sizes, now};
pub(crate) use self::failure::{Failure, label, without_credentials};
pub(crate) use self::follower::{FollowerFacts, MetricType, OwnMetric, ReplicaState};
pub(crate) use self::health::{Health, Problem};
pub(crate) use self::series::{Aggregation, Series};
pub(crate) use self::source::SourceFacts;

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

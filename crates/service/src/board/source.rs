//! What the board knows of one of a store's several sources.

use std::time::{Duration, Instant};

use osmtide_replication::{Horizon, SourceReport};

use super::facts::now;
use super::failure::Failure;
use super::health::quiet_for;

#[derive(Clone)]
pub(crate) struct SourceFacts {
    /// Without its error, which may hold credentials.
    pub(crate) report: SourceReport,
    pub(crate) failure: Option<Failure>,
    pub(crate) horizon: Option<(Horizon, Instant)>,
}

impl SourceFacts {
    /// Carries on from what was known of it `before`.
    pub(crate) fn new(mut report: SourceReport, before: Option<&Self>) -> Self {
        let earlier = before.and_then(|before| before.failure.as_ref());
        let failure = report.error.take().map(|error| Failure::new(&error, earlier));
        Self { report, failure, horizon: before.and_then(|before| before.horizon) }
    }

    pub(crate) fn name(&self) -> &str {
        &self.report.info.name
    }

    /// The age of its data.
    pub(crate) fn lag(&self) -> Option<Duration> {
        Some(now().since(self.report.info.claim.timestamp?))
    }

    /// The diffs that it lacks.
    pub(crate) fn behind(&self) -> Option<u32> {
        self.report.head?.sequence.0.checked_sub(self.report.info.claim.sequence?.0)
    }

    /// Whether its stream has a diff that it lacks, and that is not just waiting for another source.
    pub(crate) fn lacks_diffs(&self) -> bool {
        self.behind() > Some(0) && !self.report.is_held_back
    }

    /// The age of its stream's head, if that is far more than usual.
    pub(crate) fn quiet_for(&self) -> Option<Duration> {
        quiet_for(self.report.head?, now(), self.horizon).filter(|_| self.failure.is_none())
    }

    pub(crate) fn time_to_expiry(&self) -> Option<Duration> {
        let (horizon, seen) = self.horizon?;
        Some(horizon.time_left(self.report.info.claim.timestamp?)?.saturating_sub(seen.elapsed()))
    }
}

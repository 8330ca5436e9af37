//! Which revisions get a diff. It goes by the time of the data, so a late run publishes what a prompt one would.

use std::fmt;
use std::str::FromStr;

use osmtide_model::{Error, Result, Timestamp, parse_duration};
use osmtide_replication::ClaimedPosition;
use osmtide_store::{Revision, RevisionInfo};

/// How often something is published.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cadence {
    /// At each revision.
    Revision,
    /// At the first revision of each hour.
    Hourly,
    /// At the first revision of each day, in UTC.
    Daily,
}

impl Cadence {
    const NAMED: [(Self, &str); 3] = [(Self::Revision, "revision"), (Self::Hourly, "hourly"), (Self::Daily, "daily")];

    pub(crate) fn is_due(self, last: Option<Timestamp>, now: Option<Timestamp>) -> bool {
        let seconds = match self {
            Self::Revision => return true,
            Self::Hourly => 3600,
            Self::Daily => 86_400,
        };
        last.zip(now).is_none_or(|(last, now)| now.seconds() / seconds > last.seconds() / seconds)
    }
}

impl FromStr for Cadence {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = Self::NAMED.into_iter().find_map(|(cadence, name)| (name == text).then_some(cadence));
        let by_length = || match parse_duration(text).ok()?.as_secs() {
            3600 => Some(Self::Hourly),
            86_400 => Some(Self::Daily),
            _ => None,
        };
        named.or_else(by_length).ok_or_else(|| Error::usage(format_args!("{text:?} is not revision, hourly or daily")))
    }
}

impl fmt::Display for Cadence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMED[*self as usize].1)
    }
}

/// Whether the store's data is older than what was `published`.
///
/// A stream's time can step backwards, and its numbers can start again, so either may vouch for progress.
pub(crate) fn is_behind(store: &ClaimedPosition, published: &ClaimedPosition) -> bool {
    let by_number = store.sequence.zip(published.sequence).filter(|_| store.server == published.server);
    let orders = [
        by_number.map(|(store, published)| store.cmp(&published)),
        store.timestamp.zip(published.timestamp).map(|(store, published)| store.cmp(&published)),
    ];
    let orders = orders.into_iter().flatten();
    orders.clone().any(|order| order.is_lt()) && !orders.clone().any(|order| order.is_gt())
}

/// The revisions to publish, of the `later` ones, and whether the store ends behind the last of them.
pub(crate) fn plan(mut published: ClaimedPosition, later: &[RevisionInfo], cadence: Cadence) -> (Vec<Revision>, bool) {
    let mut due = Vec::new();
    let mut behind = false;
    for info in later {
        let claim = ClaimedPosition { server: info.server.clone(), sequence: info.sequence, timestamp: info.timestamp };
        behind = is_behind(&claim, &published);
        if !behind && cadence.is_due(published.timestamp, claim.timestamp) {
            due.push(info.revision);
            published = claim;
        }
    }
    (due, behind)
}

#[cfg(test)]
mod tests {
    use osmtide_model::{Sequence, StreamUrl};

    use super::*;

    #[test]
    fn the_store_is_behind_unless_its_number_or_its_time_has_moved_on() {
        let at = |server, sequence, seconds| ClaimedPosition {
            server: Some(StreamUrl::new(server)),
            sequence: Some(Sequence(sequence)),
            timestamp: Timestamp::from_seconds(seconds),
        };
        let published = at("a", 10, 100);
        for store in [at("a", 9, 99), at("a", 9, 100), at("a", 10, 99), at("b", 500, 99)] {
            assert!(is_behind(&store, &published), "{store:?}");
        }
        for store in [at("a", 10, 100), at("a", 11, 99), at("a", 1, 101), at("b", 1, 100)] {
            assert!(!is_behind(&store, &published), "{store:?}");
        }
    }
}

//! What a caller can ask of an update.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use osmtide_model::merge::Keep;
use osmtide_model::{Error, Progress, Result, Sequence, Timestamp};

use crate::{Clip, Replica, Watcher};

/// How far a start from a timestamp is wound back. A slow upload can land this much later than its time says.
pub const DEFAULT_WIND_BACK: Duration = Duration::from_secs(3 * 3600);

/// A place in a stream, as a person names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamPoint {
    /// After this diff.
    Sequence(Sequence),
    /// At this instant.
    Time(Timestamp),
}

impl FromStr for StreamPoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            text.parse().map(Self::Sequence)
        } else {
            text.parse().map(Self::Time)
        }
    }
}

impl fmt::Display for StreamPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sequence(sequence) => sequence.fmt(f),
            Self::Time(time) => time.fmt(f),
        }
    }
}

/// The region that an update keeps a replica to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum RegionChoice {
    /// The one that the replica remembers, if any.
    #[default]
    Remembered,
    /// This one, from now on.
    To(Clip),
    /// None, from now on.
    Forget,
}

/// The choices for one update. The default brings the replica to the stream's head.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UpdateOptions {
    /// Where the data stands, overriding its own position and the position check.
    pub from: Option<StreamPoint>,
    /// Where to stop.
    pub until: Option<StreamPoint>,
    /// Stop once this many bytes of unpacked diffs are applied.
    pub size: Option<u64>,
    /// The margin for a start from a timestamp. By default that of an unfinished catch-up, or [`DEFAULT_WIND_BACK`].
    pub wind_back: Option<Duration>,
    /// The addresses of coarser streams of the same data, in any order, to use while far behind.
    pub catch_up: Vec<String>,
    /// The region to keep to.
    pub region: RegionChoice,
    /// Stop before a diff that skips a version.
    pub strict: bool,
    /// Let a history replica go on past a skipped version.
    pub accept_gaps: bool,
    /// The bytes of memory at which a batch is full. By default the replica decides.
    pub batch_memory: Option<usize>,
    /// Of a store with several sources, the only one to update.
    pub source: Option<String>,
    /// How long a diff waits for the other sources. By default [`DEFAULT_SOURCE_WAIT`](crate::DEFAULT_SOURCE_WAIT).
    pub source_wait: Option<Duration>,
    /// Told how far the work has come.
    pub progress: Progress,
    /// Told of each commit, and asked before it.
    pub watcher: Option<Arc<dyn Watcher>>,
}

impl UpdateOptions {
    pub(crate) fn margin(&self) -> Duration {
        self.wind_back.unwrap_or(DEFAULT_WIND_BACK)
    }

    /// The region that an update of this replica keeps to.
    pub fn region_for(&self, replica: &dyn Replica) -> Result<Option<Clip>> {
        let region = match &self.region {
            RegionChoice::Remembered => replica.settings()?.region,
            RegionChoice::To(clip) => Some(clip.clone()),
            RegionChoice::Forget => None,
        };
        if region.is_some() && replica.keep() == Keep::History {
            let message = format!("{} is a history, which cannot be kept to a region", replica.path().display());
            return Err(Error::usage(message).with_hints(
                "update it without a region",
                "leave out -b and -p; --no-region forgets a remembered one",
            ));
        }
        if let (RegionChoice::To(clip), Some(bounds)) = (&self.region, replica.bounds()?)
            && !clip.region()?.bounds().intersects(bounds)
        {
            let message = format!("{clip} lies outside the bounds of {}, {bounds}", replica.path().display());
            return Err(Error::usage(message).with_hint("longitudes come first: W,S,E,N"));
        }
        Ok(region)
    }
}

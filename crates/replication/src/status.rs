//! How far a replica is behind its stream, without touching either.

use std::path::Path;

use osmtide_formats::StreamState;
use osmtide_model::{Result, Sequence, Timestamp};
use serde::Serialize;

use crate::position_check::PositionCheck;
use crate::{ClaimedPosition, Stream};

/// A replica's position beside its stream's head. What is not known is `None`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The replica's position.
    #[serde(flatten)]
    pub claim: ClaimedPosition,
    /// The sequence of the stream's root state.
    pub head_sequence: Option<Sequence>,
    /// The time of the stream's root state.
    pub head_timestamp: Option<Timestamp>,
    /// The diffs that the replica lacks.
    pub behind: Option<u32>,
    /// The age of the data: now, less the replica's timestamp.
    pub lag_seconds: Option<u64>,
    /// About how long the stream will keep the next diff. `None` also if it has never dropped one.
    pub expires_in_seconds: Option<u64>,
}

impl Status {
    /// What is known without asking the stream.
    pub fn new(claim: ClaimedPosition, now: Timestamp) -> Self {
        let lag_seconds = claim.timestamp.map(|timestamp| now.since(timestamp).as_secs());
        Self { claim, head_sequence: None, head_timestamp: None, behind: None, lag_seconds, expires_in_seconds: None }
    }

    /// Asks the stream. `behind` is filled in only if the position of the replica at `path` fits it.
    pub fn compare(&mut self, path: &Path, stream: &Stream) -> Result<()> {
        let claim = &self.claim;
        let head = stream.head(claim.state())?;
        let StreamState { sequence, timestamp } = head;
        self.head_sequence = Some(sequence);
        self.head_timestamp = Some(timestamp);
        if let Some(last) = claim.sequence {
            let check = PositionCheck { path, claim, stream, head };
            check.refuse_beyond_head(last, None)?;
            if check.own_state(last)?.is_none() {
                check.refuse_absent(last, None)?;
            }
            self.behind = Some(sequence.0 - last.0);
        }
        Ok(())
    }

    /// Estimates `expires_in_seconds`, after [`Self::compare`]. The first time, it costs a search of the stream's states.
    pub fn estimate_expiry(&mut self, stream: &Stream) -> Result<()> {
        if let (Some(sequence), Some(timestamp), Some(own)) =
            (self.head_sequence, self.head_timestamp, self.claim.timestamp)
        {
            let horizon = stream.remembered_horizon(StreamState { sequence, timestamp })?;
            self.expires_in_seconds = horizon.time_left(own).map(|left| left.as_secs());
        }
        Ok(())
    }
}

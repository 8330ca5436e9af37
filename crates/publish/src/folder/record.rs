//! What a folder remembers between runs. Saving it is the step that commits a sequence.

use osmtide_formats::{Digest, Stored, StreamState};
use osmtide_model::{Sequence, Timestamp};
use osmtide_replication::ClaimedPosition;
use osmtide_store::Cursor;
use serde::{Deserialize, Serialize};

use super::departed::Departure;
use crate::linger::Linger;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Stands for the region, strategy and filter.
    pub selection: Digest,
    /// Whether the head took ways for any of their nodes. In format 1 the simple strategy looked only at the first.
    #[serde(default)]
    pub any_node: bool,
    /// The revision whose extract the stream's head equals.
    pub cursor: Cursor,
    /// The store's position at that revision.
    pub source: ClaimedPosition,
    /// The sequence of the last base, which has a state and no diff.
    pub base: Sequence,
    /// The stream's head.
    pub sequence: Sequence,
    /// The time in its state.
    pub timestamp: Timestamp,
    /// The deletes that are not yet in the file of departures.
    pub(super) departed: Vec<Departure>,
    /// How the head differs from the extract, in a stream for clients that merge diffs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linger: Option<Linger>,
}

impl Stored for Record {
    /// Also the format of all else in the folder that is not public.
    const FORMAT: u32 = 2;
    const WHAT: &str = "a publisher's record";
    const REMEDY: &str = "`osmtide publish --restart` writes a new base";
}

impl Record {
    pub fn state(&self) -> StreamState {
        StreamState { sequence: self.sequence, timestamp: self.timestamp }
    }
}

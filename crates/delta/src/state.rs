//! What a sync needs of the table's newest version. Readers go by the log alone.

use osmtide_formats::Stored;
use osmtide_model::Timestamp;
use osmtide_store::Cursor;
use serde::{Deserialize, Serialize};

use crate::TableContent;
use crate::files::DataFile;

/// Delta's tools leave alone what starts with an underscore.
pub(crate) const STATE: &str = "_osmtide.json";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct DeltaState {
    /// The table's identity.
    pub id: String,
    pub created: Timestamp,
    pub content: TableContent,
    pub version: u64,
    /// The hash of that version's commit.
    pub commit: String,
    pub cursor: Cursor,
    /// The largest size of a file.
    pub file_bytes: u64,
    /// For edits, the end of the history from which the table has all up to then.
    pub history_end: Option<Timestamp>,
    /// Features by place, and edits by age.
    pub files: Vec<DataFile>,
    /// The files that only earlier versions have, each with the time of its removal.
    pub removed: Vec<(String, Timestamp)>,
}

impl Stored for DeltaState {
    const FORMAT: u32 = 1;
    const WHAT: &str = "the state of a Delta table";
    const REMEDY: &str = "restore the file, or start with an empty folder";
}

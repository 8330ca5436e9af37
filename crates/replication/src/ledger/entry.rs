//! What a ledger records.

use std::path::Path;

use osmtide_formats::Digest;
use osmtide_model::{ByType, Sequence, StreamUrl, Tally, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{ClaimedPosition, Clipped, Settings};

pub(super) const LICENCE: &str = "ODbL 1.0";
pub(super) const ATTRIBUTION: &str = "© OpenStreetMap contributors";

/// One line of a ledger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The version of the ledger's format.
    pub format: u32,
    /// The entry's number, counted from 1.
    pub entry: u64,
    /// When it was written.
    pub applied_at: Timestamp,
    /// The source that it is about, in a store that has had several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
    /// The hash of this entry and, through the chain, of all before it.
    pub hash: Digest,
}

/// What an entry records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    /// The data that the following entries build on.
    Base(Base),
    /// Diffs begin somewhere else than after the last one, or without a full position check.
    Start(Start),
    /// A diff was applied.
    Diff(AppliedDiff),
    /// The data was set to that of a snapshot.
    Repair(Repair),
    /// A store gained a source, and with it what it lacked of this snapshot.
    SourceAdded(Repair),
    /// A store lost a source.
    SourceRemoved(Removal),
    /// What the replica remembers from here on.
    Settings(Settings),
    /// The entries since the last commit took effect as one.
    Commit(Commit),
}

/// A file that data came from, with its licence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// The file's name.
    pub file: String,
    /// The file's hash.
    pub blake3: Digest,
    /// Its position.
    #[serde(flatten)]
    pub claim: ClaimedPosition,
    /// The data's licence.
    pub licence: String,
    /// The credit that the licence requires.
    pub attribution: String,
}

impl Provenance {
    /// OpenStreetMap data from the file at `path`.
    pub fn new(path: &Path, blake3: Digest, claim: ClaimedPosition) -> Self {
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { file, blake3, claim, licence: LICENCE.to_owned(), attribution: ATTRIBUTION.to_owned() }
    }
}

/// Data that came from a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    /// The file.
    #[serde(flatten)]
    pub source: Provenance,
    /// Why the ledger has a base here.
    pub reason: BaseReason,
}

impl Base {
    /// OpenStreetMap data from the file at `path`.
    pub fn new(path: &Path, blake3: Digest, claim: ClaimedPosition, reason: BaseReason) -> Self {
        Self { source: Provenance::new(path, blake3, claim), reason }
    }
}

/// The data was set to that of a snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    /// The snapshot, with the position that was adopted.
    #[serde(flatten)]
    pub source: Provenance,
    /// Whether a person overrode a refusal.
    pub forced: bool,
    /// Whether a service did it by itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub automatic: bool,
    /// Objects that the replica gained.
    pub created: ByType,
    /// Objects that differed.
    pub modified: ByType,
    /// Objects that it lost.
    pub deleted: ByType,
}

/// What went with a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Removal {
    /// The objects that no other source held.
    pub deleted: ByType,
}

/// Why a ledger has a base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BaseReason {
    /// The ledger begins with it.
    First,
    /// Another file took the replica's place.
    Swapped,
    /// The file changed at the same position, and a person accepted that.
    Rebase,
}

/// Where a run of diffs begins, and how sure that is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Start {
    /// The stream.
    pub server: StreamUrl,
    /// The sequence before the first diff.
    pub sequence: Sequence,
    /// What it was found from.
    pub origin: Origin,
    /// How it was checked.
    pub check: Check,
}

/// What a start was found from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The replica's sequence.
    OwnSequence,
    /// The replica's timestamp.
    OwnTime,
    /// The timestamp of its newest object.
    NewestObject,
    /// A sequence that a person gave.
    FromSequence,
    /// A time that a person gave.
    FromTime,
}

/// How a start was checked against the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// The state has the replica's time, and a new server has a ledgered diff.
    Passed,
    /// The state of a new server has the replica's time, and there was no diff to compare.
    TimeOnly,
    /// Only the time of the next state fits.
    Unverified,
    /// It was found from a time, and wound back by the margin.
    Searched,
    /// A person overrode the replica's position and the check.
    Overridden,
}

/// One diff, and what it did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppliedDiff {
    /// Its number.
    pub sequence: Sequence,
    /// Its stream.
    pub server: StreamUrl,
    /// The time in its state, if that was read.
    pub timestamp: Option<Timestamp>,
    /// The hash of its bytes as published.
    pub sha256: Digest,
    /// Whether it was replayed as part of an overlap.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overlap: bool,
    /// What it did.
    #[serde(flatten)]
    pub tally: Tally,
    /// What keeping to a region did to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clipped: Option<Clipped>,
}

/// The end of a batch in a PBF's ledger. The file's hash tells whether the batch took effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    /// The position after the batch.
    #[serde(flatten)]
    pub claim: ClaimedPosition,
    /// The hash of the file that was replaced, if there was one.
    pub old_blake3: Option<Digest>,
    /// The hash of the new file.
    pub new_blake3: Digest,
    /// The last entry of settings, if there is one. Appending fills it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Bookmark>,
}

/// Where in a PBF's ledger the settings in force stand, so that a run need not search for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    /// The first byte of their line.
    pub offset: u64,
    /// The hash of that line with its line break.
    pub sha256: Digest,
}

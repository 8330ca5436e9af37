//! The attribution notice that ships with a replica's data.

use std::collections::BTreeMap;
use std::fmt;

use osmtide_model::Timestamp;
use serde::Serialize;

use super::entry::{ATTRIBUTION, LICENCE};
use super::{Base, Entry, Event, Provenance, Repair};
use crate::ClaimedPosition;

const COPYRIGHT_URL: &str = "https://www.openstreetmap.org/copyright";
const LICENCE_URL: &str = "https://opendatacommons.org/licenses/odbl/1-0/";

/// Whose data this is, under which licence, and as of when. It prints as plain text.
///
/// It depends on no clock, so the same data always has the same notice.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Notice {
    /// The credit that the licence requires.
    pub attribution: String,
    /// The data's licence.
    pub licence: String,
    /// The position of the data.
    #[serde(flatten)]
    pub claim: ClaimedPosition,
    /// The last base or repair, which the data builds on.
    pub source: Option<Provenance>,
    /// For a store with several sources, the snapshot that each of the others builds on.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub other_sources: BTreeMap<String, Provenance>,
    /// The diffs applied since.
    pub diffs: u64,
    /// When the data last changed here.
    pub updated_at: Option<Timestamp>,
}

impl Notice {
    /// The notice for OpenStreetMap data at this position. It is complete without any entry of a ledger.
    pub fn new(claim: ClaimedPosition) -> Self {
        let attribution = ATTRIBUTION.to_owned();
        let licence = LICENCE.to_owned();
        Self { attribution, licence, claim, source: None, other_sources: BTreeMap::new(), diffs: 0, updated_at: None }
    }

    /// The lines with the credit and the licence, which hold for the data at any position.
    pub fn terms(&self) -> String {
        let licence = match self.licence.as_str() {
            LICENCE => format!("the Open Database License ({LICENCE}), {LICENCE_URL}"),
            other => format!("this licence: {other}"),
        };
        format!("Contains data {}, {COPYRIGHT_URL}\nIt is available under {licence}\n", self.attribution)
    }

    /// Takes in the next entry of the data's ledger, to say what the data was made from.
    pub fn note(&mut self, entry: Entry) {
        let name = entry.source.unwrap_or_default();
        let is_other = self.other_sources.contains_key(&name);
        match entry.event {
            Event::SourceAdded(Repair { source, .. }) => drop(self.other_sources.insert(name, source)),
            Event::Base(Base { source, .. }) if self.source.is_some() && !name.is_empty() => {
                self.other_sources.insert(name, source);
            }
            Event::Repair(Repair { source, .. }) if is_other => drop(self.other_sources.insert(name, source)),
            Event::SourceRemoved(_) if is_other => drop(self.other_sources.remove(&name)),
            Event::SourceRemoved(_) => self.source = self.other_sources.pop_first().map(|(_, source)| source),
            Event::Base(Base { source, .. }) | Event::Repair(Repair { source, .. }) => {
                self.attribution = source.attribution.clone();
                self.licence = source.licence.clone();
                self.source = Some(source);
                self.diffs = 0;
            }
            Event::Diff(_) => self.diffs += 1,
            _ => return,
        }
        self.updated_at = Some(entry.applied_at);
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.terms())?;
        match self.claim.timestamp {
            Some(time) => write!(f, "\nThe data is as of {time}")?,
            None => write!(f, "\nThe data has no date of its own")?,
        }
        if let (Some(sequence), Some(server)) = (self.claim.sequence, &self.claim.server) {
            write!(f, ", at sequence {sequence} of {server}")?;
        }
        f.write_str(".")?;
        if let (Some(Provenance { file, blake3, .. }), Some(time)) = (&self.source, self.updated_at) {
            let diffs = self.diffs;
            let plural = if self.diffs == 1 { "" } else { "s" };
            write!(f, "\nIt was made on {time} from {file} (BLAKE3 {blake3})")?;
            for Provenance { file, blake3, .. } in self.other_sources.values() {
                write!(f, ", {file} (BLAKE3 {blake3})")?;
            }
            write!(f, " and {diffs} diff{plural}.")?;
        }
        Ok(())
    }
}

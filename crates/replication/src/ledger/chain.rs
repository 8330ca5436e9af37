//! The hash chain: writing an entry as a line, and checking that a line follows the one before it.

use osmtide_formats::{Digest, check_format};
use osmtide_model::{Error, ErrorKind, Result, Timestamp};
use serde::Deserialize;
use sha2::{Digest as _, Sha256};

use super::{Entry, Event};

const FORMAT: u32 = 1;
/// The length of `,"hash":"…"}`, with which each line ends.
const HASH_FIELD: usize = r#","hash":""}"#.len() + 64;

/// The end of a ledger. The default is that of an empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Chain {
    /// The number of the last entry.
    pub entries: u64,
    /// Its hash.
    pub hash: Digest,
}

impl Chain {
    /// The end of a ledger whose last entry is this one.
    pub fn after(entry: &Entry) -> Self {
        Self { entries: entry.entry, hash: entry.hash }
    }

    /// Gives the line of the next entry, without a line break.
    pub fn append(&mut self, event: Event, applied_at: Timestamp) -> String {
        self.append_for(None, event, applied_at)
    }

    /// The same for an entry that names its source.
    pub fn append_for(&mut self, source: Option<String>, event: Event, applied_at: Timestamp) -> String {
        let hash = Digest::default();
        let entry = Entry { format: FORMAT, entry: self.entries + 1, applied_at, source, event, hash };
        let line = serde_json::to_string(&entry).expect("an entry is plain data");
        let body = &line[..line.len() - HASH_FIELD];
        *self = Self { entries: entry.entry, hash: self.link(body.as_bytes()) };
        format!(r#"{body},"hash":"{}"}}"#, self.hash)
    }

    /// Reads the next line, which must be the one that [`Self::append`] gave here.
    pub fn accept(&mut self, line: &[u8]) -> Result<Entry> {
        let expected = self.entries + 1;
        let entry = parse_line(line).map_err(|error| error.at(format_args!("entry {expected}")))?;
        if entry.entry != expected {
            return Err(damage(format_args!("entry {} stands where entry {expected} should be", entry.entry)));
        }
        let (body, hash_field) = line.split_at(line.len().saturating_sub(HASH_FIELD));
        if entry.hash != self.link(body) || hash_field != format!(r#","hash":"{}"}}"#, entry.hash).as_bytes() {
            let how = if line.ends_with(b"\r") { "its line ending became CRLF" } else { "it does not have its hash" };
            return Err(damage(format_args!("entry {expected} was changed: {how}")));
        }
        *self = Self::after(&entry);
        Ok(entry)
    }

    fn link(&self, body: &[u8]) -> Digest {
        Digest(Sha256::new().chain_update(self.hash.to_string()).chain_update(body).finalize().into())
    }
}

/// Reads one line, without checking its place in the chain.
pub fn parse_line(line: &[u8]) -> Result<Entry> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    if let Some(entry) = serde_json::from_slice::<Entry>(line).ok().filter(|entry| entry.format == FORMAT) {
        return Ok(entry);
    }
    if let Ok(Version { format: format @ 1.. }) = serde_json::from_slice(line) {
        let hint = "upgrade osmtide; if no newer one wrote this ledger, restore it from a backup";
        check_format("the ledger", format, FORMAT).map_err(|error| damage(error).with_hint(hint))?;
    }
    Err(damage("a line is not a ledger entry"))
}

pub(super) fn damage(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Damage, what)
        .with_hint("restore the ledger from a backup, or move it aside to start a new one from the present data")
}

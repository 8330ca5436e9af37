//! A follower's place in the feed of one store.

use std::fmt;
use std::str::FromStr;

use osmtide_formats::{Digest, check_format};
use osmtide_model::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::database::Database;
use crate::{Revision, RevisionInfo};

const FORMAT: u32 = 1;

/// A random number that a store gets at its import, and that its copies and backups share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(into = "String")]
pub struct StoreId(u128);

impl StoreId {
    const SETTING: &str = "identity";

    pub(crate) fn assign(database: &Database) -> Result<()> {
        // The standard library's hash keys come from the operating system.
        let random = || u128::from(std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0));
        database.set_setting(Self::SETTING, Some(&Self(random() << 64 | random()).to_string()))
    }

    pub(crate) fn of(database: &Database) -> Result<Self> {
        database.parsed_setting(Self::SETTING, Self::parse)?.ok_or_else(|| database.damage("it has no identity"))
    }

    fn parse(text: &str) -> Option<Self> {
        u128::from_str_radix(text, 16).ok().map(Self)
    }
}

impl fmt::Display for StoreId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<StoreId> for String {
    fn from(id: StoreId) -> Self {
        id.to_string()
    }
}

/// A store's identity, one of its revisions, and the ledger's hash at that revision.
///
/// The hash is there because a store that is restored from a backup uses its numbers again. Save a cursor as its one
/// line of text, which is also its form in serde: `FORMAT:STORE:REVISION:HASH`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Cursor {
    store: StoreId,
    revision: Revision,
    hash: Digest,
}

impl Cursor {
    pub(crate) fn new(store: StoreId, info: &RevisionInfo) -> Self {
        Self { store, revision: info.revision, hash: info.chain.hash }
    }

    /// The store that it belongs to.
    pub fn store(self) -> StoreId {
        self.store
    }

    /// The revision that the follower has reached.
    pub fn revision(self) -> Revision {
        self.revision
    }

    fn parse(text: &str) -> Option<Self> {
        let (store, rest) = text.split_once(':')?;
        let (revision, hash) = rest.split_once(':')?;
        let store = StoreId::parse(store)?;
        let revision = Revision(revision.parse().ok()?);
        Some(Self { store, revision, hash: Digest(hex::FromHex::from_hex(hash).ok()?) })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{FORMAT}:{}:{}:{}", self.store, self.revision, self.hash)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.trim_start_matches('\u{feff}').trim().split_once(':');
        let unreadable = || Error::input(format_args!("{text:?} is not a cursor"));
        let (format, rest) = parts.ok_or_else(unreadable)?;
        check_format("the cursor", format.parse::<u32>().map_err(|_| unreadable())?, FORMAT)?;
        Self::parse(rest).ok_or_else(unreadable)
    }
}

impl From<Cursor> for String {
    fn from(cursor: Cursor) -> Self {
        cursor.to_string()
    }
}

impl TryFrom<String> for Cursor {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

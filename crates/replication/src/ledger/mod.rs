//! The ledger: an append-only, hash-chained list of what went into a replica.
//!
//! An entry is one line of JSON, whether it stands in a file or in a store. `docs/reference/ledger.md` gives the format.

mod chain;
mod entry;
mod file;
mod notice;

pub use self::chain::{Chain, parse_line};
pub use self::entry::{
    AppliedDiff, Base, BaseReason, Bookmark, Check, Commit, Entry, Event, Origin, Provenance, Removal, Repair, Start,
};
pub use self::file::{LedgerFile, read_copy};
pub use self::notice::Notice;

//! Followers: whatever is derived from a store and kept in step with its feed.

mod engine;
pub(crate) mod hold;

use std::fmt;

use osmtide_model::{Error, ErrorKind, Result};
use serde::Serialize;

pub use self::engine::{SyncOptions, Synced};
pub use self::hold::{Hold, Holder};
use crate::{Change, Cursor, Step, View};

/// Something derived from a store, which keeps its own cursor in the feed. [`Store::sync`](crate::Store::sync) drives it.
///
/// Implement one of [`advance`](Self::advance), which is given all changes at once, and
/// [`take_step`](Self::take_step), which reads them in chunks. That method and [`rebuild`](Self::rebuild) must save the
/// [cursor](View::cursor) of the view that they reached: atomically with the output, or after it where a repeat is
/// harmless. After an advance the output must give the same answers as after a rebuild.
pub trait Follower {
    /// The saved cursor, or `None` if there is no output yet.
    fn cursor(&mut self) -> Result<Option<Cursor>>;

    /// Builds the output from nothing. A follower that must not do so unasked returns [`RebuildReason::refusal`].
    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()>;

    /// Brings the output from `old`, the view at its cursor, to `new`. There may be no changes.
    fn advance(&mut self, old: &View, new: &View, changes: &[Change]) -> Result<()> {
        let _ = (old, new, changes);
        Err(Error::usage("a follower must implement `advance` or `take_step`"))
    }

    /// Brings the output over a step of whole revisions, however large. No chunk may become visible alone.
    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        self.advance(step.old, step.new, &step.changes()?)
    }
}

/// Why a follower cannot advance from its cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RebuildReason {
    /// It has none: this is its first build.
    NoCursor,
    /// The cursor is of another store, or of another import.
    OtherStore,
    /// The cursor's revision is later than the store's newest.
    Ahead,
    /// The store has a revision of that number, but reached it another way.
    OtherHash,
    /// The feed no longer has the cursor's revision.
    Expired,
    /// The caller asked for a rebuild.
    Requested,
}

impl RebuildReason {
    /// The error of a follower that will not rebuild for this reason. Add a hint that says how to ask for it.
    pub fn refusal(self) -> Error {
        let kind = if self == Self::Expired { ErrorKind::Expired } else { ErrorKind::Position };
        Error::new(kind, format_args!("the follower cannot go on: {self}"))
    }
}

impl fmt::Display for RebuildReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoCursor => "it has not been built yet",
            Self::OtherStore => "its cursor is of another store",
            Self::Ahead => "its cursor is ahead of the store",
            Self::OtherHash => "its cursor has another hash than the store's ledger at that revision",
            Self::Expired => "its cursor is older than the feed",
            Self::Requested => "a rebuild was asked for",
        })
    }
}

/// How a cursor stands to a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// It is at the newest revision.
    Current,
    /// It can advance by this many revisions.
    Behind(u64),
    /// The follower has to rebuild.
    Lost(RebuildReason),
}

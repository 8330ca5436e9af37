//! How a long-running caller sees into an update, and ends it between two commits.

use std::fmt::Debug;
use std::time::Duration;

use osmtide_model::{Error, Result};

use crate::Replica;
use crate::ledger::AppliedDiff;

/// Told of an update's steps as they happen.
pub trait Watcher: Debug + Send + Sync {
    /// An attempt at the file at `url` failed, and another follows after `wait`.
    fn retrying(&self, url: &str, error: &Error, wait: Duration);

    /// The stream gave the file at `url`, or said that it has none where none is needed.
    fn answered(&self, url: &str);

    /// Diffs are about to be staged. An error ends the update, and what it has not committed is dropped.
    fn staging(&self) -> Result<()>;

    /// The replica has committed these diffs, or only a new position.
    fn committed(&self, replica: &dyn Replica, diffs: &[AppliedDiff]);
}

//! The versions of a few objects that a store still has: the present ones, and those in its feed.

use osmtide_model::{ObjectId, ObjectList, Result};
use osmtide_store::{Store, View};

use super::find::FoundVersions;
use crate::retained::lives;

/// The versions of the sorted `ids`, as a history would have them.
pub(super) fn find(store: &Store, view: &View, ids: &[ObjectId]) -> Result<FoundVersions> {
    let lives = lives(store.traces(view, ids, None)?, view, ids)?;
    let versions = lives.iter().map(|life| ObjectList::from_iter(life.iter().map(|known| &known.record)));
    Ok(versions.map(|versions| (versions.get(0).id(), versions)).collect())
}

//! What a command has been told, as the file `NAME.cursor` holds it.

use osmtide_formats::Stored;
use osmtide_replication::ClaimedPosition;
use osmtide_store::{Cursor, Revision, View};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Reported {
    pub(super) position: ClaimedPosition,
    /// Its place in a store's feed.
    pub(super) cursor: Option<Cursor>,
    /// The end of a change list that the command was given, and is not known to have finished.
    pub(super) pending: Option<Revision>,
}

impl Stored for Reported {
    const FORMAT: u32 = 1;
    const WHAT: &str = "a cursor";
    const REMEDY: &str = "remove it, and rebuild what the command keeps";
}

impl Reported {
    pub(super) fn of_position(position: ClaimedPosition) -> Self {
        Self { position, cursor: None, pending: None }
    }

    pub(super) fn of_view(view: &View, pending: Option<Revision>) -> Self {
        Self { position: view.info().into(), cursor: Some(view.cursor()), pending }
    }
}

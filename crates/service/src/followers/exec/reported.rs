//! What a command has been told, as the file `NAME.cursor` holds it.

use std::sync::Arc;

use osmtide_formats::{Draft, RealDisk};
use osmtide_model::{Error, ErrorKind, Result};
use osmtide_replication::Claim;
use osmtide_store::{Cursor, Revision, View};
use serde::{Deserialize, Serialize};

use crate::task::Turn;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Reported {
    format: u32,
    pub(super) position: Claim,
    /// Its place in a store's feed.
    pub(super) cursor: Option<Cursor>,
    /// The end of a change list that the command was given, and is not known to have finished.
    pub(super) pending: Option<Revision>,
}

impl Reported {
    pub(super) fn of_position(position: Claim) -> Self {
        Self { format: FORMAT, position, cursor: None, pending: None }
    }

    pub(super) fn of_view(view: &View, pending: Option<Revision>) -> Self {
        Self { format: FORMAT, position: view.claim(), cursor: Some(view.cursor()), pending }
    }

    pub(super) fn load(turn: &Turn) -> Result<Option<Self>> {
        let path = turn.own_file("cursor");
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| Error::io("read", &path, error))?,
        };
        let document: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if let Some(format) = document["format"].as_u64().filter(|format| *format > FORMAT.into()) {
            let message = format!("{} has format {format}, and this osmtide reads up to {FORMAT}", path.display());
            return Err(Error::input(message).with_hint("upgrade osmtide"));
        }
        serde_json::from_value(document).map(Some).map_err(|_| {
            Error::new(ErrorKind::Damage, format_args!("{} is not a cursor", path.display()))
                .with_hint("remove it, and rebuild what the command keeps")
        })
    }

    pub(super) fn save(&self, turn: &Turn) -> Result<()> {
        Draft::save(Arc::new(RealDisk), &turn.own_file("cursor"), &serde_json::to_vec(self).expect("plain data"))
    }
}

//! `osmtide compact`

use std::path::PathBuf;

use osmtide_model::Result;
use osmtide_service::format_bytes;
use osmtide_store::{ReplicaOptions, StoreReplica};
use serde_json::json;

use crate::cli::Answer;
use crate::cli::terminal::Terminal;

/// Give a store's free space back to the disk. Updates must be stopped; readers can go on
#[derive(clap::Args)]
pub struct Arguments {
    /// The store
    store: PathBuf,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let options = ReplicaOptions { progress: terminal.progress(), ..ReplicaOptions::default() };
        let (before, after) = StoreReplica::open(&self.store, options)?.compact()?;
        let text =
            format!("Compacted {} from {} to {}.", self.store.display(), format_bytes(before), format_bytes(after));
        terminal.result(&json!({"bytes_before": before, "bytes": after}), text).map(|()| Answer::Done)
    }
}

//! `osmtide drop-follower`

use std::path::PathBuf;

use osmtide_model::Result;
use osmtide_store::Store;

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, printable};

/// Stop keeping a store's feed for a follower that is gone. Its output stays as it is
#[derive(clap::Args)]
pub struct Arguments {
    /// The store
    store: PathBuf,
    /// The follower's name or output, as `osmtide status` lists it
    follower: String,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let dropped = Store::open(&self.store)?.drop_hold(&self.follower)?;
        let text =
            format!("The feed is no longer kept for {} ({}), unless it runs again.", dropped.name, dropped.output);
        terminal.result(&dropped, printable(&text)).map(|()| Answer::Done)
    }
}

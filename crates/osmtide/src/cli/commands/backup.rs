//! `osmtide backup`

use std::path::PathBuf;

use osmtide_model::Result;
use osmtide_store::Store;

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, counted, or_unknown};

/// Write a whole, verified copy of a store, also while it is being updated
#[derive(clap::Args)]
pub struct Arguments {
    /// The store
    store: PathBuf,
    /// The copy, like backup.tide
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace FILE if it exists, once the new copy has been verified
    #[arg(short = 'O', long)]
    overwrite: bool,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let verified = Store::open(&self.store)?.back_up(&self.output, self.overwrite, &terminal.progress())?;
        let objects = counted(verified.objects, "object");
        let time = or_unknown(verified.claim.timestamp);
        let text = format!("Wrote and verified {}: {objects}, as of {time}.", self.output.display());
        terminal.result(&verified, text).map(|()| Answer::Done)
    }
}

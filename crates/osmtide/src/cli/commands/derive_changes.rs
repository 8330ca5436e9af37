//! `osmtide derive-changes`

use std::path::PathBuf;

use osmtide_changes::{DeriveOptions, derive_changes};
use osmtide_model::Result;
use osmtide_replication::{Clock, SystemClock};

use crate::cli::Answer;
use crate::cli::arguments::{InputArguments, OutputArguments};
use crate::cli::terminal::Terminal;

/// Write the change file that turns one snapshot into another
#[derive(clap::Args)]
pub struct Arguments {
    /// The earlier snapshot, sorted
    old: PathBuf,
    /// The later snapshot, sorted
    new: PathBuf,
    /// Give a delete the version after the object's last
    #[arg(long)]
    increment_version: bool,
    /// Give a delete the object's metadata, tags, and location, nodes or members
    #[arg(long)]
    keep_details: bool,
    /// Give a delete the current time
    #[arg(long)]
    update_timestamp: bool,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    output: OutputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let inputs = self.input.inputs(&[self.old, self.new])?;
        let options = DeriveOptions {
            increment_version: self.increment_version,
            keep_details: self.keep_details,
            timestamp: self.update_timestamp.then(|| SystemClock.now()),
            progress: terminal.progress(),
        };
        self.output.write(terminal, |target| derive_changes(&inputs[0], &inputs[1], target, &options))
    }
}

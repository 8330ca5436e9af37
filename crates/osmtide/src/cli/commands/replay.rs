//! `osmtide replay`

use std::path::{Path, PathBuf};

use osmtide_formats::Format;
use osmtide_model::{Result, Sequence};
use osmtide_replication::ledger::{Entry, read_copy};
use osmtide_replication::{ReplayOptions, replay};
use osmtide_store::{AnyReplica, Store};

use crate::cli::Answer;
use crate::cli::arguments::{StreamArguments, refuse_source};
use crate::cli::terminal::{Terminal, counted, or_unknown};

/// Rebuild a replica's data as of a ledgered sequence, checking the hash of the base and of each diff
#[derive(clap::Args)]
pub struct Arguments {
    /// The file that the replica started from, the snapshot of a repair, or an earlier copy of a PBF replica
    base: PathBuf,
    /// A replica, a PBF's .ledger file, or the output of `ledger --json`
    #[arg(long, value_name = "FILE")]
    ledger: PathBuf,
    /// The sequence to rebuild
    #[arg(long, value_name = "SEQ")]
    until: Sequence,
    /// The OSM file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Replace OUT if it exists
    #[arg(short = 'O', long)]
    overwrite: bool,
    /// Like --server, for each further stream in the ledger
    #[arg(long, value_name = "URL")]
    mirror: Vec<String>,
    #[command(flatten)]
    stream: StreamArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        refuse_source(Some(&self.output), &self.base)?;
        refuse_source(Some(&self.output), &self.ledger)?;
        let options = ReplayOptions {
            until: self.until,
            output: self.output,
            overwrite: self.overwrite,
            stream: self.stream.options(),
            servers: self.stream.server.into_iter().chain(self.mirror).collect(),
            progress: terminal.progress(),
        };
        let replayed = replay(&self.base, &read_entries(&self.ledger)?, &options)?;
        let text = format!(
            "Rebuilt sequence {} of {}, as of {}, from the base and {}. All hashes match the ledger.",
            self.until,
            or_unknown(replayed.claim.server.as_ref()),
            or_unknown(replayed.claim.timestamp),
            counted(replayed.diffs, "diff"),
        );
        terminal.result(&replayed, text).map(|()| Answer::Done)
    }
}

fn read_entries(path: &Path) -> Result<Vec<Entry>> {
    if !Store::is_store(path) && Format::of_path(path).is_none() {
        return read_copy(path);
    }
    let mut entries = Vec::new();
    AnyReplica::at(path).read_ledger(|entry| {
        entries.push(entry);
        Ok(())
    })?;
    Ok(entries)
}

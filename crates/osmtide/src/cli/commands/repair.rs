//! `osmtide repair`

use std::path::PathBuf;

use osmtide_model::Result;
use osmtide_replication::RepairOptions;
use osmtide_service::arguments::RequestArguments;
use osmtide_sources::{Snapshot, repair_from};

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, or_unknown};

/// Set a replica to a fresh snapshot, after expired diffs or drift. Followers redo only what differed
#[derive(clap::Args)]
pub struct Arguments {
    /// A PBF file or a store
    replica: PathBuf,
    /// A sorted OSM file of the same region, or its URL. The replica adopts its position
    #[arg(long, value_name = "SNAPSHOT")]
    from: PathBuf,
    /// Accept a snapshot that is older, or that would delete most of the data
    #[arg(long)]
    force: bool,
    /// Check the snapshot and count the differences, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// Of a store with several sources, the one to repair [default: the one whose stream or name SNAPSHOT has]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    #[command(flatten)]
    request: RequestArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let mut options = RepairOptions::default();
        options.force = self.force;
        options.dry_run = self.dry_run;
        options.progress = terminal.progress();
        let snapshot = Snapshot::given(&self.from, &self.request.options())?;
        let (repaired, before) = repair_from(&self.replica, self.source.as_deref(), &snapshot, &options)?;

        let claim = &repaired.source.claim;
        if let (Some(before), Some(after)) = (before, claim.server.clone().filter(|_| !self.dry_run))
            && before != after
        {
            let back = claim.timestamp.map_or_else(|| "TIME".to_owned(), String::from);
            tracing::warn!(
                "the replica now follows the snapshot's stream, {after}; to go back, update it with \
                 --server {before} --from {back}"
            );
        }
        let text = format!(
            "{} {}: {} created, {} modified, {} deleted. At sequence {}, as of {}.",
            if self.dry_run { "Would repair" } else { "Repaired" },
            self.replica.display(),
            repaired.created.total(),
            repaired.modified.total(),
            repaired.deleted.total(),
            or_unknown(claim.sequence),
            or_unknown(claim.timestamp),
        );
        terminal.result(&repaired, text).map(|()| Answer::Done)
    }
}

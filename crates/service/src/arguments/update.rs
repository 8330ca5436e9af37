//! The options of an update, which `update`, `follow` and the config share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueHint;
use osmtide_model::{Error, Progress, Result};
use osmtide_replication::{Clip, OpenOptions, RegionChoice, Replica, StreamPoint, UpdateOptions};
use osmtide_store::{ReplicaOptions, Retention, open_replica_with};

use super::mistake::{Checked, Mistake};
use super::selection::RegionArguments;
use super::stream::StreamArguments;
use super::values::{duration, megabytes, metres};

/// How to update a replica.
#[derive(Clone, clap::Args)]
pub struct UpdateArguments {
    /// Write the result here, and leave REPLICA alone
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Replace OUT if it exists
    #[arg(short = 'O', long)]
    pub overwrite: bool,
    /// The last sequence already in the data, or the data's time. Overrides the header and the position check
    #[arg(long, value_name = "SEQ|TIME")]
    pub from: Option<StreamPoint>,
    /// Stop at this sequence, or at the last one stamped at or before this time
    #[arg(long, value_name = "SEQ|TIME")]
    pub until: Option<StreamPoint>,
    /// Stop after this many megabytes of unpacked diffs, and exit 1 if more remain
    #[arg(short, long, value_name = "MB", value_parser = megabytes)]
    size: Option<u64>,
    /// The margin by which a start from a time, and a switch of cadence, is wound back [default: 3h]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wind_back: Option<Duration>,
    /// Stop before a diff that skips a version
    #[arg(long)]
    strict: bool,
    /// Let a history file go on past skipped versions
    #[arg(long, conflicts_with = "strict")]
    accept_gaps: bool,
    /// Accept a file whose bytes changed since the ledger saw it at this position
    #[arg(long)]
    pub rebase: bool,
    /// How long a store keeps past revisions readable. It remembers this [default: 7d]
    #[arg(long, value_name = "DURATION|forever")]
    pub retain: Option<Retention>,
    /// How long a store keeps its feed, past --retain, for a follower that is behind. It remembers this [default: 30d]
    #[arg(long, value_name = "DURATION|forever")]
    pub follower_limit: Option<Retention>,
    /// The memory for the diffs of one commit [default: 64, or more for files over 2 GB; 8 for a store]
    #[arg(long, value_name = "MB", value_parser = megabytes)]
    batch_memory: Option<u64>,
    /// Of a store with several sources, update only this one
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Check the position and show the plan, but change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// A coarser stream of the same data, to use while far behind. Repeat it for days and hours
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    pub catch_up: Vec<String>,
    #[command(flatten)]
    region: RegionArguments,
    /// With -b or -p, also keep the nodes within this distance of the region
    #[arg(long, value_name = "METRES", help_heading = "Selection options", value_parser = metres)]
    margin: Option<u32>,
    /// Forget the region that the replica remembers
    #[arg(long, help_heading = "Selection options", conflicts_with_all = ["bbox", "polygon", "margin"])]
    no_region: bool,
    /// The stream.
    #[command(flatten)]
    pub stream: StreamArguments,
}

impl UpdateArguments {
    /// The choices for the update loop.
    pub fn options(&self) -> Checked<UpdateOptions> {
        let mut options = UpdateOptions::default();
        options.from = self.from;
        options.until = self.until;
        options.size = self.size;
        options.wind_back = self.wind_back;
        options.source.clone_from(&self.source);
        options.strict = self.strict;
        options.accept_gaps = self.accept_gaps;
        options.batch_memory = self.batch_memory.map(|bytes| bytes as usize);
        options.catch_up.clone_from(&self.catch_up);
        options.region = self.region_choice()?;
        Ok(options)
    }

    /// Opens a PBF or a store, and takes its lock unless this is a dry run.
    pub fn open(&self, replica: &Path, progress: Progress) -> Result<Box<dyn Replica + Send>> {
        open_replica_with(replica, self.for_file(), ReplicaOptions { progress, ..self.for_store() })
    }

    /// How a PBF is opened.
    pub fn for_file(&self) -> OpenOptions {
        OpenOptions {
            output: self.output.clone(),
            overwrite: self.overwrite,
            rebase: self.rebase,
            read_only: self.dry_run,
            ..OpenOptions::default()
        }
    }

    /// How a store is opened.
    pub fn for_store(&self) -> ReplicaOptions {
        ReplicaOptions { retention: self.retain, follower_limit: self.follower_limit, ..ReplicaOptions::default() }
    }

    fn region_choice(&self) -> Checked<RegionChoice> {
        let of_region = Mistake::of(self.region.key());
        match (self.region.region().map_err(&of_region)?, self.margin) {
            (Some(region), margin) => Clip::new(&region, margin.unwrap_or(0)).map(RegionChoice::To).map_err(of_region),
            (None, Some(_)) => {
                let error = Error::usage("--margin needs a region").with_hint("give --bbox or --polygon with it");
                Err(Mistake::new("margin", error))
            }
            (None, None) if self.no_region => Ok(RegionChoice::Forget),
            (None, None) => Ok(RegionChoice::Remembered),
        }
    }
}

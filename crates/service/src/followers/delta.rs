//! The follower of kind `delta`, and the flags of `osmtide delta`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_delta::{Delta, Table, TableContent, TagColumn};
use osmtide_model::{Error, Progress, Result};
use osmtide_store::Retention;

use crate::arguments::{Checked, FilterArguments, Mistake, RegionArguments};
use crate::task::{Done, Task};

/// A sync rewrites whole files, so a diff at a time would write much more than it changes.
const INTERVAL: Duration = Duration::from_hours(1);

/// What a Delta table holds, and where.
#[derive(clap::Args)]
pub struct DeltaArguments {
    /// The folder of the table
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// What its rows are: features or edits
    #[arg(long, value_name = "TABLE", default_value = "features")]
    table: Table,
    /// Add each feature's version, changeset, user and timestamp
    #[arg(long)]
    metadata: bool,
    /// Give a tag a column of its own, as in lanes:integer or limit=maxspeed:speed. Can be repeated
    #[arg(long, value_name = "NAME[=KEY][:TYPE]")]
    column: Vec<TagColumn>,
    /// Start a table of edits from this history file
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// The largest size of a file [default: 1 to 32, by the size of the table]
    #[arg(long, value_name = "MB", value_parser = file_size)]
    file_size: Option<u64>,
    /// How long earlier versions stay readable
    #[arg(long, value_name = "DURATION", default_value = "7d")]
    keep: Retention,
    #[command(flatten)]
    region: RegionArguments,
    #[command(flatten)]
    filter: FilterArguments,
}

fn file_size(text: &str) -> Result<u64> {
    let bytes = text.parse().ok().filter(|megabytes: &f64| (0.01..=256.0).contains(megabytes)).map(|it| it * 1e6);
    bytes.map(|bytes| bytes as u64).ok_or_else(|| Error::usage("it must be a number from 0.01 to 256"))
}

impl DeltaArguments {
    /// The table to keep.
    pub fn delta(&self) -> Checked<Delta> {
        let refuse = |key, reason: &str| Err(Mistake::new(key, Error::usage(reason)));
        match self.table {
            Table::Features if self.history.is_some() => return refuse("history", "--history is for --table edits"),
            Table::Edits if !self.column.is_empty() => return refuse("column", "--column is for --table features"),
            _ => {}
        }
        self.filter.filter().map_err(Mistake::of("filter"))?;
        let region = self.region.region().map_err(Mistake::of(self.region.key()))?;
        let content = TableContent::new(self.table, &self.filter.filter, region.as_ref(), self.metadata, &self.column);
        Ok(Delta {
            folder: self.output.clone(),
            content: content.map_err(Mistake::of("column"))?,
            history: self.history.clone(),
            file_bytes: self.file_size,
            keep: self.keep,
            name: "delta".to_owned(),
            rebuild: false,
            until: None,
            progress: Progress::default(),
        })
    }
}

pub(super) fn task(arguments: DeltaArguments, _: &Path) -> Checked<Task> {
    let mut delta = arguments.delta()?;
    let task = Task::new(move |turn| {
        delta.name = turn.name().to_owned();
        delta.until = turn.until();
        let summary = delta.sync(&turn.store()?)?;
        turn.gauge("delta_version", "The newest version of a Delta table.", &[], summary.version as f64);
        turn.count("delta_written_bytes_total", "The bytes of the files that syncs wrote.", &[], summary.bytes_written);
        Ok(Done::at(summary.revision))
    });
    Ok(Task { interval: INTERVAL, ..task.writing(&arguments.output).like("osmtide delta") })
}

//! The followers of kind `tiles` and `adiff`.

use std::path::{Path, PathBuf};

use osmtide_export::{ChangeFilter, Report, ReportFolder, TileOptions, Zooms};
use osmtide_model::Result;
use osmtide_store::Retention;

use crate::arguments::{ChangeArguments, Checked, Mistake};
use crate::task::{Done, Public, Task, Turn};

/// Which tiles a list holds, for `changes` and for the follower.
#[derive(clap::Args)]
#[command(next_help_heading = "Tile options")]
pub struct TileArguments {
    /// The zoom levels of a tile list
    #[arg(long, value_name = "Z[-Z]", default_value_t = TileOptions::default().zooms)]
    zoom: Zooms,
    /// How far geometry reaches beyond itself, in tiles of the highest level
    #[arg(long, value_name = "TILES", default_value_t = TileOptions::default().buffer)]
    buffer: f64,
    /// Expire the whole inside of an area only if its box has at most this many tiles
    #[arg(long, value_name = "N", default_value_t = TileOptions::default().fill_limit)]
    fill_limit: u64,
    /// Where only geometry changed, expire just the segments that differ and the land between old and new
    #[arg(long)]
    changed_parts: bool,
    /// The most tiles in a list. Past it, an error or a .gap file says that everything is to be drawn again
    #[arg(long, value_name = "N", default_value_t = TileOptions::default().max_tiles)]
    max_tiles: u64,
}

impl TileArguments {
    /// The choices, which are not checked yet.
    pub fn options(&self) -> TileOptions {
        let mut options = TileOptions::default();
        options.zooms = self.zoom;
        options.buffer = self.buffer;
        options.fill_limit = self.fill_limit;
        options.changed_parts = self.changed_parts;
        options.max_tiles = self.max_tiles;
        options
    }
}

/// How long the files of a folder stay, for `changes` and for both followers.
#[derive(clap::Args)]
pub struct KeepArguments {
    /// Remove the folder's files once they are this old, read or not [default: forever]
    #[arg(long, value_name = "DURATION")]
    pub keep: Option<Retention>,
}

#[derive(clap::Args)]
pub(super) struct TileKeys {
    #[arg(long)]
    output: PathBuf,
    #[command(flatten)]
    keep: KeepArguments,
    #[command(flatten)]
    tiles: TileArguments,
    #[command(flatten)]
    selection: ChangeArguments,
}

#[derive(clap::Args)]
pub(super) struct AdiffKeys {
    #[arg(long)]
    output: PathBuf,
    /// Serve the folder, although it holds user names.
    #[arg(long)]
    serve: bool,
    #[command(flatten)]
    keep: KeepArguments,
    #[command(flatten)]
    selection: ChangeArguments,
}

pub(super) fn tiles(keys: TileKeys, _: &Path) -> Checked<Task> {
    let options = keys.tiles.options();
    options.check().map_err(Mistake::of("buffer"))?;
    let public = Public { folder: keys.output.clone(), is_listed: true, endings: Some(&["tiles", "gap"]) };
    let filter = keys.selection.filter()?;
    let reports = Reports { output: keys.output, report: Report::Tiles(options), keep: keys.keep.keep, filter };
    Ok(Task { public: Some(public), ..reports.task() })
}

pub(super) fn adiffs(keys: AdiffKeys, _: &Path) -> Checked<Task> {
    let public = Public { folder: keys.output.clone(), is_listed: true, endings: Some(&["adiff", "gap"]) };
    let filter = keys.selection.filter()?;
    let reports = Reports { output: keys.output, report: Report::AugmentedDiff, keep: keys.keep.keep, filter };
    Ok(Task { public: keys.serve.then_some(public), ..reports.task() })
}

#[derive(Clone)]
struct Reports {
    output: PathBuf,
    report: Report,
    keep: Option<Retention>,
    filter: ChangeFilter,
}

impl Reports {
    fn task(self) -> Task {
        let starter = self.clone();
        let task = Task::new(move |turn| self.run(turn)).writing(&starter.output);
        Task { prepare: Box::new(move |turn| starter.start(turn)), ..task }
    }

    /// A new folder starts at the revision of its first run, which must come before the first commit.
    fn start(&self, turn: &Turn) -> Result<()> {
        if ReportFolder::is_started(&self.output) { Ok(()) } else { self.run(turn).map(drop) }
    }

    fn run(&self, turn: &Turn) -> Result<Done> {
        let mut folder =
            ReportFolder::open(&self.output, self.report)?.keeping(self.keep).filtered(self.filter.clone());
        Ok(Done::at(folder.follow(&turn.store()?, turn.name(), turn.sync_options().until)?.revision))
    }
}

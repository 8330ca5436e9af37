//! Measuring the replica and the disks, on a thread of its own, so that no answer waits for a busy disk.

use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_store::{AnyReplica, Retention};

use crate::board::{Board, Facts, Sizes};
use crate::config::Config;
use crate::replica;

const INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Surveyor {
    replica: AnyReplica,
    /// The folders that followers write.
    folders: Vec<PathBuf>,
    follower_limit: Option<Retention>,
    /// The board's generation when the store was last asked.
    asked: Option<u64>,
}

impl Surveyor {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            replica: AnyReplica::at(&config.replica),
            folders: config.followers.iter().flat_map(|(_, task)| task.writes.clone()).collect(),
            follower_limit: config.arguments.update.follower_limit,
            asked: None,
        }
    }

    /// Runs until the service stops.
    pub(crate) fn run(mut self, board: &Board) {
        while !board.wait(INTERVAL, Facts::is_stopping) {
            self.measure(board);
        }
    }

    pub(crate) fn measure(&mut self, board: &Board) {
        let generation = board.lock().generation;
        if self.asked.replace(generation) != Some(generation)
            && let Ok(Some(store)) = self.replica.store()
        {
            let feed = store.feed_bytes().ok();
            let limit = self.follower_limit.or_else(|| store.follower_limit().ok());
            let mut facts = board.lock();
            facts.sizes.feed = feed;
            facts.follower_limit = limit;
        }
        let path = self.replica.path();
        let lengths = replica::files(path).into_iter().filter_map(|file| Some(file.metadata().ok()?.len()));
        let length = lengths.reduce(u64::saturating_add);
        let free = free_bytes(path);
        let fullest = self.folders.iter().filter_map(|folder| Some((free_bytes(folder)?, folder.clone()))).min();
        let files = std::fs::read_dir(replica::quarantine(path)).into_iter().flatten().flatten();
        let quarantined = files.filter(|file| file.file_name().to_string_lossy().ends_with(".osc.gz")).count();
        let sizes = &mut board.lock().sizes;
        *sizes = Sizes { replica: length, feed: sizes.feed, free, fullest, quarantined };
    }
}

/// What an ordinary user may still write on the disk of `path`, which need not exist yet.
fn free_bytes(path: &Path) -> Option<u64> {
    path.ancestors().find_map(|ancestor| osmtide_formats::free_bytes(ancestor).ok())
}

/// `950 kB`, `1.2 GB`
pub fn format_bytes(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let mut amounts = units.into_iter().map(|(size, unit)| (bytes as f64 / size, unit));
    match amounts.find(|(amount, _)| *amount >= 1.0) {
        Some((amount @ ..10.0, unit)) => format!("{amount:.1} {unit}"),
        Some((amount, unit)) => format!("{amount:.0} {unit}"),
        None => format!("{bytes} B"),
    }
}

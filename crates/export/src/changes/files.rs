//! The followers that write a numbered file for each advance: tile lists or augmented diffs.
//!
//! A file is written under a hidden name, the state is saved, and only then is the file renamed. So after a crash no
//! change is in two files or in none, even if a consumer has removed the earlier files.

use std::fmt::Display;
use std::io::{BufWriter, Write};
use std::num::NonZeroU64;
use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{Disk, Draft, OutputFolder, RealDisk, Staged, Stored};
use osmtide_model::{Error, ErrorKind, Result};
use osmtide_store::{
    Cursor, Follower, Holder, RebuildReason, Retention, Revision, Step, Store, SyncOptions, Synced, View,
};
use serde::{Deserialize, Serialize};

use super::augmented::write_augmented_diff;
use super::tiles::write_tile_list;
use crate::{ChangeFilter, Filtered, TileOptions};

/// Hidden, so that a consumer's `rm *` does not take the cursor with the files.
const STATE: &str = ".state.json";
const GAP: &str = "gap";
const DIGITS: usize = 9;

/// What a step is written as.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Report {
    /// A list of expired tiles.
    Tiles(TileOptions),
    /// An augmented diff.
    AugmentedDiff,
}

impl Report {
    /// Writes the step.
    pub fn write<'a>(self, changes: impl Into<Filtered<'a>>, out: impl Write) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        match self {
            Self::Tiles(options) => write_tile_list(changes.into(), &options, &mut out)?,
            Self::AugmentedDiff => write_augmented_diff(changes.into(), &mut out)?,
        }
        Ok(out.flush()?)
    }

    fn zoom(self) -> Option<String> {
        if let Self::Tiles(options) = self { Some(options.zooms.to_string()) } else { None }
    }

    /// The ending of its files, which is also the kind of its follower.
    pub fn ending(self) -> &'static str {
        match self {
            Self::Tiles(_) => "tiles",
            Self::AugmentedDiff => "adiff",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct ReportState {
    kind: String,
    cursor: Cursor,
    /// The last file's number. It is the folder's own count, because a restored store uses its revisions again.
    number: u64,
    /// The zoom levels of the last tile list.
    zoom: Option<String>,
}

impl Stored for ReportState {
    const FORMAT: u32 = 1;
    const WHAT: &str = "the state of a folder of reports";
    const REMEDY: &str = "restore the file, or start with an empty folder";
    const UNREADABLE: ErrorKind = ErrorKind::Input;
}

/// A folder of reports, `000000001.tiles` or `000000001.adiff` and on. It is locked for as long as this lives.
///
/// It starts at the revision of its first sync. Where it loses its place in the feed, or a tile list would be too
/// long, it writes a `.gap` file under the next number and goes on.
pub struct ReportFolder {
    folder: OutputFolder<ReportState>,
    report: Report,
    keep: Option<Retention>,
    filter: ChangeFilter,
}

impl ReportFolder {
    /// Opens the folder, which is created if need be.
    pub fn open(folder: &Path, report: Report) -> Result<Self> {
        Self::open_on(Arc::new(RealDisk), folder, report)
    }

    /// Whether the folder has had its first run.
    pub fn is_started(folder: &Path) -> bool {
        folder.join(STATE).exists()
    }

    /// The same as [`Self::open`], with other file operations.
    #[doc(hidden)]
    pub fn open_on(disk: Arc<dyn Disk>, folder: &Path, report: Report) -> Result<Self> {
        if let Report::Tiles(options) = report {
            options.check()?;
        }
        Ok(Self {
            folder: OutputFolder::open(disk, folder, STATE)?,
            report,
            keep: None,
            filter: ChangeFilter::default(),
        })
    }

    /// Has [`Self::follow`] remove the files that were written this long ago.
    #[must_use]
    pub fn keeping(self, keep: Option<Retention>) -> Self {
        Self { keep, ..self }
    }

    /// Keeps the reports to the changes that this filter takes.
    #[must_use]
    pub fn filtered(self, filter: ChangeFilter) -> Self {
        Self { filter, ..self }
    }

    /// Adds one tile list, or an augmented diff for each revision, up to `until` or the newest revision.
    /// The store knows its hold by `name`.
    pub fn follow(&mut self, store: &Store, name: &str, until: Option<Revision>) -> Result<Synced> {
        let mut options = SyncOptions::default();
        options.until = until;
        match self.report {
            // Tiles that many revisions touch are listed once, and a list of any step takes bounded memory.
            Report::Tiles(_) => options.step_changes = Some(NonZeroU64::MAX),
            Report::AugmentedDiff => options.step = Some(NonZeroU64::MIN),
        }
        // Pruning comes first, so that it frees a full disk and spares what this run adds.
        if let Some(Retention::For(keep)) = self.keep
            && self.recover()?.is_some()
        {
            self.folder.prune(self.files()?, keep);
        }
        store.follow(&Holder::of_folder(name, self.folder.path()), self, &options)
    }

    /// The names of its numbered files.
    fn files(&self) -> Result<impl Iterator<Item = String>> {
        let is_ours = |name: &String| {
            name.split_once('.').is_some_and(|(number, ending)| {
                number.len() >= DIGITS && number.parse::<u64>().is_ok() && [self.report.ending(), GAP].contains(&ending)
            })
        };
        Ok(self.folder.list("")?.into_iter().filter(is_ours))
    }

    /// Says in place of the changes up to `view` that they are missing.
    fn add_gap(&self, view: &View, reason: impl Display) -> Result<()> {
        let notice = format!("changes up to revision {} are missing: {reason}", view.revision());
        tracing::warn!("{}: {notice}", self.folder.path().display());
        self.add_file(view, GAP, |file| Ok(writeln!(file, "{notice}")?))
    }

    /// Reads the state, and completes or undoes what a crash interrupted.
    fn recover(&self) -> Result<Option<ReportState>> {
        let Some(state) = self.folder.load()? else { return self.refuse_old_files().map(|()| None) };
        let kind = self.report.ending();
        if state.kind != kind {
            let folder = self.folder.path().display();
            return Err(Error::usage(format_args!("{folder}: the folder is for {:?}, not {kind:?}", state.kind))
                .with_hint("give each follower a folder of its own"));
        }
        for ending in [kind, GAP] {
            self.folder.reveal(&numbered(state.number, ending))?;
            self.folder.discard(&numbered(state.number.saturating_add(1), ending))?;
        }
        Ok(Some(state))
    }

    /// Without a state the numbers start again, and would replace files that may not have been read.
    fn refuse_old_files(&self) -> Result<()> {
        let Some(old) = self.files()?.next() else { return Ok(()) };
        Err(Error::usage(format_args!("{} exists, but the folder has no {STATE}", self.folder.join(old).display()))
            .with_hint("start with an empty folder"))
    }

    fn state(&self, view: &View, number: u64) -> ReportState {
        ReportState { kind: self.report.ending().to_owned(), cursor: view.cursor(), number, zoom: self.report.zoom() }
    }

    fn add_file(&self, view: &View, ending: &str, write: impl FnOnce(&mut Draft) -> Result<()>) -> Result<()> {
        let (number, zoom) = self.recover()?.map_or((1, None), |state| (state.number.saturating_add(1), state.zoom));
        if let Some((old, new)) = zoom.zip(self.report.zoom()).filter(|(old, new)| old != new) {
            let folder = self.folder.path().display();
            tracing::warn!("{folder}: its lists were for zoom {old}, and are for {new} from now on");
        }
        let file = numbered(number, ending);
        self.folder.stage(&file, write)?;
        self.folder.commit(&self.state(view, number), &file)?;
        self.folder.sync("")
    }
}

impl Follower for ReportFolder {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.recover()?.map(|state| state.cursor))
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        if self.recover()?.is_none() {
            return self.folder.save(&self.state(view, 0));
        }
        self.add_gap(view, reason)
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        match self.add_file(step.new, self.report.ending(), |file| self.report.write(self.filter.of(step), file)) {
            Err(error) if error.kind() == ErrorKind::Limit => self.add_gap(step.new, error),
            added => added,
        }
    }
}

fn numbered(number: u64, ending: &str) -> Staged {
    Staged::named(&format!("{number:0DIGITS$}.{ending}"))
}

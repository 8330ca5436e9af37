//! The followers that write a numbered file for each advance: tile lists or augmented diffs.
//!
//! A file is written under a hidden name, the state is saved, and only then is the file renamed. So after a crash no
//! change is in two files or in none, even if a consumer has removed the earlier files.

use std::io::{BufWriter, Write};
use std::num::NonZeroU64;
use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{Disk, Draft, OutputFolder, RealDisk, Staged, Stored};
use osmtide_model::{Error, ErrorKind, Result};
use osmtide_store::{Change, Cursor, Follower, RebuildReason, View};
use serde::{Deserialize, Serialize};

use crate::{Step, TileOptions, expired_tiles, write_augmented_diff};

/// Hidden, so that a consumer's `rm *` does not take the cursor with the files.
const STATE: &str = ".state.json";
const GAP: &str = "gap";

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
    /// The most revisions that one file of a folder covers.
    pub fn step(self) -> Option<NonZeroU64> {
        (self == Self::AugmentedDiff).then_some(NonZeroU64::MIN)
    }

    /// Writes the step.
    pub fn write(self, step: Step<'_>, out: impl Write) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        match self {
            Self::Tiles(options) => expired_tiles(step, &options)?.write(&mut out)?,
            Self::AugmentedDiff => write_augmented_diff(step, &mut out)?,
        }
        Ok(out.flush()?)
    }

    fn zoom(self) -> Option<String> {
        if let Self::Tiles(options) = self { Some(options.zooms.to_string()) } else { None }
    }

    fn ending(self) -> &'static str {
        match self {
            Self::Tiles(_) => "tiles",
            Self::AugmentedDiff => "adiff",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct State {
    kind: String,
    cursor: Cursor,
    /// The last file's number. It is the folder's own count, because a restored store uses its revisions again.
    number: u64,
    /// The zoom levels of the last tile list.
    zoom: Option<String>,
}

impl Stored for State {
    const FORMAT: u32 = 1;
    const WHAT: &str = "the state of a folder of reports";
    const REMEDY: &str = "restore the file, or start with an empty folder";
    const UNREADABLE: ErrorKind = ErrorKind::Input;
}

/// A folder of reports, `000000001.tiles` or `000000001.adiff` and on. It is locked for as long as this lives.
///
/// It starts at the revision of its first sync. Where it loses its place in the feed, it writes a `.gap` file under
/// the next number, and goes on from the newest revision.
pub struct ReportFolder {
    folder: OutputFolder<State>,
    report: Report,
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
        Ok(Self { folder: OutputFolder::open(disk, folder, STATE)?, report })
    }

    /// Reads the state, and completes or undoes what a crash interrupted.
    fn recover(&self) -> Result<Option<State>> {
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
        let is_ours =
            |name: &String| name.rsplit_once('.').is_some_and(|(_, end)| [self.report.ending(), GAP].contains(&end));
        let Some(old) = self.folder.list("")?.into_iter().find(is_ours) else { return Ok(()) };
        Err(Error::usage(format_args!("{} exists, but the folder has no {STATE}", self.folder.join(old).display()))
            .with_hint("start with an empty folder"))
    }

    fn state(&self, view: &View, number: u64) -> State {
        State { kind: self.report.ending().to_owned(), cursor: view.cursor(), number, zoom: self.report.zoom() }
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
        let notice = format!("changes up to revision {} are missing: {reason}", view.revision());
        tracing::warn!("{}: {notice}", self.folder.path().display());
        self.add_file(view, GAP, |file| Ok(writeln!(file, "{notice}")?))
    }

    fn advance(&mut self, old: &View, new: &View, changes: &[Change]) -> Result<()> {
        self.add_file(new, self.report.ending(), |file| self.report.write(Step { old, new, changes }, file))
    }
}

fn numbered(number: u64, ending: &str) -> Staged {
    Staged::named(&format!("{number:09}.{ending}"))
}

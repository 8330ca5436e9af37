//! Telling a command of a store's revisions, with a list of what changed.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::BufWriter;
use std::num::NonZeroU64;
use std::path::Path;
use std::time::Duration;

use osmtide_export::{ChangeFilter, Filtered, write_change_list, write_osm_change};
use osmtide_formats::{Draft, Output};
use osmtide_model::{ErrorKind, Result};
use osmtide_store::{Cursor, Follower, RebuildReason, Revision, Standing, Step, View};

use super::reported::Reported;
use crate::task::{Done, Exclusive, Shell, Turn};

/// The most revisions in one list, so that a command far behind shows its progress.
const MOST_REVISIONS: u64 = 120;

/// How the change list is written.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum ListFormat {
    Json,
    #[value(name = "osc")]
    OsmChange,
}

impl ListFormat {
    fn file_name(self) -> &'static str {
        match self {
            Self::Json => "changes.jsonl",
            Self::OsmChange => "changes.osc",
        }
    }

    /// Gives the number of objects in the list.
    fn write(self, changes: Filtered<'_>, path: &Path) -> Result<u64> {
        match self {
            Self::Json => write_change_list(changes, BufWriter::new(File::create(path)?)),
            Self::OsmChange => {
                Draft::remove_leftovers(path)?;
                write_osm_change(changes, &Output::new(Some(path), None, true)?)
            }
        }
    }
}

pub(super) struct Feed<'a> {
    pub(super) format: ListFormat,
    pub(super) filter: &'a ChangeFilter,
    pub(super) shell: &'a Shell,
    pub(super) turn: &'a Turn,
    pub(super) reported: Option<Reported>,
    /// Whether the command has run to its end in this turn.
    pub(super) has_run: bool,
}

impl Feed<'_> {
    /// Runs the command once, if there is anything to tell.
    ///
    /// A list is the net difference, so one that may have been half taken in is repeated exactly. A longer one
    /// would say nothing of an object that the first created and a later revision deleted.
    pub(super) fn report(mut self) -> Result<Done> {
        let store = self.turn.store()?;
        let cursor = self.cursor()?;
        let mut options = self.turn.sync_options();
        let mut has_more = false;
        if let (Standing::Behind(behind), Some(cursor)) = (store.standing(cursor)?, cursor) {
            let from = cursor.revision().0;
            let newest = Revision(from + behind);
            let last = options.until.map_or(newest, |until| until.min(newest));
            let pending = self.reported.as_ref().and_then(|reported| reported.pending);
            let end = pending.unwrap_or(Revision(from + MOST_REVISIONS).min(last)).min(newest);
            // A list that must be repeated can neither be split, nor be cut short for the follower that this is after.
            options.step_changes = pending.map(|_| NonZeroU64::MAX);
            options.until = Some(if end <= last { end } else { cursor.revision() });
            has_more = end < last;
        }
        let synced = store.follow(&self.turn.holder(), &mut self, &options)?;
        let done = if self.has_run { Done::at(synced.revision) } else { Done::at(synced.revision).idle() };
        let has_moved = synced.from != Some(synced.revision);
        Ok(if has_moved && has_more { done.again_in(Duration::ZERO) } else { done })
    }

    fn tell_to_rebuild(&mut self, view: &View, exclusive: &Exclusive, reason: impl std::fmt::Display) -> Result<()> {
        tracing::warn!(follower = self.turn.name(), "the command is told to rebuild: {reason}");
        self.tell(view, exclusive, vec![("OSMTIDE_REBUILD", "1".into())])
    }

    fn tell(&mut self, view: &View, exclusive: &Exclusive, more: Vec<(&'static str, OsString)>) -> Result<()> {
        let revision = ("OSMTIDE_REVISION", view.revision().to_string().into());
        self.shell.run(self.turn, exclusive, &view.info().into(), more.into_iter().chain([revision]))?;
        self.has_run = true;
        self.turn.cursor_file().save(&Reported::of_view(view, None))
    }
}

impl Follower for Feed<'_> {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.reported.as_ref().and_then(|reported| reported.cursor))
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        self.tell_to_rebuild(view, &Exclusive::take(self.turn)?, reason)
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        let Step { old, new, .. } = *step;
        let exclusive = Exclusive::take(self.turn)?;
        let list = self.turn.own_file(self.format.file_name());
        self.turn.cursor_file().save(&Reported::of_view(old, Some(new.revision())))?;
        let objects = match self.format.write(self.filter.of(step), &list) {
            Err(error) if error.kind() == ErrorKind::Replace => return self.tell_to_rebuild(new, &exclusive, error),
            written => written.map_err(|error| error.at(list.display()))?,
        };
        if objects == 0 && !self.filter.takes_all() {
            let _the_next_list_replaces_it = fs::remove_file(list);
            return self.turn.cursor_file().save(&Reported::of_view(new, None));
        }
        let since = old.revision().to_string();
        self.tell(new, &exclusive, vec![("OSMTIDE_CHANGES", list.clone().into()), ("OSMTIDE_SINCE", since.into())])?;
        let _command_may_have_moved_it = fs::remove_file(list);
        self.turn.count("exec_changes_total", "Objects in the lists that a command finished.", &[], objects);
        self.turn.plot("objects reported", objects);
        Ok(())
    }
}

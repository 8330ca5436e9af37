//! A watch's folder: its cursor, its numbered files, and what waits to be delivered.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_edits::Edit;
use osmtide_formats::{Draft, OutputFolder, RealDisk, Staged, Stored};
use osmtide_model::{Error, ErrorKind, Result, Timestamp};
use osmtide_store::{Cursor, RebuildReason, Retention, View};
use serde::{Deserialize, Serialize};

use super::atom;
use super::notice::{EditMessage, Entry, Flood};
use crate::board::now;
use crate::task::Turn;

const STATE: &str = "watch.json";
const FEED: &str = "feed.atom";
const FEED_ENTRIES: usize = 50;
const PAGE_ENTRIES: usize = 20;
/// The edits that are grouped at a time. In a step with more, a changeset can take several lines.
const GROUPED_EDITS: usize = 10_001;

/// What a watch delivers, and where it keeps that.
pub(super) struct Outputs {
    /// Without one, the files are only kept until the command has had them.
    pub folder: Option<PathBuf>,
    pub keep: Option<Retention>,
    pub has_command: bool,
    pub has_webhook: bool,
    pub has_atom: bool,
    pub flood: usize,
    pub site: String,
}

impl Outputs {
    pub(super) fn path(&self, turn: &Turn) -> PathBuf {
        self.folder.clone().unwrap_or_else(|| turn.own_folder())
    }

    fn has_files(&self) -> bool {
        self.folder.is_some() || self.has_command
    }
}

#[derive(Serialize, Deserialize)]
struct WatchState {
    cursor: Cursor,
    /// The last file's number, and that of the last one that the command has had.
    number: u64,
    commanded: u64,
    /// For the webhook, the oldest first.
    unposted: Vec<EditMessage>,
    /// When there was last something to tell.
    updated: Timestamp,
    /// For the Atom feed and the status page, the newest first.
    feed: Vec<String>,
    page: Vec<Entry>,
}

impl Stored for WatchState {
    const FORMAT: u32 = 1;
    const WHAT: &str = "the state of a watch";
    const REMEDY: &str = "restore the file, or start with an empty folder";
}

pub(super) struct WatchFolder<'a> {
    folder: OutputFolder<WatchState>,
    state: Option<WatchState>,
    outputs: &'a Outputs,
    turn: &'a Turn,
}

impl<'a> WatchFolder<'a> {
    /// Locks the folder, and completes or undoes what a crash interrupted.
    pub(super) fn open(turn: &'a Turn, outputs: &'a Outputs) -> Result<Self> {
        let folder = OutputFolder::<WatchState>::open(Arc::new(RealDisk), &outputs.path(turn), STATE)?;
        let state = folder.load()?;
        let opened = Self { folder, state, outputs, turn };
        if let Some(state) = &opened.state {
            opened.folder.reveal(&numbered(state.number))?;
            opened.folder.discard(&numbered(state.number + 1))?;
        } else if let Some((_, old)) = opened.files()?.next() {
            let message = format!("{} exists, but the folder has no {STATE}", opened.folder.join(old).display());
            return Err(Error::usage(message).with_hint("start with an empty folder"));
        }
        Ok(opened)
    }

    pub(super) fn cursor(&self) -> Option<Cursor> {
        self.state.as_ref().map(|state| state.cursor)
    }

    /// Saves a cursor up to which there was nothing to tell.
    pub(super) fn pass_to(&mut self, cursor: Cursor) -> Result<()> {
        let Some(state) = self.state.as_mut().filter(|state| state.cursor != cursor) else { return Ok(()) };
        state.cursor = cursor;
        self.folder.save(state)
    }

    /// Starts at a view. A watch that had another place tells everyone that it has lost it.
    pub(super) fn start_at(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        if self.state.is_none() {
            let (unposted, feed, page) = Default::default();
            let state =
                WatchState { cursor: view.cursor(), number: 0, commanded: 0, unposted, updated: now(), feed, page };
            return self.folder.save(self.state.insert(state));
        }
        self.add_gap(view, reason)
    }

    fn add_gap(&mut self, view: &View, reason: impl std::fmt::Display) -> Result<()> {
        let title = format!("Edits up to revision {} may have been missed: {reason}", view.revision());
        tracing::warn!(follower = self.turn.name(), "{title}");
        let gap = [EditMessage::plain("gap", title, now())];
        let mut file = self.next_file()?;
        self.write(&mut file, &gap)?;
        let entry = Entry::of_notice(&gap[0]);
        self.commit(view, file, gap.into(), vec![entry])
    }

    /// Takes the edits that `find` gives, as those of the step to `view`.
    pub(super) fn add(
        &mut self,
        view: &View,
        find: impl FnOnce(&mut dyn FnMut(&Edit) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let site = &self.outputs.site;
        let mut flood = Flood::default();
        let mut edits = Vec::new();
        let mut file = None;
        let found = find(&mut |edit| {
            if flood.edits == 0 {
                file = self.next_file()?;
            }
            flood.add(edit);
            edits.push(edit.clone());
            if edits.len() == GROUPED_EDITS {
                self.write(&mut file, &EditMessage::of_changesets(&std::mem::take(&mut edits), site))?;
            }
            Ok(())
        });
        match found {
            Err(error) if error.kind() == ErrorKind::Expired => return self.add_gap(view, error),
            found => found?,
        }
        if flood.edits == 0 {
            return self.pass_to(view.cursor());
        }
        self.turn.count("watch_edits_total", "The edits that a watch has taken.", &[], flood.edits as u64);
        let notices = EditMessage::of_changesets(&edits, site);
        self.write(&mut file, &notices)?;
        if flood.edits > self.outputs.flood {
            let summary = flood.summary(site);
            let entry = Entry::of_notice(&summary);
            return self.commit(view, file, vec![summary], vec![entry]);
        }
        edits.sort_by_key(|edit| edit.valid_from);
        let entries = edits.iter().rev().take(PAGE_ENTRIES).map(|edit| Entry::of(edit, site)).collect();
        self.commit(view, file, notices, entries)
    }

    fn next_file(&self) -> Result<Option<Draft>> {
        let number = self.state.as_ref().map_or(0, |state| state.number) + 1;
        self.outputs.has_files().then(|| self.folder.draft(numbered(number).hidden)).transpose()
    }

    fn write(&self, file: &mut Option<Draft>, notices: &[EditMessage]) -> Result<()> {
        let Some(file) = file else { return Ok(()) };
        let mut out = BufWriter::new(file);
        notices.iter().try_for_each(|notice| writeln!(out, "{}", notice.json(self.turn.name())))?;
        Ok(out.flush()?)
    }

    /// `notices` has the oldest first, and `entries` the newest.
    fn commit(
        &mut self,
        view: &View,
        file: Option<Draft>,
        notices: Vec<EditMessage>,
        entries: Vec<Entry>,
    ) -> Result<()> {
        let state = self.state.as_mut().expect("a watch has a state once it has started");
        state.cursor = view.cursor();
        state.updated = now();
        state.page.splice(..0, entries);
        state.page.truncate(PAGE_ENTRIES);
        if self.outputs.has_atom {
            let entry = |(index, notice)| atom::entry(notice, self.turn.name(), view.cursor(), index);
            state.feed.splice(..0, notices.iter().enumerate().rev().map(entry));
            state.feed.truncate(FEED_ENTRIES.max(notices.len()));
        }
        if self.outputs.has_webhook {
            state.unposted.extend(notices);
        }
        let Some(file) = file else { return self.folder.save(state) };
        file.publish()?;
        state.number += 1;
        if !self.outputs.has_command {
            state.commanded = state.number;
        }
        self.folder.commit(state, &numbered(state.number))?;
        self.folder.sync("")
    }

    /// Brings the status page and the Atom feed up to the state.
    pub(super) fn show(&self) -> Result<()> {
        let Some(state) = &self.state else { return Ok(()) };
        self.turn.list_edits(state.page.clone());
        if !self.outputs.has_atom {
            return Ok(());
        }
        let feed = atom::feed(self.turn.name(), state.cursor, state.updated, &state.feed);
        let path = self.folder.join(FEED);
        if std::fs::read_to_string(&path).is_ok_and(|saved| saved == feed) {
            return Ok(());
        }
        Draft::remove_leftovers(&path)?;
        Draft::save(Arc::new(RealDisk), &path, feed.as_bytes())
    }

    /// Has `post` deliver what waits for the webhook, and forgets each notice once it has.
    pub(super) fn each_unposted(&mut self, mut post: impl FnMut(&EditMessage) -> Result<()>) -> Result<()> {
        while let Some(state) = self.state.as_mut().filter(|state| !state.unposted.is_empty()) {
            post(&state.unposted[0])?;
            state.unposted.remove(0);
            self.folder.save(state)?;
        }
        Ok(())
    }

    /// The same for the files that wait for the command.
    pub(super) fn each_uncommanded(&mut self, mut run: impl FnMut(&Path) -> Result<()>) -> Result<()> {
        while let Some(state) = self.state.as_mut().filter(|state| state.commanded < state.number) {
            run(&std::path::absolute(self.folder.join(numbered(state.commanded + 1).public))?)?;
            state.commanded += 1;
            self.folder.save(state)?;
        }
        Ok(())
    }

    /// Removes the files that have been delivered, once they are past their time.
    pub(super) fn prune(&self) -> Result<()> {
        let keep = match (&self.outputs.folder, self.outputs.keep) {
            (None, _) => std::time::Duration::ZERO,
            (Some(_), Some(Retention::For(keep))) => keep,
            (Some(_), _) => return Ok(()),
        };
        let commanded = self.state.as_ref().map_or(0, |state| state.commanded);
        self.folder.prune(self.files()?.filter(|(number, _)| *number <= commanded).map(|(_, name)| name), keep);
        Ok(())
    }

    fn files(&self) -> Result<impl Iterator<Item = (u64, String)> + use<>> {
        let with_number = |name: String| Some((name.strip_suffix(".jsonl")?.parse().ok()?, name));
        Ok(self.folder.list("")?.into_iter().filter_map(with_number))
    }
}

fn numbered(number: u64) -> Staged {
    Staged::named(&format!("{number:09}.jsonl"))
}

//! The follower. Each sync is one version of the table.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::SystemTime;

use osmtide_edits::Choice;
use osmtide_model::{Error, ErrorKind, Progress, Result, Sequence, Timestamp};
use osmtide_store::{Cursor, Follower, Holder, RebuildReason, Retention, Revision, Step, Store, SyncOptions, View};
use serde::Serialize;

use crate::edits::{Appender, Handover, usable_revisions};
use crate::features::{self, AllRows};
use crate::files::{Codec, DataFile};
use crate::log::DeltaLog;
use crate::rows::FeatureRows;
use crate::state::DeltaState;
use crate::version::NextVersion;
use crate::{Table, TableContent};

/// Without a given size, a first build of features aims at this many files, of sizes within these bounds.
const FILES: u64 = 240;
const LEAST_FILE_BYTES: u64 = 1_000_000;
/// A sync rewrites a file for each place that was edited, so larger ones would make its cost follow the table.
const MOST_FILE_BYTES: u64 = 3_000_000;
const EDIT_FILE_BYTES: u64 = 16_000_000;

/// A table to keep.
pub struct Delta {
    /// Its folder.
    pub folder: PathBuf,
    /// Its rows and columns.
    pub content: TableContent,
    /// The history from which a new table of edits starts.
    pub history: Option<PathBuf>,
    /// The largest size of the files that are written from now on.
    pub file_bytes: Option<u64>,
    /// How long earlier versions stay readable.
    pub keep: Retention,
    /// What the store calls its hold.
    pub name: String,
    /// Whether to compare all features, even if the table is of another store or content.
    pub rebuild: bool,
    /// Stop at this revision.
    pub until: Option<Revision>,
    /// Is told how far a first build has come.
    pub progress: Progress,
}

/// What a sync did, and what the table then holds.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The table's newest version.
    pub version: u64,
    /// Whether this sync made it.
    pub committed: bool,
    /// Why it compared or wrote all rows, if it did.
    pub rebuilt: Option<RebuildReason>,
    /// The store's revision that the table is at.
    pub revision: Revision,
    /// That revision's sequence.
    pub sequence: Option<Sequence>,
    /// The time of its data.
    pub timestamp: Option<Timestamp>,
    /// The rows of the table.
    pub rows: u64,
    /// Its files.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
    /// The files that this sync added.
    pub files_written: u64,
    /// Their size.
    pub bytes_written: u64,
}

impl Delta {
    /// Brings the table up to the store's newest revision. It is safe to kill or repeat.
    pub fn sync(&self, store: &Store) -> Result<Summary> {
        let log = DeltaLog::open(&self.folder)?;
        let old = log.state().cloned();
        old.iter().try_for_each(|old| self.require_same_content(old))?;
        let mut options = SyncOptions::default();
        options.until = self.until;
        options.rebuild = self.rebuild;
        options.step_changes = Some(NonZeroU64::MAX);
        let mut table = Following { delta: self, store, log };
        let synced = store.follow(&Holder::of_folder(&self.name, &self.folder), &mut table, &options)?;
        table.log.tidy(self.keep)?;

        let state = table.log.state().expect("a sync leaves a version");
        let known = std::collections::BTreeSet::from_iter(old.iter().flat_map(|old| &old.files).map(|file| &file.name));
        let written = Vec::from_iter(state.files.iter().filter(|file| !known.contains(&file.name)));
        let info = store.view(synced.revision)?.info().clone();
        Ok(Summary {
            version: state.version,
            committed: old.as_ref().is_none_or(|old| old.version != state.version),
            rebuilt: synced.rebuilt,
            revision: synced.revision,
            sequence: info.sequence,
            timestamp: info.timestamp,
            rows: state.files.iter().map(|file| file.rows).sum(),
            files: state.files.len() as u64,
            bytes: state.files.iter().map(|file| file.bytes).sum(),
            files_written: written.len() as u64,
            bytes_written: written.iter().map(|file| file.bytes).sum(),
        })
    }

    fn require_same_content(&self, old: &DeltaState) -> Result<()> {
        let can_rebuild = old.content.table == Table::Features && self.content.table == Table::Features;
        let Some(option) = old.content.difference(&self.content).filter(|_| !(self.rebuild && can_rebuild)) else {
            return Ok(());
        };
        let otherwise = if can_rebuild { "or --rebuild" } else { "or another folder" };
        let message = format!("the table in {} was built with other options: {option} differs", self.folder.display());
        Err(Error::new(ErrorKind::Position, message)
            .with_hint(format_args!("give what it was built with, {otherwise}")))
    }
}

struct Following<'a> {
    delta: &'a Delta,
    store: &'a Store,
    log: DeltaLog,
}

impl Following<'_> {
    fn next_version(&self, file_bytes: u64) -> NextVersion<'_> {
        let codec = Codec::new(&self.delta.folder, &self.delta.content, file_bytes);
        NextVersion::new(self.log.folder(), self.log.next_version(), codec)
    }

    fn file_bytes(&self) -> Option<u64> {
        self.delta.file_bytes.or(self.log.state().map(|state| state.file_bytes))
    }

    fn old_files(&self) -> &[DataFile] {
        let has_columns = |state: &&DeltaState| {
            state.content.metadata == self.delta.content.metadata && state.content.columns == self.delta.content.columns
        };
        self.log.state().filter(has_columns).map_or(&[], |state| &state.files)
    }

    fn mend_features(&mut self, view: &View) -> Result<()> {
        let all = AllRows::of(view, &FeatureRows::new(&self.delta.content)?, &self.delta.progress)?;
        let fitting = (all.bytes * 2 / 3 / FILES).clamp(LEAST_FILE_BYTES, MOST_FILE_BYTES);
        let file_bytes = self.file_bytes().unwrap_or(fitting);
        let mut next = self.next_version(file_bytes);
        features::mend(&mut next, self.old_files(), all)?;
        let files = next.finish()?;
        self.commit(view, files, file_bytes, None)
    }

    fn start_edits(&mut self, view: &View) -> Result<()> {
        let Delta { content, history, progress, .. } = self.delta;
        let file_bytes = self.file_bytes().unwrap_or(EDIT_FILE_BYTES);
        let choice = Choice { filter: content.filter()?, ..Choice::default() };
        let mut next = self.next_version(file_bytes);
        let mut appender = Appender::new(&mut next);
        // The hold of a first build is at `view`, and the revisions before it must outlast the reading of a history.
        let oldest = self.store.view(usable_revisions(self.store, view)?[0].revision)?;
        self.store.hold(&Holder::of_folder(&self.delta.name, &self.delta.folder), oldest.cursor());
        let Handover { view: start, history_end } = match history {
            Some(file) => appender.add_history(file, self.store, view, &choice, progress)?,
            None => Handover { view: oldest, history_end: None },
        };
        appender.add_step(self.store, &Step::between(&start, view)?, &Choice { since: history_end, ..choice })?;
        appender.end_file()?;
        let files = next.finish()?;
        self.commit(view, files, file_bytes, history_end)
    }

    fn commit(
        &mut self,
        view: &View,
        files: Vec<DataFile>,
        file_bytes: u64,
        history_end: Option<Timestamp>,
    ) -> Result<()> {
        let (id, created) = match self.log.state() {
            Some(old) => (old.id.clone(), old.created),
            None => (random_uuid(), SystemTime::now().into()),
        };
        let state = DeltaState {
            id,
            created,
            content: self.delta.content.clone(),
            version: self.log.next_version(),
            commit: String::new(),
            cursor: view.cursor(),
            file_bytes,
            history_end,
            files,
            removed: Vec::new(),
        };
        self.log.commit(state, view.info())
    }
}

impl Follower for Following<'_> {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.log.state().map(|state| state.cursor))
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        let folder = self.delta.folder.display();
        match (self.delta.content.table, reason) {
            (Table::Edits, _) if self.log.state().is_none() => self.start_edits(view),
            (Table::Edits, _) => Err(reason.refusal().at(folder).with_hint(
                "a table of edits cannot be mended; start one in another folder, with a --history that reaches the store",
            )),
            (Table::Features, RebuildReason::OtherStore) => {
                Err(reason.refusal().at(folder).with_hint("give that store or another folder, or --rebuild"))
            }
            (Table::Features, RebuildReason::NoCursor | RebuildReason::Requested) => self.mend_features(view),
            (Table::Features, _) => {
                tracing::warn!("comparing all rows of {folder}, because {reason}");
                self.mend_features(view)
            }
        }
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        let content = &self.delta.content;
        if content.table == Table::Features && step.is_large() {
            return self.mend_features(step.new);
        }
        let old = self.log.state().expect("a step starts at a version");
        let file_bytes = self.delta.file_bytes.unwrap_or(old.file_bytes);
        let history_end = old.history_end;
        let mut next = self.next_version(file_bytes);
        if content.table == Table::Features {
            features::advance(&mut next, &old.files, &FeatureRows::new(content)?, step)?;
        } else {
            old.files.iter().for_each(|file| next.keep(file));
            let choice = Choice { filter: content.filter()?, since: history_end, ..Choice::default() };
            let mut appender = Appender::new(&mut next);
            appender.add_step(self.store, step, &choice)?;
            appender.end_file()?;
        }
        let files = next.finish()?;
        // Once the store is past the history's end, whatever it is told is news, however old.
        let history_end = history_end.filter(|&end| step.new.info().timestamp.is_none_or(|now| now <= end));
        self.commit(step.new, files, file_bytes, history_end)
    }
}

fn random_uuid() -> String {
    let digits = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &digits[..8], &digits[8..12], &digits[13..16], &digits[17..20], &digits[20..])
}

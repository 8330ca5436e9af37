//! The table's `_delta_log`, and the state that is committed with it.
//!
//! A commit waits under a hidden name until the state is saved, and then takes its own name unless that is taken. So a
//! reader sees whole versions, and the next sync completes what a crash has left.

mod actions;
mod checkpoint;

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use osmtide_formats::{Draft, OutputFolder, RealDisk, Staged, StateFile, if_present, make_folder};
use osmtide_model::{Error, ErrorKind, Result, Timestamp};
use osmtide_store::{Retention, RevisionInfo};
use serde_json::json;

use crate::files::hash_of;
use crate::state::{DeltaState, STATE};

const LOG: &str = "_delta_log";
/// A reader then has at most this many commits to read after a checkpoint.
const CHECKPOINT_INTERVAL: u64 = 10;

/// A table's folder, locked.
pub(crate) struct DeltaLog {
    folder: OutputFolder<DeltaState>,
    state: Option<DeltaState>,
}

fn commit_file(version: u64) -> Staged {
    Staged { hidden: format!("_osmtide.{version}.next").into(), public: format!("{LOG}/{version:020}.json").into() }
}

fn checkpoint_file(version: u64) -> String {
    format!("{LOG}/{version:020}.checkpoint.parquet")
}

/// The state of a table that others may be syncing, and whose newest commit is osmtide's.
pub(crate) fn read_state(folder: &Path) -> Result<DeltaState> {
    let read = || StateFile::<DeltaState>::read(&folder.join(STATE));
    let Some(state) = read()? else {
        return Err(Error::usage(format_args!("{} holds no Delta table of osmtide", folder.display())));
    };
    let is_pending = folder.join(commit_file(state.version).hidden).exists();
    match require_own_log(folder, &state) {
        Err(error) if !is_pending && read()?.is_some_and(|now| now.version == state.version) => Err(error),
        _ => Ok(state),
    }
}

fn require_own_log(folder: &Path, state: &DeltaState) -> Result<()> {
    let path = folder.join(commit_file(state.version).public);
    match if_present(fs::read(&path), "read", &path)? {
        None => Err(Error::new(ErrorKind::Damage, format_args!("{} is missing", path.display()))
            .with_hint("restore it, or start with an empty folder")),
        Some(commit) if hash_of(&commit) != state.commit => Err(foreign(folder, state.version)),
        _ if folder.join(commit_file(state.version + 1).public).exists() => Err(foreign(folder, state.version + 1)),
        _ => Ok(()),
    }
}

fn foreign(folder: &Path, version: u64) -> Error {
    let message = format!("another writer has made version {version} of the table in {}", folder.display());
    Error::new(ErrorKind::Position, message)
        .with_hint("osmtide must be its only writer: start a table in another folder, and let others change a copy")
}

impl DeltaLog {
    /// Completes or undoes what a crash interrupted, and refuses a table that another has written to.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = OutputFolder::<DeltaState>::open(Arc::new(RealDisk), path, STATE)?;
        let log = Self { state: folder.load()?, folder };
        match &log.state {
            Some(state) => {
                log.reveal(state.version)?;
                require_own_log(path, state)?;
            }
            None if log.folder.list(LOG)?.is_empty() => make_folder(&RealDisk, &path.join(LOG))?,
            None => {
                let message = format!("{} holds a Delta table, but not osmtide's {STATE}", path.display());
                return Err(Error::new(ErrorKind::Position, message).with_hint("restore that, or give an empty folder"));
            }
        }
        log.folder.discard(&commit_file(log.next_version()))?;
        log.folder.remove_drafts("")?;
        log.folder.remove_drafts(LOG)?;
        let uncommitted = format!("part-{:010}-", log.next_version());
        log.folder
            .list("")?
            .iter()
            .filter(|name| name.starts_with(&uncommitted))
            .try_for_each(|it| log.folder.remove(it))?;
        Ok(log)
    }

    pub fn folder(&self) -> &OutputFolder<DeltaState> {
        &self.folder
    }

    pub fn state(&self) -> Option<&DeltaState> {
        self.state.as_ref()
    }

    pub fn next_version(&self) -> u64 {
        self.state.as_ref().map_or(0, |state| state.version + 1)
    }

    /// Makes `new` the next version. Its files must be durable.
    pub fn commit(&mut self, mut new: DeltaState, position: &RevisionInfo) -> Result<()> {
        let now = SystemTime::now();
        let old = self.state.as_ref();
        old.iter().try_for_each(|old| require_own_log(self.folder.path(), old))?;
        let kept = BTreeSet::from_iter(new.files.iter().map(|file| &file.name));
        let gone = Vec::from_iter(old.iter().flat_map(|old| &old.files).filter(|file| !kept.contains(&file.name)));
        let text = actions::commit(old, &new, &gone, position, now);

        new.commit = hash_of(text.as_bytes());
        new.removed.extend(
            old.iter().flat_map(|old| &old.removed).filter(|(name, _)| self.folder.join(name).exists()).cloned(),
        );
        new.removed.extend(gone.iter().map(|file| (file.name.clone(), now.into())));
        self.folder.stage(&commit_file(new.version), |draft| Ok(draft.write_all(text.as_bytes())?))?;
        self.folder.save(&new)?;
        self.reveal(new.version)?;
        self.state = Some(new);
        Ok(())
    }

    fn reveal(&self, version: u64) -> Result<()> {
        let is_ours = self.folder.reveal_unless_taken(&commit_file(version))?;
        if is_ours { Ok(()) } else { Err(foreign(self.folder.path(), version)) }
    }

    /// Writes a checkpoint if one is due, and removes what no version of the last `keep` needs.
    pub fn tidy(&self, keep: Retention) -> Result<()> {
        let Some(state) = &self.state else { return Ok(()) };
        let names = self.folder.list(LOG)?;
        let version_of = |name: &str| name.split_once('.')?.0.parse::<u64>().ok();
        let checkpoints = names.iter().filter(|name| name.ends_with(".checkpoint.parquet"));
        let mut checkpoints = Vec::from_iter(checkpoints.filter_map(|name| version_of(name)));
        if state.version >= checkpoints.last().unwrap_or(&0) + CHECKPOINT_INTERVAL {
            let bytes = checkpoint::encode(&actions::snapshot(state))?;
            Draft::save(Arc::new(RealDisk), &self.folder.join(checkpoint_file(state.version)), &bytes)?;
            checkpoints.push(state.version);
        }
        if checkpoints.last() == Some(&state.version) {
            let pointer = json!({"version": state.version, "size": actions::snapshot(state).len()}).to_string();
            Draft::save(Arc::new(RealDisk), &self.folder.join(LOG).join("_last_checkpoint"), pointer.as_bytes())?;
        }

        let Retention::For(keep) = keep else { return Ok(()) };
        let now = Timestamp::from(SystemTime::now());
        let unused = state.removed.iter().filter(|(_, time)| now.since(*time) >= keep);
        self.folder.prune(unused.map(|(name, _)| name), Duration::ZERO);
        // The pointer may be one behind after a crash, and must not be left to name what is gone.
        let pointed = fs::read(self.folder.join(LOG).join("_last_checkpoint")).ok();
        let pointed =
            pointed.and_then(|text| serde_json::from_slice::<serde_json::Value>(&text).ok()?["version"].as_u64());
        let is_old = |version: &&u64| self.folder.age(commit_file(**version).public).is_some_and(|age| age >= keep);
        let first_needed = checkpoints.iter().rfind(is_old).copied().min(pointed);
        let replaced = names.iter().filter(|name| version_of(name).is_some_and(|version| Some(version) < first_needed));
        self.folder.prune(replaced.map(|name| format!("{LOG}/{name}")), Duration::ZERO);
        Ok(())
    }
}

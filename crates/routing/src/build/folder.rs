//! A build's folder: its lock, the order of a promotion, and the removal of files that no reader needs.
//!
//! Tables and shards are synced under names that their content decides, then their folders, and only then is the
//! manifest renamed. So after a power cut the manifest is the old or the new one, and all its files are whole.

use std::io::Write;
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use foldhash::HashSet;
use osmtide_formats::{Disk, Draft, OutputFolder, make_folder};
use osmtide_model::Result;

use super::artefact::is_table;
use super::manifest::{self, Manifest, ManifestForm};
use super::shards::{self, is_shard};
use super::stored::BuildContents;
use crate::graph::Table;

/// Threads that only wait for the disk. Syncs that arrive together share one commit of the file system's journal.
const SYNCERS: usize = 8;
/// An empty file as old as the last promotion that looked at all of a sharded build.
const SURVEYED: &str = ".surveyed";

/// A folder that no other build can enter while this lives.
pub(super) struct Folder {
    files: OutputFolder<Manifest>,
    /// The files that were there, once they have been listed.
    found: OnceLock<HashSet<String>>,
    /// Those that this run has added and not promoted.
    added: Mutex<Vec<String>>,
}

/// Takes files from any thread.
pub(super) struct FileWriter<'a> {
    folder: &'a Folder,
    drafts: SyncSender<Draft>,
}

impl Folder {
    pub fn open(path: &Path, disk: Arc<dyn Disk>) -> Result<Self> {
        let files = OutputFolder::open_with_lock_file(disk, path, manifest::NAME, ".build.lock")?;
        Ok(Self { files, found: OnceLock::new(), added: Mutex::default() })
    }

    pub fn path(&self) -> &Path {
        self.files.path()
    }

    /// Makes the subfolders that a build of this form needs.
    pub fn prepare(&self, form: ManifestForm) -> Result<()> {
        subfolders(form).try_for_each(|name| make_folder(&**self.files.disk(), &self.files.join(name)))
    }

    /// Lists all files, and removes what killed runs left half written. Call it while nothing is being written.
    pub fn survey(&self) -> Result<()> {
        if self.is_surveyed() {
            return Ok(());
        }
        let mut found = HashSet::default();
        for subfolder in subfolders(ManifestForm::Sharded) {
            self.files.remove_drafts(subfolder)?;
            let paths = self.files.list(subfolder)?.into_iter().map(|name| format!("{subfolder}/{name}"));
            found.extend(paths.filter(|path| is_table(path) || is_shard(path)));
        }
        self.found.get_or_init(|| found);
        Ok(())
    }

    pub fn is_surveyed(&self) -> bool {
        self.found.get().is_some()
    }

    /// How long ago a sharded build was last looked at whole.
    pub fn since_survey(&self) -> Option<Duration> {
        self.files.age(SURVEYED)
    }

    pub fn note_survey(&self) -> Result<()> {
        self.files.draft(SURVEYED)?.publish()
    }

    /// Whether an earlier run left this file.
    pub fn has(&self, path: &str) -> bool {
        self.found.get().map_or_else(|| self.files.join(path).exists(), |found| found.contains(path))
    }

    /// Lets `work` write files. Afterwards they are synced, and their names not yet.
    pub fn writing<T>(&self, work: impl FnOnce(&FileWriter<'_>) -> Result<T>) -> Result<T> {
        let (drafts, queue) = sync_channel(8 * SYNCERS);
        let queue = Mutex::new(queue);
        std::thread::scope(|scope| {
            let syncers = [(); SYNCERS].map(|()| scope.spawn(|| place_all(&queue)));
            let outcome = work(&FileWriter { folder: self, drafts });
            syncers.into_iter().try_for_each(|syncer| syncer.join().expect("placing a draft does not panic"))?;
            outcome
        })
    }

    /// Makes `manifest` the live build, in which what `new` names takes the place of what `old` names.
    ///
    /// After a survey both must be whole builds. Then other files go, if they have been out of use for `keep`.
    pub fn promote(&self, manifest: &Manifest, [old, new]: [&BuildContents<'_>; 2], keep: Duration) -> Result<()> {
        let previous: HashSet<&str> = old.paths().collect();
        let live: HashSet<&str> = new.paths().collect();
        subfolders(manifest.form()).try_for_each(|name| self.files.sync(name))?;
        if self.is_surveyed() {
            // A run that was killed may have made the folders, and not have synced their names.
            self.files.sync("")?;
            self.files.sync("..")?;
        }
        previous.difference(&live).for_each(|path| self.files.retire(path));
        self.added.lock().expect("a push does not panic").clear();
        self.files.save(manifest)?;
        let found = self.found.get().into_iter().flatten().map(String::as_str);
        self.files.prune(found.filter(|path| !live.contains(path) && !previous.contains(path)), keep);
        Ok(())
    }

    /// Removes what a build that will not be promoted has added.
    pub fn discard(&self) {
        self.files.prune(self.added.lock().expect("a push does not panic").drain(..), Duration::ZERO);
    }
}

impl FileWriter<'_> {
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        if !self.folder.has(path) {
            self.folder.added.lock().expect("a push does not panic").push(path.to_owned());
        }
        let mut draft = self.folder.files.draft(path)?;
        draft.write_all(bytes)?;
        self.drafts.send(draft).expect("the queue outlives its senders");
        Ok(())
    }

    pub fn write_unless_there(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let is_there = std::fs::read(self.folder.files.join(path)).is_ok_and(|found| found == bytes);
        if is_there { Ok(()) } else { self.write(path, bytes) }
    }
}

fn subfolders(form: ManifestForm) -> impl Iterator<Item = &'static str> {
    Table::ALL.into_iter().map(Table::name).chain((form == ManifestForm::Sharded).then_some(shards::FOLDER))
}

/// After a failure it goes on emptying the queue, so that no sender waits for ever.
fn place_all(queue: &Mutex<Receiver<Draft>>) -> Result<()> {
    let mut outcome = Ok(());
    for draft in std::iter::from_fn(|| queue.lock().ok()?.recv().ok()) {
        outcome = outcome.and_then(|()| draft.place());
    }
    outcome
}

//! The folder that a follower writes: its lock, its state, and the order in which its files appear and go.
//!
//! Saving the state is the one step that commits. A file joins that step in one of two ways:
//!
//! - Readers find it by its name. It is [staged](OutputFolder::stage) under a hidden one, the state is saved, and then
//!   it is [revealed](OutputFolder::reveal). The next run reveals what the state names once more, and
//!   [discards](OutputFolder::discard) what would have come after. So no name is ever seen with two contents.
//! - Readers find it through the state. It is [drafted](OutputFolder::draft) under a name of its own, its folder is
//!   [synced](OutputFolder::sync), and then the state is saved.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use osmtide_model::{Error, Result};

use crate::disk::{if_present, is_draft};
use crate::{Disk, Draft, Lock, StateFile, Stored, make_folder};

/// A follower's folder with a state of type `S`. It is locked for as long as this lives.
///
/// The names that its methods take are paths within the folder.
#[derive(Debug)]
pub struct OutputFolder<S> {
    path: PathBuf,
    disk: Arc<dyn Disk>,
    state: StateFile<S>,
    _lock: Lock,
}

/// The two names of a file that must not be seen before the state is saved.
#[derive(Clone, Debug)]
pub struct Staged {
    /// Where it waits.
    pub hidden: PathBuf,
    /// Where readers look for it.
    pub public: PathBuf,
}

impl Staged {
    /// A file at the top of the folder, which waits as `.NAME.next`.
    pub fn named(name: &str) -> Self {
        Self { hidden: format!(".{name}.next").into(), public: name.into() }
    }
}

impl<S: Stored> OutputFolder<S> {
    /// Locks the folder, which is created if need be. `state` is the name of its state.
    pub fn open(disk: Arc<dyn Disk>, path: &Path, state: &str) -> Result<Self> {
        make_folder(&*disk, path)?;
        Self::locked(disk, path, state, Lock::folder(path)?)
    }

    /// The same with a lock on the file named `lock`, for a folder that has another use too.
    pub fn open_with_lock_file(disk: Arc<dyn Disk>, path: &Path, state: &str, lock: &str) -> Result<Self> {
        make_folder(&*disk, path)?;
        Self::locked(disk, path, state, Lock::file(&path.join(lock))?)
    }

    fn locked(disk: Arc<dyn Disk>, path: &Path, state: &str, lock: Lock) -> Result<Self> {
        let state = StateFile::new(Arc::clone(&disk), path.join(state));
        state.remove_leftovers()?;
        Ok(Self { path: path.to_owned(), disk, state, _lock: lock })
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The whole path of a name.
    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    /// The file operations that it was opened with.
    pub fn disk(&self) -> &Arc<dyn Disk> {
        &self.disk
    }

    /// The saved state, if there is one. A newer format is refused.
    pub fn load(&self) -> Result<Option<S>> {
        self.state.load()
    }

    /// Replaces the state, which commits all that it names.
    pub fn save(&self, state: &S) -> Result<()> {
        self.state.save(state)
    }

    /// Starts a file that appears under `name` when the draft is published or placed.
    pub fn draft(&self, name: impl AsRef<Path>) -> Result<Draft> {
        Draft::create(Arc::clone(&self.disk), &self.join(name))
    }

    /// Has `write` fill a file, and makes it durable under its hidden name.
    pub fn stage<T>(&self, file: &Staged, write: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        let mut draft = self.draft(&file.hidden)?;
        let written = write(&mut draft)?;
        draft.publish()?;
        Ok(written)
    }

    /// Gives a staged file its public name, durably. If it is staged no longer, nothing happens.
    pub fn reveal(&self, file: &Staged) -> Result<()> {
        if !self.join(&file.hidden).exists() {
            return Ok(());
        }
        // A run that failed may have renamed the state into place, and not have synced that.
        self.sync_folder_of(self.state.path())?;
        self.rename(file)?;
        self.sync_folder_of(&self.join(&file.public))
    }

    /// The same, but it never replaces a file. It gives `false` if another has the public name.
    pub fn reveal_unless_taken(&self, file: &Staged) -> Result<bool> {
        let hidden = self.join(&file.hidden);
        let public = self.join(&file.public);
        let Some(content) = if_present(fs::read(&hidden), "read", &hidden)? else { return Ok(true) };
        self.sync_folder_of(self.state.path())?;
        match fs::hard_link(&hidden, &public) {
            Ok(()) => {}
            // A run that was cut short may have come this far.
            Err(_) if fs::read(&public).is_ok_and(|found| found == content) => {}
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => return Ok(false),
            Err(error) => return Err(Error::io("write", &public, error)),
        }
        self.sync_folder_of(&public)?;
        self.remove(&file.hidden).map(|()| true)
    }

    /// Saves the state and reveals the file. Its new name is durable once its folder is next synced.
    pub fn commit(&self, state: &S, file: &Staged) -> Result<()> {
        self.save(state)?;
        self.rename(file)
    }

    fn rename(&self, file: &Staged) -> Result<()> {
        let public = self.join(&file.public);
        public.parent().map_or(Ok(()), |folder| make_folder(&*self.disk, folder))?;
        self.disk.rename(&self.join(&file.hidden), &public).map_err(|error| Error::io("write", &public, error))
    }

    /// Removes a staged file that no state has committed, and its drafts.
    pub fn discard(&self, file: &Staged) -> Result<()> {
        Draft::remove_leftovers(&self.join(&file.hidden))?;
        self.remove(&file.hidden)
    }

    /// Makes the names in a subfolder durable, or with `""` those in the folder itself.
    pub fn sync(&self, subfolder: impl AsRef<Path>) -> Result<()> {
        self.sync_folder_of(&self.join(subfolder).join("*"))
    }

    fn sync_folder_of(&self, path: &Path) -> Result<()> {
        self.disk.sync_folder_of(path).map_err(|error| Error::io("sync the folder of", path, error))
    }

    /// The sorted names in a subfolder, or with `""` in the folder itself. One that is missing has none.
    pub fn list(&self, subfolder: impl AsRef<Path>) -> Result<Vec<String>> {
        let folder = self.join(subfolder);
        let mut names = Vec::new();
        for entry in if_present(fs::read_dir(&folder), "list", &folder)?.into_iter().flatten() {
            let entry = entry.map_err(|error| Error::io("list", &folder, error))?;
            names.extend(entry.file_name().into_string());
        }
        names.sort_unstable();
        Ok(names)
    }

    /// Removes all drafts from a subfolder. Call it while none is being written: then killed runs left them.
    pub fn remove_drafts(&self, subfolder: impl AsRef<Path>) -> Result<()> {
        let subfolder = subfolder.as_ref();
        let names = self.list(subfolder)?;
        names.iter().filter(|name| is_draft(name)).try_for_each(|name| self.remove(subfolder.join(name)))
    }

    /// Removes a file, if it is there.
    pub fn remove(&self, name: impl AsRef<Path>) -> Result<()> {
        let path = self.join(name);
        if_present(fs::remove_file(&path), "remove", &path).map(drop)
    }

    /// Starts a file's [age](Self::age) anew, as it goes out of use. Do so before the state is saved, so that a crash
    /// cannot shorten its stay.
    pub fn retire(&self, name: impl AsRef<Path>) {
        let _may_be_gone = File::open(self.join(name)).and_then(|file| file.set_modified(SystemTime::now()));
    }

    /// How long ago a file was written or retired, if it is there. That goes by the clock and not by the data,
    /// because it is the time that a reader has had.
    pub fn age(&self, name: impl AsRef<Path>) -> Option<Duration> {
        let modified = self.join(name).metadata().ok()?.modified().ok()?;
        Some(modified.elapsed().unwrap_or_default())
    }

    /// Removes those of the files whose age has reached `keep`. One that stays does no harm, so a failure only warns.
    pub fn prune(&self, names: impl IntoIterator<Item = impl AsRef<Path>>, keep: Duration) {
        for name in names.into_iter().filter(|name| self.age(name).is_some_and(|age| age >= keep)) {
            if let Err(error) = self.remove(name) {
                tracing::warn!("{error}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use osmtide_model::ErrorKind;
    use serde::{Deserialize, Serialize};

    use super::*;
    use crate::RealDisk;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Count {
        number: u32,
    }

    impl Stored for Count {
        const FORMAT: u32 = 2;
        const WHAT: &str = "a count";
        const REMEDY: &str = "count again";
    }

    fn open(path: &Path) -> Result<OutputFolder<Count>> {
        OutputFolder::open(Arc::new(RealDisk), path, ".state")
    }

    #[test]
    fn a_staged_file_is_hidden_until_it_is_revealed_and_a_repeat_is_harmless() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = open(scratch.path()).unwrap();
        assert_eq!(open(scratch.path()).unwrap_err().kind(), ErrorKind::Locked);
        let [first, second] = ["1", "2"].map(Staged::named);
        for file in [&first, &second] {
            folder.stage(file, |draft| Ok(draft.write_all(b"text")?)).unwrap();
        }
        folder.save(&Count { number: 1 }).unwrap();
        assert_eq!(folder.list("").unwrap(), [".1.next", ".2.next", ".state"]);
        for _ in 0..2 {
            folder.reveal(&first).unwrap();
            folder.discard(&second).unwrap();
            assert_eq!(folder.list("").unwrap(), [".state", "1"]);
        }
        assert_eq!(fs::read_to_string(folder.join(".state")).unwrap(), "{\"format\":2,\"number\":1}\n");
    }

    #[test]
    fn a_state_is_read_up_to_its_format() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = open(scratch.path()).unwrap();
        assert_eq!(folder.load().unwrap(), None);
        let load = |text: &str| fs::write(folder.join(".state"), text).map(|()| folder.load()).unwrap();
        assert_eq!(load("\u{feff}{\"format\":1,\"number\":7}\r\n").unwrap(), Some(Count { number: 7 }));
        assert_eq!(load("{\"format\":3}").unwrap_err().hint(), Some("upgrade osmtide"));
        assert_eq!(load("{\"format\":2}").unwrap_err().hint(), Some("count again"));
    }

    #[test]
    fn pruning_spares_young_and_retired_files() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = open(scratch.path()).unwrap();
        for (name, hours) in [("old", 3), ("retired", 3), ("young", 1)] {
            let time = SystemTime::now() - Duration::from_hours(hours);
            File::create(folder.join(name)).unwrap().set_modified(time).unwrap();
        }
        std::mem::forget(folder.draft("killed").unwrap());
        folder.remove_drafts("").unwrap();
        folder.retire("retired");
        folder.prune(folder.list("").unwrap(), Duration::from_hours(2));
        assert_eq!(folder.list("").unwrap(), ["retired", "young"]);
    }
}

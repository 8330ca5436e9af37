//! Reading a replica without its lock, whether it is a PBF or a store.

use std::fs::File;
use std::path::{Path, PathBuf};

use osmtide_formats::{Content, Digest, Encoding, Format, Input, Reader};
use osmtide_model::{Error, ObjectList, Progress, Result};
use osmtide_replication::ledger::{Entry, LedgerFile};
use osmtide_replication::{ClaimedPosition, Settings, SourceInfo, Verified, source_name, verify_pbf};

use crate::{Revision, Store, recovery};

/// The objects of a replica, in order.
pub type Lists<'a> = &'a mut dyn Iterator<Item = Result<ObjectList>>;

/// A PBF or a store. Each question opens it anew, so the answers follow whatever has its name by then.
#[derive(Clone, Debug)]
pub struct AnyReplica {
    path: PathBuf,
    is_store: bool,
}

impl AnyReplica {
    /// The replica at `path`, which need not exist yet.
    pub fn at(path: &Path) -> Self {
        Self { path: path.to_owned(), is_store: Store::is_store(path) }
    }

    /// Its path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is a store.
    pub fn is_store(&self) -> bool {
        self.is_store
    }

    /// The store, if it is one.
    pub fn store(&self) -> Result<Option<Store>> {
        self.is_store.then(|| Store::open(&self.path)).transpose()
    }

    /// The position of a store, or that in a file's header.
    pub fn claim(&self) -> Result<ClaimedPosition> {
        match self.store()? {
            Some(store) => Ok(store.current()?.claim()),
            None => Ok(self.file()?.header().into()),
        }
    }

    /// Its sources. A PBF has one.
    pub fn sources(&self) -> Result<Vec<SourceInfo>> {
        match self.store()? {
            Some(store) => store.sources(),
            None => Ok(vec![SourceInfo { name: source_name(&self.path), claim: self.claim()?, snapshot: None }]),
        }
    }

    /// A store's newest revision.
    pub fn revision(&self) -> Result<Option<Revision>> {
        self.store()?.map(|store| Ok(store.current()?.revision)).transpose()
    }

    /// What it remembers. A PBF is not hashed, so this is only good for a remark.
    pub fn settings(&self) -> Result<Settings> {
        if let Some(store) = self.store()? {
            return recovery::settings(&store.database());
        }
        let file = self.path.canonicalize().map_err(|error| Error::io("open", &self.path, error))?;
        LedgerFile::open(&file, Some(Digest::default()))?.settings()
    }

    /// Gives each entry of the ledger to `visit`, oldest first, checking the chain on the way.
    pub fn read_ledger(&self, visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        if let Some(store) = self.store()? {
            return store.read_ledger(visit);
        }
        let path = &self.path;
        let file = File::open(path).map_err(|error| Error::io("open", path, error))?;
        let (ledger, digest) = LedgerFile::of(path, &file)?;
        let last_seen = ledger.last_commit().map(|commit| commit.new_blake3);
        if last_seen != Some(digest) {
            ledger.refuse_unclosed(path, &self.claim()?)?;
            match last_seen {
                None => tracing::warn!("{} has no ledger yet; the first update starts one", path.display()),
                Some(_) => tracing::warn!("{} is not the file that its ledger last saw", path.display()),
            }
        }
        ledger.read(visit)
    }

    /// Checks it and its ledger in full.
    pub fn verify(&self, progress: &Progress) -> Result<Verified> {
        match self.store()? {
            Some(store) => store.verify(progress),
            None => verify_pbf(&self.path, progress),
        }
    }

    /// Gives `read` its objects, with what they are and their position.
    pub fn read_objects<T>(&self, read: impl FnOnce(Lists<'_>, Content, ClaimedPosition) -> Result<T>) -> Result<T> {
        if let Some(store) = self.store()? {
            let view = store.latest()?;
            return read(&mut view.scan(), Content::Snapshot, view.claim());
        }
        let mut file = self.file()?;
        let content = file.header().content;
        let claim = ClaimedPosition::from(file.header());
        read(&mut file, content, claim)
    }

    fn file(&self) -> Result<Reader> {
        let format = Format::of_path(&self.path).unwrap_or_else(|| Format::new(Encoding::Pbf));
        Reader::open(&Input { path: Some(self.path.clone()), format })
    }
}

//! The two kinds of replica, as the service opens and watches them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use osmtide_formats::{Encoding, Format, Input, Reader};
use osmtide_model::Result;
use osmtide_replication::{Claim, OpenOptions, Replica, beside};
use osmtide_store::{Retention, Revision, Store, StoreReplica, open_replica};

use crate::Config;

/// A replica whose lock is held.
pub(crate) enum Locked {
    File(Box<dyn Replica + Send>),
    Store(Box<StoreReplica>),
}

impl Locked {
    pub(crate) fn open(config: &Config) -> Result<Self> {
        let path = &config.replica;
        let retain = &config.arguments.update.retain;
        if !Store::is_store(path) {
            return open_replica(
                path,
                OpenOptions { rebase: config.arguments.update.rebase, ..OpenOptions::default() },
                *retain,
            )
            .map(Self::File);
        }
        let options = config.arguments.update.for_store();
        Ok(Self::Store(Box::new(StoreReplica::open(path, options)?)))
    }

    pub(crate) fn replica(&mut self) -> &mut dyn Replica {
        match self {
            Self::File(file) => &mut **file,
            Self::Store(store) => &mut **store,
        }
    }

    /// Keeps a store's feed from `oldest_needed` on, but no longer than `limit`.
    pub(crate) fn keep_for_followers(&mut self, oldest_needed: Option<Revision>, limit: Retention) {
        if let Self::Store(store) = self {
            store.keep_for_followers(oldest_needed, limit);
        }
    }
}

/// The position of a store, or that in a file's header. It takes no lock.
pub fn read_claim(path: &Path) -> Result<Claim> {
    if Store::is_store(path) {
        return Ok(Store::open(path)?.latest()?.claim());
    }
    let format = Format::of_path(path).unwrap_or_else(|| Format::new(Encoding::Pbf));
    Ok(Reader::open(&Input { path: Some(path.to_owned()), format })?.header().into())
}

/// A store's newest revision.
pub(crate) fn revision(path: &Path) -> Option<Revision> {
    Store::is_store(path).then(|| Some(Store::open(path).ok()?.current().ok()?.revision))?
}

/// The folder for the replica's unreadable diffs.
pub(crate) fn quarantine(path: &Path) -> PathBuf {
    beside(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), "quarantine")
}

/// What changes when a person mends a replica: its file, its ledger or log, or the cookie jar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint(Vec<Option<(u64, u64, i64, i64)>>);

impl Fingerprint {
    pub(crate) fn of(replica: &Path, cookie_jar: Option<&Path>) -> Self {
        let replica = replica.canonicalize().unwrap_or_else(|_| replica.to_owned());
        let mut log = replica.clone().into_os_string();
        log.push("-wal");
        let files = [beside(&replica, "ledger"), log.into(), replica].into_iter().chain(cookie_jar.map(Path::to_owned));
        // A store's readers make and remove an empty log, which mends nothing.
        let read = |path: PathBuf| path.metadata().ok().filter(|file| file.len() > 0);
        Self(
            files
                .map(read)
                .map(|file| file.map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
                .collect(),
        )
    }
}

//! The files of a replica, as the service watches them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use osmtide_replication::beside;

/// The folder for the replica's unreadable diffs.
pub(crate) fn quarantine(path: &Path) -> PathBuf {
    beside(&real(path), "quarantine")
}

/// The files that hold a replica: its ledger if it is a PBF, its log if it is a store, and itself.
pub(crate) fn files(path: &Path) -> [PathBuf; 3] {
    let replica = real(path);
    let mut log = replica.clone().into_os_string();
    log.push("-wal");
    [beside(&replica, "ledger"), log.into(), replica]
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// What changes when a person mends a replica: its file, its ledger or log, or the cookie jar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint(Vec<Option<(u64, u64, i64, i64)>>);

impl Fingerprint {
    pub(crate) fn of(replica: &Path, cookie_jar: Option<&Path>) -> Self {
        // A store's readers make and remove an empty log, which mends nothing.
        let mark = |path: PathBuf| {
            let file = path.metadata().ok().filter(|file| file.len() > 0)?;
            Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
        };
        Self(files(replica).into_iter().chain(cookie_jar.map(Path::to_owned)).map(mark).collect())
    }
}

//! Locks that keep a second process away from a file or a folder.

use std::fs::{File, TryLockError};
use std::path::Path;

use osmtide_model::{Error, ErrorKind, Result};

/// An exclusive lock, which lasts until it is dropped or the process ends.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Locks `file`, which was opened from `path`. It never waits.
    pub fn new(file: File, path: &Path) -> Result<Self> {
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => {
                Err(Error::new(ErrorKind::Locked, format_args!("another process holds the lock {}", path.display()))
                    .with_hint("try again when it has finished; the lock ends with its process"))
            }
            Err(TryLockError::Error(error)) => Err(Error::io("lock", path, error)),
        }
    }

    /// Locks a file that serves only as a lock, and is created if need be.
    pub fn file(path: &Path) -> Result<Self> {
        // Locking needs no write access, so a lock file that another user left is no obstacle.
        let created = File::options().append(true).create(true).open(path);
        let file = created.or_else(|error| File::open(path).or(Err(error)));
        Self::new(file.map_err(|error| Error::io("create the lock", path, error))?, path)
    }

    /// Locks a folder that exists.
    pub fn folder(path: &Path) -> Result<Self> {
        Self::new(File::open(path).map_err(|error| Error::io("open the folder", path, error))?, path)
    }
}

impl Drop for Lock {
    /// Closing alone is not enough: while another thread starts a command, the child holds a copy of the descriptor.
    fn drop(&mut self) {
        let _ends_with_the_last_descriptor = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_ends_even_if_its_descriptor_has_a_copy() {
        let folder = tempfile::tempdir().unwrap();
        let lock = Lock::folder(folder.path()).unwrap();
        let _copy = lock.0.try_clone().unwrap();
        assert_eq!(Lock::folder(folder.path()).unwrap_err().kind(), ErrorKind::Locked);
        drop(lock);
        Lock::folder(folder.path()).unwrap();
    }
}

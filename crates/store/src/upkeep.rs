//! Running a store for years: a backup beside the service, and giving free space back.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{Draft, RealDisk, refuse_existing, require_free_disk};
use osmtide_model::{Error, Progress, Result};
use osmtide_replication::{Replica, Verified, lock};

use crate::database::Database;
use crate::{Store, StoreReplica, import, ledger};

impl Store {
    /// Writes a copy of one whole revision with its feed and ledger, checks it in full, and only then gives it its name.
    ///
    /// Updates go on meanwhile, but their log grows until the copy is made.
    #[doc(hidden)]
    pub fn back_up(&self, output: &Path, overwrite: bool, progress: &Progress) -> Result<Verified> {
        let target = fs::canonicalize(output).unwrap_or_else(|_| output.to_owned());
        if self.path().canonicalize().is_ok_and(|own| own == target) {
            return Err(Error::usage(format_args!("{} cannot be its own backup", output.display())));
        }
        if !overwrite {
            refuse_existing(output)?;
        }
        // What it replaces may be a store that is being updated.
        let _lock = target.exists().then(|| lock(&target)).transpose()?;
        let database = Database::open_to_read(self.path())?;
        let draft = Draft::create(Arc::new(RealDisk), &target)?;
        require_free_disk(&draft.path().with_file_name("."), database.used_bytes()?)?;
        database.copy_into(draft.path()).map_err(|error| error.at(format_args!("writing {}", output.display())))?;
        let verified = Self::open(draft.path())?.verify(progress).map_err(|error| error.at("the copy was not kept"))?;
        import::publish(draft, &target)?;
        Ok(verified)
    }
}

impl StoreReplica {
    /// Drops what has run out, packs the ledger, and gives the free space back. Gives the file's size before and after.
    ///
    /// It is one transaction, so readers go on, and a cut leaves the store as it was.
    pub fn compact(&mut self) -> Result<(u64, u64)> {
        let size = |path: &Path| path.metadata().map(|file| file.len()).map_err(|error| Error::io("read", path, error));
        let before = size(self.path())?;
        self.commit_with(|replica, _| {
            ledger::pack(&replica.pages.database, replica.current().chain, usize::MAX)?;
            Ok(replica.current().clone())
        })?;
        let database = &self.pages.database;
        // SQLite makes a copy, and writes that back through the log.
        require_free_disk(database.files().folder(), 2 * database.used_bytes()?)?;
        database.vacuum()?;
        database.empty_log_after_commit();
        Ok((before, size(self.path())?))
    }
}

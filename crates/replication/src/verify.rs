//! Checking a PBF replica and its ledger in full.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use osmtide_formats::{Digest, PbfFile};
use osmtide_model::{Error, ErrorKind, Progress, Result};
use serde::Serialize;

use crate::ledger::LedgerFile;
use crate::pbf_replica::as_damage;
use crate::{ClaimedPosition, SourceInfo};

/// A replica that was found sound.
#[derive(Clone, Debug, Serialize)]
pub struct Verified {
    /// Its position.
    #[serde(flatten)]
    pub claim: ClaimedPosition,
    /// The objects read.
    pub objects: u64,
    /// The ledger entries whose chain was checked. Without any, nothing vouches for the data's origin.
    pub ledger_entries: u64,
    /// Its sources, if it has several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceInfo>,
}

/// Checks the ledger's chain, that the file is the one that it last saw, and each block for damage and order.
///
/// It takes no lock, so updates can go on beside it.
pub fn verify_pbf(path: &Path, progress: &Progress) -> Result<Verified> {
    let file = File::open(path).map_err(|error| Error::io("open", path, error))?;
    let (ledger, digest) = LedgerFile::of(path, &file)?;
    let mut ledger_entries = 0;
    ledger.read(|_| {
        ledger_entries += 1;
        Ok(())
    })?;
    if ledger.last_commit().is_some_and(|commit| commit.new_blake3 != digest) && was_replaced(path, &file) {
        let message = format!("{} was updated while it was being verified", path.display());
        return Err(Error::new(ErrorKind::Locked, message).with_hint("try again"));
    }
    let data = PbfFile::new(file, path).map_err(as_damage)?;
    let claim = ClaimedPosition::from(data.header());
    let disagrees = match ledger.last_commit() {
        Some(commit) => commit.new_blake3 != digest,
        None => ledger.unclosed_base().is_some_and(|base| base != digest),
    };
    if disagrees {
        return Err(disagreement(path));
    }
    let objects = data.survey(progress).map_err(as_damage)?.objects;
    Ok(Verified { claim, objects, ledger_entries, sources: Vec::new() })
}

impl LedgerFile {
    /// Fails if a file that no commit knows stands at the last diff of the ledger.
    pub fn refuse_unclosed(&self, path: &Path, claim: &ClaimedPosition) -> Result<()> {
        if self.unclosed().is_none() || self.unclosed() != claim.sequence {
            return Ok(());
        }
        Err(disagreement(path))
    }

    /// The ledger of the PBF at `path`, and the hash of `file`, which is that PBF.
    pub fn of(path: &Path, file: &File) -> Result<(Self, Digest)> {
        let failed = |error| Error::io("read", path, error);
        let digest = Digest::of_file(file).map_err(failed)?;
        Ok((Self::open(&fs::canonicalize(path).map_err(failed)?, Some(digest))?, digest))
    }
}

fn was_replaced(path: &Path, file: &File) -> bool {
    path.metadata().ok().map(|now| now.ino()) != file.metadata().ok().map(|then| then.ino())
}

fn disagreement(path: &Path) -> Error {
    let message = format!("{} and its ledger disagree: no commit at its end has the file's hash", path.display());
    Error::new(ErrorKind::Damage, message).with_hints(
        "restore both from a backup or, if the change was meant, update it with a rebase",
        "restore both from a backup or, if the change was meant, run `osmtide update --rebase`",
    )
}

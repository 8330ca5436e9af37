//! A replica to look at, and what went into it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_replication::ledger::{Entry, Event, Notice};
use osmtide_replication::{StreamOptions, Verified};
use osmtide_store::AnyReplica;
use serde::Serialize;

use crate::{Progress, Result, Sequence, Timestamp};

/// A store or a PBF file, to look at. It takes no lock.
#[derive(Clone, Debug)]
pub struct Replica {
    pub(crate) file: AnyReplica,
    pub(crate) requests: StreamOptions,
}

/// One line of a ledger. It serializes to all the fields that `osmtide ledger` gives as JSON.
#[derive(Clone, Debug, Serialize)]
pub struct LedgerEntry(pub(crate) Entry);

impl Replica {
    /// The replica at this path. Each question opens it anew.
    pub fn at(path: impl AsRef<Path>) -> Self {
        Self { file: AnyReplica::at(path.as_ref()), requests: StreamOptions::default() }
    }

    /// How long one request of [`status`](Self::status) may stall. The default is a minute.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.requests.timeout = timeout;
        self
    }

    /// A Netscape cookie jar, which is sent to the stream's host only.
    #[must_use]
    pub fn cookie_jar(mut self, path: impl Into<PathBuf>) -> Self {
        self.requests.cookie_jar = Some(path.into());
        self
    }

    /// Gives `visit` each entry of its ledger, oldest first, and checks their chain of hashes on the way.
    pub fn ledger(&self, mut visit: impl FnMut(LedgerEntry) -> Result<()>) -> Result<()> {
        self.file.read_ledger(|entry| visit(LedgerEntry(entry)))
    }

    /// The attribution notice to ship with its data, dated by its position.
    pub fn notice(&self) -> Result<String> {
        Ok(self.notice_in_fields()?.to_string())
    }

    pub(crate) fn notice_in_fields(&self) -> Result<Notice> {
        let mut notice = Notice::new(self.file.claim()?);
        self.file.read_ledger(|entry| {
            notice.note(entry);
            Ok(())
        })?;
        Ok(notice)
    }

    /// Checks the replica and its ledger in full, and gives the number of its objects.
    pub fn verify(&self, progress: &Progress) -> Result<u64> {
        Ok(self.verify_for_report(progress)?.objects)
    }

    pub(crate) fn verify_for_report(&self, progress: &Progress) -> Result<Verified> {
        self.file.verify(progress)
    }
}

impl LedgerEntry {
    /// When it was written.
    pub fn applied_at(&self) -> Timestamp {
        self.0.applied_at
    }

    /// What it records, like `base`, `diff`, `repair` or `commit`.
    pub fn kind(&self) -> &'static str {
        match self.0.event {
            Event::Base(_) => "base",
            Event::Start(_) => "start",
            Event::Diff(_) => "diff",
            Event::Repair(_) => "repair",
            Event::SourceAdded(_) => "source_added",
            Event::SourceRemoved(_) => "source_removed",
            Event::Settings(_) => "settings",
            Event::Commit(_) => "commit",
        }
    }

    /// The sequence of the diff, if it records one.
    pub fn diff(&self) -> Option<Sequence> {
        if let Event::Diff(diff) = &self.0.event { Some(diff.sequence) } else { None }
    }
}

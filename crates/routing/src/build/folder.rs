//! A build's folder: its lock, the order of a promotion, and the removal of files that no reader needs.
//!
//! Tables are synced under names that their content decides, then their folders, and only then is the manifest
//! renamed. So after a power cut the manifest is the old or the new one, and all its files are whole.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use osmtide_formats::{Disk, OutputFolder, make_folder};
use osmtide_model::Result;

use super::artefact::is_table;
use super::manifest::{self, Manifest};
use crate::graph::Table;

/// A folder that no other build can enter while this lives.
pub(super) struct Folder {
    pub files: OutputFolder<Manifest>,
    /// The tables that were there when the lock was taken.
    found: HashSet<String>,
}

impl Folder {
    pub fn open(path: &Path, disk: Arc<dyn Disk>) -> Result<Self> {
        let files = OutputFolder::open_with_lock_file(disk, path, manifest::NAME, ".build.lock")?;
        for table in Table::ALL.map(Table::name) {
            make_folder(&**files.disk(), &files.join(table))?;
            files.remove_drafts(table)?;
        }
        Ok(Self { found: tables(&files)?, files })
    }

    pub fn path(&self) -> &Path {
        self.files.path()
    }

    pub fn has(&self, path: &str) -> bool {
        self.found.contains(path)
    }

    /// Makes `new` the live build. The files of `old` stay, and others that have been out of use for `keep` go.
    pub fn promote(&self, new: &Manifest, old: Option<&Manifest>, keep: Duration) -> Result<()> {
        let live: HashSet<&str> = new.paths().collect();
        let previous: HashSet<&str> = old.into_iter().flat_map(Manifest::paths).collect();
        Table::ALL.into_iter().try_for_each(|table| self.files.sync(table.name()))?;
        if old.is_none() {
            // A run that was killed may have made the folders, and not have synced their names.
            self.files.sync("")?;
            self.files.sync("..")?;
        }
        previous.difference(&live).for_each(|path| self.files.retire(path));
        self.files.save(new)?;
        let unused =
            self.found.iter().map(String::as_str).filter(|path| !live.contains(path) && !previous.contains(path));
        self.files.prune(unused, keep);
        Ok(())
    }

    /// Removes what a build that will not be promoted has added.
    pub fn discard(&self) {
        self.files.prune(tables(&self.files).unwrap_or_default().difference(&self.found), Duration::ZERO);
    }
}

/// The tables that are there now.
fn tables(files: &OutputFolder<Manifest>) -> Result<HashSet<String>> {
    let mut found = HashSet::default();
    for table in Table::ALL.map(Table::name) {
        found.extend(files.list(table)?.iter().map(|name| format!("{table}/{name}")).filter(|path| is_table(path)));
    }
    Ok(found)
}

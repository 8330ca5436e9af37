//! Reading a build, whichever form its manifest has. Every file is checked against its hash.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use osmtide_model::{Error, Result};

use super::artefact::{Artefact, read_checked};
use super::manifest::{FIRST_BUILDER_OF_TURNS, Manifest};
use super::shards::{self, Cache, Shards};
use crate::graph::{EdgeRow, Table, TurnRow};

/// A manifest with the folder that holds its files.
#[derive(Debug)]
pub(crate) struct Build {
    pub folder: PathBuf,
    pub manifest: Manifest,
    cache: Cache,
}

/// All that a build names.
#[derive(Default)]
pub(crate) struct BuildContents<'a> {
    /// Sorted by id.
    pub partitions: Cow<'a, [Artefact]>,
    pub shards: Vec<String>,
}

impl Build {
    pub fn new(folder: &Path, manifest: Manifest) -> Self {
        Self { folder: folder.to_owned(), manifest, cache: Cache::default() }
    }

    /// The live build in a folder, if there is one.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        Ok(Manifest::read(folder)?.map(|manifest| Self::new(folder, manifest)))
    }

    /// The same where there must be one.
    pub fn open(folder: &Path) -> Result<Self> {
        let live = if folder.is_file() { None } else { Self::read(folder)? };
        live.ok_or_else(|| {
            Error::input(format_args!("{} holds no routing build", folder.display()))
                .with_hint("make one with `osmtide routing build STORE -o DIR`")
        })
    }

    /// The same where it must have turns.
    pub fn open_to_route(folder: &Path) -> Result<Self> {
        Some(Self::open(folder)?).filter(Self::has_turns).ok_or_else(|| {
            Error::input(format_args!("an earlier osmtide built {}, without turns", folder.display()))
                .with_hint("run `osmtide routing build` on it once")
        })
    }

    pub fn has_turns(&self) -> bool {
        self.manifest.builder >= FIRST_BUILDER_OF_TURNS
    }

    pub fn partition_count(&self) -> u64 {
        let listed = self.manifest.partitions.as_ref().map_or(0, Vec::len);
        self.manifest.shards.as_ref().map_or(listed as u64, shards::count)
    }

    /// It reads only the shards that lead to it.
    pub fn artefact(&self, id: &str) -> Result<Option<Artefact>> {
        if let Some(root) = &self.manifest.shards {
            return self.shards().find(root, id);
        }
        let all = self.manifest.partitions.as_deref().unwrap_or_default();
        Ok(all.binary_search_by(|artefact| artefact.id.as_str().cmp(id)).ok().map(|at| all[at].clone()))
    }

    /// It reads every shard.
    pub fn contents(&self) -> Result<BuildContents<'_>> {
        let mut contents = BuildContents::default();
        let Some(root) = &self.manifest.shards else {
            contents.partitions = self.manifest.partitions.as_deref().unwrap_or_default().into();
            return Ok(contents);
        };
        let partitions = contents.partitions.to_mut();
        root.values().try_for_each(|branch| self.shards().collect(branch, partitions, &mut contents.shards))?;
        partitions.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(contents)
    }

    /// The file of a table, if it has rows.
    pub fn table(&self, artefact: &Artefact, table: Table) -> Result<Option<Vec<u8>>> {
        artefact.file(table).map(|file| read_checked(&self.folder, &file.path, file.blake3)).transpose()
    }

    /// Sorted by id.
    pub fn edges(&self, artefact: &Artefact) -> Result<Vec<EdgeRow>> {
        self.table(artefact, Table::Edges)?.map_or(Ok(Vec::new()), EdgeRow::read_all)
    }

    /// Sorted by the edge that they come from.
    pub fn turns(&self, artefact: &Artefact) -> Result<Vec<TurnRow>> {
        self.table(artefact, Table::Turns)?.map_or(Ok(Vec::new()), TurnRow::read_all)
    }

    pub(super) fn shards(&self) -> Shards<'_> {
        Shards { folder: &self.folder, cache: &self.cache }
    }
}

impl BuildContents<'_> {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.partitions.iter().flat_map(Artefact::paths).chain(self.shards.iter().map(String::as_str))
    }
}

//! The sharded list of partitions: a tree of files, in which the digits of the hash of a partition's id lead to it.
//!
//! A shard lists its partitions if they are few, and otherwise has a branch for each next digit. So the tree follows
//! from the partitions alone, however it came about. Each file is named by its hash, and never changes.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use osmtide_formats::Digest;
use osmtide_model::Result;
use serde::{Deserialize, Serialize};

use super::artefact::{Artefact, are_sound, damage, file_name, is_file_name, read_checked};
use super::folder::FileWriter;

pub(super) const FOLDER: &str = "shards";
const ENDING: &str = ".json";
/// The most partitions that one shard lists.
const CAPACITY: u64 = 64;

/// By the next hexadecimal digit.
pub(crate) type Branches = BTreeMap<char, Branch>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Branch {
    path: String,
    /// All that lie below it.
    count: u64,
    blake3: Digest,
}

/// One of the two is empty.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Shard {
    /// Sorted by id.
    partitions: Vec<Artefact>,
    shards: Branches,
}

/// What is to become of one partition.
pub(super) struct PartitionFate<'a> {
    pub id: &'a str,
    pub existed: bool,
    pub new: Option<&'a Artefact>,
}

/// Reads the shards in a build's folder, each once.
pub(super) struct Shards<'a> {
    pub folder: &'a Path,
    pub cache: &'a Cache,
}

#[derive(Debug, Default)]
pub(super) struct Cache(Mutex<HashMap<Digest, Arc<Shard>>>);

impl Shards<'_> {
    pub fn find(&self, root: &Branches, id: &str) -> Result<Option<Artefact>> {
        let mut next = root.get(&digit(id, 0)).cloned();
        let mut depth = 0;
        while let Some(branch) = next {
            let shard = self.load(&branch)?;
            if let Some(found) = shard.partitions.iter().find(|artefact| artefact.id == id) {
                return Ok(Some(found.clone()));
            }
            depth += 1;
            next = shard.shards.get(&digit(id, depth)).cloned();
        }
        Ok(None)
    }

    /// Adds all partitions below a branch, and the paths of the shards on the way.
    pub fn collect(&self, branch: &Branch, partitions: &mut Vec<Artefact>, paths: &mut Vec<String>) -> Result<()> {
        let mut shard = self.read(branch)?;
        paths.push(branch.path.clone());
        partitions.append(&mut shard.partitions);
        shard.shards.values().try_for_each(|branch| self.collect(branch, partitions, paths))
    }

    fn load(&self, branch: &Branch) -> Result<Arc<Shard>> {
        let cache = || self.cache.0.lock().expect("a look-up does not panic");
        if let Some(shard) = cache().get(&branch.blake3) {
            return Ok(Arc::clone(shard));
        }
        let shard = Arc::new(self.read(branch)?);
        cache().insert(branch.blake3, Arc::clone(&shard));
        Ok(shard)
    }

    fn read(&self, branch: &Branch) -> Result<Shard> {
        let bytes = read_checked(self.folder, &branch.path, branch.blake3)?;
        let is_sound = |shard: &Shard| are_sound(&shard.partitions) && are_sound_branches(&shard.shards);
        let shard = serde_json::from_slice(&bytes).ok().filter(is_sound);
        shard.ok_or_else(|| damage(&self.folder.join(&branch.path), "is not a shard"))
    }
}

/// Writes a tree that differs from another in some partitions.
pub(super) struct Editor<'a> {
    pub shards: Shards<'a>,
    pub writer: &'a FileWriter<'a>,
    /// The shards of the old tree that were read to be replaced.
    pub replaced: Vec<String>,
    /// Those of the new tree that were made.
    pub written: Vec<String>,
}

impl Editor<'_> {
    /// `prefix` has the digits that lead to these branches.
    pub fn replace(&mut self, mut branches: Branches, prefix: &str, all: Vec<PartitionFate<'_>>) -> Result<Branches> {
        let mut by_digit = BTreeMap::<char, Vec<_>>::new();
        for replacement in all {
            by_digit.entry(digit(replacement.id, prefix.len())).or_default().push(replacement);
        }
        for (digit, replacements) in by_digit {
            let old = branches.remove(&digit);
            let new = self.replace_below(old.as_ref(), &format!("{prefix}{digit}"), replacements)?;
            branches.extend(new.map(|branch| (digit, branch)));
        }
        Ok(branches)
    }

    fn replace_below(
        &mut self,
        old: Option<&Branch>,
        prefix: &str,
        all: Vec<PartitionFate<'_>>,
    ) -> Result<Option<Branch>> {
        let old_count = old.map_or(0, |branch| branch.count);
        let added = all.iter().filter(|replacement| replacement.new.is_some()).count() as u64;
        let removed = all.iter().filter(|replacement| replacement.existed).count() as u64;
        let count = (old_count + added).saturating_sub(removed);
        if let Some(old) = old.filter(|_| old_count > CAPACITY && count > CAPACITY) {
            self.replaced.push(old.path.clone());
            let branches = self.shards.load(old)?.shards.clone();
            let shards = self.replace(branches, prefix, all)?;
            return self.write(prefix, count, &Shard { shards, ..Shard::default() }).map(Some);
        }
        let mut kept = Vec::new();
        old.map_or(Ok(()), |old| self.shards.collect(old, &mut kept, &mut self.replaced))?;
        kept.retain(|artefact| all.iter().all(|replacement| replacement.id != artefact.id));
        let artefacts = kept.iter().chain(all.iter().filter_map(|replacement| replacement.new));
        let mut shard = Shard::default();
        if count > CAPACITY {
            shard.shards = self.replace(Branches::new(), prefix, artefacts.map(PartitionFate::adding).collect())?;
        } else {
            shard.partitions.extend(artefacts.cloned());
            shard.partitions.sort_by(|a, b| a.id.cmp(&b.id));
        }
        (count > 0).then(|| self.write(prefix, count, &shard)).transpose()
    }

    fn write(&mut self, prefix: &str, count: u64, shard: &Shard) -> Result<Branch> {
        let bytes = serde_json::to_vec(shard).map_err(std::io::Error::from)?;
        let blake3 = Digest(blake3::hash(&bytes).into());
        let path = format!("{FOLDER}/{}", file_name(prefix, blake3, ENDING));
        self.writer.write_unless_there(&path, &bytes)?;
        self.written.push(path.clone());
        Ok(Branch { path, count, blake3 })
    }
}

impl<'a> PartitionFate<'a> {
    pub fn adding(artefact: &'a Artefact) -> Self {
        Self { id: &artefact.id, existed: false, new: Some(artefact) }
    }
}

pub(super) fn count(branches: &Branches) -> u64 {
    branches.values().map(|branch| branch.count).fold(0, u64::saturating_add)
}

pub(super) fn are_sound_branches(branches: &Branches) -> bool {
    branches.values().all(|branch| is_shard(&branch.path) && branch.count <= u32::MAX.into())
}

/// Whether a shard can have this path.
pub(super) fn is_shard(path: &str) -> bool {
    path.split_once('/').is_some_and(|(folder, name)| folder == FOLDER && is_file_name(name, ENDING))
}

fn digit(id: &str, depth: usize) -> char {
    blake3::hash(id.as_bytes()).to_hex().chars().nth(depth).unwrap_or('0')
}

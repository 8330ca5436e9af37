//! What a build has of one partition, and the names of its files.

use std::path::Path;

use osmtide_formats::Digest;
use osmtide_model::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::graph::{Extent, Summary, Table, UnusedRestriction};

const ENDING: &str = ".parquet";
/// The hexadecimal digits of the hash in a file's name.
const KEY_DIGITS: usize = 32;

/// The graph of one partition. A table without rows has no file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Artefact {
    pub id: String,
    /// The hash of the id, the profile and the input.
    pub key: Digest,
    pub edges: Option<TableFile>,
    pub nodes: Option<TableFile>,
    pub restrictions: Option<TableFile>,
    #[serde(default)]
    pub turns: Option<TableFile>,
    #[serde(default)]
    pub left_out: Vec<UnusedRestriction>,
    #[serde(default)]
    pub extent: Option<Extent>,
    /// The partitions whose edges reach one of its nodes.
    #[serde(default)]
    pub neighbours: Vec<String>,
    pub summary: Summary,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TableFile {
    /// Within the build's folder.
    pub path: String,
    pub rows: u32,
    pub blake3: Digest,
}

impl Artefact {
    pub fn file(&self, table: Table) -> Option<&TableFile> {
        [&self.edges, &self.nodes, &self.restrictions, &self.turns][table as usize].as_ref()
    }

    pub fn rows(&self, table: Table) -> u64 {
        self.file(table).map_or(0, |file| file.rows.into())
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        Table::ALL.into_iter().filter_map(|table| Some(self.file(table)?.path.as_str()))
    }
}

/// Whether those that were read from a file are in order, and can be used without a panic or a stray path.
pub(super) fn are_sound(artefacts: &[Artefact]) -> bool {
    let is_sound = |artefact: &Artefact| artefact.summary.is_sound() && artefact.paths().all(is_table);
    artefacts.is_sorted_by(|a, b| a.id < b.id) && artefacts.iter().all(is_sound)
}

/// `TABLE/ID.KEY.parquet`.
pub(super) fn table_path(table: Table, id: &str, key: Digest) -> String {
    format!("{}/{}", table.name(), file_name(id, key, ENDING))
}

/// The label is only there for people, so any odd character in it gives way.
pub(super) fn file_name(label: &str, hash: Digest, ending: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '-' };
    let label: String = label.chars().take(64).map(plain).collect();
    format!("{label}.{}{ending}", &hash.to_string()[..KEY_DIGITS])
}

/// Whether [`table_path`] can have given this. Nothing else is ever read or removed.
pub(super) fn is_table(path: &str) -> bool {
    let is_table_folder = |folder| Table::ALL.map(Table::name).contains(&folder);
    path.split_once('/').is_some_and(|(folder, name)| is_table_folder(folder) && is_file_name(name, ENDING))
}

pub(super) fn is_file_name(name: &str, ending: &str) -> bool {
    name.strip_suffix(ending).and_then(|stem| stem.split_once('.')).is_some_and(|(label, hash)| {
        label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && hash.len() == KEY_DIGITS
            && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

/// The bytes of a file of the build in `folder`, which must have this hash.
pub(super) fn read_checked(folder: &Path, path: &str, hash: Digest) -> Result<Vec<u8>> {
    let path = folder.join(path);
    match std::fs::read(&path) {
        Ok(bytes) if blake3::hash(&bytes) == hash.0 => Ok(bytes),
        Ok(_) => Err(damage(&path, "is not the file that its manifest names")),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(damage(&path, "is missing")),
        Err(error) => Err(Error::io("read", &path, error)),
    }
}

pub(super) fn damage(path: &Path, fault: &str) -> Error {
    Error::new(ErrorKind::Damage, format_args!("{} {fault}", path.display()))
        .with_hint("mend the build with `osmtide routing build --rebuild`")
}

//! What a build has of one partition, and the names of its files.

use osmtide_formats::Digest;
use serde::{Deserialize, Serialize};

use crate::graph::{Summary, Table};

const ENDING: &str = ".parquet";
/// The hexadecimal digits of the key in a file's name.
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
        [&self.edges, &self.nodes, &self.restrictions][table as usize].as_ref()
    }

    pub fn rows(&self, table: Table) -> u64 {
        self.file(table).map_or(0, |file| file.rows.into())
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        Table::ALL.into_iter().filter_map(|table| Some(self.file(table)?.path.as_str()))
    }
}

/// `TABLE/ID.KEY.parquet`. The id is only there for people, so any odd character in it gives way.
pub(super) fn table_path(table: Table, id: &str, key: Digest) -> String {
    let id: String =
        id.chars().take(64).map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' }).collect();
    format!("{}/{id}.{}{ENDING}", table.name(), &key.to_string()[..KEY_DIGITS])
}

/// Whether [`table_path`] can have given this. Nothing else is ever read or removed.
pub(super) fn is_table(path: &str) -> bool {
    let parts = path.strip_suffix(ENDING).and_then(|rest| rest.split_once('/'));
    parts.and_then(|(table, name)| Some((table, name.split_once('.')?))).is_some_and(|(table, (id, key))| {
        Table::ALL.map(Table::name).contains(&table)
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && key.len() == KEY_DIGITS
            && key.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

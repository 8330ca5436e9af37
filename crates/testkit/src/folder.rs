//! A temporary folder with fixtures of a few lines of OPL.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Program, osmium_opl, write_with_osmium};

/// The sorted names in any folder.
#[track_caller]
pub fn file_names(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// A temporary folder, whose map files osmium writes and reads.
pub struct Folder(TempDir);

impl Default for Folder {
    fn default() -> Self {
        Self(TempDir::new().unwrap())
    }
}

impl Folder {
    /// The options with which osmium writes a position.
    pub const POSITION: &str = "--output-header osmosis_replication_sequence_number=7 \
        --output-header osmosis_replication_timestamp=2020-01-01T00:00:00Z \
        --output-header osmosis_replication_base_url=http://127.0.0.1:9/";

    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// A folder with these files, as [`Self::add`] writes them.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self::new();
        files.iter().for_each(|(name, objects)| folder.add(name, objects, ""));
        folder
    }

    /// A folder with `h.osh.pbf`. In the OPL, `t2003` stands for the start of that year.
    pub fn with_history(opl: &str) -> Self {
        let field = |field: &str| match field.len() {
            5 if field.starts_with("t2") => format!("{field}-01-01T00:00:00Z"),
            _ => field.to_owned(),
        };
        let lines = opl.trim().lines().map(|line| Vec::from_iter(line.split_whitespace().map(field)).join(" ") + "\n");
        let folder = Self::new();
        write_with_osmium(folder.path("h.osh.pbf"), &lines.collect::<String>(), "");
        folder
    }

    /// Has osmium write a file. A `;` parts the objects, and `options` go to `osmium cat`.
    pub fn add(&self, name: &str, objects: &str, options: &str) {
        write_with_osmium(self.path(name), &(objects.replace("; ", "\n") + "\n"), options);
    }

    /// A path in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file in the folder.
    #[track_caller]
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The bytes of a file in the folder.
    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The sorted names in a folder below this one, or in `.`.
    pub fn files(&self, folder: &str) -> Vec<String> {
        file_names(self.path(folder))
    }

    /// osmtide with these arguments, in the folder.
    pub fn osmtide(&self, words: &str) -> Program {
        Program::osmtide(words).within(self)
    }

    /// osmium with these arguments, in the folder.
    pub fn osmium(&self, words: &str) -> Program {
        Program::osmium(words).within(self)
    }

    /// The file's objects as osmium reads them.
    #[track_caller]
    pub fn opl(&self, name: &str) -> String {
        osmium_opl(self.path(name))
    }

    /// The file's objects as in a fixture: id, version, `dD` for a delete, and any tags.
    pub fn brief(&self, name: &str) -> String {
        let brief = |line: &str| {
            let shown =
                |&(at, field): &(usize, &str)| at < 2 || field == "dD" || field.starts_with('T') && field != "T";
            line.split(' ').enumerate().filter(shown).map(|(_, field)| field).collect::<Vec<_>>().join(" ")
        };
        self.opl(name).lines().map(brief).collect::<Vec<_>>().join("; ")
    }

    /// One `osmosis_replication_` field of a file's header as osmium reads it, or null.
    pub fn header(&self, name: &str, field: &str) -> Value {
        self.header_options(name)[format!("osmosis_replication_{field}")].clone()
    }

    /// All of those fields.
    pub fn position(&self, name: &str) -> Vec<String> {
        let options = self.header_options(name);
        let fields = options.as_object().unwrap().iter().filter(|(key, _)| key.starts_with("osmosis"));
        fields.map(|(_, value)| value.to_string()).collect()
    }

    fn header_options(&self, name: &str) -> Value {
        self.osmium("fileinfo -j").arg(name).succeeds().json()["header"]["option"].take()
    }

    /// The rows of each query, from DuckDB.
    pub fn duckdb<const N: usize>(&self, queries: [&str; N]) -> [Value; N] {
        let script = "import duckdb, json, sys\nfor q in sys.argv[1:]: print(json.dumps(duckdb.sql(q).fetchall()))";
        let python = Program::new("python3").arg("-c").arg(script).within(self);
        queries.iter().fold(python, Program::arg).succeeds().json_lines().try_into().unwrap()
    }
}

impl AsRef<Path> for Folder {
    fn as_ref(&self) -> &Path {
        self.0.path()
    }
}

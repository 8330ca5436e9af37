//! A store in a temporary folder, which a test moves on with diffs.

use std::fs;
use std::path::{Path, PathBuf};

use osmtide_model::Timestamp;
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, Stream, assert_same_lines, write_with_osmium};
use serde_json::Value;
use tempfile::TempDir;

/// A folder with `s.tide` and its `stream/`. Sequence N is revision N, and is stamped N days into 2030.
pub struct Site {
    folder: TempDir,
    head: u32,
}

impl Site {
    pub fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), head: 0 }
    }

    pub fn of_opl(opl: &str) -> Self {
        let site = Self::empty();
        site.write("base.opl", &unindent(opl));
        site.import(&site.path("base.opl"));
        site
    }

    /// Imports the file as sequence 0.
    pub fn import(&self, file: &Path) {
        self.stream().publish(0, time(0), &[]);
        let option = "--output-header osmosis_replication";
        let header = format!("{option}_sequence_number=0 {option}_timestamp={}", time(0));
        let url = format!("--output-header=osmosis_replication_base_url={}", self.path("stream").display());
        self.osmium("cat -o base.osm.pbf").args(&header).arg(url).arg(file).succeeds();
        self.osmtide("import base.osm.pbf s.tide").succeeds();
    }

    /// Applies a diff of these records.
    pub fn edit(&mut self, opl: &str) {
        self.advance(|diff| write_with_osmium(diff, &unindent(opl), ""));
    }

    /// Applies the diff that `write` leaves at the path that it is given.
    pub fn advance(&mut self, write: impl FnOnce(&Path)) {
        self.publish(write);
        self.osmtide("update s.tide").succeeds();
    }

    /// Publishes that diff, and leaves the store behind.
    pub fn publish(&mut self, write: impl FnOnce(&Path)) {
        self.head += 1;
        write(&self.path("stream").join(diff_path(self.head)));
        self.stream().write_state(self.head, time(self.head));
        self.stream().write_root_state(self.head, time(self.head));
    }

    fn stream(&self) -> Stream {
        Stream::new(self.path("stream"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn osmtide(&self, words: &str) -> Program {
        Program::osmtide(words).within(&self.folder)
    }

    pub fn osmium(&self, words: &str) -> Program {
        Program::osmium(words).within(&self.folder)
    }

    /// What osmtide prints.
    #[track_caller]
    pub fn output(&self, words: &str) -> String {
        self.osmtide(words).succeeds().stdout
    }

    /// What a Python program prints.
    #[track_caller]
    pub fn python(&self, program: &str) -> String {
        Program::new("python3").arg("-c").arg(program).within(&self.folder).succeeds().stdout
    }
}

pub fn time(sequence: u32) -> Timestamp {
    Timestamp::from_seconds(1_893_456_000 + 86_400 * i64::from(sequence)).unwrap()
}

pub fn unindent(text: &str) -> String {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}

/// The first word of each line of OPL.
pub fn ids(opl: &str) -> String {
    Vec::from_iter(opl.lines().map(|line| line.split(' ').next().unwrap())).join(" ")
}

/// A GeoJSON feature's object, like `w12`.
pub fn id_of(feature: &Value) -> String {
    format!("{}{}", &feature["properties"]["@type"].as_str().unwrap()[..1], feature["properties"]["@id"])
}

/// Checks that two programs print the same lines, and some.
#[track_caller]
pub fn assert_same_output(ours: Program, theirs: Program) {
    let ours = ours.spawn();
    let theirs = theirs.succeeds().stdout;
    assert!(!theirs.is_empty());
    assert_same_lines(&ours.wait().exited(0).stdout, &theirs);
}

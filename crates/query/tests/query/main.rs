//! The language, through the crate's own interface.

mod answers;
mod growth;
mod language;
mod limits;
mod past;

use std::path::{Path, PathBuf};

use osmtide_model::{Result, Timestamp};
use osmtide_query::{Options, Query};
use osmtide_replication::{StreamOptions, Update, UpdateOptions};
use osmtide_store::{ImportOptions, ReplicaOptions, Store, StoreReplica, import};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Stream, write_with_osmium};
use serde_json::Value;
use tempfile::TempDir;

const HEADER: &str = "--output-header osmosis_replication";

/// A store in a temporary folder. Sequence N is revision N, and is stamped N days into 2030.
struct Map {
    store: Store,
    folder: TempDir,
    head: u32,
}

impl Map {
    fn of_file(file: &Path) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("map.tide");
        import(file, &path, &ImportOptions::default()).unwrap();
        Self { store: Store::open(path).unwrap(), folder, head: 0 }
    }

    fn of_opl(opl: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("base.osm.pbf");
        let position = format!("{HEADER}_sequence_number=0 {HEADER}_timestamp={}", time(0));
        write_with_osmium(&file, &unindent(opl), &position);
        Self::of_file(&file)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("map.tide")
    }

    /// Applies a diff of these records.
    fn edit(&mut self, opl: &str) {
        let folder = self.folder.path().join("stream");
        let stream = Stream::new(&folder);
        stream.publish(0, time(0), &[]);
        self.head += 1;
        write_with_osmium(folder.join(diff_path(self.head)), &unindent(opl), "");
        stream.write_state(self.head, time(self.head));
        stream.write_root_state(self.head, time(self.head));

        let stream = osmtide_replication::Stream::open(folder.to_str().unwrap(), &StreamOptions::default()).unwrap();
        let mut replica = StoreReplica::open(self.path(), ReplicaOptions::default()).unwrap();
        Update::new(&mut replica, &stream, &UpdateOptions::default()).run().unwrap();
    }

    /// What the query prints, and how it ends.
    fn run(&self, text: &str, options: &Options) -> (String, Result<()>) {
        let mut bytes = Vec::new();
        let outcome = Query::parse(text, None)
            .and_then(|query| query.prepare(&self.store, self.store.latest()?, options)?.write(&mut bytes));
        (String::from_utf8(bytes).unwrap(), outcome)
    }

    #[track_caller]
    fn answer(&self, text: &str) -> String {
        let (answer, outcome) = self.run(text, &Options::default());
        assert!(outcome.is_ok(), "{text}: {outcome:?}");
        answer
    }

    #[track_caller]
    fn refusal(&self, text: &str) -> String {
        self.run(text, &Options::default()).1.expect_err(text).to_string()
    }

    /// The elements that the query prints, like `n1 w2`.
    #[track_caller]
    fn ids(&self, text: &str) -> String {
        let query = Query::parse(text, None).expect(text);
        let prepared = query.prepare(&self.store, self.store.latest().unwrap(), &Options::default()).expect(text);
        let mut ids = Vec::new();
        let listed = prepared.each(|element| {
            ids.push(format!("{}{}", &element.kind[..1], element.id));
            Ok(())
        });
        listed.expect(text);
        ids.join(" ")
    }
}

fn time(sequence: u32) -> Timestamp {
    format!("2030-01-{:02}T00:00:00Z", sequence + 1).parse().unwrap()
}

/// A square of trees, a thousandth of a degree apart. The first is a hospital too.
fn grid(side: u32) -> String {
    let tree = |index: u32| {
        let x = f64::from(index % side) / 1000.0;
        let y = f64::from(index / side) / 1000.0;
        let more = if index == 0 { ",amenity=hospital" } else { "" };
        format!("n{} Tnatural=tree{more} x{x} y{y}\n", index + 1)
    };
    (0..side * side).map(tree).collect()
}

fn unindent(text: &str) -> String {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}

#[track_caller]
fn json(text: &str) -> Value {
    serde_json::from_str(text).expect(text)
}

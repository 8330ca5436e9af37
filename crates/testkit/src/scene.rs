//! The usual start of a test: a replica, its stream behind a server, and what each sequence must hold.

use std::collections::BTreeMap;
use std::path::PathBuf;

use osmtide_model::{Object, Timestamp};

use crate::model::Snapshot;
use crate::{Folder, Program, Quirks, Server, Stream, World, assert_same_lines, osmium_opl, write_with_osmium};

/// A time some seconds later, or earlier.
pub fn shifted(time: Timestamp, seconds: i64) -> Timestamp {
    Timestamp::from_seconds(time.seconds() + seconds).unwrap()
}

/// A temporary folder with [`Self::REPLICA`] at [`Self::BASE`], written by osmium, and `stream/`.
pub struct Scene {
    /// The world as of the stream's head.
    pub world: World,
    /// The stream.
    pub stream: Stream,
    /// The stream's server, which the replica's header names.
    pub server: Server,
    states: BTreeMap<u32, (Timestamp, Snapshot)>,
    last_edit: Vec<Object>,
    folder: Folder,
}

impl Scene {
    /// The replica's file name.
    pub const REPLICA: &str = "town.osm.pbf";
    /// The replica's sequence at the start. The stream begins there, with an empty diff.
    pub const BASE: u32 = 100;

    /// A tidy town of 300 objects, with this many diffs to apply, a minute apart.
    pub fn new(diffs: u32) -> Self {
        Self::of(World::new(1, 300, Quirks::default()), diffs)
    }

    /// The world as the base, with this many diffs of about 20 records to apply.
    pub fn of(world: World, diffs: u32) -> Self {
        let folder = Folder::new();
        let stream = Stream::new(folder.path("stream"));
        stream.publish(Self::BASE, world.now(), &[]);
        let states = [(Self::BASE, (world.now(), Snapshot::of(world.objects())))].into();
        let mut scene =
            Self { server: Server::http(stream.folder()), world, stream, states, last_edit: Vec::new(), folder };
        scene.write_replica(Self::BASE);
        for _ in 0..diffs {
            scene.publish(20);
        }
        scene
    }

    /// Edits the world and publishes a diff of at least this many records, which it returns.
    pub fn publish(&mut self, records: usize) -> Vec<Object> {
        let mut diff = self.world.edit(records);
        // A diff that repeats the one before it is a fault.
        while !diff.is_empty() && diff == self.last_edit {
            diff.extend(self.world.edit(1));
        }
        self.last_edit.clone_from(&diff);
        self.publish_records(&diff);
        diff
    }

    /// Publishes these records as the next diff, at the world's time. The world does not learn of them.
    pub fn publish_records(&mut self, diff: &[Object]) {
        let sequence = self.head() + 1;
        let mut snapshot = self.snapshot(self.head()).clone();
        snapshot.apply(diff);
        self.stream.publish(sequence, self.world.now(), diff);
        self.states.insert(sequence, (self.world.now(), snapshot));
    }

    /// The last sequence published.
    pub fn head(&self) -> u32 {
        Self::BASE + self.states.len() as u32 - 1
    }

    /// The time in a sequence's state.
    pub fn time(&self, sequence: u32) -> Timestamp {
        self.states[&sequence].0
    }

    /// What the model holds at a sequence.
    pub fn snapshot(&self, sequence: u32) -> &Snapshot {
        &self.states[&sequence].1
    }

    /// A path in the scene's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path(name)
    }

    /// The bytes of a file in the scene's folder.
    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        self.folder.read(name)
    }

    /// Writes a file in the scene's folder.
    #[track_caller]
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.folder.write(name, bytes);
    }

    /// The sorted names in the scene's folder.
    pub fn files(&self) -> Vec<String> {
        self.folder.files(".")
    }

    /// The options with which `osmium cat` or `osmtide cat` write a sequence's position into a header.
    pub fn header_options(&self, sequence: u32) -> String {
        let option = "--output-header osmosis_replication";
        let time = self.time(sequence);
        let url = self.server.url();
        format!("{option}_sequence_number={sequence} {option}_timestamp={time} {option}_base_url={url}")
    }

    /// Has osmium write the replica afresh, as of a sequence.
    pub fn write_replica(&self, sequence: u32) {
        self.write_replica_with(sequence, &self.header_options(sequence));
    }

    /// Has osmium write the replica's data as of a sequence, with only the header that the options give.
    pub fn write_replica_with(&self, sequence: u32, options: &str) {
        write_with_osmium(self.path(Self::REPLICA), &self.snapshot(sequence).opl(), options);
    }

    /// osmtide with these arguments, in the scene's folder.
    pub fn osmtide(&self, words: &str) -> Program {
        self.folder.osmtide(words)
    }

    /// `osmtide update` on the replica, with these options and next to no back-off.
    pub fn update(&self, options: &str) -> Program {
        self.osmtide("update --retry-wait 1ms").arg(Self::REPLICA).args(options)
    }

    /// One `osmosis_replication_` field of a file's header as osmium reads it, or nothing.
    #[track_caller]
    pub fn header(&self, name: &str, field: &str) -> String {
        self.folder.header(name, field).as_str().unwrap_or_default().to_owned()
    }

    /// The sequence in the replica's header.
    #[track_caller]
    pub fn sequence(&self) -> u32 {
        self.header(Self::REPLICA, "sequence_number").parse().unwrap()
    }

    /// Checks, through osmium, that the replica's position and objects are those of a sequence.
    #[track_caller]
    pub fn assert_at(&self, sequence: u32) {
        self.assert_file_at(Self::REPLICA, sequence);
    }

    /// Checks, through osmium, that a PBF's position and objects are those of a sequence.
    #[track_caller]
    pub fn assert_file_at(&self, name: &str, sequence: u32) {
        assert_eq!(self.header(name, "sequence_number"), sequence.to_string(), "the sequence of {name}");
        assert_eq!(self.header(name, "timestamp"), self.time(sequence).to_string(), "the timestamp of {name}");
        assert_same_lines(&osmium_opl(self.path(name)), &self.snapshot(sequence).opl());
    }
}

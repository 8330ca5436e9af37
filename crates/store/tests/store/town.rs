//! A store with a stream, and objects to fill them with.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use osmtide_model::{Body, Location, Meta, Object, Timestamp};
use osmtide_store::{Change, Cursor, Follower, ImportOptions, RebuildReason, Store, StoreReplica, View};
use osmtide_store::{ReplicaOptions, import};
use osmtide_testkit::{Stream, print};
use tempfile::TempDir;

/// Revision 0 is the import, revision 1 its start at sequence 1, and revision `n` the diff `n`.
pub struct Town {
    pub stream: Stream,
    pub head: u32,
    pub folder: TempDir,
}

impl Town {
    pub fn new(base: &[Object]) -> Self {
        let file = tempfile::NamedTempFile::with_suffix(".opl").unwrap();
        let mut base = Vec::from_iter(base);
        base.sort_by_key(|object| object.object_id());
        fs::write(&file, print::opl(base)).unwrap();
        Self::of_file(file.path())
    }

    pub fn of_file(base: &Path) -> Self {
        let folder = TempDir::new().unwrap();
        let town = Self { stream: Stream::new(folder.path().join("stream")), head: 1, folder };
        import(base, &town.path(), &ImportOptions::default()).unwrap();
        town.stream.publish(1, time(1), &[]);
        crate::update(&mut town.writer(), town.stream.folder(), Some(1), 1);
        town
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("town.tide")
    }

    pub fn store(&self) -> Store {
        Store::open(self.path()).unwrap()
    }

    pub fn writer(&self) -> StoreReplica {
        StoreReplica::open(self.path(), ReplicaOptions::default()).unwrap()
    }

    pub fn publish(&mut self, records: &[Object]) {
        self.head += 1;
        self.stream.publish(self.head, time(self.head), records);
    }

    pub fn update_with(&self, writer: &mut StoreReplica) {
        crate::update(writer, self.stream.folder(), None, self.head);
    }

    pub fn apply(&mut self, records: &[Object]) {
        self.publish(records);
        self.update_with(&mut self.writer());
    }
}

fn time(sequence: u32) -> Timestamp {
    Timestamp::from_seconds(1_800_000_000 + 60 * i64::from(sequence)).unwrap()
}

fn object(id: i64, version: u32, tags: &[(&str, &str)], body: Body) -> Object {
    let tags = tags.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
    Object { id, meta: Meta { version, visible: true, ..Meta::default() }, user: String::new(), tags, body }
}

pub fn node(id: i64, version: u32, tags: &[(&str, &str)]) -> Object {
    let location = Location { x: (id % 1000 * 3000) as i32 + version as i32, y: (id / 1000 % 1000 * 3000) as i32 };
    object(id, version, tags, Body::Node(Some(location)))
}

pub fn deleted(mut object: Object) -> Object {
    object.meta.visible = false;
    object
}

/// Roads of eight nodes each. As on the planet, higher numbers take the next free ids.
pub fn roads(numbers: Range<i64>) -> Vec<Object> {
    let nodes = |road: i64| 1000 + 8 * road..1008 + 8 * road;
    let way = |road| object(1000 + road, 1, &[("highway", "service")], Body::Way(nodes(road).collect()));
    numbers.clone().flat_map(nodes).map(|id| node(id, 1, &[])).chain(numbers.map(way)).collect()
}

/// A follower that only notes the revisions that it is brought to.
#[derive(Default)]
pub struct Diary {
    pub cursor: Option<Cursor>,
    pub reached: Vec<u64>,
}

impl Follower for Diary {
    fn cursor(&mut self) -> osmtide_model::Result<Option<Cursor>> {
        Ok(self.cursor)
    }

    fn rebuild(&mut self, view: &View, _: RebuildReason) -> osmtide_model::Result<()> {
        self.cursor = Some(view.cursor());
        Ok(())
    }

    fn advance(&mut self, _: &View, new: &View, _: &[Change]) -> osmtide_model::Result<()> {
        self.reached.push(new.revision().0);
        self.cursor = Some(new.cursor());
        Ok(())
    }
}

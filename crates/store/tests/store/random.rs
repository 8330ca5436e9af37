//! Seeded runs of diffs and repairs: every retained view, its indexes and the changes between views equal the model's.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use osmtide_model::{Body, Location, Member, Meta, Object, ObjectId, ObjectType, Progress, Timestamp};
use osmtide_replication::Replica;
use osmtide_replication::ledger::Event;
use osmtide_store::{Action, ImportOptions, ReplicaOptions, Revision, Store, StoreReplica, import};
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::{Quirks, Stream, World};
use tempfile::TempDir;

use crate::{model, update};

/// A store with its stream, and what each revision must hold.
struct Run {
    replica: StoreReplica,
    memory: usize,
    stream: Stream,
    sequence: u32,
    revisions: Vec<Snapshot>,
    /// For each diff, the references that it leaves dangling.
    dangling: Vec<Option<u64>>,
    random: Rng,
    folder: TempDir,
}

impl Run {
    fn new(seed: u64, base: Snapshot) -> Self {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("base.opl");
        let store = folder.path().join("run.tide");
        fs::write(&file, base.opl()).unwrap();
        // So little memory makes every sort use its file.
        import(&file, &store, &ImportOptions { sort_memory: 2000, ..ImportOptions::default() }).unwrap();
        // Every other run has so little that diffs are applied in parts, and changes worked out in chunks.
        let memory = if seed % 2 == 1 { 32 << 10 } else { 48 << 20 };
        let mut run = Self {
            replica: StoreReplica::open(store, ReplicaOptions::default()).unwrap().with_memory(memory),
            memory,
            stream: Stream::new(folder.path().join("stream")),
            sequence: 1,
            revisions: vec![base.clone(), base],
            dangling: Vec::new(),
            random: Rng::with_seed(seed),
            folder,
        };
        run.stream.publish(1, run.time(), &[]);
        update(&mut run.replica, run.stream.folder(), Some(1), 1);
        run
    }

    fn time(&self) -> Timestamp {
        Timestamp::from_seconds(1_800_000_000 + 60 * i64::from(self.sequence)).unwrap()
    }

    fn newest(&self) -> &Snapshot {
        self.revisions.last().unwrap()
    }

    /// Publishes a diff, and now and then applies all that are waiting.
    fn diff(&mut self, records: &[Object]) {
        let mut snapshot = self.newest().clone();
        snapshot.apply(records);
        self.dangling.push(Some(model::newly_dangling(self.newest(), &snapshot) as u64));
        self.revisions.push(snapshot);
        self.sequence += 1;
        self.stream.publish(self.sequence, self.time(), records);
        if self.random.bool() {
            self.catch_up();
        }
    }

    fn catch_up(&mut self) {
        update(&mut self.replica, self.stream.folder(), None, self.sequence);
    }

    fn repair(&mut self, records: &[Object]) {
        self.catch_up();
        let mut snapshot = self.newest().clone();
        snapshot.0.extend(records.iter().map(|record| (record.object_id(), record.clone())));
        snapshot.0.retain(|_, object| object.meta.visible);
        self.revisions.push(snapshot);
        for chunk in records.chunks(100) {
            self.replica.stage_repair(&chunk.iter().collect()).unwrap();
        }
        let base = self.replica.recent_entries().last().unwrap().unwrap().event;
        self.replica.commit_repair(vec![base], self.replica.claim()).unwrap();
    }

    fn check(mut self) {
        self.catch_up();
        let store = Store::open(self.folder.path().join("run.tide")).unwrap().with_memory(self.memory);
        store.verify(&Progress::default()).unwrap();
        assert_eq!(store.revisions().unwrap().len(), self.revisions.len());
        for (to, snapshot) in self.revisions.iter().enumerate() {
            model::assert_view_equals(&store.view(Revision(to as u64)).unwrap(), snapshot, &mut self.random);
            for from in [to.saturating_sub(1), self.random.usize(..=to)] {
                let changes = store.changes(Revision(from as u64), Revision(to as u64)).unwrap();
                let found = changes.iter().map(|it| (it.id, (it.action, it.tags_changed, it.geometry_changed)));
                let expected: BTreeMap<_, _> = model::changes(&self.revisions[from], snapshot);
                assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "from {from} to {to}");
                assert!(changes.iter().all(|it| it.delete_record.is_none() || it.action == Action::Delete));
            }
        }
        let mut dangling = Vec::new();
        let ledger = store.read_ledger(|entry| {
            if let Event::Diff(diff) = entry.event {
                dangling.push(diff.tally.dangling_references);
            }
            Ok(())
        });
        assert_eq!((ledger.unwrap(), dangling), ((), self.dangling));
    }
}

#[test]
fn a_town_that_mappers_edit() {
    for seed in 0..3 {
        let mut world = World::new(seed, 1200, if seed == 0 { Quirks::ALL } else { Quirks::random(seed) });
        let mut run = Run::new(seed, Snapshot::of(world.objects()));
        for records in [30, 1, 900, 0, 60, 200, 5, 600] {
            run.diff(&world.edit(records));
        }
        run.check();
    }
}

/// Records with no regard for each other: references dangle, relations form cycles, and nodes cross the globe.
struct Chaos {
    random: Rng,
    /// About how many nodes there can be.
    size: i64,
    version: u32,
}

impl Chaos {
    fn id(&mut self, kind: ObjectType) -> ObjectId {
        let range = self.size / [1, 4, 12][kind as usize];
        let id = match self.random.u8(..100) {
            0 => [i64::MIN + 1, 0, i64::MAX][self.random.usize(..3)],
            1..10 => -self.random.i64(..range).rem_euclid(range / 8 + 1),
            _ => self.random.i64(1..range),
        };
        ObjectId::new(kind, id)
    }

    fn any_id(&mut self) -> ObjectId {
        let kind = ObjectType::ALL[[0, 0, 0, 1, 1, 2][self.random.usize(..6)]];
        self.id(kind)
    }

    fn record(&mut self) -> Object {
        let ObjectId { kind, id } = self.any_id();
        let reach = if self.random.u8(..30) == 0 { 900_000_000 } else { 1 << self.random.u32(8..18) };
        let body = match kind {
            ObjectType::Node => {
                Body::Node(Some(Location { x: self.random.i32(-reach..=reach), y: self.random.i32(-reach..=reach) }))
            }
            ObjectType::Way => Body::Way((0..self.random.u8(..6)).map(|_| self.id(ObjectType::Node).id).collect()),
            ObjectType::Relation => {
                let count = self.random.u8(..5);
                Body::Relation(
                    (0..count)
                        .map(|_| Member { id: self.any_id(), role: "part".repeat(self.random.usize(..2)) })
                        .collect(),
                )
            }
        };
        let tags =
            (0..self.random.u8(..4).saturating_sub(1)).map(|key| (format!("k{key}"), self.random.u8(..2).to_string()));
        let tags = tags.collect();
        self.version += 1;
        let meta = Meta { version: self.version, visible: self.random.u8(..5) > 0, ..Meta::default() };
        Object { id, meta, user: String::new(), tags, body }
    }

    fn records(&mut self, count: i64) -> Vec<Object> {
        (0..count).map(|_| self.record()).collect()
    }
}

#[test]
fn dangling_references_cycles_far_moves_and_repairs() {
    for (seed, size) in (0..).zip([30, 30, 60, 60, 100, 300, 2500, 2500]) {
        let mut chaos = Chaos { random: Rng::with_seed(seed), size, version: 0 };
        let mut base = Snapshot::default();
        base.apply(&chaos.records(size * (seed as i64 / 2 % 2)));
        let mut run = Run::new(seed, base);
        for step in 1..=if size > 100 { 8 } else { 30 } {
            let count = chaos.random.i64(1..size / 2);
            let mut records = chaos.records(count);
            if step % 4 == 0 {
                records.iter_mut().for_each(|record| record.meta.version = 1);
                run.repair(&records);
            } else {
                run.diff(&records);
            }
        }
        run.check();
    }
}

//! Several sources in one store, against a slow model: random regions, delays, faults, repairs, and comings and goings.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use fastrand::Rng;
use osmtide_model::{ErrorKind, Object, ObjectId, Progress, Sequence, Timestamp};
use osmtide_replication::{RepairOptions, SourcesUpdate, StreamOptions, UpdateOptions, repair};
use osmtide_store::{
    ImportOptions, NewSource, Point, ReplicaOptions, Store, StoreReplica, import_sources, open_to_repair,
};
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Quirks, Stream, World, write_with_osmium};
use tempfile::TempDir;

use crate::objects_of;
use crate::town::deleted;

const DAYS: u32 = 12;

fn time(day: u32) -> Timestamp {
    Timestamp::from_seconds(1_800_000_000 + 86_400 * i64::from(day)).unwrap()
}

/// A publisher's region: its extract on each day, and a stream of the differences between those.
struct Region {
    name: String,
    extracts: Vec<Snapshot>,
    stream: Stream,
    /// The last day that its root state tells of.
    published: u32,
    /// The day that the store has of it, if it is a source.
    reached: Option<u32>,
}

impl Region {
    /// Objects come and go at random, as if the border moved, and some deletes are of objects that it never had.
    fn new(name: &str, planet: &[Snapshot], folder: &TempDir, random: &mut Rng) -> Self {
        let mut is_inside = BTreeMap::new();
        let mut cut = |snapshot: &Snapshot| {
            Snapshot::of(snapshot.objects().filter(|object| {
                let inside = is_inside.entry(object.object_id()).or_insert_with(|| random.bool());
                *inside ^= random.u8(..20) == 0;
                *inside
            }))
        };
        let extracts = Vec::from_iter(planet.iter().map(&mut cut));
        let stream = Stream::new(folder.path().join(name));
        stream.publish(0, time(0), &[]);
        for day in 1..=DAYS {
            let [old, new] = [day - 1, day].map(|day| &extracts[day as usize].0);
            let changed = new.iter().filter(|(id, object)| old.get(id) != Some(object)).map(|(_, it)| it.clone());
            let left = old.iter().filter(|(id, _)| !new.contains_key(id));
            let strangers =
                planet[day as usize].0.iter().filter(|(id, _)| !old.contains_key(id) && !new.contains_key(id));
            let gone = left.chain(strangers.step_by(17)).map(|(_, object)| deleted(object.clone()));
            stream.write_diff(day, &Vec::from_iter(changed.chain(gone)));
            stream.write_state(day, time(day));
        }
        Self { name: name.to_owned(), extracts, stream, published: 0, reached: None }
    }

    fn snapshot(&self, day: u32) -> NewSource {
        let file = self.stream.folder().with_extension("osm.pbf");
        let server = self.stream.folder().display();
        let header =
            [format!("sequence_number={day}"), format!("timestamp={}", time(day)), format!("base_url=file://{server}")];
        let options = header.map(|field| format!("--output-header osmosis_replication_{field}")).join(" ");
        write_with_osmium(&file, &self.extracts[day as usize].opl(), &options);
        NewSource { file, ..NewSource::default() }
    }
}

struct Run {
    regions: Vec<Region>,
    /// The highest version of each object that the store has had without a break.
    versions: BTreeMap<ObjectId, u32>,
    store: PathBuf,
    random: Rng,
    _folder: TempDir,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut world = World::new(seed, 400, Quirks::default());
        let mut next_day = |day| {
            world.edit(if day == 0 { 0 } else { 40 });
            Snapshot::of(world.objects())
        };
        let planet = Vec::from_iter((0..=DAYS).map(&mut next_day));
        let folder = TempDir::new().unwrap();
        let mut random = Rng::with_seed(seed);
        let mut regions = Vec::from(["a", "b", "c"].map(|name| Region::new(name, &planet, &folder, &mut random)));
        let store = folder.path().join("all.tide");
        let founders = &mut regions[..1 + seed as usize % 3];
        founders.iter_mut().for_each(|region| region.reached = Some(0));
        let snapshots = Vec::from_iter(founders.iter().map(|region| region.snapshot(0)));
        import_sources(&snapshots, &store, &ImportOptions::default()).unwrap();
        Self { regions, versions: BTreeMap::new(), store, random, _folder: folder }
    }

    fn writer(&self) -> StoreReplica {
        StoreReplica::open(&self.store, ReplicaOptions::default()).unwrap().with_memory(64 << 10)
    }

    fn sources(&self) -> usize {
        self.regions.iter().filter(|region| region.reached.is_some()).count()
    }

    /// Updates from what is published, with the next diff of one region missing. Gives whether a source failed.
    fn update(&mut self, broken: Option<usize>) -> bool {
        let hidden = broken.and_then(|at| {
            let region = &self.regions[at];
            let day = region.reached.filter(|&day| day < region.published)? + 1;
            Some((at, region.stream.folder().join(diff_path(day)), region.stream.read(&diff_path(day))))
        });
        hidden.iter().for_each(|(_, path, _)| fs::write(path, "cut").unwrap());
        let mut options = StreamOptions::default();
        options.retries = 0;
        let mut writer = self.writer();
        let mut update = SourcesUpdate::new(&writer, None, &options, &UpdateOptions::default(), None).unwrap();
        update.run(&mut writer, &mut drop).unwrap();
        hidden.iter().for_each(|(_, path, bytes)| fs::write(path, bytes).unwrap());
        for (at, region) in self.regions.iter_mut().enumerate() {
            if hidden.as_ref().is_none_or(|(broken, ..)| *broken != at) {
                region.reached = region.reached.map(|_| region.published);
            }
        }
        assert_eq!(update.failure().is_some(), hidden.is_some());
        hidden.is_some()
    }

    fn change_a_source(&mut self) {
        let at = self.random.usize(..3);
        let region = &self.regions[at];
        let snapshot = region.snapshot(region.published);
        let is_removed = region.reached.is_some() && self.sources() > 1 && self.random.bool();
        if is_removed {
            self.writer().remove_source(&region.name).unwrap();
        } else if region.reached.is_none() {
            self.writer().add_source(&snapshot, &Progress::default()).unwrap();
        } else {
            let mut options = RepairOptions::default();
            options.force = true;
            let mut replica = open_to_repair(&self.store, None, &snapshot.file, &options).unwrap();
            repair(&mut *replica, &snapshot.file, &options).unwrap();
            if self.sources() == 1 {
                self.versions.clear();
            }
        }
        self.regions[at].reached = (!is_removed).then_some(region.published);
    }

    /// The store has what any source holds, at no lower version than that source, and at none that has fallen.
    fn check(&mut self, may_have_lapsed: bool) {
        let store = Store::open(&self.store).unwrap();
        let held = self.regions.iter().filter_map(|region| Some(&region.extracts[region.reached? as usize]));
        let mut merged = BTreeMap::<ObjectId, &Object>::new();
        for object in held.flat_map(Snapshot::objects) {
            let best = merged.entry(object.object_id()).or_insert(object);
            *best = if object.meta.version > best.meta.version { object } else { best };
        }
        let objects = objects_of(&store.latest().unwrap()).unwrap();
        assert_eq!(Vec::from_iter(objects.iter().map(Object::object_id)), Vec::from_iter(merged.keys().copied()));
        for (object, held) in objects.iter().zip(merged.values()) {
            assert!(object.meta.version > held.meta.version || object == *held, "{object:?} against {held:?}");
            let before = self.versions.get(&object.object_id()).filter(|_| !may_have_lapsed);
            assert!(before.is_none_or(|&before| before <= object.meta.version), "{object:?} fell from {before:?}");
        }
        let days = BTreeSet::from_iter(self.regions.iter().filter_map(|region| region.reached));
        if days == BTreeSet::from([DAYS]) {
            assert!(objects.iter().eq(merged.into_values()), "sources at one time equal their merge");
        }
        assert_eq!(store.current().unwrap().timestamp, days.first().map(|&day| time(day)));
        self.versions = objects.iter().map(|object| (object.object_id(), object.meta.version)).collect();
    }
}

#[test]
fn the_store_has_what_any_source_holds_through_delays_faults_and_changes_of_sources() {
    let mut faults = 0;
    for seed in 0..6 {
        let mut run = Run::new(seed);
        run.check(false);
        for round in 1..=DAYS + 2 {
            for region in &mut run.regions {
                region.published = if round > DAYS { DAYS } else { run.random.u32(region.published..=round) };
                region.stream.write_root_state(region.published, time(region.published));
            }
            let broken = Some(run.random.usize(..6)).filter(|&at| at < 3 && round <= DAYS);
            faults += u32::from(run.update(broken));
            // Between two of an update's revisions an object may be in no region, and come back from a late one.
            run.check(true);
            if run.random.u8(..3) == 0 {
                run.change_a_source();
                run.check(false);
            }
        }
        Store::open(&run.store).unwrap().verify(&Progress::default()).unwrap();
    }
    assert!(faults > 5);
}

#[test]
fn diffs_of_one_time_are_one_revision_and_a_time_names_one_that_no_source_is_past() {
    let mut run = Run::new(2);
    for (region, day) in run.regions.iter_mut().zip([3, 3, 1]) {
        region.published = day;
        region.stream.write_root_state(day, time(day));
    }
    run.update(None);
    run.regions[2].published = 3;
    run.regions[2].stream.write_root_state(3, time(3));
    run.update(None);

    let store = Store::open(&run.store).unwrap();
    let times = store.revisions().unwrap().into_iter().map(|info| (info.sequence, info.timestamp.unwrap()));
    assert_eq!(Vec::from_iter(times), [0, 1, 1, 1, 2, 3].map(|day| (None, time(day))));
    let at = |time| store.resolve(Point::Time(time)).unwrap().0;
    assert_eq!([0, 1, 2, 3].map(|day| at(time(day))), [0, 1, 2, 5]);
    assert_eq!(at(time(3).saturating_sub(Duration::from_secs(1))), 2);
    assert_eq!(store.resolve(Point::Sequence(Sequence(3))).unwrap_err().kind(), ErrorKind::Usage);
}

//! A seeded random town, and the diffs that its mappers upload.
//!
//! After every diff each way's nodes and each relation's members exist, and the merge rule applied to the diffs so
//! far gives exactly [`World::objects`].

mod editor;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use osmtide_model::{Body, Bounds, Location, Meta, Object, ObjectId, Timestamp};

/// Which metadata the records carry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metadata {
    /// All of it.
    #[default]
    Full,
    /// Version and timestamp, as in Geofabrik's public files.
    Public,
    /// A version always. Each other part is missing now and then.
    Patchy,
    /// Not even a version.
    None,
}

/// Ways in which real streams depart from the tidy case, which is the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quirks {
    /// A delete repeats the object's last record, version and timestamp included, as at Geofabrik.
    pub deletes_repeat_version: bool,
    /// A deleted object can come back at the version that it had, or a lower one.
    pub low_returns: bool,
    /// One diff can hold several versions of an object.
    pub several_versions: bool,
    /// A record can be repeated exactly, within a diff or in the next.
    pub repeated_records: bool,
    /// A diff can hold a record older than the object, which must lose.
    pub outdated_records: bool,
    /// Some ids are negative.
    pub negative_ids: bool,
    /// Tags, roles and user names hold text that formats must escape. XML can carry all of it.
    pub awkward_text: bool,
    /// Which metadata the records carry.
    pub metadata: Metadata,
}

impl Quirks {
    /// Every quirk at once.
    pub const ALL: Self = Self {
        deletes_repeat_version: true,
        low_returns: true,
        several_versions: true,
        repeated_records: true,
        outdated_records: true,
        negative_ids: true,
        awkward_text: true,
        metadata: Metadata::Patchy,
    };

    /// The quirks of the planet's streams, which can keep a history file.
    pub fn planet() -> Self {
        Self { several_versions: true, repeated_records: true, awkward_text: true, ..Self::default() }
    }

    /// A mix chosen by the seed.
    pub fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            deletes_repeat_version: rng.bool(),
            low_returns: rng.bool(),
            several_versions: rng.bool(),
            repeated_records: rng.bool(),
            outdated_records: rng.bool(),
            negative_ids: rng.bool(),
            awkward_text: rng.bool(),
            metadata: [Metadata::Full, Metadata::Public, Metadata::Patchy, Metadata::None][rng.usize(..4)],
        }
    }
}

/// The objects that exist now, and what it takes to edit them soundly.
#[derive(Clone, Debug)]
pub struct World {
    /// The seconds from one diff to the next. It starts at 60.
    pub step: i64,
    rng: Rng,
    quirks: Quirks,
    seconds: i64,
    live: BTreeMap<ObjectId, Object>,
    /// Each deleted object's last visible state, and the version of its delete.
    dead: BTreeMap<ObjectId, (Object, u32)>,
    /// Pairs of a child and a live parent.
    parents: BTreeSet<(ObjectId, ObjectId)>,
    /// Every id ever used, by type, to draw from.
    ids: [Vec<ObjectId>; 3],
    /// The diff under way, and the objects in it.
    diff: Vec<Object>,
    touched: BTreeSet<ObjectId>,
    last_record: Option<Object>,
}

impl World {
    /// Where features start: 7°E to 7.1°E, 47°N to 47.1°N. Some stray a little outside.
    pub const BOUNDS: Bounds =
        Bounds { min: Location { x: 70_000_000, y: 470_000_000 }, max: Location { x: 71_000_000, y: 471_000_000 } };

    /// A town of about `size` objects, all at version 1, at 2024-01-01T00:00:00Z.
    pub fn new(seed: u64, size: usize, quirks: Quirks) -> Self {
        let mut world = Self {
            step: 60,
            rng: Rng::with_seed(seed),
            quirks,
            seconds: 1_704_067_200,
            live: BTreeMap::new(),
            dead: BTreeMap::new(),
            parents: BTreeSet::new(),
            ids: Default::default(),
            diff: Vec::new(),
            touched: BTreeSet::new(),
            last_record: None,
        };
        while world.live.len() < size {
            world.create();
        }
        world.finish_diff();
        world
    }

    /// The time of the last diff. No record is stamped later.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_seconds(self.seconds).expect("the clock is in range")
    }

    /// The objects that exist, in the order of a sorted file.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.live.values()
    }

    /// Moves the clock on by one step and returns a diff of at least `records` records, in the order of upload.
    pub fn edit(&mut self, records: usize) -> Vec<Object> {
        let end = self.seconds + self.step;
        self.seconds = end.min(self.seconds + 1);
        if let Some(record) = self.last_record.take().filter(|_| self.quirks.repeated_records && records > 0) {
            self.touched.insert(record.object_id());
            self.diff.push(record);
        }
        while self.diff.len() < records {
            self.seconds = end.min(self.seconds + self.rng.i64(0..=(2 * self.step / records as i64).max(1)));
            self.edit_once();
        }
        self.seconds = end;
        self.finish_diff()
    }

    fn finish_diff(&mut self) -> Vec<Object> {
        self.touched.clear();
        std::mem::take(&mut self.diff)
    }

    /// Gives the object a new version, with the metadata of an upload made now.
    fn stamp(&mut self, object: &mut Object, version: u32) {
        let uid = self.rng.u32(1..=9);
        let [has_version, has_time, has_changeset, has_user] = match self.quirks.metadata {
            Metadata::Full => [true; 4],
            Metadata::Public => [true, true, false, false],
            Metadata::Patchy => [true, self.chance(70), self.chance(70), self.chance(70)],
            Metadata::None => [false; 4],
        };
        object.meta = Meta {
            version: if has_version { version } else { 0 },
            timestamp: has_time.then(|| self.now()),
            changeset: if has_changeset { (self.seconds / 600) as u32 * 10 + uid } else { 0 },
            uid: if has_user { uid } else { 0 },
            visible: object.meta.visible,
        };
        object.user = if has_user { text::user(uid, self.quirks.awkward_text) } else { String::new() };
    }

    /// Puts the record in the diff, and makes it the object's state.
    fn record(&mut self, record: Object) {
        let id = record.object_id();
        if let Some(old) = self.live.remove(&id) {
            for child in children(&old) {
                self.parents.remove(&(child, id));
            }
            self.dead.insert(id, (old, record.meta.version));
        }
        if record.meta.visible {
            self.dead.remove(&id);
            self.parents.extend(children(&record).into_iter().map(|child| (child, id)));
            self.live.insert(id, record.clone());
        }
        if self.quirks.repeated_records && self.chance(5) {
            self.diff.push(record.clone());
        }
        self.touched.insert(id);
        self.last_record = Some(record.clone());
        self.diff.push(record);
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }
}

fn children(object: &Object) -> Vec<ObjectId> {
    match &object.body {
        Body::Node(_) => Vec::new(),
        Body::Way(nodes) => nodes.iter().map(|&id| ObjectId::node(id)).collect(),
        Body::Relation(members) => members.iter().map(|member| member.id).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{History, Snapshot};
    use crate::{Program, assert_same_lines, print};

    #[test]
    fn the_diffs_lead_to_the_world_and_leave_no_dangling_reference() {
        for seed in 0..40 {
            let mut world = World::new(seed, 100, if seed == 0 { Quirks::ALL } else { Quirks::random(seed) });
            let mut model = Snapshot::of(world.objects());
            for _ in 0..30 {
                model.apply(&world.edit(25));
                assert!(model.objects().eq(world.objects()), "seed {seed}");
                assert!(model.objects().flat_map(children).all(|id| model.0.contains_key(&id)), "seed {seed}");
            }
        }
    }

    #[test]
    fn a_tidy_diff_holds_each_object_once_at_its_next_version() {
        let mut world = World::new(1, 100, Quirks::default());
        let mut versions: BTreeMap<_, _> = world.objects().map(|object| (object.object_id(), 1)).collect();
        for _ in 0..50 {
            let before = versions.clone();
            for record in world.edit(25) {
                let id = record.object_id();
                let version = record.meta.version;
                assert_eq!(version, before.get(&id).unwrap_or(&0) + 1);
                assert_ne!(versions.insert(id, version), Some(version));
            }
        }
    }

    #[test]
    fn the_history_gives_back_every_past_state() {
        let mut world = World::new(2, 100, Quirks::planet());
        let mut history = History::of(world.objects());
        let mut past = Vec::new();
        for _ in 0..20 {
            history.apply(&world.edit(25));
            past.push((world.now(), Snapshot::of(world.objects())));
        }
        assert!(past.iter().all(|(time, snapshot)| history.at(*time) == *snapshot));
    }

    #[test]
    fn osmium_reads_the_printed_xml_as_the_printed_opl() {
        let mut world = World::new(3, 300, Quirks::ALL);
        let read = |format, text: String| Program::osmium("cat -f opl -F").arg(format).stdin(text).succeeds().stdout;
        assert_same_lines(&read("osm", print::osm_xml(world.objects())), &print::opl(world.objects()));
        let diff = world.edit(500);
        assert_same_lines(&read("osc", print::osm_change(&diff)), &print::opl(&diff));
    }
}

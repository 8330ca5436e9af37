//! A PBF or a store in a scene's folder: making it, reading it, repairing it and replaying it.

use std::fs;
use std::path::Path;

use osmtide_model::{Progress, Sequence};
use osmtide_replication::ledger::{AppliedDiff, Entry, Event, Repair};
use osmtide_replication::{ClaimedPosition, RepairOptions, ReplayOptions, Replayed, Settings};
use osmtide_store::{Against, AnyReplica, Disagreement, ImportOptions, import, open_to_repair};
use osmtide_testkit::{Called, Scene, assert_same_lines, call, osmium_opl};

use crate::opl_of;
use crate::scenes::STORE;
use crate::updating::quick_requests;

pub const PBF: &str = "replica.osm.pbf";
pub const KINDS: [&str; 2] = [PBF, STORE];
/// Where a replay writes.
pub const REPLAYED: &str = "again.osm.pbf";

/// Makes the replica `name` afresh from the scene's base, which stays as it is.
pub fn start(scene: &Scene, name: &str) {
    if replica(scene, name).is_store() {
        import(&scene.path(Scene::REPLICA), &scene.path(name), &overwriting()).unwrap();
    } else {
        let _ = fs::remove_file(scene.path(&format!("{name}.ledger")));
        scene.write(name, scene.read(Scene::REPLICA));
    }
}

pub fn overwriting() -> ImportOptions {
    ImportOptions { overwrite: true, ..ImportOptions::default() }
}

pub fn replica(scene: &Scene, name: &str) -> AnyReplica {
    AnyReplica::at(&scene.path(name))
}

/// The replica's objects, as osmium prints them.
pub fn objects(scene: &Scene, name: &str) -> String {
    match replica(scene, name).store().unwrap() {
        Some(store) => opl_of(&store.latest().unwrap()),
        None => osmium_opl(scene.path(name)),
    }
}

/// Checks that the replica has the objects of a sequence.
#[track_caller]
pub fn assert_objects_at(scene: &Scene, name: &str, sequence: u32) {
    assert_same_lines(&objects(scene, name), &scene.snapshot(sequence).opl());
}

/// The replica's position, after checking it and its ledger in full.
#[track_caller]
pub fn verified(scene: &Scene, name: &str) -> ClaimedPosition {
    replica(scene, name).verify(&Progress::default()).unwrap().claim
}

/// Where the replica and a snapshot disagree, after checking it in full.
pub fn disagreements(scene: &Scene, name: &str, snapshot: &Path) -> Called<Vec<Disagreement>> {
    verified(scene, name);
    call(|| {
        let mut all = Vec::new();
        Against::open(snapshot, &Progress::default())?.compare(&scene.path(name), |found| {
            all.push(found);
            Ok(())
        })?;
        Ok(all)
    })
}

pub fn ledger(scene: &Scene, name: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    let keep = |entry| {
        entries.push(entry);
        Ok(())
    };
    replica(scene, name).read_ledger(keep).unwrap();
    entries
}

pub fn events(scene: &Scene, name: &str) -> impl Iterator<Item = Event> {
    ledger(scene, name).into_iter().map(|entry| entry.event)
}

pub fn ledgered_diffs(scene: &Scene, name: &str) -> Vec<AppliedDiff> {
    events(scene, name).filter_map(|event| if let Event::Diff(diff) = event { Some(diff) } else { None }).collect()
}

pub fn ledgered_settings(scene: &Scene, name: &str) -> Vec<Settings> {
    events(scene, name).filter_map(|event| if let Event::Settings(new) = event { Some(new) } else { None }).collect()
}

/// Repairs the replica from a snapshot, whose path starts at the scene's folder.
pub fn repair(scene: &Scene, name: &str, snapshot: impl AsRef<Path>) -> Called<Repair> {
    repair_with(scene, name, snapshot, &RepairOptions::default())
}

pub fn repair_with(scene: &Scene, name: &str, snapshot: impl AsRef<Path>, options: &RepairOptions) -> Called<Repair> {
    let snapshot = scene.path("").join(snapshot);
    call(|| {
        let mut replica = open_to_repair(&scene.path(name), None, &snapshot, options)?;
        osmtide_replication::repair(&mut *replica, &snapshot, options)
    })
}

/// Rebuilds a sequence as [`REPLAYED`], from a base and the ledger of the replica `name`.
pub fn replay(scene: &Scene, base: &str, name: &str, until: u32) -> Called<Replayed> {
    replay_with(scene, base, name, &replay_options(scene, until))
}

pub fn replay_with(scene: &Scene, base: &str, name: &str, options: &ReplayOptions) -> Called<Replayed> {
    call(|| osmtide_replication::replay(&scene.path(base), &ledger(scene, name), options))
}

pub fn replay_options(scene: &Scene, until: u32) -> ReplayOptions {
    ReplayOptions {
        until: Sequence(until),
        output: scene.path(REPLAYED),
        overwrite: true,
        servers: Vec::new(),
        stream: quick_requests(),
        progress: Progress::default(),
    }
}

//! A scene's base as a store.

use osmtide_model::Progress;
use osmtide_store::{ImportOptions, ReplicaOptions, Store, StoreReplica, View, import};
use osmtide_testkit::{Scene, assert_same_lines};

use crate::{opl_of, update};

pub const STORE: &str = "town.tide";

/// The scene, with its base imported as [`STORE`].
pub fn imported(scene: Scene) -> Scene {
    import(&scene.path(Scene::REPLICA), &scene.path(STORE), &ImportOptions::default()).unwrap();
    scene
}

pub fn open(scene: &Scene) -> Store {
    Store::open(scene.path(STORE)).unwrap()
}

/// Brings the store to the head, and sets its retention if one is given.
pub fn catch_up(scene: &Scene, retention: Option<&str>) {
    let retention = retention.map(|text| text.parse().unwrap());
    let options = ReplicaOptions { retention, ..ReplicaOptions::default() };
    update(&mut StoreReplica::open(scene.path(STORE), options).unwrap(), scene.stream.folder(), None, scene.head());
}

/// Checks that the view has the position and the objects of a sequence.
#[track_caller]
pub fn assert_view_at(scene: &Scene, view: &View, sequence: u32) {
    assert_eq!(view.info().sequence.map(|sequence| sequence.0), Some(sequence));
    assert_eq!(view.info().timestamp, Some(scene.time(sequence)));
    assert_same_lines(&opl_of(view), &scene.snapshot(sequence).opl());
}

/// Checks that the store is sound, and at a sequence.
#[track_caller]
pub fn assert_at(scene: &Scene, sequence: u32) {
    open(scene).verify(&Progress::default()).unwrap();
    assert_view_at(scene, &open(scene).latest().unwrap(), sequence);
}

/// Changes the store's tables behind its back.
pub fn run_sql(scene: &Scene, sql: &str) {
    rusqlite::Connection::open(scene.path(STORE)).unwrap().execute_batch(sql).unwrap();
}

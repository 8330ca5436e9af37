//! The store's commands. Its library is tested in its own crate.

mod against;
mod commands;
mod concurrency;
mod import;
mod readers;

use osmtide::{Object, ObjectRef, Store, View};
use osmtide_testkit::{Program, Scene, assert_same_lines, print};

const STORE: &str = "town.tide";

/// The scene, with its base imported as [`STORE`].
fn imported(scene: Scene) -> Scene {
    scene.osmtide("import town.osm.pbf town.tide").succeeds();
    scene
}

fn update(scene: &Scene, options: &str) -> Program {
    scene.osmtide("update town.tide --retry-wait 1ms").args(options)
}

fn open(scene: &Scene) -> Store {
    Store::open(scene.path(STORE)).unwrap()
}

fn objects_of(view: &View) -> osmtide::Result<Vec<Object>> {
    let mut objects = Vec::new();
    for list in view.scan() {
        objects.extend(list?.iter().map(ObjectRef::to_object));
    }
    Ok(objects)
}

fn opl_of(view: &View) -> String {
    print::opl(&objects_of(view).unwrap())
}

/// Checks that the view has the position and the objects of a sequence.
#[track_caller]
fn assert_view_at(scene: &Scene, view: &View, sequence: u32) {
    assert_eq!(view.info().sequence.map(|sequence| sequence.0), Some(sequence));
    assert_eq!(view.info().timestamp, Some(scene.time(sequence)));
    assert_same_lines(&opl_of(view), &scene.snapshot(sequence).opl());
}

/// Checks that the store is sound, and at a sequence.
#[track_caller]
fn assert_at(scene: &Scene, sequence: u32) {
    scene.osmtide("verify town.tide").succeeds();
    assert_view_at(scene, &open(scene).latest().unwrap(), sequence);
}

//! What is not a store of a known format is refused.

use osmtide_testkit::Scene;

use crate::{STORE, imported, run_sql};

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let scene = imported(Scene::new(1));
    run_sql(&scene, "PRAGMA user_version = 3");
    let before = scene.read(STORE);
    for command in ["update", "status", "ledger", "verify"] {
        scene.osmtide(command).arg(STORE).exits(2).says("format 3").says("upgrade");
    }
    assert!(scene.read(STORE) == before);
}

#[test]
fn what_is_not_a_store_is_refused() {
    let scene = Scene::new(0);
    scene.osmtide("update town.tide").exits(2).says("no such file");
    assert_eq!(scene.files(), ["stream", "town.osm.pbf"]);
    run_sql(&scene, "CREATE TABLE notes (text)");
    for bytes in [scene.read(STORE), scene.read(Scene::REPLICA), b"some text".to_vec(), Vec::new()] {
        scene.write(STORE, &bytes);
        scene.osmtide("update town.tide").exits(2).says("not a store");
        assert!(scene.read(STORE) == bytes);
    }
}

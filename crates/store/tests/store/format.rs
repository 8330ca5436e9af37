//! What is not a store of a known format is refused.

use osmtide_model::{ErrorKind, Progress};
use osmtide_testkit::{Scene, call};

use crate::replicas::replica;
use crate::scenes::{STORE, imported, run_sql};
use crate::updating::updating;

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let scene = imported(Scene::new(1));
    run_sql(&scene, "PRAGMA user_version = 3");
    let before = scene.read(STORE);
    let store = replica(&scene, STORE);
    for failure in [
        updating(&scene, STORE).run().fails(ErrorKind::Input),
        call(|| store.claim()).fails(ErrorKind::Input),
        call(|| store.read_ledger(|_| Ok(()))).fails(ErrorKind::Input),
        call(|| store.verify(&Progress::default())).fails(ErrorKind::Input),
    ] {
        failure.says("format 3").says("upgrade");
    }
    assert!(scene.read(STORE) == before);
}

#[test]
fn what_is_not_a_store_is_refused() {
    let scene = Scene::new(0);
    updating(&scene, STORE).run().fails(ErrorKind::Io).says("no such file");
    assert_eq!(scene.files(), ["stream", "town.osm.pbf"]);
    run_sql(&scene, "CREATE TABLE notes (text)");
    for bytes in [scene.read(STORE), scene.read(Scene::REPLICA), b"some text".to_vec(), Vec::new()] {
        scene.write(STORE, &bytes);
        updating(&scene, STORE).run().fails(ErrorKind::Input).says("not a store");
        assert!(scene.read(STORE) == bytes);
    }
}

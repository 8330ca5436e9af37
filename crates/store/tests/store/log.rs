//! The write-ahead log.

use std::fs;

use osmtide_store::{ReplicaOptions, Store, StoreReplica};
use osmtide_testkit::{Program, Scene};

use crate::scenes::{STORE, assert_at, assert_view_at, imported, open, run_sql};
use crate::updating::updating;
use crate::{objects_of, update};

#[test]
fn a_backup_by_vacuum_is_updated_with_a_log_again() {
    let scene = imported(Scene::new(2));
    run_sql(&scene, &format!("VACUUM INTO '{}'", scene.path("backup").display()));
    fs::rename(scene.path("backup"), scene.path(STORE)).unwrap();
    let mut replica = StoreReplica::open(scene.path(STORE), ReplicaOptions::default()).unwrap();
    update(&mut replica, scene.stream.folder(), None, 102);
    assert!(scene.path("town.tide-wal").exists());
    assert_at(&scene, 102);
}

#[test]
fn the_log_stays_short_under_a_writer_with_views_open_beside_it() {
    let mut scene = imported(Scene::new(0));
    (0..400).for_each(|_| drop(scene.publish(3)));
    let mut replica = StoreReplica::open(scene.path(STORE), ReplicaOptions::default()).unwrap();
    let store = Store::open(scene.path(STORE)).unwrap();
    let mut longest = 0;
    let first = store.latest().unwrap();
    let mut half_read = first.scan();
    half_read.next();
    for sequence in 101..=500 {
        update(&mut replica, scene.stream.folder(), None, sequence);
        objects_of(&store.latest().unwrap()).unwrap();
        longest = longest.max(fs::metadata(scene.path("town.tide-wal")).unwrap().len());
    }
    assert!(longest < 10 << 20, "{longest}");
    assert_view_at(&scene, &first, 100);
}

#[test]
fn the_log_of_an_earlier_store_does_not_reach_a_new_one() {
    let scene = imported(Scene::new(3));
    let mut replica = StoreReplica::open(scene.path(STORE), ReplicaOptions::default()).unwrap();
    update(&mut replica, scene.stream.folder(), None, 103);
    Program::new("cp").arg(scene.path("town.tide-wal")).arg(scene.path("log")).succeeds();
    drop(replica);
    fs::remove_file(scene.path(STORE)).unwrap();
    fs::rename(scene.path("log"), scene.path("town.tide-wal")).unwrap();
    assert_at(&imported(scene), 100);
}

#[test]
fn a_checkpoint_that_a_long_reader_blocks_is_reported_once() {
    let scene = imported(Scene::new(5));
    let backup = rusqlite::Connection::open(scene.path(STORE)).unwrap();
    backup.execute_batch("BEGIN; SELECT count(*) FROM ledger").unwrap();
    let called = updating(&scene, STORE).commit_each_diff().run();
    assert_eq!(called.warnings.matches("checkpoint is blocked").count(), 1, "{}", called.warnings);
    called.succeeds();
    assert!(open(&scene).log_bytes() > 0);
    backup.execute_batch("COMMIT").unwrap();
    updating(&scene, STORE).run().succeeds();
    assert_eq!(open(&scene).log_bytes(), 0);
    assert_at(&scene, 105);
}

//! `update`, `status` and `ledger` on a store.

use std::fs;

use osmtide::{Action, Revision};
use osmtide_store::{ReplicaOptions, StoreReplica};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Quirks, Scene, World};

use crate::{STORE, assert_at, assert_view_at, imported, open, update};

#[test]
fn each_diff_of_a_batch_is_a_revision_and_an_entry() {
    let scene = imported(Scene::of(World::new(2, 600, Quirks::ALL), 5));
    assert_eq!(scene.osmtide("status town.tide --json").succeeds().json()["behind"], 5);
    assert_eq!(update(&scene, "--json").succeeds().json()["diffs"], 5);
    assert_at(&scene, 105);
    (0..=5).for_each(|at| assert_view_at(&scene, &open(&scene).view(Revision(at.into())).unwrap(), 100 + at));
    let status = scene.osmtide("status town.tide --json").succeeds().json();
    assert_eq!((&status["sequence"], &status["behind"]), (&105.into(), &0.into()));

    let entries = scene.osmtide("ledger town.tide --json").succeeds().json_lines();
    assert_eq!((&entries[0]["kind"], &entries[0]["file"]), (&"base".into(), &"town.osm.pbf".into()));
    let sequences: Vec<_> = entries[1..].iter().map(|entry| entry["sequence"].as_u64().unwrap()).collect();
    assert_eq!(sequences, [101, 102, 103, 104, 105]);
    assert_eq!(scene.files(), ["stream", "town.osm.pbf", "town.tide", "town.tide.lock"]);
}

#[test]
fn a_dry_run_and_a_run_with_nothing_to_apply_change_no_byte() {
    let scene = imported(Scene::new(2));
    let before = scene.read(STORE);
    update(&scene, "--dry-run --retain 1s").succeeds();
    update(&scene, "--until 100").succeeds();
    assert!(scene.read(STORE) == before);
}

#[test]
fn a_bad_diff_stops_the_store_after_the_good_ones() {
    let scene = imported(Scene::new(4));
    scene.stream.write(&diff_path(103), "<html>");
    update(&scene, "--retries 0").exits(3).says("103");
    assert_at(&scene, 102);
    assert!(scene.path("town.tide.quarantine").is_dir());
}

#[test]
fn strict_commits_what_came_before_a_jump_and_nothing_of_it() {
    let mut scene = imported(Scene::new(2));
    let mut node = scene.snapshot(102).objects().next().unwrap().clone();
    node.meta.version += 2;
    scene.publish_records(&[node]);
    update(&scene, "--strict --retain forever").exits(4).says("version jump");
    assert_at(&scene, 102);
    assert_eq!(open(&scene).retention().unwrap().to_string(), "forever");
    update(&scene, "").succeeds();
    assert_at(&scene, 103);
}

#[test]
fn a_delete_keeps_its_record_and_counts_what_it_leaves_dangling() {
    let mut scene = imported(Scene::new(0));
    let view = open(&scene).latest().unwrap();
    let is_used = |object: &&osmtide::Object| !view.parents(object.object_id()).unwrap().is_empty();
    let mut record = scene.snapshot(100).objects().find(is_used).unwrap().clone();
    record.meta.visible = false;
    record.meta.version = 2;
    record.user = "remover".to_owned();
    scene.world.edit(0);
    scene.publish_records(std::slice::from_ref(&record));
    update(&scene, "").succeeds();

    let entry = scene.osmtide("ledger town.tide --json").succeeds().json_lines().pop().unwrap();
    assert_eq!(entry["dangling_references"], view.parents(record.object_id()).unwrap().len());
    let changes = open(&scene).changes(Revision(0), Revision(1)).unwrap();
    assert_eq!((changes[0].action, changes[0].delete_record.as_ref()), (Action::Delete, Some(&record)));
    assert!(changes.len() > 1 && changes[1..].iter().all(|change| change.action == Action::Indirect));
}

#[test]
fn a_second_writer_exits_3_and_readers_go_on() {
    let scene = imported(Scene::new(1));
    let _writer = StoreReplica::open(scene.path(STORE), ReplicaOptions::default()).unwrap();
    update(&scene, "").exits(3).says("town.tide.lock");
    scene.osmtide("import -O town.osm.pbf town.tide").exits(3);
    assert_at(&scene, 100);
}

#[test]
fn options_of_the_other_kind_of_replica_are_refused() {
    let scene = imported(Scene::new(1));
    update(&scene, "-o out.osm.pbf").exits(2).says("in place");
    update(&scene, "--rebase").exits(2).says("--rebase");
    update(&scene, "--retain soon").exits(2).says("soon");
    scene.update("--retain 1d").exits(2).says("--retain");
    assert_at(&scene, 100);
}

#[test]
fn a_store_is_known_under_any_name() {
    let scene = imported(Scene::new(2));
    for (name, until) in [("TOWN.TIDE", 101), ("file:town?#", 102)] {
        fs::rename(scene.path(STORE), scene.path(name)).unwrap();
        scene.osmtide(&format!("update --until {until}")).arg(name).succeeds();
        fs::rename(scene.path(name), scene.path(STORE)).unwrap();
        assert_at(&scene, until);
    }
}

//! `update`, `status` and `ledger` on a store.

use std::fs;

use osmtide_store::{ReplicaOptions, StoreReplica};
use osmtide_testkit::Scene;
use osmtide_testkit::stream::{diff_path, state_path};

use crate::{STORE, assert_at, imported, open, update};

/// Changes the store's tables behind its back.
fn run_sql(scene: &Scene, sql: &str) {
    rusqlite::Connection::open(scene.path(STORE)).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn each_command_reports_as_json() {
    let scene = imported(Scene::new(2));
    let status = || scene.osmtide("status town.tide --json").succeeds().json();
    assert_eq!(status()["behind"], 2);
    assert_eq!(update(&scene, "--json").succeeds().json()["diffs"], 2);
    let current = status();
    assert_eq!(current["sequence"], 102);
    assert_eq!(current["behind"], 0);

    let entries = scene.osmtide("ledger town.tide --json").succeeds().json_lines();
    assert_eq!(entries[0]["kind"], "base");
    assert_eq!(entries[0]["file"], "town.osm.pbf");
    assert_eq!(entries[2]["sequence"], 102);
    assert!(entries[2]["dangling_references"].is_u64());
    assert_eq!(scene.files(), ["stream", "town.osm.pbf", "town.tide", "town.tide.lock"]);
}

#[test]
fn a_dry_run_changes_no_byte_a_bad_diff_exits_3_and_a_jump_4() {
    let mut scene = imported(Scene::new(2));
    let before = scene.read(STORE);
    update(&scene, "--dry-run --retain 1s").succeeds();
    assert!(scene.read(STORE) == before);

    let mut node = scene.snapshot(102).objects().next().unwrap().clone();
    node.meta.version += 2;
    scene.publish_records(&[node]);
    update(&scene, "--strict --retain forever").exits(4).says("version jump");
    assert_eq!(open(&scene).retention().unwrap().to_string(), "forever");

    scene.stream.write(&diff_path(103), "<html>");
    update(&scene, "--retries 0").exits(3).says("103");
    assert!(scene.path("town.tide.quarantine").is_dir());
}

#[test]
fn a_new_stream_is_taken_from_a_sequence_and_a_time_that_names_no_revision_exits_2() {
    let scene = imported(Scene::new(3));
    scene.stream.write(&state_path(102), "<html>");
    update(&scene, "--server stream --from 100").succeeds().says("sequence 102 has no time");
    scene.osmtide("extract town.tide -f opl --at").arg(scene.time(102).to_string()).exits(2).says("rev:2");
}

#[test]
fn damage_exits_4_and_a_newer_format_2() {
    let scene = imported(Scene::new(2));
    update(&scene, "").succeeds();
    run_sql(&scene, "UPDATE ledger SET line = replace(line, '\"outdated\":0', '\"outdated\":1') WHERE entry = 2");
    for command in ["update", "ledger", "verify"] {
        scene.osmtide(command).arg(STORE).exits(4).says("entry 2");
    }
    run_sql(&scene, "PRAGMA user_version = 3");
    for command in ["update", "status", "ledger", "verify"] {
        scene.osmtide(command).arg(STORE).exits(2).says("format 3").says("upgrade");
    }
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

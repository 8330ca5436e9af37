//! The flags of `update`, and what it reports.

use std::time::SystemTime;

use osmtide_model::Timestamp;
use osmtide_testkit::{Scene, print};

use crate::{REPLICA, assert_refused, ledger_entries};

/// Diff 102 takes a node three versions on.
fn scene_with_a_jump() -> Scene {
    let mut scene = Scene::new(1);
    let mut node = scene.snapshot(101).objects().next().unwrap().clone();
    node.meta.version += 3;
    scene.publish_records(&[node]);
    scene.publish(0);
    scene
}

#[test]
fn the_json_report_has_the_position_the_counts_and_the_lag() {
    let mut scene = Scene::new(0);
    let changes: usize = (0..4).map(|_| scene.publish(20).len()).sum();
    scene.publish(20);
    let lag = || Timestamp::from(SystemTime::now()).since(scene.time(104)).as_secs();
    let lag_before = lag();
    let report = scene.update("--json --until 104").succeeds().json();
    assert_eq!(report["sequence"], 104);
    assert_eq!(report["timestamp"], scene.time(104).to_string());
    assert_eq!(report["server"], scene.server.url());
    assert_eq!(report["head_sequence"], 105);
    assert_eq!(report["diffs"], 4);
    assert_eq!(report["changes"], changes);
    assert_eq!(report["version_jumps"], 0);
    assert!((lag_before..=lag()).contains(&report["lag_seconds"].as_u64().unwrap()));
}

#[test]
fn the_closing_line_has_the_sequences_the_counts_and_the_lag() {
    let outcome = scene_with_a_jump().update("").succeeds();
    let line = outcome.stdout.lines().last().unwrap_or_default();
    assert!(["101", "103", "changes", "1 version jump", "lag"].iter().all(|part| line.contains(part)), "{outcome:?}");
}

#[test]
fn until_takes_a_time_and_exits_2_behind_the_replica_and_3_beyond_the_head() {
    let scene = Scene::new(3);
    scene.update("--until").arg(scene.time(102).to_string()).succeeds();
    scene.assert_at(102);
    assert_refused(&scene, "--until 101", 2).says("--until");
    scene.update("--until 104").exits(3).says(104);
}

#[test]
fn size_exits_1_while_diffs_remain() {
    let scene = Scene::new(2);
    scene.update("-s 0.000001").exits(1);
    scene.update("--size 0").succeeds();
    scene.assert_at(102);
}

#[test]
fn size_counts_unpacked_megabytes() {
    let mut scene = Scene::new(0);
    let sizes: Vec<usize> = (0..10).map(|_| print::osm_change(&scene.publish(100)).len()).collect();
    let three_and_a_half = sizes[..3].iter().sum::<usize>() + sizes[3] / 2;
    scene.update(&format!("--size {}", three_and_a_half as f64 / 1e6)).exits(1);
    assert!((103..=104).contains(&scene.sequence()));
    scene.update("--size 100").succeeds();
    scene.assert_at(110);
}

#[test]
fn batch_memory_counts_megabytes() {
    for (megabytes, commits) in [("0", 3), ("0.5", 1)] {
        let scene = Scene::new(3);
        scene.update("--batch-memory").arg(megabytes).succeeds();
        assert_eq!(ledger_entries(&scene, "commit").len(), commits);
    }
}

#[test]
fn a_version_jump_exits_4_with_strict_and_is_reported_without() {
    let scene = scene_with_a_jump();
    scene.update("--strict").exits(4).says(102);
    assert_eq!(scene.update("--json").succeeds().json()["version_jumps"], 1);
}

#[test]
fn a_dry_run_checks_the_position_and_changes_nothing() {
    let scene = Scene::new(3);
    let outcome = assert_refused(&scene, "--dry-run", 0);
    assert!(outcome.stdout.contains("103"), "{outcome:?}");
    assert!(scene.files().iter().all(|name| ["stream", REPLICA].contains(&name.trim_end_matches(".lock"))));
    scene.stream.write_state(100, scene.time(101));
    assert_refused(&scene, "--dry-run", 4);
}

#[test]
fn an_output_replaces_a_file_only_with_overwrite() {
    let scene = Scene::new(2);
    assert_refused(&scene, "-o new.osm.pbf --until 101", 0);
    assert_refused(&scene, "-o new.osm.pbf", 2).says("--overwrite");
    assert_refused(&scene, "-o new.osm.pbf -O", 0);
    scene.assert_file_at("new.osm.pbf", 102);
}

#[test]
fn a_changed_file_exits_4_until_rebase_is_given() {
    let scene = Scene::new(2);
    scene.update("--until 101").succeeds();
    scene.write_replica(101);
    assert_refused(&scene, "", 4).says("--rebase");
    scene.osmtide("verify").arg(REPLICA).exits(4).says("ledger");
    scene.update("--rebase").succeeds();
    scene.assert_at(102);
}

#[test]
fn a_missing_replica_exits_2_and_leaves_nothing_behind() {
    let scene = Scene::new(0);
    scene.osmtide("update absent.osm.pbf").exits(2).says("absent.osm.pbf");
    assert_eq!(scene.files(), ["stream", REPLICA]);
}

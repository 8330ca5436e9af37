//! The `osmtide` binary, tested from outside. The topics are modules of one test binary, so that it links once.

mod cat;
mod crashes;
mod faults;
mod fileinfo;
mod ledger;
mod manual;
mod messages;
mod other_writers;
mod pbf_variants;
mod position;
mod real_files;
mod sequence;
mod status;
mod transport;
mod update;

use osmtide_testkit::Scene;
use serde_json::Value;

const REPLICA: &str = Scene::REPLICA;
const LEDGER: &str = "town.osm.pbf.ledger";

/// The replica's ledger entries of one kind.
fn ledger_entries(scene: &Scene, kind: &str) -> Vec<Value> {
    let entries = scene.osmtide("ledger --json").arg(REPLICA).succeeds().json_lines();
    entries.into_iter().filter(|entry| entry["kind"] == kind).collect()
}

/// Checks that the ledger is sound, and lists exactly these diffs.
#[track_caller]
fn assert_ledger_lists(scene: &Scene, sequences: impl IntoIterator<Item = u32>) {
    scene.osmtide("verify").arg(REPLICA).succeeds();
    let listed: Vec<Value> = ledger_entries(scene, "diff").iter().map(|entry| entry["sequence"].clone()).collect();
    assert_eq!(listed, sequences.into_iter().map(Value::from).collect::<Vec<_>>());
}

/// Checks that `update` with these options exits with this code, and leaves the replica's bytes alone.
#[track_caller]
fn assert_refused(scene: &Scene, options: &str, code: i32) -> osmtide_testkit::Outcome {
    let before = scene.read(REPLICA);
    let outcome = scene.update(options).exits(code);
    assert!(scene.read(REPLICA) == before, "the replica has changed");
    assert_no_temporary_files(scene);
    outcome
}

#[track_caller]
fn assert_no_temporary_files(scene: &Scene) {
    assert!(!scene.files().iter().any(|name| name.ends_with(".tmp")), "{:?}", scene.files());
}

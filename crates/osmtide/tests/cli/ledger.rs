//! What `ledger` and `verify` say of a PBF's ledger.

use osmtide_testkit::Scene;
use serde_json::Value;

use crate::{LEDGER, REPLICA};

/// A replica after two runs, and its ledger's lines.
fn updated() -> (Scene, Vec<String>) {
    let scene = Scene::new(4);
    scene.update("--until 102").succeeds();
    scene.update("").succeeds();
    scene.osmtide("verify").arg(REPLICA).succeeds();
    let lines = String::from_utf8(scene.read(LEDGER)).unwrap().split_inclusive('\n').map(String::from).collect();
    (scene, lines)
}

#[test]
fn the_json_has_each_entry_as_it_is_recorded() {
    let (scene, lines) = updated();
    let recorded = Vec::from_iter(lines.iter().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!(scene.osmtide("ledger --json").arg(REPLICA).succeeds().json_lines(), recorded);
}

#[test]
fn a_file_without_a_ledger_is_said_to_have_none() {
    let scene = Scene::new(0);
    assert!(scene.osmtide("verify").arg(REPLICA).succeeds().stdout.contains("no ledger"));
    assert_eq!(scene.osmtide("ledger").arg(REPLICA).succeeds().says("no ledger").stdout, "");
}

#[test]
fn ledger_does_not_pass_over_diffs_whose_commit_was_removed() {
    let (scene, lines) = updated();
    scene.write(LEDGER, lines[..lines.len() - 1].concat());
    scene.osmtide("ledger").arg(REPLICA).exits(4).says("disagree");
}

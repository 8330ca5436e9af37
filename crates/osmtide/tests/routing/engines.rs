//! The real OSRM and Valhalla as judges, in the short form. `engines/README.md` gives the long one.

use std::path::PathBuf;

use osmtide_routing::{Classifier, Detail, Partitions, Profile};
use osmtide_store::{Step, Store};
use osmtide_testkit::{Program, repository, shared_data};
use serde_json::{Value, json};

fn trial(script: &str, words: &str, files: &[PathBuf], rest: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let python = Program::new(repository().join("target/engines/bin/python")).arg("-B");
    let program = python.arg(repository().join("crates/osmtide/tests/routing/engines").join(script)).args(words);
    let program = files.iter().fold(program, Program::arg).args(rest);
    program.env("OSMTIDE", env!("CARGO_BIN_EXE_osmtide")).within(&folder).succeeds().json()
}

fn snapshot(name: &str) -> PathBuf {
    shared_data(&format!("snapshots/{name}.osm.pbf"))
}

#[test]
#[ignore = "needs ../shared/data"]
fn shortest_car_routes_are_legal_and_as_long_as_osrms() {
    for (name, pairs) in [("monaco-2026-03-10", 300), ("liechtenstein-2022-07-25", 100)] {
        let report = trial("shortest.py", "", &[snapshot(name)], &format!("{pairs} 2"));
        assert_eq!([&report["pairs"], &report["illegal"]], [&json!(pairs), &json!([])]);
        assert!(report["equal"].as_u64().unwrap() * 100 >= 97 * pairs, "{report}");
        assert!(report["causes"]["unexplained"].is_null(), "{report}");
    }
}

fn assert_sound_on_made_up_edits(engine: &str) {
    let report = trial("made_up.py", engine, &[], "");
    assert_eq!([&report["unsound"], &report["differ_in_its_file"]], [&json!([]); 2]);
    assert!(report["irrelevant"].as_u64() > Some(1000) && report["changes_seen"].as_u64() >= Some(2), "{report}");
}

#[test]
fn no_made_up_edit_that_is_called_irrelevant_changes_a_route_of_osrm() {
    ["car", "bicycle", "foot_area"].into_iter().for_each(assert_sound_on_made_up_edits);
}

#[test]
fn no_made_up_edit_that_is_called_irrelevant_changes_a_route_of_valhalla() {
    assert_sound_on_made_up_edits("valhalla");
}

#[test]
#[ignore = "needs ../shared/data"]
fn no_real_edit_that_is_called_irrelevant_changes_a_route() {
    for engine in ["car", "bicycle", "foot", "valhalla"] {
        let report = trial("snapshots.py", engine, &["monaco-2015-07-07", "monaco-2016-01-01"].map(snapshot), "50");
        let differing = ["after_irrelevant_edits", "in_its_file", "in_the_file_of_any"].map(|key| &report[key]);
        assert_eq!(differing, [0; 3], "{engine}");
        assert!(report["after_all_edits"].as_u64() > Some(0), "{engine}: {report}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_guide_has_the_rebuilds_that_each_profile_saves() {
    let folder = tempfile::tempdir().unwrap();
    let stores = ["monaco-2021-08", "liechtenstein-2019-11"].map(|name| {
        let data = shared_data(&format!("streams/{name}"));
        Program::osmtide("import --retain forever").arg(data.join("base.osm.pbf")).arg(name).within(&folder).succeeds();
        Program::osmtide("update").arg(name).arg("--server").arg(data.join("stream")).within(&folder).succeeds();
        Store::open(folder.path().join(name)).unwrap()
    });
    let rows = ["osrm-car", "osrm-bicycle", "osrm-foot", "valhalla", "any"].map(|name| {
        let profile = Profile::load(name.as_ref(), folder.path()).unwrap();
        let rules = Classifier { profile: &profile, partitions: &Partitions::default() };
        format!("| `{name}` | {} |", stores.each_ref().map(|store| savings(store, rules)).join(" | "))
    });
    let guide = include_str!("../../../../docs/reference/engines.md");
    assert!(rows.iter().all(|row| guide.contains(row)), "the guide should have:\n{}", rows.join("\n"));
}

/// The diffs with changes that need no rebuild, and the relevant changes.
fn savings(store: &Store, rules: Classifier<'_>) -> String {
    let last = store.current().unwrap().revision.0;
    let views = Vec::from_iter((0..=last).map(|revision| store.view(osmtide_store::Revision(revision)).unwrap()));
    let judge = |views: &[_]| rules.step(&Step::between(&views[0], &views[1]).unwrap(), Detail::Counts).unwrap();
    let verdicts = Vec::from_iter(views.windows(2).map(judge).filter(|verdict| verdict.total > 0));
    let saved = verdicts.iter().filter(|verdict| verdict.relevant == 0).count();
    let relevant: u64 = verdicts.iter().map(|verdict| verdict.relevant).sum();
    let total: u64 = verdicts.iter().map(|verdict| verdict.total).sum();
    format!("{saved} of {} | {relevant} of {total}", verdicts.len())
}

//! `routing build`

use std::sync::{Arc, Mutex};

use osmtide_routing::{BuildOptions, build};
use osmtide_store::Store;
use serde_json::json;

use crate::support::{CROSSING, Town, boxes, grid, manifest};

#[test]
fn the_report_has_what_was_built_and_the_totals() {
    let town = Town::new(&format!("{CROSSING}r2 v1 Ttype=restriction Mw1@from,n2@via,w2@to"));
    let first = town.build("-o g").succeeds();
    assert_eq!(first.stderr, "");
    let built = first.json();
    assert_eq!([&built["partitions"], &built["built"], &built["reused"]], [2, 2, 0]);
    assert_eq!([&built["nodes"], &built["edges"], &built["largest_component"]], [7, 11, 6]);
    assert_eq!([&built["revision"], &built["components_revision"]], [1, 1]);
    assert_eq!(built["unknown_access"], 0);
    assert_eq!(built["left_out_restrictions"], 1);
    assert_eq!(built["left_out"][0]["relation_id"], 2);
    assert!(built["from_scratch"].is_string());
    assert_eq!(town.build("-o g").succeeds().json()["from_scratch"], json!(null));
}

#[test]
fn a_later_run_keeps_the_profile_and_zoom_unless_it_is_given_others() {
    let town = Town::new(CROSSING);
    town.write("slow.toml", "extends = 'car'\nspeeds.highway.footway = 3.6");
    town.build("-o g --profile slow.toml").succeeds();
    let again = || town.osmtide("routing build s.tide -o g --json");
    assert_eq!(again().succeeds().json()["built"], 0);
    again().args("--profile foot").succeeds().says("the profile changed");
    again().args("--profile tractor").exits(2).says("car, truck, bicycle, foot");
    again().args("--zoom 19").exits(2).says("from 0 to 18");
    town.write("parts.geojson", boxes(&[("Quay", [10.0, 50.0, 10.02, 50.1])]));
    again().args("--partitions parts.geojson").succeeds();
    assert_eq!(manifest(&town.path("g"))["partitions"][0]["id"], "Quay");
}

#[test]
fn each_gate_has_its_flag() {
    let mut town = Town::new(CROSSING);
    town.build("-o g").succeeds();
    town.edit("n7 v2 x50 y0\nw2 v2 dD\nr1 v2 dD");
    let limits = [
        ("min-component", 90),
        ("max-component-drop", 1),
        ("max-odd-edges", 2),
        ("max-speed-change", 3),
        ("max-edge-drop", 4),
        ("max-restriction-drop", 5),
    ];
    let flags = String::from_iter(limits.map(|(gate, limit)| format!(" --{gate} {limit}")));
    let mut refusal = town.build("-o g --slack 0").args(&flags).exits(4).says("stays live");
    for (gate, limit) in limits {
        refusal = refusal.says(format!("{gate} is {limit}%"));
    }
    town.build("-o g --slack 0 --accept").args(&flags).succeeds().says("accepted although");
}

#[test]
fn canaries_come_from_a_file_and_may_grow_as_far_as_allowed() {
    let mut town = Town::new(&grid(3));
    town.write("canaries.txt", "n1");
    town.build("-o g --canaries canaries.txt").exits(2).says("line 1");
    town.write("canaries.txt", "n1 n2");
    town.build("-o g --canaries canaries.txt").succeeds();
    town.edit("w2 v2 Thighway=residential,maxspeed=10 Nn1,n2");
    town.build("-o g --canaries canaries.txt").exits(4).says("from 41 to 129 s");
    town.build("-o g --canaries canaries.txt --max-canary-growth 300").succeeds();
}

#[test]
fn until_goes_back_only_with_rebuild() {
    let mut town = Town::new(CROSSING);
    town.edit("w4 v2 dD");
    town.build("-o g").succeeds();
    town.build("-o g --until rev:0").exits(2).says("--rebuild");
    assert_eq!(town.build("-o g --until rev:0 --rebuild").succeeds().json()["revision"], 0);
}

#[test]
fn the_form_of_the_manifest_and_the_times_of_its_upkeep_are_those_of_the_flags() {
    let mut town = Town::new(CROSSING);
    town.build("-o g --manifest sharded").succeeds();
    assert_eq!(manifest(&town.path("g"))["format"], 2);
    for version in 2..4 {
        town.edit(&format!("n7 v{version} x10.03{version} y50.010"));
        assert_eq!(town.build("-o g").succeeds().json()["components_revision"], 1);
    }
    let files = || town.path("g/edges").read_dir().unwrap().count();
    assert_eq!(files(), 4);
    let counted = town.build("-o g --keep 0s --components-every 0s").succeeds().json();
    assert_eq!(counted["components_revision"], counted["revision"]);
    assert_eq!(files(), 2);
    town.build("-o g --manifest single").succeeds();
    assert_eq!(manifest(&town.path("g"))["format"], 1);
}

#[test]
fn a_second_build_at_once_is_turned_away() {
    let town = Town::new(CROSSING);
    let options = BuildOptions::default();
    let store = Store::open(town.path("s.tide")).unwrap();
    let folder = town.path("");
    let refusals = Arc::new(Mutex::new(0));
    let counted = Arc::clone(&refusals);
    let progress = osmtide_model::Progress::new(move |_, _, _| {
        osmtide_testkit::Program::osmtide("routing build s.tide -o g").within(&folder).exits(3).says("lock");
        *counted.lock().unwrap() += 1;
    });
    build(&store, &town.path("g"), &BuildOptions { progress, ..options }, None).unwrap();
    assert!(*refusals.lock().unwrap() > 0);
}

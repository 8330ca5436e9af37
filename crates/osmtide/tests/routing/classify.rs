//! `routing classify`

use std::fs;

use osmtide_testkit::print;
use serde_json::{Value, json};

use crate::support::{CROSSING, Town, objects};

/// The report on what a change would do to the store, at zoom 13.
fn classify(town: &Town, opl: &str, options: &str) -> Value {
    town.write("change.osc", print::osm_change(&objects(opl)));
    town.osmtide("routing classify s.tide change.osc --zoom 13 --json").args(options).succeeds().json()
}

#[test]
fn the_report_says_whose_graph_it_is_for_and_whether_a_rebuild_is_due() {
    let town = Town::new(CROSSING);
    let own = classify(&town, "w6 v2 dD", "");
    assert_eq!(own["graph"], "osmtide's own graph");
    assert_eq!(own["rebuild"], false);
    assert_eq!(own["total"], 1);
    assert_eq!(own["partitions"], json!([]));
    let engine = classify(&town, "w6 v2 dD", "--profile valhalla");
    assert_eq!(engine["graph"], "Valhalla's graph");
    assert_eq!(engine["relevant"], 1);
    assert_eq!(engine["rebuild"], true);
    town.osmtide("routing classify change.osc change.osc").exits(2).says("a change file");
}

#[test]
fn the_threshold_decides_a_rebuild_and_the_map_replaces_no_input() {
    let town = Town::new(CROSSING);
    let change = "n1 v2 x10.009 y50.010\nw2 v2 dD";
    assert_eq!(classify(&town, change, "--threshold 3")["rebuild"], false);
    town.write("map.geojson", "");
    let report = classify(&town, change, "--threshold 2 --geojson map.geojson -O");
    assert_eq!(report["rebuild"], true);
    assert_eq!(report["by_reason"]["node_moved"], 1);
    assert_eq!(report["by_type"]["way"]["total"], 1);
    let map: Value = serde_json::from_slice(&fs::read(town.path("map.geojson")).unwrap()).unwrap();
    assert_eq!(map["features"][0]["properties"]["partition"], "13/4323/2777");
    town.osmtide("routing classify s.tide change.osc --geojson map.geojson").exits(2).says("exists");
    town.osmtide("routing classify s.tide change.osc --geojson s.tide -O").exits(2).says("would replace");
}

#[test]
fn since_gives_the_net_verdict_of_what_the_store_took_in() {
    let mut town = Town::new(CROSSING);
    let before = fs::read(town.path("s.tide")).unwrap();
    let foreseen = classify(&town, "n2 v2 x10.0121 y50.010\nw7 v2 dD", "");
    assert!(fs::read(town.path("s.tide")).unwrap() == before);
    town.edit("n2 v2 x10.0121 y50.010\nw7 v2 dD");
    town.edit("n2 v3 x10.012 y50.010");
    let since = |points| town.osmtide("routing classify s.tide --zoom 13 --json").args(points).succeeds().json();
    assert_eq!(since("--since 100 --until 101"), foreseen);
    assert_eq!(since("--since 100")["relevant"], 0);
    assert_eq!(
        since("--since 101")["objects"],
        json!([{ "type": "node", "id": 2, "reasons": ["node_moved"], "keys": [] }])
    );
    town.osmtide("routing classify base.opl --since 100").exits(2).says("needs a store");
}

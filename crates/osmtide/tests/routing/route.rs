//! `routing route` and `routing export`

use std::fs;

use serde_json::{Value, json};

use crate::support::{CROSSING, Town, python};

#[test]
fn a_route_is_the_fastest_or_the_shortest_and_can_be_written_as_a_map() {
    // The way round by n2 is longer than the new lane, and faster.
    let town = Town::new(&format!("{CROSSING}w8 v1 Thighway=service,maxspeed=5 Nn1,n5"));
    town.build("-o g").succeeds();
    let route = |options: &str| town.osmtide("routing route g n1 n5 --json").args(options).succeeds().json();
    let fastest = route("--geojson r.geojson");
    assert_eq!(fastest["found"], true);
    assert_eq!(json!([fastest["length_m"], fastest["duration_s"], fastest["ways"]]), json!([365.31, 44.88, [1, 4]]));
    assert_eq!(fastest["nodes"], json!([1, 2, 5]));
    assert_eq!(fastest["access"], json!([]));
    assert_eq!(fastest["snapped_m"], json!([0.0, 0.0]));
    assert!(fastest["partitions_read"].is_u64());
    let map: Value = serde_json::from_slice(&fs::read(town.path("r.geojson")).unwrap()).unwrap();
    assert_eq!(map["features"][0]["properties"]["ways"], json!([1, 4]));
    assert_eq!(route("--shortest")["ways"], json!([8]));
}

#[test]
fn no_route_is_an_answer_and_a_bad_place_a_mistake() {
    let town = Town::new(CROSSING);
    town.build("-o g").succeeds();
    assert_eq!(town.osmtide("routing route g n5 n1 --json").exits(1).json()["found"], false);
    for (ends, cause) in
        [("-10.01,-50.01 n1", "near -10.01,-50.01"), ("n1 10.0,50.01 --radius 500", "no road of the graph is near")]
    {
        assert!(town.osmtide("routing route g").args(ends).exits(1).stdout.contains(cause), "{ends}");
    }
    town.osmtide("routing route g w1 n2").exits(2).says("neither a point");
    town.osmtide("routing route stream n1 n2").exits(2).says("no routing build");
}

#[test]
fn an_export_has_the_rows_and_weights_of_its_flags_and_replaces_no_file() {
    let town = Town::new(CROSSING);
    town.build("-o g").succeeds();
    assert_eq!(
        town.osmtide("routing export g -o g.npz --nodes --shortest --json").succeeds().json(),
        json!({ "vertices": 7, "arcs": 11 })
    );
    town.osmtide("routing export g -o g.npz").exits(2).says("exists");
    let code = "import scipy.sparse\nprint(float(scipy.sparse.load_npz('../g.npz')[0, 1]))";
    assert_eq!(python(&town.path("g"), code, ""), 142.92);
}

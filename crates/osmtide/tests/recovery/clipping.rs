//! The flags and keys that keep a replica to a region, and what is printed of it.

use osmtide_testkit::square::{self, scene};
use osmtide_testkit::{Daemon, Scene};
use serde_json::json;

use crate::{KINDS, PBF, STORE, entries, objects, start, update};

const BOX: &str = "-b 0,0,1,1";

fn ids(scene: &Scene, name: &str) -> String {
    square::ids(&objects(scene, name))
}

#[test]
fn the_summary_and_the_ledger_print_what_was_clipped() {
    let scene = scene(&["n10 v1 x1.001 y0.5", "w1 v2 Nn1,n10; w10 v1 Nn1,n88", "w10 v2 Nn1,n2"]);
    let summary = |options: &str| {
        start(&scene, PBF);
        update(&scene, PBF, &format!("{BOX} {options}")).succeeds()
    };
    let expected = json!({"outside": 1, "left_region": 0, "incomplete_ways": 1, "incomplete_way_ids": [1]});
    assert_eq!(summary("--json").json()["clipped"], expected);
    assert_eq!(summary("--json --margin 120").json()["clipped"]["incomplete_ways"], 0);
    assert!(summary("").stdout.contains("1 incomplete way (w1)"));
    assert_eq!(entries(&scene, PBF, "diff")[1]["clipped"]["incomplete_way_ids"], json!([1, 10]));
    assert!(scene.osmtide(&format!("ledger {PBF}")).succeeds().stdout.contains("2 incomplete ways (w1 w10)"));
}

#[test]
fn a_polygon_outlasts_its_file_until_no_region_forgets_it() {
    let scene = scene(&["n10 v1 x0.1 y0.8; n11 v1 x0.8 y0.1", "n12 v1 x9 y9"]);
    start(&scene, PBF);
    scene.write("half.poly", "half\n1\n0 0\n1 0\n1 1\nEND\nEND\n");
    update(&scene, PBF, "-p half.poly --until 100").succeeds();
    std::fs::remove_file(scene.path("half.poly")).unwrap();
    assert!(update(&scene, PBF, "--dry-run").succeeds().stdout.contains("a polygon within 0,0,1,1"));
    update(&scene, PBF, "--until 101 -o copy.osm.pbf").succeeds();
    update(&scene, "copy.osm.pbf", "--no-region").succeeds();
    assert_eq!(ids(&scene, "copy.osm.pbf"), "n1 n2 n3 n4 n5 n6 n11 n12 w1 w2 w3 r1");
}

#[test]
fn follow_keeps_to_the_region_and_counts_in_its_metrics() {
    let scene = scene(&["n10 v1 x9 y9; n11 v1 x1.001 y0.5; w10 v1 Nn1,n88", "n3 v2 x5 y5"]);
    let expected = "n1 n2 n5 n6 n11 w1 w3 w10 r1";
    start(&scene, PBF);
    scene.osmtide(&format!("follow {PBF} --once {BOX} --margin 120")).succeeds().says("w10");
    assert_eq!(ids(&scene, PBF), expected);

    start(&scene, STORE);
    let config = |keys: &str| {
        scene.write("osmtide.toml", format!("replica = '{STORE}'\nlisten = 0\n{keys}"));
        scene.osmtide("follow --config osmtide.toml")
    };
    config("margin = 120").exits(2).says("line 3: `margin`");
    config("polygon = 'none.poly'").exits(2).says("line 3: `polygon`");
    config("").args(BOX).exits(2);
    let daemon = Daemon::start(config("bbox = '0,0,1,1'\nmargin = 120"));
    daemon.wait_for("sequence", 102);
    let counts = ["incomplete_ways_total", "outside_region_total", "left_region_total"].map(|name| daemon.metric(name));
    assert_eq!(counts, [Some(1.0), Some(1.0), Some(3.0)]);
    daemon.stop();
    assert_eq!(ids(&scene, STORE), expected);
}

#[test]
fn diffs_mostly_outside_the_header_box_warn_unless_there_is_a_region() {
    let nodes =
        |first: u32, x: u32| (first..first + 12).map(|id| format!("n{id} v1 x{x} y1")).collect::<Vec<_>>().join("; ");
    let scene = scene(&[&nodes(100, 1), &nodes(200, 50), &nodes(300, 50)]);
    start(&scene, PBF);
    scene.osmtide(&format!("follow {PBF} --once")).succeeds().says("24 of the 36 nodes");
    for name in KINDS {
        start(&scene, name);
        assert!(!update(&scene, name, "--until 101").succeeds().stderr.contains("bounding box"));
        update(&scene, name, "--until 102").succeeds().says("12 of the 12 nodes").says("-b or -p");
        assert!(!update(&scene, name, BOX).succeeds().stderr.contains("bounding box"));
    }
}

#[test]
fn a_margin_needs_a_region_and_a_length() {
    let scene = Scene::new(0);
    scene.update("--margin 100").exits(2).says("needs a region");
    scene.update("-b 0,0,1,1 --margin=-1").exits(2).says("metres");
}

#[test]
fn a_region_that_misses_the_bounds_of_the_replica_is_refused() {
    let scene = Scene::new(1);
    scene.osmtide("import town.osm.pbf whole.tide").succeeds();
    scene.osmtide("extract whole.tide -b 7,47,7.05,47.05 -o part.osm.pbf").succeeds();
    update(&scene, "part.osm.pbf", "--server stream -b 47,7,47.05,7.05").exits(2).says("longitudes come first");
}

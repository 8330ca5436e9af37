//! What is relevant, and what is not.

use serde_json::{Value, json};

use crate::support::{CROSSING, EAST, Town, WEST, verdicts};

#[test]
fn each_kind_of_routing_edit_is_found_with_its_reason() {
    let town = Town::new(CROSSING);
    for (change, expected) in [
        ("n2 v2 x10.0121 y50.010", "n2 node_moved"),
        ("n6 v2 dD", "n6 node_moved"),
        ("n6 v2 x10.022 y50.010 Tbarrier=bollard", "n6 barrier_or_signal"),
        ("n2 v2 x10.012 y50.010 Thighway=traffic_signals", "n2 barrier_or_signal"),
        ("w1 v2 Thighway=primary Nn1,n2", "w1 tags_changed"),
        ("w2 v2 Thighway=primary,maxspeed:backward=30 Nn2,n3", "w2 tags_changed"),
        ("w2 v2 Thighway=primary,motor_vehicle:conditional=no%20%%40%%20%Su Nn2,n3", "w2 tags_changed"),
        ("w2 v2 Thighway=primary,toll:hgv=yes Nn2,n3", "w2 tags_changed"),
        ("w5 v2 Thighway=residential Nn3,n7", "w5 nodes_changed"),
        ("w5 v2 dD", "w5 left_network"),
        ("w5 v2 T Nn3,n6,n7", "w5 left_network"),
        ("w5 v2 Thighway=residential,access=private Nn3,n6,n7", "w5 left_network"),
        ("w6 v2 Thighway=service Nn4,n9", "w6 entered_network"),
        ("n11 v1 x10.0 y50.0\nw8 v1 Troute=ferry Nn1,n11", "w8 entered_network"),
        ("r1 v2 dD", "r1 restriction_deleted"),
        (
            "r1 v2 Ttype=restriction,restriction=no_left_turn,except=motorcar Mw1@from,n2@via,w3@to",
            "r1 restriction_deleted",
        ),
        ("r1 v2 Ttype=restriction,restriction=no_left_turn Mw2@from,n2@via,w3@to", "r1 restriction_changed"),
        ("r2 v1 Ttype=restriction,restriction=only_straight_on Mw3@from,n2@via,w4@to", "r2 restriction_created"),
    ] {
        let report = town.classify(change, "");
        assert_eq!(verdicts(&report), [expected], "{change}");
        assert_eq!((&report["relevant"], &report["rebuild"]), (&json!(1), &json!(true)));
        assert_ne!(report["partitions"], json!([]), "{change}");
    }
}

#[test]
fn edits_that_cannot_change_a_route_are_not_relevant() {
    let report = Town::new(CROSSING).classify(
        "n1 v2 x10.010 y50.010 Thighway=street_lamp\n\
         n8 v2 x10.011 y50.011 Tamenity=cafe,phone=1,access=private\n\
         n9 v2 x10.015 y50.013 Tbarrier=bollard\n\
         w1 v2 Tmaxspeed=50,highway=primary,check_date=2027-01-01,name=High,source:maxspeed=sign Nn1,n2\n\
         w4 v2 Thighway=residential,oneway=yes,oneway:bicycle=no Nn2,n5\n\
         w6 v2 Thighway=footway,surface=sand Nn4,n9,n10\n\
         w7 v2 dD\n\
         r1 v2 Ttype=restriction,restriction=no_left_turn,note=seen Mn2@via,w1@from,w3@to\n\
         r2 v1 Ttype=route,route=bus Mw1@,w2@\n\
         r3 v1 Ttype=restriction,restriction:bicycle=no_left_turn Mw2@from,n2@via,w4@to",
        "",
    );
    assert_eq!(verdicts(&report), [""; 0]);
    assert_eq!((&report["total"], &report["rebuild"], &report["partitions"]), (&json!(10), &json!(false), &json!([])));
}

#[test]
fn an_edit_marks_both_sides_of_a_border_at_its_old_and_its_new_place() {
    let town = Town::new(CROSSING);
    let marked = |change| town.classify(change, "")["partitions"].clone();
    assert_eq!(marked("n7 v2 x10.025 y50.010"), json!([EAST]));
    assert_eq!(marked("n6 v2 x10.023 y50.010"), json!([WEST, EAST]));
    assert_eq!(marked("n7 v2 x10.070 y50.010"), json!([EAST, "13/4325/2777"]));
}

#[test]
fn the_threshold_decides_a_rebuild_and_the_map_shows_objects_and_partitions() {
    let town = Town::new(CROSSING);
    let change = "n1 v2 x10.009 y50.010\nw2 v2 dD";
    assert_eq!(town.classify(change, "--threshold 3")["rebuild"], false);
    let report = town.classify(change, "--threshold 2 --geojson map.geojson -O");
    assert_eq!((&report["rebuild"], &report["by_reason"]["node_moved"]), (&json!(true), &json!(1)));
    assert_eq!(report["by_type"]["way"], json!({ "relevant": 1, "total": 1 }));
    let map: Value = serde_json::from_slice(&std::fs::read(town.path("map.geojson")).unwrap()).unwrap();
    assert_eq!(map["features"][0]["properties"]["partition"], WEST);
    assert_eq!(map["features"][1]["geometry"]["coordinates"], json!([10.009, 50.01]));
    assert_eq!(map["features"][2]["geometry"]["coordinates"], json!([[10.012, 50.01], [10.014, 50.01]]));
    town.osmtide("routing classify s.tide change.osc --geojson map.geojson").exits(2).says("exists");
    town.osmtide("routing classify s.tide change.osc --geojson s.tide -O").exits(2).says("would replace");
}

#[test]
fn since_gives_the_net_verdict_of_what_the_store_took_in() {
    let mut town = Town::new(CROSSING);
    let before = std::fs::read(town.path("s.tide")).unwrap();
    let foreseen = town.classify("n2 v2 x10.0121 y50.010\nw7 v2 dD", "");
    assert!(std::fs::read(town.path("s.tide")).unwrap() == before);
    town.edit("n2 v2 x10.0121 y50.010\nw7 v2 dD");
    town.edit("n2 v3 x10.012 y50.010");
    let since = |points| town.osmtide("routing classify s.tide --zoom 13 --json").args(points).succeeds().json();
    assert_eq!(since("--since 100 --until 101"), foreseen);
    assert_eq!(since("--since 100")["relevant"], 0);
    assert_eq!(verdicts(&since("--since 101")), ["n2 node_moved"]);
}

#[test]
fn files_of_the_wrong_kind_are_refused() {
    let town = Town::new(CROSSING);
    town.classify("w7 v2 dD", "");
    town.write("base.osh.opl", CROSSING);
    town.write("twice.opl", "n1 v1 x1 y1\nn1 v2 x1 y1\n");
    town.osmtide("cat base.opl -o base.osm").succeeds();
    town.osmtide("routing classify base.osh.opl change.osc").exits(2).says("history");
    town.osmtide("routing drift base.opl base.osh.opl").exits(2).says("history");
    town.osmtide("routing classify twice.opl change.osc").exits(2).says("n1");
    town.osmtide("routing classify change.osc change.osc").exits(2).says("a change file");
    town.osmtide("routing classify s.tide base.osm").exits(2).says("derive-changes");
    town.osmtide("routing classify base.opl --since 100").exits(2).says("needs a store");
}

//! What is relevant, and what is not.

use osmtide_fixtures::{Town, objects};
use osmtide_model::{ErrorKind, ObjectType};
use osmtide_routing::{Partitions, Reason};
use osmtide_testkit::print;
use serde_json::{Value, json};

use crate::builds::CROSSING;
use crate::support::{EAST, WEST, ZOOM, classify, classify_file, verdicts};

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
        let report = classify(&town, change, "car");
        assert_eq!(verdicts(&report), [expected], "{change}");
        assert_eq!(report.relevant, 1);
        assert!(!report.partitions.is_empty(), "{change}");
    }
}

#[test]
fn edits_that_cannot_change_a_route_are_not_relevant() {
    let report = classify(
        &Town::new(CROSSING),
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
        "car",
    );
    assert_eq!(verdicts(&report), [""; 0]);
    assert_eq!([report.relevant, report.total], [0, 10]);
    assert_eq!(report.partitions, [""; 0]);
}

#[test]
fn an_edit_marks_both_sides_of_a_border_at_its_old_and_its_new_place() {
    let town = Town::new(CROSSING);
    let marked = |change| classify(&town, change, "car").partitions;
    assert_eq!(marked("n7 v2 x10.025 y50.010"), [EAST]);
    assert_eq!(marked("n6 v2 x10.023 y50.010"), [WEST, EAST]);
    assert_eq!(marked("n7 v2 x10.070 y50.010"), [EAST, "13/4325/2777"]);
}

#[test]
fn the_counts_are_by_reason_and_by_type_and_the_map_shows_objects_and_partitions() {
    let town = Town::new(CROSSING);
    let report = classify(&town, "n1 v2 x10.009 y50.010\nw2 v2 dD", "car");
    assert_eq!(report.by_reason[&Reason::NodeMoved], 1);
    assert_eq!(json!(report.by_type[&ObjectType::Way]), json!({ "relevant": 1, "total": 1 }));
    let mut map = Vec::new();
    report.write_geojson(&Partitions::tiles(ZOOM).unwrap(), &mut map).unwrap();
    let map: Value = serde_json::from_slice(&map).unwrap();
    assert_eq!(map["features"][0]["properties"]["partition"], WEST);
    assert_eq!(map["features"][1]["geometry"]["coordinates"], json!([10.009, 50.01]));
    assert_eq!(map["features"][2]["geometry"]["coordinates"], json!([[10.012, 50.01], [10.014, 50.01]]));
}

#[test]
fn files_of_the_wrong_kind_are_refused() {
    let town = Town::new(CROSSING);
    classify(&town, "w7 v2 dD", "car");
    town.write("base.osh.opl", CROSSING);
    town.write("twice.opl", "n1 v1 x1 y1\nn1 v2 x1 y1\n");
    town.write("base.osm", print::osm_xml(&objects(CROSSING.trim_end())));
    for (base, change, words) in [
        ("base.osh.opl", "change.osc", "history"),
        ("twice.opl", "change.osc", "n1"),
        ("change.osc", "change.osc", "a change file"),
        ("s.tide", "base.osm", "derive-changes"),
    ] {
        classify_file(&town, base, change, "car").fails(ErrorKind::Input).says(words);
    }
}

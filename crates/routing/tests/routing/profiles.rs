//! The built-in profiles, and users' own files of profiles and partitions.

use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use osmtide_routing::{BuildOptions, Partitions};
use osmtide_testkit::call;
use serde_json::json;

use crate::builds::{CROSSING, boxes, manifest};
use crate::support::{build, build_for, build_with, classify, load_profile, query, verdicts};

/// The default options, with the partitions in a file of the town.
fn cut_by(town: &Town, file: &str) -> BuildOptions {
    BuildOptions { partitions: Some(Partitions::read(&town.path(file)).unwrap()), ..BuildOptions::default() }
}

#[test]
fn each_profile_has_its_own_ways_and_keys() {
    let town = Town::new(CROSSING);
    let change = "\
        n10 v2 x10.015 y50.013\n\
        w1 v2 Thighway=primary,maxspeed=50,name=High Nn1,n2\n\
        w2 v2 Thighway=primary,maxheight=3.5 Nn2,n3\n\
        w3 v2 Thighway=residential,check_date=2027-01-01 Nn4,n2\n\
        w4 v2 Thighway=residential,oneway=yes,oneway:bicycle=no Nn2,n5\n\
        w6 v2 dD\n\
        r1 v2 dD";
    for (profile, expected) in [
        ("car", &["w2 tags_changed", "r1 restriction_deleted"][..]),
        ("truck", &["w2 left_network", "r1 restriction_deleted"]),
        ("bicycle", &["w4 tags_changed", "r1 restriction_deleted"]),
        ("foot", &["w6 left_network"]),
        (
            "any",
            &["w1 tags_changed", "w2 tags_changed", "w4 tags_changed", "w6 left_network", "r1 restriction_deleted"],
        ),
    ] {
        assert_eq!(verdicts(&classify(&town, change, profile)), expected, "{profile}");
    }
}

#[test]
fn an_engines_profile_covers_what_the_engine_reads_and_says_whose_graph_it_is() {
    let town = Town::new(&format!(
        "{CROSSING}r2 v1 Ttype=boundary,boundary=administrative Mw7@outer\nr3 v1 Ttype=route,route=bicycle Mw1@\n"
    ));
    for (profiles, change, expected) in [
        ("osrm-car any", "w2 v2 Thighway=primary,hov=designated Nn2,n3", "w2 tags_changed"),
        ("osrm-car any", "w9 v1 Thighway=footway,bridge=movable Nn9,n10", "w9 entered_network"),
        ("osrm-bicycle any", "w9 v1 Trailway=tram,bicycle=yes Nn9,n10", "w9 entered_network"),
        ("osrm-foot any", "w9 v1 Tman_made=dyke,foot=yes Nn9,n10", "w9 entered_network"),
        ("valhalla any", "w9 v1 Thighway=primary,oneway=reversible Nn9,n10", "w9 entered_network"),
        ("valhalla any", "n10 v2 x10.015 y50.013", "n10 node_moved"),
        ("valhalla any", "r3 v2 Ttype=route,route=bicycle Mw1@,w2@", "r3 relation_changed"),
        ("osrm-foot valhalla any", "r9 v1 Ttype=multipolygon,highway=pedestrian Mw7@outer", "r9 relation_changed"),
        ("car osrm-car osrm-foot", "n10 v2 x10.015 y50.013\nr3 v2 dD", ""),
    ] {
        for profile in profiles.split(' ') {
            assert_eq!(verdicts(&classify(&town, change, profile)).concat(), expected, "{profile}");
        }
    }
    assert_eq!(load_profile(&town, "car").unwrap().engine_graph(), None);
    assert_eq!(load_profile(&town, "valhalla").unwrap().engine_graph(), Some("Valhalla's graph"));
}

#[test]
fn a_file_can_extend_a_profile_and_a_later_build_keeps_it() {
    let mut town = Town::new(CROSSING);
    town.write("Slow.TOML", "\u{feff}extends = 'car'\r\nignore = ['note*']\r\n[speeds.highway]\r\nfootway = 3.6\r\n");
    build_for(&town, "g", "Slow.TOML").succeeds();
    let change = "w1 v2 Thighway=primary,maxspeed=50,note:de=x Nn1,n2\nw2 v2 Thighway=primary,lit=yes Nn2,n3";
    assert_eq!(verdicts(&classify(&town, change, "Slow.TOML")), ["w2 tags_changed"]);
    town.edit(change);
    let built = build_with(&town, "g", &BuildOptions::default()).succeeds();
    assert_eq!(built.from_scratch, None);
    assert_eq!([built.built, built.reused], [1, 1]);
    assert_eq!(query(&town, "SELECT DISTINCT length_m = duration_s FROM edges WHERE way_id = 6"), json!([[true]]));
    build_for(&town, "g", "foot").warns("the profile changed").succeeds();
    assert_eq!(manifest(&town.path("g"))["profile"]["name"], "foot");
}

#[test]
fn a_bad_profile_is_refused_with_its_cause() {
    let town = Town::new(CROSSING);
    build_for(&town, "g", "tractor").fails(ErrorKind::Usage).says("car, truck, bicycle, foot");
    for (text, cause) in [
        ("extends = 'car'\nspeds = 1", "line 2"),
        ("extends = 'car'\ntopspeed = 1", "did you mean `top_speed`?"),
        ("extends = 'car'\nsize = { max_height = 4 }", "did you mean `maxheight`?"),
        ("extends = 'car'\nsize = { maxwieght = 4 }", "did you mean `maxweight`?"),
        ("extends = 'car'\nsize = { 'maxheight:phisical' = 4 }", "did you mean `maxheight:physical`?"),
        ("[speeds.higway]\nprimary = 30", "did you mean `highway`?"),
        ("[speeds.highway]\nresidental = 30", "did you mean `residential`?"),
        ("extends = 'car'\ncaps.Surface.sand = 5", "did you mean `surface`?"),
        ("extends = 'car'\nexcluded.highway = ['living-street']", "did you mean `living_street`?"),
        ("extends = 'car'\nvehicles = ['motorvehicle']", "did you mean `motor_vehicle`?"),
        ("format = 2\nnew_key = 1", "upgrade"),
        ("", "no way is a road"),
        ("[speeds.highway]\nprimary = 0", "speeds.highway.primary is 0"),
        ("extends = 'car'\nmaxspeed_share = 80", "a factor like 0.8"),
        ("extends = 'car'\nsize = { height = 3 }", "size.height"),
        ("extends = 'car'\ntop_speed = nan", "top_speed is NaN"),
    ] {
        town.write("bad.toml", text);
        build_for(&town, "g", "bad.toml").fails(ErrorKind::Input).says("bad.toml").says(cause);
    }
    town.write("bad.toml", "extends = 'boat'");
    build_for(&town, "g", "bad.toml").fails(ErrorKind::Usage).says("bad.toml").says("no profile \"boat\"");
    assert!(!town.path("g").exists());
}

#[test]
fn rare_tags_are_not_taken_for_misspelt_ones() {
    let town = Town::new(CROSSING);
    let lines = [
        "extends = 'car'\nvehicles = ['motorcycle', 'mofa']\nsize = { maxdraft = 2, 'maxweight:hgv' = 3 }",
        "speeds = { waterway.canal = 5, highway.raceway = 90, railway.subway = 40, route.ski = 9 }",
        "caps = { tracktype.grade6 = 5, surface.paved = 90, surface.salt = 9 }",
    ];
    town.write("rare.toml", lines.join("\n"));
    build_for(&town, "g", "rare.toml").quietly().succeeds();
}

#[test]
fn an_empty_graph_is_told_with_its_likely_cause() {
    let town = Town::new(CROSSING);
    town.write("rail.toml", "speeds.railway.rail = 80");
    town.write("shut.toml", "speeds.highway.footway = 5\nexcluded.highway = ['footway']");
    town.write("swapped.geojson", boxes(&[("a", [49.0, 9.0, 51.0, 11.0])]));
    town.write("far.geojson", boxes(&[("a", [1.0, 1.0, 2.0, 2.0])]));
    for (folder, profile, cause) in
        [("rail", "rail.toml", "listed under its [speeds]"), ("shut", "shut.toml", "such as w6, are closed")]
    {
        build_for(&town, folder, profile).warns(cause).succeeds();
    }
    for (folder, file, cause) in
        [("swapped", "swapped.geojson", "latitude first"), ("far", "far.geojson", "w1 lie outside the polygons")]
    {
        build_with(&town, folder, &cut_by(&town, file)).warns(cause).succeeds();
    }
    let bare = Town::new("w1 v1 Thighway=primary Nn1,n2");
    build(&bare, "g").warns("lacks the nodes of roads such as w1").succeeds();
}

#[test]
fn polygons_name_the_partitions_and_leave_out_what_lies_beyond_them() {
    let town = Town::new(CROSSING);
    let text = boxes(&[("../Old Town", [10.0, 50.0, 10.013, 50.1]), ("Quay", [10.0, 50.0, 10.02, 50.1])]);
    town.write("parts.geojson", format!("\u{feff}{text}\r\n"));
    build_with(&town, "g", &cut_by(&town, "parts.geojson")).succeeds();
    let partitions = &manifest(&town.path("g"))["partitions"];
    assert_eq!([&partitions[0]["id"], &partitions[1]["id"]], ["../Old Town", "Quay"]);
    assert!(partitions[0]["edges"]["path"].as_str().unwrap().starts_with("edges/---Old-Town."));
    assert_eq!(query(&town, "SELECT source, target FROM edges WHERE way_id = 5"), json!([[3, 6], [6, 3]]));
    build_with(&town, "g", &BuildOptions::default()).fails(ErrorKind::Usage).says("--partitions");

    town.write("twins.geojson", boxes(&[("A", [1.0, 1.0, 2.0, 2.0]), ("A", [2.0, 2.0, 3.0, 3.0])]));
    call(|| Partitions::read(&town.path("twins.geojson"))).fails(ErrorKind::Input).says("two features are named");
    call(|| Partitions::tiles(19)).fails(ErrorKind::Usage).says("from 0 to 18");
}

#[test]
fn physical_limits_locks_and_guidance_are_read() {
    let town = Town::new(CROSSING);
    for (profile, change, expected) in [
        ("truck", "w2 v2 Thighway=primary,maxheight:physical=3 Nn2,n3", "w2 left_network"),
        ("truck", "w2 v2 Thighway=primary,maxweightrating:hgv=7.5 Nn2,n3", "w2 left_network"),
        ("car", "w2 v2 Thighway=primary,smoothness=impassable Nn2,n3", "w2 left_network"),
        ("any", "r9 v1 Ttype=maneuver,maneuver=turn Mw1@from,n2@via,w2@to", "r9 restriction_created"),
    ] {
        assert_eq!(verdicts(&classify(&town, change, profile)), [expected], "{change}");
    }
    let gated = Town::new("n1 v1 x10 y50\nn2 v1 Tbarrier=gate,locked=yes x10.001 y50\nw1 v1 Thighway=primary Nn1,n2");
    build(&gated, "g").succeeds();
    assert_eq!(query(&gated, "SELECT id FROM nodes WHERE blocked"), json!([[2]]));
}

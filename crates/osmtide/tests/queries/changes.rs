//! `osmtide changes` as JSON and as an OsmChange.

use osmtide_testkit::{Program, Quirks, Scene, World, assert_same_lines, osmium_opl};
use serde_json::json;

use crate::support::Site;

#[test]
fn json_names_each_object_with_what_became_of_it() {
    let mut site =
        Site::of_opl("n1 v1 x1 y1\nn2 v1 x2 y2\nn3 v1 x3 y3\nn4 v1 x4 y4\nw1 v1 Nn1,n2\nw2 v1 Nn2,n3\nr1 v1 Mw1@");
    site.edit("n1 v2 x0 y0\nn3 v2 Tname=C x3 y3\nn5 v1 x5 y5");
    site.edit("n4 v2 dD\nn5 v2 dD\nn6 v1 x6 y6");
    let listed = |options: &str| {
        let lines = site.osmtide("changes s.tide").args(options).succeeds().json_lines();
        Vec::from_iter(lines.iter().map(|line| format!("{} {} {}", line["action"], line["type"], line["id"])))
            .join(", ")
            .replace('"', "")
    };
    let all = "modify node 1, modify node 3, delete node 4, create node 6, indirect way 1, indirect relation 1";
    assert_eq!(listed("--since rev:0"), all);
    assert_eq!(listed("--since 1 -f json"), "delete node 4, delete node 5, create node 6");
    assert_eq!(listed("--since 2 --json"), "");
    assert_eq!(
        site.osmtide("changes s.tide --since 0 --until 1").succeeds().json_lines()[1],
        json!({"type": "node", "id": 3, "action": "modify", "tags_changed": true, "geometry_changed": false})
    );
    site.osmtide("changes s.tide --since 2 --until 1").exits(2).says("earlier point first");
    site.osmtide("changes s.tide --since 2001-01-01").exits(4);
}

#[test]
fn the_change_file_takes_the_old_extract_to_the_new() {
    for seed in 1..=4 {
        let quirks = Quirks { low_returns: false, negative_ids: false, ..Quirks::random(seed) };
        let scene = Scene::of(World::new(seed, 300, quirks), 9);
        scene.osmtide("import town.osm.pbf s.tide").succeeds();
        scene.osmtide("update s.tide").succeeds();
        for (since, until) in [(100, 109), (103, 104), (105, 105)] {
            scene.osmtide(&format!("extract s.tide --at {since} -O -o old.osm.pbf")).succeeds();
            scene.osmtide(&format!("changes s.tide --since {since} --until {until} -f osc -O -o c.osc.gz")).succeeds();
            Program::osmium("apply-changes old.osm.pbf c.osc.gz -O -o new.osm.pbf").within(scene.path("")).succeeds();
            assert_same_lines(&osmium_opl(scene.path("new.osm.pbf")), &scene.snapshot(until).opl());
        }
    }
}

#[test]
fn a_version_that_fell_needs_a_person_and_nothing_is_written() {
    let mut site = Site::of_opl("n1 v5 x1 y1\nn2 v5 x2 y2");
    site.edit("n1 v6 dD\nn2 v6 dD");
    site.edit("n1 v3 x1 y1\nn2 v3 x2 y2");
    site.edit("n2 v4 dD");
    let outcome = site.osmtide("changes s.tide --since 0 -f osc").exits(4).says("n1 (version 5 to 3)");
    assert_eq!(outcome.stdout, "");
    site.osmtide("changes s.tide --since 0 -o c.osc").exits(4);
    assert!(!site.path("c.osc").exists());

    site.edit("n1 v7 x1 y1");
    site.output("changes s.tide --since 0 -o c.osc");
    let applied = site.osmium("apply-changes base.osm.pbf c.osc -f opl").succeeds().stdout;
    assert_eq!(applied, site.output("extract s.tide -f opl"), "the delete of version 4 must not lose against 5");
}

#[test]
fn a_region_and_a_filter_take_a_change_if_the_object_fits_before_or_after() {
    let mut site = Site::of_opl(
        "n1 v1 Tamenity=cafe x1 y1 \n n2 v1 Tamenity=cafe x1 y1 \n n3 v1 Tamenity=cafe x1 y1 \n n4 v1 Tamenity=cafe x9 y9
         n5 v1 x0 y1 \n n6 v1 x3 y1 \n n7 v1 Tamenity=cafe x9 y9 \n w1 v1 Thighway=path Nn5,n6 \n r1 v1 Troute=bus Mw1@",
    );
    site.edit("n1 v2 dD \n n2 v2 Tamenity=cafe x9 y9 \n n3 v2 x1 y1 \n n4 v2 x1 y1 \n n6 v2 x4 y1 \n n7 v2 dD");
    let listed = |options: &str| {
        let lines = site.osmtide("changes s.tide --since 0").args(options).succeeds().json_lines();
        let id = |line: &serde_json::Value| format!("{}{}", &line["type"].as_str().unwrap()[..1], line["id"]);
        Vec::from_iter(lines.iter().map(id)).join(" ")
    };
    assert_eq!(listed("--filter amenity=cafe"), "n1 n2 n3 n4 n7");
    assert_eq!(listed("-b 0.5,0.5,2,2"), "n1 n2 n3 n4 w1 r1", "the way only crosses the box");
    assert_eq!(listed("-b 0.5,0.5,2,2 --filter amenity=cafe"), "n1 n2 n3", "n4 never was a cafe in the box");

    let output = |options: &str| site.output(&format!("changes s.tide --since 0 {options}"));
    assert_eq!(output("-f osc -b 8,8,10,10").matches("<node").count(), 3);
    assert_eq!(output("-f adiff --filter w/highway").matches("<action").count(), 1);
    let tiles = output("-f tiles --zoom 8 --filter w/highway");
    assert!(!tiles.is_empty() && tiles.len() < output("-f tiles --zoom 8").len());
    assert_eq!(output("-f tiles --zoom 8 --filter r/route"), tiles, "a route tells of its members");
}

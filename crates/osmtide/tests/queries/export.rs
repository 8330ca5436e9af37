//! `osmtide export`: its sources, options and formats, and what it prints.

use osmtide_testkit::shared_data;
use serde_json::{Value, json};

use crate::support::{Site, assert_same_output, id_of, unindent};

/// A named node, a path, a way that lacks a node, and relations of each kind.
const LAND: &str = "
    n1 v1 x0 y0\nn2 v1 x9 y0\nn3 v1 x9 y9\nn4 v3 Tname=A x1 y5
    w1 v1 Nn1,n2,n3,n1
    w2 v1 Thighway=path Nn1,n3
    w3 v1 Thighway=track Nn1,n2,n9
    r1 v1 Ttype=multipolygon,landuse=forest Mw1@outer
    r2 v1 Ttype=route Mw2@
    r3 v1 Ttype=boundary,ref=3 Mw1@outer
    r4 v1 Ttype=boundary,ref=4 Mw2@outer,w9@outer
    r5 v1 Ttype=boundary Mw9@
    r6 v1 Ttype=site Mw2@";

fn exported(site: &Site, options: &str) -> String {
    let features = site.osmtide("export").args(options).succeeds().json_lines();
    Vec::from_iter(features.iter().map(id_of)).join(" ")
}

#[test]
fn the_flag_or_the_outputs_name_chooses_the_format_and_json_gives_the_counts() {
    let site = Site::of_opl(LAND);
    let outcome = site.osmtide("export s.tide -o all.GeoJSON --json").succeeds();
    let summary = outcome.says("w3 is broken (missing_node)").json();
    assert_eq!(summary, json!({"points": 1, "lines": 1, "areas": 2, "broken": {"missing_node": 1, "missing_way": 2}}));
    assert_eq!(site.output("export s.tide -f geojson"), site.read("all.GeoJSON"));
    let collection: Value = serde_json::from_str(&site.read("all.GeoJSON")).unwrap();
    assert_eq!(json!(site.osmtide("export s.tide").succeeds().json_lines()), collection["features"]);
    assert!(site.output("export s.tide -f geojsons").starts_with('\u{1e}'));
    site.output("export s.tide -o all.parquet");
    assert!(std::fs::read(site.path("all.parquet")).unwrap().starts_with(b"PAR1"));
}

#[test]
fn options_choose_the_point_the_features_and_their_properties() {
    let mut site = Site::of_opl(LAND);
    site.edit("n4 v4 dD");
    assert_eq!(exported(&site, "s.tide"), "w2 r1 r3");
    assert_eq!(exported(&site, "s.tide --filter w/highway n/name --partial-lines"), "w2 w3");
    for source in ["s.tide --at 0", "base.osm.pbf"] {
        let node = site.osmtide("export -b 0.5,4.5,1.5,5.5 --metadata").args(source).succeeds().json();
        assert_eq!(node["properties"], json!({"@type": "node", "@id": 4, "@version": 3, "name": "A"}));
    }
}

#[test]
fn multilines_takes_kinds_and_get_has_it_too() {
    let site = Site::of_opl(LAND);
    let shapes = |command: &str| {
        let features = site.osmtide(command).succeeds().json_lines();
        let shape = |feature: &Value| format!("{} {}", id_of(feature), feature["geometry"]["type"]).replace('"', "");
        Vec::from_iter(features.iter().map(shape)).join(", ")
    };
    let all = "r1 MultiPolygon, r2 MultiLineString, r3 MultiPolygon, r3 MultiLineString, r4 MultiLineString";
    let export = |options: &str| shapes(&format!("export --filter r/type {options} -- s.tide"));
    assert_eq!(export("--multilines"), all);
    assert_eq!(export("--multilines=routes"), "r1 MultiPolygon, r2 MultiLineString, r3 MultiPolygon");
    assert_eq!(export("--multilines=boundaries --geometry-types linestring"), "r3 MultiLineString, r4 MultiLineString");
    assert_eq!(shapes("get s.tide --multilines r1 r2 r3 r4 r5 r6 -f geojsonseq"), format!("{all}, r5 null, r6 null"));
    site.osmtide("get s.tide r2 --multilines").exits(2).says("add -f geojson");
}

#[test]
fn verbose_names_the_broken_objects_past_the_first_fifty() {
    let site = Site::empty();
    site.write("ways.opl", &String::from_iter((1..=51).map(|id| format!("w{id} Thighway=path Nn1,n2\n"))));
    let outcome = site.osmtide("export ways.opl").succeeds().says("-v names them all");
    assert!(!outcome.stderr.contains("w51 is broken"));
    site.osmtide("export ways.opl -v").succeeds().says("w51 is broken");
}

#[test]
fn a_history_gives_geometry_from_the_node_versions_of_the_instant() {
    let site = Site::empty();
    let history =
        "n1 v1 t2010-01-01T00:00:00Z x1 y1\nn1 v2 t2012-01-01T00:00:00Z x3 y3\nn2 v1 t2010-01-01T00:00:00Z x2 y2
                   w1 v1 t2010-01-01T00:00:00Z Thighway=path Nn1,n2\nw1 v2 dD t2014-01-01T00:00:00Z";
    site.write("h.osh.opl", &unindent(history));
    let line =
        |time| site.osmtide("export h.osh.opl --at").arg(time).succeeds().json()["geometry"]["coordinates"].take();
    assert_eq!([line("2011-01-01"), line("2013-01-01")], [json!([[1, 1], [2, 2]]), json!([[3, 3], [2, 2]])]);
    assert_eq!(site.output("export h.osh.opl --at 2015-01-01"), "");
    site.osmtide("export h.osh.opl").exits(2).says("--at TIME");
    site.osmtide("export h.osh.opl --at rev:1").exits(2).says("needs a store");
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_real_history_exports_as_the_snapshot_that_osmium_takes_of_it() {
    let site = Site::empty();
    let history = shared_data("history/andorra.osh.pbf");
    site.osmium("time-filter -o then.osm.pbf").arg(&history).arg("2014-01-01T00:00:00Z").succeeds();
    assert_same_output(site.osmtide("export --at 2014-01-01").arg(history), site.osmtide("export then.osm.pbf"));
}

#[test]
fn a_file_may_have_its_locations_on_its_ways_but_must_be_a_sorted_snapshot() {
    let site = Site::empty();
    site.write("ways.opl", "w1 Thighway=path Nn1x1y1,n2x2y2\n");
    assert_eq!(exported(&site, "ways.opl"), "w1");
    site.osmtide("export ways.opl --at 2020-01-01").exits(2).says("not a history file");
    site.osmtide("export ways.opl -o out.shp").exits(2).says("cannot tell the format");
    site.write("unsorted.opl", "n2 Ta=b x1 y1\nn1 Ta=b x1 y1\n");
    site.osmtide("export unsorted.opl -o out.geojson").exits(2).says("osmtide sort");
    assert!(!site.path("out.geojson").exists());
}

//! Which objects become which features, as GeoJSON.

use osmtide_export::{Export, FeatureRules, GeometryType, Layout};
use osmtide_fixtures::Town;
use osmtide_geometry::LineRelation::{Boundary, Route};
use osmtide_testkit::{Quirks, Scene, World};
use serde_json::{Value, json};

use crate::support::{
    Objects, assert_same_output, id_of, json_lines, read, region, store_of, tags, town_with_pbf, view_at,
};

pub const LAND: &str = "\
n1 v1 x0 y0\nn2 v1 x9 y0\nn3 v1 x9 y9\nn4 v1 x0 y9
n5 v3 t2020-01-01T00:00:00Z c7 i8 uAda Tname=A%22%%a%B,%40%id=x,name=again x1 y2
n6 v1 x6 y6\nn7 v1 x8 y6\nn8 v1 x8 y8\nn9 v1 x6 y8
w1 v1 Nn1,n2,n3,n4,n1\nw2 v1 Nn6,n7,n8,n9,n6
w3 v1 Thighway=path Nn1,n3
w4 v1 Tbuilding=yes Nn6,n8,n7,n9,n6
r1 v1 Ttype=multipolygon,landuse=forest Mw1@outer,w2@inner
r2 v1 Ttype=route Mw3@";

/// More for [`LAND`]: a whole boundary, two that lack a way, and a relation that has no geometry.
pub const RELATIONS: &str = "\
r3 Ttype=boundary,ref=3 Mw2@outer
r4 Ttype=boundary,ref=4 Mw3@outer,w9@outer
r5 Ttype=boundary Mw9@
r6 Ttype=site Mw3@";

fn exported(objects: &Objects, export: &Export) -> String {
    Vec::from_iter(objects.features(export).iter().map(id_of)).join(" ")
}

fn store_and_file(town: &Town) -> [Objects; 2] {
    ["s.tide", "base.osm.pbf"].map(|name| Objects::of(town.path(name)))
}

fn within(bbox: &str) -> Export {
    Export { region: region(bbox), ..Export::default() }
}

#[test]
fn tagged_objects_become_features_and_a_broken_one_is_reported_and_left_out() {
    let town = Town::new(LAND);
    let store = Objects::of(town.path("s.tide"));
    let save = |export, name| store.save(export, Layout::default(), &town.path(name));
    let features_in = |name| serde_json::from_str::<Value>(&read(town.path(name))).unwrap()["features"].take();
    let all = Export::default();
    let summary = save(&all, "all.GeoJSON").warns("w4 is broken (crossing): segments cross at 7,7").succeeds();
    assert_eq!(json!(summary), json!({"points": 1, "lines": 1, "areas": 1, "broken": {"crossing": 1}}));
    let features = features_in("all.GeoJSON");
    assert_eq!(features[0]["properties"], json!({"@type": "node", "@id": 5, "name": "A\"\nB", "@@id": "x"}));
    let rings = json!([[[0, 0], [9, 0], [9, 9], [0, 9], [0, 0]], [[6, 6], [6, 8], [8, 8], [8, 6], [6, 6]]]);
    assert_eq!(features[2]["geometry"], json!({"type": "MultiPolygon", "coordinates": [rings]}));
    assert_eq!(json!(store.features(&all)), features);

    let lines = store.lines(&all, Layout::default()).succeeds();
    save(&all, "all.geojsons").succeeds();
    assert_eq!(read(town.path("all.geojsons")), lines.replace("{\"type\":\"F", "\u{1e}{\"type\":\"F"));

    let none = Export { filter: tags(&["none"]), ..Export::default() };
    save(&none, "none.geojson").succeeds();
    assert_eq!(features_in("none.geojson"), json!([]));
}

#[test]
fn a_region_finds_the_road_that_only_crosses_it_and_the_forest_around_it() {
    let town = town_with_pbf(LAND);
    for objects in store_and_file(&town) {
        assert_eq!(exported(&objects, &within("4,4,5,4.5")), "w3 r1");
        assert_eq!(exported(&objects, &within("0.5,1.5,1,3")), "n5 r1");
        assert_eq!(exported(&objects, &within("7.2,6.2,7.8,6.8")), "", "in the hole");
        let filtered = Export { filter: tags(&["w/highway", "n/name"]), ..within("4,4,5,4.5") };
        assert_eq!(exported(&objects, &filtered), "w3");
        objects.lines(&within("4,4,5,4.5"), Layout::default()).quietly().succeeds();
    }
}

#[test]
fn a_store_at_a_point_gives_what_the_file_of_that_point_does() {
    let scene = Scene::of(World::new(5, 2000, Quirks::ALL), 4);
    let store = Objects::View(Box::new(view_at(&store_of(&scene), 102)));
    scene.write("then.opl", scene.snapshot(102).opl());
    let file = Objects::of(scene.path("then.opl"));
    let assert_same = |export: Export, layout: Layout| {
        let lines = |objects: &Objects| objects.lines(&export, layout.clone()).succeeds();
        assert_same_output(&lines(&store), &lines(&file));
    };
    assert_same(Export::default(), Layout { metadata: true, ..Layout::default() });
    assert_same(within("7.02,47.03,7.06,47.07"), Layout::default());
}

#[test]
fn partial_lines_keeps_a_way_that_lost_nodes_at_the_border() {
    let town =
        town_with_pbf("n1 x1 y1\nn2 x2 y1\nn3 x2 y2\nw1 Thighway=path Nn9,n1,n8,n2\nw2 Tbuilding=yes Nn1,n2,n9,n3,n1");
    let partial = Export { partial_lines: true, ..Export::default() };
    for objects in store_and_file(&town) {
        assert_eq!(exported(&objects, &Export::default()), "");
        let lines = objects.lines(&partial, Layout::default()).warns("w2 is broken (missing_node)").succeeds();
        let [feature] = &json_lines(&lines)[..] else { panic!("not one feature: {lines}") };
        assert_eq!(feature["geometry"], json!({"type": "LineString", "coordinates": [[1, 1], [2, 1]]}));
    }
}

#[test]
fn multilines_gives_routes_and_boundaries_their_ways_as_lines() {
    let town = town_with_pbf(&format!("{LAND}\n{RELATIONS}"));
    let relations = Export { filter: tags(&["r/type"]), ..Export::default() };
    let both = Export { multilines: vec![Route, Boundary], ..relations.clone() };
    let routes = Export { multilines: vec![Route], ..relations.clone() };
    let lines_of_boundaries = Export {
        multilines: vec![Boundary],
        types: Some(vec![GeometryType::Line]),
        rules: FeatureRules::Osmium,
        ..relations.clone()
    };
    let both_in_box = Export { region: region("1,1,2,2"), ..both.clone() };
    let all = "r1 MultiPolygon, r2 MultiLineString, r3 MultiPolygon, r3 MultiLineString, r4 MultiLineString";
    for objects in store_and_file(&town) {
        let shape = |feature: &Value| format!("{} {}", id_of(feature), feature["geometry"]["type"]).replace('"', "");
        let shapes = |export| Vec::from_iter(objects.features(export).iter().map(shape)).join(", ");
        assert_eq!(shapes(&relations), "r1 MultiPolygon, r3 MultiPolygon");
        assert_eq!(shapes(&both), all);
        assert_eq!(shapes(&routes), "r1 MultiPolygon, r2 MultiLineString, r3 MultiPolygon");
        assert_eq!(shapes(&lines_of_boundaries), "r3 MultiLineString, r4 MultiLineString");
        assert_eq!(shapes(&both_in_box), "r1 MultiPolygon, r2 MultiLineString, r4 MultiLineString");
    }
}

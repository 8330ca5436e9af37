//! A step as JSON and as an OsmChange, and the filter that all its forms take.

use osmtide_export::{ChangeFilter, Extract, Report, write_change_list};
use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use osmtide_testkit::{Quirks, Scene, World, assert_same_lines, osmium_opl};
use serde_json::{Value, json};

use crate::support::{
    Views, at_zoom, extract_opl, json_lines, osmium, read, region, save_extract, store_of, tags, town_with_pbf,
};

const ALL: ChangeFilter = ChangeFilter { tags: None, region: None };

fn change_list(views: &Views, filter: &ChangeFilter) -> Vec<Value> {
    let mut text = Vec::new();
    write_change_list(filter.of(&views.step()), &mut text).unwrap();
    json_lines(str::from_utf8(&text).unwrap())
}

#[test]
fn json_names_each_object_with_what_became_of_it() {
    let mut town =
        Town::new("n1 v1 x1 y1\nn2 v1 x2 y2\nn3 v1 x3 y3\nn4 v1 x4 y4\nw1 v1 Nn1,n2\nw2 v1 Nn2,n3\nr1 v1 Mw1@");
    town.edit("n1 v2 x0 y0\nn3 v2 Tname=C x3 y3\nn5 v1 x5 y5");
    town.edit("n4 v2 dD\nn5 v2 dD\nn6 v1 x6 y6");
    let listed = |since| {
        let lines = change_list(&Views::since(&town, since), &ALL);
        let brief = |line: &Value| format!("{} {} {}", line["action"], line["type"], line["id"]).replace('"', "");
        Vec::from_iter(lines.iter().map(brief)).join(", ")
    };
    let all = "modify node 1, modify node 3, delete node 4, create node 6, indirect way 1, indirect relation 1";
    assert_eq!(listed(100), all);
    assert_eq!(listed(101), "delete node 4, delete node 5, create node 6");
    assert_eq!(listed(102), "");
    assert_eq!(
        change_list(&Views::between(&town.path("s.tide"), 100, 101), &ALL)[1],
        json!({"type": "node", "id": 3, "action": "modify", "tags_changed": true, "geometry_changed": false})
    );
}

#[test]
fn the_change_file_takes_the_old_extract_to_the_new() {
    for seed in 1..=4 {
        let quirks = Quirks { low_returns: false, negative_ids: false, ..Quirks::random(seed) };
        let scene = Scene::of(World::new(seed, 300, quirks), 9);
        let store = store_of(&scene);
        for (since, until) in [(100, 109), (103, 104), (105, 105)] {
            let views = Views::between(&store, since, until);
            save_extract(&Extract::default(), &views.old, &scene.path("old.osm.pbf"));
            views.save_osm_change(&ALL, &scene.path("c.osc.gz")).succeeds();
            osmium(&scene.path(""), "apply-changes old.osm.pbf c.osc.gz -O -o new.osm.pbf");
            assert_same_lines(&osmium_opl(scene.path("new.osm.pbf")), &scene.snapshot(until).opl());
        }
    }
}

#[test]
fn a_version_that_fell_needs_a_person_and_nothing_is_written() {
    let mut town = town_with_pbf("n1 v5 x1 y1\nn2 v5 x2 y2");
    town.edit("n1 v6 dD\nn2 v6 dD");
    town.edit("n1 v3 x1 y1\nn2 v3 x2 y2");
    town.edit("n2 v4 dD");
    let file = town.path("c.osc");
    Views::since(&town, 100).save_osm_change(&ALL, &file).fails(ErrorKind::Replace).says("n1 (version 5 to 3)");
    assert!(!file.exists());

    town.edit("n1 v7 x1 y1");
    let views = Views::since(&town, 100);
    views.save_osm_change(&ALL, &file).succeeds();
    let applied = osmium(&town.path(""), "apply-changes base.osm.pbf c.osc -f opl");
    assert_eq!(
        applied,
        extract_opl(&Extract::default(), &views.new),
        "the delete of version 4 must not lose against 5"
    );
}

#[test]
fn a_region_and_a_filter_take_a_change_if_the_object_fits_before_or_after() {
    let mut town = Town::new(
        "n1 v1 Tamenity=cafe x1 y1\nn2 v1 Tamenity=cafe x1 y1\nn3 v1 Tamenity=cafe x1 y1\nn4 v1 Tamenity=cafe x9 y9\n\
         n5 v1 x0 y1\nn6 v1 x3 y1\nn7 v1 Tamenity=cafe x9 y9\nw1 v1 Thighway=path Nn5,n6\nr1 v1 Troute=bus Mw1@",
    );
    town.edit("n1 v2 dD\nn2 v2 Tamenity=cafe x9 y9\nn3 v2 x1 y1\nn4 v2 x1 y1\nn6 v2 x4 y1\nn7 v2 dD");
    let views = Views::since(&town, 100);
    let tagged = |expression| ChangeFilter { tags: tags(&[expression]), region: None };
    let within = |bbox| ChangeFilter { tags: None, region: region(bbox) };
    let listed = |filter| {
        let id = |line: &Value| format!("{}{}", &line["type"].as_str().unwrap()[..1], line["id"]);
        Vec::from_iter(change_list(&views, &filter).iter().map(id)).join(" ")
    };
    assert_eq!(listed(tagged("amenity=cafe")), "n1 n2 n3 n4 n7");
    assert_eq!(listed(within("0.5,0.5,2,2")), "n1 n2 n3 n4 w1 r1", "the way only crosses the box");
    let cafes_in_box = ChangeFilter { tags: tags(&["amenity=cafe"]), region: region("0.5,0.5,2,2") };
    assert_eq!(listed(cafes_in_box), "n1 n2 n3", "n4 never was a cafe in the box");

    views.save_osm_change(&within("8,8,10,10"), &town.path("c.osc")).succeeds();
    assert_eq!(read(town.path("c.osc")).matches("<node").count(), 3);
    let adiff = views.filtered_report(Report::AugmentedDiff, &tagged("w/highway")).succeeds();
    assert_eq!(adiff.matches("<action").count(), 1);
    let tiles = |filter| views.filtered_report(Report::Tiles(at_zoom("8")), &filter).succeeds();
    let of_path = tiles(tagged("w/highway"));
    assert!(!of_path.is_empty() && of_path.len() < tiles(ALL).len());
    assert_eq!(tiles(tagged("r/route")), of_path, "a route tells of its members");
}

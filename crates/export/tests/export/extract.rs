//! Extracts, against osmium.

use osmtide_export::{Extract, Strategy, read_region};
use osmtide_fixtures::Town;
use osmtide_testkit::{Quirks, Scene, World, assert_same_lines, osmium_extract, write_with_osmium};
use serde_json::json;

use crate::support::{
    STRATEGIES, assert_same_output, cut, extract_opl, osmium, region, store_of, tags, town_with_pbf, view_at,
};

const TRIANGLE: &str =
    "triangle\n1\n7.01 47.01\n7.09 47.02\n7.04 47.09\nEND\n!2\n7.04 47.03\n7.05 47.03\n7.045 47.05\nEND\nEND\n";

/// The first word of each line of OPL.
fn ids(opl: &str) -> String {
    Vec::from_iter(opl.lines().map(|line| line.split(' ').next().unwrap())).join(" ")
}

#[test]
fn regions_and_filters_equal_osmium_at_each_retained_revision() {
    for seed in 1..=3 {
        let scene = Scene::of(World::new(seed, 600, Quirks { negative_ids: false, ..Quirks::random(seed) }), 8);
        let folder = scene.path("");
        let store = store_of(&scene);
        scene.write("region.poly", TRIANGLE);
        let triangle = Some(read_region(&scene.path("region.poly")).unwrap());
        let bbox = region("7.02,47.03,7.06,47.07");
        for sequence in [103, 108] {
            write_with_osmium(scene.path("then.osm.pbf"), &scene.snapshot(sequence).opl(), "");
            let view = view_at(&store, sequence);
            for (region, option) in [(&bbox, "-b 7.02,47.03,7.06,47.07"), (&triangle, "-p region.poly")] {
                for strategy in STRATEGIES {
                    let ours = extract_opl(&Extract { region: region.clone(), strategy, filter: None }, &view);
                    let theirs = osmium_extract(&folder, &format!("then.osm.pbf {option}"), &strategy.to_string());
                    assert_same_lines(&ours, &theirs);
                }
            }
            scene.write("cut.opl", osmium_extract(&folder, "then.osm.pbf -p region.poly", "simple"));
            for filter in [&["w/highway"][..], &["r/type", "n/amenity"], &["a/*"]] {
                let theirs = |file| osmium(&folder, &format!("tags-filter {file} {} -f opl", filter.join(" ")));
                let everywhere = Extract { filter: tags(filter), ..Extract::default() };
                assert_same_output(&extract_opl(&everywhere, &view), &theirs("then.osm.pbf"));
                let in_triangle = Extract { region: triangle.clone(), strategy: Strategy::Simple, ..everywhere };
                assert_same_output(&extract_opl(&in_triangle, &view), &theirs("cut.opl"));
            }
        }
    }
}

#[test]
fn each_strategy_takes_what_osmium_takes_at_the_border() {
    let town = town_with_pbf(
        "n1 x-1 y-1\nn2 x5 y5\nn3 x6 y6\nn4 x7 y7\nn5 x8 y8\nn6 x-9 y0\nn7 x9 y0\n\
         w1 Nn1,n2\nw2 Nn2,n1,n99\nw3 Nn3,n4\nw4 Nn6,n7\n\
         r1 Mn1@,n2@\nr2 Mn2@,n1@\nr3 Mr1@,w1@\nr4 Ttype=boundary Mw4@,w1@\nr5 Mr1@,r10@\n\
         r6 Ttype=multipolygon Mw3@,w2@,n5@,r7@,w99@\nr7 Mn3@\nr8 Mn2@\nr9 Mw3@\nr10 Mr5@",
    );
    let expected =
        ["n1 w1 w2 r1 r3", "n1 n2 w1 w2 r1 r2 r3 r4 r5 r6 r10", "n1 n2 n3 n4 n5 w1 w2 w3 r1 r2 r3 r4 r5 r6 r10"];
    let region = "-2,-2,2,2".parse().unwrap();
    for (strategy, expected) in STRATEGIES.into_iter().zip(expected) {
        assert_eq!(ids(&cut(&town.path("s.tide"), &region, strategy)), expected);
        assert_eq!(ids(&cut(&town.path("base.osm.pbf"), &region, strategy)), expected);
        let theirs = osmium_extract(&town.path(""), "base.osm.pbf --bbox=-2,-2,2,2", &strategy.to_string());
        assert_eq!(ids(&theirs), expected);
    }
}

#[test]
fn a_polygon_file_is_known_by_its_content_however_it_was_saved() {
    let town = Town::new("n1 x7.03 y47.02\nn2 x7.045 y47.04\nn3 x8 y47");
    let rings = json!([[[7.01, 47.01], [7.09, 47.02], [7.04, 47.09]], [[7.04, 47.03], [7.05, 47.03], [7.045, 47.05]]]);
    for text in [TRIANGLE.to_owned(), format!("{:#}", json!({"type": "Polygon", "coordinates": rings}))] {
        town.write("REGION.TXT", format!("\u{feff}{}", text.replace('\n', "\r\n")));
        let region = read_region(&town.path("REGION.TXT")).unwrap();
        assert_eq!(ids(&cut(&town.path("s.tide"), &region, Strategy::default())), "n1");
    }
}

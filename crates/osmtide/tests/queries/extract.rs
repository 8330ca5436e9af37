//! `osmtide extract`, against osmium.

use osmtide_testkit::{Quirks, Scene, World, assert_same_lines, osmium_extract, write_with_osmium};
use serde_json::json;

use crate::support::{STRATEGIES, Site, assert_same_output, ids};

const TRIANGLE: &str =
    "triangle\n1\n7.01 47.01\n7.09 47.02\n7.04 47.09\nEND\n!2\n7.04 47.03\n7.05 47.03\n7.045 47.05\nEND\nEND\n";

#[test]
fn regions_and_filters_equal_osmium_at_each_retained_revision() {
    for seed in 1..=3 {
        let scene = Scene::of(World::new(seed, 600, Quirks { negative_ids: false, ..Quirks::random(seed) }), 8);
        scene.osmtide("import town.osm.pbf s.tide").succeeds();
        scene.osmtide("update s.tide").succeeds();
        scene.write("region.poly", TRIANGLE);
        for sequence in [103, 108] {
            let file = scene.path("then.osm.pbf");
            write_with_osmium(&file, &scene.snapshot(sequence).opl(), "");
            let ours = |options: &str| scene.osmtide(&format!("extract s.tide --at {sequence} -f opl {options}"));
            let osmium = |words: &str| osmtide_testkit::Program::osmium(words).within(scene.path(""));
            for region in ["-b 7.02,47.03,7.06,47.07", "-p region.poly"] {
                for strategy in STRATEGIES {
                    let theirs = osmium_extract(&scene.path(""), &format!("then.osm.pbf {region}"), strategy);
                    assert_same_lines(&ours(&format!("{region} -s {strategy}")).succeeds().stdout, &theirs);
                }
            }
            scene.write("cut.opl", osmium_extract(&scene.path(""), "then.osm.pbf -p region.poly", "simple"));
            for filter in ["w/highway", "r/type n/amenity", "a/*"] {
                let theirs = |file| osmium(&format!("tags-filter {file} {filter} -f opl"));
                assert_same_output(ours(&format!("--filter {filter}")), theirs("then.osm.pbf"));
                assert_same_output(ours(&format!("-p region.poly -s simple --filter {filter}")), theirs("cut.opl"));
            }
        }
    }
}

#[test]
fn each_strategy_takes_what_osmium_takes_at_the_border() {
    let site = Site::of_opl(
        "n1 x-1 y-1\nn2 x5 y5\nn3 x6 y6\nn4 x7 y7\nn5 x8 y8\nn6 x-9 y0\nn7 x9 y0
         w1 Nn1,n2\nw2 Nn2,n1,n99\nw3 Nn3,n4\nw4 Nn6,n7
         r1 Mn1@,n2@\nr2 Mn2@,n1@\nr3 Mr1@,w1@\nr4 Ttype=boundary Mw4@,w1@\nr5 Mr1@,r10@
         r6 Ttype=multipolygon Mw3@,w2@,n5@,r7@,w99@\nr7 Mn3@\nr8 Mn2@\nr9 Mw3@\nr10 Mr5@",
    );
    let expected =
        ["n1 w1 w2 r1 r3", "n1 n2 w1 w2 r1 r2 r3 r4 r5 r6 r10", "n1 n2 n3 n4 n5 w1 w2 w3 r1 r2 r3 r4 r5 r6 r10"];
    for (strategy, expected) in STRATEGIES.into_iter().zip(expected) {
        let options = format!("-s {strategy} -f opl");
        assert_eq!(ids(&site.output(&format!("extract s.tide -b -2,-2,2,2 {options}"))), expected);
        assert_eq!(ids(&site.output(&format!("extract base.osm.pbf -b -2,-2,2,2 {options}"))), expected);
        assert_eq!(ids(&osmium_extract(&site.path(""), "base.osm.pbf --bbox=-2,-2,2,2", strategy)), expected);
    }
}

#[test]
fn only_the_whole_store_carries_its_position() {
    let scene = Scene::new(3);
    scene.osmtide("import town.osm.pbf s.tide").succeeds();
    scene.osmtide("update s.tide").succeeds();
    scene.osmtide("extract s.tide --at 101 -o then.osm.pbf").succeeds();
    scene.assert_file_at("then.osm.pbf", 101);
    scene.osmtide("update then.osm.pbf").succeeds();
    scene.assert_file_at("then.osm.pbf", 103);
    for part in ["-b 7,47,7.05,47.05", "--filter highway"] {
        scene.osmtide("extract s.tide -O -o part.osm.pbf").args(part).succeeds();
        let fields = ["sequence_number", "base_url", "timestamp"].map(|field| scene.header("part.osm.pbf", field));
        assert_eq!(fields, ["", "", &scene.time(103).to_string()]);
    }
}

#[test]
fn a_polygon_file_is_known_by_its_content_however_it_was_saved() {
    let site = Site::of_opl("n1 x7.03 y47.02\nn2 x7.045 y47.04\nn3 x8 y47");
    let rings = json!([[[7.01, 47.01], [7.09, 47.02], [7.04, 47.09]], [[7.04, 47.03], [7.05, 47.03], [7.045, 47.05]]]);
    for text in [TRIANGLE.to_owned(), format!("{:#}", json!({"type": "Polygon", "coordinates": rings}))] {
        site.write("REGION.TXT", &format!("\u{feff}{}", text.replace('\n', "\r\n")));
        assert_eq!(ids(&site.output("extract s.tide -p REGION.TXT -f opl")), "n1");
    }
}

#[test]
fn mistakes_are_named_and_replace_nothing() {
    let site = Site::of_opl("n1 x1 y1");
    site.write("old.opl", "old");
    site.osmtide("extract s.tide -o old.opl").exits(2).says("give -O");
    site.osmtide("extract s.tide -O -o old.opl -b 2,0,1,1").exits(2).says("west is greater than east");
    site.osmtide("extract s.tide -O -o old.opl -p old.opl").exits(2).says("old.opl");
    site.osmtide("extract s.tide -O -o old.opl --filter x/y").exits(2).says("not an object type");
    site.osmtide("extract s.tide -O -o old.opl --at rev:5").exits(2);
    site.osmtide("extract s.tide -O -o s.tide -f pbf").exits(2).says("would replace s.tide");
    site.osmtide("extract base.osm.pbf -O -o old.opl --at rev:0").exits(2).says("needs a store");
    assert_eq!(site.read("old.opl"), "old");
    let summary = site.osmtide("extract s.tide -O -o old.opl --json").succeeds().json();
    assert_eq!(summary, json!({"revision": 0, "objects": {"nodes": 1, "ways": 0, "relations": 0}}));
}

#[test]
fn an_empty_result_comes_with_its_likely_cause() {
    let site =
        Site::of_opl("n1 Tamenity=bench x10.5 y50.5\nn2 x10.6 y50.6\nw1 Thighway=path Nn1,n2\nr1 Troute=bicycle Mw1@");
    site.write("swapped.poly", "a\n1\n50 10\n51 10\n51 11\n50 11\nEND\nEND\n");
    for source in ["s.tide", "base.osm.pbf", "base.opl"] {
        for command in ["extract -f opl", "export"] {
            let run = |options: &str| site.osmtide(command).arg(source).args(options).succeeds();
            run("-b 50,10,51,11").says("latitude first; longitude comes first, as in 10,50,11,51");
            run("-p swapped.poly").says("the polygon seems to have latitude first");
            run("-b 1,1,2,2").says("no data in or near 1,1,2,2");
            run("--filter Highway").says("no object matches the filter");
            run("-b 10,50,11,51 --filter n/highway").says("no object in the region matches");
            assert_eq!(run("-b 10,50,11,51 --filter highway").stderr, "");
        }
        let run = |words: &str| site.osmtide(&words.replace("SOURCE", source)).succeeds();
        run("export SOURCE --filter r/route=bicycle").says("empty: the filter matches relations that have no geometry");
        run("export SOURCE --filter w/highway r/route").says("(1, such as r1)");
        run("export SOURCE --geometry-types polygon").says("--geometry-types");
        run("tags-filter SOURCE shop -f opl").says("no object matches the filter");
    }
    site.write("nothing.opl", "");
    site.write("ways.opl", "w1 Thighway=path Nn1,n2\n");
    site.osmtide("extract nothing.opl -b 1,1,2,2 -f opl").succeeds().says("the source has no objects");
    site.osmtide("merge nothing.opl -f opl").succeeds().says("the result is empty");
    site.osmtide("export ways.opl").succeeds().says("lacks the nodes of its ways");
    site.osmtide("tags-filter ways.opl -i highway -f opl").succeeds().says("every object matches");
}

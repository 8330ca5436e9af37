//! `osmtide extract`: its options, its headers and its messages.

use osmtide_testkit::{Program, Scene, osmium_extract};
use serde_json::json;

use crate::support::{Site, assert_same_output};

#[test]
fn a_filter_applies_to_the_cut_of_a_region_at_a_point() {
    let scene = Scene::new(3);
    scene.osmtide("import town.osm.pbf s.tide").succeeds();
    scene.osmtide("update s.tide").succeeds();
    scene.write("region.poly", "triangle\n1\n7.01 47.01\n7.09 47.02\n7.04 47.09\nEND\nEND\n");
    scene.write("then.opl", scene.snapshot(101).opl());
    for strategy in ["simple", "complete_ways", "smart"] {
        scene.write("cut.opl", osmium_extract(&scene.path(""), "then.opl -p region.poly", strategy));
        assert_same_output(
            scene.osmtide("extract s.tide --at 101 -p region.poly --filter w/highway r/type -f opl -s").arg(strategy),
            Program::osmium("tags-filter cut.opl w/highway r/type -f opl").within(scene.path("")),
        );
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
    for source in ["s.tide", "base.osm.pbf", "base.opl"] {
        for command in ["extract -f opl", "export"] {
            let run = |options: &str| site.osmtide(command).arg(source).args(options).succeeds();
            run("-b 50,10,51,11").says("latitude first; longitude comes first, as in 10,50,11,51");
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

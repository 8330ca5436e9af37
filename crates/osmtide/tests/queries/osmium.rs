//! Command lines that were written for osmium, against osmium.

use osmtide_testkit::{Quirks, Scene, World, assert_same_lines, shared_data};
use serde_json::{Value, json};

use crate::support::{Site, assert_same_output, ids, unindent};

/// The same random town as a store, as a PBF of many blocks with and without the claim of order, and as XML.
const SOURCES: [&str; 4] = ["s.tide", "blocks.osm.pbf", "unclaimed.osm.pbf", "town.osm"];
const BOX: &str = "-b 7.02,47.03,7.06,47.07";

fn town() -> Site {
    let scene = Scene::of(World::new(7, 1500, Quirks { negative_ids: false, ..Quirks::ALL }), 1);
    let site = Site::of_opl(&scene.snapshot(101).opl());
    site.output("sort base.osm.pbf -o blocks.osm.pbf -f pbf,pbf_block_size=20");
    site.output("cat blocks.osm.pbf -o unclaimed.osm.pbf -f pbf,pbf_block_size=20 --output-header sorting=");
    site.output("cat base.osm.pbf -o town.osm");
    site
}

/// Checks that each source gives the objects and the exit code that osmium gives for `base.osm.pbf`.
#[track_caller]
fn assert_as_osmium(site: &Site, command: &str, options: &str) {
    let theirs = site.osmium(command).args("base.osm.pbf -f opl").args(options).run();
    assert!(!theirs.stdout.is_empty(), "{command} {options}: {}", theirs.stderr);
    for source in SOURCES {
        println!("{command} {source} {options}");
        let ours = site.osmtide(command).arg(source).args("-f opl").args(options).run();
        assert_same_lines(&ours.stdout, &theirs.stdout);
        assert_eq!(ours.code, theirs.code, "{}", ours.stderr);
    }
}

#[test]
fn extract_takes_the_options_of_each_strategy() {
    let site = town();
    for options in [
        "--clean version --clean user --clean timestamp",
        "-S relations=false",
        "-s smart",
        "-s smart -S types=any",
        "-s smart -S types=route,restriction",
        "-s smart -S types=none -S complete-partial-relations=30",
    ] {
        assert_as_osmium(&site, "extract", &format!("{BOX} {options}"));
    }
    // osmium has had `tags` only since 1.16.
    assert_same_output(
        site.osmtide("extract s.tide -f opl -s smart -S types=any -S tags=type=route,type=restriction").args(BOX),
        site.osmium("extract base.osm.pbf -f opl -s smart -S types=route,restriction").args(BOX),
    );
    site.osmtide("extract s.tide -f opl -S types=any").args(BOX).succeeds().says("-S types is ignored");
    site.osmtide("extract s.tide -f opl -s smart -S complete-partial-relations=x").exits(2).says("1 to 100");
    for (option, expected) in [("", ""), ("--set-bounds", "(7.02,47.03,7.06,47.07)")] {
        site.output(&format!("extract town.osm {BOX} {option} -O -o box.osm.pbf"));
        assert_eq!(site.osmium("fileinfo -g header.boxes box.osm.pbf").succeeds().stdout.trim(), expected);
    }
}

#[test]
fn a_config_cuts_several_regions_of_every_form() {
    let site = town();
    let ring = json!([[7.01, 47.01], [7.09, 47.02], [7.04, 47.09], [7.01, 47.01]]);
    for folder in ["ours", "theirs", "config"] {
        std::fs::create_dir(site.path(folder)).unwrap();
    }
    let boundary =
        "n1 x7.01 y47.01\nn2 x7.09 y47.02\nn3 x7.04 y47.09\nn4 x7.03 y47.02\nn5 x7.06 y47.03\nn6 x7.04 y47.06
                    w1 Nn1,n2,n3\nw2 Nn3,n1\nw3 Nn4,n5,n6,n4\nr1 Ttype=boundary,name=A Mw1@outer,w2@outer,w3@inner";
    site.write("config/border.opl", &unindent(boundary));
    let header = json!({"generator": "mine", "osmosis_replication_timestamp": null});
    let extracts = json!([
        {"output": "0.pbf", "bbox": [7.06, 47.07, 7.02, 47.03], "description": "any corners", "output_header": header},
        {"output": "1.pbf", "bbox": {"left": 7.0, "right": 7.03, "top": 47.1, "bottom": 47.0}},
        {"output": "2.pbf", "polygon": [ring]},
        {"output": "3.pbf", "multipolygon": [[ring]], "output_format": "pbf,add_metadata=false"},
        {"output": "4.pbf", "polygon": {"file_name": "border.opl", "file_type": "osm"}},
    ]);
    site.write("config/all.json", &json!({"directory": "theirs", "extracts": extracts}).to_string());
    site.osmium("extract base.osm.pbf -s smart -c config/all.json").succeeds();
    for source in ["s.tide", "blocks.osm.pbf"] {
        site.output(&format!("extract {source} -s smart -c config/all.json -d ours -O"));
        for number in 0..5 {
            let objects = |folder: &str| site.osmium(&format!("cat -f opl {folder}/{number}.pbf"));
            assert_same_output(objects("ours"), objects("theirs"));
        }
        let field = |name: &str| site.osmium(&format!("fileinfo ours/0.pbf -g header.option.{name}")).succeeds().stdout;
        assert_eq!([field("generator"), field("osmosis_replication_timestamp")], ["mine\n", "2030-01-01T00:00:00Z\n"]);
    }
    assert_as_osmium(&site, "extract", "-p config/border.opl");

    site.write("open.opl", &unindent(boundary).replace("w2 Nn3,n1\n", ""));
    site.osmtide("extract s.tide -p open.opl -f opl").exits(2).says("r1 is broken: way 2 is missing");
    site.write("bad.json", r#"{"extracts": [{"output": "a.opl", "box": [1, 1, 2, 2]}]}"#);
    site.osmtide("extract s.tide -c bad.json").exits(2).says(r#"unknown key "box""#).says("did you mean `bbox`?");
    site.write("own.json", r#"{"extracts": [{"output": "a.opl", "comment": "the east"}]}"#);
    site.osmtide("extract s.tide -c own.json").exits(2).says(r#""comment" is ignored"#).says("exactly one of bbox");
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_history_keeps_every_version_of_what_was_ever_inside() {
    let site = Site::empty();
    let history = shared_data("history/andorra.osh.pbf");
    for words in ["extract -H -b 1.52,42.50,1.53,42.51", "tags-filter -R w/highway=primary", "getid -H -r w6165450"] {
        let (command, options) = words.split_once(' ').unwrap();
        let options = format!("{options} -f opl");
        assert_same_output(
            site.osmtide(command).arg(&history).args(&options),
            site.osmium(command).arg(&history).args(&options),
        );
    }
}

#[test]
fn tags_filter_inverts_omits_and_strips() {
    let site = town();
    site.write("filter.txt", "# roads\nw/highway # all of them\n\nr/type=route\n");
    for options in
        ["n/amenity", "-R highway", "-i w/highway", "-i -R *", "-t r/type", "-i -t highway", "-t -e filter.txt"]
    {
        assert_as_osmium(&site, "tags-filter", options);
    }
    let piped = site.osmtide("tags-filter - -F opl -f opl w/highway").stdin(site.read("base.opl"));
    assert_same_output(piped, site.osmium("tags-filter base.opl -f opl w/highway"));
}

#[test]
fn getid_takes_ids_from_everywhere() {
    let site = town();
    let all = ids(&site.read("base.opl"));
    let some = |letter| Vec::from_iter(all.split(' ').filter(|id| id.starts_with(letter)).step_by(17).take(6));
    let [nodes, ways, relations] = ['n', 'w', 'r'].map(some);
    site.write("ids.txt", &format!("# some\n{} and more\n\n  {}#this too\n", ways[0], &nodes[1][1..]));
    site.output(&format!("get s.tide {} -o ids.osm", ways.join(" ")));
    for options in [
        format!("{} {}", nodes.join(","), relations.join(";")),
        format!("--default-type way {} n999999999", &ways[1][1..]),
        format!("-r {}", relations.join(" ")),
        format!("-r -t {}", ways.join(" ")),
        "-i ids.txt -I ids.osm".to_owned(),
    ] {
        assert_as_osmium(&site, "getid", &options);
    }
    site.osmtide("getid s.tide 999999999 -f opl").exits(1).says("lacks 1 object: n999999999").says("taken for a node");
    site.osmtide("getid s.tide -i - -f opl").stdin("n1\nfoo\n").exits(2).says("line 2");
    let saved_on_windows = format!("\u{feff}{}\r\n{}\r\n", nodes[0], ways[0]);
    let found = site.osmtide("getid s.tide -i - -f opl").stdin(saved_on_windows).succeeds().stdout;
    assert_eq!(ids(&found), format!("{} {}", nodes[0], ways[0]));
}

#[test]
fn an_unsorted_file_gives_all_its_objects_whatever_its_header_claims() {
    let site = town();
    let opl = site.read("base.opl");
    site.write("backwards.opl", &opl.lines().rev().map(|line| format!("{line}\n")).collect::<String>());
    site.output("cat backwards.opl -o liar.osm.pbf -f pbf,pbf_block_size=20 --output-header sorting=Type_then_ID");
    let some = Vec::from_iter(ids(&opl).split(' ').step_by(100)).join(",");
    for (command, options) in [("getid", &*some), ("tags-filter", "w/highway")] {
        let options = format!("liar.osm.pbf -f opl {options}");
        assert_same_output(site.osmtide(command).args(&options), site.osmium(command).args(&options));
    }
    site.osmtide("merge liar.osm.pbf -f opl").exits(2).says("not sorted");
    site.osmtide("check-refs liar.osm.pbf").exits(2).says("not sorted");
}

#[test]
fn merge_joins_overlapping_neighbours_and_copies_their_blocks() {
    let site = town();
    site.output("extract s.tide -b 6,46,7.05,48 -o west.osm.pbf -f pbf,pbf_block_size=30");
    site.output("extract s.tide -b 7.04,46,8,48 -o east.osm");
    for inputs in ["west.osm.pbf east.osm", "east.osm blocks.osm.pbf west.osm.pbf", "blocks.osm.pbf"] {
        site.output(&format!("merge {inputs} -O -o all.osm.pbf"));
        assert_same_output(site.osmium("cat all.osm.pbf -f opl"), site.osmium("merge -f opl").args(inputs));
    }
    let blocks = |name| osmtide_formats::PbfFile::open(&site.path(name)).unwrap().block_count();
    assert_eq!(blocks("all.osm.pbf"), blocks("blocks.osm.pbf"));
    assert_same_output(site.osmtide("merge s.tide east.osm -f opl"), site.osmium("cat base.osm.pbf -f opl"));
}

#[test]
fn merge_keeps_the_newest_version_of_neighbours_of_different_days() {
    let site = Site::empty();
    site.write("a.opl", "n1 v1 x1 y1\nn2 v1 x2 y2\nn4 v3 x4 y4\nn5 v1 Ta=b x5 y5\n");
    site.write("b.opl", "n2 v2 x2 y3\nn3 v1 x3 y3\nn4 v2 x4 y5\nn5 v1 x5 y5\n");
    for inputs in ["a.opl b.opl", "b.opl a.opl"] {
        let outcome = site.osmtide("merge -O -o both.osm.pbf --json").args(inputs).succeeds();
        let counts = outcome.says("several versions: 2").says("same version: 1, such as n5").json();
        assert_eq!(counts, json!({"read": 8, "written": 5, "outdated": 2, "conflicts": 1}));
        let merged = site.output("cat both.osm.pbf -f opl,add_metadata=version");
        assert_eq!(
            merged,
            "n1 v1 dV T x1 y1\nn2 v2 dV T x2 y3\nn3 v1 dV T x3 y3\nn4 v3 dV T x4 y4\nn5 v1 dV Ta=b x5 y5\n"
        );
    }
    site.output("import both.osm.pbf both.tide");
    for options in ["-H -f opl", "-f osh.opl"] {
        assert_eq!(ids(&site.output(&format!("merge a.opl b.opl {options}"))), "n1 n2 n2 n3 n4 n4 n5");
    }
}

#[test]
fn check_refs_counts_and_names_what_is_missing() {
    let site = Site::of_opl("n1 x1 y1\nw1 Nn1,n9,n8,n9\nr1 Mn1@,n7@,w5@,n7@,r9@,r8@,r2@\nr2 Mn7@,w1@,r9@,r1@");
    for options in ["", "-i", "-r", "-r -i"] {
        let theirs = site.osmium("check-refs base.osm.pbf").args(options).exits(1);
        for source in ["s.tide", "base.osm.pbf", "base.opl"] {
            let ours = site.osmtide("check-refs").arg(source).args(options).exits(1);
            assert_eq!([&ours.stdout, &ours.stderr], [&theirs.stdout, &theirs.stderr]);
        }
    }
    let counts = site.osmtide("check-refs s.tide -r --json").exits(1).json();
    assert_eq!(counts["missing_in_relations"], json!({"nodes": 1, "ways": 1, "relations": 3}));
    site.write("ways.opl", "n1 x1 y1\nw1 Nn1\nr1 Mw2@\n");
    site.osmtide("check-refs ways.opl").succeeds();
    site.osmtide("check-refs ways.opl -r").exits(1);
}

const SHAPES: &str = "
    n1 v1 t2020-01-01T00:00:00Z c3 i4 uA%9%b x0.5 y0.5
    n2 v1 t2020-01-01T00:00:00Z x9.5 y0.5
    n3 v1 t2020-01-01T00:00:00Z Tname=a%22%%5c%%a%b x9.5 y9.5
    w1 v1 t2020-01-01T00:00:00Z Nn1,n2,n3,n1
    w2 v1 t2020-01-01T00:00:00Z Tbuilding=yes Nn1,n2,n3,n1
    w3 v1 t2020-01-01T00:00:00Z Tarea=yes Nn1,n2,n3,n1
    w4 v1 t2020-01-01T00:00:00Z Tarea=no,landuse=grass Nn1,n2,n3,n1
    w5 v1 t2020-01-01T00:00:00Z Tarea=yes Nn1,n2
    w6 v1 t2020-01-01T00:00:00Z Tbarrier=wall Nn1,n2,n1
    r1 v2 t2020-01-01T00:00:00Z Ttype=multipolygon,landuse=forest Mw1@outer
    r2 v2 t2020-01-01T00:00:00Z Ttype=boundary Mw1@outer";

fn sorted_lines(text: &str, normal: impl Fn(&str) -> String) -> Vec<String> {
    let mut lines = Vec::from_iter(text.lines().map(normal));
    lines.sort();
    lines
}

#[test]
fn export_gives_the_features_of_osmium_for_its_options() {
    let site = Site::of_opl(SHAPES);
    let as_json = |line: &str| serde_json::from_str::<Value>(line.trim_start_matches('\u{1e}')).unwrap().to_string();
    let every_attribute = "-a way_nodes,type,id,version,changeset,timestamp,uid,user";
    for options in [
        &format!("-f geojsonseq -n -u type_id {every_attribute}"),
        "-f geojsonseq -a id --geometry-types point,linestring -u counter",
        "-f geojsonseq -a type,id --geometry-types polygon -E",
        "-f pg",
        "-f pg -x tags_type=hstore",
        &format!("-f pg -n -u type_id {every_attribute}"),
    ] {
        let normal = |line: &str| if options.contains("pg") { line.to_owned() } else { as_json(line) };
        let theirs = sorted_lines(&site.osmium("export base.osm.pbf").args(options).succeeds().stdout, normal);
        for source in ["s.tide", "base.osm.pbf"] {
            assert_eq!(sorted_lines(&site.output(&format!("export {source} {options}")), normal), theirs, "{options}");
        }
    }
    let in_corner = site.osmtide("export s.tide -n -b 0,0,1,1 --geometry-types point").succeeds().json();
    assert_eq!(in_corner["properties"], json!({"@type": "node", "@id": 1}));
    let lines = site.output("export s.tide --geometry-types linestring --filter building --rules osmtide");
    assert_eq!(lines, "");
}

#[test]
fn export_stops_at_a_broken_object_on_request_and_refuses_a_config_by_name() {
    let site = Site::of_opl("n1 Ta=b x1 y1\nw1 Thighway=path Nn1,n2");
    site.osmtide("export s.tide -E -o all.geojson").exits(2).says("w1 is broken (missing_node)");
    assert!(!site.path("all.geojson").exists());
    site.osmtide("export s.tide -c export.json").exits(2).says("--config export.json");
    site.osmtide("export s.tide -a name").exits(2).says("way_nodes");
}

#[test]
fn a_file_with_several_versions_draws_a_warning_unless_it_is_called_a_history() {
    let site = Site::empty();
    site.write("h.opl", "n1 v1 x1 y1\nn1 v2 x5 y5\nn2 v1 x6 y6\nn3 v1 x7 y7\nw1 v1 Nn1\nw1 v2 Nn2\n");
    site.osmtide("extract h.opl -b 0,0,2,2 -f opl").succeeds().says("n1 is there more than once");
    assert_eq!(site.osmtide("extract h.opl -H -b 0,0,2,2 -o h.pbf").succeeds().stderr, "");
    assert_eq!(ids(&site.output("cat h.pbf -f opl")), "n1 n1 n2 w1 w1");
    assert_eq!(site.osmium("fileinfo -g header.with_history h.pbf").succeeds().stdout, "yes\n");
}

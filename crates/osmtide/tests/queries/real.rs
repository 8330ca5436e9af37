//! Real streams, snapshots and the multipolygon grid.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use geo::{Coord, MultiPolygon, Polygon, Relate, Validation};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, assert_same_lines, osmium_extract, shared_data};
use serde_json::Value;

use crate::support::{STRATEGIES, Site, assert_same_output, id_of};

struct Place {
    bbox: &'static str,
    polygon: &'static str,
}

const MONACO: Place = Place {
    bbox: "7.415,43.73,7.425,43.738",
    polygon: "town\n1\n7.41 43.727\n7.43 43.735\n7.436 43.749\n7.42 43.738\nEND\nEND\n",
};
const LIECHTENSTEIN: Place = Place {
    bbox: "9.50,47.12,9.54,47.15",
    polygon: "town\n1\n9.49 47.15\n9.56 47.16\n9.52 47.19\nEND\n!2\n9.51 47.16\n9.52 47.16\n9.515 47.17\nEND\nEND\n",
};

#[track_caller]
fn assert_same_objects(site: &Site, ours: &str, theirs: &str) {
    let checksum = |file| site.osmium("fileinfo -e -c -g data.crc32").arg(file).succeeds().stdout;
    if checksum(ours) != checksum(theirs) {
        assert_same_output(site.osmium("cat -f opl").arg(ours), site.osmium("cat -f opl").arg(theirs));
    }
}

/// Compares the store with `expected.osm.pbf`: whole, cut, filtered, and as reached by the change file from the base.
fn assert_equal_to_osmium(site: &Site, place: &Place) {
    site.output("extract s.tide -O -o ours.osm.pbf");
    assert_same_objects(site, "ours.osm.pbf", "expected.osm.pbf");
    site.write("town.poly", place.polygon);
    for region in [&format!("-b {}", place.bbox), "-p town.poly"] {
        for strategy in STRATEGIES {
            let theirs = osmium_extract(&site.path(""), &format!("expected.osm.pbf {region}"), strategy);
            for source in ["s.tide", "expected.osm.pbf"] {
                assert_same_lines(&site.output(&format!("extract {source} {region} -s {strategy} -f opl")), &theirs);
            }
        }
    }
    let filter = "w/highway=primary,secondary r/type=route,restriction n/amenity a/leisure -f opl";
    let [ours, theirs] = [site.osmtide("extract s.tide --filter"), site.osmium("tags-filter expected.osm.pbf")];
    assert_same_output(ours.args(filter), theirs.args(filter));
}

fn assert_change_file_applies(site: &Site, since: &str) {
    site.output(&format!("extract s.tide --at {since} -O -o old.osm.pbf"));
    site.output(&format!("changes s.tide --since {since} -O -o all.osc"));
    site.osmium("apply-changes old.osm.pbf all.osc -O -o new.osm.pbf").succeeds();
    assert_same_objects(site, "new.osm.pbf", "expected.osm.pbf");
}

fn after_stream(name: &str, sequences: std::ops::RangeInclusive<u32>, place: &Place) {
    let site = Site::empty();
    let folder = shared_data(name);
    site.osmtide("import").arg(folder.join("base.osm.pbf")).arg("s.tide").succeeds();
    site.osmtide("update s.tide --server").arg(folder.join("stream")).succeeds();
    fs::copy(folder.join("base.osm.pbf"), site.path("expected.osm.pbf")).unwrap();
    for diff in sequences.map(|sequence| folder.join("stream").join(diff_path(sequence))) {
        site.osmium("apply-changes expected.osm.pbf -f pbf,pbf_compression=none -o next.osm.pbf").arg(diff).succeeds();
        fs::rename(site.path("next.osm.pbf"), site.path("expected.osm.pbf")).unwrap();
    }
    assert_equal_to_osmium(&site, place);
    assert_change_file_applies(&site, "rev:0");
}

fn along_snapshots(names: &[&str], place: &Place) {
    let mut site = Site::empty();
    site.import(&shared_data(names[0]));
    fs::copy(site.path("base.osm.pbf"), site.path("expected.osm.pbf")).unwrap();
    let expected = site.path("expected.osm.pbf");
    let next = site.path("next.osm.pbf");
    for snapshot in names[1..].iter().map(|name| shared_data(name)) {
        site.advance(|diff: &Path| {
            Program::osmium("derive-changes").arg(&expected).arg(&snapshot).arg("-o").arg(diff).succeeds();
            Program::osmium("apply-changes").arg(&expected).arg(diff).arg("-o").arg(&next).succeeds();
        });
        fs::rename(&next, &expected).unwrap();
    }
    assert_equal_to_osmium(&site, place);
    assert_change_file_applies(&site, "rev:0");
    assert_same_output(site.osmtide("export s.tide"), site.osmtide("export expected.osm.pbf"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn monaco_after_its_stream() {
    after_stream("streams/monaco-2021-08", 3048..=3076, &MONACO);
}

#[test]
#[ignore = "needs ../shared/data"]
fn liechtenstein_after_its_stream() {
    after_stream("streams/liechtenstein-2019-11", 2435..=2437, &LIECHTENSTEIN);
}

#[test]
#[ignore = "needs ../shared/data"]
fn monaco_along_its_snapshots() {
    let dates = ["2015-04-27", "2015-07-07", "2016-01-01", "2021-04-21", "2023-12-26", "2026-03-10"];
    along_snapshots(
        &dates.map(|date| format!("snapshots/monaco-{date}.osm.pbf")).each_ref().map(String::as_str),
        &MONACO,
    );
}

#[test]
#[ignore = "needs ../shared/data"]
fn liechtenstein_along_its_snapshots() {
    let names = ["snapshots/liechtenstein-2021-10-28.osm.pbf", "snapshots/liechtenstein-2022-07-25.osm.pbf"];
    along_snapshots(&names, &LIECHTENSTEIN);
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_real_history_exports_as_the_snapshot_that_osmium_takes_of_it() {
    let site = Site::empty();
    let history = shared_data("history/andorra.osh.pbf");
    site.osmium("time-filter -o then.osm.pbf").arg(&history).arg("2014-01-01T00:00:00Z").succeeds();
    assert_same_output(site.osmtide("export --at 2014-01-01").arg(history), site.osmtide("export then.osm.pbf"));
}

fn to_area(polygons: Vec<Vec<Vec<[f64; 2]>>>) -> MultiPolygon {
    let polygon = |rings: Vec<Vec<[f64; 2]>>| {
        let mut rings = rings.into_iter().map(|ring| ring.into_iter().map(Coord::from).collect());
        Polygon::new(rings.next().unwrap(), rings.collect())
    };
    polygons.into_iter().map(polygon).collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_grid_gives_each_valid_case_its_area_and_no_case_an_invalid_one() {
    let site = Site::empty();
    let folder = shared_data("osm-testdata/grid/data");
    site.osmium("sort -o grid.osm.pbf").arg(folder.join("all.osm")).succeeds();
    site.output("import grid.osm.pbf s.tide");
    let outcome = site.osmtide("export s.tide -v").succeeds();
    let features = outcome.json_lines().into_iter().filter(|feature| feature["geometry"]["type"] == "MultiPolygon");
    let areas = BTreeMap::from_iter(features.map(|mut feature| {
        (id_of(&feature), to_area(serde_json::from_value(feature["geometry"]["coordinates"].take()).unwrap()))
    }));
    areas.iter().for_each(|(id, area)| assert!(area.is_valid(), "{id}"));
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("tests.json")).unwrap()).unwrap();
    let mut valid = 0;
    for expected in cases.iter().filter_map(|case| case["areas"]["default"].as_array()).flatten() {
        let id = format!("{}{}", &expected["from_type"].as_str().unwrap()[..1], expected["from_id"]);
        let Some(wkt) = expected["wkt"].as_str().unwrap().strip_prefix("MULTIPOLYGON") else {
            assert!(areas.contains_key(&id) || outcome.stderr.contains(&format!("{id} is broken")), "{id}");
            continue;
        };
        let json = wkt.replace(", ", ",").replace(',', "],[").replace(' ', ",").replace('(', "[").replace(')', "]");
        let area = to_area(serde_json::from_str(&format!("[{json}]")).unwrap());
        assert!(areas.get(&id).is_some_and(|ours| ours.relate(&area).is_equal_topo()), "{id}");
        valid += 1;
    }
    assert_eq!(valid, 76);
}

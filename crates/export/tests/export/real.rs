//! Real streams, snapshots and the multipolygon grid.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use geo::{Coord, MultiPolygon, Polygon, Relate, Validation};
use osmtide_export::{ChangeFilter, Export, Extract, Layout, read_region};
use osmtide_fixtures::{Town, update};
use osmtide_geometry::Outcome;
use osmtide_store::{ImportOptions, Revision, Store, import};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Folder, Program, assert_same_lines, osmium_extract, osmium_opl, shared_data};
use serde_json::Value;

use crate::support::{
    Objects, STRATEGIES, Views, assert_same_output, cut, extract_opl, id_of, latest, osmium, save_extract, tags,
};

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
fn assert_same_objects(folder: &Path, ours: &str, theirs: &str) {
    let checksum = |file| osmium(folder, &format!("fileinfo -e -c -g data.crc32 {file}"));
    if checksum(ours) != checksum(theirs) {
        assert_same_output(&osmium_opl(folder.join(ours)), &osmium_opl(folder.join(theirs)));
    }
}

/// Compares the folder's store with its `expected.osm.pbf`: whole, cut and filtered.
fn assert_equal_to_osmium(folder: &Path, place: &Place) {
    let view = latest(&folder.join("s.tide"));
    save_extract(&Extract::default(), &view, &folder.join("ours.osm.pbf"));
    assert_same_objects(folder, "ours.osm.pbf", "expected.osm.pbf");

    fs::write(folder.join("town.poly"), place.polygon).unwrap();
    let bbox = place.bbox.parse().unwrap();
    let polygon = read_region(&folder.join("town.poly")).unwrap();
    for (region, option) in [(bbox, format!("-b {}", place.bbox)), (polygon, "-p town.poly".to_owned())] {
        for strategy in STRATEGIES {
            let theirs = osmium_extract(folder, &format!("expected.osm.pbf {option}"), &strategy.to_string());
            for source in ["s.tide", "expected.osm.pbf"] {
                assert_same_lines(&cut(&folder.join(source), &region, strategy), &theirs);
            }
        }
    }

    let filter = ["w/highway=primary,secondary", "r/type=route,restriction", "n/amenity", "a/leisure"];
    let ours = extract_opl(&Extract { filter: tags(&filter), ..Extract::default() }, &view);
    let theirs = osmium(folder, &format!("tags-filter expected.osm.pbf {} -f opl", filter.join(" ")));
    assert_same_output(&ours, &theirs);
}

/// The change file from the store's base must lead to `expected.osm.pbf`.
fn assert_change_file_applies(folder: &Path) {
    let store = Store::open(folder.join("s.tide")).unwrap();
    let views = Views { old: store.view(Revision(0)).unwrap(), new: store.latest().unwrap() };
    save_extract(&Extract::default(), &views.old, &folder.join("old.osm.pbf"));
    views.save_osm_change(&ChangeFilter::default(), &folder.join("all.osc")).succeeds();
    osmium(folder, "apply-changes old.osm.pbf all.osc -O -o new.osm.pbf");
    assert_same_objects(folder, "new.osm.pbf", "expected.osm.pbf");
}

/// Has osmium apply a diff to `expected.osm.pbf`.
fn expect_diff(folder: &Path, diff: &Path) {
    let apply = Program::osmium("apply-changes expected.osm.pbf -f pbf,pbf_compression=none -o next.osm.pbf");
    apply.arg(diff).within(folder).succeeds();
    fs::rename(folder.join("next.osm.pbf"), folder.join("expected.osm.pbf")).unwrap();
}

fn after_stream(name: &str, sequences: RangeInclusive<u32>, place: &Place) {
    let folder = Folder::new();
    let base = shared_data(name).join("base.osm.pbf");
    let stream = shared_data(name).join("stream");
    import(&base, &folder.path("s.tide"), &ImportOptions::default()).unwrap();
    update(&folder.path("s.tide"), &stream, None);
    fs::copy(base, folder.path("expected.osm.pbf")).unwrap();
    for sequence in sequences {
        expect_diff(folder.as_ref(), &stream.join(diff_path(sequence)));
    }
    assert_equal_to_osmium(folder.as_ref(), place);
    assert_change_file_applies(folder.as_ref());
}

fn along_snapshots(names: &[&str], place: &Place) {
    let base = shared_data(names[0]);
    let mut town = Town::new(&osmium_opl(&base));
    let folder = town.path("");
    Program::osmium("cat -o expected.osm.pbf").arg(base).within(&folder).succeeds();
    for snapshot in names[1..].iter().map(|name| shared_data(name)) {
        // osmium's diff takes the place of the empty one.
        let diff = town.publish(&[]);
        Program::osmium("derive-changes expected.osm.pbf -O -o").arg(&diff).arg(snapshot).within(&folder).succeeds();
        expect_diff(&folder, &diff);
        town.update();
    }
    assert_equal_to_osmium(&folder, place);
    assert_change_file_applies(&folder);
    let features = |name| Objects::of(town.path(name)).lines(&Export::default(), Layout::default()).succeeds();
    assert_same_output(&features("s.tide"), &features("expected.osm.pbf"));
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

fn to_area(polygons: Vec<Vec<Vec<[f64; 2]>>>) -> MultiPolygon {
    let polygon = |rings: Vec<Vec<[f64; 2]>>| {
        let mut rings = rings.into_iter().map(|ring| ring.into_iter().map(Coord::from).collect());
        Polygon::new(rings.next().unwrap(), rings.collect())
    };
    polygons.into_iter().map(polygon).collect()
}

fn broken_objects(objects: &Objects) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    let found = objects.each_feature(&Export::default(), |features| {
        let broken = features.iter().filter(|feature| matches!(feature.outcome, Outcome::Broken(_)));
        ids.extend(broken.map(|feature| feature.object.id().to_string()));
        Ok(())
    });
    found.unwrap();
    ids
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_grid_gives_each_valid_case_its_area_and_no_case_an_invalid_one() {
    let scratch = Folder::new();
    let folder = shared_data("osm-testdata/grid/data");
    scratch.osmium("sort -o grid.osm.pbf").arg(folder.join("all.osm")).succeeds();
    import(&scratch.path("grid.osm.pbf"), &scratch.path("s.tide"), &ImportOptions::default()).unwrap();
    let store = Objects::of(scratch.path("s.tide"));
    let broken = broken_objects(&store);
    let features =
        store.features(&Export::default()).into_iter().filter(|feature| feature["geometry"]["type"] == "MultiPolygon");
    let areas = BTreeMap::from_iter(features.map(|mut feature| {
        (id_of(&feature), to_area(serde_json::from_value(feature["geometry"]["coordinates"].take()).unwrap()))
    }));
    areas.iter().for_each(|(id, area)| assert!(area.is_valid(), "{id}"));
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("tests.json")).unwrap()).unwrap();
    let mut valid = 0;
    for expected in cases.iter().filter_map(|case| case["areas"]["default"].as_array()).flatten() {
        let id = format!("{}{}", &expected["from_type"].as_str().unwrap()[..1], expected["from_id"]);
        let Some(wkt) = expected["wkt"].as_str().unwrap().strip_prefix("MULTIPOLYGON") else {
            assert!(areas.contains_key(&id) || broken.contains(&id), "{id}");
            continue;
        };
        let json = wkt.replace(", ", ",").replace(',', "],[").replace(' ', ",").replace('(', "[").replace(')', "]");
        let area = to_area(serde_json::from_str(&format!("[{json}]")).unwrap());
        assert!(areas.get(&id).is_some_and(|ours| ours.relate(&area).is_equal_topo()), "{id}");
        valid += 1;
    }
    assert_eq!(valid, 76);
}

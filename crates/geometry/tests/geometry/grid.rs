//! The multipolygon cases of osm-testdata.

use geo::Relate;
use osmtide_geometry::{Geometry, Outcome, Polygon, build_area};
use osmtide_model::{Location, ObjectId};
use osmtide_testkit::shared_data;
use serde_json::Value;

use crate::support::{Index, assert_valid, read, to_geo};

fn area_from_wkt(wkt: &str) -> Vec<Polygon> {
    let point = |text: &str| {
        let (lon, lat) = text.trim().split_once(' ').unwrap();
        Location::from_degrees(lon.parse().unwrap(), lat.parse().unwrap()).unwrap()
    };
    let polygon = |text: &str| {
        let mut rings = text.split("),(").map(|ring| ring.split(',').map(point).collect());
        Polygon { outer: rings.next().unwrap(), holes: rings.collect() }
    };
    wkt.strip_prefix("MULTIPOLYGON(((").unwrap().strip_suffix(")))").unwrap().split(")),((").map(polygon).collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn valid_cases_give_their_area_and_invalid_ones_nothing_or_a_listed_repair() {
    let folder = shared_data("osm-testdata/grid/data");
    let objects = read(&folder.join("all.osm"));
    let mut index = Index::of(&objects);
    let cases: Vec<Value> = serde_json::from_slice(&std::fs::read(folder.join("tests.json")).unwrap()).unwrap();
    let mut valid = 0;
    let mut repaired = Vec::new();
    let mut refused = Vec::new();
    for case in cases.iter().filter(|case| case["test_id"].as_u64().unwrap() >= 700) {
        let number = case["test_id"].as_u64().unwrap();
        for expected in case["areas"]["default"].as_array().unwrap() {
            let kind = expected["from_type"].as_str().unwrap().parse().unwrap();
            let id = ObjectId::new(kind, expected["from_id"].as_i64().unwrap());
            let object = objects.iter().find(|object| object.id() == id).unwrap();
            let wkt = expected["wkt"].as_str().unwrap();
            match build_area(object, &mut index).unwrap() {
                Outcome::Valid(Geometry::Area(area)) => {
                    assert_valid(&area);
                    let wkt = if wkt == "INVALID" {
                        repaired.push(number);
                        let mut others = case["areas"].as_object().unwrap().iter().filter(|(key, _)| *key != "default");
                        others.next().unwrap().1[0]["wkt"].as_str().unwrap()
                    } else {
                        valid += 1;
                        wkt
                    };
                    assert!(to_geo(&area).relate(&to_geo(&area_from_wkt(wkt))).is_equal_topo(), "{id}: {area:?}");
                }
                Outcome::Broken(_) if wkt == "INVALID" => refused.push(number),
                other => panic!("{id}: {other:?}"),
            }
        }
    }
    assert_eq!(valid, 76);
    // osmium repairs the same ones.
    assert_eq!(repaired, [742, 747, 748, 757, 780, 781, 782, 790, 794, 795]);
    assert_eq!(refused.len(), 20, "{refused:?}");
}

//! Regions against `osmium extract`, point by point.

use std::fmt::Write;

use fastrand::Rng;
use osmtide_formats::poly;
use osmtide_geometry::Region;
use osmtide_model::{Coordinate, Location};
use osmtide_testkit::shared_data;
use serde_json::json;

use crate::support::{file, ids_in_opl, osmium};

fn assert_same_points(region: &Region, points: &[Location], option: &str) {
    let node = |(id, point): (i64, &Location)| format!("n{id} x{} y{}\n", Coordinate(point.x), Coordinate(point.y));
    let nodes = file(".opl", &(1..).zip(points).map(node).collect::<String>());
    let mut expected = vec![false; points.len()];
    for id in ids_in_opl(&osmium("extract", nodes.path(), &["-s", "simple", "-f", "opl", option])) {
        expected[id.id as usize - 1] = true;
    }
    assert!(expected.contains(&true) && expected.contains(&false));
    for (&point, expected) in points.iter().zip(expected) {
        assert_eq!(region.contains(point), expected, "{point} in {region:?}");
    }
}

fn assert_same_in_file(region: &Region, points: &[Location], suffix: &str, text: &str) {
    let polygon = file(suffix, text);
    assert_same_points(region, points, &format!("--polygon={}", polygon.path().display()));
}

fn around(center: Location) -> impl Iterator<Item = Location> {
    (0..9).map(move |step| Location { x: center.x + step % 3 - 1, y: center.y + step / 3 - 1 })
}

/// Every half degree from -5 to 5, and the nearest points around.
fn lattice() -> Vec<Location> {
    let steps = (-10..=10).map(|step| step * 5_000_000);
    steps.clone().flat_map(|x| steps.clone().map(move |y| Location { x, y })).flat_map(around).collect()
}

#[test]
fn a_box_includes_its_edges_and_corners() {
    for text in ["-1,-2,3,4", "1,1,1,2", "-180,-90,0.5,90"] {
        let region: Region = text.parse().unwrap();
        assert!(region.is_box());
        assert_eq!(region.bounds().to_string(), text);
        assert_same_points(&region, &lattice(), &format!("--bbox={text}"));
    }
}

#[test]
fn points_on_edges_and_vertices_of_any_polygon_are_decided_as_by_osmium() {
    let mut rng = Rng::with_seed(5);
    let mut ring = |reach: i32| loop {
        let mut ring: Vec<_> = (0..rng.usize(3..9)).map(|_| [(); 2].map(|()| rng.i32(-reach..=reach))).collect();
        ring.push(ring[0]);
        if ring.array_windows().all(|[a, b]| a != b) {
            break ring;
        }
    };
    let frame = vec![[-4, -4], [-4, 4], [4, 4], [4, -4], [-4, -4]];
    // Its halves cancel, so it runs neither way.
    let bow_tie = vec![[-2, -2], [2, 2], [2, -2], [-2, 2], [-2, -2]];
    for round in 0..30 {
        let polygons = match round % 3 {
            0 if round == 0 => vec![vec![bow_tie.clone()]],
            1 if round == 1 => vec![vec![frame.clone(), bow_tie.clone()]],
            0 => vec![vec![ring(4)]],
            1 => vec![vec![frame.clone(), ring(3), ring(4)]],
            _ => vec![vec![ring(4)], vec![ring(4)]],
        };
        let mut text = "name\n".to_owned();
        for (index, ring) in polygons.iter().flat_map(|rings| rings.iter().enumerate()) {
            text += if index == 0 { "outer\n" } else { "!hole\n" };
            ring[..ring.len() - round % 2].iter().for_each(|[x, y]| writeln!(text, " {x} {y}").unwrap());
            text += "END\n";
        }
        text += "END\n";
        assert_same_in_file(&Region::from_polygons(poly::parse(&text).unwrap()).unwrap(), &lattice(), ".poly", &text);

        let text =
            json!({"type": "Feature", "geometry": {"type": "MultiPolygon", "coordinates": polygons}}).to_string();
        assert_same_in_file(&Region::from_geojson(&text).unwrap(), &lattice(), ".geojson", &text);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_boundaries_are_decided_as_by_osmium() {
    let mut rng = Rng::with_seed(6);
    for name in ["monaco", "russia", "south-africa", "switzerland"] {
        let text = std::fs::read_to_string(shared_data(&format!("polygons/{name}.poly"))).unwrap();
        let polygons = poly::parse(&text).unwrap();
        let region = Region::from_polygons(polygons.clone()).unwrap();
        let min = region.bounds().min;
        let max = region.bounds().max;
        let mut points: Vec<_> =
            (0..20_000).map(|_| Location { x: rng.i32(min.x..=max.x), y: rng.i32(min.y..=max.y) }).collect();
        for &[a, b] in polygons.iter().flatten().flat_map(|ring| ring.array_windows()) {
            points.extend(around(a).chain(around(Location { x: a.x.midpoint(b.x), y: a.y.midpoint(b.y) })));
        }
        assert_same_in_file(&region, &points, ".poly", &text);
    }
}

fn square(from: f64, to: f64) -> serde_json::Value {
    json!({"type": "Polygon", "coordinates": [[[from, from, 400], [to, from], [to, to], [from, to]]]})
}

#[test]
fn the_features_of_a_collection_are_united() {
    let features = [square(0., 2.), square(1., 3.)].map(|geometry| json!({"type": "Feature", "geometry": geometry}));
    let text = format!("\u{feff}{:#}", json!({"type": "FeatureCollection", "features": features}));
    let region = Region::from_geojson(&text.replace('\n', "\r\n")).unwrap();
    assert_eq!(region.bounds().to_string(), "0,0,3,3");
    let parts = [square(0., 2.), square(1., 3.)].map(|part| Region::from_geojson(&part.to_string()).unwrap());
    for point in lattice() {
        assert_eq!(region.contains(point), parts.iter().any(|part| part.contains(point)), "{point}");
    }
    assert!(region.contains(Location::from_degrees(1.5, 1.5).unwrap()));
}

#[test]
fn a_hole_outside_its_polygon_and_a_flat_polygon_do_no_harm() {
    let text = r#"{"type":"Polygon","coordinates":[[[0,0],[1,0],[2,0]],[[5,5],[6,5],[5,60]],[[5,-5],[6,-5],[5,-60]]]}"#;
    let region = Region::from_geojson(text).unwrap();
    assert_eq!(lattice().into_iter().filter(|&point| region.contains(point)).count(), 3);
}

#[test]
fn a_bad_box_is_named_with_its_fault() {
    for (text, fault) in [
        ("1,2,3", "a box has 4 numbers, not 3"),
        ("1,2,3,x", "\"x\" is not a coordinate in degrees"),
        ("1,2,3,91", "the corner 3,91 is not on the globe"),
        ("170,0,-170,1", "west is greater than east"),
    ] {
        assert_eq!(text.parse::<Region>().unwrap_err().to_string(), format!("box {text:?}: {fault}"));
    }
}

#[test]
fn bad_geojson_is_named_with_its_fault() {
    let polygon = |coordinates: &str| format!(r#"{{"type":"Polygon","coordinates":{coordinates}}}"#);
    for (text, fault) in [
        ("{".into(), "not JSON: EOF while parsing an object at line 1 column 1"),
        ("[".repeat(100_000), "not JSON: recursion limit exceeded at line 1 column 128"),
        ("[]".into(), "there is no geometry with a type"),
        (r#"{"type":"FeatureCollection","features":[]}"#.into(), "the region has no polygon"),
        (
            r#"{"type":"FeatureCollection","features":[{"type":"Point"}]}"#.into(),
            "feature 1: type \"Point\" is not a polygon",
        ),
        (polygon("null"), "a list of rings is missing"),
        (polygon("[[0,0],[1,0],[0,1]]"), "a position is not [longitude, latitude]"),
        (polygon("[[[0,0],[1,0],[0,0]]]"), "a ring at 0,0 has fewer than three points"),
        (polygon("[[[0,0],[1,0],[0,1]],[]]"), "a ring has fewer than three points"),
        (polygon("[[[0,0],[1,0],[2600000,1200000]]]"), "longitude 2600000.0, latitude 1200000.0 is not on the globe"),
    ] {
        let error = Region::from_geojson(&text).unwrap_err();
        assert_eq!(error.to_string(), fault);
        assert!(error.hint().is_some());
    }
}

#[test]
fn a_region_intersects_the_lines_and_areas_that_geo_says_it_does() {
    use geo::Intersects;
    use osmtide_geometry::{Geometry, Polygon};

    use crate::support::{coord, to_geo};

    let mut rng = Rng::with_seed(4);
    let rectangle = |west, south, east, north| {
        [(west, south), (east, south), (east, north), (west, north), (west, south)].map(|(x, y)| Location { x, y })
    };
    let frame = |[x, y]: [i32; 2], size: i32| Polygon {
        outer: rectangle(x, y, x + size, y + size).into(),
        holes: Vec::from_iter((size > 4).then(|| rectangle(x + 2, y + 2, x + size - 2, y + size - 2).into())),
    };
    let mut answers = [0, 0];
    for _ in 0..5000 {
        let mut corner = || [rng.i32(0..16), rng.i32(0..16)];
        let ours = corner();
        let theirs = corner();
        let [x, y] = corner();
        let outline = frame(ours, rng.i32(1..14));
        let area = frame(theirs, rng.i32(1..14));
        let region = match outline.holes.len() {
            0 => Region::from(osmtide_model::Bounds::around(outline.outer.clone()).unwrap()),
            _ => Region::from_polygons(vec![outline.rings().map(<[_]>::to_vec).collect()]).unwrap(),
        };
        let outline = to_geo(&[outline]);
        let line = vec![area.outer[2], Location { x, y }];
        let expected = outline.intersects(&geo::Line::new(coord(line[0]), coord(line[1])));
        assert_eq!(region.intersects(&Geometry::Line(line.clone())), expected, "{line:?} in {region:?}");
        let expected = outline.intersects(&to_geo(std::slice::from_ref(&area)));
        assert_eq!(region.intersects(&Geometry::Area(vec![area.clone()])), expected, "{area:?} in {region:?}");
        answers[usize::from(expected)] += 1;
    }
    assert!(answers.iter().all(|&count| count > 1000), "{answers:?}");
}

#[test]
fn a_box_may_start_at_a_northern_corner_and_stand_in_brackets() {
    for text in ["1, 4, 3, 2", "3,4,1,2", "[1, 2, 3, 4]", "1 2 3 4"] {
        assert_eq!(text.parse::<Region>().unwrap().bounds().to_string(), "1,2,3,4");
    }
}

#[test]
fn a_boundary_is_found_among_labels_and_in_any_wrapping() {
    let feature = |geometry| json!({"type": "Feature", "geometry": geometry});
    let label = feature(json!({"type": "Point", "coordinates": [8, 8]}));
    for text in [
        json!({"type": "FeatureCollection", "features": [label, feature(square(0., 2.)), feature(json!(null))]})
            .to_string(),
        json!({"type": "GeometryCollection", "geometries": [square(0., 1.), square(1., 2.)]}).to_string(),
        format!("\u{1e}{}\n\u{1e}{}\n", feature(square(0., 1.)), feature(square(1., 2.))),
        json!({"type": "LineString", "coordinates": [[0, 0], [2, 0], [2, 2], [0, 0]]}).to_string(),
    ] {
        assert_eq!(Region::from_geojson(&text).unwrap().bounds().to_string(), "0,0,2,2", "{text}");
    }
}

#[test]
fn holes_and_gaps_that_nobody_meant_are_found() {
    let ring = |from: i32, to: i32| json!([[from, from], [to, from], [to, to], [from, to]]);
    let flaws = |polygons| {
        let text = json!({"type": "MultiPolygon", "coordinates": polygons}).to_string();
        Region::from_geojson(&text).unwrap().flaws().join("\n")
    };
    assert_eq!(flaws(json!([[ring(0, 9), ring(1, 8)], [ring(2, 3)], [[[9, 0], [12, 0], [9, 9]]]])), "");
    assert_eq!(flaws(json!([[[[-180, -90], [180, -90], [180, -60], [-180, -60]]]])), "");
    for (polygons, flaw) in [
        (json!([[ring(0, 4)], [ring(2, 6)]]), "overlap at 3,3"),
        (json!([[ring(0, 4)], [ring(0, 4)]]), "overlap at 2,2"),
        (json!([[ring(0, 4), ring(5, 6)]]), "outside its outer ring"),
        (json!([[[[0, 0], [4, 4], [4, 0], [0, 3]]]]), "crosses itself"),
        (json!([[[[177, 0], [-178, 0], [-178, 4], [177, 4]]]]), "antimeridian"),
    ] {
        assert!(flaws(polygons).contains(flaw), "{flaw}");
    }
}

//! Lengths and areas against the geodesics of the `geo` crate.

use geo::{Geodesic, GeodesicArea, Length, LineString};
use osmtide_geometry::{Geometry, Polygon};
use osmtide_model::Location;

fn ring(degrees: &[(f64, f64)]) -> Vec<Location> {
    degrees.iter().chain(&degrees[..1]).map(|&(lon, lat)| Location::from_degrees(lon, lat).unwrap()).collect()
}

fn in_geo(points: &[Location]) -> LineString {
    points.iter().map(|point| (point.lon(), point.lat())).collect()
}

#[test]
fn lengths_and_areas_are_those_of_the_ellipsoid() {
    let mut random = fastrand::Rng::with_seed(15);
    for (size, area_error) in [(1e-4, 1e-5), (1e-2, 1e-7), (1.0, 1e-4), (6.0, 1e-3)] {
        for _ in 0..200 {
            let west = random.f64() * 340.0 - 180.0;
            let south = random.f64() * 160.0 - 83.0;
            let scaled = |corners: &[(f64, f64)]| {
                ring(&Vec::from_iter(corners.iter().map(|(x, y)| (west + x * size, south + y * size))))
            };
            let outer = scaled(&[(0.0, 0.0), (1.0, 0.1), (0.9, 1.0), (0.1, 0.8)]);
            let hole = scaled(&[(0.3, 0.3), (0.4, 0.6), (0.6, 0.4)]);

            let expected = Geodesic.length(&in_geo(&outer)) + Geodesic.length(&in_geo(&hole));
            let length = Geometry::Lines(vec![outer.clone(), hole.clone()]).length_m().unwrap();
            assert!((length / expected - 1.0).abs() < 1e-6, "{length} m for {expected} in {outer:?}");

            let expected = geo::Polygon::new(in_geo(&outer), vec![in_geo(&hole)]).geodesic_area_signed();
            let area = Geometry::Area(vec![Polygon { outer, holes: vec![hole] }]).area_m2().unwrap();
            assert!((area / expected - 1.0).abs() < area_error, "{area} m² for {expected} at {west},{south}");
        }
    }
}

#[test]
fn a_box_around_the_world_has_the_surface_of_the_earth() {
    let outer = ring(&[(-180.0, -90.0), (180.0, -90.0), (180.0, 90.0), (-180.0, 90.0)]);
    let world = Geometry::Area(vec![Polygon { outer, holes: Vec::new() }]);
    assert_eq!((world.area_m2().unwrap() / 1e6).round(), 510_065_622.0);
    assert_eq!(world.length_m(), None);
}

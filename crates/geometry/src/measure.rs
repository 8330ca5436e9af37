//! Lengths and areas on the WGS 84 ellipsoid.
//!
//! Tables are compared as bytes, so each function comes from libm, which gives the same bits on every machine.

use std::f64::consts::PI;

use osmtide_model::Location;

use crate::{Geometry, Polygon};

/// Of WGS 84, in metres.
pub const EQUATOR_RADIUS: f64 = 6_378_137.0;
/// Of WGS 84.
pub const FLATTENING: f64 = 1.0 / 298.257_223_563;
const POLE_RADIUS: f64 = EQUATOR_RADIUS * (1.0 - FLATTENING);
const ECCENTRICITY_SQUARED: f64 = FLATTENING * (2.0 - FLATTENING);

impl Geometry {
    /// The metres along a line, or along all the lines of a relation. A point or an area has none.
    pub fn length_m(&self) -> Option<f64> {
        match self {
            Self::Line(points) => Some(length(points)),
            Self::Lines(lines) => Some(lines.iter().map(|points| length(points)).sum()),
            Self::Point(_) | Self::Area(_) => None,
        }
    }

    /// The square metres of an area, without its holes. A point or a line has none.
    pub fn area_m2(&self) -> Option<f64> {
        let Self::Area(polygons) = self else { return None };
        let hemisphere = zone(1.0);
        let steradians: f64 = polygons.iter().flat_map(Polygon::rings).map(|ring| solid_angle(ring, hemisphere)).sum();
        Some(steradians.abs() * hemisphere)
    }
}

/// A point of the surface, in metres from the centre of the earth.
#[derive(Clone, Copy)]
struct InSpace([f64; 3]);

impl InSpace {
    fn of(point: Location) -> Self {
        let (north, outward) = libm::sincos(point.lat().to_radians());
        let (east, greenwich) = libm::sincos(point.lon().to_radians());
        let radius = EQUATOR_RADIUS / (1.0 - ECCENTRICITY_SQUARED * north * north).sqrt();
        Self([radius * outward * greenwich, radius * outward * east, radius * (1.0 - ECCENTRICITY_SQUARED) * north])
    }

    /// The arc over the chord, with the curvature that the ellipsoid has in the chord's direction.
    /// Up to 1,000 km, that is within a millionth of the geodesic.
    fn distance(self, other: Self) -> f64 {
        let chord = [0, 1, 2].map(|axis| other.0[axis] - self.0[axis]);
        let straight = scaled_norm(chord, 1.0, 1.0);
        if straight == 0.0 {
            return 0.0;
        }
        let gradient = |end: Self| scaled_norm(end.0, EQUATOR_RADIUS * EQUATOR_RADIUS, POLE_RADIUS * POLE_RADIUS);
        let bend = scaled_norm(chord, EQUATOR_RADIUS, POLE_RADIUS) / straight;
        let diameter = (gradient(self) + gradient(other)) / (bend * bend);
        let sine = (straight / diameter).min(1.0);
        // For a segment under a kilometre, the series' next term is below the last digit.
        diameter * if sine < 1e-4 { sine + sine.powi(3) / 6.0 } else { libm::asin(sine) }
    }
}

/// The length of a vector, in one unit within the equator's plane and another along the axis.
fn scaled_norm([x, y, z]: [f64; 3], in_plane: f64, along_axis: f64) -> f64 {
    ((x * x + y * y) / (in_plane * in_plane) + z * z / (along_axis * along_axis)).sqrt()
}

fn length(points: &[Location]) -> f64 {
    let points = Vec::from_iter(points.iter().copied().map(InSpace::of));
    points.array_windows().map(|&[from, to]| from.distance(to)).sum()
}

/// The square metres between the equator and the latitude with this sine, for one radian of longitude.
fn zone(sine: f64) -> f64 {
    let eccentricity = ECCENTRICITY_SQUARED.sqrt();
    let stretched = sine / (1.0 - ECCENTRICITY_SQUARED * sine * sine) + libm::atanh(eccentricity * sine) / eccentricity;
    POLE_RADIUS * POLE_RADIUS * stretched / 2.0
}

/// What a ring encloses on the sphere that has the ellipsoid's areas. Its sign is the ring's direction.
fn solid_angle(ring: &[Location], hemisphere: f64) -> f64 {
    let on_sphere = |point: &Location| (point.lon(), zone(libm::sin(point.lat().to_radians())) / hemisphere);
    let points = Vec::from_iter(ring.iter().map(on_sphere));
    points.array_windows().map(|&[from, to]| down_to_equator((to.0 - from.0).to_radians(), [from.1, to.1])).sum()
}

/// The solid angle between an edge and the equator, from its span of longitude and the sines of its ends' latitudes.
fn down_to_equator(span: f64, sines: [f64; 2]) -> f64 {
    if span.abs() >= PI {
        // A great circle would go the other way round, and nothing wraps at the antimeridian.
        return span * (sines[0] + sines[1]) / 2.0;
    }
    let [from, to] = sines.map(|sine| sine / (1.0 + (1.0 - sine * sine).max(0.0).sqrt()));
    2.0 * libm::atan2(libm::tan(span / 2.0) * (from + to), 1.0 + from * to)
}

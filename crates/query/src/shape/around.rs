//! Distances on a sphere of 40,000 km around, as Overpass measures them. A segment is part of a great circle.

use std::f64::consts::{FRAC_PI_2, PI};
use std::rc::Rc;

use osmtide_model::{Bounds, Location, Result};

use super::{BoxTree, ENTRY_BYTES, bounds_of};
use crate::meter::{Charge, Meter};

const EARTH_RADIUS: f64 = 1e7 / FRAC_PI_2;
const UNITS_PER_RADIAN: f64 = 180e7 / PI;

type Vector = [f64; 3];

/// Everything within a distance of some points and segments.
pub(crate) struct Around {
    /// The distance as a straight line through the unit sphere.
    chord: f64,
    /// The same as a height above a great circle's plane.
    height: f64,
    pub(super) pieces: BoxTree<[Vector; 2]>,
    _charge: Charge,
}

impl Around {
    pub fn new(radius: f64, segments: &[[Location; 2]], meter: &Rc<Meter>) -> Result<Self> {
        let charge = Charge::new(meter, segments.len() * (ENTRY_BYTES + size_of::<[Vector; 2]>()))?;
        let angle = (radius / EARTH_RADIUS).min(PI);
        let pieces = BoxTree::new(segments.iter().map(|&ends| (reach(ends, angle), ends.map(vector))));
        Ok(Self { chord: 2.0 * (angle / 2.0).sin(), height: angle.min(FRAC_PI_2).sin(), pieces, _charge: charge })
    }

    pub fn reaches(&self, ends: [Location; 2]) -> bool {
        let mut near = self.pieces.meeting(bounds_of(ends)).peekable();
        near.peek().is_some() && {
            let other = ends.map(vector);
            near.any(|&own| {
                other.iter().any(|&end| self.is_near(end, own))
                    || own.iter().any(|&end| self.is_near(end, other))
                    || (straddles(own, other) && straddles(other, own))
            })
        }
    }

    /// Whether the point is near the segment's start or its inner part. Callers try both ends of both.
    fn is_near(&self, point: Vector, [a, b]: [Vector; 2]) -> bool {
        if norm(minus(point, a)) <= self.chord || norm(minus(point, b)) <= self.chord {
            return true;
        }
        let normal = cross(a, minus(b, a));
        let is_beside = dot(cross(a, minus(point, a)), normal) > 0.0 && dot(cross(b, minus(point, b)), normal) < 0.0;
        is_beside && dot(minus(point, a), normal).abs() <= self.height * norm(normal)
    }
}

pub(crate) fn metres([a, b]: [Location; 2]) -> f64 {
    2.0 * EARTH_RADIUS * (norm(minus(vector(a), vector(b))) / 2.0).min(1.0).asin()
}

/// A box around all that is within `angle` of the segment.
fn reach(ends: [Location; 2], angle: f64) -> Bounds {
    let Bounds { min, max } = bounds_of(ends);
    let highest = f64::from(min.y).abs().max(f64::from(max.y).abs()) / UNITS_PER_RADIAN;
    // A great circle bends towards the pole, by less than this.
    let width = (f64::from(max.x) - f64::from(min.x)) / UNITS_PER_RADIAN;
    let north_south = angle + width * width / 4.0;
    let east_west = angle / (highest + north_south).min(FRAC_PI_2).cos();
    let moved = |units: i32, by: f64| (f64::from(units) + by * UNITS_PER_RADIAN + 2.0 * by.signum()) as i32;
    let world = Bounds::WORLD;
    let mut min = Location { x: moved(min.x, -east_west), y: moved(min.y, -north_south).max(world.min.y) };
    let mut max = Location { x: moved(max.x, east_west), y: moved(max.y, north_south).min(world.max.y) };
    if min.x < world.min.x || max.x > world.max.x || width > PI {
        min.x = world.min.x;
        max.x = world.max.x;
    }
    Bounds { min, max }
}

/// Whether the other's ends are on different sides of the segment's great circle.
fn straddles([a, b]: [Vector; 2], [c, d]: [Vector; 2]) -> bool {
    let normal = cross(a, minus(b, a));
    dot(minus(c, a), normal) * dot(minus(d, a), normal) < 0.0
}

fn vector(location: Location) -> Vector {
    let (sin_lat, cos_lat) = location.lat().to_radians().sin_cos();
    let (sin_lon, cos_lon) = location.lon().to_radians().sin_cos();
    [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
}

fn minus(a: Vector, b: Vector) -> Vector {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn norm(a: Vector) -> f64 {
    dot(a, a).sqrt()
}

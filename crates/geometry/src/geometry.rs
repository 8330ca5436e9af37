//! The shapes that objects have.

use std::iter;

use osmtide_model::{Bounds, Location};

/// The shape of an object. What [`build`](crate::build) returns is valid by the OGC's rules, and on the globe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Geometry {
    /// A node's location.
    Point(Location),
    /// At least two points, in the way's order. No point equals the one before it.
    Line(Vec<Location>),
    /// At least one line like that: a relation's ways, in the order of its members. They may meet or cross.
    Lines(Vec<Vec<Location>>),
    /// At least one polygon. They touch at single points at most.
    ///
    /// The value depends on the segments alone, not on the order or direction of the ways that they came from.
    Area(Vec<Polygon>),
}

/// One connected piece of an area. Each ring starts and ends at its westernmost point, and repeats no other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Polygon {
    /// The outline, counter-clockwise.
    pub outer: Vec<Location>,
    /// The holes, clockwise.
    pub holes: Vec<Vec<Location>>,
}

impl Polygon {
    /// The outer ring, then the holes.
    pub fn rings(&self) -> impl Iterator<Item = &[Location]> {
        iter::once(&self.outer).chain(&self.holes).map(Vec::as_slice)
    }
}

impl Geometry {
    /// The smallest box around it. A geometry that was built from an object always has one.
    pub fn bounds(&self) -> Option<Bounds> {
        match self {
            Self::Point(point) => Some(Bounds::of(*point)),
            Self::Line(points) => Bounds::around(points.iter().copied()),
            Self::Lines(lines) => Bounds::around(lines.iter().flatten().copied()),
            Self::Area(polygons) => Bounds::around(polygons.iter().flat_map(|polygon| &polygon.outer).copied()),
        }
    }
}

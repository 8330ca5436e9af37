//! Why an object has no valid geometry.

use std::fmt;

use osmtide_model::Location;

/// The first fault found in an object's geometry. It is a fact about the data, and stops nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Broken {
    /// The node with this id is not in the data, or has no location.
    MissingNode(i64),
    /// The member way with this id is not in the data.
    MissingWay(i64),
    /// The node with this id lies beyond 180° of longitude or 90° of latitude.
    OffGlobe(i64),
    /// A relation has no member that is a way.
    NoWays,
    /// A line has fewer than two different points, or nothing is left of an area once repeated segments cancel.
    TooFewPoints,
    /// A ring ends here, and nothing continues it.
    OpenRing(Location),
    /// Two segments cross, at this place rounded to whole units.
    Crossing(Location),
    /// A ring touches a segment here, where that has no node.
    Touching(Location),
    /// Two segments of different lengths run along each other from here.
    Overlap(Location),
}

impl Broken {
    /// A short name for the kind of fault, to count by.
    pub fn name(self) -> &'static str {
        match self {
            Self::MissingNode(_) => "missing_node",
            Self::MissingWay(_) => "missing_way",
            Self::OffGlobe(_) => "off_globe",
            Self::NoWays => "no_ways",
            Self::TooFewPoints => "too_few_points",
            Self::OpenRing(_) => "open_ring",
            Self::Crossing(_) => "crossing",
            Self::Touching(_) => "touching",
            Self::Overlap(_) => "overlap",
        }
    }
}

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingNode(id) => write!(f, "node {id} is missing"),
            Self::MissingWay(id) => write!(f, "way {id} is missing"),
            Self::OffGlobe(id) => write!(f, "node {id} is not on the globe"),
            Self::NoWays => f.write_str("no member is a way"),
            Self::TooFewPoints => f.write_str("too few points are left without the repeated ones"),
            Self::OpenRing(at) => write!(f, "a ring is open at {at}"),
            Self::Crossing(at) => write!(f, "segments cross at {at}"),
            Self::Touching(at) => write!(f, "segments touch without a shared node at {at}"),
            Self::Overlap(at) => write!(f, "segments overlap from {at}"),
        }
    }
}

impl std::error::Error for Broken {}

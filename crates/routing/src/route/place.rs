//! An end of a route, as a user names it.

use std::fmt;
use std::str::FromStr;

use osmtide_model::{Error, Location, Result};

/// Where a route starts or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waypoint {
    /// The nearest point on a road.
    Point(Location),
    /// A node of a road.
    Node(i64),
}

/// Reads `LON,LAT` or `n12`.
impl FromStr for Waypoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(Ok(id)) = text.trim().strip_prefix(['n', 'N']).map(str::parse) {
            return Ok(Self::Node(id));
        }
        match text.split_once(',').map(|(lon, lat)| [lon, lat].map(|degrees| degrees.trim().parse())) {
            Some([Ok(lon), Ok(lat)]) => Location::from_degrees(lon, lat).map(Self::Point),
            _ => Err(Error::input(format_args!("{text:?} is neither a point like 9.52,47.14 nor a node like n12"))),
        }
    }
}

impl fmt::Display for Waypoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Point(point) => point.fmt(f),
            Self::Node(id) => write!(f, "n{id}"),
        }
    }
}

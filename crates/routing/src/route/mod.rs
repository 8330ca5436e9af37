//! One route through a build, to check it by. A partition is read when the search first reaches it.

mod anchor;
mod loaded;
mod place;
mod search;

use std::fmt;
use std::io::Write;
use std::path::Path;

use osmtide_geometry::Geometry;
use osmtide_model::{Location, Result};
use serde::Serialize;
use serde_json::json;

use self::loaded::LoadedGraph;
pub use self::place::Waypoint;
use crate::build::stored::Build;

/// What a route has the least of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// Time, and the costs of entering roads with limited access.
    Cost,
    /// Metres alone.
    Length,
}

impl Weight {
    pub(crate) fn choose(self, cost: f64, length: f64) -> f64 {
        if self == Self::Cost { cost } else { length }
    }
}

/// The choices for a [`route`].
#[derive(Clone, Copy, Debug)]
pub struct RouteOptions {
    /// What it has the least of.
    pub weight: Weight,
    /// How far a point may lie from a road, in metres.
    pub radius: f64,
}

impl Default for RouteOptions {
    fn default() -> Self {
        Self { weight: Weight::Cost, radius: 1000.0 }
    }
}

/// A way from one place to another that breaks no rule of the profile.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Route {
    /// Its length.
    pub length_m: f64,
    /// The time that it takes.
    pub duration_s: f64,
    /// Its ways in order. One that it leaves and comes back to is there again.
    pub ways: Vec<i64>,
    /// The nodes that it passes.
    pub nodes: Vec<i64>,
    /// The edges that it uses, whole or in part.
    pub edges: Vec<i64>,
    /// The values of `access` on those edges, each once.
    pub access: Vec<String>,
    /// How far the start and the end lie from the places that were asked for.
    pub snapped_m: [f64; 2],
    /// How many partitions had been read by the time it was found.
    pub partitions_read: usize,
    #[serde(skip)]
    line: Vec<Location>,
}

/// Why there is no route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoRoute {
    /// The node is on no open road, or none passes within the radius of the point.
    OffTheGraph(Waypoint),
    /// Both places are on roads, and nothing leads from the first to the second.
    NotConnected,
}

impl fmt::Display for NoRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OffTheGraph(node @ Waypoint::Node(_)) => write!(f, "{node} is on no road of the graph"),
            Self::OffTheGraph(point) => {
                write!(f, "no road of the graph is near {point}, within the radius (longitude comes first)")
            }
            Self::NotConnected => write!(f, "no allowed way leads from the one to the other"),
        }
    }
}

/// The best route in the live build of a folder, or why there is none.
pub fn route(folder: &Path, from: Waypoint, to: Waypoint, options: RouteOptions) -> Result<Result<Route, NoRoute>> {
    Router::new(&Build::open_to_route(folder)?).route(from, to, options)
}

/// Finds routes in one build, and keeps what it has read for the next.
pub(crate) struct Router<'a>(LoadedGraph<'a>);

impl<'a> Router<'a> {
    pub fn new(build: &'a Build) -> Self {
        Self(LoadedGraph::new(build))
    }

    pub fn route(&mut self, from: Waypoint, to: Waypoint, options: RouteOptions) -> Result<Result<Route, NoRoute>> {
        let Some(start) = anchor::find(&mut self.0, from, options.radius)? else {
            return Ok(Err(NoRoute::OffTheGraph(from)));
        };
        let Some(end) = anchor::find(&mut self.0, to, options.radius)? else {
            return Ok(Err(NoRoute::OffTheGraph(to)));
        };
        let route = search::best_route(&mut self.0, &start, &end, options.weight)?;
        let snapped_m = [start.distance, end.distance].map(to_hundredths);
        let partitions_read = self.0.count();
        Ok(route.map(|route| Route { snapped_m, partitions_read, ..route }).ok_or(NoRoute::NotConnected))
    }
}

impl Route {
    /// Writes a FeatureCollection with the route as its one line.
    pub fn write_geojson(&self, mut out: impl Write) -> Result<()> {
        let mut line = String::new();
        Geometry::Line(self.line.clone()).write_geojson(&mut line);
        let properties = json!({ "length_m": self.length_m, "duration_s": self.duration_s, "ways": self.ways });
        let feature = format!(r#"{{"type":"Feature","geometry":{line},"properties":{properties}}}"#);
        Ok(writeln!(out, r#"{{"type":"FeatureCollection","features":[{feature}]}}"#)?)
    }
}

fn to_hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}
